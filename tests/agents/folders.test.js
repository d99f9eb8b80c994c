// Claude Code in more than one project.
import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { eventually, World } from "./world.js";

/** A world, and the same as seen from a second repository with a committed file `f`. */
async function twoProjects(t) {
  const world = await World.create(t, "claude-code");
  const other = Object.create(world, { project: { value: join(world.top, "other") } });
  fs.mkdirSync(other.project);
  await other.ok("sh", "-c", "git init -q; echo 1 >f; git add f; git -c user.name=a -c user.email=a@b commit -qm a");
  return [world, other];
}

test("claude-code: an added folder gets a turn of its own, with the person's edits apart", async (t) => {
  const [world, other] = await twoProjects(t);
  const file = join(other.project, "f");
  fs.writeFileSync(file, "mine\n");
  world.agent = { ...world.agent, program: ["claude", `--add-dir=${other.project}`] };
  // The transcript, which lists the folder, is written while a real model thinks.
  const read = () => sleep(1000, { tool: "Read", input: { file_path: file } });
  await world.turn("edit both", [read, other.writes("f"), world.writes("a")]);
  fs.writeFileSync(join(other.project, "g"), "");
  await world.turn("clear up", [world.agent.shell("rm ../other/f ../other/g")], await world.session());

  assert.deepEqual(await world.history(), ["human: ", "claude-code: edit both: A a"]);
  assert.deepEqual(await other.history(), [
    "human: A f",
    "claude-code: edit both: M f",
    "human: A g",
    "claude-code: clear up: D f D g",
  ]);
  assert.equal(await other.fp("show", "@~3", "--", "f"), "mine\n");
});

test("claude-code: after /cd, turns are sealed in the new project, and the old ones can be resumed", async (t) => {
  const [world, other] = await twoProjects(t);
  await world.converse("claude");
  world.model.script = [world.writes("a")];
  await world.type("before");
  await eventually(async () => (await world.anchors()).length === 2);
  await world.type(`/cd ${other.project}`);
  await world.sees(/Yes, move here/);
  await world.press("Down", "Enter");
  await world.sees(/Moved to/);
  world.model.script = [world.agent.shell("mkdir sub && cd sub && touch b")];
  await world.type("after");
  await world.asked(4);
  await eventually(async () => (await other.openTurns()).length === 0);

  assert.deepEqual(await other.history(), ["human: A f", "claude-code: after: A sub/b"]);
  const { chat } = JSON.parse(await world.fp("timetravel", "before", "--chat-only", "--json"));
  await world.turn("go on", [], chat.session);
  assert.match(world.model.requests.at(-1), /before/);
  assert.doesNotMatch(world.model.requests.at(-1), /mkdir sub/);
});
