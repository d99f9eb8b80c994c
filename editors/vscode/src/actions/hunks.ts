// Taking back, or bringing in, the hunk at the cursor in a turn's diff.

import * as vscode from "vscode";

import { type Side, sideOf, turnOf } from "../diff/sides";
import { Problem } from "../fp";
import { titleOf } from "../labels";
import { withProgress } from "../notify";
import type { Workspace } from "../projects/workspace";
import { type Hunk, pathsOf } from "../shapes";
import { excerpt, inert, paragraphs, quoted, shorten, withoutIcons } from "../text";
import type { Report } from "./report";
import { restore } from "./restore";
import { type Replay, replayWords } from "./rewrites";

const WHOLE = { name: "the new name", mode: "the permissions", file: "the whole file", folder: "the folder" };

export async function replayHunk(command: Replay, workspace: Workspace): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const side = sideOf(editor?.document.uri);
  const id = side && turnOf(side.span);
  if (!editor || !side || !id) throw new Problem("Put the cursor on a change in a turn's diff first.");
  const { selections } = editor;
  const project = await workspace.withRoot(side.root);
  const paths = pathsOf(side);
  const [report, { anchor }] = await withProgress("Reading the turn", () =>
    Promise.all([
      project.report<Report>([command, id, "--dry-run", "--literal-paths", "--", ...paths]),
      project.details(id),
    ]),
  );
  // A folder's path also brings the hunks of all that is in it.
  const hunks = (report.hunks ?? []).filter(({ path }) => paths.includes(path));
  if (hunks.length === 0) throw new Problem(`The turn has no change of its own to ${inert(side.path)}.`);

  const atCursor = hunks.filter((hunk) => selections.some((selection) => isAt(hunk, side, selection)));
  const chosen = atCursor.length > 0 ? atCursor : await pickHunk(hunks);
  if (chosen.length === 0) return;
  const what = `${chosen.length > 1 ? `${chosen.length} hunks` : "one hunk"} of ${quoted(titleOf(anchor))}`;
  // VS Code may cut its hunks elsewhere than fp does, so the question shows the very lines.
  const detail = paragraphs(
    `The turn's change to ${inert(side.path)}, at ${chosen.map(placeOf).join(", ")}:`,
    excerpt(chosen.flatMap(patchOf), 12),
    // As when line endings were converted too, which the editor does not show.
    chosen.some((hunk) => isEverything(hunk, side, editor.document)) && "This hunk is all of the file.",
  );
  const args = chosen.map((hunk) => `--hunk=${hunk.id}`);
  await restore({ project, args: [command, id, ...args], paths, detail, ...replayWords(command, what) });
}

function linesOn(hunk: Hunk, { side }: Side): [first: number, length: number] {
  return side === "before" ? [hunk.oldStart, hunk.oldLines] : [hunk.newStart, hunk.newLines];
}

function isAt(hunk: Hunk, side: Side, { start, end }: vscode.Range): boolean {
  // Words about a file stand for all that is not its lines.
  if (side.words) return hunk.kind !== "lines";
  if (hunk.kind !== "lines") return false;
  const [first, length] = linesOn(hunk, side);
  // Where this side has none of its lines, the hunk lies between two.
  const [top, bottom] = length > 0 ? [first, first + length - 1] : [first - 1, first];
  // A selection of whole lines ends at the start of the next.
  const lastLine = end.character === 0 && end.line > start.line ? end.line : end.line + 1;
  return start.line + 1 <= bottom && lastLine >= top;
}

function isEverything(hunk: Hunk, side: Side, { lineCount }: vscode.TextDocument): boolean {
  const [first, length] = linesOn(hunk, side);
  return hunk.kind === "lines" && first === 1 && length >= lineCount - 1;
}

async function pickHunk(hunks: Hunk[]): Promise<Hunk[]> {
  if (hunks.length === 1) return hunks;
  const items = hunks.map((hunk) => ({
    label: placeOf(hunk),
    description: withoutIcons(shorten(patchOf(hunk).join("\n"), 120)),
    hunk,
  }));
  const options = { placeHolder: "The cursor is on no change. Which one?", matchOnDescription: true };
  const picked = await vscode.window.showQuickPick(items, options);
  return picked ? [picked.hunk] : [];
}

function placeOf({ kind, oldStart, oldLines, newStart, newLines }: Hunk): string {
  if (kind !== "lines") return WHOLE[kind];
  const [first, length, age] = newLines > 0 ? [newStart, newLines, ""] : [oldStart, oldLines, "old "];
  return length > 1 ? `${age}lines ${first}–${first + length - 1}` : `${age}line ${first}`;
}

function patchOf({ kind, patch }: Hunk): string[] {
  const lines = kind === "lines" ? patch.split(/\r?\n/).filter((line) => /^[-+]/.test(line)) : [];
  return lines.map((line) => `${line.startsWith("+") ? "+" : "−"} ${shorten(line.slice(1).trim(), 70)}`);
}
