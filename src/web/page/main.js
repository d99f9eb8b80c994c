// What the person has chosen, and keeping the page up with that and with the store.

import { WORKSPACE, call, latest } from "./api.js";
import { anchor, timetravel } from "./dialog.js";
import { showDiff } from "./diff.js";
import { LongList, byId, element, inputById } from "./dom.js";
import { ROW_HEIGHT, drawRow, idOf } from "./rows.js";

/** @import { Entry, Pair, Row, Scope, State } from "./api.js" */

const POLL_MS = 1000;
const AGE_MS = 60_000;
const FILE_HEIGHT = 28;

/** @type {Scope} */
const scope = { all: false, search: "", open: [] };
/** @type {Pair} */
let pair = { from: null, to: WORKSPACE };
/** The id of the row that the details are about. */
let selected = WORKSPACE;
/** @type {State | undefined} */
let state;
/** @type {Entry[]} */
let entries = [];
/** What is on screen, so that loading the same again does not lose the reader's place. */
const shown = { pair, path: "", patch: "" };

/** @param {Error} error */
const complain = (error) => (byId("notice").textContent = error.message);

/** @param {string} message */
function showNoDiff(message) {
  shown.patch = "";
  byId("file-name").textContent = "";
  Object.assign(byId("diff"), { onscroll: null }).replaceChildren(element("p", "empty", message));
}

const loadRows = latest(async () => {
  const { start, most } = rowList.window;
  const { total, rows } = await call("rows", { scope, start, most });
  const lanes = Math.max(1, ...rows.map((row) => row.graph.above.length));
  /** @param {Row} row */
  const draw = (row) => {
    const id = idOf(row);
    const isOpen = scope.open.includes(id);
    const toggleSteps = () => {
      scope.open = isOpen ? scope.open.filter((other) => other !== id) : [...scope.open, id];
      findSelected();
    };
    return drawRow(row, { lanes, pair, isOpen }, { setSide: (side) => setSide(side, id), toggleSteps });
  };
  rowList.resize(total);
  rowList.show(start, rows.map(draw));
  const advice = scope.search ? "No anchor fits." : "Seal the first with Anchor, or every turn with fp setup.";
  Object.assign(byId("no-rows"), { hidden: total > 0 && state?.current !== null, textContent: advice });
}, complain);

/** Takes up the row that was chosen in the list. */
const loadChosen = latest(async (isStale) => {
  if (rowList.chosen < 0) return;
  const [row] = (await call("rows", { scope, start: rowList.chosen, most: 1 })).rows;
  if (!row || isStale()) return;
  showDetails(row);
  if (idOf(row) === selected) return;
  selected = idOf(row);
  compare({ from: pair.from === WORKSPACE && selected !== WORKSPACE ? WORKSPACE : null, to: selected });
}, complain);

/** Finds the selected anchor again after the rows have changed. */
const findSelected = latest(async (isStale) => {
  const atTop = { exists: true, place: scope.search.trim() ? null : 0 };
  const { exists, place } = selected === WORKSPACE ? atTop : await call("place", { scope, id: selected });
  if (isStale()) return;
  rowList.chosen = place ?? (exists ? -1 : 0);
  await Promise.all([loadRows(), loadChosen()]);
}, complain);

const loadFiles = latest(
  async (isStale) => {
    const loaded = await call("files", { pair });
    if (!isStale()) showFiles(loaded, "No file differs.");
  },
  (error) => showFiles([], error.message),
);

const loadPatch = latest(
  async (isStale) => {
    const entry = entries[fileList.chosen];
    if (!entry) return;
    const lines = await call("patch", { pair: shown.pair, path: entry.path });
    const patch = JSON.stringify([entry.path, lines]);
    if (isStale() || patch === shown.patch) return;
    Object.assign(shown, { path: entry.path, patch });
    /** @type {(role: string, tone: string, sign: string) => HTMLElement} */
    const tally = (role, tone, sign) => element("span", tone, sign + lines.filter((line) => line.role === role).length);
    const tallies = [tally("added", "added", "+"), tally("removed", "deleted", "-")];
    byId("file-name").replaceChildren(element("span", "text", entry.label), ...tallies);
    byId("diff").dataset.status = entry.status;
    showDiff(byId("diff"), lines);
  },
  (error) => showNoDiff(error.message),
);

const rowList = new LongList(byId("rows"), ROW_HEIGHT, { fill: loadRows, choose: () => [loadChosen(), loadRows()] });
const fileList = new LongList(byId("files"), FILE_HEIGHT, {
  fill: drawFiles,
  choose: () => [drawFiles(), loadPatch()],
});

