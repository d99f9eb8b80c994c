// Opening VS Code's own diff editors.

import { existsSync } from "node:fs";
import { posix } from "node:path";
import * as vscode from "vscode";

import { anchorFileUri } from "./anchorFiles";
import { inform, withProgress } from "./notify";
import { pickAnchor } from "./pick";
import type { Change, FileTarget, Project, Target } from "./project";
import { count, excerpt, inert, quoted, shorten, withoutIcons } from "./text";

/** The multi-file diff loads every file before it shows any, and a first anchor holds them all. */
const MOST_FILES_IN_ONE_EDITOR = 200;

const WORKSPACE = Symbol("workspace");

interface Comparison {
  project: Project;
  title: string;
  from: string | undefined;
  to: string | typeof WORKSPACE;
}

/** The two sides of a change; one is missing where the file was added or deleted. */
function sides({ project, from, to }: Comparison, { status, path, oldPath }: Change) {
  const before = anchorFileUri(project, from, oldPath ?? path);
  const after = to === WORKSPACE ? project.fileUri(path) : anchorFileUri(project, to, path);
  return [status === "A" ? undefined : before, status === "D" ? undefined : after];
}

async function openOne(comparison: Comparison, change: Change): Promise<void> {
  const empty = anchorFileUri(comparison.project, undefined, change.path);
  const [before = empty, after = empty] = sides(comparison, change);
  const title = `${inert(posix.basename(change.path))} (${comparison.title})`;
  await vscode.commands.executeCommand("vscode.diff", before, after, title);
}

async function openAll(comparison: Comparison, changes: Change[], whenNone: string): Promise<void> {
  const texts = changes.filter(({ binary }) => !binary);
  const binaries = changes.filter(({ binary }) => binary);
  if (changes.length === 0) {
    inform(whenNone);
  } else if (changes.length <= MOST_FILES_IN_ONE_EDITOR && texts.length > 0) {
    const resources = texts.map((change) => [comparison.project.fileUri(change.path), ...sides(comparison, change)]);
    await vscode.commands.executeCommand("vscode.changes", comparison.title, resources);
    // That editor would drop them without a word.
    if (binaries.length > 0) inform(`Also changed, but binary: ${excerpt(binaries.map(({ path }) => path))}`);
  } else {
    const items = changes.map((change) => ({ label: withoutIcons(change.path), description: change.status, change }));
    const placeHolder = `${count(changes.length, texts.length > 0 ? "file" : "binary file")} changed. Pick one to compare.`;
    const picked = await vscode.window.showQuickPick(items, { placeHolder });
    if (picked) await openOne(comparison, picked.change);
  }
}

function withParent({ project, anchor }: Target): Comparison {
  return { project, title: inert(shorten(anchor.label, 40)), from: anchor.parents[0], to: anchor.id };
}

export async function openChanges(target: Target): Promise<void> {
  const { project, anchor } = target;
  const files = await project.files(anchor);
  // `diff` also finds renames and binary files, but reads every file to do so.
  const changes = files.length > MOST_FILES_IN_ONE_EDITOR ? files : await project.diff([anchor.id]);
  await openAll(withParent(target), changes, `${quoted(anchor.label)} changed no file's content.`);
}

export async function openFileChanges(target: FileTarget): Promise<void> {
  await openOne(withParent(target), target.change);
}

/** The workspace goes on the right, where it can be edited. */
export async function compareWithWorkspace(target: Target | FileTarget): Promise<void> {
  const { project, anchor } = target;
  const comparison: Comparison = { project, title: `${anchor.id} ↔ Workspace`, from: anchor.id, to: WORKSPACE };
  if ("change" in target) {
    const { path, status } = target.change;
    const from = status === "D" ? undefined : anchor.id;
    await openOne({ ...comparison, from }, { path, status: existsSync(project.fileUri(path).fsPath) ? "M" : "D" });
    return;
  }
  const changes = await withProgress("Comparing", () => project.diff([anchor.id, "--since"]));
  await openAll(comparison, changes, `The saved files are the same as at ${quoted(anchor.label)}.`);
}

/** The older anchor goes on the left. */
export async function compareAnchors({ project, anchor }: Target): Promise<void> {
  const other = await pickAnchor(project, `Compare ${quoted(anchor.label)} with…`, anchor);
  if (!other) return;
  const ids = [anchor.id, other.anchor.id];
  const [newer, older] = project.history.anchors.filter(({ id }) => ids.includes(id));
  if (!newer || !older) return;
  const comparison = { project, title: `${older.id} ↔ ${newer.id}`, from: older.id, to: newer.id };
  await openAll(comparison, await project.diff([older.id, newer.id]), "The two anchors hold the same files.");
}

/** Opens today's file, or the last that this anchor knew of it when it is gone. */
export async function openFile({ project, anchor, change }: FileTarget): Promise<void> {
  const today = project.fileUri(change.path);
  const then = anchorFileUri(project, change.status === "D" ? anchor.parents[0] : anchor.id, change.path);
  await vscode.commands.executeCommand("vscode.open", existsSync(today.fsPath) ? today : then);
}
