// An empty home, a project, and `fp mcp` behind the official client.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

assert.ok(process.env.FP, "Run this through scripts/test-mcp.");

export class World {
  #clients = [];

  /** A world that is cleared away after the test `t`. */
  constructor(t) {
    const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "fp-mcp-")));
    [this.home, this.project] = [join(top, "home"), join(top, "project")];
    for (const folder of [this.home, this.project]) fs.mkdirSync(folder);
    this.env = { HOME: this.home, PATH: "" };
    t.after(async () => {
      await Promise.all(this.#clients.map((client) => client.close()));
      fs.rmSync(top, { recursive: true, force: true, maxRetries: 10 });
    });
  }

  async connect({ name = "test-agent", cwd = this.project, mode = "legacy", launcher = false } = {}) {
    const client = new Client({ name, version: "1" }, { versionNegotiation: { mode } });
    this.#clients.push(client);
    const [command, ...args] = [...(launcher ? ["/bin/sh", "-c", '"$@"; exit', "sh"] : []), process.env.FP, "mcp"];
    await client.connect(new StdioClientTransport({ command, args, cwd, env: this.env }));
    return new Agent(client);
  }

  fp(args, { input, env } = {}) {
    const options = { cwd: this.project, env: { ...this.env, ...env }, input, encoding: "utf8", stdio: "pipe" };
    return execFileSync(process.env.FP, args, options);
  }

  hook(speedster, phase, payload, env) {
    const input = JSON.stringify({ cwd: this.project, ...payload });
    return this.fp(["hook", "--speedster", speedster, "--phase", phase], { input, env });
  }

  write(path, content) {
    fs.mkdirSync(dirname(join(this.project, path)), { recursive: true });
    fs.writeFileSync(join(this.project, path), content);
  }

  read(path) {
    return fs.readFileSync(join(this.project, path), "utf8");
  }

  /** Writes `files`, seals them as the person, and returns the anchor's id. */
  seal(title, files, ...flags) {
    for (const [path, content] of Object.entries(files)) this.write(path, content);
    return JSON.parse(this.fp(["anchor", "--json", "-m", title, ...flags])).anchor.id;
  }

  /** Every anchor as `speedster session: title`, oldest first. */
  history() {
    const { anchors } = JSON.parse(this.fp(["log", "--all", "--json"]));
    return anchors.map(({ speedster, session, title }) => `${speedster} ${session}: ${title}`).reverse();
  }
}

class Agent {
  constructor(client) {
    this.client = client;
  }

  async #call(name, args, meta, isError) {
    const result = await this.client.callTool({ name, arguments: args, _meta: meta });
    const { text } = result.content[0];
    assert.equal(result.isError, isError, text);
    assert.ok(Buffer.byteLength(text) < 21_000, `${name} answered with ${text.length} characters`);
    if (result.structuredContent) assert.deepEqual(JSON.parse(text), result.structuredContent);
    return result.structuredContent ?? text;
  }

  /** The report or the text of a call that must succeed. */
  ok(name, args = {}, meta) {
    return this.#call(name, args, meta, false);
  }

  fails(name, args = {}, meta) {
    return this.#call(name, args, meta, true);
  }

  /** Gets a plan and carries it out. */
  async confirms(name, args, meta) {
    const { token } = await this.ok(name, args, meta);
    return this.ok(name, { ...args, token }, meta);
  }

  /** Every page of a text. */
  async pages(name, args, offset = 0) {
    const page = await this.ok(name, { ...args, offset });
    const cut = /\[Cut to fit.* offset: (\d+)\]$/.exec(page);
    return cut ? [page.slice(0, cut.index), ...(await this.pages(name, args, Number(cut[1])))] : [page];
  }
}
