// Opening VS Code's own diff editors.

import { existsSync } from "node:fs";
import { posix } from "node:path";
import * as vscode from "vscode";

import { pickAnchor } from "../actions/pick";
import { STATUSES, sessionName, titleOf } from "../labels";
import { inform, withProgress } from "../notify";
import type { ChangeTarget, FileTarget, Project, Target } from "../projects/project";
import { type Span, WORKSPACE, pathsOf } from "../shapes";
import { count, inert, joined, paragraphs, quoted, shorten, withoutIcons } from "../text";
import { Panes } from "./panes";

/** The multi-file diff loads every file before it shows any, and a first anchor holds them all. */
const MOST_FILES_IN_ONE_EDITOR = 200;

interface Comparison {
  project: Project;
  span: Span;
  title: string;
  /** What to say if nothing differs. */
  whenSame: string;
}

/** False if the file is no part of the comparison. */
async function openOne({ project, span, title }: Comparison, paths: string[]): Promise<boolean> {
  const { files } = await withProgress("Comparing", () => project.changes(span, "--read", "--", ...paths));
  const change = files.find((file) => pathsOf(file).some((path) => paths.includes(path)));
  if (!change) return false;
  const panes = new Panes(project, span, change);
  const name = posix.basename(change.path);
  const label = (...remarks: (string | false)[]) => inert(joined(`${name} (${title})`, ...remarks));

  const [before, after] = panes.hasText || panes.isPicture ? panes.contents() : panes.words(".txt");
  const remarks = [change.status === "D" && "deleted", change.oldPath !== null && `from ${change.oldPath}`];
  // A deleted file opens by itself: in a narrow diff, its lines would be scrolled out of sight.
  if (after && (panes.hasText || (panes.isPicture && before))) {
    const left = before ?? panes.empty("before");
    await vscode.commands.executeCommand("vscode.diff", left, after, label(...remarks, ...panes.remarks));
  } else {
    await vscode.commands.executeCommand("vscode.open", after ?? before, {}, label(...remarks));
  }
  return true;
}

async function openOneOrSay(comparison: Comparison, paths: string[]): Promise<void> {
  if (!(await openOne(comparison, paths))) inform(`${inert(paths[0] ?? "")} does not differ in ${comparison.title}.`);
}

async function openAll(comparison: Comparison): Promise<void> {
  const { project, span, title, whenSame } = comparison;
  const { files, total, remarks } = await withProgress("Comparing", () =>
    project.changes(span, "--read", "-n", `${MOST_FILES_IN_ONE_EDITOR}`),
  );
  if (total === 0 || remarks.length > 0) inform(paragraphs(total === 0 && whenSame, ...remarks));
  if (total > files.length) return pickOne(comparison, total);
  if (total === 0) return;
  const resources = files.flatMap((change) => {
    const panes = new Panes(project, span, change);
    const pairs = [
      ...(panes.hasText ? [panes.contents()] : []),
      ...(!panes.hasText || panes.remarks.length > 0 ? [panes.words()] : []),
    ];
    return pairs.map((pair) => [project.fileUri(change.path), ...pair]);
  });
  await vscode.commands.executeCommand("vscode.changes", inert(title), resources);
}

async function pickOne(comparison: Comparison, total: number): Promise<void> {
  const items = comparison.project
    .changes(comparison.span)
    .then(({ files }) =>
      files.map((change) => ({ label: withoutIcons(change.path), description: STATUSES[change.status], change })),
    );
  const placeHolder = `${count(total, "file")} changed. Pick one to compare.`;
  const picked = await vscode.window.showQuickPick(items, { placeHolder });
  if (picked) await openOneOrSay(comparison, pathsOf(picked.change));
}

function ofTurn({ project, anchor }: Target): Comparison {
  const title = titleOf(anchor);
  return { project, span: { to: anchor.id }, title: shorten(title, 40), whenSame: `${quoted(title)} changed no file.` };
}

function ofUnsealed(project: Project): Comparison {
  const title = project.qualify("Unsealed changes");
  return { project, span: { to: WORKSPACE }, title, whenSame: "The saved files are as at the current anchor." };
}

export function openChanges(target: Target): Promise<void> {
  return openAll(ofTurn(target));
}

export function openUnsealed(project: Project): Promise<void> {
  return openAll(ofUnsealed(project));
}

/** A turn's change to one file, or all of its changes if the file had another name then. */
export async function openChangesAt(target: Target, path: string | null): Promise<void> {
  if (path === null) return openChanges(target);
  // A rename is found only with both of its names.
  const { files } = await target.project.changes({ to: target.anchor.id });
  const change = files.find((file) => pathsOf(file).includes(path));
  await (change ? openFileChanges({ ...target, change }) : openChanges(target));
}

export function openFileChanges({ project, anchor, change }: ChangeTarget): Promise<void> {
  return openOneOrSay(anchor ? ofTurn({ project, anchor }) : ofUnsealed(project), pathsOf(change));
}

export function reviewSession({ project, anchor }: Target): Promise<void> {
  return openAll({
    project,
    span: { session: anchor.id },
    title: sessionName(anchor),
    whenSame: "In all, this session changed no file.",
  });
}

/** The workspace goes on the right, where it can be edited. */
export async function compareWithWorkspace(target: Target | FileTarget): Promise<void> {
  const { project, anchor } = target;
  const asThen = `the same as at ${quoted(titleOf(anchor))}.`;
  const span = { from: anchor.id, to: WORKSPACE };
  const comparison = { project, span, title: `${anchor.id} ↔ Workspace`, whenSame: `The saved files are ${asThen}` };
  if (!("change" in target)) return openAll(comparison);
  const { path } = target.change;
  const paths = target.laterPath ? [path, target.laterPath] : [path];
  if (!(await openOne(comparison, paths))) inform(`On disk, ${inert(path)} is ${asThen}`);
}

/** The older anchor goes on the left. */
export async function compareAnchors({ project, anchor }: Target): Promise<void> {
  const other = (await pickAnchor(project, `Compare ${quoted(titleOf(anchor))} with…`, anchor))?.anchor;
  if (!other) return;
  const [from, to] = other.unixMs < anchor.unixMs ? [other.id, anchor.id] : [anchor.id, other.id];
  const whenSame = "The two anchors hold the same files.";
  await openAll({ project, span: { from, to }, title: `${from} ↔ ${to}`, whenSame });
}

/** Opens today's file or, when that is gone, the change that last had it. */
export async function openFile(target: ChangeTarget): Promise<void> {
  const today = target.project.fileUri(target.change.path);
  if (!existsSync(today.fsPath)) return openFileChanges(target);
  await vscode.commands.executeCommand(target.change.kind === "folder" ? "revealInExplorer" : "vscode.open", today);
}
