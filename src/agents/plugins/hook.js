// Written by `fp setup`, which replaces this file. It reports each turn to `fp hook`.
import { spawn, spawnSync } from "node:child_process";

// prettier-ignore
const SETTINGS = {"binary":"fp","speedster":"agent","steps":true};
const TIMEOUT_MS = 30_000;

/**
 * @typedef {"pre" | "step" | "post"} Phase
 * @typedef {{ block?: string, warning?: string, context?: string }} Answer
 */

/** @param {Phase} phase */
const argumentsFor = (phase) => ["hook", "--speedster", SETTINGS.speedster, "--phase", phase];

/** @param {object} payload */
const inputFor = (payload) => JSON.stringify({ pid: process.pid, ...payload });

/** @type {(phase: Phase, output: string, error?: Error) => Answer} */
const answerOf = (phase, output, error) => {
  if (error) return phase === "pre" ? { warning: `fp did not run, see \`fp check\`: ${error.message}` } : {};
  try {
    const { reason, systemMessage, hookSpecificOutput } = JSON.parse(output);
    return { block: reason, warning: systemMessage, context: hookSpecificOutput?.additionalContext };
  } catch {
    return {};
  }
};

/**
 * Never fails. fp goes on to the end even if the agent exits or is interrupted meanwhile.
 * @type {(phase: Phase, payload: object, env?: NodeJS.ProcessEnv) => Promise<Answer>}
 */
export const hook = (phase, payload, env = process.env) =>
  new Promise((resolve, reject) => {
    // After a failed start, the timer of `timeout` would keep the agent from exiting.
    const options = {
      env,
      signal: AbortSignal.timeout(TIMEOUT_MS),
      detached: process.platform !== "win32",
      windowsHide: true,
    };
    const child = spawn(SETTINGS.binary, argumentsFor(phase), { ...options, stdio: ["pipe", "pipe", "ignore"] });
    let output = "";
    child.on("error", reject).on("close", () => resolve(output));
    child.stdout.setEncoding("utf8").on("data", (text) => (output += text));
    child.stdin.on("error", () => {}).end(inputFor(payload));
  }).then(
    (output) => answerOf(phase, output),
    (error) => answerOf(phase, "", error),
  );

/**
 * For an agent that exits without waiting for its last event.
 * @type {(phase: Phase, payload: object) => Answer}
 */
export const hookSync = (phase, payload) => {
  const options = { input: inputFor(payload), timeout: TIMEOUT_MS, windowsHide: true };
  const run = spawnSync(SETTINGS.binary, argumentsFor(phase), options);
  return answerOf(phase, String(run.stdout), run.error);
};

/**
 * A step's part of the payload, if the tool calls for one. It leaves out file contents, which could be more than a
 * hook takes.
 * @type {(tool: string, input: unknown, readOnlyTools: string[]) => object | undefined}
 */
export const stepOf = (tool, input, readOnlyTools) => {
  if (!SETTINGS.steps || readOnlyTools.includes(tool)) return undefined;
  const { command, filePath, path, patchText } = Object(input);
  const headings = typeof patchText === "string" ? patchText.match(/^\*\*\* .*/gm) : null;
  return { tool_name: tool, tool_input: { command, filePath, path, patchText: headings?.join("\n") } };
};
