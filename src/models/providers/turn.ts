import type { LanguageModelV3FinishReason, LanguageModelV3StreamPart, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { isObject, type Json, nestsWithin, RawNumber, tryParseJson } from "../../system/json.js";
import { pluralize, truncate, visible } from "../../system/visible.js";
import type { ModelCall, ModelRequest, Reply, Usage } from "../model.js";
import type { Dialect } from "./dialects.js";
import { Failure, malformedReply } from "./failure.js";
import { isTextCall } from "./text-calls.js";
import { IN_TEXT, type ThinkTags } from "./think-tags.js";

const MAX_CHARACTERS = 2_000_000;
const MAX_BLOCKS = 1000;
const MAX_NESTING = 100;
// Chat Completions servers have many words for the same ending. Any other word is an abnormal one.
const NORMAL_ENDING =
  /^(stop|stop_sequence|eos|eos_token|end|end_turn|completed?|tool_calls?|tool_use|function_call)$/i;
const LENGTH_ENDING = /^(length|model_length|max_tokens)$/i;
const DEFAULT_LIMIT = "That limit is Holdfast's default, since the provider did not tell the model's own.";

/** Where a turn comes from. */
export interface Source {
  readonly model: string;
  readonly dialect: Dialect;
  readonly contextTokens: number | undefined;
  /** The request named the client's limit on output, for want of the model's own. */
  readonly hasDefaultOutputLimit: boolean;
  readonly thinkTags: ThinkTags | undefined;
  /** The digest of the prompt, if the turn's reasoning is bound to it. */
  readonly prefix: string | undefined;
}

/** One piece of a turn, in the order in which it came. The turn itself holds the text and the calls. */
export type Piece = { readonly options?: SharedV3ProviderOptions } & (
  | { readonly type: "reasoning"; readonly text: string }
  | { readonly type: "text"; readonly length: number }
  | { readonly type: "call" }
);

/** The end of a stream, with only the counts that are read here. */
interface Finish {
  readonly type: "finish";
  readonly finishReason: LanguageModelV3FinishReason;
  readonly usage: { inputTokens: { total?: number; cacheRead?: number }; outputTokens: { total?: number } };
}

export type StreamPart = Exclude<LanguageModelV3StreamPart, { type: "finish" }> | Finish;

interface Block {
  readonly type: Piece["type"];
  readonly id: string;
  name: string;
  text: string;
  options?: SharedV3ProviderOptions;
}

/** Reads a stream to its end. Throws unless the provider said that the turn is over, so half a turn never acts. */
export async function readTurn(
  source: Source,
  stream: AsyncIterable<StreamPart>,
  request: ModelRequest,
): Promise<Reply> {
  const reader = source.thinkTags?.startTurn(request.onText);
  const onText = reader?.addText ?? request.onText;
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
        if (part.delta) reader?.noteReasoning();
        break;
      case "tool-input-start":
        grow("call", part.id, "").name = part.toolName;
        break;
      case "tool-input-delta":
        grow("call", part.id, part.delta);
        break;
      case "tool-call": {
        const block = grow("call", part.toolCallId, "", part.providerMetadata);
        block.name = part.toolName;
        block.text = part.input;
        open.delete(`call${part.toolCallId}`);
        break;
      }
      case "finish":
        finish = part;
        break;
      case "error":
        throw part.error;
    }
  }
  if (!finish) throw malformedReply();
  const cut = checkEnding(finish) === "length";
  const usage = readUsage(finish);
  if (cut && ranOutOfContext(finish, usage, source)) return { kind: "overflow" };

  const split = reader?.end(cut);
  const turn = split ? replaceText(blocks, split.reasoning, split.answer) : blocks;
  if (!turn.some(({ type }) => type === "call"))
    checkAnswer(source, turn, request, !cut && split?.missing === "closer");
  return buildTurn(source, turn, { cut, usage }, request.onNotice);
}

function replaceText(blocks: readonly Block[], reasoning: string, answer: string): Block[] {
  return [
    { type: "reasoning", id: "", name: "", text: reasoning, options: IN_TEXT },
    { type: "text", id: "", name: "", text: answer },
    ...blocks.filter(({ type }) => type !== "text"),
  ];
}

function joinText(blocks: readonly Block[], type: Block["type"]): string {
  return blocks.map((block) => (block.type === type ? block.text : "")).join("");
}

/** Throws if an open model's turn, which has no calls, is no answer either. */
function checkAnswer(
  { dialect }: Source,
  blocks: readonly Block[],
  { tools }: ModelRequest,
  isUnclosed: boolean,
): void {
  if (!dialect.hosting) return;
  // A model may write its call before it has closed its reasoning, and the server then misses it.
  const text = joinText(blocks, "text").trim() || joinText(blocks, "reasoning");
  const names = tools.map(({ name }) => name);
  if (names.length > 0 && isTextCall(text, names)) {
    const cause = "wrote a tool call as plain text, which its server did not parse, so the call was not made";
    throw new Failure(cause, { advice: dialect.hosting.textCall });
  }
  if (isUnclosed) {
    throw new Failure("ended its turn inside its reasoning, with no answer", {
      advice: "Try again, or use another model.",
    });
  }
}

