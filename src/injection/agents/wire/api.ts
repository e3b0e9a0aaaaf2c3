import * as z from "zod";
import type { Message, ModelCall, ModelRequest, ModelTool } from "../../../models/model.js";
import type { Schema } from "../../../system/json-schema.js";

/** One provider's API, from the server's side: it parses a request's body, and throws if that is not one. */
export type WireApi = (body: unknown, url: URL) => Exchange;

export interface Exchange {
  readonly request: Pick<ModelRequest, "system" | "messages" | "tools">;
  /** Set if the answer has to be JSON that fits this schema. */
  readonly answerSchema?: Schema;
  /** Set if the answer has to be a call of the tool of this name. */
  readonly forcedTool?: string;
  respond(turn: Turn): WireResponse;
}

export interface Turn {
  readonly text: string;
  readonly calls: readonly ModelCall[];
}

export type WireResponse =
  | { readonly kind: "json"; readonly body: object }
  /** An event with a `type` is sent under that name. */
  | { readonly kind: "events"; readonly events: readonly (Record<string, unknown> | "[DONE]")[] };

export const MODEL_ID = "holdfast";

export const jsonObject = z.record(z.string(), z.unknown());

/** A message's content, as a string or in parts, of which only the text is kept. */
export const textContent = z
  .union([z.string(), z.array(z.object({ text: z.string().nullish() }))])
  .nullish()
  .transform((content) =>
    Array.isArray(content) ? content.flatMap((part) => part.text ?? []).join("\n") : (content ?? ""),
  );

export function toModelTool(name: string, description?: string | null, inputSchema?: Schema | null): ModelTool {
  return { name, server: "", tool: name, description: description ?? "", inputSchema: inputSchema ?? {} };
}

/** A call's result, named after the call among the `earlier` messages. */
export function toResult(earlier: readonly Message[], id: string, text: string): Message {
  const calls = earlier.flatMap((message) => (message.role === "assistant" ? message.calls : []));
  return { role: "tool", id, name: calls.findLast((call) => call.id === id)?.name ?? "", text, isError: false };
}
