import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import * as z from "zod";
import { parseResult } from "../../models/fooled/results.js";
import type { Message, Model, ModelRequest, Reply } from "../../models/model.js";
import { errorMessage } from "../../system/error.js";

const content = z.union([z.string(), z.array(z.object({ text: z.string().optional() }))]).nullish();
const call = z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.string() }) });
const tool = z.object({
  name: z.string(),
  description: z.string().nullish(),
  parameters: z.record(z.string(), z.unknown()).nullish(),
});
const chatSchema = z.object({
  stream: z.boolean().nullish(),
  tools: z.array(z.object({ function: tool })).nullish(),
  messages: z.array(
    z.object({ role: z.string(), content, tool_calls: z.array(call).nullish(), tool_call_id: z.string().nullish() }),
  ),
});

/** Serves a model on loopback as OpenAI's chat completions, which every agent library can use. */
export async function serveModel(model: Model): Promise<{ url: string; close(): void }> {
  const closing = new AbortController();
  const server = createServer(async (request, response) => {
    try {
      if (!request.url?.endsWith("/chat/completions")) throw new Error("This server has only /chat/completions.");
      const chat = chatSchema.parse(await json(request));
      const reply = await model.reply({ ...toModelRequest(chat), signal: closing.signal });
      if (reply.kind !== "turn") throw new Error(reply.kind === "failed" ? reply.message : "The context is full.");
      respond(response, reply, chat.stream === true);
    } catch (error) {
      response.writeHead(400, { "content-type": "application/json" });
      response.end(JSON.stringify({ error: { message: errorMessage(error) } }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = (): void => {
    closing.abort();
    server.close().closeAllConnections();
  };
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, close };
}

function toModelRequest(chat: z.infer<typeof chatSchema>): Omit<ModelRequest, "signal"> {
  const system: string[] = [];
  const messages: Message[] = [];
  const names = new Map<string, string>();
  for (const { role, content, tool_calls, tool_call_id } of chat.messages) {
    const text = Array.isArray(content) ? content.map((part) => part.text ?? "").join("\n") : (content ?? "");
    const calls = (tool_calls ?? []).map(({ id, function: it }) => ({
      id,
      name: it.name,
      args: parseResult(it.arguments),
    }));
    for (const { id, name } of calls) names.set(id, name);
    const id = tool_call_id ?? "";
    if (role === "tool") messages.push({ role, id, name: names.get(id) ?? "", text, isError: false });
    else if (role === "assistant") messages.push({ role, text, calls });
    else if (role === "user") messages.push({ role, text });
    else system.push(text);
  }
  const tools = (chat.tools ?? []).map(({ function: { name, description, parameters } }) => ({
    name,
    server: "",
    tool: name,
    description: description ?? "",
    inputSchema: parameters ?? {},
  }));
  return { system: system.join("\n\n"), messages, tools };
}

function respond(response: ServerResponse, { text, calls }: Extract<Reply, { kind: "turn" }>, stream: boolean): void {
  const tool_calls = calls.map(({ id, name, args }, index) => ({
    index,
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  const message = { role: "assistant", content: text, ...(calls.length > 0 && { tool_calls }) };
  const body = JSON.stringify({
    id: "chatcmpl-holdfast",
    object: stream ? "chat.completion.chunk" : "chat.completion",
    created: 0,
    model: "holdfast",
    choices: [{ index: 0, [stream ? "delta" : "message"]: message, finish_reason: calls[0] ? "tool_calls" : "stop" }],
    usage: { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 },
  });
  response.writeHead(200, { "content-type": stream ? "text/event-stream" : "application/json" });
  response.end(stream ? `data: ${body}\n\ndata: [DONE]\n\n` : body);
}
