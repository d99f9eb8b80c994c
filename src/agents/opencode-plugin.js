// Written by `fp setup`, which replaces this file. It reports each turn to `fp hook`.
import { spawnSync } from "node:child_process";

// prettier-ignore
const SETTINGS = {"binary":"fp","speedster":"opencode","steps":true};
const READ_ONLY_TOOLS = ["read", "grep", "glob", "list", "webfetch", "websearch", "todowrite"];

/**
 * @typedef {{ decision?: string, reason?: string, systemMessage?: string,
 *   hookSpecificOutput?: { additionalContext: string } }} Answer
 * @typedef {{ type: string, text?: string, synthetic?: boolean, id?: string,
 *   sessionID?: string, messageID?: string }} Part
 * @typedef {{ type: string, properties: { sessionID: string } }} AgentEvent
 * @typedef {Record<string, unknown> | null | undefined} ToolInput
 * @typedef {{ tui: { showToast(request: object): Promise<unknown> },
 *   session: { get(request: object): Promise<{ data?: { parentID?: string } }> } }} Client
 */

// Leaves out file contents, which could be more than a hook takes.
/** @param {ToolInput} args */
const commandAndPaths = (args) => {
  const { command, filePath, path, patchText } = args ?? {};
  const headings = typeof patchText === "string" ? patchText.match(/^\*\*\* .*/gm) : null;
  return { command, filePath, path, patchText: headings?.join("\n") };
};

// Every export is called as a plugin, so this is the only one.
/** @param {{ client: Client, directory: string }} agent */
export const Flashpoint = async ({ client, directory }) => {
  /** The first message of each session's running turn. @type {Map<string, string>} */
  const turns = new Map();
  /** The session that a person started, for each one seen. @type {Map<string, string>} */
  const roots = new Map();

  /** @type {(session: string) => Promise<string>} */
  const rootOf = async (session) => {
    if (!roots.has(session)) {
      const found = await client.session.get({ path: { id: session } }).catch(() => undefined);
      const parent = found?.data?.parentID;
      roots.set(session, parent ? await rootOf(parent) : session);
    }
    return roots.get(session) ?? session;
  };

  // A toast raised at once would be replaced by the error of a blocked prompt.
  /** @param {string} message */
  const toast = (message) => {
    const body = { message, variant: "warning" };
    setTimeout(() => client.tui.showToast({ body }).catch(() => {}), 500);
  };

  // Synchronous, because a headless run exits without waiting for its last event.
  /** @type {(phase: string, session: string, details?: object) => Answer} */
  const hook = (phase, session, details) => {
    const turn_id = turns.get(session);
    const payload = { session_id: session, turn_id, cwd: directory, pid: process.pid, ...details };
    const args = ["hook", "--speedster", SETTINGS.speedster, "--phase", phase];
    const input = JSON.stringify(payload);
    const run = spawnSync(SETTINGS.binary, args, { input, timeout: 30_000, windowsHide: true });
    if (run.error && phase === "pre") toast(`fp did not run, see \`fp check\`: ${run.error.message}`);
    try {
      /** @type {Answer} */
      const answer = JSON.parse(run.stdout.toString());
      if (answer.systemMessage) toast(answer.systemMessage);
      return answer;
    } catch {
      return {};
    }
  };

  return {
    /** @type {(input: { sessionID: string }, output: { message: { id: string }, parts: Part[] }) => Promise<void>} */
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if ((await rootOf(sessionID)) !== sessionID) return;
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const text = typed.map((part) => part.text).join("\n");
      // A headless run puts quotes around an argument that has spaces.
      const quoted = process.argv.includes("run") && /^"(.*)"$/s.exec(text);
      if (!turns.has(sessionID)) turns.set(sessionID, message.id);
      const answer = hook("pre", sessionID, { prompt: quoted ? quoted[1].replaceAll('\\"', '"') : text });
      if (answer.decision === "block" && answer.reason) {
        turns.delete(sessionID);
        toast(answer.reason);
        throw new Error(answer.reason);
      }
      const context = answer.hookSpecificOutput?.additionalContext;
      if (context) {
        const id = `${parts.at(-1)?.id ?? "prt_"}fp`;
        parts.push({ id, sessionID, messageID: message.id, type: "text", text: context, synthetic: true });
      }
    },

    /** @type {(input: { tool: string, sessionID: string, args: ToolInput }) => Promise<void>} */
    "tool.execute.after": async ({ tool, sessionID, args }) => {
      if (!SETTINGS.steps || READ_ONLY_TOOLS.includes(tool)) return;
      hook("step", await rootOf(sessionID), { tool_name: tool, tool_input: commandAndPaths(args) });
    },

    /** @type {(input: { sessionID?: string }, output: { env: Record<string, string> }) => Promise<void>} */
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.FP_SESSION_ID = await rootOf(sessionID);
    },

    /** @type {(input: { event: AgentEvent }) => Promise<void>} */
    event: async ({ event }) => {
      if (event.type !== "session.idle" || !turns.has(event.properties.sessionID)) return;
      hook("post", event.properties.sessionID);
      turns.delete(event.properties.sessionID);
    },
  };
};
