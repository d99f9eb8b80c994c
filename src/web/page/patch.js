// The chosen file: reading its patch, and the bar that names it.

import { hasChanged, view, watchView } from "./address.js";
import { call } from "./api.js";
import { deedButton } from "./deeds.js";
import { DiffView } from "./diff.js";
import { byId, digits, element, failure, setWaiting, update } from "./dom.js";
import { Loader } from "./loader.js";
import { fileDeeds, hunkDeeds } from "./subject.js";

/** @import { Entry, Patch } from "./api.js" */
/** @import { Subject } from "./subject.js" */
/** @typedef {{ subject: Subject, entry: Entry, version: string }} Choice */

const CUT = "The rest is too long to show here; `fp diff` prints it all.";

export const diffView = new DiffView(byId("diff"));
/** @type {Choice | undefined} */
let wanted;
/** Which file of which pair is on screen. Drawing that again keeps the reader's place. */
let drawnFile = "";
let drawnContent = "";

const loader = new Loader(load, (error) => {
  const failed = wanted;
  showNoPatch(failure(error, () => wanted && loader.refresh()));
  wanted = failed;
  if (failed) drawBar(failed, []);
});

/** @param {Choice} choice */
const fileOf = ({ subject, entry }) => JSON.stringify([subject.kind, subject.pair, entry.path]);

/** @param {Choice} choice */
const editionOf = ({ subject, entry, version }) => JSON.stringify([fileDeeds(subject, entry), version]);

/** @param {() => boolean} isStale */
async function load(isStale) {
  const choice = wanted;
  if (!choice) return;
  for (const allColours of [false, true]) {
    const patch = await call("patch", { pair: choice.subject.pair, path: choice.entry.path, allColours });
    if (isStale()) return;
    draw(choice, patch);
    if (patch.hasAllColours) return;
  }
}

/**
 * @param {Choice} choice
 * @param {HTMLElement[]} tallies
 */
function drawBar({ subject, entry }, tallies) {
  update(byId("file-name"), [element("span", "path", entry.label), ...tallies]);
  update(byId("file-deeds"), fileDeeds(subject, entry).map(deedButton));
}

/**
 * @param {Choice} choice
 * @param {Patch} patch
 */
function draw(choice, { added, removed, remarks, lines, isCut }) {
  const { subject, entry } = choice;
  const tallies = [element("span", "added", `+${digits(added)}`), element("span", "deleted", `-${digits(removed)}`)];
  drawBar(choice, added + removed > 0 ? tallies : []);
  const notes = isCut ? [...remarks, `Only the first ${digits(lines.length)} lines are shown.`] : remarks;
  update(
    byId("file-remarks"),
    notes.map((note) => element("p", "", note)),
  );
  setWaiting(byId("patch"), false);

  const [isSameFile, content] = [fileOf(choice) === drawnFile, JSON.stringify([fileDeeds(subject, entry), lines])];
  if (isSameFile && content === drawnContent) return;
  [drawnFile, drawnContent] = [fileOf(choice), content];
  diffView.show(
    {
      lines: isCut ? [...lines, { role: "hunk", numbers: [null, null], spans: [{ text: CUT }], hunk: null }] : lines,
      hasBothSides: entry.status !== "A" && entry.status !== "D",
      hunkButtons: (hunk) => hunkDeeds(subject, entry, hunk).map(deedButton),
    },
    isSameFile,
  );
  if (!isSameFile) diffView.seek(view.search.trim());
}

/**
 * @param {Subject} subject
 * @param {Entry} entry
 * @param {string} version
 */
export function showPatch(subject, entry, version) {
  const [before, choice] = [wanted, { subject, entry, version }];
  wanted = choice;
  if (!before || fileOf(before) !== fileOf(choice)) {
    setWaiting(byId("patch"), true);
    loader.restart();
  } else if (!drawnFile || editionOf(before) !== editionOf(choice)) loader.refresh();
}

/** @param {HTMLElement} explanation */
export function showNoPatch(explanation) {
  loader.cancel();
  [wanted, drawnFile] = [undefined, ""];
  for (const id of ["file-name", "file-deeds", "file-remarks"]) update(byId(id), []);
  setWaiting(byId("patch"), false);
  diffView.showInstead(explanation);
}

watchView((before) => hasChanged(before, "search") && diffView.seek(view.search.trim()));
