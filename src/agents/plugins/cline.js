import { hook, stepOf } from "./hook.js";

const READ_ONLY_TOOLS = ["read_files", "search_codebase", "fetch_web_content", "ask_question", "submit_and_exit"];
// Cline restarts a plugin whose hook takes three seconds.
const PATIENCE_MS = 2500;

/**
 * @typedef {{ role: string, content: { text?: string }[] }} Message
 * @typedef {{ runId?: string, parentAgentId?: string | null, messages: Message[] }} Snapshot
 * @typedef {{ session?: { sessionId?: string }, cwd?: string, workspaceInfo?: { rootPath: string } }} Context
 */

/** Each session has its own copy of this file. @type {Context} */
let context = {};
/** @type {string | undefined} */
let turn;
/** @type {string | undefined} */
let untold;
/** @type {string[]} */
const unshown = [];
/** @type {Promise<unknown>} */
let sealing = Promise.resolve();

/** @type {(phase: "pre" | "step" | "post", details?: object) => ReturnType<typeof hook>} */
const report = async (phase, details) => {
  const cwd = context.cwd ?? context.workspaceInfo?.rootPath;
  const payload = { session_id: context.session?.sessionId, turn_id: turn, cwd, ...details };
  // With this variable, fp would take the call for a command of another session's turn.
  const answered = hook(phase, payload, { ...process.env, CLINE_CONNECTOR_CLI_LAUNCH: undefined }).then((answer) => {
    if (answer.warning) unshown.push(answer.warning);
    untold = answer.context ?? untold;
    return answer;
  });
  sealing = Promise.all([sealing, answered]).then(() => {});
  return Promise.race([answered, new Promise((resolve) => setTimeout(resolve, PATIENCE_MS, {}).unref())]);
};

const tell = () => {
  const appendContext = untold;
  untold = undefined;
  return appendContext ? { appendContext } : undefined;
};

/** @param {Message[]} messages */
const promptIn = (messages) => {
  const parts = messages.findLast(({ role }) => role === "user")?.content ?? [];
  const text = parts.map((part) => part.text ?? "").join("\n");
  return /<user_(?:input|command)\b[^>]*>(.*)<\/user_(?:input|command)>/s.exec(text)?.[1] ?? text;
};

/** Cline takes commands and patches in several shapes. @type {(tool: string, input: unknown) => object} */
const inputOf = (tool, input) => {
  const fields = Object(input);
  if (tool === "apply_patch") return { patchText: fields.input ?? input };
  if (tool !== "run_commands") return fields;
  /** @param {unknown} command */
  const line = (command) => (typeof command === "string" ? command : [Object(command).command, Object(command).args]);
  const lines = [fields.commands ?? input].flat().map((command) => [line(command)].flat(2).join(" ").trim());
  return { command: lines.join("\n") };
};

export default {
  name: "fp",
  manifest: { capabilities: ["hooks", "messageBuilders"] },

  /** @type {(api: { registerMessageBuilder(builder: object): void }, given: Context) => void} */
  setup(api, given) {
    context = given;
    // A builder is given a minute, so the model waits here for an anchor that its hook could not wait for.
    api.registerMessageBuilder({
      name: "fp",
      build: (/** @type {unknown} */ messages) => sealing.then(() => messages),
    });
  },

  hooks: {
    /** @param {{ snapshot: Snapshot }} run */
    async beforeRun({ snapshot }) {
      if (snapshot.parentAgentId) return undefined;
      turn = snapshot.runId;
      const { block } = await report("pre", { prompt: promptIn(snapshot.messages) });
      if (!block) return tell();
      turn = undefined;
      unshown.push(block);
      return { stop: true, reason: block };
    },

    /** @param {{ snapshot: Snapshot, toolCall: { toolName: string, input: unknown } }} call */
    async afterTool({ snapshot, toolCall: { toolName, input } }) {
      const step = stepOf(toolName, inputOf(toolName, input), READ_ONLY_TOOLS);
      if (step) await report("step", { ...step, agent_id: snapshot.parentAgentId ?? undefined });
      return snapshot.parentAgentId ? undefined : tell();
    },

    /** @param {{ snapshot: Snapshot }} run */
    async afterRun({ snapshot }) {
      if (snapshot.parentAgentId || (snapshot.runId !== turn && turn)) return;
      if (turn) await report("post");
      // Its first error is all that Cline shows of a plugin. It turns off only one that fails five times in a row.
      if (unshown.length > 0) throw new Error(unshown.splice(0).join("\n").replace(/\.$/, ""));
    },
  },
};
