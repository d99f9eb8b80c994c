// One project, read through the porcelain. Nothing here walks its files, unless a span names the workspace.

import { realpath } from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";

import { type Fp, messageOf } from "../fp";
import {
  type Anchor,
  type Change,
  type Changes,
  type Details,
  type Page,
  type Span,
  type State,
  spanFlags,
} from "../shapes";
import { Listing } from "./listing";

const NO_HISTORY: Page = { timeline: null, timelines: 0, current: null, rows: [], left: 0, openTurns: [] };

export class Project {
  /** The part of the history that the view shows. */
  history = NO_HISTORY;
  state: State | undefined;
  /** Why the history cannot be read, while that lasts. */
  failure: string | undefined;
  /** The root with links resolved, as fp names it. */
  realRoot: string;
  /** The root as the editor names it, so that its files open as the ones already in tabs. */
  root: string;
  /** What tells it from the other open projects, if there are any. */
  qualifier: string | undefined;
  private readonly listings = new Map<string, Listing>();

  constructor(
    readonly fp: Fp,
    readonly folder: string,
  ) {
    this.root = this.realRoot = folder;
  }

  get name(): string {
    return this.qualifier ?? path.basename(this.root);
  }

  /** `text`, after the project's name where there are several. */
  qualify(text: string): string {
    return this.qualifier ? `${this.qualifier}: ${text}` : text;
  }

  /** Reads what is shown again if it changed, and says whether there is anything new. */
  async update(allTimelines: boolean): Promise<boolean> {
    const { history, failure, state: known } = this;
    try {
      const state = await this.fp.report<State>(this.folder, ["_state"]);
      const isNew = JSON.stringify(state) !== JSON.stringify(known);
      if (isNew) {
        await this.settleRoot(state.root);
        for (const listing of this.listings.values()) listing.expire();
      }
      this.history = await this.mainListing(allTimelines).page();
      this.state = state;
      this.failure = undefined;
      return isNew || this.history !== history;
    } catch (error) {
      this.history = NO_HISTORY;
      this.state = undefined;
      this.failure = messageOf(error);
      return this.failure !== failure;
    }
  }

  private async settleRoot(root: string): Promise<void> {
    const upward = path.resolve(this.folder, path.relative(await realpath(this.folder), root));
    this.root = path.relative(await realpath(upward), root) === "" ? upward : root;
    this.realRoot = root;
  }

  mainListing(allTimelines: boolean): Listing {
    return allTimelines ? this.listing("--all") : this.listing();
  }

  /** The anchors that `fp _anchors` lists with these flags. It is kept, and with it how far the user has paged. */
  listing(...scope: string[]): Listing {
    const key = JSON.stringify(scope);
    const listing = this.listings.get(key) ?? new Listing((flags) => this.anchors(...scope, ...flags));
    this.listings.set(key, listing);
    return listing;
  }

  anchors(...flags: string[]): Promise<Page> {
    return this.report(["_anchors", ...flags]);
  }

  details(id: string): Promise<Details> {
    return this.report(["_anchor", id]);
  }

  changes(span: Span, ...flags: string[]): Promise<Changes> {
    return this.report(["_changes", ...spanFlags(span), ...flags]);
  }

  report<T>(args: string[]): Promise<T> {
    return this.fp.report(this.root, args);
  }

  fileUri(file: string): vscode.Uri {
    return vscode.Uri.file(path.join(this.root, file));
  }

  /** A file's path from the root, by whichever link it was opened. Nothing if it is not in the project. */
  async pathOf({ scheme, fsPath }: vscode.Uri): Promise<string | undefined> {
    if (scheme !== "file") return undefined;
    const real = await realpath(fsPath).catch(() => fsPath);
    const [root, file] = isInside(this.realRoot, real) ? [this.realRoot, real] : [this.root, fsPath];
    return isInside(root, file) ? path.relative(root, file).replaceAll(path.sep, "/") : undefined;
  }
}

export function isInside(folder: string, file: string): boolean {
  const relative = path.relative(folder, file);
  return !path.isAbsolute(relative) && relative.split(path.sep)[0] !== "..";
}

/** An anchor or a step, and the project that it belongs to. */
export interface Target {
  project: Project;
  anchor: Anchor;
}

export interface FileTarget extends Target {
  change: Change;
  /** In a file's history: the name that it was asked for by, if it had another at this anchor. */
  laterPath?: string;
}

/** Without an anchor, the change is an unsealed one. */
export type ChangeTarget = Omit<FileTarget, "anchor"> & { anchor?: Anchor };

export interface ProjectFile {
  project: Project;
  path: string;
}
