// The heading over the files: it names the subject, and its buttons act on nothing else.

import { go, view } from "./address.js";
import { deedButton } from "./deeds.js";
import { button, byId, element, setWaiting, update } from "./dom.js";
import { subjectDeeds } from "./subject.js";

/** @import { Anchor, Changes, Row } from "./api.js" */
/** @import { Subject } from "./subject.js" */

/** @param {Row} row */
function factsOf({ anchor, kind, time }) {
  if (!anchor) return element("p", "muted", "Your files as they are now");
  const place = kind === "step" ? "a step" : `timeline #${anchor.timeline}`;
  const path = anchor.onCurrentPath ? "" : ", off current path";
  return element("p", "muted", element("span", "id", anchor.id), ` · ${anchor.speedster} · ${time} · ${place}${path}`);
}

/**
 * @param {"from" | "to"} side
 * @param {Row} row
 */
function endOf(side, row) {
  const name = row.anchor ? row.title : "The workspace";
  return element("div", "side", element("span", "muted", side), element("div", "", name, factsOf(row)));
}

/**
 * What was asked, noted and run.
 * @param {Anchor} anchor
 */
function storyOf({ title, prompt, notes, tools = [] }) {
  const [first, ...rest] = prompt?.split("\n") ?? [];
  const untold = (first === title ? rest : [first, ...rest]).join("\n").trim();
  return [
    ...tools.map(({ tool, command, paths = [] }) =>
      element("p", "tool", element("b", "", tool), " ", element("code", "", command ?? paths.join("\n"))),
    ),
    ...(untold ? [element("blockquote", "", untold)] : []),
    ...notes.map(({ kind, text }) => element("p", "", element("b", "", `${kind}: `), text)),
  ];
}

/** @param {Subject} subject */
function modesOf({ kind, row }) {
  if (kind === "between") {
    return [
      button({ label: "Swap from and to", key: "x" }, () => view.from && go({ from: view.at, at: view.from })),
      button({ label: "Stop comparing", key: "Escape" }, () => go({ from: "" })),
    ];
  }
  /** @type {(label: string, show: string, key?: string) => HTMLElement} */
  const mode = (label, show, key) =>
    button({ label, key, name: `show ${show}`, isOn: kind === (show || "turn") }, () =>
      go({ from: "", show: view.show === show ? "" : show }),
    );
  const modes = [
    mode(`What this ${row.kind === "step" ? "step" : "turn"} changed`, ""),
    mode("What a timetravel would do", "travel", "d"),
    ...(row.session ? [mode("The whole session", "session", "S")] : []),
  ];
  const hint = view.from
    ? element("span", "hint warning", "Now choose the row to compare with")
    : element("span", "hint muted", "Compare any two rows with “from” and “to”");
  return [...(row.anchor ? modes : []), hint];
}

/** @param {{ title: string, facts?: Element[], story?: Element[], deeds?: Element[], modes?: Element[] }} parts */
export function drawHeading({ title, facts = [], story = [], deeds = [], modes = [] }) {
  if (byId("title").textContent !== title) byId("title").textContent = title;
  for (const [id, children] of Object.entries({ facts, story, deeds, modes })) update(byId(id), children);
  setWaiting(byId("details"), false);
}

/**
 * @param {Subject} subject
 * @param {Changes} [changes] Names a session, once it is read.
 */
export function showHeading(subject, changes) {
  const { kind, row, fromRow } = subject;
  const buttons = { deeds: subjectDeeds(subject).map(deedButton), modes: modesOf(subject) };
  if (fromRow) {
    const [from, to] = [fromRow, row].map(({ anchor }) => anchor?.id ?? "the workspace");
    drawHeading({ title: `From ${from} to ${to}`, facts: [endOf("from", fromRow), endOf("to", row)], ...buttons });
  } else if (kind === "session") {
    const facts = [element("p", "muted", `${row.anchor?.speedster} · its turns together, without the edits between`)];
    drawHeading({ title: changes?.title ?? "The work of session", facts, ...buttons });
  } else {
    drawHeading({ title: row.title, facts: [factsOf(row)], story: row.anchor ? storyOf(row.anchor) : [], ...buttons });
  }
}
