// The commands on projects, anchors and files. A row names its own; the palette has to ask.

import * as vscode from "vscode";

import { replayHunk } from "./actions/hunks";
import { pickAnchor, pickProject, pickSession } from "./actions/pick";
import { type Restore, restore } from "./actions/restore";
import * as rewrites from "./actions/rewrites";
import { anchorNow, exportAnchor, exportSession } from "./actions/seal";
import { search } from "./actions/search";
import type { LineLink } from "./blame/annotation";
import * as compare from "./diff/compare";
import { sideOf } from "./diff/sides";
import { Problem } from "./fp";
import type { ChangeTarget, FileTarget, Project, ProjectFile, Target } from "./projects/project";
import type { Workspace } from "./projects/workspace";

export type Commands = Record<string, (argument: never) => unknown>;

function asking(workspace: Workspace) {
  const onProject = (action: (project: Project) => unknown) => async (row?: Partial<Target>) => {
    const project = row?.project ?? (await pickProject(workspace));
    if (project) await action(project);
  };
  const picking =
    (pick: typeof pickSession) =>
    (placeHolder: string, action: (target: Target) => unknown) =>
    (row?: Partial<Target>) =>
      onProject(async (project) => {
        const target = row?.anchor ? (row as Target) : await pick(project, placeHolder);
        if (target) await action(target);
      })(row);
  return { onProject, onAnchor: picking(pickAnchor), onSession: picking(pickSession) };
}

export function readingCommands(workspace: Workspace): Commands {
  const { onProject, onAnchor, onSession } = asking(workspace);
  return {
    openChanges: onAnchor("Open the changes of…", compare.openChanges),
    compareWithWorkspace: onAnchor("Compare the workspace with…", compare.compareWithWorkspace),
    compareAnchors: onAnchor("Compare which anchor?", compare.compareAnchors),
    export: onAnchor("Export which anchor?", exportAnchor),
    copyId: onAnchor("Copy the id of…", ({ anchor }) => vscode.env.clipboard.writeText(anchor.id)),
    reviewSession: onSession("Review which session?", compare.reviewSession),
    exportSession: onSession("Export which session?", exportSession),
    openUnsealed: onProject(compare.openUnsealed),
    search: onProject(search),
    openFileChanges: compare.openFileChanges,
    openFile: compare.openFile,
    openLineChange: async ({ root, id, path }: LineLink) => {
      const project = await workspace.withRoot(root);
      await compare.openChangesAt({ project, anchor: (await project.details(id)).anchor }, path);
    },
  };
}

/** Those after which the history may be another. */
export function writingCommands(workspace: Workspace): Commands {
  const { onProject, onAnchor, onSession } = asking(workspace);
  return {
    anchor: onProject(anchorNow),
    timetravel: onAnchor("Timetravel to…", rewrites.timetravel),
    revert: onAnchor("Revert which turn?", (turn) => rewrites.replayTurn("revert", turn)),
    apply: onAnchor("Apply which turn?", (turn) => rewrites.replayTurn("apply", turn)),
    revertSession: onSession("Revert which session?", (turn) => rewrites.replaySession("revert", turn)),
    applySession: onSession("Apply which session?", (turn) => rewrites.replaySession("apply", turn)),
    revertHunk: () => replayHunk("revert", workspace),
    applyHunk: () => replayHunk("apply", workspace),
    restoreFile: rewrites.restoreFile,
    restoreFileBefore: (file: FileTarget) => rewrites.restoreFileFrom(file, "before"),
    discardUnsealed: rewrites.discardUnsealed,
    recover: onProject(rewrites.recover),
    restore: (actions: Restore[]) => restore(...actions),
  };
}

/** The file that a menu was opened on: a row, an entry of the explorer, a side of a diff, or the active editor's. */
export async function fileOf(workspace: Workspace, clicked?: vscode.Uri | ChangeTarget): Promise<ProjectFile> {
  if (clicked && "change" in clicked) return { project: clicked.project, path: clicked.change.path };
  const uri = clicked instanceof vscode.Uri ? clicked : vscode.window.activeTextEditor?.document.uri;
  if (!uri) throw new Problem("Open a file first.");
  const side = sideOf(uri);
  const file = side ? { project: await workspace.withRoot(side.root), path: side.path } : await workspace.locate(uri);
  if (!file) throw new Problem("This file is in none of the open projects.");
  return file;
}
