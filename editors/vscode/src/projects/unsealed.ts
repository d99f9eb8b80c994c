// What is unsealed. Finding that out walks the project, so it is done only for a view in sight, and never in a hurry.

import * as vscode from "vscode";

import { messageOf } from "../fp";
import { type Changes, WORKSPACE } from "../shapes";
import { type Project, isInside } from "./project";
import type { Workspace } from "./workspace";

const DEBOUNCE_MS = 500;

/** After a walk, the next one waits this many times as long as it took. */
const REST_FACTOR = 10;

export const MOST_FILES = 200;

/** git and fp write here all the time. */
const BOOKKEEPING = /[/\\]\.(git|jj)([/\\]|$)/;

export interface Finding {
  changes?: Changes;
  failure?: string;
}

/** The walks of one project. */
class Walker {
  finding: Finding = {};
  isStale = true;
  /** The anchor that `finding` is relative to. */
  private since: string | undefined;
  private walking: Promise<void> | undefined;
  private restsUntil = 0;

  constructor(
    private readonly project: Project,
    private readonly onDone: (isNew: boolean) => void,
  ) {}

  get dueAt(): number {
    return this.isStale && !this.walking && this.project.history.current ? this.restsUntil : Infinity;
  }

  /** What was unsealed may have been sealed. Anything else that could change it is a file event. */
  followHistory(): void {
    const current = this.project.history.current?.id;
    if (current === this.since) return;
    this.since = current;
    if (this.finding.changes?.total === 0 && !this.walking) return;
    this.finding = {};
    this.isStale = true;
  }

  walk(): Promise<void> {
    return (this.walking ??= this.look());
  }

  private async look(): Promise<void> {
    const [start, since] = [Date.now(), this.since];
    this.isStale = false;
    const finding = await this.project.changes({ to: WORKSPACE }, "-n", `${MOST_FILES}`).then(
      (changes) => ({ changes }),
      (error: unknown) => ({ failure: messageOf(error) }),
    );
    this.restsUntil = Date.now() + REST_FACTOR * (Date.now() - start);
    this.walking = undefined;
    const isNew = since === this.since && JSON.stringify(finding) !== JSON.stringify(this.finding);
    if (isNew) this.finding = finding;
    this.onDone(isNew);
  }
}

export class Unsealed implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<Project>();
  readonly onDidChange = this.changed.event;
  private readonly walkers = new WeakMap<Project, Walker>();
  private readonly subscriptions: vscode.Disposable;
  private timer: NodeJS.Timeout | undefined;
  private isInSight = false;

  constructor(private readonly workspace: Workspace) {
    const watcher = vscode.workspace.createFileSystemWatcher("**");
    const onFile = ({ fsPath }: vscode.Uri) => {
      this.expire(({ root }) => isInside(root, fsPath) && !BOOKKEEPING.test(fsPath.slice(root.length)));
    };
    this.subscriptions = vscode.Disposable.from(
      this.changed,
      watcher,
      ...[watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete].map((event) => event(onFile)),
      workspace.onDidChange(() => {
        for (const project of workspace.projects) this.walker(project).followHistory();
        this.schedule();
      }),
    );
  }

  /** What the last walk found. */
  of(project: Project): Finding {
    return this.walker(project).finding;
  }

  /** Walks at once, since the user asked. File events can be missed, as for what is outside the open folder. */
  lookNow(project: Project): Promise<void> {
    return this.walker(project).walk();
  }

  setInSight(isInSight: boolean): void {
    this.isInSight = isInSight;
    this.schedule();
  }

  private expire(isHit: (project: Project) => boolean): void {
    const walkers = this.workspace.projects.filter(isHit).map((project) => this.walker(project));
    // Only the first event sets the timer, so that a steady stream of them cannot put the walk off for ever.
    if (walkers.every(({ isStale }) => isStale)) return;
    for (const walker of walkers) walker.isStale = true;
    this.schedule();
  }

  private schedule(): void {
    clearTimeout(this.timer);
    const walkers = this.workspace.projects.map((project) => this.walker(project));
    const [next] = walkers.filter(({ dueAt }) => dueAt < Infinity).sort((a, b) => a.dueAt - b.dueAt);
    if (!next || !this.isInSight) return;
    this.timer = setTimeout(() => void next.walk(), Math.max(DEBOUNCE_MS, next.dueAt - Date.now()));
  }

  private walker(project: Project): Walker {
    const walker =
      this.walkers.get(project) ??
      new Walker(project, (isNew) => {
        if (isNew) this.changed.fire(project);
        this.schedule();
      });
    this.walkers.set(project, walker);
    return walker;
  }

  dispose(): void {
    this.setInSight(false);
    this.subscriptions.dispose();
  }
}
