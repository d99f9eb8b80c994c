// The view around the tree: its title and badge, and bringing new anchors into sight.

import * as vscode from "vscode";

import { isDiffInFront } from "../diff/sides";
import type { Project } from "../projects/project";
import { Unsealed } from "../projects/unsealed";
import type { Workspace } from "../projects/workspace";
import { timelinePosition } from "./looks";
import type { More, Row } from "./rows";
import { Tree } from "./tree";
import { TROUBLES, headline } from "./troubles";

/** How long someone who picked or opened an older row counts as reading it, once its diff is not in front. */
const READING_MS = 30_000;

export class Sidebar implements vscode.Disposable {
  private readonly unsealed: Unsealed;
  private readonly tree: Tree;
  private readonly view: vscode.TreeView<Row>;
  private readonly subscriptions: vscode.Disposable;
  /** Each project's newest and current anchors when it was last drawn. */
  private readonly drawn = new WeakMap<Project, { newest?: string; current?: string }>();
  /** The older row that the user last turned to. */
  private reading: { sinceMs: number } | undefined;
  /** What to reveal when the view is next in sight. Revealing at once would open it. */
  private waiting: { project: Project; ids: string[] } | undefined;

  constructor(private readonly workspace: Workspace) {
    const unsealed = (this.unsealed = new Unsealed(workspace));
    const tree = (this.tree = new Tree(workspace, unsealed));
    const view = vscode.window.createTreeView("flashpoint.sessions", { treeDataProvider: tree, showCollapseAll: true });
    this.view = view;
    unsealed.setInSight(view.visible);
    this.subscriptions = vscode.Disposable.from(
      view,
      unsealed,
      workspace.onDidChange(() => this.redraw()),
      unsealed.onDidChange((project) => {
        tree.redrawUnsealed(project);
      }),
      view.onDidChangeVisibility(({ visible }) => {
        unsealed.setInSight(visible);
        void this.revealWaiting();
      }),
      view.onDidChangeSelection(({ selection: [row] }) => {
        if (row && !("anchors" in row)) this.turnTo(row);
      }),
      view.onDidExpandElement(({ element }) => {
        this.turnTo(element);
        if (element.kind === "unsealed") void unsealed.lookNow(element.project);
      }),
      view.onDidCollapseElement(() => (this.reading = undefined)),
    );
  }

  async revealCurrent(): Promise<void> {
    const project = this.workspace.active;
    await this.show(project, project?.history.current?.id);
  }

  /** Opens the view, with this anchor selected. */
  async show(project: Project | undefined, id: string | undefined): Promise<void> {
    this.waiting = undefined;
    const row = project && id && (await this.tree.find(project, id));
    await (row ? this.view.reveal(row, { focus: true }) : vscode.commands.executeCommand("flashpoint.sessions.focus"));
  }

  /** The new anchors may have gone into a session that is collapsed. */
  async showMore({ project, load }: Row & More): Promise<void> {
    const id = await load();
    if (id) await this.bringIntoSight(project, id);
  }

  /** For when the user has acted, and wants to see what came of it. */
  stopReading(): void {
    this.reading = undefined;
  }

  private turnTo(row: Row): void {
    const newest = this.drawn.get(row.project)?.newest;
    const holdsNewest = "anchors" in row && row.anchors.some(({ id }) => id === newest);
    const anchor = turnOf(row);
    const isOlder =
      "anchors" in row ? !holdsNewest : row.kind === "more" || (anchor !== undefined && anchor !== newest);
    this.reading = isOlder ? { sinceMs: Date.now() } : undefined;
  }

  private get isReadingElsewhere(): boolean {
    return this.reading !== undefined && (isDiffInFront() || Date.now() - this.reading.sinceMs < READING_MS);
  }

  private async redraw(): Promise<void> {
    const { projects, allTimelines } = this.workspace;
    const position = projects.length === 1 && projects[0] && timelinePosition(projects[0].history);
    // With no title, its heading would be blank beside a file's history.
    this.view.title = position ? (allTimelines ? "All Timelines" : `Timeline ${position}`) : "Sessions";
    const troubles = this.workspace.troubles.all.filter(({ trouble }) => TROUBLES[trouble.kind].color);
    this.view.badge = { value: troubles.length, tooltip: troubles.map(headline).join(". ") };
    this.tree.redraw();

    for (const project of projects.filter(({ failure }) => !failure)) {
      const before = this.drawn.get(project);
      const now = { newest: project.history.rows[0]?.id, current: project.history.current?.id };
      this.drawn.set(project, now);
      if (!before) continue;
      // After a timetravel these are two: where the files are, and the safety anchor.
      const ids = (["current", "newest"] as const).flatMap((key) => (now[key] !== before[key] && now[key]) || []);
      if (ids.length > 0) this.waiting = { project, ids: [...new Set(ids)] };
    }
    await this.revealWaiting();
  }

  private async revealWaiting(): Promise<void> {
    const { waiting } = this;
    if (!waiting || !this.view.visible) return;
    this.waiting = undefined;
    if (this.isReadingElsewhere) return;
    for (const id of waiting.ids) await this.bringIntoSight(waiting.project, id);
    // The rows that this opened were not the user's choice.
    this.stopReading();
  }

  /** Leaves the selection and the focus where they are. */
  private async bringIntoSight(project: Project, id: string): Promise<void> {
    const row = await this.tree.find(project, id);
    // A redraw meanwhile can take the row away, and brings its own to reveal.
    if (row) await this.view.reveal(row, { select: false }).then(undefined, () => undefined);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }
}

/** The id of the anchor that a row is, or is under. */
function turnOf(row: Row | undefined): string | undefined {
  if (!row) return undefined;
  return row.kind === "anchor" || row.kind === "fork" ? row.anchor.id : turnOf(row.parent);
}
