// The porcelain's rows, arranged as the tree shows them. Pure.

/** The fields of a `_timeline` row that the extension reads. */
export interface Anchor {
  id: string;
  parents: string[];
  /** Its name if it was given one, or else its title. */
  label: string;
  subject: string;
  session: string;
  agent: string;
  base: string;
  unixMs: number;
  timeline: number;
  flashpoint: boolean;
  onCurrentPath: boolean;
  onCurrentTimeline: boolean;
}

export interface GitCommit {
  subject: string;
  branch: string;
}

export interface History {
  /** Newest first. */
  anchors: Anchor[];
  current: Anchor | undefined;
  commits: Map<string, GitCommit | null>;
}

export type Anchors = [Anchor, ...Anchor[]];

export const NO_HISTORY: History = { anchors: [], current: undefined, commits: new Map() };

export function shownAnchors({ anchors }: History, allTimelines: boolean): Anchor[] {
  return allTimelines ? anchors : anchors.filter((anchor) => anchor.onCurrentTimeline);
}

function groupBy(anchors: Anchor[], key: (anchor: Anchor) => string): Anchors[] {
  const groups = new Map<string, Anchors>();
  for (const anchor of anchors) {
    const group = groups.get(key(anchor));
    if (group) group.push(anchor);
    else groups.set(key(anchor), [anchor]);
  }
  return [...groups.values()];
}

/** Groups come in the order of their newest anchors. */
export function byCommit(anchors: Anchor[]): Anchors[] {
  return groupBy(anchors, (anchor) => anchor.base);
}

export function bySession(anchors: Anchor[]): Anchors[] {
  return groupBy(anchors, sessionKey);
}

export function sessionKey({ agent, session }: Anchor): string {
  return `${agent}/${session}`;
}

/** "#2 of 3", or nothing until there has been a fork. */
export function timelinePosition({ anchors }: History): string | undefined {
  const total = anchors.reduce((most, anchor) => Math.max(most, anchor.timeline), 0);
  const latest = anchors.find((anchor) => anchor.onCurrentTimeline);
  return latest && total > 1 ? `#${latest.timeline} of ${total}` : undefined;
}
