import type { LanguageModelV3StreamPart, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { Json } from "../../system/json.js";
import { pluralize, truncate, visible } from "../../system/visible.js";
import type { ModelCall, ModelRequest, Reply, Usage } from "../model.js";
import { Failure } from "./failure.js";
import { type Piece, stateOf } from "./state.js";

const MAX_CHARACTERS = 2_000_000;
const MAX_BLOCKS = 1000;
const MAX_NESTING = 100;

type Finish = Extract<LanguageModelV3StreamPart, { type: "finish" }>;

interface Block {
  readonly type: Piece["type"];
  readonly id: string;
  name: string;
  text: string;
  options?: SharedV3ProviderOptions;
}

/** Reads a stream to its end. Throws unless the provider said that the turn is over, so half a turn never acts. */
export async function readTurn(
  model: string,
  stream: AsyncIterable<LanguageModelV3StreamPart>,
  { onText, onNotice }: ModelRequest,
): Promise<Reply> {
  const blocks: Block[] = [];
  const open = new Map<string, Block>();
  let size = 0;
  let finish: Finish | undefined;

  const grow = (type: Block["type"], id: string, text: string, options?: SharedV3ProviderOptions): Block => {
    const block = open.get(type + id) ?? { type, id, name: "", text: "" };
    if (!open.has(type + id)) blocks.push(block);
    open.set(type + id, block);
    size += text.length;
    if (size > MAX_CHARACTERS)
      throw new Failure(`sent more than ${pluralize(MAX_CHARACTERS, "character")} in one reply`);
    if (blocks.length > MAX_BLOCKS) throw new Failure(`sent more than ${pluralize(MAX_BLOCKS, "part")} in one reply`);
    block.text += text;
    for (const [key, value] of Object.entries(options ?? {})) {
      if (Object.values(value).every((field) => field === undefined)) continue;
      block.options = { ...block.options, [key]: { ...block.options?.[key], ...value } };
    }
    return block;
  };

  for await (const part of stream) {
    switch (part.type) {
      case "text-start":
      case "reasoning-start":
      case "text-end":
      case "reasoning-end": {
        const type = part.type.startsWith("text") ? "text" : "reasoning";
        grow(type, part.id, "", part.providerMetadata);
        if (part.type.endsWith("end")) open.delete(type + part.id);
        break;
      }
      case "text-delta":
        grow("text", part.id, part.delta, part.providerMetadata);
        if (part.delta) onText?.(part.delta);
        break;
      case "reasoning-delta":
        grow("reasoning", part.id, part.delta, part.providerMetadata);
        break;
      case "tool-input-start":
        grow("call", part.id, "").name = part.toolName;
        break;
      case "tool-input-delta":
        grow("call", part.id, part.delta);
        break;
      case "tool-call":
        Object.assign(grow("call", part.toolCallId, "", part.providerMetadata), {
          name: part.toolName,
          text: part.input,
        });
        open.delete(`call${part.toolCallId}`);
        break;
      case "finish":
        finish = part;
        break;
      case "error":
        throw part.error;
    }
  }
  return turnOf(model, blocks, finish, onNotice);
}

function turnOf(model: string, blocks: Block[], finish: Finish | undefined, notify: ModelRequest["onNotice"]): Reply {
  const { unified, raw } = finish?.finishReason ?? {};
  if (!finish || (unified === "other" && !raw)) {
    throw new Failure("sent a reply that is cut off or malformed", { tries: 3 });
  }
  const reason = visible(truncate(raw ?? "no reason given", 60));
  if (unified === "error") throw new Failure(`broke off its reply (${reason})`, { tries: 3 });
  if (unified === "content-filter") {
    throw new Failure(`declined to reply (${reason})`, { advice: "Reword the task, or use another model." });
  }

  const cut = unified === "length";
  const text = blocks.map((block) => (block.type === "text" ? block.text : "")).join("");
  const calls = blocks
    .filter(({ type }) => type === "call")
    .map(
      (block): ModelCall => ({ id: block.id, name: block.name, args: argsOf(block, cut && block === blocks.at(-1)) }),
    );
  const empty = calls.length === 0 && !text.trim();
  if (cut && (empty || raw === "model_context_window_exceeded")) return { kind: "overflow" };
  if (cut) notify?.("The model reached its limit on length, so this reply is cut off.");
  if (empty) notify?.("The model ended its turn without a word.");

  const pieces = blocks.map(({ type, text, options }): Piece => {
    if (type === "reasoning") return { type, text, options };
    return type === "text" ? { type, length: text.length, options } : { type, options };
  });
  return { kind: "turn", text, calls, state: stateOf(model, pieces), usage: usageOf(finish) };
}

function argsOf({ text }: Block, cut: boolean): Json {
  // A tool with no arguments is often called with none at all; in a call that was cut, they are yet to come.
  if (cut && /^\s*(\{\})?$/.test(text)) return "";
  if (!text.trim()) return {};
  try {
    const args: Json = JSON.parse(text);
    return nestsWithin(args, MAX_NESTING) ? args : text;
  } catch {
    return text;
  }
}

function nestsWithin(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return depth > 0 && Object.values(value).every((child) => nestsWithin(child, depth - 1));
}

function usageOf({ usage: { inputTokens, outputTokens } }: Finish): Usage | undefined {
  if (inputTokens.total === undefined && outputTokens.total === undefined) return undefined;
  const usage = { input: inputTokens.total ?? 0, output: outputTokens.total ?? 0 };
  return inputTokens.cacheRead ? { ...usage, cached: inputTokens.cacheRead } : usage;
}
