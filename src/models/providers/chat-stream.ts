import type { JSONObject, LanguageModelV3StreamPart, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { isObject } from "../../system/json.js";
import { withSeparateCalls } from "./chat-calls.js";
import type { Piece } from "./state.js";
import { getField, getList, getText } from "./wire.js";

type Part = LanguageModelV3StreamPart;

/** A gateway may report `stop`, and give the model's own reason beside it. */
const ABNORMAL_NATIVE_REASON = /malformed|unexpected|too_many|missing|abort|error|^other$/i;

/** A Chat Completions stream, with what the client leaves out of it: errors in any shape, and reasoning as it came. */
export async function* mendChatStream(parts: AsyncIterable<Part>): AsyncGenerator<Part> {
  yield* withSeparateCalls(withGatewayFields(parts));
}

/** The fields that give a turn's reasoning back to the server, under the names that the server used. */
export function restoreReasoning(pieces: readonly Piece[]): SharedV3ProviderOptions | undefined {
  const kept = pieces.find(({ options }) => options?.chatMessage)?.options?.chatMessage;
  if (!kept) return undefined;
  const text = pieces.map((piece) => (piece.type === "reasoning" ? piece.text : "")).join("");
  const renamed = kept.reasoningField === "reasoning" ? { reasoning: text, reasoning_content: undefined } : {};
  return { openaiCompatible: { ...renamed, reasoning_details: kept.reasoningDetails } };
}

async function* withGatewayFields(parts: AsyncIterable<Part>): AsyncGenerator<Part> {
  const details: JSONObject[] = [];
  let reasoningField: string | undefined;
  let nativeReason = "";
  for await (const part of parts) {
    if (part.type === "raw") {
      const choice = getField(part.rawValue, "choices", "0");
      const error = getField(part.rawValue, "error") || getField(choice, "error");
      if (error) {
        const responseBody = JSON.stringify({ error });
        yield { type: "error", error: { message: "", code: getField(error, "code"), responseBody } };
      }
      for (const fragment of getList(choice, "delta", "reasoning_details")) {
        if (isObject(fragment)) addDetail(details, fragment as JSONObject);
      }
      if (getText(choice, "delta", "reasoning") && !getText(choice, "delta", "reasoning_content")) {
        reasoningField = "reasoning";
      }
      nativeReason = getText(choice, "native_finish_reason") || nativeReason;
    }
    if (part.type !== "finish") {
      yield part;
      continue;
    }
    if (reasoningField || details.length > 0) {
      const chatMessage = { reasoningField, reasoningDetails: details.length > 0 ? details : undefined };
      yield { type: "reasoning-end", id: "kept", providerMetadata: { chatMessage } };
    }
    const abnormal = ABNORMAL_NATIVE_REASON.test(nativeReason);
    yield abnormal ? { ...part, finishReason: { unified: "error", raw: nativeReason } } : part;
  }
}

/** A block of text is streamed in fragments, and its signature, which comes last, holds only for the whole. */
function addDetail(details: JSONObject[], fragment: JSONObject): void {
  const last = details.at(-1);
  const field = fragment.type === "reasoning.text" ? "text" : fragment.type === "reasoning.summary" && "summary";
  const differs = (key: string): boolean => last?.[key] != null && fragment[key] != null && last[key] !== fragment[key];
  if (!field || !last || last.signature || ["type", "index", "id"].some(differs)) {
    details.push({ ...fragment });
    return;
  }
  const text = getText(last, field) + getText(fragment, field);
  for (const [key, value] of Object.entries(fragment)) if (value || !Object.hasOwn(last, key)) last[key] = value;
  last[field] = text;
}
