// A patch's lines as rows: side by side, or one under the other.

import { element } from "./dom.js";

/** @import { PatchLine, Span } from "./api.js" */

/**
 * @typedef {object} DiffRow
 * @property {PatchLine} line The first line in it.
 * @property {[old: PatchLine | undefined, new: PatchLine | undefined]} [sides] Only side by side.
 * @property {boolean} startsChange
 */

/** @param {PatchLine | undefined} line */
const isChange = (line) => line?.role === "added" || line?.role === "removed";

/** @param {PatchLine} line */
export const textOf = (line) => line.spans.map(({ text }) => text).join("");

/**
 * Whether the row has a changed line with `text`, in any letter case.
 * @param {DiffRow} row
 * @param {string} text
 */
export const hasSought = (row, text) =>
  text !== "" &&
  linesIn(row).some(
    (line) => isChange(line) && textOf(line).replaceAll("·", " ").toLowerCase().includes(text.toLowerCase()),
  );

/** @param {DiffRow} row */
export const linesIn = ({ line, sides }) => sides?.filter((side) => side !== undefined) ?? [line];

/**
 * Side by side, each run of added lines is put beside the removed lines that it replaces.
 * @param {PatchLine[]} lines
 * @param {boolean} isSideBySide
 */
export function arrange(lines, isSideBySide) {
  /** @type {DiffRow[]} */
  const rows = [];
  /** @type {PatchLine | undefined} */
  let previous;
  let unpaired = 0;
  for (const line of lines) {
    const startsChange = isChange(line) && (!isChange(previous) || line.hunk !== previous?.hunk);
    // A remark on a missing newline goes on the side of the line that it is about.
    if (line.role !== "header" || !isChange(previous)) previous = line;
    const role = previous?.role;
    if (startsChange) unpaired = rows.length;
    if (!isSideBySide || role === "hunk" || role === "header") rows.push({ line, startsChange });
    else if (role === "added") {
      const row = (rows[unpaired++] ??= { line, startsChange });
      row.sides = [row.sides?.[0], line];
    } else rows.push({ line, sides: [line, role === "removed" ? undefined : line], startsChange });
  }
  return rows;
}

/** @param {Span} span */
function drawSpan({ text, class: syntax, isChanged, isStandIn }) {
  const look = isStandIn ? "stand-in" : syntax ? `syntax-${syntax}` : "";
  return isChanged || look ? element(isChanged ? "mark" : "span", look, text) : text;
}

/**
 * @param {PatchLine | undefined} line
 * @param {number[]} sides Those whose numbers go before it.
 */
function cells(line, sides) {
  const look = `is-${line?.role ?? "absent"}`;
  const code = element("code", `${look} side-${sides.join("")}`);
  for (const span of line?.spans ?? []) code.append(drawSpan(span));
  return [...sides.map((side) => element("span", `number ${look}`, `${line?.numbers[side] ?? ""}`)), code];
}

/**
 * @param {DiffRow} row
 * @param {(hunk: string) => HTMLElement[]} hunkButtons
 * @param {string} sought
 */
export function drawLine(row, hunkButtons, sought) {
  const { line, sides, startsChange } = row;
  if (!sides && (line.role === "hunk" || line.role === "header")) return element("div", line.role, textOf(line));
  const gutter = element("span", "gutter", ...(startsChange && line.hunk ? hunkButtons(line.hunk) : []));
  const rest = sides ? sides.flatMap((side, at) => cells(side, [at])) : cells(line, [0, 1]);
  return element("div", hasSought(row, sought) ? "line sought" : "line", gutter, ...rest);
}
