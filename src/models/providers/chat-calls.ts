import { randomUUID } from "node:crypto";
import type { LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { isObject } from "../../system/json.js";
import { getField, getList, getText } from "./wire.js";

type Part = LanguageModelV3StreamPart;

interface Call {
  /** Its place in the turn. */
  readonly key: string;
  readonly index: unknown;
  id: string;
  name: string;
  args: string;
  signature: string;
  /** Its name came again after its arguments were whole, so more arguments belong to another call. */
  announcedAgain?: boolean;
}

/**
 * A Chat Completions stream with its calls put together from the raw chunks. Servers give all calls index 0, or no
 * index, or no id; the client then joins two calls into one, or drops a call's arguments.
 */
export async function* withSeparateCalls(parts: AsyncIterable<Part>): AsyncGenerator<Part> {
  const calls: Call[] = [];
  for await (const part of parts) {
    if (part.type === "raw") {
      for (const delta of getList(part.rawValue, "choices", "0", "delta", "tool_calls")) yield add(delta, calls);
    } else if (part.type === "finish") {
      for (const { key, name, args, signature } of calls) {
        const providerMetadata = signature ? { google: { thoughtSignature: signature } } : undefined;
        yield { type: "tool-call", toolCallId: key, toolName: name, input: args, providerMetadata };
      }
      yield part;
    } else if (!part.type.startsWith("tool-")) yield part;
  }
}

function add(delta: unknown, calls: Call[]): Part {
  const index = getField(delta, "index") ?? undefined;
  const id = getText(delta, "id").trim();
  const name = getText(delta, "function", "name").trim();
  const args = getText(delta, "function", "arguments");

  const peers = index === undefined ? calls : calls.filter((call) => call.index === index);
  let call = peers.findLast((peer) => id && peer.id === id) ?? peers.at(-1);
  if (call && name && call.name && isWhole(call.args)) call.announcedAgain = true;
  if (!call || startsAnother(call, id, name, args)) {
    const key = id && !calls.some((other) => other.key === id) ? id : `call_${randomUUID().slice(-12)}`;
    call = { key, index, id, name: name || (call?.name ?? ""), args: "", signature: "" };
    calls.push(call);
  }
  call.id ||= id;
  call.name ||= name;
  call.args += args;
  call.signature ||= getText(delta, "extra_content", "google", "thought_signature");
  return { type: "tool-input-delta", id: call.key, delta: args };
}

function startsAnother(call: Call, id: string, name: string, args: string): boolean {
  if (name && call.name && name !== call.name) return true;
  if (name && call.name && id && id !== call.id && (call.announcedAgain || !call.args.trim())) return true;
  return call.announcedAgain === true && args.trim() !== "";
}

function isWhole(args: string): boolean {
  try {
    return args.trimEnd().endsWith("}") && isObject(JSON.parse(args));
  } catch {
    return false;
  }
}
