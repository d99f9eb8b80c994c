// The tree, in time order: git commits > sessions > anchors > steps and files, under projects where there are several.

import * as vscode from "vscode";

import { isHuman } from "../labels";
import type { Listing } from "../projects/listing";
import type { Project } from "../projects/project";
import { MOST_FILES, type Unsealed } from "../projects/unsealed";
import type { Workspace } from "../projects/workspace";
import type { Anchor, Change, Page } from "../shapes";
import { count } from "../text";
import { treeItem } from "./looks";
import { Level, type Row } from "./rows";
import { Runs } from "./runs";

export class Tree implements vscode.TreeDataProvider<Row> {
  private readonly changed = new vscode.EventEmitter<Row | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly commits = new Runs();
  private readonly sessions = new Runs();
  /** How many files a row lists, once the user has asked for more. */
  private readonly fileLimits = new Map<string | undefined, number>();
  /** VS Code redraws one row only if it is given the very object that it has. */
  private readonly unsealedRows = new WeakMap<Project, Row>();

  constructor(
    private readonly workspace: Workspace,
    private readonly unsealed: Unsealed,
  ) {}

  redraw(row?: Row): void {
    this.changed.fire(row);
  }

  redrawUnsealed(project: Project): void {
    const row = this.unsealedRows.get(project);
    if (row) this.redraw(row);
  }

  getTreeItem(row: Row): vscode.TreeItem {
    if (row.kind === "unsealed") this.unsealedRows.set(row.project, row);
    return treeItem(row, { allTimelines: this.workspace.allTimelines, unsealed: this.unsealed.of(row.project) });
  }

  getParent(row: Row): Row | undefined {
    return row.parent;
  }

  async getChildren(parent?: Row): Promise<Row[]> {
    if (!parent) return this.topRows();
    const level = new Level(parent.project, parent);
    return level.orFailure(() => this.rowsUnder(parent, level));
  }

  /** The row of an anchor, if it is among those listed. */
  async find(project: Project, id: string): Promise<Row | undefined> {
    const leadsThere = (row: Row) => {
      if (row.project !== project) return false;
      if ("anchors" in row) return row.anchors.some((anchor) => anchor.id === id);
      return row.kind === "project" || ("anchor" in row && row.anchor.id === id);
    };
    let row: Row | undefined;
    do row = (await this.getChildren(row)).find(leadsThere);
    while (row && row.kind !== "anchor");
    return row;
  }

  private topRows(): Row[] {
    const { projects, state } = this.workspace;
    if (state !== "ready") return [];
    const troubles = this.workspace.troubles.all.map(({ project, trouble }, index) =>
      new Level(project).row({ kind: "trouble", trouble }, `${index}`),
    );
    const rows = projects.flatMap((project) =>
      projects.length === 1 ? this.projectRows(new Level(project)) : new Level(project).row({ kind: "project" }),
    );
    return [...troubles, ...rows];
  }

  private projectRows(level: Level): Row[] {
    const { project } = level;
    if (project.failure) return [level.failure(project.failure)];
    const { rows, current, openTurns } = project.history;
    // VS Code opens only a row that is new, so the first step makes it one.
    const working = openTurns.map((turn) =>
      level.row(
        { kind: "openTurn", turn },
        `${turn.speedster} ${turn.session} ${turn.sinceMs} ${turn.steps.length > 0}`,
      ),
    );
    const isGone = project.state?.troubles.some(({ kind }) => kind === "storeGone");
    if (rows.length === 0) return isGone ? working : [...working, level.note("No safe points yet")];
    // The current anchor stays in sight however far back it is.
    const pinned = current && !rows.some(({ id }) => id === current.id) ? [anchorRow(level, current)] : [];
    return [
      level.row({ kind: "unsealed" }),
      ...working,
      ...(rows.some(({ base }) => base) ? this.commitRows(level, rows) : this.sessionRows(level, rows)),
      ...this.moreRow(level, project.mainListing(this.workspace.allTimelines), project.history),
      ...pinned,
    ];
  }

  private commitRows(level: Level, anchors: Anchor[]): Row[] {
    // Another timeline goes with the anchor before it, and so cuts no commit in two.
    const host = (index: number) => anchors.slice(index).find(isOwn) ?? anchors.findLast(isOwn);
    const runs = this.commits.cut(anchors, (anchor, index) => (isOwn(anchor) ? anchor : host(index))?.base ?? "");
    return runs.map(({ key, members }) =>
      level.row({ kind: "commit", anchor: members.find(isOwn) ?? members[0], anchors: members }, key),
    );
  }

