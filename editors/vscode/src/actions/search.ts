// Searching titles, prompts, paths and changed text, with the hits listed as fp finds them.

import * as vscode from "vscode";

import { openChangesAt } from "../diff/compare";
import { messageOf } from "../fp";
import type { Project } from "../projects/project";
import type { Hit } from "../shapes";
import { count, flowing, inert, withoutIcons } from "../text";
import { type AnchorItem, anchorItem, setItems } from "./pick";

const MOST_HITS = 200;
const TYPING_PAUSE_MS = 150;
const REDRAW_MS = 50;

const BUTTONS = [
  { iconPath: new vscode.ThemeIcon("diff-multiple"), tooltip: "Open All Changes", command: "flashpoint.openChanges" },
  { iconPath: new vscode.ThemeIcon("history"), tooltip: "Timetravel…", command: "flashpoint.timetravel" },
];

interface HitItem extends AnchorItem {
  anchor: Hit;
}

function hitItem(hit: Hit): HitItem {
  const { in: place, label, path } = hit.found;
  const detail = withoutIcons(place === "path" && path ? path : label);
  return { ...anchorItem(hit), anchor: hit, detail, alwaysShow: true, buttons: BUTTONS };
}

/** Fills the list until the search ends or `signal` stops it. */
async function fill(list: vscode.QuickPick<HitItem>, project: Project, signal: AbortSignal): Promise<void> {
  const query = list.value.trim();
  const items: HitItem[] = [];
  const draw = () => {
    if (!signal.aborted && list.items.length !== items.length) setItems(list, [...items]);
  };
  const drawing = setInterval(draw, REDRAW_MS);
  let outcome: string;
  try {
    await project.fp.lines(project.root, ["_search", "-n", `${MOST_HITS}`, "--", query], signal, (line) =>
      items.push(hitItem(JSON.parse(line) as Hit)),
    );
    const found = `${items.length === MOST_HITS ? "The first " : ""}${count(items.length, "anchor")}`;
    outcome = items.length > 0 ? found : "Nothing found";
  } catch (error) {
    outcome = `The search failed: ${flowing(messageOf(error))}`;
  }
  clearInterval(drawing);
  draw();
  if (!signal.aborted) Object.assign(list, { busy: false, title: inert(project.qualify(outcome)) });
}

export async function search(project: Project): Promise<void> {
  const list = vscode.window.createQuickPick<HitItem>();
  const title = inert(project.qualify("Search the history"));
  // `sortByLabel` is missing from the typings. Without it, hits would not stay in fp's order.
  Object.assign(list, { title, placeholder: "Titles, prompts, paths and changed text", sortByLabel: false });
  let running = new AbortController();
  let pause: NodeJS.Timeout | undefined;
  const stop = () => {
    clearTimeout(pause);
    running.abort();
    running = new AbortController();
  };
  list.onDidChangeValue((value) => {
    stop();
    Object.assign(list, { title, items: [], busy: value.trim() !== "" });
    if (list.busy) pause = setTimeout(() => void fill(list, project, running.signal), TYPING_PAUSE_MS);
  });

  const choice = await new Promise<{ hit: Hit; command?: string } | undefined>((resolve) => {
    list.onDidAccept(() => {
      if (list.selectedItems[0]) resolve({ hit: list.selectedItems[0].anchor });
    });
    list.onDidTriggerItemButton(({ item, button }) => {
      resolve({ hit: item.anchor, command: BUTTONS.find((candidate) => candidate === button)?.command });
    });
    list.onDidHide(() => {
      resolve(undefined);
    });
    list.show();
  });
  stop();
  list.dispose();
  if (!choice) return;
  const target = { project, anchor: choice.hit };
  if (choice.command) await vscode.commands.executeCommand(choice.command, target);
  else await openChangesAt(target, choice.hit.found.path);
}
