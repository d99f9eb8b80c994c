// What the right of the page is about, and what can be done to it.

import { WORKSPACE, idOf } from "./api.js";

/** @import { Action, Entry, Pair, Row } from "./api.js" */
/** @import { ButtonLook } from "./dom.js" */

/**
 * @typedef {object} Subject
 * @property {"turn" | "unsealed" | "travel" | "session" | "between"} kind
 * @property {Row} row The chosen row.
 * @property {Row} [fromRow] The other end of a comparison.
 * @property {Pair} pair
 * @property {string | null} before The anchor on the diff's old side, if that is one.
 * @property {string | null} after
 *
 * @typedef {ButtonLook & { action: Action }} Deed
 */

/**
 * @param {Row} row
 * @param {Row | undefined} fromRow
 * @param {string} show
 * @param {string | null} current The anchor that the files are on.
 * @returns {Subject}
 */
export function subjectOf(row, fromRow, show, current) {
  const [to, after, session] = [idOf(row), row.anchor?.id ?? null, row.session];
  if (fromRow && idOf(fromRow) !== to) {
    const before = fromRow.anchor?.id ?? null;
    return { kind: "between", row, fromRow, pair: { from: idOf(fromRow), to }, before, after };
  }
  const pair = { from: null, to };
  if (!row.anchor) return { kind: "unsealed", row, pair, before: current, after };
  if (show === "travel") return { kind: "travel", row, pair: { from: WORKSPACE, to }, before: null, after };
  if (show === "session" && session) {
    return { kind: "session", row, pair: { ...pair, session }, before: null, after: null };
  }
  return { kind: "turn", row, pair, before: row.anchor.parent, after };
}

/** @param {Subject} subject */
const nounOf = ({ kind, row }) => (kind === "session" ? "session" : row.kind === "step" ? "step" : "turn");

/**
 * The ways in which the subject, or a part of it, can be merged into the files.
 * @param {Subject} subject
 * @param {string} noun
 * @param {Partial<Action>} part
 * @returns {Deed[]}
 */
function replays({ kind, row, pair }, noun, part = {}) {
  if (kind !== "turn" && kind !== "session") return [];
  const target = { ...(pair.session ? { session: pair.session } : { id: pair.to }), ...part };
  /** @type {Deed} */
  const revert = {
    label: `Revert ${noun}…`,
    hint: `Take back what this ${noun}’s diff shows, and keep later work`,
    key: part.paths ? "R" : "r",
    action: { action: "revert", ...target },
  };
  /** @type {Deed} */
  const apply = {
    label: `Apply ${noun}…`,
    hint: `Merge what this ${noun}’s diff shows into your files`,
    key: part.paths ? "P" : "A",
    action: { action: "apply", ...target },
  };
  if (!row.anchor?.onCurrentPath) return [apply];
  // A session that was reverted can be brought back.
  return kind === "session" ? [revert, apply] : [revert];
}

/**
 * @param {Subject} subject
 * @returns {Deed[]}
 */
export function subjectDeeds(subject) {
  const deeds = replays(subject, nounOf(subject));
  if (subject.kind !== "turn" && subject.kind !== "travel") return deeds;
  const look = { label: "Timetravel here…", key: "t", className: "primary" };
  return [...deeds, { ...look, action: { action: "timetravel", id: subject.pair.to } }];
}

/** @param {Entry} entry */
const namesOf = ({ path, oldPath }) => (oldPath ? [oldPath, path] : [path]);

/**
 * @param {Subject} subject
 * @param {Entry} entry
 */
export function fileDeeds(subject, entry) {
  // A folder's path would stand for all that is in it.
  if (entry.kind === "folder") return [];
  const deeds = entry.brought ? [] : replays(subject, "file", { paths: namesOf(entry) });
  /** @type {(id: string, paths: string[], key: string, side: "found" | "left") => void} */
  const restore = (id, paths, key, side) => {
    const look =
      subject.kind === "turn"
        ? { label: `Restore as ${side}…`, hint: `Restore the file as this ${nounOf(subject)} ${side} it` }
        : { label: `Restore from ${id}…`, hint: `Restore the file as it is in ${id}` };
    deeds.push({ ...look, key, action: { action: "timetravel", id, paths } });
  };
  if (subject.before && entry.status !== "A") restore(subject.before, namesOf(entry), "F", "found");
  if (subject.after && entry.status !== "D") restore(subject.after, [entry.path], "f", "left");
  return deeds;
}

/**
 * @param {Subject} subject
 * @param {Entry} entry
 * @param {string} hunk
 * @returns {Deed[]}
 */
export function hunkDeeds(subject, entry, hunk) {
  return replays(subject, "hunk", { paths: namesOf(entry), hunks: [hunk] }).map(({ label, action }) => {
    return { label, action, name: `hunk ${hunk}`, icon: action.action === "revert" ? "↶" : "↷" };
  });
}
