// The actions that rewrite files, each as what to run and what to ask.

import { Problem } from "../fp";
import { isStep, remarksOn, sessionName, titleOf } from "../labels";
import { inform } from "../notify";
import type { ChangeTarget, FileTarget, Project, Target } from "../projects/project";
import { pathsOf } from "../shapes";
import { inert, paragraphs, quoted } from "../text";
import { type Restore, restore } from "./restore";

export type Replay = "revert" | "apply";

export function timetravel({ project, anchor }: Target): Promise<void> {
  const where = `${isStep(anchor) ? "the step " : ""}${quoted(titleOf(anchor))}`;
  return restore({
    project,
    args: ["timetravel", anchor.id],
    question: `Timetravel to ${where}?`,
    button: "Timetravel",
    done: `Timetravelled to ${where}.`,
    evenIfSame: anchor.id !== project.history.current?.id,
  });
}

/** The words for taking `what` back, or bringing it in. */
export function replayWords(command: Replay, what: string): Pick<Restore, "question" | "button" | "done"> {
  return command === "revert"
    ? { question: `Revert ${what} and keep everything else?`, button: "Revert", done: `Reverted ${what}.` }
    : { question: `Apply ${what} to your files?`, button: "Apply", done: `Applied ${what}.` };
}

export function replayTurn(command: Replay, { project, anchor }: Target): Promise<void> {
  return restore({ project, args: [command, anchor.id], ...replayWords(command, quoted(titleOf(anchor))) });
}

export function replaySession(command: Replay, { project, anchor }: Target): Promise<void> {
  const words = replayWords(command, `all of ${sessionName(anchor)}`);
  // A turn's id names the session with the turns that its review shows.
  return restore({ project, args: [command, `--session=${anchor.id}`], ...words });
}

/** A file that the turn deleted comes back as it was before. */
export function restoreFile(target: FileTarget): Promise<void> {
  return restoreFileFrom(target, target.change.status === "D" ? "before" : "at");
}

export function restoreFileFrom(target: FileTarget, side: "at" | "before"): Promise<void> {
  const { project, anchor, change, laterPath } = target;
  const title = quoted(titleOf(anchor));
  const source = side === "at" ? anchor.id : anchor.parent;
  if (!source) throw new Problem(`${title} is the first anchor: there is nothing before it.`);
  // Before a rename, the file was there under its old name only.
  const paths = side === "at" ? [change.path] : pathsOf(change);
  const detail = paragraphs(
    laterPath && !paths.includes(laterPath) && `It had this name then. ${inert(laterPath)} stays as it is.`,
    // These tell of what goes back besides the lines in the diff, such as what git brought.
    side === "before" && remarksOn(change).join("\n"),
  );
  return restorePaths(project, source, paths, `${side} ${title}`, detail);
}

export async function discardUnsealed({ project, change }: ChangeTarget): Promise<void> {
  const { current } = project.history;
  if (current) await restorePaths(project, current.id, pathsOf(change), `at ${quoted(titleOf(current))}`);
}

function restorePaths(
  project: Project,
  source: string,
  paths: string[],
  moment: string,
  detail?: string,
): Promise<void> {
  const what = `${inert(paths[0] ?? "")} as it was ${moment}`;
  const words = { question: `Restore ${what}?`, button: "Restore", done: `Restored ${what}.` };
  return restore({ project, args: ["timetravel", source], paths, detail, ...words });
}

/** Brings back all that turns have destroyed. */
export async function recover(project: Project): Promise<void> {
  const paths = project.state?.troubles.flatMap((trouble) => trouble.paths) ?? [];
  const [first] = paths;
  if (first === undefined) {
    inform("No file is waiting to be recovered.");
    return;
  }
  const what = paths.length > 1 || first === "." ? "the destroyed files" : inert(first);
  const words = { question: `Recover ${what}?`, button: "Recover", done: `Recovered ${what}.` };
  await restore({ project, args: ["recover"], paths, ...words });
}
