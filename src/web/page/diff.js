// One file's changes, side by side.

import { element } from "./dom.js";

/** @import { PatchLine } from "./api.js" */
/** @typedef {[old: PatchLine | undefined, new: PatchLine | undefined]} Sides */

const ROWS_AT_A_TIME = 300;

/**
 * Puts each run of added lines beside the removed lines that it replaces.
 * @param {PatchLine[]} lines
 */
function sideBySide(lines) {
  /** @type {Sides[]} */
  const rows = [];
  let unpaired = 0;
  for (const line of lines) {
    if (line.role === "removed") rows.push([line, undefined]);
    else if (line.role === "added") (rows[unpaired++] ??= [undefined, undefined])[1] = line;
    else unpaired = rows.push([line, line]);
  }
  return rows;
}

/**
 * `text`, with the part marked in which it differs from `other`.
 * @param {string} text
 * @param {string} other
 */
function marked(text, other) {
  const [ours, theirs] = [text, other].map((line) => line.split(/([^\p{L}\p{N}_])/u).filter(Boolean));
  const most = Math.min(ours.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < most && ours[head] === theirs[head]) head++;
  while (head + tail < most && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const end = ours.length - tail;
  const [before, changed, after] = [ours.slice(0, head), ours.slice(head, end), ours.slice(end)].map((part) =>
    part.join(""),
  );
  return (before + after).trim() ? [before, element("mark", "", changed), after] : [text];
}

/** @param {Sides} sides */
function row(sides) {
  const [old] = sides;
  if (old?.role === "hunk" || old?.role === "header") return element("div", old.role, old.text);
  const cells = sides.flatMap((line, side) => {
    const [other, look] = [sides[1 - side], `side-${side} is-${line?.role ?? "absent"}`];
    const text = line && other && line !== other ? marked(line.text, other.text) : [line?.text ?? ""];
    return [element("span", `number ${look}`, `${line?.numbers[side] ?? ""}`), element("code", look, ...text)];
  });
  return element("div", "line", ...cells);
}

/**
 * Draws the first rows, and more whenever the last of them comes near.
 * @param {HTMLElement} view
 * @param {PatchLine[]} lines
 */
export function showDiff(view, lines) {
  const [rows, end] = [sideBySide(lines), element("div", "")];
  const drawMore = () => end.before(...rows.splice(0, ROWS_AT_A_TIME).map(row));
  view.replaceChildren(end);
  view.scrollTop = 0;
  drawMore();
  view.onscroll = () => {
    if (view.scrollTop + 3 * view.clientHeight > view.scrollHeight) drawMore();
  };
}
