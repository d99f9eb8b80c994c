// The troubles of all open projects, and which alarms the user has heard or dismissed.

import type * as vscode from "vscode";

import type { Trouble } from "../shapes";
import type { Project } from "./project";

const GRAVEST_FIRST: Trouble["kind"][] = [
  "storeGone",
  "destroyed",
  "midRestore",
  "hookFailure",
  "unwired",
  "unknown",
  "hooksOff",
];

export interface ProjectTrouble {
  project: Project;
  trouble: Trouble;
}

/** By message. */
type Alarms = Record<string, "raised" | "dismissed" | undefined>;

export class Troubles {
  constructor(
    private readonly projects: () => Project[],
    private readonly memory: vscode.Memento,
  ) {}

  /** The gravest first. Wiring is the machine's and not a project's, so it is listed once. */
  get all(): ProjectTrouble[] {
    const all = this.projects().flatMap((project) =>
      (project.state?.troubles ?? [])
        .filter(({ message }) => this.alarms(project)[message] !== "dismissed")
        .map((trouble) => ({ project, trouble })),
    );
    return GRAVEST_FIRST.flatMap((kind) =>
      all.filter(({ trouble }) => trouble.kind === kind).slice(0, kind === "unwired" ? 1 : undefined),
    );
  }

  /** The alarms not raised before. One that is over is forgotten, so that it sounds again if it comes back. */
  takeNewAlarms(): ProjectTrouble[] {
    return this.projects().flatMap((project) => {
      if (!project.state) return [];
      const known = this.alarms(project);
      const troubles = project.state.troubles.filter(({ kind }) => kind === "destroyed");
      const alarms = Object.fromEntries(troubles.map(({ message }) => [message, known[message] ?? "raised"]));
      if (JSON.stringify(alarms) !== JSON.stringify(known)) void this.remember(project, alarms);
      return troubles.filter(({ message }) => !known[message]).map((trouble) => ({ project, trouble }));
    });
  }

  /** For a deletion that was wanted. */
  dismiss({ project, trouble }: ProjectTrouble): Thenable<void> {
    return this.remember(project, { ...this.alarms(project), [trouble.message]: "dismissed" });
  }

  private alarms({ realRoot }: Project): Alarms {
    return this.memory.get(`alarms ${realRoot}`, {});
  }

  private remember({ realRoot }: Project, alarms: Alarms): Thenable<void> {
    return this.memory.update(`alarms ${realRoot}`, alarms);
  }
}
