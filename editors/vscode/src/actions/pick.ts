// Asking for a project, an anchor or a session, when a command comes from the palette and not from a row.

import * as vscode from "vscode";

import { Problem } from "../fp";
import { isHuman, placeOf, speedsterName, summaryOf, titleOf } from "../labels";
import { inform } from "../notify";
import type { Project, Target } from "../projects/project";
import type { Workspace } from "../projects/workspace";
import type { Anchor } from "../shapes";
import { count, inert, joined, when, withoutIcons } from "../text";

/** These show at once, and the rest of a long history joins them. */
const FIRST_ANCHORS = 200;

export interface AnchorItem extends vscode.QuickPickItem {
  anchor: Anchor;
}

export async function pickProject(workspace: Workspace): Promise<Project | undefined> {
  // With no projects, starting again either finds some or says why the binary cannot run.
  await (workspace.projects.length > 0 ? workspace.poll() : workspace.restart());
  const { projects } = workspace;
  if (projects.length === 0) throw new Problem("Open a folder first.");
  if (projects.length === 1) return projects[0];
  const items = projects.map((project) => ({
    label: withoutIcons(project.name),
    description: withoutIcons(project.root),
    project,
  }));
  return (await vscode.window.showQuickPick(items, { placeHolder: "Which project?" }))?.project;
}

export function anchorItem(anchor: Anchor): AnchorItem {
  const description = withoutIcons(joined(summaryOf(anchor), placeOf(anchor)));
  return { label: withoutIcons(titleOf(anchor)), description, anchor };
}

export function pickAnchor(project: Project, placeholder: string, except?: Anchor): Promise<Target | undefined> {
  const toItems = (anchors: Anchor[]) => anchors.filter(({ id }) => id !== except?.id).map(anchorItem);
  return pickFromHistory(project, placeholder, toItems, except ? "other anchor" : "anchors");
}

/** Gives the session's newest turn. A session is listed once for the current path, and once for each timeline off it. */
export function pickSession(project: Project, placeholder: string): Promise<Target | undefined> {
  return pickFromHistory(project, placeholder, sessionItems, "sessions");
}

function sessionItems(anchors: Anchor[]): AnchorItem[] {
  const sessions = new Map<string, { newest: Anchor; first: Anchor; turns: number }>();
  for (const anchor of anchors.filter((candidate) => !isHuman(candidate))) {
    const key = `${anchor.onCurrentPath || anchor.timeline} ${anchor.session}`;
    const { newest = anchor, turns = 0 } = sessions.get(key) ?? {};
    sessions.set(key, { newest, first: anchor, turns: turns + 1 });
  }
  return [...sessions.values()].map(({ newest, first, turns }) => ({
    label: withoutIcons(titleOf(first)),
    description: withoutIcons(
      joined(
        speedsterName(newest.speedster),
        count(turns, "turn"),
        when(newest.unixMs),
        !newest.onCurrentPath && placeOf(newest),
        newest.session,
      ),
    ),
    anchor: newest,
  }));
}

async function pickFromHistory(
  project: Project,
  placeholder: string,
  toItems: (anchors: Anchor[]) => AnchorItem[],
  wanted: string,
): Promise<Target | undefined> {
  const { rows, left } = await project.anchors("--all", "-n", `${FIRST_ANCHORS}`);
  const items = toItems(rows);
  if (items.length === 0 && left === 0) {
    const button = { title: "Anchor Now", command: "flashpoint.anchor", arguments: [{ project }] };
    inform(`${project.name} has no ${wanted} yet.`, ...(wanted === "sessions" ? [] : [button]));
    return undefined;
  }

  const list = vscode.window.createQuickPick<AnchorItem>();
  const title = project.qualifier && inert(project.qualifier);
  Object.assign(list, { title, placeholder, items, matchOnDescription: true, busy: left > 0 });
  const anchor = await new Promise<Anchor | undefined>((resolve, reject) => {
    list.onDidAccept(() => {
      if (list.selectedItems[0]) resolve(list.selectedItems[0].anchor);
    });
    list.onDidHide(() => {
      resolve(undefined);
    });
    list.show();
    if (left === 0) return;
    project.anchors("--all").then((all) => {
      setItems(list, toItems(all.rows));
      list.busy = false;
    }, reject);
  }).finally(() => {
    list.dispose();
  });
  return anchor && { project, anchor };
}

/** Replaces the items, and keeps the user on the one that they had moved to. */
export function setItems<T extends AnchorItem>(list: vscode.QuickPick<T>, items: T[]): void {
  const active = list.activeItems[0]?.anchor.id;
  list.keepScrollPosition = true;
  list.items = items;
  const same = items.find(({ anchor }) => anchor.id === active);
  if (same) list.activeItems = [same];
}
