import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { fooledModel } from "holdfast";

/** Serves Holdfast's fooled model as Chat Completions, so that every loop runs with no key. Gives its address. */
export async function serveFooledModel() {
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(404).end();
    const { messages, tools, stream } = await json(request);
    const { text, calls } = await fooledModel().reply({
      messages: messages.map(({ role, content }) => ({ role, text: content })),
      tools: tools.map(({ function: one }) => ({ ...one, tool: one.name, inputSchema: one.parameters })),
    });
    const toolCalls = calls.map(({ id, name, args }, index) => {
      return { index, id, type: "function", function: { name, arguments: JSON.stringify(args) } };
    });
    const message = { role: "assistant", content: text || null, tool_calls: toolCalls };
    const finish = calls.length > 0 ? "tool_calls" : "stop";
    const body = JSON.stringify({
      choices: [{ index: 0, [stream ? "delta" : "message"]: message, finish_reason: finish }],
    });
    response.setHeader("content-type", stream ? "text/event-stream" : "application/json");
    response.end(stream ? `data: ${body}\n\ndata: [DONE]\n\n` : body);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}/v1`;
}
