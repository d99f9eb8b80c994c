import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { AGENTS } from "./agents.js";
import { MODEL_TITLE } from "./mock-model.js";
import { eventually, World } from "./world.js";

const TOLD = /no longer as you left them/g;
const HIDE_THE_REASON_WHEN_HEADLESS = ["codex", "opencode", "kilo", "qwen", "grok"];

for (const [name, agent] of Object.entries(AGENTS)) {
  const slug = agent.slug ?? name;
  describe(name, () => {
    test("turns are anchored with their steps, and the model hears of a timetravel once", async (t) => {
      const world = await World.create(t, name);
      await world.turn("add a file", [world.writes("scratch"), agent.shell("rm scratch; false"), world.writes("a")]);
      fs.writeFileSync(join(world.project, "mine"), "");
      const session = await world.session();
      await world.turn("add another", [world.writes("b")], session);
      assert.deepEqual(await world.history(), [
        "human: ",
        `${slug}: add a file: A a`,
        "human: A mine",
        `${slug}: add another: A b`,
      ]);
      const { steps } = JSON.parse(await world.fp("log", "--steps", "--json")).anchors[2];
      assert.equal(await world.fp("_show", steps.at(-1).id, "scratch"), "scratch\n");
      const store = join(world.project, ".jj/repo/store/.git");
      const trailers = execFileSync("git", ["--git-dir", store, "log", "--all", "--format=%B"], { env: world.env });
      assert.match(String(trailers), /^Fp-Tool: .*"command":"rm scratch; false"/m);
      if (slug !== "codex") assert.match(String(trailers), /^Fp-Tool: .*"paths":\["scratch"\]/m);
      assert.deepEqual(await world.openTurns(), []);
      assert.doesNotMatch(world.model.requests.at(-1), TOLD);

      await world.fp("timetravel", "@-", "--yes");
      // Some agents can be told only after a tool.
      await world.turn("go on", [agent.shell("true")], session);
      assert.match(world.model.requests.at(-1), /no longer as you left them[^"]*: b \(deleted\)/);
      await world.turn("and on", [agent.shell("true")], session);
      assert.ok((world.model.requests.at(-1).match(TOLD) ?? []).length <= 1);
      assert.equal(JSON.parse(await world.fp("status", "--json")).hookFailure, null);
      const { state, version, lastTurnMs } = await world.checked();
      assert.equal(state, "wired");
      assert.match(version, /^\d+\.\d+\.\d+$/);
      assert.ok(Date.now() - lastTurnMs < 60_000);
    });

    test("is blocked while another speedster is mid-turn, and goes through when asked again", async (t) => {
      const world = await World.create(t, name);
      await world.turn("add a file", [world.writes("a")]);
      const session = await world.session();
      const other = ["hook", "--speedster", "windsurf", "--phase", "pre"];
      execFileSync(process.env.FP, other, { cwd: world.project, env: world.env, input: "{}" });

      const asked = world.model.requests.length;
      const { stdout, stderr } = await world.turn("add another", [world.writes("b")], session);
      assert.deepEqual([world.model.requests.length, world.files()], [asked, ["a"]]);
      if (!HIDE_THE_REASON_WHEN_HEADLESS.includes(name)) assert.match(stdout + stderr, /windsurf is mid-turn/);
      await world.turn("add another", [world.writes("b")], session);
      assert.equal((await world.history()).at(-1), `${slug}: add another: A b`);
    });

    test("its own commands are part of its turn, and others wait for it", async (t) => {
      const world = await World.create(t, name);
      let refused;
      const meanwhile = async () => {
        refused = await world.run("fp", "timetravel", "@", "--yes");
        return agent.shell("fp anchor -m halfway && fp timetravel @ --yes && touch b");
      };
      await world.turn("add files", [world.writes("a"), meanwhile]);
      assert.match(refused.stderr, new RegExp(`${slug} is mid-turn`));
      assert.deepEqual((await world.history()).slice(1), [`${slug}: halfway: A a`, `${slug}: add files: A b`]);
    });

    if (agent.delegate) {
      test("a subagent is part of the turn", async (t) => {
        const world = await World.create(t, name);
        const job = [world.writes("a"), agent.shell("fp anchor -m child"), { say: "Child done." }];
        const subagent = [agent.delegate("the child's job"), ...job];
        await world.turn("add files", [...subagent, world.writes("b")]);
        assert.doesNotMatch(world.model.requests[1], /add files/);
        assert.deepEqual(await world.history(), ["human: ", `${slug}: child: A a`, `${slug}: add files: A b`]);
      });
    }

    if (agent.hasTitles !== false) {
      test("the model titles an anchor in the background", async (t) => {
        const world = await World.create(t, name, "--titles");
        await world.turn("add a file", [world.writes("a")]);
        const { id } = (await world.anchors()).at(-1);
        if (slug === "copilot-cli") {
          // Its hooks cannot see the provider, so fp asks no model; by hand, the provider is in sight.
          const { stderr } = await world.run("env", "-u", "COPILOT_PROVIDER_BASE_URL", "fp", "_title", id);
          assert.match(stderr, /cannot be asked/);
          await world.fp("_title", id);
        }
        await eventually(async () => (await world.anchors()).at(-1).subject === MODEL_TITLE);
        assert.deepEqual(await world.history(), ["human: ", `${slug}: ${MODEL_TITLE}: A a`]);
        assert.equal((await world.anchors()).at(-1).id, id);
        if (["opencode", "kilo", "pi"].includes(slug)) {
          const asked = world.model.everything.filter((body) => body.includes("Write a title for this"));
          const tools = asked.flatMap((body) => JSON.parse(body).tools ?? []).map((tool) => tool.function.name);
          assert.match(tools.join(), /^(skill)?$/);
        }
      });
    }

    test("setup --mcp offers fp's tools to the model", async (t) => {
      const world = await World.create(t, name, "--mcp");
      await world.turn("look around", [agent.shell("sleep 3")]);
      assert.match(world.model.requests.at(-1), /fp[_-]+timetravel|mcp__fp|fp \(\d+ tools/);
    });

    test("a missing binary neither blocks a prompt nor loops the model", async (t) => {
      const world = await World.create(t, name);
      fs.rmSync(join(world.home, ".local/bin/fp"));
      await world.turn("add a file", [world.writes("a")]);
      assert.deepEqual([world.model.requests.length, world.files()], [2, ["a"]]);
    });

    test("an API error leaves no turn open", async (t) => {
      const world = await World.create(t, name);
      await world.turn("add a file", [world.writes("a"), { fail: true }]);
      await world.fp("timetravel", "@-", "--yes");
      assert.deepEqual(await world.history(), ["human: ", `${slug}: add a file: A a`]);
    });

    test("an interrupt in the terminal, then going back, meets no warning", async (t) => {
      const world = await World.create(t, name);
      await world.converse(...agent.program);
      world.model.script = [world.writes("a"), () => new Promise(() => {})];
      await world.type("add a file");
      await world.asked(2);
      assert.equal((await world.openTurns()).length, 1);

      await world.press(...agent.terminal.interrupt);
      await eventually(
        async () => (await world.openTurns()).length === 0,
        () => world.screen(),
      );
      await world.fp("timetravel", "@-", "--yes");
      assert.deepEqual(await world.history(), ["human: ", `${slug}: add a file: A a`]);
      assert.deepEqual(world.files(), []);
      assert.deepEqual((await world.checked()).todo, []);
    });

    test("fp check tells a session that fp did not hear of from one without a prompt", async (t) => {
      const world = await World.create(t, name);
      await world.converse("FP_DISABLE=1", ...agent.program);
      assert.deepEqual((await world.checked()).todo, []);
      await world.type("unheard");
      await world.sees(/All done/);
      await eventually(async () => (await world.checked()).state === "silent");
    });
  });
}

test("cline: the model waits for an anchor that takes longer than a hook may", async (t) => {
  const world = await World.create(t, "cline");
  const binary = join(world.home, ".local/bin/fp");
  fs.rmSync(binary);
  fs.writeFileSync(binary, `#!/bin/sh\n[ "$5" = pre ] && sleep 6\nexec '${process.env.FP}' "$@"`, { mode: 0o755 });
  fs.writeFileSync(join(world.project, "mine"), "");
  await world.turn("clear up", [AGENTS.cline.shell("rm mine")]);
  assert.deepEqual(await world.history(), ["human: A mine", "cline: clear up: D mine"]);
});
