// Wiring: the views, the commands and the events that refresh them.

import * as vscode from "vscode";

import { Setup } from "./actions/setup";
import { Annotation, toggleLineAuthor } from "./blame/annotation";
import { type Commands, fileOf, readingCommands, writingCommands } from "./commands";
import { serveSides } from "./diff/sides";
import { Fp, messageOf } from "./fp";
import { showError } from "./notify";
import type { Project } from "./projects/project";
import type { ProjectTrouble } from "./projects/troubles";
import { Workspace } from "./projects/workspace";
import { rowDecorations } from "./view/decorations";
import { FileHistory } from "./view/fileHistory";
import type { More, Row } from "./view/rows";
import { Sidebar } from "./view/sidebar";
import { statusBar } from "./view/statusBar";
import { alarm, showTrouble } from "./view/troubles";

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Flashpoint", { log: true });
  const fp = new Fp(context.extensionPath, log);
  const workspace = new Workspace(fp, log, context.workspaceState);
  const setup = new Setup(fp, workspace, context.globalState);
  const sidebar = new Sidebar(workspace);
  const fileHistory = new FileHistory(workspace);

  async function attempt(work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      log.error(messageOf(error));
      showError(error);
    }
  }

  async function start(): Promise<void> {
    await attempt(async () => {
      await workspace.restart();
      if (vscode.workspace.isTrusted) await setup.offerOnce();
    });
  }

  const reading: Commands = {
    ...readingCommands(workspace),
    showAllTimelines: () => workspace.showAllTimelines(true),
    showCurrentTimeline: () => workspace.showAllTimelines(false),
    revealCurrent: () => sidebar.revealCurrent(),
    reveal: ({ project, id }: { project: Project; id: string }) => sidebar.show(project, id),
    showFileHistory: async (clicked?: vscode.Uri) => fileHistory.show(await fileOf(workspace, clicked)),
    closeFileHistory: () => fileHistory.close(),
    toggleLineAuthor,
    showMore: (row: Row & More) => sidebar.showMore(row),
    showTrouble,
    dismissAlarm: (found: ProjectTrouble) => workspace.dismissAlarm(found),
    showFailure: showError,
    showLog: () => {
      log.show();
    },
    refresh: () => workspace.restart(),
  };
  const writing: Commands = { ...writingCommands(workspace), setup: () => setup.run(), check: () => setup.check() };

  const register = (commands: Commands, afterwards?: () => unknown) =>
    Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`flashpoint.${name}`, async (argument: never) => {
        await attempt(() => run(argument));
        await afterwards?.();
      }),
    );

  context.subscriptions.push(
    log,
    workspace,
    sidebar,
    fileHistory,
    new Annotation(workspace),
    statusBar(workspace),
    alarm(workspace),
    serveSides(fp),
    vscode.window.registerFileDecorationProvider(rowDecorations),
    vscode.workspace.onDidGrantWorkspaceTrust(start),
    vscode.workspace.onDidChangeWorkspaceFolders(start),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("flashpoint.path") && start()),
    ...register(reading),
    ...register(writing, () => {
      sidebar.stopReading();
      return workspace.poll();
    }),
  );
  void start();
}
