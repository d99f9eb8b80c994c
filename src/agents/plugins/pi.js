import { hook, stepOf } from "./hook.js";

const READ_ONLY_TOOLS = ["read", "grep", "find", "ls"];

/**
 * @typedef {{ cwd: string, hasUI: boolean, ui: { notify(message: string, level: string): void },
 *   sessionManager: { getSessionId(): string } }} Context
 * @typedef {{ text: string, source: string, streamingBehavior?: string, toolName: string, input: unknown }} PiEvent
 */

/** @param {{ on(event: string, handler: (event: PiEvent, context: Context) => unknown): void }} pi */
export default (pi) => {
  /** @type {string | undefined} */
  let turn;
  /** @type {string | undefined} */
  let untold;

  /** @type {(phase: "pre" | "step" | "post", context: Context, details?: object) => ReturnType<typeof hook>} */
  const report = async (phase, { cwd, hasUI, ui, sessionManager }, details) => {
    const answer = await hook(phase, { session_id: sessionManager.getSessionId(), turn_id: turn, cwd, ...details });
    const message = answer.block ?? answer.warning;
    if (message && hasUI) ui.notify(message, "warning");
    else if (message) console.error(message);
    untold = answer.context ?? untold;
    return answer;
  };

  pi.on("input", async ({ text, streamingBehavior }, context) => {
    if (!turn || !streamingBehavior) turn = crypto.randomUUID();
    if (!(await report("pre", context, { prompt: text })).block) return undefined;
    turn = undefined;
    return { action: "handled" };
  });

  pi.on("before_agent_start", () => {
    const content = untold;
    untold = undefined;
    return content ? { message: { customType: "fp", content, display: false } } : undefined;
  });

  // An extension can start a run with no input.
  pi.on("agent_start", async (_, context) => {
    if (turn) return;
    turn = crypto.randomUUID();
    await report("pre", context, { prompt: "Carried on without a prompt" });
  });

  pi.on("tool_result", async ({ toolName, input }, context) => {
    const step = stepOf(toolName, input, READ_ONLY_TOOLS);
    if (step) await report("step", context, step);
  });

  pi.on("agent_settled", async (_, context) => {
    const ending = report("post", context);
    turn = undefined;
    await ending;
  });

  pi.on("session_shutdown", async (_, context) => {
    if (turn) await report("post", context, { hook_event_name: "SessionEnd" });
  });
};
