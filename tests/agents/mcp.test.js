import assert from "node:assert/strict";
import { test } from "node:test";

import { World } from "./world.js";

// How each agent's model names a tool of fp's, and the options that let it be used unasked.
const MCP = {
  "claude-code": { call: (name) => ({ tool: `mcp__fp__${name}` }), allow: ["--allowedTools=mcp__fp"] },
  codex: { call: (name) => ({ tool: name, namespace: "mcp__fp" }), allow: [] },
  gemini: { call: (name) => ({ tool: `mcp_fp_${name}` }), allow: ["--allowed-tools=mcp_fp_*"] },
  opencode: { call: (name) => ({ tool: `fp_${name}` }), allow: [] },
  "copilot-cli": { call: (name) => ({ tool: `fp-${name}` }), allow: ["--allow-tool=fp"] },
};

for (const [slug, { call, allow }] of Object.entries(MCP)) {
  test(`${slug} seals and goes back through MCP, inside its own turn`, async (t) => {
    const world = await World.create(t, slug, "--mcp");
    world.agent = { ...world.agent, program: [...world.agent.program, ...allow] };
    const token = () => /token\W+([0-9a-f]{20})/.exec(world.model.requests.at(-1))?.[1];
    await world.turn("try it", [
      world.writes("a"),
      { ...call("anchor"), input: { title: "tried", todo: ["more"] } },
      { ...call("timetravel"), input: { anchor: "@-" } },
      () => ({ ...call("timetravel"), input: { anchor: "@-", token: token() } }),
    ]);
    assert.deepEqual(await world.history(), ["human: ", `${slug}: tried: A a`]);
    assert.deepEqual(world.files(), []);
    const [tried] = JSON.parse(await world.fp("log", "--json")).anchors;
    assert.deepEqual([tried.prompt.includes("try it"), tried.notes], [true, [{ kind: "todo", text: "more" }]]);
  });
}
