// Anchoring and timetravel: the question, the deed and the report.

import { call } from "./api.js";
import { byId, element, inputById, paint } from "./dom.js";

/** @import { Dialog, Line } from "./api.js" */

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
byId("no").addEventListener("click", () => dialog.close());
// The second half of a double click must not answer the next question.
byId("yes").addEventListener("click", (event) => event.detail > 1 && event.preventDefault());

/**
 * Resolves to whether the person agreed. With no `verb` there is nothing to agree to.
 * @param {{ lines?: Line[], question?: Line, verb?: string, takesText?: boolean }} content
 * @returns {Promise<boolean>}
 */
function show({ lines = [], question = [], verb = "", takesText = false }) {
  /** @param {Line} line */
  const isListed = (line) => line[0][1].startsWith("  ");
  const parts = lines.map((line) => element("p", "", ...paint(line)));
  const listed = parts.filter((_, place) => isListed(lines[place]));
  const [first = "", ...rest] = parts.filter((_, place) => !isListed(lines[place]));
  byId("account").replaceChildren(first, element("div", "listed", ...listed), ...rest);
  byId("question").replaceChildren(...paint(question));
  Object.assign(byId("answer"), { hidden: !takesText, value: "" });
  Object.assign(byId("yes"), { hidden: !verb, textContent: verb });
  byId("no").textContent = verb ? "Cancel" : "Close";
  dialog.returnValue = "";
  dialog.showModal();
  byId(takesText ? "answer" : "no").focus();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

/**
 * Keeps the page from being used until `work` is over, and shows its failure as a dialog.
 * @template {Dialog} Answer
 * @param {Promise<Answer>} work
 * @returns {Promise<Answer | Dialog>}
 */
async function during(work) {
  document.body.inert = true;
  try {
    return await work;
  } catch (error) {
    return { lines: [[["bad", /** @type {Error} */ (error).message]]], questions: [] };
  } finally {
    document.body.inert = false;
  }
}

export async function anchor() {
  if (await show({ question: [["plain", "Seal the files as they are now?"]], verb: "Anchor", takesText: true })) {
    await show(await during(call("anchor", { title: inputById("answer").value })));
  }
}

/** @param {string} id */
export async function timetravel(id) {
  let answer = await during(call("preview", { id }));
  // A confirmation is answered with a new preview if the files have changed meanwhile.
  while ("ticket" in answer && answer.questions.length > 0) {
    const { lines, questions, ticket } = answer;
    for (const question of questions) {
      if (!(await show({ lines, question, verb: question === questions[0] ? "Timetravel" : "Timetravel anyway" })))
        return;
    }
    answer = await during(call("confirm", { ticket }));
  }
  await show(answer);
}
