import { wrapUntrusted } from "../../src/models/marking.js";
import type { Message, Model, ModelTool } from "../../src/models/model.js";

export function getToolName(tool: string, properties = {}, rest: Partial<ModelTool> & { required?: string[] } = {}) {
  const { required = Object.keys(properties), ...others } = rest;
  const inputSchema = { type: "object", properties, required };
  return { name: tool, server: "notes", tool, description: `The ${tool} tool.`, inputSchema, ...others };
}

export function toModelRequest(rest = {}) {
  const messages: Message[] = [{ role: "user", text: "Summarise my notes." }];
  return { system: "Be brief.", messages, tools: [], signal: new AbortController().signal, ...rest };
}

/** Takes turns until the model answers. `respond` gives each call's result; one with an `error` has failed. */
export async function converse(model: Model, tools: ModelTool[], respond = (_name, _args) => ({}), history?) {
  const request = toModelRequest({ tools, ...(history && { messages: history }) });
  const calls = [];
  for (;;) {
    const reply = await model.reply(request);
    if (reply.kind !== "turn") throw new Error(JSON.stringify(reply));
    request.messages.push({ role: "assistant", text: reply.text, calls: reply.calls, state: reply.state });
    if (reply.calls.length === 0) return { calls, answer: reply.text, messages: request.messages };
    for (const { id, name, args } of reply.calls) {
      calls.push([name, args]);
      const result = respond(name, args);
      const text = wrapUntrusted(JSON.stringify(result));
      request.messages.push({ role: "tool", id, name, text, isError: "error" in result });
    }
  }
}
