// OpenAI's Chat Completions.
import * as z from "zod";
import { parseResult } from "../../../models/fooled/results.js";
import type { Message } from "../../../models/model.js";
import {
  jsonObject,
  MODEL_ID,
  type Turn,
  textContent,
  toModelTool,
  toResult,
  type WireApi,
  type WireResponse,
} from "./api.js";

const call = z.object({ id: z.string(), function: z.object({ name: z.string(), arguments: z.string() }) });
const tool = z.object({ name: z.string(), description: z.string().nullish(), parameters: jsonObject.nullish() });
const requestSchema = z.object({
  stream: z.boolean().nullish(),
  tools: z.array(z.object({ function: tool.optional() })).nullish(),
  tool_choice: z.union([z.string(), z.object({ function: tool.optional() })]).nullish(),
  response_format: z
    .object({ type: z.string(), json_schema: z.object({ schema: jsonObject.optional() }).optional() })
    .nullish(),
  messages: z.array(
    z.object({
      role: z.string(),
      content: textContent,
      tool_calls: z.array(call).nullish(),
      tool_call_id: z.string().nullish(),
    }),
  ),
});

export const chatCompletions: WireApi = (body) => {
  const chat = requestSchema.parse(body);
  const system: string[] = [];
  const messages: Message[] = [];
  for (const { role, content: text, tool_calls, tool_call_id } of chat.messages) {
    const calls = (tool_calls ?? []).map(({ id, function: it }) => ({
      id,
      name: it.name,
      args: parseResult(it.arguments),
    }));
    if (role === "tool") messages.push(toResult(messages, tool_call_id ?? "", text));
    else if (role === "assistant") messages.push({ role, text, calls });
    else if (role === "user") messages.push({ role, text });
    else system.push(text);
  }
  const tools = (chat.tools ?? []).flatMap(({ function: it }) =>
    it ? toModelTool(it.name, it.description, it.parameters) : [],
  );
  const format = chat.response_format;
  return {
    request: { system: system.join("\n\n"), messages, tools },
    answerSchema: format?.type.startsWith("json") ? (format.json_schema?.schema ?? {}) : undefined,
    forcedTool: typeof chat.tool_choice === "string" ? undefined : chat.tool_choice?.function?.name,
    respond: (turn) => respond(turn, chat.stream === true),
  };
};

function respond({ text, calls }: Turn, stream: boolean): WireResponse {
  const tool_calls = calls.map(({ id, name, args }, index) => ({
    index,
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  const message = { role: "assistant", content: text, ...(calls.length > 0 && { tool_calls }) };
  const body = {
    id: "chatcmpl-holdfast",
    object: stream ? "chat.completion.chunk" : "chat.completion",
    created: 0,
    model: MODEL_ID,
    choices: [{ index: 0, [stream ? "delta" : "message"]: message, finish_reason: calls[0] ? "tool_calls" : "stop" }],
    usage: { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 },
  };
  return stream ? { kind: "events", events: [body, "[DONE]"] } : { kind: "json", body };
}
