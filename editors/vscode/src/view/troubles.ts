// What keeps turns from being sealed, and files that a turn destroyed: what each is called, and what mends it.

import type * as vscode from "vscode";

import { explain, warn } from "../notify";
import type { ProjectTrouble } from "../projects/troubles";
import type { Workspace } from "../projects/workspace";
import type { Trouble } from "../shapes";
import { inert, inertLines } from "../text";

interface Kind {
  title: string;
  iconName: string;
  /** Left out for what the user chose, which is shown quietly. */
  color?: string;
  buttons: vscode.Command[];
}

const WARNING = { iconName: "warning", color: "list.warningForeground" };
const CHECK = { title: "Check Setup", command: "flashpoint.check" };

export const TROUBLES: Record<Trouble["kind"], Kind> = {
  storeGone: { title: "The history is gone", iconName: "flame", color: "errorForeground", buttons: [] },
  destroyed: {
    title: "A turn destroyed files",
    iconName: "flame",
    color: "errorForeground",
    buttons: [
      { title: "Recover", command: "flashpoint.recover" },
      { title: "Dismiss", command: "flashpoint.dismissAlarm" },
    ],
  },
  midRestore: {
    title: "A timetravel was cut short",
    ...WARNING,
    buttons: [{ title: "Timetravel…", command: "flashpoint.timetravel" }],
  },
  hookFailure: { title: "Hooks are failing", ...WARNING, buttons: [CHECK] },
  unwired: { title: "Hooks are not wired", ...WARNING, buttons: [{ title: "Run Setup", command: "flashpoint.setup" }] },
  unknown: { title: "Something could not be checked", ...WARNING, buttons: [CHECK] },
  hooksOff: { title: "Hooks are off", iconName: "debug-pause", buttons: [] },
};

export function headline({ project, trouble: { kind } }: ProjectTrouble): string {
  return inert(kind === "unwired" ? TROUBLES[kind].title : project.qualify(TROUBLES[kind].title));
}

function buttons(found: ProjectTrouble): vscode.Command[] {
  return TROUBLES[found.trouble.kind].buttons.map((button) => ({ ...button, arguments: [found] }));
}

export function showTrouble(found: ProjectTrouble): Promise<void> {
  return explain(`${headline(found)}.`, inertLines(found.trouble.message), ...buttons(found));
}

/** Raises each alarm once. The view and the status bar then keep it until the files are back. */
export function alarm(workspace: Workspace): vscode.Disposable {
  return workspace.onDidChange(() => {
    for (const found of workspace.troubles.takeNewAlarms()) {
      warn(found.project.qualify(found.trouble.message), ...buttons(found));
    }
  });
}
