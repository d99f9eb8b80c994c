// A second view, there while it is wanted: the turns that changed one file.

import * as vscode from "vscode";

import type { ProjectFile } from "../projects/project";
import type { Workspace } from "../projects/workspace";
import { inert } from "../text";
import { treeItem } from "./looks";
import { Level, type Row } from "./rows";

const VIEW = "flashpoint.fileHistory";

export class FileHistory implements vscode.TreeDataProvider<Row>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView(VIEW, { treeDataProvider: this });
  private readonly following: vscode.Disposable;
  private file: { root: string; path: string } | undefined;

  constructor(private readonly workspace: Workspace) {
    this.following = workspace.onDidChange(() => {
      this.changed.fire(undefined);
    });
  }

  async show({ project, path }: ProjectFile): Promise<void> {
    this.file = { root: project.root, path };
    this.view.description = inert(project.qualify(path));
    this.changed.fire(undefined);
    await vscode.commands.executeCommand("setContext", "flashpoint.hasFileHistory", true);
    await vscode.commands.executeCommand(`${VIEW}.focus`);
  }

  async close(): Promise<void> {
    this.file = undefined;
    await vscode.commands.executeCommand("setContext", "flashpoint.hasFileHistory", false);
  }

  getTreeItem(row: Row): vscode.TreeItem {
    return treeItem(row);
  }

  async getChildren(): Promise<Row[]> {
    const { file, workspace } = this;
    const project = workspace.projects.find(({ root }) => root === file?.root);
    if (!file || !project) return [];
    const level = new Level(project);
    if (project.failure) return [level.failure(project.failure)];
    const listing = project.listing(`--path=${file.path}`, ...(workspace.allTimelines ? ["--all"] : []));
    const load = async () => {
      await listing.showMore();
      this.changed.fire(undefined);
      return undefined;
    };
    return level.orFailure(async () => {
      const { rows, left, timelines } = await listing.page();
      const where = timelines > 1 && !workspace.allTimelines ? " on this timeline" : "";
      if (rows.length === 0) return [level.note(`No anchor${where} holds this file`)];
      const versions = rows.map((anchor) => {
        const { id, change } = anchor;
        const laterPath = change?.path === file.path ? undefined : file.path;
        return level.row(
          change ? { kind: "version", anchor, change, laterPath } : { kind: "unreadable", anchor },
          `${id} ${file.path}`,
        );
      });
      return [...versions, ...(left > 0 ? [level.row({ kind: "more", load })] : [])];
    });
  }

  dispose(): void {
    vscode.Disposable.from(this.view, this.following, this.changed).dispose();
  }
}
