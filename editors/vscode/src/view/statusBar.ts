// The status bar: the current anchor of the project being edited, and the gravest trouble in any.

import * as vscode from "vscode";

import { speedsterName, titleOf, tooltipOf } from "../labels";
import type { Workspace } from "../projects/workspace";
import { inert, inertLines, paragraphs, shorten, withoutIcons } from "../text";
import { TROUBLES, headline } from "./troubles";

export function statusBar(workspace: Workspace): vscode.Disposable {
  const current = vscode.window.createStatusBarItem("current", vscode.StatusBarAlignment.Left);
  current.name = "Flashpoint";
  current.command = "flashpoint.revealCurrent";
  const trouble = vscode.window.createStatusBarItem("trouble", vscode.StatusBarAlignment.Left);
  trouble.name = "Flashpoint Trouble";

  function update(): void {
    show(current, currentLook(workspace));
    show(trouble, failureLook(workspace) ?? troubleLook(workspace));
  }
  const events = [workspace.onDidChange(update), vscode.window.onDidChangeActiveTextEditor(update)];
  return vscode.Disposable.from(current, trouble, ...events);
}

type Look = Partial<vscode.StatusBarItem> | undefined;

const WARNING = new vscode.ThemeColor("statusBarItem.warningBackground");
const ERROR = new vscode.ThemeColor("statusBarItem.errorBackground");

function show(item: vscode.StatusBarItem, look: Look): void {
  if (look) Object.assign(item, look).show();
  else item.hide();
}

function currentLook({ active: project }: Workspace): Look {
  if (!project?.history.current) return undefined;
  const { current, openTurns } = project.history;
  const working = openTurns.map(({ speedster }) => `${speedsterName(speedster)} is mid-turn.`);
  const label = withoutIcons(project.qualify(shorten(titleOf(current), 32)));
  return {
    text: `$(${working.length > 0 ? "loading~spin" : "history"}) ${label}`,
    tooltip: paragraphs(...working, `Current anchor: ${tooltipOf(current)}`, project.qualifier && inert(project.root)),
  };
}

function failureLook({ projects }: Workspace): Look {
  const project = projects.find(({ failure }) => failure);
  if (!project?.failure) return undefined;
  return {
    text: `$(error) Flashpoint: ${withoutIcons(project.qualify("The history cannot be read"))}`,
    tooltip: inertLines(project.failure),
    backgroundColor: ERROR,
    command: { title: "", command: "flashpoint.showFailure", arguments: [project.failure] },
  };
}

function troubleLook(workspace: Workspace): Look {
  const all = workspace.troubles.all;
  const [gravest] = all;
  if (!gravest) return undefined;
  const { kind } = gravest.trouble;
  const { iconName, color } = TROUBLES[kind];
  return {
    text: `$(${iconName}) Flashpoint: ${withoutIcons(headline(gravest))}${all.length > 1 ? ` +${all.length - 1}` : ""}`,
    tooltip: paragraphs(...all.map((found) => `${headline(found)}\n${inertLines(found.trouble.message)}`)),
    backgroundColor: color === "errorForeground" ? ERROR : color ? WARNING : undefined,
    command: { title: "", command: "flashpoint.showTrouble", arguments: [gravest] },
  };
}
