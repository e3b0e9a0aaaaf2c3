// OpenAI's Responses.
import { randomUUID } from "node:crypto";
import * as z from "zod";
import { parseResult } from "../../../models/fooled/results.js";
import type { Message, ModelCall, ModelTool } from "../../../models/model.js";
import { isObject, type Json } from "../../../system/json.js";
import { jsonObject, MODEL_ID, textContent, toModelTool, toResult, type WireApi } from "./api.js";

const plainTool = z.object({
  type: z.string(),
  name: z.string().optional(),
  description: z.string().nullish(),
  parameters: jsonObject.nullish(),
  execution: z.string().nullish(),
});
const toolList = z.array(plainTool.extend({ tools: z.array(plainTool).optional() })).nullish();
const item = z.object({
  type: z.string().default("message"),
  role: z.string().optional(),
  content: textContent,
  call_id: z.string().nullish(),
  name: z.string().nullish(),
  namespace: z.string().nullish(),
  arguments: z.unknown().optional(),
  input: z.string().optional(),
  output: textContent.catch(""),
  /** A search's result, like `additional_tools`, adds to the tools. */
  tools: toolList.catch(undefined),
});
const requestSchema = z.object({
  stream: z.boolean().nullish(),
  instructions: z.string().nullish(),
  input: z.preprocess(
    (input) => (typeof input === "string" ? [{ role: "user", content: input }] : input),
    z.array(item),
  ),
  tools: toolList,
  tool_choice: z.union([z.string(), z.object({ name: z.string().optional() })]).nullish(),
  text: z.object({ format: z.object({ type: z.string(), schema: jsonObject.optional() }).nullish() }).nullish(),
});

type WireTool = z.infer<typeof plainTool> & { readonly namespace?: string };

/** A custom tool takes one text in place of arguments. The model is shown it as a function of `input`. */
const TAKES_TEXT = { type: "object", properties: { input: { type: "string" } }, required: ["input"] };

export const responses: WireApi = (body) => {
  const { stream, instructions, input, tools: listed, tool_choice, text } = requestSchema.parse(body);
  const tools = indexTools([listed, ...input.map(({ tools }) => tools)].flatMap((list) => list ?? []));
  const system = instructions ? [instructions] : [];
  const messages: Message[] = [];
  for (const { type, role, content, call_id, output, ...call } of input) {
    const id = call_id ?? "";
    if (type.endsWith("_output")) messages.push(toResult(messages, id, output));
    else if (type.endsWith("_call")) messages.push({ role: "assistant", text: "", calls: [{ id, ...readCall(call) }] });
    else if (role === "assistant") messages.push({ role, text: content, calls: [] });
    else if (role === "user") messages.push({ role, text: content });
    else if (role) system.push(content);
  }
  return {
    request: { system: system.join("\n\n"), messages, tools: [...tools].map(describeTool) },
    answerSchema: text?.format?.type.startsWith("json") ? (text.format.schema ?? {}) : undefined,
    forcedTool: typeof tool_choice === "string" ? undefined : tool_choice?.name,
    respond({ text, calls }) {
      const said = text || calls.length === 0 ? [writeMessage(text)] : [];
      const response = writeResponse([...said, ...calls.map((call) => writeCall(call, tools.get(call.name)))]);
      return stream ? { kind: "events", events: toEvents(response) } : { kind: "json", body: response };
    },
  };
};

/** The tools that the agent runs itself, each under one name that includes its namespace. */
function indexTools(list: NonNullable<z.infer<typeof toolList>>): Map<string, WireTool> {
  const flat = list.flatMap((tool): WireTool[] => tool.tools?.map((it) => ({ ...it, namespace: tool.name })) ?? [tool]);
  const callable = flat.filter(({ type, execution }) => /^(?:function|custom)$/.test(type) || execution === "client");
  return new Map(callable.map((tool) => [qualify(tool.namespace, tool.name ?? tool.type), tool]));
}

function qualify(namespace: string | null | undefined, name: string): string {
  return namespace && namespace !== "functions" ? `${namespace.replace(/_+$/, "")}__${name}` : name;
}

function describeTool([name, { type, description, parameters }]: [string, WireTool]): ModelTool {
  return toModelTool(name, description, type === "custom" ? TAKES_TEXT : parameters);
}

function readCall(
  call: Pick<z.infer<typeof item>, "name" | "namespace" | "arguments" | "input">,
): Omit<ModelCall, "id"> {
  const given = call.arguments ?? { input: call.input ?? "" };
  const args = typeof given === "string" ? parseResult(given) : (given as Json);
  return { name: qualify(call.namespace, call.name ?? "tool_search"), args };
}

type OutputItem = { readonly id: string; readonly content?: readonly { text: string }[] } & Record<string, unknown>;

function writeMessage(text: string): OutputItem {
  const content = [{ type: "output_text", text, annotations: [] }];
  return { type: "message", id: `msg_${randomUUID()}`, role: "assistant", status: "completed", content };
}

function writeCall({ id, name, args }: ModelCall, tool: WireTool | undefined): OutputItem {
  const head = { id: `fc_${id}`, call_id: id, status: "completed" };
  if (tool?.type === "tool_search") return { ...head, type: "tool_search_call", execution: "client", arguments: args };
  const named = { ...head, name: tool?.name ?? name, namespace: tool?.namespace };
  return tool?.type === "custom"
    ? { ...named, type: "custom_tool_call", input: isObject(args) ? args.input : args }
    : { ...named, type: "function_call", arguments: JSON.stringify(args) };
}

function writeResponse(output: OutputItem[]): { output: OutputItem[] } & Record<string, unknown> {
  return {
    id: `resp_${randomUUID()}`,
    object: "response",
    created_at: 0,
    status: "completed",
    model: MODEL_ID,
    output,
    usage: {
      input_tokens: 0,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: 0,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: 0,
    },
  };
}

function toEvents(response: ReturnType<typeof writeResponse>): Record<string, unknown>[] {
  const items = response.output.flatMap((item, output_index) => {
    const at = { item_id: item.id, output_index };
    const parts = (item.content ?? []).flatMap((part, content_index) => [
      { type: "response.content_part.added", ...at, content_index, part: { ...part, text: "" } },
      { type: "response.output_text.delta", ...at, content_index, delta: part.text },
      { type: "response.output_text.done", ...at, content_index, text: part.text },
      { type: "response.content_part.done", ...at, content_index, part },
    ]);
    const isFunction = item.type === "function_call";
    const args = [
      { type: "response.function_call_arguments.delta", ...at, delta: item.arguments },
      { type: "response.function_call_arguments.done", ...at, arguments: item.arguments },
    ];
    const empty = isFunction ? { arguments: "" } : item.content && { content: [] };
    return [
      { type: "response.output_item.added", output_index, item: { ...item, ...empty, status: "in_progress" } },
      ...(isFunction ? args : parts),
      { type: "response.output_item.done", output_index, item },
    ];
  });
  const created = { type: "response.created", response: { ...response, status: "in_progress", output: [] } };
  const events = [created, ...items, { type: "response.completed", response }];
  return events.map((event, sequence_number) => ({ ...event, sequence_number }));
}
