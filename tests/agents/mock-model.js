// A model that does as the test says, on the four wire formats that the agents speak.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

export const MODEL_TITLE = "A title from the model";

const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
const named = (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
const plain = (data) => `data: ${JSON.stringify(data)}\n\n`;

// Each takes `{ id, say }` or `{ id, tool, input }` and returns the body of an event stream.
const WIRES = {
  "/messages": ({ id, say, tool, input }) =>
    [
      {
        type: "message_start",
        message: { id: `msg_${id}`, type: "message", role: "assistant", model: "mock", content: [], usage },
      },
      {
        type: "content_block_start",
        index: 0,
        content_block: tool ? { type: "tool_use", id, name: tool, input: {} } : { type: "text", text: "" },
      },
      {
        type: "content_block_delta",
        index: 0,
        delta: tool
          ? { type: "input_json_delta", partial_json: JSON.stringify(input) }
          : { type: "text_delta", text: say },
      },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: tool ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ].map(named),

  "/responses": ({ id, say, tool, namespace, input }) =>
    [
      { type: "response.created", response: { id } },
      {
        type: "response.output_item.done",
        item: tool
          ? { type: "function_call", call_id: id, name: tool, namespace, arguments: JSON.stringify(input) }
          : { type: "message", id: `msg_${id}`, role: "assistant", content: [{ type: "output_text", text: say }] },
      },
      { type: "response.completed", response: { id, usage } },
    ].map(named),

  ":streamGenerateContent": ({ say, tool, input }) => {
    const part = tool ? { functionCall: { name: tool, args: input } } : { text: say };
    return [plain({ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] })];
  },

  "/chat/completions": ({ id, say, tool, input }) => {
    const call = { index: 0, id, type: "function", function: { name: tool, arguments: JSON.stringify(input) } };
    const chunk = (choice) =>
      plain({
        id,
        object: "chat.completion.chunk",
        created: 1,
        model: "mock",
        choices: [{ index: 0, delta: {}, ...choice }],
      });
    return [
      chunk({ delta: { role: "assistant", ...(tool ? { tool_calls: [call] } : { content: say }) } }),
      chunk({ finish_reason: tool ? "tool_calls" : "stop" }),
      "data: [DONE]\n\n",
    ];
  },
};

export class MockModel {
  /** The bodies of the requests that offered `tool`, which sets a turn apart from side requests. */
  requests = [];
  /** What to answer next: `{ tool, input }`, `{ say }`, `{ fail }`, or a function that promises one of them. */
  script = [];
  /** The bodies of all requests. */
  everything = [];
  #calls = 0;
  #server;

  async start(tool) {
    this.#server = createServer(async (request, response) => {
      const body = await text(request).catch(() => "");
      const path = request.url.split("?")[0];
      const wire = Object.entries(WIRES).find(([ending]) => path.endsWith(ending))?.[1];
      const answer = wire && (await this.#answer(body, tool));
      if (!answer || answer.fail) {
        response.writeHead(answer ? 400 : 404, { "content-type": "application/json" });
        response.end(JSON.stringify({ error: { type: "invalid_request_error", message: "mock failure" } }));
        return;
      }
      response.writeHead(200, { "content-type": "text/event-stream" });
      response.end(wire({ id: `call_${++this.#calls}`, ...answer }).join(""));
    });
    await new Promise((resolve) => this.#server.listen(0, "127.0.0.1", resolve));
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
    return this;
  }

  async #answer(body, tool) {
    this.everything.push(body);
    if (body.includes("Write a title for this checkpoint")) return { say: MODEL_TITLE };
    // Grok offers its tools even when it asks for a line for its dashboard.
    if (!body.includes(`"name":"${tool}"`) || body.includes("ultra-short dashboard line"))
      return { say: "A side answer" };
    this.requests.push(body);
    // A failure stays, for the retries.
    const next = this.script[0]?.fail ? this.script[0] : this.script.shift();
    return (typeof next === "function" ? await next() : next) ?? { say: "All done." };
  }

  stop() {
    this.#server.closeAllConnections();
    this.#server.close();
  }
}
