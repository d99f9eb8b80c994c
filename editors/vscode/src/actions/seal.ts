// The actions that record something and leave the files alone.

import * as vscode from "vscode";

import { sessionName, titleOf } from "../labels";
import { inform, withProgress } from "../notify";
import type { Project, Target } from "../projects/project";
import { count, inert, quoted } from "../text";
import { saveFirst } from "./unsaved";

export async function anchorNow(project: Project): Promise<void> {
  if (!(await saveFirst(project, "An anchor holds the files as they are on disk."))) return;
  const typed = await vscode.window.showInputBox({
    title: inert(project.qualify("Anchor Now")),
    placeHolder: "A title, if you want one",
  });
  if (typed === undefined) return;
  const title = typed.trim();
  const args = ["anchor", ...(title ? [`-m=${title}`] : [])];
  const { sealed } = await withProgress("Sealing", () => project.report<{ sealed: boolean }>(args));
  if (sealed) return;
  inform(
    title
      ? `Nothing has changed, so the current anchor is now named ${quoted(title)}.`
      : "Nothing has changed since the current anchor.",
  );
}

export function exportAnchor({ project, anchor }: Target): Promise<void> {
  return exportToBranch(project, quoted(titleOf(anchor)), anchor.id, `fp/${anchor.id}`);
}

export function exportSession({ project, anchor }: Target): Promise<void> {
  return exportToBranch(project, sessionName(anchor), `--session=${anchor.id}`, `fp/session-${anchor.id}`);
}

async function exportToBranch(project: Project, what: string, source: string, suggestion: string): Promise<void> {
  const typed = await vscode.window.showInputBox({
    title: `Export ${what}`,
    prompt: "The name of a new git branch. Your files, HEAD and the index stay as they are.",
    value: suggestion,
  });
  const branch = typed?.trim();
  if (!branch) return;
  const { commits, warnings } = await withProgress("Exporting", () =>
    project.report<{ commits: unknown[]; warnings: string[] }>(["export", source, `--branch=${branch}`]),
  );
  const size = commits.length > 1 ? `, as ${count(commits.length, "commit")}` : "";
  inform([`Exported ${what} to the branch ${branch}${size}.`, ...warnings].join(" "));
}
