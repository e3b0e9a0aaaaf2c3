// Gemini's generateContent.
import * as z from "zod";
import type { Message } from "../../../models/model.js";
import { isObject, type Json } from "../../../system/json.js";
import type { Schema } from "../../../system/json-schema.js";
import { jsonObject, MODEL_ID, type Turn, toModelTool, type WireApi, type WireResponse } from "./api.js";

/** The API takes each key in snake case too, and one item in place of a list. */
function message<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.infer<z.ZodObject<Shape>>> {
  const camel = (key: string): string => key.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase());
  const rename = (value: unknown): unknown =>
    isObject(value) ? Object.fromEntries(Object.entries(value).map(([key, item]) => [camel(key), item])) : value;
  return z.preprocess(rename, z.object(shape));
}

function repeated<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.preprocess((value) => [value ?? []].flat(), z.array(item)).default([]);
}

const named = { id: z.string().default(""), name: z.string() };
const part = message({
  text: z.string().optional(),
  functionCall: z.object({ ...named, args: z.unknown().optional() }).optional(),
  functionResponse: z.object({ ...named, response: z.unknown().optional() }).optional(),
});
const content = message({ role: z.string().optional(), parts: repeated(part) });
const declaration = message({
  name: z.string(),
  description: z.string().nullish(),
  parameters: jsonObject.nullish(),
  parametersJsonSchema: jsonObject.nullish(),
});
const requestSchema = message({
  systemInstruction: content.optional(),
  contents: repeated(content),
  tools: repeated(message({ functionDeclarations: repeated(declaration) })),
  toolConfig: message({
    functionCallingConfig: message({ allowedFunctionNames: repeated(z.string()) }).optional(),
  }).optional(),
  generationConfig: message({
    responseMimeType: z.string().optional(),
    responseSchema: jsonObject.optional(),
    responseJsonSchema: jsonObject.optional(),
  }).optional(),
});

export const gemini: WireApi = (body, url) => {
  const { systemInstruction, contents, tools, toolConfig, generationConfig: config } = requestSchema.parse(body);
  const declared = tools.flatMap(({ functionDeclarations }) => functionDeclarations);
  const allowed = toolConfig?.functionCallingConfig?.allowedFunctionNames;
  const wantsJson = config?.responseMimeType === "application/json";
  return {
    request: {
      system: joinText(systemInstruction?.parts ?? []),
      messages: contents.flatMap(toMessages),
      tools: declared.map((it) =>
        toModelTool(it.name, it.description, toSchema(it.parametersJsonSchema ?? it.parameters)),
      ),
    },
    answerSchema: wantsJson ? toSchema(config.responseJsonSchema ?? config.responseSchema) : undefined,
    forcedTool: allowed?.length === 1 ? allowed[0] : undefined,
    respond: (turn) => respond(turn, url),
  };
};

function toMessages({ role, parts }: z.infer<typeof content>): Message[] {
  const text = joinText(parts);
  const calls = parts.flatMap(({ functionCall: call }) => (call ? { ...call, args: (call.args ?? {}) as Json } : []));
  if (role === "model") return [{ role: "assistant", text, calls }];
  const results = parts.flatMap(({ functionResponse: result }): Message[] =>
    result
      ? [
          {
            role: "tool",
            id: result.id,
            name: result.name,
            text: JSON.stringify(result.response ?? {}),
            isError: false,
          },
        ]
      : [],
  );
  return text ? [...results, { role: "user", text }] : results;
}

function joinText(parts: readonly z.infer<typeof part>[]): string {
  return parts.flatMap(({ text }) => text ?? []).join("\n");
}

/** Gemini's own schemas write their types in capitals. */
function toSchema(schema: Schema | null | undefined): Schema {
  return JSON.parse(JSON.stringify(schema ?? {}), (key, value) =>
    key === "type" && typeof value === "string" ? value.toLowerCase() : value,
  );
}

function respond({ text, calls }: Turn, url: URL): WireResponse {
  const parts = [...(text || calls.length === 0 ? [{ text }] : []), ...calls.map((functionCall) => ({ functionCall }))];
  const body = {
    candidates: [{ index: 0, content: { role: "model", parts }, finishReason: "STOP" }],
    usageMetadata: { promptTokenCount: 0, candidatesTokenCount: 0, totalTokenCount: 0 },
    modelVersion: MODEL_ID,
  };
  if (!url.pathname.endsWith(":streamGenerateContent")) return { kind: "json", body };
  return url.searchParams.get("alt") === "sse" ? { kind: "events", events: [body] } : { kind: "json", body: [body] };
}
