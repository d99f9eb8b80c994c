// The one way in which files are rewritten: save, preview, ask, apply, and offer the way back.

import * as vscode from "vscode";

import { Problem } from "../fp";
import { explain, inform, withProgress } from "../notify";
import type { Project } from "../projects/project";
import { count, excerpt, inert, paragraphs } from "../text";
import { type Report, describe, failures, leftAloneList, merged } from "./report";
import { saveFirst, unsavedFiles } from "./unsaved";

/** How the error for `--expect` with another plan's digest begins. */
const STALE = "The digest does not fit";

const MARKERS = "--markers";

export interface Restore {
  project: Project;
  /** The command and what it acts on. */
  args: ["timetravel" | "revert" | "apply" | "recover", ...string[]];
  /** Limits it to these files. */
  paths?: string[];
  question: string;
  /** Goes above what fp says of the plan. */
  detail?: string;
  button: string;
  done: string;
  /** Set where moving the current anchor is worth doing even if no file changes. */
  evenIfSame?: boolean;
}

/** Runs them in order, until one is not agreed to. */
export async function restore(...actions: Restore[]): Promise<void> {
  for (const action of actions) {
    const result = await askAndApply(action);
    if (!result) return;
    await announce(action, result);
  }
}

async function askAndApply(action: Restore): Promise<Report | undefined> {
  const { project, args, paths, question, button } = action;
  // A clicked file is that file, even if its name looks like a pattern.
  const limit = paths ? ["--literal-paths", "--", ...paths] : [];
  const run = async (...flags: string[]) =>
    merged(await withProgress(button, () => project.report<Report>([...args, ...flags, ...limit])));

  let preamble: string | undefined;
  for (;;) {
    if (!(await saveFirst(project, "Flashpoint can keep only what is on disk.", paths))) return undefined;
    const preview = await run("--dry-run");
    if (isBlocked(action, preview)) return preview;
    if (preview.changes.length === 0 && failures(preview).length === 0 && !action.evenIfSame) {
      inform(`There is nothing to change. ${leftAloneList(preview)}`);
      return undefined;
    }
    const isMidTurn = preview.midTurn.length > 0;
    const place = project.qualifier && `In ${inert(project.qualifier)}.`;
    const options = { modal: true, detail: paragraphs(preamble, place, action.detail, describe(preview)) };
    const answer = await vscode.window.showWarningMessage(question, options, isMidTurn ? `${button} Anyway` : button);
    if (!answer) return undefined;
    // An agent inside the editor can leave new unsaved text while the question is up.
    if ((await unsavedFiles(project, paths)).length > 0) continue;
    try {
      // Forced only past a warning that the user saw. Otherwise fp refuses if a turn began since.
      return await run("--expect", preview.digest, ...(isMidTurn ? ["--force"] : []));
    } catch (error) {
      // Only a plan that is stale, and that fp has therefore not begun, is asked about again.
      if (!(error instanceof Problem && error.message.startsWith(STALE))) throw error;
      preamble = "The files changed meanwhile, so nothing was done yet.";
    }
  }
}

function isBlocked({ args }: Restore, { conflicts = [] }: Report): boolean {
  return conflicts.length > 0 && !args.includes(MARKERS);
}

function restoreButton(title: string, ...actions: Restore[]): vscode.Command {
  return { title, command: "flashpoint.restore", arguments: [actions] };
}

async function announce(action: Restore, result: Report): Promise<void> {
  const { project, args, done } = action;
  const { conflicts = [], safetyAnchor } = result;
  if (isBlocked(action, result)) {
    const verb = args[0] === "apply" ? "applied" : "reverted";
    await explain(
      `This cannot be ${verb}: other changes conflict with it.`,
      paragraphs(excerpt(conflicts), "Nothing was changed. With conflict markers you can merge the two by hand."),
      restoreButton("Write Conflict Markers…", { ...action, args: [...args, MARKERS] }),
    );
    return;
  }

  const back = waysBack(project, result);
  const buttons = back.length > 0 ? [restoreButton("Return…", ...back)] : [];
  const safety = safetyAnchor && `Your unsealed changes are in safety anchor ${safetyAnchor}.`;
  if (safetyAnchor) {
    buttons.push({
      title: "Show Safety Anchor",
      command: "flashpoint.reveal",
      arguments: [{ project, id: safetyAnchor }],
    });
  }
  const failed = failures(result);
  if (failed.length > 0) {
    const detail = paragraphs(excerpt(failed), "Everything else was restored.", safety);
    await explain(`${count(failed.length, "path")} could not be restored.`, detail, ...buttons);
  } else {
    const toResolve = conflicts.length > 0 && `Resolve the conflicts in ${excerpt(conflicts).replaceAll("\n", ", ")}.`;
    inform(result.applied ? paragraphs(done, toResolve, safety) : "Nothing was changed.", ...buttons);
  }
}

/** What takes it all back: one step, or for a recovery one for the rescue copies and one for each restore. */
function waysBack(project: Project, { returnTo, returnAt, returnPaths, restores = [] }: Report): Restore[] {
  const paths = returnPaths.length > 0 ? returnPaths : undefined;
  const common = { project, paths, question: "Return to how the files were?", button: "Return", done: "Returned." };
  const own: Restore[] = [];
  if (returnTo) own.push({ ...common, args: ["timetravel", returnTo], evenIfSame: !paths });
  if (returnAt) own.push({ ...common, args: ["recover", `--at=${returnAt}`] });
  return [...restores.toReversed().flatMap((part) => waysBack(project, part)), ...own];
}
