// Changing the project: the preview, the questions, the deed and the way back.

import { call } from "./api.js";
import { ask } from "./dialog.js";
import { button, inputById, isWaiting, paint, rememberFocus } from "./dom.js";
import { notify } from "./notices.js";
import { refreshState } from "./state.js";
import { storedForTab } from "./storage.js";

/** @import { Action, Dialog, Line, Offer } from "./api.js" */

const wayBack = storedForTab("way-back", /** @type {{ done: Line, offer: Offer } | null} */ (null));
let isActing = false;

/**
 * Keeps the page from being used until `work` is over, and shows its failure as a dialog.
 * @param {Promise<Dialog>} work
 * @returns {Promise<Dialog>}
 */
async function during(work) {
  document.body.inert = true;
  try {
    return await work;
  } catch (error) {
    return { lines: [[["bad", /** @type {Error} */ (error).message]]], questions: [], verb: "", ticket: 0, offers: [] };
  } finally {
    document.body.inert = false;
    refreshState();
  }
}

/** @param {() => Promise<unknown>} conversation */
async function alone(conversation) {
  if (isActing) return;
  const restoreFocus = rememberFocus();
  isActing = true;
  try {
    await conversation();
  } finally {
    isActing = false;
    restoreFocus();
  }
}

/** @param {Dialog} report */
function keepWayBack({ lines, offers }) {
  const offer = offers.find(({ action }) => action.action === "timetravel");
  if (!offer) return;
  // What is muted is an age, which would grow stale.
  wayBack.set({ done: lines[0].filter(([tone]) => tone !== "muted"), offer });
  notify("way-back", []);
  showWayBack();
}

/** The way back stays on the page when the report is closed. */
export function showWayBack() {
  const kept = wayBack.get();
  if (!kept) return;
  const look = { label: `${kept.offer.label}…`, hint: "Put the files back as they were before this", key: "u" };
  notify("way-back", [{ words: paint(kept.done), offer: deedButton({ ...look, action: kept.offer.action }) }]);
}

/**
 * @param {Action} action
 * @returns {Promise<void>}
 */
async function carryOut(action) {
  let answer = await during(call("preview", { action }));
  // A confirmation is answered with a new preview if the files have changed meanwhile.
  while (answer.questions.length > 0) {
    const { lines, questions, verb, ticket } = answer;
    for (const question of questions) {
      const choices = [question === questions[0] ? verb : `${verb} anyway`];
      if ((await ask({ lines, question, choices })) === null) return;
    }
    answer = await during(call("confirm", { ticket }));
  }
  keepWayBack(answer);
  const taken = await ask({ lines: answer.lines, choices: answer.offers.map(({ label }) => label) });
  if (taken !== null) await carryOut(answer.offers[taken].action);
}

/**
 * @param {import("./subject.js").Deed} deed
 * @returns {HTMLElement}
 */
export function deedButton({ action, ...look }) {
  const made = button(look, () => isWaiting(made) || alone(() => carryOut(action)));
  // So that `update` tells it from a button that looks the same and does something else.
  made.dataset.action = JSON.stringify(action);
  return made;
}

export const anchor = () =>
  alone(async () => {
    const question = /** @type {Line} */ ([["plain", "Seal the files as they are now?"]]);
    if ((await ask({ question, choices: ["Anchor"], takesText: true })) === null) return;
    await ask({ lines: (await during(call("anchor", { title: inputById("answer").value }))).lines });
  });
