// The keys. Most press the button that names them, so they can do nothing that the page does not offer.

import { go, view, visit } from "./address.js";
import { WORKSPACE } from "./api.js";
import { byId, inputById, isWaiting } from "./dom.js";
import { fileList } from "./files.js";
import { diffView } from "./patch.js";
import { present } from "./state.js";
import { setSide, toggleSteps } from "./timeline.js";

const PANES = ["rows", "files", "diff"].map(byId);

/** @param {1 | -1} direction */
function changePane(direction) {
  const at = PANES.findIndex((pane) => pane.contains(document.activeElement));
  PANES[at < 0 ? 0 : at + direction]?.focus();
}

/** Goes back one pane, and from the first undoes one narrowing of the view. */
function back() {
  if (view.from && !PANES.slice(1).some((pane) => pane.contains(document.activeElement))) go({ from: "" });
  else if (document.activeElement === PANES[0]) go({ search: "" });
  else changePane(-1);
}

function leaveSearch() {
  go({ search: "" });
  byId("rows").focus();
}

/** @type {Record<string, (() => unknown) | undefined>} */
const KEYS = {
  "/": () => {
    byId("search").focus();
    inputById("search").select();
  },
  "@": () => visit(present.current ?? WORKSPACE),
  "[": () => fileList.move(-1),
  "]": () => fileList.move(1),
  n: () => diffView.jump(1),
  N: () => diffView.jump(-1),
  m: () => isWaiting(byId("review")) || setSide("from", view.at),
  s: () => isWaiting(byId("review")) || toggleSteps(view.at),
  v: () => go({ all: !view.all }),
  ArrowRight: () => changePane(1),
  ArrowLeft: () => changePane(-1),
  Escape: back,
};

/** @param {KeyboardEvent} event */
function meaningOf({ key, target }) {
  if (target === byId("search")) return key === "Escape" ? leaveSearch : undefined;
  if (key === "Enter") return PANES.some((pane) => pane === target) ? KEYS.ArrowRight : undefined;
  const named = [...document.querySelectorAll("button")].find((button) => button.ariaKeyShortcuts === key);
  return KEYS[key] ?? (named && (() => named.click()));
}

addEventListener("keydown", (event) => {
  // Many keyboards need AltGr or Option for signs such as @ and [.
  const isSign = /^[^\p{L}\p{N}]$/u.test(event.key) && event.altKey;
  const isChord = event.metaKey || ((event.ctrlKey || event.altKey) && !isSign);
  if (isChord || event.defaultPrevented || document.body.inert || document.querySelector("dialog[open]")) return;
  const meaning = meaningOf(event);
  if (!meaning) return;
  event.preventDefault();
  meaning();
});
