// Watching the store: the page's header, troubles, and news of what was sealed.

import { view, visit, watchView } from "./address.js";
import { call } from "./api.js";
import { button, byId, element } from "./dom.js";
import { Loader } from "./loader.js";
import { notify } from "./notices.js";

/** @import { State } from "./api.js" */

const POLL_MS = 1000;

/** @type {State} Its `tip` is empty until the server has answered. */
export let present = { tip: "", project: "", heading: "", current: null, newest: null, midTurn: [], troubles: [] };
let hasFailed = false;
/** The anchor that the news is about. */
let unseen = "";
let onChange = () => {};

const loader = new Loader(load, (error) => {
  hasFailed = true;
  notify("failure", [{ words: [error.message], tone: "bad", isLasting: true }]);
  loader.refreshIn(POLL_MS);
});

export const refreshState = () => loader.refresh();

/** @param {() => void} changed Called at first, when history moves, and when a failure is over. */
export function watchState(changed) {
  onChange = changed;
  refreshState();
}

async function load() {
  const [before, state] = [present, await call("state", {})];
  const hasOtherNewest = before.tip !== "" && state.newest?.id !== before.newest?.id;
  // When the newest anchor is forgotten, an old one takes its place.
  const isNews = hasOtherNewest && (!before.newest || (await call("details", { id: before.newest.id })) !== null);
  present = state;
  showState(state);
  if (hasOtherNewest) showNews(isNews ? state.newest : null);
  if (hasFailed || state.tip !== before.tip) onChange();
  hasFailed = false;
  loader.refreshIn(POLL_MS);
}

/** @param {State} state */
function showState({ project, heading, midTurn, troubles }) {
  document.title = `${project} · flashpoint`;
  for (const [id, text] of Object.entries({ project, heading })) {
    if (byId(id).textContent !== text) byId(id).textContent = text;
  }
  notify("failure", []);
  notify(
    "troubles",
    troubles.map(({ kind, message }) => ({ words: [message], tone: `trouble ${kind}` })),
  );
  notify(
    "mid-turn",
    midTurn.map((turn) => ({ words: [turn], tone: "warning", isLasting: true })),
  );
}

/** @param {State["newest"]} newest */
function showNews(newest) {
  unseen = newest?.id ?? "";
  if (!newest) return notify("news", []);
  const words = ["Just sealed: ", element("span", "id", newest.id), " ", element("b", "", newest.title)];
  notify("news", [{ words, tone: "text", offer: button({ label: "Show it", key: "." }, () => visit(newest.id)) }]);
}

watchView(() => view.at === unseen && showNews(null));
