import assert from "node:assert/strict";
import { test } from "node:test";

import { World } from "./world.js";

const PROMPTS = ["the apple turn", "the banana turn", "the cherry turn"];

/** The prompts that the model saw in its latest request. */
const remembered = (world) => PROMPTS.filter((prompt) => world.model.requests.at(-1).includes(prompt));

for (const slug of ["claude-code", "codex", "gemini", "opencode", "opencode-2", "kilo"]) {
  test(`${slug}: timetravel --chat takes the conversation back to a turn`, async (t) => {
    const world = await World.create(t, slug);
    await world.turn(PROMPTS[0], [world.writes("apple")]);
    const original = await world.session();
    await world.turn(PROMPTS[1], [world.writes("banana")], original);
    await world.turn(PROMPTS[2], [world.writes("cherry")], original);

    const printed = await world.fp("timetravel", PROMPTS[0], "--chat", "--yes");
    assert.deepEqual(world.files(), ["apple"]);
    await world.converse(.../^To resume it: (.*)$/m.exec(printed)[1].split(" "));
    const asked = world.model.requests.length;
    await world.type("carry on");
    await world.asked(asked + 1);
    assert.deepEqual(remembered(world), [PROMPTS[0]]);
    assert.match(world.model.requests.at(-1), /All done/);
    assert.doesNotMatch(world.model.requests.at(-1), /banana|cherry|no longer as you left/);

    const { chat } = JSON.parse(await world.fp("timetravel", PROMPTS[1], "--chat-only", "--json"));
    await world.turn("and on", [], chat.session);
    assert.deepEqual(remembered(world), PROMPTS.slice(0, 2));
    assert.match(world.model.requests.at(-1), /banana \(deleted\)/);
    await world.turn("still here", [], original);
    assert.deepEqual(remembered(world), PROMPTS);
  });

  test(`${slug}: a session that is gone stops the timetravel`, async (t) => {
    const world = await World.create(t, slug);
    await world.turn(PROMPTS[0], [world.writes("apple")]);
    await world.turn(PROMPTS[1], [world.writes("banana")], await world.session());
    world.stopDaemons();
    await world.ok("sh", "-c", "cd && rm -rf .claude/projects .codex/sessions .gemini/tmp .local/share");
    const { code, stderr } = await world.run("fp", "timetravel", "@-", "--chat", "--yes");
    assert.match(stderr, /cannot be forked: .*Nothing was changed/);
    assert.deepEqual([code, world.files()], [1, ["apple", "banana"]]);
  });
}
