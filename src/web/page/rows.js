// One row of the timeline, with its slice of the graph.

import { view } from "./address.js";
import { idOf } from "./api.js";
import { button, count, element, paint } from "./dom.js";

/** @import { Row } from "./api.js" */

export const ROW_HEIGHT = 58;
const LANE_WIDTH = 16;
const MOST_LANES = 10;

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

/** @param {string} text */
const clipped = (text) => Object.assign(element("span", "text", text), { title: text });

/** @param {Row} row */
function facts({ kind, anchor, age, counts, found }) {
  if (!anchor) return [clipped("Your files as they are now")];
  if (kind === "fork") return [clipped(`forks here, up to ${anchor.title}`)];
  const id = element("span", "id", anchor.id);
  if (found?.label) return [id, element("span", "", age), element("span", "found", clipped(found.label))];
  return [id, clipped(anchor.speedster), element("span", "", age), ...paint(counts)];
}

/**
 * @param {Row} row
 * @param {number} lanes
 * @param {{ setSide: (side: "from" | "to", id: string) => void, toggleSteps: (id: string) => void }} actions
 */
export function drawRow(row, lanes, { setSide, toggleSteps }) {
  const { anchor, kind } = row;
  const id = idOf(row);
  const title = element("div", "title", clipped(row.title));
  if (kind !== "fork" && anchor?.current) title.append(element("span", "badge here", "you are here"));
  if (kind !== "fork" && anchor?.flashpoint) {
    title.append(element("span", "badge fork", `flashpoint #${anchor.timeline}`));
  }
  const below = element("div", "below", element("div", "facts", ...facts(row)));
  if (row.steps + row.looseSteps > 0) {
    const later = row.steps > 0 ? `${row.looseSteps} later` : count(row.looseSteps, "later step");
    const label = [row.steps > 0 && count(row.steps, "step"), row.looseSteps > 0 && later].filter(Boolean).join(", ");
    const look = { label, hint: "Show the steps (s)", name: `steps ${id}` };
    below.append(button({ ...look, isOn: view.steps.includes(id) }, () => toggleSteps(id)));
  }
  const sides = /** @type {const} */ (["from", "to"]).map((side) => {
    const isOn = view.from !== "" && id === (side === "from" ? view.from : view.at);
    return button({ label: side, hint: `Compare ${side} this`, name: `${side} ${id}`, isOn }, () => setSide(side, id));
  });
  const look = `row ${kind} ${anchor && !anchor.onCurrentPath ? "off" : ""}`;
  const made = element("div", look, graph(row, lanes), element("div", "words", title, below));
  made.append(element("div", "sides", ...sides));
  if (row.git && !row.found) made.append(element("div", "git", row.git.map(([, text]) => text).join("")));
  return made;
}
