// One project's history, read through the porcelain.

import { realpath } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";

import { type Fp, messageOf } from "./fp";
import { type Anchor, type GitCommit, type History, NO_HISTORY } from "./outline";

export interface Change {
  status: "A" | "M" | "D" | "R";
  path: string;
  /** These two come only from `diff`. */
  oldPath?: string | null;
  binary?: boolean;
}

export class Project {
  history: History = NO_HISTORY;
  /** Why the history cannot be read, while that lasts. */
  failure: string | undefined;
  /** The root with links resolved, as fp names it. */
  realRoot: string;
  /** The root as the editor names it, so that its files open as the ones already in tabs. */
  root: string;
  private tip: string | undefined;

  constructor(
    readonly fp: Fp,
    readonly folder: string,
  ) {
    this.root = this.realRoot = folder;
  }

  get name(): string {
    return path.basename(this.root);
  }

  /** Reads the history again if it changed, and says whether there is anything new to show. */
  async update(): Promise<boolean> {
    const previousFailure = this.failure;
    try {
      const tip = await this.fp.text(this.folder, ["_tip"]);
      if (tip === this.tip) return false;
      await this.load();
      this.tip = tip;
      this.failure = undefined;
      return true;
    } catch (error) {
      this.history = NO_HISTORY;
      this.tip = undefined;
      this.failure = messageOf(error);
      return this.failure !== previousFailure;
    }
  }

  private async load(): Promise<void> {
    const { root, rows } = await this.fp.report<{ root: string; rows: Anchor[] }>(this.folder, ["_timeline"]);
    const [workingCopy, ...anchors] = rows;
    let { commits } = this.history;
    if (anchors.some(({ base }) => !commits.has(base))) {
      type Stages = { stages: { base: string; commit: GitCommit | null }[] };
      const { stages } = await this.fp.report<Stages>(this.folder, ["_stages"]);
      commits = new Map(stages.map(({ base, commit }) => [base, commit]));
    }
    const upward = path.resolve(this.folder, path.relative(await realpath(this.folder), root));
    this.root = path.relative(await realpath(upward), root) === "" ? upward : root;
    this.realRoot = root;
    this.history = { anchors, commits, current: anchors.find(({ id }) => id === workingCopy?.parents[0]) };
  }

  find(id: string | null | undefined): Anchor | undefined {
    return this.history.anchors.find((anchor) => anchor.id === id);
  }

  /** What an anchor changed. */
  async files(anchor: Anchor): Promise<Change[]> {
    const entries = (await this.fp.text(this.root, ["_files", "-z", anchor.id])).split("\0").filter(Boolean);
    return entries.map((entry) => ({ status: entry[0] as Change["status"], path: entry.slice(2) }));
  }

  /** The files that `fp diff` lists for these arguments. */
  async diff(args: string[]): Promise<Change[]> {
    return (await this.fp.report<{ files: Change[] }>(this.root, ["diff", "--name-status", ...args])).files;
  }

  fileUri(file: string): vscode.Uri {
    return vscode.Uri.file(path.join(this.root, file));
  }

  /** Whether `uri` is in the project, by whichever link it was opened. */
  async holds(uri: vscode.Uri, within = ""): Promise<boolean> {
    if (uri.scheme !== "file") return false;
    const real = await realpath(uri.fsPath).catch(() => uri.fsPath);
    return isInside(path.join(this.root, within), uri.fsPath) || isInside(path.join(this.realRoot, within), real);
  }
}

export function isInside(folder: string, file: string): boolean {
  const relative = path.relative(folder, file);
  return !path.isAbsolute(relative) && relative.split(path.sep)[0] !== "..";
}

/** An anchor and the project that it belongs to. */
export interface Target {
  project: Project;
  anchor: Anchor;
}

export interface FileTarget extends Target {
  change: Change;
}
