// An empty home, a git project, one real agent and its mock model.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { networkInterfaces, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { AGENTS } from "./agents.js";
import { MockModel } from "./mock-model.js";

const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 240_000);

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "Run this through scripts/test-agents.");

/** Waits until `look` gives something, and returns that. */
export async function eventually(look, describe = () => look.toString()) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(250)) {
    const found = await look();
    if (found) return found;
  }
  assert.fail(`Never came true: ${await describe()}`);
}

export class World {
  /** A world that is cleared away after the test `t`. */
  static async create(t, name, ...setupFlags) {
    const world = new World(name);
    t.after(() => world.destroy());
    await world.model.start(world.agent.write("", "").tool);
    Object.assign(world.env, world.agent.env(world.model.url));
    for (const [path, content] of Object.entries(world.agent.files(world.model.url, world.project))) {
      fs.mkdirSync(dirname(join(world.home, path)), { recursive: true });
      fs.writeFileSync(join(world.home, path), typeof content === "string" ? content : JSON.stringify(content));
    }
    if (world.agent.prepare) await world.ok(...world.agent.prepare(world.model.url));
    await world.ok("git", "init", "-q", "-b", "main");
    const slugs = [world.slug, ...(world.agent.wiredWith ?? [])];
    await world.ok(process.env.FP, "setup", "--agents", slugs.join(), ...setupFlags);
    return world;
  }

  constructor(name) {
    this.agent = AGENTS[name];
    this.slug = this.agent.slug ?? name;
    this.model = new MockModel();
    this.top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "fp-agents-")));
    // The space is there to try the quoting of each hook's command.
    this.home = join(this.top, "my home");
    this.project = join(this.top, "project");
    for (const folder of ["my home", "project", "tmp"]) fs.mkdirSync(join(this.top, folder));
    const programs = join(process.env.AGENTS, this.agent.installedIn ?? "node_modules/.bin");
    const path = [programs, join(this.home, ".local/bin"), dirname(process.execPath), "/usr/bin", "/bin"];
    this.env = {
      HOME: this.home,
      PATH: path.join(":"),
      TMPDIR: join(this.top, "tmp"),
      TERM: "xterm-256color",
      LANG: "C.UTF-8",
      SHELL: "/bin/bash",
    };
  }

  async destroy() {
    if (this.hasTerminal) await this.tmux("kill-server");
    this.stopDaemons();
    this.model.stop();
    await fs.promises.rm(this.top, { recursive: true, force: true, maxRetries: 10 });
  }

  /** Ends the services that its agent has left running, which are the processes with its home. */
  stopDaemons() {
    for (const pid of fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
      try {
        const variables = fs.readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
        if (variables.includes(`HOME=${this.home}`)) process.kill(Number(pid), "SIGKILL");
      } catch {
        // It has gone by itself.
      }
    }
  }

  async run(program, ...args) {
    const options = { cwd: this.project, env: this.env, stdio: ["ignore", "pipe", "pipe"], timeout: PATIENCE_MS };
    const child = spawn(program, args, options);
    const [stdout, stderr, [code, signal]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, "close"),
    ]);
    assert.ok(!child.killed && !signal, `${program} did not end by itself\n${stdout}${stderr}`);
    return { stdout, stderr, code };
  }

  async ok(program, ...args) {
    const { stdout, stderr, code } = await this.run(program, ...args);
    assert.equal(code, 0, `${program} ${args.join(" ")}\n${stdout}${stderr}`);
    return stdout;
  }

  fp(...args) {
    return this.ok("fp", ...args);
  }

  /** One headless turn in which the model does `script`; in `session` if given, else in a new one. */
  async turn(prompt, script, session) {
    this.model.script = script;
    if (session && this.agent.resumed) return this.turnInTerminal(prompt, session);
    const args = session ? this.agent.again(session, prompt) : this.agent.headless(prompt);
    return this.run(...this.agent.program, ...args);
  }

  async turnInTerminal(prompt, session) {
    if (!this.hasTerminal) await this.converse(...this.agent.program, ...this.agent.resumed(session));
    const ended = join(this.top, "ended");
    fs.rmSync(ended, { force: true });
    await this.type(prompt);
    await eventually(
      () => fs.existsSync(ended),
      () => this.screen(),
    );
    await sleep(500);
    return { stdout: await this.screen(), stderr: "" };
  }

  /** A tool call that writes `name` in the project. */
  writes(name) {
    return this.agent.write(join(this.project, name), `${name}\n`);
  }

  /** The project's files. */
  files() {
    return fs
      .readdirSync(this.project)
      .filter((name) => !name.startsWith("."))
      .sort();
  }

  /** The anchors, oldest first. */
  async anchors() {
    return JSON.parse(await this.fp("_timeline"))
      .rows.slice(1)
      .reverse();
  }

  /** Each anchor as `speedster: title: changes`. */
  async history() {
    const describe = async ({ id, agent, subject }) => {
      const changes = (await this.fp("_files", id)).trim().replace(/\s+/g, " ");
      return agent === "human" ? `human: ${changes}` : `${agent}: ${subject}: ${changes}`;
    };
    return Promise.all((await this.anchors()).map(describe));
  }

  /** The session of the newest anchor. */
  async session() {
    return (await this.anchors()).at(-1).session;
  }

  async openTurns() {
    return JSON.parse(await this.fp("status", "--json")).openTurns;
  }

  /** The agent's row of `fp check`. */
  async checked() {
    const { agents } = JSON.parse((await this.run("fp", "check", "--json")).stdout);
    return agents.find((agent) => agent.slug === this.slug);
  }

  tmux(...args) {
    return this.run("tmux", "-S", join(this.top, "tmux"), ...args);
  }

  /** Starts `command` in a terminal. */
  async openTerminal(...command) {
    this.hasTerminal = true;
    await this.tmux("new-session", "-d", "-x", "160", "-y", "50", "env", ...command);
  }

  /** Starts the agent in a terminal, and waits until it takes a prompt. */
  async converse(...command) {
    const { dialog, ready } = this.agent.terminal;
    await this.openTerminal(...command);
    if (dialog) {
      await this.sees(dialog.shows);
      await this.press(...dialog.keys);
    }
    await this.sees(ready);
  }

  /** Waits until the model has had `count` requests. */
  asked(count) {
    return eventually(
      () => this.model.requests.length >= count,
      () => this.screen(),
    );
  }

  async screen() {
    return (await this.tmux("capture-pane", "-p")).stdout;
  }

  sees(pattern) {
    return eventually(
      async () => pattern.test(await this.screen()),
      async () => `${pattern} on\n${await this.screen()}`,
    );
  }

  /** Types a line, and sends it once it shows. */
  async type(line) {
    await this.tmux("send-keys", "-l", line);
    await this.sees(new RegExp(line));
    await this.press("Enter");
  }

  async press(...keys) {
    for (const key of keys) {
      // Agents ignore a key that comes hard on a dialog, or take it as part of a paste.
      await sleep(1500);
      await this.tmux("send-keys", key);
    }
  }
}
