// The list of the subject's files, and choosing from it.

import { amend, go, hasChanged, view, watchView } from "./address.js";
import { byId, count, element, isWaiting, setWaiting, update } from "./dom.js";
import { LongList } from "./list.js";
import { showNoPatch, showPatch } from "./patch.js";

/** @import { Changes, Entry } from "./api.js" */
/** @import { Subject } from "./subject.js" */

const FILE_HEIGHT = 28;

/** @type {{ subject: Subject, changes: Changes } | undefined} */
let listed;

export const fileList = new LongList(byId("files"), FILE_HEIGHT, {
  fill: draw,
  choose: (place, gesture) => isWaiting(byId("files")) || go({ file: listed?.changes.files[place].path }, gesture),
});

/** @param {Entry} entry */
function drawFile({ status, label }) {
  const cut = label.lastIndexOf("/", label.length - 2) + 1;
  const [name, folder] = [
    element("span", "name", label.slice(cut)),
    element("span", "text muted", label.slice(0, cut)),
  ];
  const row = element("div", "file", element("b", `status-${status}`, status), name, folder);
  return Object.assign(row, { title: label });
}

function draw() {
  const { start, most } = fileList.window();
  fileList.show(start, listed?.changes.files.slice(start, start + most).map(drawFile) ?? []);
}

/** The place of the file that the address names, by either of its names, or -1. */
function placeOfChosen() {
  const files = listed?.changes.files ?? [];
  const place = files.findIndex(({ path }) => path === view.file);
  return place < 0 ? files.findIndex(({ oldPath }) => oldPath === view.file) : place;
}

/** @param {boolean} mustReveal */
function openChosen(mustReveal) {
  if (!listed?.changes.files.length) return;
  fileList.chosen = Math.max(0, placeOfChosen());
  const entry = listed.changes.files[fileList.chosen];
  if (entry.path !== view.file) return amend({ file: entry.path });
  if (mustReveal) fileList.reveal();
  draw();
  showPatch(listed.subject, entry, listed.changes.version);
}

/** @param {string[]} remarks */
function showRemarks(remarks) {
  update(
    byId("remarks"),
    remarks.map((remark) => element("p", "", remark)),
  );
}

/**
 * @param {Subject} subject
 * @param {Changes} changes
 */
export function showFiles(subject, changes) {
  const isAnother = isWaiting(byId("changes")) || !listed;
  const topPath = !isAnother && fileList.box.scrollTop > 0 && listed?.changes.files[fileList.top]?.path;
  const newTop = topPath ? changes.files.findIndex(({ path }) => path === topPath) : -1;
  listed = { subject, changes };
  fileList.resize(changes.files.length, newTop < 0 ? 0 : newTop - fileList.top);
  byId("file-count").textContent = count(changes.files.length, "file");
  showRemarks(changes.remarks);
  setWaiting(byId("changes"), false);
  if (changes.files.length > 0) return openChosen(isAnother);
  draw();
  showNoPatch(element("p", "empty", "No file differs."));
}

/** @param {HTMLElement} explanation */
export function showNoFiles(explanation) {
  listed = undefined;
  fileList.resize(0);
  byId("file-count").textContent = "";
  showRemarks([]);
  setWaiting(byId("changes"), false);
  draw();
  showNoPatch(explanation);
}

watchView((before) => {
  const isSameSubject = !hasChanged(before, "at", "from", "show") && !byId("changes").ariaBusy;
  if (isSameSubject && hasChanged(before, "file")) openChosen(true);
});
