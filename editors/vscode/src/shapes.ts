// What the porcelain prints, as far as the extension reads it. See docs/json.md.

/** An anchor or a step. */
export interface Anchor {
  id: string;
  parent: string | null;
  title: string;
  name: string | null;
  speedster: string;
  session: string;
  phase: string;
  prompt: string | null;
  notes: { kind: string; text: string }[];
  base: string | null;
  branch: string | null;
  /** The subject of `base`. */
  commit: string | null;
  unixMs: number;
  timeline: number;
  flashpoint: boolean;
  current: boolean;
  onCurrentPath: boolean;
  onCurrentTimeline: boolean;
  unreadable: boolean;
  steps: number;
  /** A step's tools, in one line and in full. */
  did: string;
  tools?: { tool: string; command?: string | null; paths?: string[] }[];
  /** Set where it stands for another timeline: how many anchors that has. */
  fork?: number;
  /** Set in a file's history. */
  change?: Change;
}

export interface OpenTurn {
  speedster: string;
  session: string;
  title: string | null;
  sinceMs: number;
  steps: Anchor[];
}

export interface Page {
  timeline: number | null;
  timelines: number;
  current: Anchor | null;
  rows: Anchor[];
  left: number;
  openTurns: OpenTurn[];
}

export interface Details {
  anchor: Anchor;
  steps: Anchor[];
  looseSteps: Anchor[];
}

export interface Trouble {
  kind: "storeGone" | "hookFailure" | "unwired" | "hooksOff" | "midRestore" | "destroyed" | "unknown";
  message: string;
  paths: string[];
}

export interface State {
  tip: string;
  root: string;
  openTurns: Omit<OpenTurn, "steps">[];
  troubles: Trouble[];
}

export interface Change {
  status: "A" | "M" | "D" | "R";
  path: string;
  oldPath: string | null;
  kind: "file" | "link" | "folder";
  brought: boolean;
  before: string | null;
  after: string | null;
  remarks: string[];
  /** These two are there only once the files were read. */
  binary?: boolean;
  sameText?: boolean;
}

export interface Changes {
  files: Change[];
  total: number;
  remarks: string[];
}

export const WORKSPACE = "workspace";

/** What is compared. `to` alone is what that anchor changed, or what is unsealed. */
export type Span = { from?: string; to: string } | { session: string };

export function spanFlags(span: Span): string[] {
  return Object.entries(span).map(([flag, value]) => `--${flag}=${value}`);
}

export function endsInWorkspace(span: Span): boolean {
  return "to" in span && span.to === WORKSPACE;
}

/** Both names of a renamed file. */
export function pathsOf({ path, oldPath }: { path: string; oldPath: string | null }): string[] {
  return oldPath ? [path, oldPath] : [path];
}

export interface Hit extends Anchor {
  /** `label` says what fits, unless the title shows it. */
  found: { in: "label" | "path" | "text" | "unreadable"; label: string; path: string | null };
}

export interface Hunk {
  id: string;
  path: string;
  kind: "lines" | "name" | "mode" | "file" | "folder";
  oldStart: number;
  oldLines: number;
  newStart: number;
  newLines: number;
  patch: string;
}

export interface BlamedLine {
  /** Null for a line that is not sealed. */
  id: string | null;
  speedster: string | null;
  title: string | null;
  text: string;
}
