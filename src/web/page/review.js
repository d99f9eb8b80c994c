// Reading the chosen subject and its files, and keeping up with them.

import { amend, hasChanged, view, visit, watchView } from "./address.js";
import { WORKSPACE, call, idOf } from "./api.js";
import { button, byId, element, failure, setWaiting } from "./dom.js";
import { showFiles, showNoFiles } from "./files.js";
import { drawHeading, showHeading } from "./heading.js";
import { Loader } from "./loader.js";
import { present } from "./state.js";
import { subjectOf } from "./subject.js";

/** @import { Changes } from "./api.js" */
/** @import { Subject } from "./subject.js" */

/** Reading the workspace walks the project, which must not keep the machine from the agent. */
const REST_PER_WALK = 10;
const LEAST_REST_MS = 1000;

/** @type {Subject | undefined} */
let subject;
/** @type {Changes | undefined} */
let changes;
let restedAt = 0;

const subjectLoader = new Loader(loadSubject, (error) =>
  showNoSubject("This anchor cannot be read", failure(error, refreshReview)),
);
const changesLoader = new Loader(loadChanges, (error) => {
  changes = undefined;
  showNoFiles(failure(error, refreshReview));
});

export function refreshReview() {
  subjectLoader.refresh();
}

/** @param {() => boolean} isStale */
async function loadSubject(isStale) {
  if (!view.at) return;
  const ids = view.from ? [view.at, view.from] : [view.at];
  const rows = await Promise.all(ids.map((id) => call("details", { id })));
  if (isStale()) return;
  const [row, fromRow] = rows;
  if (!row || fromRow === null) return showMissing(ids[rows.indexOf(null)]);
  // An address may have any name for an anchor, but only its id lasts.
  amend({ at: idOf(row), from: fromRow ? idOf(fromRow) : "" });
  if (isStale()) return;
  subject = subjectOf(row, fromRow, view.show, present.current);
  showHeading(subject, changes);
  if (!changes) return changesLoader.refresh();
  showFiles(subject, changes);
  changesLoader.refreshIn(restedAt - performance.now());
}

/** @param {() => boolean} isStale */
async function loadChanges(isStale) {
  if (!subject) return;
  const [{ pair }, started] = [subject, performance.now()];
  try {
    const loaded = await call("files", { pair });
    if (isStale()) return;
    changes = loaded;
    showHeading(subject, changes);
    showFiles(subject, changes);
  } finally {
    const restMs = REST_PER_WALK * (performance.now() - started);
    restedAt = performance.now() + restMs;
    if (!isStale() && hasWorkspace()) changesLoader.refreshIn(Math.max(LEAST_REST_MS, restMs));
  }
}

const hasWorkspace = () => [subject?.pair.from, subject?.pair.to].includes(WORKSPACE);

function dropSubject() {
  subject = changes = undefined;
  changesLoader.cancel();
}

/**
 * @param {string} title
 * @param {HTMLElement} explanation
 */
function showNoSubject(title, explanation) {
  dropSubject();
  drawHeading({ title });
  showNoFiles(explanation);
}

/** @param {string} id */
function showMissing(id) {
  const message = element("p", "", `There is no anchor “${id}” in this project. It may have been forgotten.`);
  const leave = button({ label: "Show where you are" }, () => visit(present.current ?? WORKSPACE));
  showNoSubject("No such anchor", element("div", "empty", message, leave));
}

watchView((before) => {
  if (!hasChanged(before, "at", "from", "show")) return;
  dropSubject();
  for (const part of ["details", "changes"]) setWaiting(byId(part), true);
  subjectLoader.restart();
});
// Whoever comes back from an editor should not wait out the rest.
addEventListener("focus", () => hasWorkspace() && changesLoader.refresh());
