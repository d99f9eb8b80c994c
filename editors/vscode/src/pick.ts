// Asking for a project or an anchor, when a command comes from the palette and not from a row.

import * as vscode from "vscode";

import { Problem } from "./fp";
import { offer } from "./notify";
import type { Anchor } from "./outline";
import type { Project, Target } from "./project";
import { anchorSummary } from "./rows";
import { withoutIcons } from "./text";
import type { Workspace } from "./workspace";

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

export async function pickAnchor(project: Project, placeHolder: string, except?: Anchor): Promise<Target | undefined> {
  if (project.failure) throw new Problem(project.failure);
  const { anchors, current } = project.history;
  const note = (anchor: Anchor) => {
    if (anchor === current) return " · current";
    if (!anchor.onCurrentTimeline) return ` · timeline #${anchor.timeline}`;
    return anchor.onCurrentPath ? "" : " · off current path";
  };
  const items = anchors
    .filter(({ id }) => id !== except?.id)
    .map((anchor) => ({
      label: withoutIcons(anchor.label),
      description: anchorSummary(anchor) + note(anchor),
      anchor,
    }));
  if (items.length === 0) {
    const message = `${project.name} has no ${except ? "other anchor" : "anchors"} yet.`;
    void offer(message, "Anchor Now", "flashpoint.anchor", { project });
    return undefined;
  }
  const picked = await vscode.window.showQuickPick(items, { placeHolder, matchOnDescription: true });
  return picked && { project, anchor: picked.anchor };
}
