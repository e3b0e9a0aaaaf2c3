import type { JSONObject, LanguageModelV3StreamPart as Part } from "@ai-sdk/provider";
import { getField, getList, getText } from "../../system/fields.js";
import { isObject, tryParseJson } from "../../system/json.js";
import { toCallId } from "./call-id.js";

interface StreamedCall {
  /** An id that is unique in the turn, which the server's `id` may not be. */
  readonly key: string;
  readonly index: unknown;
  id: string;
  name: string;
  args: string;
  signature: string;
  /** Its name came again after its arguments were whole, so more arguments belong to another call. */
  announcedAgain?: boolean;
}

/** A gateway may report `stop`, and give the model's own reason beside it. */
const ABNORMAL_NATIVE_REASON = /malformed|unexpected|too_many|missing|abort|error|^other$/i;

/**
 * A Chat Completions stream, with what the client loses read from the raw chunks: errors in any shape, reasoning as it
 * came, and the calls. Servers give all calls index 0, or no index, or no id, and the client then joins two into one.
 */
export async function* repairChatStream(parts: AsyncIterable<Part>): AsyncGenerator<Part> {
  const calls: StreamedCall[] = [];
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
      for (const delta of getList(choice, "delta", "tool_calls")) yield addCallDelta(calls, delta);
    } else if (part.type === "finish") {
      if (reasoningField || details.length > 0) {
        const chatMessage = { reasoningField, reasoningDetails: details.length > 0 ? details : undefined };
        yield { type: "reasoning-end", id: "kept", providerMetadata: { chatMessage } };
      }
      for (const { key, name, args, signature } of calls) {
        const providerMetadata = signature ? { google: { thoughtSignature: signature } } : undefined;
        yield { type: "tool-call", toolCallId: key, toolName: name, input: args, providerMetadata };
      }
      const abnormal = ABNORMAL_NATIVE_REASON.test(nativeReason);
      yield abnormal ? { ...part, finishReason: { unified: "error", raw: nativeReason } } : part;
    } else if (!part.type.startsWith("tool-")) yield part;
  }
}

function addCallDelta(calls: StreamedCall[], delta: unknown): Part {
  const index = getField(delta, "index") ?? undefined;
  const id = getText(delta, "id").trim();
  const name = getText(delta, "function", "name").trim();
  const args = getText(delta, "function", "arguments");

  const peers = index === undefined ? calls : calls.filter((call) => call.index === index);
  let call = peers.findLast((peer) => id && peer.id === id) ?? peers.at(-1);
  if (call && name && call.name && isComplete(call.args)) call.announcedAgain = true;
  if (!call || startsAnother(call, id, name, args)) {
    const key = id && !calls.some((other) => other.key === id) ? id : toCallId();
    call = { key, index, id, name: name || (call?.name ?? ""), args: "", signature: "" };
    calls.push(call);
  }
  call.id ||= id;
  call.name ||= name;
  call.args += args;
  call.signature ||= getText(delta, "extra_content", "google", "thought_signature");
  return { type: "tool-input-delta", id: call.key, delta: args };
}

function startsAnother(call: StreamedCall, id: string, name: string, args: string): boolean {
  if (name && call.name && name !== call.name) return true;
  if (name && call.name && id && id !== call.id && (call.announcedAgain || !call.args.trim())) return true;
  return call.announcedAgain === true && args.trim() !== "";
}

function isComplete(args: string): boolean {
  return args.trimEnd().endsWith("}") && isObject(tryParseJson(args));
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
