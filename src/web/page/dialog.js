// The dialog, which asks one question or makes one report.

import { byId, element, paint } from "./dom.js";

/** @import { Line } from "./api.js" */

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
byId("no").addEventListener("click", () => dialog.close());
// The second half of a double click must not answer the next question.
dialog.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

/**
 * Puts each run of indented lines in a box that scrolls.
 * @param {Line[]} lines
 */
function account(lines) {
  /** @type {HTMLElement[]} */
  const parts = [];
  for (const line of lines) {
    const paragraph = element("p", "", ...paint(line));
    const last = parts.at(-1);
    if (!line[0]?.[1].startsWith("  ")) parts.push(paragraph);
    else if (last?.className === "listed") last.append(paragraph);
    else parts.push(element("div", "listed", paragraph));
  }
  return parts;
}

/**
 * Resolves to the place of the choice that was taken, or to null.
 * @param {{ lines?: Line[], question?: Line, choices?: string[], takesText?: boolean }} content
 * @returns {Promise<number | null>}
 */
export function ask({ lines = [], question = [], choices = [], takesText = false }) {
  const isQuestion = question.length > 0;
  const buttons = choices.map((label, value) =>
    Object.assign(element("button", isQuestion ? "primary" : "", label), { value }),
  );
  byId("account").replaceChildren(...account(lines));
  byId("question").replaceChildren(...paint(question));
  Object.assign(byId("answer"), { hidden: !takesText, value: "" });
  byId("choices").replaceChildren(...buttons);
  byId("no").textContent = isQuestion ? "Cancel" : "Close";
  dialog.setAttribute("aria-labelledby", isQuestion ? "question" : "account");
  dialog.returnValue = "";
  dialog.showModal();
  byId(takesText ? "answer" : "no").focus();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue ? Number(dialog.returnValue) : null), {
      once: true,
    });
  });
}
