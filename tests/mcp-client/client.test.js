import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { World } from "./world.js";

const STALE = /token does not fit, so nothing was changed/;
const numbered = (count, name) => Array.from({ length: count }, (_, n) => name(n));

function twoAnchors(t) {
  const world = new World(t);
  world.seal("one", { "a.txt": "one\n" });
  world.seal("two", { "a.txt": "two\n" });
  return world;
}

for (const mode of ["legacy", { pin: "2026-07-28" }]) {
  test(`lists and calls every tool (${mode.pin ?? "with the handshake"})`, async (t) => {
    const world = new World(t);
    const agent = await world.connect({ mode });
    const { tools } = await agent.client.listTools();
    const hints = tools.map(({ name, annotations }) => [name, annotations.readOnlyHint, annotations.destructiveHint]);
    assert.deepEqual(hints, [
      ["status", true, false],
      ["log", true, false],
      ["diff", true, false],
      ["show", true, false],
      ["anchor", false, false],
      ["handoff", true, false],
      ["timetravel", false, true],
      ["revert", false, true],
      ["apply", false, true],
    ]);
    for (const { name, description, inputSchema } of tools) {
      assert.ok(description, name);
      for (const [key, property] of Object.entries(inputSchema.properties)) {
        assert.ok(property.description && typeof property.type === "string", `${name}.${key}`);
      }
    }

    assert.match((await agent.ok("status")).next, /no anchors yet/);
    for (const tool of ["log", "diff", "handoff"]) assert.match(await agent.fails(tool), /no anchors/);
    assert.match(await agent.fails("timetravel", { anchor: "@" }), /no anchors/);
    assert.deepEqual(fs.readdirSync(world.project), []);

    world.write("a.txt", "one\n");
    const first = (await agent.ok("anchor", { title: "one" })).anchor.id;
    world.write("a.txt", "two\n");
    assert.deepEqual((await agent.ok("status")).unsealed, [{ status: "M", path: "a.txt", kind: "file" }]);
    assert.equal(await agent.ok("diff"), world.fp(["diff"]));
    await agent.ok("anchor", { title: "two", todo: ["add b"], decisions: ["plain text"], task: "T-1" });
    world.write("b.txt", "b\n");
    await agent.ok("anchor", { title: "three" });

    const [filed, ...others] = (await agent.ok("log", { task: "T-1" })).anchors;
    assert.deepEqual(others, []);
    assert.deepEqual(filed.notes, [
      { kind: "todo", text: "add b" },
      { kind: "decision", text: "plain text" },
    ]);
    assert.equal(await agent.ok("diff", { anchor: first, to: "@", stat: true }), "M a.txt +1 -1\nA b.txt +1 -0\n");
    assert.match(await agent.ok("handoff"), /## To do\n\n- `\w+`: add b\n/);

    await agent.confirms("revert", { anchor: "two" });
    assert.deepEqual([world.read("a.txt"), world.read("b.txt")], ["one\n", "b\n"]);
    await agent.confirms("timetravel", { anchor: "two" });
    assert.deepEqual([world.read("a.txt"), fs.existsSync(join(world.project, "b.txt"))], ["two\n", false]);
    const titles = ["one", "two", "three", 'Revert "two"'];
    assert.deepEqual(
      world.history(),
      titles.map((title) => `test-agent test-agent: ${title}`),
    );
  });
}

test("a plan changes nothing, and its token outlives the server", async (t) => {
  const world = twoAnchors(t);
  world.write("a.txt", "unsealed\n");
  const tip = world.fp(["_tip"]);
  const plan = await (await world.connect()).ok("timetravel", { anchor: "@-" });
  assert.deepEqual([plan.applied, plan.counts], [false, { added: 0, modified: 1, deleted: 0 }]);
  assert.deepEqual([world.read("a.txt"), world.fp(["_tip"])], ["unsealed\n", tip]);

  const agent = await world.connect();
  const done = await agent.ok("timetravel", { anchor: "one", token: plan.token });
  assert.deepEqual([done.applied, world.read("a.txt")], [true, "one\n"]);
  assert.match(await agent.fails("timetravel", { anchor: "one", token: plan.token }), STALE);
  await agent.confirms("timetravel", { anchor: done.returnTo });
  assert.equal(world.read("a.txt"), "unsealed\n");
});

const OUTGROWN = {
  "other bytes of the same length": (world) => world.write("a.txt", "TWO\n"),
  "a new file": (world) => world.write("new.txt", "new\n"),
  "another mode": (world) => fs.chmodSync(join(world.project, "a.txt"), 0o755),
  "a new anchor that moves @-": (world) => world.seal("three", { "a.txt": "three\n" }),
};
for (const [name, outgrow] of Object.entries(OUTGROWN)) {
  test(`a plan is refused after ${name}`, async (t) => {
    const world = twoAnchors(t);
    const agent = await world.connect();
    const { token } = await agent.ok("timetravel", { anchor: "@-" });
    outgrow(world);
    const state = () => [world.read("a.txt"), fs.readdirSync(world.project), world.fp(["_tip"])];
    const before = state();
    assert.match(await agent.fails("timetravel", { anchor: "@-", token }), STALE);
    assert.deepEqual(state(), before);
  });
}

test("a token fits only its own plan, once", async (t) => {
  const world = twoAnchors(t);
  const agent = await world.connect();
  const { token } = await agent.ok("revert", { anchor: "two" });
  assert.match(await agent.fails("timetravel", { anchor: "one", token }), STALE);
  assert.match(await agent.fails("revert", { anchor: "two", markers: true, token }), STALE);
  assert.match(await agent.fails("revert", { anchor: "two", token: "yes" }), STALE);
  assert.equal(world.read("a.txt"), "two\n");

  // A revert does not touch this file, so its plan stands.
  world.write("other.txt", "other\n");
  const call = () => agent.client.callTool({ name: "revert", arguments: { anchor: "two", token } });
  const results = await Promise.all([call(), call()]);
  assert.deepEqual(results.map((result) => result.isError).sort(), [false, true]);
  assert.deepEqual([world.read("a.txt"), world.read("other.txt")], ["one\n", "other\n"]);
});

test("an agent finds a turn, reads it, and brings part of it over from another timeline", async (t) => {
  const world = twoAnchors(t);
  const agent = await world.connect();
  world.seal("three", { "b.txt": "LIMIT\n", "c.txt": "c\n" }, "--speedster", "codex");
  const { anchors } = await agent.ok("log", { text: "limit", ignoreCase: true, since: "1 hour ago", stat: true });
  assert.deepEqual([anchors.length, anchors[0].files.map((file) => file.path)], [1, ["b.txt"]]);
  assert.match(await agent.ok("show", { anchor: "three" }), /added +b\.txt \+1/);
  assert.equal(await agent.ok("show", { anchor: "@~2", path: "a.txt" }), "one\n");
  assert.equal(await agent.ok("diff", { session: "last", stat: true }), "A b.txt +1 -0\nA c.txt +1 -0\n");

  await agent.confirms("timetravel", { anchor: "one" });
  const { hunks } = await agent.ok("apply", { anchor: "three", listHunks: true });
  await agent.confirms("apply", { anchor: "three", hunks: [hunks[0].id] });
  assert.deepEqual([world.read("b.txt"), fs.existsSync(join(world.project, "c.txt"))], ["LIMIT\n", false]);
  assert.match(await agent.fails("apply", { anchor: "three", hunk: "x" }), /unknown field `hunk`/);
});

test("a conflict gets no token, unless markers are asked for", async (t) => {
  const world = twoAnchors(t);
  world.seal("three", { "a.txt": "three\n" });
  const agent = await world.connect();
  const plan = await agent.fails("revert", { anchor: "two" });
  assert.deepEqual([plan.conflicts, plan.token], [["a.txt"], undefined]);
  const { token } = await agent.ok("revert", { anchor: "two", markers: true });
  assert.equal((await agent.fails("revert", { anchor: "two", markers: true, token })).applied, true);
  assert.match(world.read("a.txt"), /^<<<<<<</);
});

test("the caller's own turn is not in the way, and gets what it seals", async (t) => {
  const world = twoAnchors(t);
  const agent = await world.connect({ name: "claude-code", launcher: process.platform === "linux" });
  const turn = { session_id: "s1", prompt_id: "p1", prompt: "try it\nand go back" };
  world.hook("claude-code", "pre", turn, { CLAUDE_PID: String(process.pid) });
  world.write("a.txt", "try\n");
  assert.equal((await agent.ok("anchor", { title: "tried" })).anchor.prompt, turn.prompt);
  world.write("a.txt", "try harder\n");
  const { target } = await agent.confirms("timetravel", { anchor: "one" });
  const { yourTurn, openTurns } = await agent.ok("status");
  assert.deepEqual([yourTurn.session, openTurns], ["s1", []]);
  world.write("a.txt", "after\n");
  world.hook("claude-code", "post", turn);
  const titles = ["tried", `Before timetravel to ${target.id}`, "try it"];
  assert.deepEqual(
    world.history().slice(2),
    titles.map((title) => `claude-code s1: ${title}`),
  );
});

const codexMeta = (session_id) => ({ "x-codex-turn-metadata": { session_id } });
const OTHERS = {
  "another speedster": { name: "gemini-cli-mcp-client", speedster: "codex" },
  "another session of Codex": { name: "codex-mcp-client", speedster: "codex", meta: codexMeta("mine") },
  "another Claude Code": { name: "claude-code", speedster: "claude-code" },
};
for (const [other, { name, speedster, meta }] of Object.entries(OTHERS)) {
  test(`the files do not change under ${other}`, async (t) => {
    const world = twoAnchors(t);
    const agent = await world.connect({ name });
    const theirs = spawn("cat");
    t.after(() => theirs.kill());
    const env = { CLAUDE_PID: String(theirs.pid) };
    const turn = { session_id: "theirs", prompt: "busy" };
    const plans = { timetravel: { anchor: "one" }, revert: { anchor: "two" } };
    for (const [tool, args] of Object.entries(plans)) args.token = (await agent.ok(tool, args, meta)).token;
    world.hook(speedster, "pre", turn, env);
    for (const [tool, args] of Object.entries(plans)) {
      assert.match(await agent.fails(tool, args, meta), /is mid-turn \("busy".*nothing was changed/);
    }
    assert.equal(world.read("a.txt"), "two\n");
    world.hook(speedster, "post", turn, env);
    await agent.ok("timetravel", plans.timetravel, meta);
    assert.equal(world.read("a.txt"), "one\n");
  });
}

test("a name finds the caller's turn only if no other session shares it", async (t) => {
  const world = twoAnchors(t);
  const agent = await world.connect({ name: "codex-mcp-client" });
  world.hook("codex", "pre", { session_id: "s1", turn_id: "t1", prompt: "first" });
  assert.equal((await agent.ok("status")).yourTurn.session, "s1");
  world.hook("codex", "pre", { session_id: "s2", turn_id: "t2", prompt: "second" });
  assert.equal((await agent.ok("timetravel", { anchor: "one" })).midTurn.length, 2);
  const { midTurn } = await agent.ok("timetravel", { anchor: "one" }, codexMeta("s2"));
  assert.deepEqual(
    midTurn.map((turn) => turn.session),
    ["s1"],
  );
});

test("long answers are paged or cut, and say so", async (t) => {
  const world = new World(t);
  world.seal("empty", {});
  const paths = numbered(400, (n) => `src/file-${n}.txt`);
  world.seal("many", Object.fromEntries(paths.map((path) => [path, `${path} é語\n`.repeat(10)])));
  const notes = (n) => ["--note", `${n} ${"long ".repeat(350)}`];
  const ids = numbered(24, (n) => world.seal(`turn ${n}`, { "n.txt": `${n}` }, ...notes(n)));
  const agent = await world.connect();

  const patch = await agent.pages("diff", { anchor: "many" });
  assert.ok(patch.length > 1);
  assert.equal(patch.join(""), world.fp(["diff", "many"]));
  const handoff = await agent.pages("handoff", {});
  assert.ok(handoff.length > 1);
  assert.equal(handoff.join("").match(/^### /gm).length, 26);

  const listed = [];
  for (let offset = 0; offset !== null;) {
    const page = await agent.ok("log", { grep: "turn", offset });
    listed.push(...page.anchors.map((anchor) => anchor.id));
    offset = page.nextOffset;
  }
  assert.deepEqual(listed.reverse(), ids);

  const plan = await agent.ok("timetravel", { anchor: "empty" });
  assert.deepEqual([plan.changes.length, plan.changesOmitted, plan.counts.deleted], [100, 301, 401]);
  world.write("minified.js", "語".repeat(100_000));
  assert.match(await agent.ok("diff"), /語… \[\d+ more bytes cut\]/);
});

test("bad arguments get an answer that the model can act on", async (t) => {
  const world = twoAnchors(t);
  const agent = await world.connect();
  assert.match(await agent.fails("timetravel"), /missing field `anchor`/);
  assert.match(await agent.fails("timetravel", { anchor: "one", path: "a.txt" }), /unknown field `path`/);
  assert.match(await agent.fails("timetravel", { anchor: "nowhere" }), /no anchor `nowhere`.*\nHint: /);
  assert.match(await agent.fails("diff", { paths: ["../home"] }), /outside the project/);
  assert.match(await agent.fails("diff", { since: true }), /`anchor`/);
  assert.match(await agent.fails("revert"), /either `anchor` or `session`/);
  assert.match(await agent.fails("anchor", { notes: [" "] }), /empty/);
  await assert.rejects(agent.client.callTool({ name: "forget", arguments: {} }), /No tool `forget`/);
  assert.equal((await agent.ok("log", { limit: null, task: "", wait_for_previous: true })).anchors.length, 2);
});

test("paths count from the root, wherever the server was started", async (t) => {
  const world = twoAnchors(t);
  world.seal("three", { "sub/a.txt": "sub\n" });
  const below = await world.connect({ cwd: join(world.project, "sub") });
  await below.confirms("timetravel", { anchor: "one", paths: ["a.txt"] });
  assert.deepEqual([world.read("a.txt"), world.read("sub/a.txt")], ["one\n", "sub\n"]);

  const atHome = await world.connect({ cwd: world.home });
  assert.match(await atHome.fails("anchor"), /Pass the project's folder as `project`/);
  assert.equal((await atHome.ok("status", { project: world.project })).root, world.project);
});
