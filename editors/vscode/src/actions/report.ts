// What fp reports about a rewrite of files, and the words for it.

import { speedsterName } from "../labels";
import type { Change, Hunk } from "../shapes";
import { count, excerpt, inertLines, paragraphs, quoted } from "../text";

/** What `timetravel`, `revert` and `apply` print. `recover` has some of it, and one of these for each of its restores. */
export interface Report {
  applied: boolean;
  /** Of a preview's plan. */
  digest: string;
  changes: Pick<Change, "status" | "path" | "kind">[];
  leftAlone: { path: string; reason: string; failed: boolean }[];
  warnings: string[];
  midTurn: { speedster: string; title: string | null }[];
  conflicts?: string[];
  hunks?: Hunk[];
  hasUnsealed?: boolean;
  safetyAnchor?: string | null;
  returnTo?: string | null;
  /** The rescue copies that `recover` made of what it replaced. */
  returnAt?: string | null;
  returnPaths: string[];
  restores?: Report[];
}

/** A recovery and its restores, told as one. */
export function merged(report: Report): Report {
  const parts = [report, ...(report.restores ?? [])];
  return {
    ...report,
    changes: parts.flatMap(({ changes }) => changes),
    leftAlone: parts.flatMap(({ leftAlone }) => leftAlone),
    warnings: parts.flatMap(({ warnings }) => warnings),
    hasUnsealed: parts.some(({ hasUnsealed }) => hasUnsealed),
    safetyAnchor: parts.find(({ safetyAnchor }) => safetyAnchor)?.safetyAnchor,
  };
}

function withReasons(paths: Report["leftAlone"]): string[] {
  return paths.map(({ path, reason }) => `${path}: ${reason}`);
}

export function failures({ leftAlone }: Report): string[] {
  return withReasons(leftAlone.filter(({ failed }) => failed));
}

export function leftAloneList({ leftAlone }: Report): string {
  return leftAlone.length > 0 ? `Left alone:\n${excerpt(withReasons(leftAlone))}` : "";
}

export function describe(report: Report): string {
  const { changes, midTurn, warnings, hasUnsealed, conflicts = [], restores } = report;
  const verbs = { A: "create", M: "change", D: "delete", R: "rename" };
  const folders = changes.filter(({ kind }) => kind === "folder").length;
  const total = count(changes.length - folders, "file") + (folders > 0 ? ` and ${count(folders, "folder")}` : "");
  const listed = changes.map(({ status, path, kind }) => `${verbs[status]} ${path}${kind === "folder" ? "/" : ""}`);
  const kept = restores ? "Whatever this replaces is kept." : "What you have now stays in the history.";
  return paragraphs(
    ...midTurn.map(
      ({ speedster, title }) =>
        `${speedsterName(speedster)} is mid-turn${title ? ` on ${quoted(title)}` : ""} and may still be writing files.`,
    ),
    changes.length > 0 ? `${total} will change:\n${excerpt(listed)}` : "No file will change.",
    conflicts.length > 0 && `These will have conflicts for you to resolve:\n${excerpt(conflicts)}`,
    leftAloneList(report),
    ...warnings.map(inertLines),
    hasUnsealed ? "Your unsealed changes go into a safety anchor first." : kept,
  );
}
