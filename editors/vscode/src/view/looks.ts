// How each row looks.

import { posix } from "node:path";
import * as vscode from "vscode";

import { STATUSES, isHuman, placeOf, remarksOn, speedsterName, summaryOf, titleOf, tooltipOf } from "../labels";
import type { Finding } from "../projects/unsealed";
import type { Anchor, Change, Page, Trouble } from "../shapes";
import { count, flowing, inert, inertLines, joined, paragraphs, shorten, when } from "../text";
import { MUTED, decorated } from "./decorations";
import type { Row } from "./rows";
import { TROUBLES } from "./troubles";

const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;

type Look = Partial<vscode.TreeItem>;

export interface Surroundings {
  allTimelines?: boolean;
  unsealed?: Finding;
}

export function treeItem(row: Row, surroundings: Surroundings = {}): vscode.TreeItem {
  return Object.assign(new vscode.TreeItem(""), { id: row.id, contextValue: row.kind }, look(row, surroundings));
}

/** "#2 of 3", or nothing until there has been a fork. */
export function timelinePosition({ timeline, timelines }: Page): string | undefined {
  return timeline !== null && timelines > 1 ? `#${timeline} of ${timelines}` : undefined;
}

function icon(name: string, color?: string): Look {
  return { iconPath: new vscode.ThemeIcon(name, color ? new vscode.ThemeColor(color) : undefined) };
}

function muted(iconName: string): Look {
  return { iconPath: new vscode.ThemeIcon(iconName, MUTED), resourceUri: decorated("muted") };
}

function onClick(command: string, argument: unknown): Look {
  return { command: { command: `flashpoint.${command}`, title: "", arguments: [argument] } };
}

function look(row: Row, { allTimelines = false, unsealed = {} }: Surroundings): Look {
  switch (row.kind) {
    case "project": {
      const { name, root, history } = row.project;
      const position = timelinePosition(history);
      const description = position && `timeline ${position}`;
      const tooltip = inert(root);
      return { label: inert(name), description, tooltip, ...icon("root-folder"), collapsibleState: Expanded };
    }
    case "trouble":
      return { ...troubleLook(row.trouble), ...onClick("showTrouble", row) };
    case "unsealed":
      return { ...unsealedLook(unsealed), ...onClick("openUnsealed", row) };
    case "openTurn": {
      const { title, speedster, sinceMs, steps } = row.turn;
      const since = `${speedsterName(speedster)} has been at work since ${when(sinceMs)}.`;
      return {
        label: inert(title ?? speedsterName(speedster)),
        description: joined("in progress", title !== null && speedsterName(speedster)),
        tooltip: paragraphs(title && inertLines(title), since),
        ...icon("loading~spin"),
        collapsibleState: steps.length > 0 ? Expanded : None,
      };
    }
    case "commit":
      return { ...commitLook(row.anchor), ...groupLook(row.anchors, "git-commit") };
    case "session":
      return {
        ...sessionLook(row.anchor, row.anchors),
        ...groupLook(row.anchors, isHuman(row.anchor) ? "account" : "hubot"),
      };
    case "fork": {
      const { timeline, fork = 0 } = row.anchor;
      return {
        label: `Timeline #${timeline}`,
        description: joined(inert(shorten(titleOf(row.anchor), 40)), count(fork, "safe point")),
        tooltip: paragraphs(`Another timeline, with ${count(fork, "safe point")}. Its newest:`, tooltipOf(row.anchor)),
        ...muted("git-branch"),
        collapsibleState: Collapsed,
      };
    }
    case "anchor": {
      const { current, flashpoint, timeline, speedster, unixMs, onCurrentPath } = row.anchor;
      const marks = [current && "current", flashpoint && "flashpoint", allTimelines && `#${timeline}`];
      return {
        ...anchorLook(row.anchor),
        description: joined(...marks, row.parent?.kind !== "session" && speedsterName(speedster), when(unixMs)),
        contextValue: flags("anchor", { turn: !isHuman(row.anchor), offPath: !onCurrentPath }),
        collapsibleState: Collapsed,
        ...onClick("openChanges", row),
      };
    }
    case "unreadable":
      return anchorLook(row.anchor);
    case "steps":
      return { label: count(row.anchor.steps, "step"), ...icon("list-ordered"), collapsibleState: Collapsed };
    case "step": {
      const { anchor, number } = row;
      return {
        label: inert(shorten(titleOf(anchor), 200)),
        description: joined(number ? `step ${number}` : `of ${inert(anchor.title)}`, when(anchor.unixMs)),
        tooltip: tooltipOf(anchor),
        ...icon(anchor.tools?.some(({ command }) => command) ? "terminal" : "edit"),
        collapsibleState: Collapsed,
        ...onClick("openChanges", row),
      };
    }
    case "file":
    case "unsealedFile":
      return { ...fileLook(row.change), ...onClick("openFileChanges", row) };
    case "version": {
      const { anchor, change, laterPath } = row;
      const status = change.status !== "M" && STATUSES[change.status].toLowerCase();
      const name = laterPath && `as ${inert(change.path)}`;
      return {
        ...anchorLook(anchor),
        description: joined(status, name, speedsterName(anchor.speedster), when(anchor.unixMs), placeOf(anchor)),
        tooltip: paragraphs(tooltipOf(anchor), [inert(change.path), ...remarksOn(change)].join("\n")),
        ...onClick("openFileChanges", row),
      };
    }
    case "more": {
      const description = row.left !== undefined && `${row.left.toLocaleString("en")} left`;
      return { label: "Show more", description, ...icon("ellipsis"), ...onClick("showMore", row) };
    }
    case "note":
      return { label: flowing(row.message), tooltip: inertLines(row.message), ...icon("info") };
    case "failure":
      return {
        label: flowing(row.message),
        tooltip: inertLines(row.message),
        ...icon("error", "errorForeground"),
        ...onClick("showFailure", row.message),
      };
  }
}

