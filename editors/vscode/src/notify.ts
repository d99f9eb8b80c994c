// Notifications. None is awaited by its caller: one that nobody answers stays open for ever.

import * as vscode from "vscode";

import { BinaryProblem, messageOf } from "./fp";
import { flowing, withoutLinks } from "./text";

type Show = (message: string, ...buttons: string[]) => Thenable<string | undefined>;

/** Each button runs its command. */
async function toast(show: Show, message: string, buttons: vscode.Command[]): Promise<void> {
  const pressed = await show(withoutLinks(flowing(message)), ...buttons.map(({ title }) => title));
  await press(buttons, pressed);
}

async function press(buttons: vscode.Command[], pressed: string | undefined): Promise<void> {
  const button = buttons.find(({ title }) => title === pressed);
  if (button) await vscode.commands.executeCommand(button.command, ...((button.arguments ?? []) as unknown[]));
}

export function inform(message: string, ...buttons: vscode.Command[]): void {
  void toast(vscode.window.showInformationMessage, message, buttons);
}

export function warn(message: string, ...buttons: vscode.Command[]): void {
  void toast(vscode.window.showWarningMessage, message, buttons);
}

/** A dialog, which unlike a toast has room for several lines. */
export async function explain(message: string, detail: string, ...buttons: vscode.Command[]): Promise<void> {
  const titles = buttons.map(({ title }) => title);
  await press(buttons, await vscode.window.showWarningMessage(message, { modal: true, detail }, ...titles));
}

export function showError(error: unknown): void {
  const button =
    error instanceof BinaryProblem
      ? { title: "Open Setting", command: "workbench.action.openSettings", arguments: ["flashpoint.path"] }
      : { title: "Show Log", command: "flashpoint.showLog" };
  void toast(vscode.window.showErrorMessage, messageOf(error), [button]);
}

/** Shows work in the status bar while it lasts. */
export function withProgress<T>(title: string, work: () => Promise<T>): Thenable<T> {
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title }, work);
}
