// Anthropic's Messages.
import { randomUUID } from "node:crypto";
import * as z from "zod";
import type { Message } from "../../../models/model.js";
import type { Json } from "../../../system/json.js";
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

const block = z.object({
  type: z.string(),
  text: z.string().optional(),
  id: z.string().default(""),
  name: z.string().default(""),
  input: z.unknown().optional(),
  tool_use_id: z.string().default(""),
  content: textContent.catch(""),
});
const blocks = z.preprocess((text) => (typeof text === "string" ? [{ type: "text", text }] : text), z.array(block));
const format = z.object({ schema: jsonObject.optional() }).nullish();
const requestSchema = z.object({
  stream: z.boolean().nullish(),
  system: textContent,
  messages: z.array(z.object({ role: z.string(), content: blocks })),
  tools: z
    .array(z.object({ name: z.string(), description: z.string().nullish(), input_schema: jsonObject.nullish() }))
    .nullish(),
  tool_choice: z.object({ name: z.string().optional() }).nullish(),
  output_config: z.object({ format }).nullish(),
  output_format: format,
});

export const anthropicMessages: WireApi = (body) => {
  const given = requestSchema.parse(body);
  const system = [given.system];
  const messages: Message[] = [];
  for (const { role, content } of given.messages) {
    const ofType = (wanted: string): typeof content => content.filter(({ type }) => type === wanted);
    const text = content.flatMap((part) => part.text ?? []).join("\n");
    const calls = ofType("tool_use").map(({ id, name, input }) => ({ id, name, args: input as Json }));
    for (const result of ofType("tool_result")) messages.push(toResult(messages, result.tool_use_id, result.content));
    if (role === "assistant") messages.push({ role, text, calls });
    else if (role === "system") system.push(text);
    else if (text) messages.push({ role: "user", text });
  }
  // A tool with no schema is one that the provider would run.
  const tools = (given.tools ?? []).flatMap(({ name, description, input_schema }) =>
    input_schema ? toModelTool(name, description, input_schema) : [],
  );
  return {
    request: { system: system.join("\n\n"), messages, tools },
    answerSchema: (given.output_config?.format ?? given.output_format)?.schema,
    forcedTool: given.tool_choice?.name,
    respond: (turn) => respond(turn, given.stream === true),
  };
};

function respond({ text, calls }: Turn, stream: boolean): WireResponse {
  const said = text || calls.length === 0 ? [{ type: "text", text } as const] : [];
  const content = [
    ...said,
    ...calls.map(({ id, name, args }) => ({ type: "tool_use", id, name, input: args }) as const),
  ];
  const ending = { stop_reason: calls.length > 0 ? "tool_use" : "end_turn", stop_sequence: null };
  const usage = { input_tokens: 0, output_tokens: 0 };
  const head = { id: `msg_${randomUUID()}`, type: "message", role: "assistant", model: MODEL_ID, usage };
  if (!stream) return { kind: "json", body: { ...head, content, ...ending } };
  const parts = content.flatMap((part, index) => {
    const [empty, delta] =
      part.type === "text"
        ? [{ text: "" }, { type: "text_delta", text: part.text }]
        : [{ input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(part.input) }];
    return [
      { type: "content_block_start", index, content_block: { ...part, ...empty } },
      { type: "content_block_delta", index, delta },
      { type: "content_block_stop", index },
    ];
  });
  const start = { type: "message_start", message: { ...head, content: [], stop_reason: null, stop_sequence: null } };
  return {
    kind: "events",
    events: [start, ...parts, { type: "message_delta", delta: ending, usage }, { type: "message_stop" }],
  };
}