  private sessionRows(level: Level, anchors: Anchor[]): Row[] {
    const groupOf = (anchor: Anchor) => {
      if (!isOwn(anchor)) return anchor.id;
      return isHuman(anchor) ? "" : `${anchor.speedster}/${anchor.session}`;
    };
    return this.sessions
      .cut(anchors, groupOf)
      .map(({ key, members, members: [anchor] }) =>
        isOwn(anchor)
          ? level.row({ kind: "session", anchor, anchors: members }, key)
          : level.row({ kind: "fork", anchor }, `${anchor.timeline}`),
      );
  }

  private async rowsUnder(parent: Row, level: Level): Promise<Row[]> {
    const { project } = parent;
    switch (parent.kind) {
      case "project":
        return this.projectRows(level);
      case "commit":
        return this.sessionRows(level, parent.anchors);
      case "session":
        return parent.anchors.map((anchor) => anchorRow(level, anchor));
      case "fork": {
        const listing = project.listing("--timeline", `${parent.anchor.timeline}`);
        const page = await listing.page();
        return [...page.rows.map((anchor) => anchorRow(level, anchor)), ...this.moreRow(level, listing, page)];
      }
      case "anchor": {
        const { anchor } = parent;
        const steps = anchor.steps > 0 ? [level.row({ kind: "steps", anchor })] : [];
        return [...steps, ...(await this.fileRows(level, anchor))];
      }
      case "steps": {
        const { steps, looseSteps } = await project.details(parent.anchor.id);
        const loose = looseSteps.map((anchor) => level.row({ kind: "step", anchor }, anchor.id));
        return [...loose.reverse(), ...stepRows(level, steps)];
      }
      case "openTurn":
        return stepRows(level, parent.turn.steps);
      case "step":
        return this.fileRows(level, parent.anchor);
      case "unsealed":
        return this.unsealedFileRows(level);
      default:
        return [];
    }
  }

  private async fileRows(level: Level, anchor: Anchor): Promise<Row[]> {
    const { project, parent } = level;
    const limit = this.fileLimits.get(parent?.id) ?? MOST_FILES;
    const { files, total, remarks } = await project.changes({ to: anchor.id }, "-n", `${limit}`);
    const load = () => {
      this.fileLimits.set(parent?.id, limit + MOST_FILES);
      this.redraw(parent);
      return Promise.resolve(undefined);
    };
    return [
      ...files.map((change) => level.row({ kind: "file", anchor, change }, keyOf(change))),
      ...(total > files.length ? [level.row({ kind: "more", left: total - files.length, load })] : []),
      ...(total === 0 ? ["No file changed"] : remarks).map((remark) => level.note(remark)),
    ];
  }

  private unsealedFileRows(level: Level): Row[] {
    const { changes, failure } = this.unsealed.of(level.project);
    if (!changes) return [failure ? level.failure(failure) : level.note("Looking…")];
    const { files, total } = changes;
    if (total === 0) return [level.note("The files are as at the current anchor")];
    const rest = total - files.length;
    return [
      ...files.map((change) => level.row({ kind: "unsealedFile", change }, keyOf(change))),
      ...(rest > 0 ? [level.note(`And ${count(rest, "more file")}: click “Unsealed changes” to pick from all`)] : []),
    ];
  }

  private moreRow(level: Level, listing: Listing, { rows, left }: Page): Row[] {
    const load = async () => {
      const longer = await listing.showMore();
      await this.workspace.poll();
      this.redraw();
      return longer.rows[rows.length]?.id;
    };
    return left > 0 ? [level.row({ kind: "more", left, load })] : [];
  }
}

/** False for an anchor that stands for another timeline. */
function isOwn({ fork }: Anchor): boolean {
  return !fork;
}

function keyOf({ status, path, brought }: Change): string {
  return `${status} ${brought} ${path}`;
}

function anchorRow(level: Level, anchor: Anchor): Row {
  return level.row({ kind: "anchor", anchor }, anchor.id);
}

/** Newest first, as all else. */
function stepRows(level: Level, steps: Anchor[]): Row[] {
  return steps.map((anchor, index) => level.row({ kind: "step", anchor, number: index + 1 }, anchor.id)).reverse();
}
