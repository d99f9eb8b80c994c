// Native faces for `fp setup` and `fp check`, which do all the reading and writing of configs.

import { homedir } from "node:os";
import * as vscode from "vscode";

import type { Fp } from "../fp";
import { inform, withProgress } from "../notify";
import { count, flowing, inertLines, when, withoutIcons } from "../text";
import type { Workspace } from "../projects/workspace";

const OFFERED = "offeredSetup";

const STATES = {
  wired: "wired",
  unsupported: "unsupported version",
  silent: "hooks do not run",
  partial: "partial",
  stale: "stale binary path",
  jjckpt: "jjckpt hooks still active",
  "not-wired": "not wired",
};

interface Agent {
  slug: string;
  name: string;
  detected: boolean;
  declined: boolean;
  state: keyof typeof STATES;
  lastTurnMs: number | null;
  todo: string[];
}

interface CheckReport {
  binary: { path: string; version: string | null; todo: string[] };
  path: { folder: string; active: boolean; arranged: boolean; todo: string[] };
  excludes: { path: string; present: boolean; todo: string[] };
  store: { root: string; anchors: number; off: boolean; todo: string[] } | null;
  agents: Agent[];
}

interface SetupReport {
  changes: { path: string; outcome: string; reason: string | null }[];
  todo: string[];
}

function describe({ state, declined, detected, lastTurnMs }: Agent): string {
  if (state === "not-wired" && declined) return "declined";
  if (state === "not-wired" && !detected) return "not installed";
  if (lastTurnMs) return `${STATES[state]}; last turn ${when(lastTurnMs)}`;
  return state === "wired" ? "wired, but has never called" : STATES[state];
}

function isWorking({ state, lastTurnMs }: Agent): boolean {
  return state === "wired" && Boolean(lastTurnMs);
}

function hasHooks({ state, declined }: Agent): boolean {
  return !declined && state !== "not-wired" && state !== "jjckpt";
}

export class Setup {
  constructor(
    private readonly fp: Fp,
    private readonly workspace: Workspace,
    private readonly memory: vscode.Memento,
  ) {}

  private report(folder = homedir()): Thenable<CheckReport> {
    return withProgress("Checking Flashpoint's setup", () => this.fp.report<CheckReport>(folder, ["check"]));
  }

  /** The first run's toast, unless setup has been run already. */
  async offerOnce(): Promise<void> {
    if (this.memory.get(OFFERED)) return;
    const { agents } = await this.report();
    await this.memory.update(OFFERED, true);
    if (agents.some(hasHooks)) return;
    inform("Flashpoint can seal a safe point after every turn of your coding agents.", {
      title: "Set Up",
      command: "flashpoint.setup",
    });
  }

  async run(): Promise<void> {
    const { agents } = await this.report();
    const items = agents.map((agent) => ({
      label: agent.name,
      description: describe(agent),
      picked: hasHooks(agent) || (agent.detected && !agent.declined),
      agent,
    }));
    const picked = await vscode.window.showQuickPick(items, {
      title: "Seal the turns of which agents?",
      placeHolder: "Adds hooks and git excludes, and puts fp on PATH",
      canPickMany: true,
      ignoreFocusOut: true,
    });
    if (!picked) return;
    const wanted = picked.map(({ agent }) => agent);
    // Unticking an agent that was never wired declines it, so that it is not offered again.
    const unwanted = items.filter((item) => item.picked && !wanted.includes(item.agent)).map(({ agent }) => agent);

    const reports: SetupReport[] = [];
    const said: string[] = [];
    for (const [chosen, flag, verb] of [
      [unwanted, "--remove", "Left out"],
      [wanted, "--yes", "Wired"],
    ] as const) {
      if (chosen.length === 0) continue;
      const args = ["setup", "--agents", chosen.map(({ slug }) => slug).join(), flag];
      reports.push(await withProgress("Setting up Flashpoint", () => this.fp.report<SetupReport>(homedir(), args)));
      said.push(`${verb} ${chosen.map(({ name }) => name).join(", ")}.`);
    }

    const todo = reports.flatMap((report) => report.todo);
    const leftAlone = reports.flatMap(({ changes }) => changes.filter(({ outcome }) => outcome === "left-alone"));
    if (leftAlone.length > 0) {
      const reasons = leftAlone.map(({ path, reason }) => `${path}: ${reason ?? ""}`);
      const detail = inertLines([...reasons, "Mend this, then run Setup again.", ...todo].join("\n\n"));
      await vscode.window.showErrorMessage(`Setup left ${count(leftAlone.length, "file")} alone.`, {
        modal: true,
        detail,
      });
    } else {
      inform([...said, ...todo].join(" ") || "No agent was ticked, so nothing was changed.");
    }
  }

  async check(): Promise<void> {
    const project = this.workspace.active ?? this.workspace.projects[0];
    const { binary, path, excludes, store, agents } = await this.report(project?.root);
    const row = (name: string, state: string, todo: string[], inUse = true) => ({
      label: `$(${todo.length > 0 ? "warning" : inUse ? "check" : "dash"}) ${name}`,
      description: withoutIcons(state),
      detail: withoutIcons(flowing(todo.join(" "))),
      name,
      todo,
    });
    const onPath = path.active || path.arranged;
    const rows = [
      row("fp", `${binary.version ?? "missing"} at ${binary.path}`, binary.todo),
      row("PATH", `${path.folder} is ${onPath ? "" : "not "}on PATH`, path.todo, onPath),
      row("Git excludes", `${excludes.present ? "in" : "missing from"} ${excludes.path}`, excludes.todo),
      ...(store
        ? [
            row(
              "Project",
              `${count(store.anchors, "anchor")} in ${store.root}${store.off ? "; hooks are off" : ""}`,
              store.todo,
              !store.off,
            ),
          ]
        : []),
      ...agents.map((agent) => row(agent.name, describe(agent), agent.todo, isWorking(agent))),
    ];
    const amiss = rows.filter(({ todo }) => todo.length > 0);
    const fine = rows.filter((candidate) => !amiss.includes(candidate));
    const title =
      amiss.length > 0
        ? `Flashpoint: ${count(amiss.length, "thing")} to attend to`
        : "Flashpoint: nothing needs attention";
    const picked = await vscode.window.showQuickPick([...amiss, ...fine], { title });
    if (!picked || picked.todo.length === 0) return;
    // A row has room for one line only.
    const options = { modal: true, detail: inertLines(picked.todo.join("\n\n")) };
    if (await vscode.window.showWarningMessage(`${picked.name} needs attention.`, options, "Run Setup"))
      await this.run();
  }
}
