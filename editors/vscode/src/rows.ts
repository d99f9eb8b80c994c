// How each row of the tree looks.

import { posix } from "node:path";
import * as vscode from "vscode";

import { type Anchor, type Anchors, timelinePosition } from "./outline";
import type { Change, Project } from "./project";
import { count, inert, shorten, speedsterName, when } from "./text";

export type RowKind =
  | { kind: "project" | "empty" }
  | { kind: "commit" | "session"; anchors: Anchors }
  | { kind: "anchor"; anchor: Anchor }
  | { kind: "file"; anchor: Anchor; change: Change }
  | { kind: "more"; hidden: number }
  | { kind: "failure"; message: string };

export type Row = RowKind & {
  /** Stays the same across refreshes, so that VS Code keeps what is open and selected. */
  id: string;
  project: Project;
  parent: Row | undefined;
  holdsCurrent: boolean;
  muted: boolean;
};

const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
const MUTED = new vscode.ThemeColor("disabledForeground");

// A row's text can be coloured only by decorating an address that the row carries.
const ROW_SCHEME = "flashpoint-row";
const DECORATIONS: Record<string, vscode.FileDecoration> = {
  A: new vscode.FileDecoration("A", "Added", new vscode.ThemeColor("charts.green")),
  M: new vscode.FileDecoration("M", "Modified", new vscode.ThemeColor("charts.yellow")),
  D: new vscode.FileDecoration("D", "Deleted", new vscode.ThemeColor("charts.red")),
  muted: new vscode.FileDecoration(undefined, undefined, MUTED),
  current: new vscode.FileDecoration(undefined, undefined, new vscode.ThemeColor("list.highlightForeground")),
};

export const rowDecorations: vscode.FileDecorationProvider = {
  provideFileDecoration: (uri) => (uri.scheme === ROW_SCHEME ? DECORATIONS[uri.query] : undefined),
};

function decorated(decoration: string, file = "row"): vscode.Uri {
  return vscode.Uri.from({ scheme: ROW_SCHEME, path: `/${file}`, query: decoration });
}

function joined(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

export function treeItem(row: Row, allTimelines: boolean): vscode.TreeItem {
  const common = { id: row.id, contextValue: row.kind, resourceUri: row.muted ? decorated("muted") : undefined };
  return Object.assign(new vscode.TreeItem(""), common, appearance(row, allTimelines));
}

function appearance(row: Row, allTimelines: boolean): Partial<vscode.TreeItem> {
  const { project } = row;
  const icon = (name: string, color?: string) =>
    new vscode.ThemeIcon(name, row.muted ? MUTED : color ? new vscode.ThemeColor(color) : undefined);
  const onClick = (command: string, argument: unknown = row) => ({
    command: `flashpoint.${command}`,
    title: "",
    arguments: [argument],
  });
  const collapsibleState = row.holdsCurrent ? Expanded : Collapsed;

  switch (row.kind) {
    case "project": {
      const position = timelinePosition(project.history);
      const description = position && `timeline ${position}`;
      return {
        label: project.name,
        description,
        tooltip: project.root,
        iconPath: icon("root-folder"),
        collapsibleState: Expanded,
      };
    }
    case "commit": {
      const { base } = row.anchors[0];
      const commit = project.history.commits.get(base);
      const label = inert(commit?.subject || (base ? "A commit that git no longer has" : "Before the first commit"));
      const description = joined(base.slice(0, 7), commit?.branch);
      const tooltip = `${label}\n${joined(description, count(row.anchors.length, "safe point"))}`;
      return { label, description, tooltip, iconPath: icon("git-commit"), collapsibleState };
    }
    case "session": {
      const [{ agent, session, unixMs }] = row.anchors;
      const opening = row.anchors.at(-1) ?? row.anchors[0];
      const size = count(row.anchors.length, "safe point");
      return {
        label: speedsterName(agent),
        description: joined(agent === "human" ? size : inert(shorten(opening.label, 40)), when(unixMs)),
        tooltip: `${inert(opening.label)}\n${joined(`Session ${inert(session)}`, size)}`,
        iconPath: icon(agent === "human" ? "account" : "hubot"),
        collapsibleState,
      };
    }
    case "anchor": {
      const { anchor } = row;
      const marks = [row.holdsCurrent && "current", anchor.flashpoint && "flashpoint"];
      const plainIcon = row.holdsCurrent ? icon("circle-filled", "list.highlightForeground") : icon("circle-outline");
      return {
        label: inert(anchor.label),
        description: joined(...marks, allTimelines && `#${anchor.timeline}`, when(anchor.unixMs)),
        tooltip: anchorTooltip(anchor),
        iconPath: anchor.flashpoint ? icon("zap", "charts.yellow") : plainIcon,
        ...(row.holdsCurrent && { resourceUri: decorated("current") }),
        collapsibleState: Collapsed,
        command: onClick("openChanges"),
      };
    }
    case "file": {
      const { path, status } = row.change;
      return {
        label: inert(posix.basename(path)),
        description: path.includes("/") && inert(posix.dirname(path)),
        tooltip: inert(path),
        iconPath: vscode.ThemeIcon.File,
        resourceUri: decorated(status, path),
        command: onClick("openFileChanges"),
      };
    }
    case "more":
      return {
        label: "Show more",
        description: `${row.hidden.toLocaleString("en")} left`,
        iconPath: icon("ellipsis"),
        command: onClick("showMore"),
      };
    case "empty":
      return { label: "No safe points yet", iconPath: icon("info") };
    case "failure":
      return {
        label: row.message.replaceAll("\n", " "),
        tooltip: row.message,
        iconPath: icon("error", "errorForeground"),
        command: onClick("showFailure", row.message),
      };
  }
}

export function anchorTooltip(anchor: Anchor): string {
  const place = anchor.flashpoint
    ? `Flashpoint: timeline #${anchor.timeline} starts here`
    : `Timeline #${anchor.timeline}`;
  return [
    ...new Set([inert(anchor.label), inert(anchor.subject)]),
    anchorSummary(anchor),
    joined(place, !anchor.onCurrentPath && "off current path"),
  ].join("\n");
}

export function anchorSummary(anchor: Anchor): string {
  return joined(anchor.id, speedsterName(anchor.agent), when(anchor.unixMs));
}
