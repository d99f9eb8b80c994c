import { hook, hookSync, stepOf } from "./hook.js";

const READ_ONLY_TOOLS = ["read", "grep", "glob", "list", "webfetch", "websearch", "todowrite", "question", "skill"];

/**
 * Finds the session that a person started, given a subagent's or itself.
 * @param {(session: string) => Promise<string | undefined>} parentOf
 */
const rootFinder = (parentOf) => {
  /** @type {Map<string, string>} */
  const roots = new Map();
  /** @type {(session: string) => Promise<string>} */
  const rootOf = async (session) => {
    if (!roots.has(session)) {
      const parent = await parentOf(session).catch(() => undefined);
      roots.set(session, parent ? await rootOf(parent) : session);
    }
    return roots.get(session) ?? session;
  };
  return rootOf;
};

/** A headless run puts quotes around an argument that has spaces. @param {string} text */
const unquoted = (text) => /^"((?:[^"]|\\")*)"\n?$/s.exec(text)?.[1].replaceAll('\\"', '"') ?? text;

/**
 * @typedef {{ type: string, text?: string, synthetic?: boolean, id?: string, sessionID?: string, messageID?: string,
 *   tool?: string, state?: { status: string, input: unknown } }} Part
 * @typedef {{ tui: { showToast(request: object): Promise<unknown> },
 *   session: { get(request: object): Promise<{ data?: { parentID?: string } }> } }} Client
 */

/** For opencode 1 and Kilo. @param {{ client: Client, directory: string }} agent */
const server = async ({ client, directory }) => {
  /** The first message of each session's running turn. @type {Map<string, string>} */
  const turns = new Map();
  const rootOf = rootFinder(async (id) => (await client.session.get({ path: { id } })).data?.parentID);

  /** @type {(phase: "pre" | "step" | "post", session: string, details?: object) => ReturnType<typeof hookSync>} */
  const report = (phase, session, details) => {
    const answer = hookSync(phase, { session_id: session, turn_id: turns.get(session), cwd: directory, ...details });
    const body = { message: answer.block ?? answer.warning, variant: "warning" };
    // A toast raised at once would be replaced by the error of a blocked prompt.
    if (body.message) setTimeout(() => client.tui.showToast({ body }).catch(() => {}), 500);
    return answer;
  };

  return {
    /** @type {(input: { sessionID: string }, output: { message: { id: string }, parts: Part[] }) => Promise<void>} */
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if ((await rootOf(sessionID)) !== sessionID) return;
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (!turns.has(sessionID)) turns.set(sessionID, message.id);
      const prompt = unquoted(typed.map((part) => part.text).join("\n"));
      const { block, context } = report("pre", sessionID, { prompt });
      if (block) {
        turns.delete(sessionID);
        throw new Error(block);
      }
      if (context) {
        const id = `${parts.at(-1)?.id ?? "prt_"}fp`;
        parts.push({ id, sessionID, messageID: message.id, type: "text", text: context, synthetic: true });
      }
    },

    /** @type {(input: { tool: string, sessionID: string, args: unknown }) => Promise<void>} */
    "tool.execute.after": async ({ tool, sessionID, args }) => {
      const step = stepOf(tool, args, READ_ONLY_TOOLS);
      if (step) report("step", await rootOf(sessionID), step);
    },

    /** @type {(input: { sessionID?: string }, output: { env: Record<string, string> }) => Promise<void>} */
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.FP_SESSION_ID = await rootOf(sessionID);
    },

    /** @type {(input: { event: { type: string, properties: { sessionID: string, part?: Part } } }) => Promise<void>} */
    event: async ({ event: { type, properties } }) => {
      if (type === "session.idle" && turns.has(properties.sessionID)) {
        report("post", properties.sessionID);
        turns.delete(properties.sessionID);
      }
      // A tool that has failed gets no `tool.execute.after`.
      const { tool, state, sessionID } = (type === "message.part.updated" && properties.part) || {};
      const step = tool && state?.status === "error" && stepOf(tool, state.input, READ_ONLY_TOOLS);
      const root = step && sessionID && (await rootOf(sessionID));
      if (root && turns.has(root)) report("step", root, step);
    },
  };
};

