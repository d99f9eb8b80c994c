// What anchors, steps and changes are called, wherever they are shown.

import type { Anchor, Change } from "./shapes";
import { inert, inertLines, joined, paragraphs, shorten, when } from "./text";

export const STATUSES = { A: "Added", M: "Modified", D: "Deleted", R: "Renamed" };

export function isHuman({ speedster }: Anchor): boolean {
  return speedster === "human";
}

export function isStep({ phase }: Anchor): boolean {
  return phase === "step";
}

export function speedsterName(slug: string): string {
  return slug === "human" ? "You" : inert(slug);
}

/** An anchor's name if it was given one, or else its title. A step's tools. */
export function titleOf(anchor: Anchor): string {
  return isStep(anchor) ? anchor.did || "A step" : (anchor.name ?? anchor.title);
}

export function summaryOf(anchor: Anchor): string {
  return joined(anchor.id, speedsterName(anchor.speedster), when(anchor.unixMs));
}

/** Where an anchor is, unless it is simply behind the current one. */
export function placeOf(anchor: Anchor): string | undefined {
  if (anchor.current) return "current";
  if (anchor.onCurrentPath || isStep(anchor)) return undefined;
  return anchor.onCurrentTimeline ? "off current path" : `timeline #${anchor.timeline}`;
}

/** A turn's title, and its prompt where that says more. */
export function storyOf(anchor: Anchor): string {
  const prompt = anchor.prompt?.trim();
  const title = prompt?.startsWith(anchor.title.replace(/…$/, "")) ? undefined : anchor.title;
  const notes = anchor.notes.map(({ kind, text }) => `${kind}: ${text}`);
  return inertLines(paragraphs(anchor.name !== anchor.title && anchor.name, title, prompt, ...notes));
}

export function tooltipOf(anchor: Anchor): string {
  if (isStep(anchor)) {
    const tools = (anchor.tools ?? []).map(
      ({ tool, command, paths = [] }) => `${tool}: ${command ?? paths.map(inert).join(", ")}`,
    );
    return paragraphs(...tools.map(inertLines), summaryOf(anchor));
  }
  const timeline = anchor.flashpoint
    ? `Flashpoint: timeline #${anchor.timeline} starts here`
    : `Timeline #${anchor.timeline}`;
  const facts = [summaryOf(anchor), joined(timeline, !anchor.onCurrentPath && "off current path")];
  return paragraphs(shorten(storyOf(anchor), 800), facts.join("\n"));
}

/** What two panes of text cannot say about a change. */
export function remarksOn({ remarks, brought }: Change): string[] {
  return [...remarks.map(inertLines), ...(brought ? ["Brought by git."] : [])];
}

/** The session of a turn. */
export function sessionName({ speedster, session }: Anchor): string {
  return `${speedsterName(speedster)}’s session ${inert(shorten(session, 20))}`;
}
