// One row of the timeline, with its slice of the graph.

import { WORKSPACE } from "./api.js";
import { element, paint } from "./dom.js";

/** @import { Pair, Row } from "./api.js" */

export const ROW_HEIGHT = 58;
const LANE_WIDTH = 16;
const MOST_LANES = 10;

/** @param {Row} row */
export const idOf = (row) => row.anchor?.id ?? WORKSPACE;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, `${value}`);
  return made;
}

/**
 * @param {Row} row
 * @param {number} lanes
 */
function graph({ kind, anchor, graph: { lane, above, below, joining } }, lanes) {
  /** @param {number} at */
  const x = (at) => (at + 1) * LANE_WIDTH;
  const y = ROW_HEIGHT / 2;
  const svg = shape("svg", { width: x(Math.min(lanes, MOST_LANES)), height: ROW_HEIGHT, "aria-hidden": "true" });
  /** @type {(at: number, d: string) => void} */
  const draw = (at, d) => svg.append(shape("path", { d, class: at === 0 ? "own" : "other" }));
  /** @param {number} at */
  const join = (at) => draw(at, `M${x(at)} 0 Q${x(at)} ${y} ${x(lane)} ${y}`);
  above.forEach((isUsed, at) => isUsed && (joining.includes(at) ? join(at) : draw(at, `M${x(at)} 0 V${y}`)));
  below.forEach((isUsed, at) => isUsed && draw(at, `M${x(at)} ${y} V${ROW_HEIGHT}`));
  if (kind === "fork") draw(1, `M${x(0.75)} ${y} Q${x(0.75)} ${y * 1.7} ${x(0)} ${ROW_HEIGHT}`);
  const look = anchor?.current ? "here" : anchor?.onCurrentPath ? "own" : "other";
  const r = kind === "step" || kind === "fork" ? 3 : 5;
  svg.append(shape("circle", { cx: x(kind === "fork" ? 0.75 : lane), cy: y, r, class: `${look} ${kind}` }));
  return svg;
}

/**
 * @param {string} label
 * @param {string} title
 * @param {boolean} isOn
 * @param {() => void} act
 */
function toggle(label, title, isOn, act) {
  const button = Object.assign(element("button", "", label), { title, ariaPressed: `${isOn}` });
  button.addEventListener("click", (event) => {
    event.stopPropagation();
    act();
  });
  return button;
}

/**
 * @param {Row} row
 * @param {{ lanes: number, pair: Pair, isOpen: boolean }} view
 * @param {{ setSide: (side: "from" | "to") => void, toggleSteps: () => void }} actions
 */
export function drawRow(row, { lanes, pair, isOpen }, { setSide, toggleSteps }) {
  const { anchor } = row;
  const title = element("div", "title", Object.assign(element("span", "text", row.title), { title: row.title }));
  const facts = element("div", "facts");
  if (!anchor) facts.append("Your files as they are now");
  else if (row.kind === "fork") facts.append(element("span", "text", `forks here, up to ${anchor.title}`));
  else {
    if (anchor.current) title.append(element("span", "badge here", "you are here"));
    if (anchor.flashpoint) title.append(element("span", "badge fork", `flashpoint #${anchor.timeline}`));
    facts.append(element("span", "id", anchor.id), element("span", "text", anchor.speedster), row.age);
    facts.append(...paint(row.counts));
  }
  if (row.steps > 0) {
    facts.append(toggle(`${row.steps} step${row.steps === 1 ? "" : "s"}`, "Show the steps", isOpen, toggleSteps));
  }
  const sides = /** @type {const} */ (["from", "to"]).map((side) => {
    const isOn = pair.from !== null && pair[side] === idOf(row);
    return toggle(side, `Compare ${side} this`, isOn, () => setSide(side));
  });
  const look = `row ${row.kind} ${anchor && !anchor.onCurrentPath ? "off" : ""}`;
  const made = element("div", look, graph(row, lanes), element("div", "words", title, facts));
  made.append(element("div", "sides", ...sides));
  if (row.git) made.append(element("div", "git", row.git.map(([, text]) => text).join("")));
  return made;
}
