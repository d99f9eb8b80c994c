// The projects of the open folders, kept fresh by polling.

import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import * as vscode from "vscode";

import { type Fp, Problem } from "../fp";
import { distinctName } from "./names";
import { Project, type ProjectFile, isInside } from "./project";
import { type ProjectTrouble, Troubles } from "./troubles";

// The store's files are fp's own business, so `_state` is asked instead of watching them.
const POLL_MS = { focused: 1500, unfocused: 4000 };

const ALL_TIMELINES = "allTimelines";

/** Chooses the view's welcome text. */
type State = "untrusted" | "noBinary" | "noFolder" | "empty" | "ready";

/** The open folders, and the clones directly inside them that have a history of their own. */
async function projectFolders(): Promise<string[]> {
  const open = (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === "file");
  const withClones = async (folder: string): Promise<string[]> => {
    const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
    const inner = entries.filter((entry) => entry.isDirectory() && entry.name !== ".fp");
    return [folder, ...inner.map(({ name }) => join(folder, name)).filter((clone) => existsSync(join(clone, ".jj")))];
  };
  return [...new Set((await Promise.all(open.map(({ uri }) => withClones(uri.fsPath)))).flat())];
}

/** The welcome text offers Setup itself, so it need not give way to that trouble. */
function hasRows({ failure, history, state }: Project): boolean {
  const isTroubled = state?.troubles.some(({ kind }) => kind !== "unwired") ?? false;
  return failure !== undefined || isTroubled || history.rows.length + history.openTurns.length > 0;
}

export class Workspace implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  readonly troubles: Troubles;
  private byFolder: Project[] = [];
  private canRun = false;
  private queue = Promise.resolve();
  private timer: NodeJS.Timeout | undefined;
  private disposed = false;

  constructor(
    private readonly fp: Fp,
    private readonly log: vscode.LogOutputChannel,
    private readonly memory: vscode.Memento,
  ) {
    this.troubles = new Troubles(() => this.projects, memory);
  }

  get allTimelines(): boolean {
    return this.memory.get(ALL_TIMELINES, false);
  }

  async showAllTimelines(all: boolean): Promise<void> {
    await this.memory.update(ALL_TIMELINES, all);
    await this.poll();
  }

  async dismissAlarm(found: ProjectTrouble): Promise<void> {
    await this.troubles.dismiss(found);
    this.announce();
  }

  /** Folders that share a root are one project. */
  get projects(): Project[] {
    return this.byFolder.filter(
      (project, index, all) => all.findIndex((p) => p.realRoot === project.realRoot) === index,
    );
  }

  /** The project of the file being edited, or else the first that has anchors. */
  get active(): Project | undefined {
    const file = vscode.window.activeTextEditor?.document.uri.fsPath;
    const edited = this.innermostFirst.find((project) => file !== undefined && isInside(project.root, file));
    return edited ?? this.projects.find((project) => project.history.current);
  }

  private get innermostFirst(): Project[] {
    return this.projects.sort((a, b) => b.root.length - a.root.length);
  }

  async locate(uri: vscode.Uri): Promise<ProjectFile | undefined> {
    for (const project of this.innermostFirst) {
      const path = await project.pathOf(uri);
      if (path !== undefined) return { project, path };
    }
    return undefined;
  }

  /** The project that a link or a tab names, also while the window is still starting. */
  async withRoot(root: string): Promise<Project> {
    await this.queue;
    const project = this.projects.find((candidate) => candidate.root === root);
    if (!project) throw new Problem(`${root} is not open.`);
    return project;
  }

  /** Checks the binary and reads every folder afresh. Rejects when the binary cannot run. */
  restart(): Promise<void> {
    return this.inTurn(async () => {
      this.canRun = false;
      try {
        if (!vscode.workspace.isTrusted) return;
        await this.fp.verify();
        this.canRun = true;
      } finally {
        await this.update([]);
        this.announce();
      }
    });
  }

  /** Picks up whatever has been sealed since the last look. */
  poll(): Promise<void> {
    return this.inTurn(async () => {
      if (await this.update(this.byFolder)) this.announce();
    });
  }

  /** Keeps those of `known` that are still there, and says whether there is anything new to show. */
  private async update(known: Project[]): Promise<boolean> {
    const projects = (this.canRun ? await projectFolders() : []).map(
      (folder) => known.find((project) => project.folder === folder) ?? new Project(this.fp, folder),
    );
    const updates = projects.map(async (project) => {
      const changed = await project.update(this.allTimelines);
      if (changed && project.failure) this.log.error(`${project.folder}: ${project.failure}`);
      return changed;
    });
    const changed = (await Promise.all(updates)).includes(true);
    this.byFolder = projects;
    const roots = this.projects.map(({ root }) => root);
    for (const project of this.projects) {
      const others = roots.filter((root) => root !== project.root);
      project.qualifier = others.length > 0 ? distinctName(project.root, others) : undefined;
    }
    return changed || projects.length !== known.length;
  }

  /** Runs one read at a time, so that a slow one never lands on top of a newer one. */
  private inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.queue.then(work).finally(() => {
      clearTimeout(this.timer);
      if (this.disposed) return;
      const delay = vscode.window.state.focused ? POLL_MS.focused : POLL_MS.unfocused;
      this.timer = setTimeout(() => void this.poll(), delay);
    });
    this.queue = done.catch(() => undefined);
    return done;
  }

  get state(): State {
    if (!vscode.workspace.isTrusted) return "untrusted";
    if (!this.canRun) return "noBinary";
    if (this.byFolder.length === 0) return "noFolder";
    return this.byFolder.some(hasRows) ? "ready" : "empty";
  }

  private announce(): void {
    void vscode.commands.executeCommand("setContext", "flashpoint.state", this.state);
    void vscode.commands.executeCommand("setContext", "flashpoint.allTimelines", this.allTimelines);
    this.changed.fire();
  }

  dispose(): void {
    this.disposed = true;
    clearTimeout(this.timer);
    this.changed.dispose();
  }
}
