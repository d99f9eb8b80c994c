// What the person has chosen. It lives in the address, so reload, Back and a pasted link all lead to it.

/**
 * @typedef {object} View A string is empty where nothing is chosen.
 * @property {string} at The chosen row.
 * @property {string} from The row from which the diff goes to `at`.
 * @property {string} show `travel` or `session`, in place of what `at` changed.
 * @property {string} file
 * @property {string} search
 * @property {boolean} all
 * @property {string[]} steps The turns whose steps are listed.
 */

/** Browsers refuse to change the address as fast as a key repeats, so a long run is written only when it pauses. */
const MOST_PROMPT_WRITES = 20;
const PAUSE_MS = 200;

export let view = read();
/** @type {((before: View) => void)[]} */
const watchers = [];
let run = { gesture: "", length: 0 };
let lateWrite = 0;

/** @returns {View} */
function read() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [at, from, show, file, search, all, steps] = ["at", "from", "show", "file", "search", "all", "steps"].map(
    (name) => fields.get(name) ?? "",
  );
  return { at, from, show, file, search, all: all === "true", steps: steps.split(",").filter(Boolean) };
}

/** @param {View} wanted */
function fragmentOf(wanted) {
  const fields = Object.entries(wanted).map(([name, value]) => [name, `${value || ""}`]);
  return `#${new URLSearchParams(fields.filter(([, value]) => value))}`.replaceAll("%2F", "/");
}

function write() {
  clearTimeout(lateWrite);
  lateWrite = 0;
  if (location.hash !== fragmentOf(view)) history.replaceState(null, "", fragmentOf(view));
}

/** @param {View} wanted */
function announce(wanted) {
  const before = view;
  view = wanted;
  for (const watch of watchers) watch(before);
}

/** @param {(before: View) => void} watch */
export const watchView = (watch) => watchers.push(watch);

/**
 * @param {View} before
 * @param {(keyof View)[]} names
 */
export const hasChanged = (before, ...names) => names.some((name) => `${before[name]}` !== `${view[name]}`);

/**
 * Changes the view without giving Back another stop.
 * @param {Partial<View>} changes
 */
export function amend(changes) {
  if (fragmentOf({ ...view, ...changes }) === fragmentOf(view)) return;
  announce({ ...view, ...changes });
  if (run.length <= MOST_PROMPT_WRITES) return write();
  clearTimeout(lateWrite);
  lateWrite = setTimeout(write, PAUSE_MS);
}

/**
 * @param {Partial<View>} changes
 * @param {"typing" | "keys" | ""} gesture A run of one gesture is one stop for Back.
 */
export function go(changes, gesture = "") {
  const fragment = fragmentOf({ ...view, ...changes });
  if (fragment === fragmentOf(view)) return;
  if (!gesture || gesture !== run.gesture) {
    if (lateWrite) write();
    history.pushState(null, "", fragment);
    run = { gesture, length: 0 };
  }
  run.length++;
  amend(changes);
}

/**
 * Shows what the row `id` changed, whatever was being compared or searched for.
 * @param {string} id
 */
export const visit = (id) => go({ at: id, from: "", show: "", search: "" });

addEventListener("popstate", () => {
  clearTimeout(lateWrite);
  lateWrite = 0;
  run = { gesture: "", length: 0 };
  announce(read());
});