function buildTurn(
  source: Source,
  blocks: readonly Block[],
  { cut, usage }: { cut: boolean; usage: Usage | undefined },
  notify: ModelRequest["onNotice"],
): Reply {
  const text = joinText(blocks, "text");
  const calls = blocks
    .filter(({ type }) => type === "call")
    .map((block): ModelCall => {
      const args = parseArguments(block, cut && block === blocks.at(-1));
      return { id: block.id, name: block.name, args: source.dialect.roundsNumbers ? flagLargeIntegers(args) : args };
    });
  const empty = calls.length === 0 && !text.trim();
  if (cut && empty) throw outputLimitFailure(usage, source);
  const whose = source.hasDefaultOutputLimit ? ` ${DEFAULT_LIMIT}` : "";
  if (cut) notify?.(`The model reached its limit on length, so this reply is cut off.${whose}`);
  if (empty) notify?.("The model ended its turn without a word.");

  return { kind: "turn", text, calls, state: saveState(source, blocks), usage, ...(cut && { cutOff: true }) };
}

/** What the provider wants back with this turn, if anything: reasoning, signatures, and where they stood. */
function saveState({ model, prefix }: Source, blocks: readonly Block[]): Json | undefined {
  if (!blocks.some(({ type, options }) => type === "reasoning" || options)) return undefined;
  const pieces = blocks.map(({ type, text, options }): Piece => {
    if (type === "reasoning") return { type, text, options };
    return type === "text" ? { type, length: text.length, options } : { type, options };
  });
  return JSON.parse(JSON.stringify({ model, prefix, pieces }));
}

/** Throws unless the model ended its turn itself, or reached a limit on length. */
function checkEnding({ finishReason: { unified, raw } }: Finish): "normal" | "length" {
  if (unified === "other" && !raw) throw malformedReply();
  const reason = visible(truncate(raw ?? "no reason given", 60));
  if (unified === "content-filter") {
    throw new Failure(`declined to reply (${reason})`, { advice: "Reword the task, or use another model." });
  }
  if (unified === "length" || LENGTH_ENDING.test(raw ?? "")) return "length";
  if (unified !== "error" && (!raw || NORMAL_ENDING.test(raw))) return "normal";
  throw new Failure(`broke off its reply (${reason})`, { tries: 3, advice: "Try again, or use another model." });
}

/** Whether a reply was cut because the history left it too little room, so that a shorter history would help. */
function ranOutOfContext({ finishReason }: Finish, usage: Usage | undefined, source: Source): boolean {
  if (finishReason.raw === "model_context_window_exceeded") return true;
  return usage !== undefined && fillsContext(usage, source) && usage.input > 3 * usage.output;
}

// Servers stop a token or two short of the window.
function fillsContext({ input, output }: Usage, { contextTokens = Infinity }: Source): boolean {
  return input + output >= contextTokens - 8;
}

function outputLimitFailure(usage: Usage | undefined, source: Source): Failure {
  const size = usage?.output ? ` of ${pluralize(usage.output, "token")}` : "";
  const { hosting } = source.dialect;
  const setting = usage && fillsContext(usage, source) ? hosting?.fullContext : hosting?.outputLimit;
  const first = source.hasDefaultOutputLimit ? DEFAULT_LIMIT : setting;
  const advice = `${first ? `${first} ` : ""}It may help to ask for less at a time, or to use a model that thinks less.`;
  return new Failure(`reached its output limit${size} before it began to answer`, { advice });
}

/** Makes each integer that the server may have rounded a `RawNumber`, so that the call is refused. */
function flagLargeIntegers(args: Json): Json {
  if (typeof args === "number") {
    return /^-?\d+$/.test(String(args)) && !Number.isSafeInteger(args)
      ? (new RawNumber(String(args)) as unknown as Json)
      : args;
  }
  if (Array.isArray(args)) return args.map(flagLargeIntegers);
  if (!isObject(args)) return args;
  return Object.fromEntries(Object.entries(args).map(([key, value]) => [key, flagLargeIntegers(value as Json)]));
}

function parseArguments({ text }: Block, cut: boolean): Json {
  // A tool with no arguments is often called with none at all; in a call that was cut, they are yet to come.
  if (cut && /^\s*(\{\})?$/.test(text)) return "";
  if (!text.trim()) return {};
  const args = tryParseJson(text);
  return args !== undefined && nestsWithin(args, MAX_NESTING) ? args : text;
}

function readUsage({ usage: { inputTokens, outputTokens } }: Finish): Usage | undefined {
  if (inputTokens.total === undefined && outputTokens.total === undefined) return undefined;
  const usage = { input: inputTokens.total ?? 0, output: outputTokens.total ?? 0 };
  return inputTokens.cacheRead ? { ...usage, cached: inputTokens.cacheRead } : usage;
}
