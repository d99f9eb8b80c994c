// Wiring: the view, the commands and the events that refresh them.

import * as vscode from "vscode";

import { AnchorFiles, SCHEME } from "./anchorFiles";
import { compareAnchors, compareWithWorkspace, openChanges, openFile, openFileChanges } from "./compare";
import { Fp, messageOf } from "./fp";
import { showError } from "./notify";
import { timelinePosition } from "./outline";
import { pickAnchor, pickProject } from "./pick";
import type { FileTarget, Project, Target } from "./project";
import { restoreFile, restoreFileFrom, revert, timetravel } from "./restore";
import { type Row, rowDecorations } from "./rows";
import { anchorNow, exportToBranch } from "./seal";
import { Setup } from "./setup";
import { statusBar } from "./statusBar";
import { Tree } from "./tree";
import { Workspace } from "./workspace";

type Commands = Record<string, (argument: never) => unknown>;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Flashpoint", { log: true });
  const fp = new Fp(context.extensionPath, log);
  const workspace = new Workspace(fp, log);
  const setup = new Setup(fp, workspace, context.globalState);
  const tree = new Tree(workspace);
  const view = vscode.window.createTreeView("flashpoint.sessions", { treeDataProvider: tree, showCollapseAll: true });

  async function attempt(work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      log.error(messageOf(error));
      void showError(error);
    }
  }

  async function start(): Promise<void> {
    await attempt(async () => {
      await workspace.restart();
      if (vscode.workspace.isTrusted) await setup.offerOnce();
    });
  }

  function redraw(): void {
    const [only, ...others] = workspace.projects;
    const position = only && others.length === 0 ? timelinePosition(only.history) : undefined;
    view.title = position ? (tree.allTimelines ? "All Timelines" : `Timeline ${position}`) : undefined;
    tree.redraw();
  }

  async function showTimelines(all: boolean): Promise<void> {
    tree.allTimelines = all;
    redraw();
    await vscode.commands.executeCommand("setContext", "flashpoint.allTimelines", all);
  }

  async function revealCurrent(): Promise<void> {
    const row = workspace.active && (await tree.currentRow(workspace.active));
    await (row ? view.reveal(row, { focus: true }) : vscode.commands.executeCommand("flashpoint.sessions.focus"));
  }

  const commands: Commands = {
    ...historyCommands(workspace),
    showAllTimelines: () => showTimelines(true),
    showCurrentTimeline: () => showTimelines(false),
    revealCurrent,
    showMore: (row: Row) => {
      tree.showMore(row);
    },
    showFailure: (message: string) => void showError(message),
    showLog: () => {
      log.show();
    },
    refresh: () => workspace.restart(),
    setup: () => setup.run(),
    check: () => setup.check(),
  };

  context.subscriptions.push(
    log,
    workspace,
    view,
    statusBar(workspace),
    workspace.onDidChange(redraw),
    vscode.window.registerFileDecorationProvider(rowDecorations),
    vscode.workspace.registerFileSystemProvider(SCHEME, new AnchorFiles(fp), {
      isReadonly: true,
      isCaseSensitive: true,
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(start),
    vscode.workspace.onDidChangeWorkspaceFolders(start),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("flashpoint.path") && start()),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`flashpoint.${name}`, (argument: never) => attempt(() => run(argument))),
    ),
  );
  void start();
}

/** The commands on projects, anchors and files. A row names its own; the palette has to ask. */
function historyCommands(workspace: Workspace): Commands {
  const onAnchor = (placeHolder: string, action: (target: Target) => unknown) => async (row?: Partial<Target>) => {
    const project = row?.project ?? (await pickProject(workspace));
    const target = project && (row?.anchor ? (row as Target) : await pickAnchor(project, placeHolder));
    if (target) await action(target);
  };
  const thenRefresh =
    <T>(action: (argument: T) => Promise<void>) =>
    (argument: T) =>
      action(argument).finally(() => workspace.poll());

  return {
    anchor: thenRefresh(async (row?: { project?: Project }) => {
      const project = row?.project ?? (await pickProject(workspace));
      if (project) await anchorNow(project);
    }),
    timetravel: onAnchor("Timetravel to…", thenRefresh(timetravel)),
    revert: onAnchor("Revert which turn?", thenRefresh(revert)),
    export: onAnchor("Export which anchor?", exportToBranch),
    openChanges: onAnchor("Open the changes of…", openChanges),
    compareWithWorkspace: onAnchor("Compare the workspace with…", compareWithWorkspace),
    compareAnchors: onAnchor("Compare which anchor?", compareAnchors),
    copyId: onAnchor("Copy the id of…", ({ anchor }) => vscode.env.clipboard.writeText(anchor.id)),
    restoreFile: thenRefresh(restoreFile),
    restoreFileBefore: thenRefresh((file: FileTarget) => restoreFileFrom(file, "before")),
    openFileChanges,
    openFile,
  };
}
