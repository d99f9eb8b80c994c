// The actions that rewrite files: save, preview, ask, apply, and report what fp reports.

import * as vscode from "vscode";

import { Problem } from "./fp";
import { inform, withProgress } from "./notify";
import type { Change, FileTarget, Project, Target } from "./project";
import { count, excerpt, inert, quoted } from "./text";
import { saveFirst, unsavedFiles } from "./unsaved";

/** How the error for `--expect` with another plan's digest begins. */
const STALE = "The digest does not fit";

/** What `fp timetravel` and `fp revert` print. */
interface Report {
  applied: boolean;
  /** Of a preview's plan. */
  digest: string;
  changes: (Change & { kind: "file" | "link" | "folder" })[];
  leftAlone: { path: string; reason: string; failed: boolean }[];
  conflicts: string[];
  warnings: string[];
  midTurn: { speedster: string; title: string | null }[];
  hasUnsealed: boolean;
  safetyAnchor: string | null;
}

interface Restore {
  command: "timetravel" | "revert";
  anchor: string;
  path?: string;
  question: string;
  button: string;
  done: string;
  /** Set where moving the current anchor is worth doing even if no file changes. */
  evenIfSame?: boolean;
}

export async function timetravel({ project, anchor }: Target): Promise<void> {
  await restore(project, {
    command: "timetravel",
    anchor: anchor.id,
    question: `Timetravel to ${quoted(anchor.label)}?`,
    button: "Timetravel",
    done: `Timetravelled to ${quoted(anchor.label)}.`,
    evenIfSame: anchor.id !== project.history.current?.id,
  });
}

export async function revert({ project, anchor }: Target): Promise<void> {
  await restore(project, {
    command: "revert",
    anchor: anchor.id,
    question: `Revert ${quoted(anchor.label)} and keep everything since?`,
    button: "Revert",
    done: `Reverted ${quoted(anchor.label)}.`,
  });
}

/** A file that the turn deleted comes back as it was before. */
export async function restoreFile(target: FileTarget): Promise<void> {
  await restoreFileFrom(target, target.change.status === "D" ? "before" : "at");
}

export async function restoreFileFrom({ project, anchor, change }: FileTarget, side: "at" | "before"): Promise<void> {
  const source = side === "at" ? anchor.id : anchor.parents[0];
  if (!source) throw new Problem(`${quoted(anchor.label)} is the first anchor: there is nothing before it.`);
  const what = `${inert(change.path)} as it was ${side} ${quoted(anchor.label)}`;
  await restore(project, {
    command: "timetravel",
    anchor: source,
    path: change.path,
    question: `Restore ${what}?`,
    button: "Restore",
    done: `Restored ${what}.`,
  });
}

async function restore(project: Project, action: Restore): Promise<void> {
  const { command, anchor, path, question, button } = action;
  // A clicked file is that file, even if its name looks like a pattern.
  const paths = path ? ["--literal-paths", "--", path] : [];
  const run = (...flags: string[]) =>
    withProgress(button, () => project.fp.report<Report>(project.root, [command, anchor, ...flags, ...paths]));

  let result: Report | undefined;
  let preamble = "";
  while (!result) {
    if (!(await saveFirst(project, "The safety anchor can keep only what is on disk.", path))) return;
    const preview = await run("--dry-run");
    if (await refusedForConflicts(preview)) return;
    if (preview.changes.length === 0 && failures(preview).length === 0 && !action.evenIfSame) {
      inform(["There is nothing to change.", leftAloneList(preview)].join(" "));
      return;
    }
    const isMidTurn = preview.midTurn.length > 0;
    const options = { modal: true, detail: preamble + describe(preview) };
    if (!(await vscode.window.showWarningMessage(question, options, isMidTurn ? `${button} Anyway` : button))) return;
    // An agent inside the editor can leave new unsaved text while the question is up.
    if ((await unsavedFiles(project, path)).length > 0) continue;
    try {
      // Forced only past a warning that the user saw. Otherwise fp refuses if a turn began since.
      result = await run("--expect", preview.digest, ...(isMidTurn ? ["--force"] : []));
    } catch (error) {
      // Only a plan that is stale, and that fp has therefore not begun, is asked about again.
      if (!(error instanceof Problem && error.message.startsWith(STALE))) throw error;
      preamble = "The files changed meanwhile, so nothing was done yet.\n\n";
    }
  }

  if (await refusedForConflicts(result)) return;
  const safety = result.safetyAnchor ? ` Your unsealed changes are in safety anchor ${result.safetyAnchor}` : "";
  const failed = failures(result);
  if (failed.length > 0) {
    const detail = `${excerpt(failed)}\n\nEverything else was restored.${safety}`;
    await vscode.window.showErrorMessage(`${count(failed.length, "path")} could not be restored.`, {
      modal: true,
      detail,
    });
  } else {
    inform(result.applied ? action.done + safety : "Nothing was changed.");
  }
}

function withReasons(paths: Report["leftAlone"]): string[] {
  return paths.map(({ path, reason }) => `${path}: ${reason}`);
}

function failures({ leftAlone }: Report): string[] {
  return withReasons(leftAlone.filter(({ failed }) => failed));
}

function leftAloneList({ leftAlone }: Report): string {
  return leftAlone.length > 0 ? `Left alone:\n${excerpt(withReasons(leftAlone))}` : "";
}

async function refusedForConflicts({ conflicts }: Report): Promise<boolean> {
  if (conflicts.length === 0) return false;
  const detail = `${excerpt(conflicts)}\n\nNothing was changed. To merge by hand, run fp revert with --markers in a terminal.`;
  await vscode.window.showErrorMessage("This turn cannot be reverted: later changes conflict with it.", {
    modal: true,
    detail,
  });
  return true;
}

function describe(report: Report): string {
  const { changes, midTurn, warnings, hasUnsealed } = report;
  const verbs = { A: "create", M: "change", D: "delete", R: "rename" };
  const folders = changes.filter(({ kind }) => kind === "folder").length;
  const total = count(changes.length - folders, "file") + (folders > 0 ? ` and ${count(folders, "folder")}` : "");
  const listed = changes.map(({ status, path, kind }) => `${verbs[status]} ${path}${kind === "folder" ? "/" : ""}`);
  const paragraphs = [
    ...midTurn.map(
      ({ speedster, title }) =>
        `${speedster} is mid-turn${title ? ` on ${quoted(title)}` : ""} and may still be writing files.`,
    ),
    changes.length > 0 ? `${total} will change:\n${excerpt(listed)}` : "No file will change.",
    leftAloneList(report),
    ...warnings.map(inert),
    hasUnsealed ? "Your unsealed changes go into a safety anchor first." : "What you have now stays in the history.",
  ];
  return paragraphs.filter(Boolean).join("\n\n");
}
