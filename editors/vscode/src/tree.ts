// The tree: git commits > sessions > anchors > files, under projects where there are several.

import * as vscode from "vscode";

import { messageOf } from "./fp";
import { type Anchor, byCommit, bySession, sessionKey, shownAnchors } from "./outline";
import type { Project } from "./project";
import { type Row, type RowKind, treeItem } from "./rows";
import type { Workspace } from "./workspace";

/** How many rows one level gets at a time. VS Code slows down with thousands. */
const PAGE = 200;

export class Tree implements vscode.TreeDataProvider<Row> {
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly limits = new Map<string | undefined, number>();
  allTimelines = false;

  constructor(private readonly workspace: Workspace) {}

  redraw(): void {
    this.changed.fire(undefined);
  }

  showMore({ parent }: Row): void {
    this.limits.set(parent?.id, this.limit(parent) + PAGE);
    this.redraw();
  }

  getTreeItem(row: Row): vscode.TreeItem {
    return treeItem(row, this.allTimelines);
  }

  getParent(row: Row): Row | undefined {
    return row.parent;
  }

  async getChildren(parent?: Row): Promise<Row[]> {
    const rows = parent ? await this.rowsUnder(parent) : this.topRows();
    const limit = this.limit(parent);
    const beyond = rows.slice(limit);
    // The current anchor stays in sight however far back it is.
    const pinned = beyond.filter((row) => row.holdsCurrent);
    const hidden = beyond.length - pinned.length;
    const [first] = beyond;
    if (!first || hidden === 0) return rows;
    return [...rows.slice(0, limit), newRow(first.project, parent, "", { kind: "more", hidden }), ...pinned];
  }

  /** The row of a project's current anchor. */
  async currentRow(project: Project): Promise<Row | undefined> {
    let row: Row | undefined;
    do {
      row = (await this.getChildren(row)).find((child) => child.project === project && child.holdsCurrent);
    } while (row && row.kind !== "anchor");
    return row;
  }

  private limit(parent: Row | undefined): number {
    return this.limits.get(parent?.id) ?? PAGE;
  }

  private topRows(): Row[] {
    const { projects, state } = this.workspace;
    if (state !== "ready") return [];
    if (projects.length === 1) return projects.flatMap((project) => this.projectRows(project, undefined));
    return projects.map((project) => newRow(project, undefined, "", { kind: "project" }, project.history.anchors));
  }

  private projectRows(project: Project, parent: Row | undefined): Row[] {
    if (project.failure) return [newRow(project, parent, "", { kind: "failure", message: project.failure })];
    const anchors = shownAnchors(project.history, this.allTimelines);
    if (anchors.length === 0) return [newRow(project, parent, "", { kind: "empty" })];
    if (anchors.every(({ base }) => !base)) return sessionRows(project, parent, anchors);
    return byCommit(anchors).map((group) =>
      newRow(project, parent, group[0].base, { kind: "commit", anchors: group }, group),
    );
  }

  private async rowsUnder(parent: Row): Promise<Row[]> {
    const { project } = parent;
    switch (parent.kind) {
      case "project":
        return this.projectRows(project, parent);
      case "commit":
        return sessionRows(project, parent, parent.anchors);
      case "session":
        return parent.anchors.map((anchor) => newRow(project, parent, anchor.id, { kind: "anchor", anchor }, [anchor]));
      case "anchor":
        try {
          const { anchor } = parent;
          const changes = await project.files(anchor);
          return changes.map((change) =>
            newRow(project, parent, `${change.status} ${change.path}`, { kind: "file", anchor, change }),
          );
        } catch (error) {
          return [newRow(project, parent, "", { kind: "failure", message: messageOf(error) })];
        }
      default:
        return [];
    }
  }
}

function sessionRows(project: Project, parent: Row | undefined, anchors: Anchor[]): Row[] {
  return bySession(anchors).map((group) =>
    newRow(project, parent, sessionKey(group[0]), { kind: "session", anchors: group }, group),
  );
}

/** `key` tells a row from its siblings; `anchors` are those that it stands for. */
function newRow(project: Project, parent: Row | undefined, key: string, kind: RowKind, anchors: Anchor[] = []): Row {
  return {
    ...kind,
    project,
    parent,
    id: `${parent?.id ?? project.realRoot}/${kind.kind}:${key}`,
    holdsCurrent: anchors.some((anchor) => anchor === project.history.current),
    muted: anchors.length > 0 && !anchors.some((anchor) => anchor.onCurrentPath),
  };
}
