// Notifications. None is awaited by its caller: one that nobody answers stays open for ever.

import * as vscode from "vscode";

import { BinaryProblem, messageOf } from "./fp";
import { withoutLinks } from "./text";

export function inform(message: string): void {
  void vscode.window.showInformationMessage(withoutLinks(message));
}

/** A message whose button runs a command. */
export async function offer(message: string, button: string, command: string, ...args: unknown[]): Promise<void> {
  if (await vscode.window.showInformationMessage(withoutLinks(message), button)) {
    await vscode.commands.executeCommand(command, ...args);
  }
}

export async function showError(error: unknown): Promise<void> {
  const [button, command, ...args]: [string, string, ...string[]] =
    error instanceof BinaryProblem
      ? ["Open Setting", "workbench.action.openSettings", "flashpoint.path"]
      : ["Show Log", "flashpoint.showLog"];
  if (await vscode.window.showErrorMessage(withoutLinks(messageOf(error)), button)) {
    await vscode.commands.executeCommand(command, ...args);
  }
}

/** Shows work in the status bar while it lasts. */
export function withProgress<T>(title: string, work: () => Promise<T>): Thenable<T> {
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title }, work);
}
