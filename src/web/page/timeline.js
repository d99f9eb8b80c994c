// The list of anchors, its search, and choosing from it.

import { amend, go, hasChanged, view, watchView } from "./address.js";
import { call, idOf } from "./api.js";
import { byId, count, element, failure, inputById, setWaiting, update } from "./dom.js";
import { LongList } from "./list.js";
import { Loader } from "./loader.js";
import { ROW_HEIGHT, drawRow } from "./rows.js";

/** @import { Row, Scope } from "./api.js" */

const SEARCH_POLL_MS = 150;
const AGES_POLL_MS = 60_000;

/** The rows that are drawn. They are `isOutdated` once another scope is wanted. */
let drawn = { start: 0, rows: /** @type {Row[]} */ ([]), isOutdated: true };
/** Whether the keys have moved the choice to a row that is yet to arrive. */
let isChoosing = false;
let mustReveal = true;

const loader = new Loader(load, (error) => {
  drawn = { start: 0, rows: [], isOutdated: true };
  setChoosing(false);
  draw();
  byId("hits").hidden = true;
  update(byId("no-rows"), [failure(error, refreshTimeline)]);
});
const list = new LongList(byId("rows"), ROW_HEIGHT, { fill: refreshTimeline, choose });

export function refreshTimeline() {
  loader.refresh();
}

/** @returns {Scope} */
const currentScope = () => ({ all: view.all, search: view.search, open: view.steps });

/** @param {number} place */
const drawnAt = (place) => /** @type {Row | undefined} */ (drawn.rows[place - drawn.start]);

/**
 * @param {() => boolean} isStale
 * @returns {Promise<void>}
 */
async function load(isStale) {
  const [scope, { at }, top] = [currentScope(), view, list.top];
  const topRow = list.box.scrollTop > 0 ? drawnAt(top) : undefined;
  /** @param {number} first */
  const read = async (first) => {
    const window = list.window(first);
    return { start: window.start, ...(await call("rows", { scope, ...window })) };
  };
  let page = await read(top);
  /** @param {string} id */
  const find = async (id) => {
    const offset = page.rows.findIndex((row) => idOf(row) === id);
    return offset < 0 ? call("place", { scope, id }) : { place: page.start + offset, turn: null };
  };
  const newTop = topRow ? (await find(idOf(topRow))).place : top;
  // A seal starts a search over. What it had found stays until it has come as far again.
  if (newTop === null && page.isSearching) return loader.refreshIn(SEARCH_POLL_MS);
  const shift = (newTop ?? top) - top;
  if (shift !== 0) page = await read(top + shift);
  const chosen = at ? await find(at) : null;
  if (isStale()) return;

  drawn = { start: page.start, rows: page.rows, isOutdated: false };
  list.resize(page.total, shift);
  showOutcome(page);
  loader.refreshIn(page.isSearching ? SEARCH_POLL_MS : AGES_POLL_MS);
  if (isChoosing) {
    if (drawnAt(list.chosen)) choose(list.chosen, "keys");
    else if (!page.isSearching && list.chosen >= page.total) setChoosing(false);
  } else if (chosen && at === view.at) follow(chosen, page.isSearching);
  draw();
}

/**
 * Takes up where the chosen row is listed.
 * @param {{ place: number | null, turn: string | null }} chosen
 * @param {boolean} isSearching
 */
function follow({ place, turn }, isSearching) {
  list.chosen = place ?? -1;
  if (place === null && turn && !view.steps.includes(turn)) return amend({ steps: [...view.steps, turn] });
  if (mustReveal && place !== null) list.reveal();
  if (place !== null || !isSearching) mustReveal = false;
}

/** @param {{ total: number, isSearching: boolean }} page */
function showOutcome({ total, isSearching }) {
  const hasSearch = view.search.trim() !== "";
  const hits = `${count(total, "anchor")} found${isSearching ? ", still searching…" : ""}`;
  Object.assign(byId("hits"), { hidden: !hasSearch, textContent: hits });
  const isEmpty = hasSearch ? total === 0 && !isSearching : total <= 1;
  const advice = hasSearch ? "No anchor fits." : "Seal the first with Anchor, or every turn with fp setup.";
  update(byId("no-rows"), isEmpty ? [element("p", "empty", advice)] : []);
}

function draw() {
  const lanes = Math.max(1, ...drawn.rows.map((row) => row.graph.above.length));
  list.show(
    drawn.start,
    drawn.rows.map((row) => drawRow(row, lanes, { setSide, toggleSteps })),
  );
}

/** @param {boolean} isNow */
function setChoosing(isNow) {
  isChoosing = isNow;
  setWaiting(byId("review"), isNow);
}

/**
 * @param {number} place
 * @param {"keys" | ""} gesture
 */
function choose(place, gesture) {
  const row = gesture && drawn.isOutdated ? undefined : drawnAt(place);
  list.chosen = place;
  list.reveal();
  setChoosing(!row);
  if (!row) return refreshTimeline();
  // The keys move the end of a comparison. A click leaves it, unless it has no other end yet.
  const from = gesture || view.from === view.at ? view.from : "";
  const show = view.show === "travel" ? view.show : "";
  go({ at: idOf(row), from, show, file: row.found?.path ?? view.file }, gesture);
  draw();
}

/**
 * @param {"from" | "to"} side
 * @param {string} id
 */
export function setSide(side, id) {
  if (side === "from") go({ from: view.from === id ? "" : id, show: "" });
  else go({ from: view.from || view.at, at: id, show: "" });
}

/** @param {string} id A turn, or the chosen step. */
export async function toggleSteps(id) {
  // If this fails, so does the list's own read, which says so.
  const chosen = await call("place", { scope: currentScope(), id: view.at }).catch(() => null);
  const turn = (id === view.at && chosen?.turn) || id;
  if (view.steps.includes(turn)) {
    amend({ steps: view.steps.filter((other) => other !== turn), at: chosen?.turn === turn ? turn : view.at });
  } else if (drawn.rows.some((row) => idOf(row) === turn && row.steps + row.looseSteps > 0))
    amend({ steps: [...view.steps, turn] });
}

function showScope() {
  inputById("all").checked = view.all;
  if (inputById("search").value !== view.search) inputById("search").value = view.search;
}

watchView((before) => {
  if (!hasChanged(before, "at", "from", "search", "all", "steps")) return;
  showScope();
  setChoosing(false);
  mustReveal ||= hasChanged(before, "at", "search", "all");
  if (hasChanged(before, "search")) [list.box.scrollTop, list.chosen] = [0, -1];
  if (!hasChanged(before, "search", "all", "steps")) return refreshTimeline();
  drawn.isOutdated = true;
  loader.restart();
});

byId("all").addEventListener("input", () => go({ all: inputById("all").checked }));
byId("search").addEventListener("input", () => go({ search: inputById("search").value }, "typing"));
byId("search").addEventListener("keydown", (event) => {
  if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  list.box.focus();
  if (view.search.trim()) choose(0, "keys");
});
showScope();
