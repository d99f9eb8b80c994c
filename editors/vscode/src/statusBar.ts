import * as vscode from "vscode";

import { anchorTooltip } from "./rows";
import { shorten, withoutIcons } from "./text";
import type { Workspace } from "./workspace";

/** Shows the current anchor of the project being edited. */
export function statusBar(workspace: Workspace): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("current", vscode.StatusBarAlignment.Left);
  item.name = "Flashpoint";
  item.command = "flashpoint.revealCurrent";

  function update(): void {
    const project = workspace.active;
    const current = project?.history.current;
    if (!project || !current) {
      item.hide();
      return;
    }
    const prefix = workspace.projects.length > 1 ? `${project.name}: ` : "";
    item.text = `$(history) ${withoutIcons(prefix + shorten(current.label, 32))}`;
    item.tooltip = `Current anchor: ${anchorTooltip(current)}`;
    item.show();
  }
  return vscode.Disposable.from(item, workspace.onDidChange(update), vscode.window.onDidChangeActiveTextEditor(update));
}