/**
 * @typedef {{ fpBlock?: string, fpUnseen?: boolean }} Marks
 * @typedef {{ sessionID: string, messageID: string, metadata?: Marks, prompt: { text: string },
 *   messages: { metadata?: Marks }[], tool: string, input: unknown }} HookEvent
 * @typedef {(name: string, handler: (event: HookEvent) => Promise<void>) => Promise<unknown>} Register
 * @typedef {{ location: { directory: string }, tool: { hook: Register },
 *   session: { hook: Register, get(request: object): Promise<{ parentID?: string }>,
 *     synthetic(request: object): Promise<unknown> },
 *   event: { subscribe(options: object): AsyncIterable<{ type: string, data: { sessionID: string } }> } }} Context
 */

/** For opencode 2, whose one service has a copy of this for each folder. @param {Context} agent */
const setup = async ({ location, session, tool, event }) => {
  // opencode 1 tries this too, with less.
  if (!session?.hook) return undefined;
  /** @type {Map<string, { id: string, isOpen: boolean, warnings: string[] }>} */
  const turns = new Map();
  const rootOf = rootFinder(async (sessionID) => (await session.get({ sessionID })).parentID);

  /** @type {(phase: "pre" | "step" | "post", root: string, details?: object) => ReturnType<typeof hook>} */
  const report = async (phase, root, details) => {
    const turn = turns.get(root);
    const answer = await hook(phase, { session_id: root, turn_id: turn?.id, cwd: location.directory, ...details });
    if (answer.warning) turn?.warnings.push(answer.warning);
    return answer;
  };

  /** @type {(sessionID: string, text: string, description: string, metadata: Marks) => Promise<unknown>} */
  const note = (sessionID, text, description, metadata) =>
    session.synthetic({ sessionID, text, description, metadata, resume: false }).catch(() => {});

  /** @param {string} root */
  const showWarnings = async (root) => {
    for (const text of turns.get(root)?.warnings.splice(0) ?? []) await note(root, text, text, { fpUnseen: true });
  };

  /** @type {(root: string, id: string, prompt: string) => Promise<string | undefined>} */
  const begin = async (root, id, prompt) => {
    if (!turns.get(root)?.isOpen) turns.set(root, { id, isOpen: true, warnings: [] });
    const { block, context } = await report("pre", root, { prompt });
    if (context) await note(root, context, "fp told the model which files were restored", { fpUnseen: false });
    await showWarnings(root);
    return block;
  };

  /** @param {string} root */
  const end = async (root) => {
    const turn = turns.get(root);
    if (!turn?.isOpen) return;
    turn.isOpen = false;
    await report("post", root);
  };

  await session.hook("prompt", async (sent) => {
    const { sessionID, messageID, prompt } = sent;
    const root = await rootOf(sessionID);
    if (root !== sessionID) {
      // Its commands will name this session.
      await hook("pre", { session_id: sessionID, agent_id: sessionID, parent_agent_id: root, cwd: location.directory });
      return;
    }
    const fpBlock = await begin(root, messageID, unquoted(prompt.text));
    if (!fpBlock) return;
    turns.delete(root);
    // An error thrown here would show only as a status 500.
    sent.metadata = { ...sent.metadata, fpBlock, fpUnseen: true };
  });

  await session.hook("context", async (request) => {
    const { sessionID, messages } = request;
    if (!turns.get(sessionID)?.isOpen && (await rootOf(sessionID)) === sessionID) {
      const block = messages.at(-1)?.metadata?.fpBlock;
      if (block) throw new Error(block);
      await begin(sessionID, crypto.randomUUID(), "Carried on without a prompt");
    }
    request.messages = messages.filter(({ metadata }) => !metadata?.fpUnseen);
  });

  await tool.hook("execute.after", async ({ tool, sessionID, input }) => {
    const step = stepOf(tool, input, READ_ONLY_TOOLS);
    if (step) await report("step", await rootOf(sessionID), step);
  });

  // Unlike the events, this is waited for, so the anchor is there when a headless run exits.
  await session.hook("experimental.idle", ({ sessionID }) => end(sessionID)).catch(() => {});

  const listening = new AbortController();
  const listen = async () => {
    for await (const { type, data } of event.subscribe({ signal: listening.signal })) {
      if (!/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) continue;
      end(data.sessionID).then(() => showWarnings(data.sessionID));
    }
  };
  listen().catch(() => {});
  return () => listening.abort();
};

export default { id: "fp", server, setup };
