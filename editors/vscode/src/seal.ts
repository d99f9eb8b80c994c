// The actions that record something and leave the files alone.

import * as vscode from "vscode";

import { inform, withProgress } from "./notify";
import type { Project, Target } from "./project";
import { quoted } from "./text";
import { saveFirst } from "./unsaved";

export async function anchorNow(project: Project): Promise<void> {
  if (!(await saveFirst(project, "An anchor holds the files as they are on disk."))) return;
  const typed = await vscode.window.showInputBox({ title: "Anchor Now", placeHolder: "A title, if you want one" });
  if (typed === undefined) return;
  const title = typed.trim();
  const args = ["anchor", ...(title ? [`-m=${title}`] : [])];
  const { sealed } = await withProgress("Sealing", () => project.fp.report<{ sealed: boolean }>(project.root, args));
  if (sealed) return;
  inform(
    title
      ? `Nothing has changed, so the current anchor is now named ${quoted(title)}.`
      : "Nothing has changed since the current anchor.",
  );
}

export async function exportToBranch({ project, anchor }: Target): Promise<void> {
  const typed = await vscode.window.showInputBox({
    title: `Export ${quoted(anchor.label)}`,
    prompt: "The name of a new git branch. Your files, HEAD and the index stay as they are.",
    value: `fp/${anchor.id}`,
  });
  const branch = typed?.trim();
  if (!branch) return;
  await withProgress("Exporting", () => project.fp.bytes(project.root, ["export", anchor.id, `--branch=${branch}`]));
  inform(`Exported ${quoted(anchor.label)} to the branch ${branch}`);
}