/** What the menus in package.json go by. */
function flags(kind: string, marks: Record<string, boolean>): string {
  return [kind, ...Object.keys(marks).filter((mark) => marks[mark])].join(" ");
}

function troubleLook({ kind, message }: Trouble): Look {
  const { title, iconName, color } = TROUBLES[kind];
  return {
    label: title,
    description: flowing(message),
    tooltip: inertLines(message),
    contextValue: `trouble ${kind}`,
    ...(color ? icon(iconName, color) : muted(iconName)),
  };
}

function unsealedLook({ changes, failure }: Finding): Look {
  const common = { label: "Unsealed changes", tooltip: "What has changed on disk since the current anchor" };
  if (changes?.total === 0) return { ...common, description: "none", ...muted("pencil"), collapsibleState: Collapsed };
  return {
    ...common,
    description: failure ? "cannot be read" : changes && count(changes.total, "file"),
    ...(failure ? icon("error", "errorForeground") : icon("pencil")),
    collapsibleState: Collapsed,
  };
}

function groupLook(anchors: Anchor[], iconName: string): Look {
  return {
    ...(anchors.some(({ onCurrentPath }) => onCurrentPath) ? icon(iconName) : muted(iconName)),
    collapsibleState: anchors.some(({ current }) => current) ? Expanded : Collapsed,
  };
}

function commitLook({ base, commit, branch }: Anchor): Look {
  const label = inert(commit ?? (base ? "A commit that git no longer has" : "Before the first commit"));
  const description = inert(joined(base?.slice(0, 7), branch));
  return { label, description, tooltip: `${label}\n${description}` };
}

function sessionLook(newest: Anchor, anchors: Anchor[]): Look {
  const opening = anchors.at(-1) ?? newest;
  const size = count(anchors.length, "safe point");
  const label = speedsterName(newest.speedster);
  if (isHuman(newest)) {
    const description = joined(anchors.length > 1 ? size : inert(shorten(titleOf(newest), 40)), when(newest.unixMs));
    return { label, description, tooltip: `Your own edits: ${size}`, contextValue: "edits" };
  }
  return {
    label,
    description: joined(inert(shorten(titleOf(opening), 40)), when(newest.unixMs)),
    tooltip: `${inertLines(titleOf(opening))}\n${joined(`Session ${inert(newest.session)}`, `${size} here`)}`,
    contextValue: flags("session", { turn: true, offPath: anchors.some(({ onCurrentPath }) => !onCurrentPath) }),
  };
}

function anchorLook(anchor: Anchor): Look {
  const common = { label: inert(titleOf(anchor)), tooltip: tooltipOf(anchor) };
  if (anchor.unreadable) {
    return {
      ...common,
      tooltip: `This anchor cannot be read.\n${summaryOf(anchor)}`,
      ...icon("error", "errorForeground"),
    };
  }
  if (!anchor.onCurrentPath) return { ...common, ...muted(anchor.flashpoint ? "zap" : "circle-outline") };
  const dot = anchor.current ? icon("circle-filled", "list.highlightForeground") : icon("circle-outline");
  const resourceUri = anchor.current ? decorated("current") : undefined;
  return { ...common, resourceUri, ...(anchor.flashpoint ? icon("zap", "charts.yellow") : dot) };
}

function fileLook(change: Change): Look {
  const { path, oldPath, status, kind, brought } = change;
  const folder = path.includes("/") && posix.dirname(path);
  return {
    label: inert(posix.basename(path)),
    description: inert(joined(folder, oldPath && `from ${oldPath}`, brought && "brought by git")),
    tooltip: [inert(path), ...remarksOn(change)].join("\n"),
    iconPath: kind === "folder" ? new vscode.ThemeIcon("folder-opened") : vscode.ThemeIcon.File,
    resourceUri: decorated(status, path),
    // A restore of a folder's path would take all that is in it.
    ...(kind === "folder" && { contextValue: "folder" }),
  };
}
