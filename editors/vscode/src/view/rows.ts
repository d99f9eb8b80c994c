// The kinds of rows in the views, and what both views do with them.

import { messageOf } from "../fp";
import type { Project } from "../projects/project";
import type { Anchor, Change, OpenTurn, Trouble } from "../shapes";

export interface More {
  kind: "more";
  left?: number;
  /** Loads the next page, and gives the id of its first anchor if it is one of anchors. */
  load: () => Promise<string | undefined>;
}

/** `anchor` is what the row's commands act on; `anchors` are those below it. */
export type Content =
  | { kind: "project" | "unsealed" }
  | { kind: "trouble"; trouble: Trouble }
  | { kind: "openTurn"; turn: OpenTurn }
  | { kind: "commit" | "session"; anchor: Anchor; anchors: Anchor[] }
  | { kind: "fork" | "steps" | "unreadable"; anchor: Anchor }
  | { kind: "anchor"; anchor: Anchor }
  | { kind: "step"; anchor: Anchor; number?: number }
  | { kind: "file"; anchor: Anchor; change: Change }
  | { kind: "version"; anchor: Anchor; change: Change; laterPath?: string }
  | { kind: "unsealedFile"; change: Change }
  | More
  | { kind: "note" | "failure"; message: string };

export type Row = Content & {
  /** Stays the same across refreshes, so that VS Code keeps what is open and selected. */
  id: string;
  project: Project;
  parent: Row | undefined;
};

/** Where rows go: under a parent, or at the top of a view. */
export class Level {
  constructor(
    readonly project: Project,
    readonly parent?: Row,
  ) {}

  /** `key` tells a row from its siblings of the same kind. */
  row(content: Content, key = ""): Row {
    const { project, parent } = this;
    return { ...content, project, parent, id: `${parent?.id ?? project.realRoot}/${content.kind}:${key}` };
  }

  note(message: string): Row {
    return this.row({ kind: "note", message }, message);
  }

  failure(message: string): Row {
    return this.row({ kind: "failure", message });
  }

  /** A read that fails is shown as that, and never as an empty list. */
  async orFailure(read: () => Promise<Row[]>): Promise<Row[]> {
    try {
      return await read();
    } catch (error) {
      return [this.failure(messageOf(error))];
    }
  }
}