function drawFiles() {
  const { start, most } = fileList.window;
  /** @param {Entry} entry */
  const draw = ({ status, label }) => {
    const cut = label.lastIndexOf("/", label.length - 2) + 1;
    const [name, folder] = [
      element("span", "name", label.slice(cut)),
      element("span", "text muted", label.slice(0, cut)),
    ];
    const row = element("div", "file", element("b", `status-${status}`, status), name, folder);
    return Object.assign(row, { title: label });
  };
  fileList.show(start, entries.slice(start, start + most).map(draw));
}

/**
 * @param {Entry[]} loaded
 * @param {string} ifNone
 */
function showFiles(loaded, ifNone) {
  entries = loaded;
  fileList.resize(entries.length);
  fileList.chosen = Math.max(
    0,
    entries.findIndex((entry) => entry.path === shown.path),
  );
  if (shown.pair !== pair) fileList.reveal();
  shown.pair = pair;
  byId("changes").ariaBusy = "false";
  byId("file-count").textContent = `${entries.length.toLocaleString("en")} file${entries.length === 1 ? "" : "s"}`;
  drawFiles();
  loadPatch();
  if (entries.length === 0) showNoDiff(ifNone);
}

/** @param {Row} row */
function showDetails({ anchor, kind, title, time }) {
  byId("title").textContent = kind === "fork" && anchor ? anchor.title : title;
  const place = anchor?.timeline ? `timeline #${anchor.timeline}` : "a step";
  const path = anchor?.timeline && !anchor.onCurrentPath ? ", off current path" : "";
  const facts = anchor
    ? [element("span", "id", anchor.id), ` · ${anchor.speedster} · ${time} · ${place}${path}`]
    : ["Your files as they are now"];
  byId("facts").replaceChildren(...facts);
  const [first, ...rest] = anchor?.prompt?.split("\n") ?? [];
  const untold = (first === anchor?.title ? rest : [first, ...rest]).join("\n").trim();
  const prompt = untold ? [element("blockquote", "", untold)] : [];
  const notes = anchor?.notes.map(({ kind, text }) => element("p", "", element("b", "", `${kind}: `), text)) ?? [];
  byId("prompt").replaceChildren(...prompt, ...notes);
  byId("timetravel").hidden = byId("show-travel").hidden = !anchor;
  byId("show-turn").textContent = anchor ? "What this turn changed" : "What is not sealed yet";
}

/** @param {Pair} wanted */
function compare(wanted) {
  pair = wanted.from === wanted.to ? { from: null, to: wanted.to } : wanted;
  byId("show-turn").ariaPressed = `${pair.from === null && pair.to === selected}`;
  byId("show-travel").ariaPressed = `${pair.from === WORKSPACE && pair.to === selected}`;
  const sides = pair.from && ["from ", element("span", "id", pair.from), " to ", element("span", "id", pair.to)];
  byId("pair").replaceChildren(...(sides || ["Or pick “from” and “to” on any two rows"]));
  byId("swap").hidden = pair.from === null;
  byId("changes").ariaBusy = "true";
  loadFiles();
  loadRows();
}

/**
 * @param {"from" | "to"} side
 * @param {string} id
 */
function setSide(side, id) {
  compare(side === "from" ? { from: id, to: pair.to } : { from: pair.from ?? pair.to, to: id });
}

const poll = latest(async () => {
  const before = state;
  state = await call("state", {});
  byId("notice").textContent = state.midTurn.join(" · ");
  if (state.tip === before?.tip) return;
  document.title = `${state.project} · flashpoint`;
  byId("project").textContent = state.project;
  byId("heading").textContent = state.heading;
  // Whoever is looking at the present keeps looking at it.
  const follows = !before || (selected === (before.current ?? WORKSPACE) && pair.from === null);
  if (follows) selected = state.current ?? WORKSPACE;
  compare(follows ? { from: null, to: selected } : pair);
  await findSelected();
  if (!before) rowList.reveal();
}, complain);

/** @type {Record<string, () => unknown>} */
const buttons = {
  anchor: () => anchor().then(poll),
  timetravel: () => timetravel(selected).then(poll),
  "show-turn": () => compare({ from: null, to: selected }),
  "show-travel": () => compare({ from: WORKSPACE, to: selected }),
  swap: () => pair.from && compare({ from: pair.to, to: pair.from }),
  theme: () => document.documentElement.classList.toggle("other-theme"),
};
for (const [id, act] of Object.entries(buttons)) byId(id).addEventListener("click", act);
for (const id of ["search", "all"]) {
  byId(id).addEventListener("input", () => {
    Object.assign(scope, { search: inputById("search").value, all: inputById("all").checked });
    if (id === "search") rowList.view.scrollTop = 0;
    findSelected();
  });
}
// Edits do not move the tip, so the workspace is looked at again on coming back from an editor.
addEventListener("focus", () => [pair.from, pair.to].includes(WORKSPACE) && loadFiles());
setInterval(() => document.hidden || poll(), POLL_MS);
setInterval(loadRows, AGE_MS);
byId("rows").focus();
poll();
