import { createHash } from "node:crypto";
import type {
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  LanguageModelV3ToolResultPart,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import type { Image } from "../../system/images.js";
import { isObject, type Json } from "../../system/json.js";
import type { Message, ModelRequest } from "../model.js";
import { toCallId } from "./call-id.js";
import type { Dialect } from "./dialects.js";
import { placeImages } from "./images.js";
import type { Quirks } from "./quirks.js";
import type { Piece } from "./turn.js";

type Turn = Extract<Message, { role: "assistant" }>;
type Content = Extract<LanguageModelV3Message, { role: "assistant" }>["content"];

// Only Anthropic needs to be told what to cache; the other clients ignore this.
const CACHE = { anthropic: { cacheControl: { type: "ephemeral" } } };
const CALL: Piece = { type: "call" };

/** The ids that Holdfast gives a call which came with none. */
const OWN_ID = /^(?:hf|step)_\d+$/;

/** Whom a prompt is for. */
export interface Recipient {
  /** As a turn's state names it. */
  readonly model: string;
  readonly dialect: Dialect;
  readonly quirks: Quirks;
  readonly takesImages: boolean | undefined;
  readonly tools: readonly LanguageModelV3FunctionTool[];
}

export interface Prompt {
  readonly prompt: LanguageModelV3Message[];
  /** A digest of all of it, for a provider whose reasoning is valid only after what the model had seen. */
  readonly prefix?: string;
}

/** The history in a form that the provider accepts, whichever model wrote it and however badly. */
export function convertPrompt({ system, messages: history }: ModelRequest, recipient: Recipient): Prompt {
  const { model, dialect, quirks, takesImages, tools } = recipient;
  const takes = (image: Image): boolean =>
    takesImages !== false &&
    !quirks.has("noImages") &&
    !quirks.refuses(image) &&
    image.mediaType !== dialect.refusedImageType;
  // A server that gives reasoning in that field may want it in every turn.
  const givesReasoning = (turn: Message): boolean =>
    turn.role === "assistant" && hasReasoningContent(readState(model, turn.state, undefined));
  if (dialect.hosting && !quirks.has("reasoning") && history.some(givesReasoning)) quirks.add("reasoning");
  const prompt: LanguageModelV3Message[] = system ? [{ role: "system", content: system }] : [];
  const seen = dialect.bindsReasoning ? createHash("sha256").update(JSON.stringify([system, tools])) : undefined;
  for (const message of placeImages(history, takes, dialect.takesImagesApart === true)) {
    const isSigned = message.role === "assistant" && message.state !== undefined && !quirks.refuses(message);
    const pieces = isSigned ? readState(model, message.state, seen?.copy().digest("hex")) : [];
    const converted = convertMessage(message, pieces, recipient);
    seen?.update(JSON.stringify(converted));
    // Google wants the results of one turn in one message.
    const last = prompt.at(-1);
    if (last?.role === "tool" && converted.role === "tool") last.content.push(...converted.content);
    else prompt.push(converted);
  }
  // The previous request's end is marked too, since a turn with many calls puts it beyond the cache's look-back.
  const previousEnd = prompt[prompt.findLastIndex(({ role }) => role === "assistant") - 1];
  for (const end of [system ? prompt[0] : undefined, previousEnd, prompt.at(-1)])
    if (end) end.providerOptions = { ...end.providerOptions, ...CACHE };
  return { prompt, prefix: seen?.digest("hex") };
}

function convertMessage(message: Message, pieces: readonly Piece[], recipient: Recipient): LanguageModelV3Message {
  if (message.role === "assistant") {
    const content = convertTurn(message, pieces, recipient);
    const lacksReasoning = recipient.quirks.has("reasoning") && !content.some(({ type }) => type === "reasoning");
    // An empty one may be refused too.
    const providerOptions = lacksReasoning
      ? { openaiCompatible: { reasoning_content: " " } }
      : restoreReasoning(pieces);
    return { role: "assistant", content, providerOptions };
  }
  const { images = [] } = message;
  const text = { type: "text", text: message.text.trim() ? message.text : "(empty)" } as const;
  if (message.role === "user")
    return { role: "user", content: [text, ...images.map((image) => ({ type: "file" as const, ...image }))] };
  // Anthropic takes only text in an error, so one with an image is told by its words.
  const output: LanguageModelV3ToolResultPart["output"] =
    images.length > 0
      ? {
          type: "content",
          value: [
            message.isError ? { ...text, text: `Error:\n${text.text}` } : text,
            ...images.map((image) => ({ type: "image-data" as const, ...image })),
          ],
        }
      : { type: message.isError ? "error-text" : "text", value: text.text };
  return { role: "tool", content: [{ type: "tool-result", ...sanitizeNames(message, recipient), output }] };
}

/** The pieces in a state that this model left, after this very prefix. Any other signature would be refused. */
function readState(model: string, state: Json | undefined, prefix: string | undefined): Piece[] {
  if (!isObject(state) || state.model !== model || !Array.isArray(state.pieces)) return [];
  return state.pieces.every(isPiece) && (state.prefix ?? prefix) === prefix ? state.pieces : [];
}

// A state comes back from a trace, which anyone may have edited.
function isPiece(piece: unknown): piece is Piece {
  if (!isObject(piece) || (piece.options !== undefined && !isObject(piece.options))) return false;
  if (piece.type === "reasoning") return typeof piece.text === "string";
  return piece.type === "text" ? typeof piece.length === "number" : piece.type === "call";
}

function hasReasoningContent(pieces: readonly Piece[]): boolean {
  const reasoning = pieces.filter(({ type }) => type === "reasoning");
  return reasoning.length > 0 && reasoning.every(({ options }) => !options);
}

/** The fields that give a turn's reasoning back to the server, under the names that the server used. */
function restoreReasoning(pieces: readonly Piece[]): SharedV3ProviderOptions | undefined {
  const kept = pieces.find(({ options }) => options?.chatMessage)?.options?.chatMessage;
  if (!kept) return undefined;
  const text = pieces.map((piece) => (piece.type === "reasoning" ? piece.text : "")).join("");
  const renamed = kept.reasoningField === "reasoning" ? { reasoning: text, reasoning_content: undefined } : {};
  return { openaiCompatible: { ...renamed, reasoning_details: kept.reasoningDetails } };
}

function convertTurn(turn: Turn, kept: readonly Piece[], recipient: Recipient): Content {
  const plain: Piece[] = [{ type: "text", length: turn.text.length }, ...turn.calls.map(() => CALL)];
  const calls = [...turn.calls];
  const hidesText = calls.length > 0 && recipient.quirks.has("bareCalls");
  let rest = turn.text;
  return (fits(kept, turn) ? kept : plain).flatMap((piece): Content => {
    const providerOptions = piece.options;
    if (piece.type === "reasoning") return [{ type: "reasoning", text: piece.text, providerOptions }];
    if (piece.type === "text") {
      const text = rest.slice(0, piece.length);
      rest = rest.slice(piece.length);
      return text.trim() && !hidesText ? [{ type: "text", text, providerOptions }] : [];
    }
    const call = calls.shift();
    const input = isObject(call?.args) ? call.args : {};
    const names = call && sanitizeNames(call, recipient);
    if (!names) return [];
    // A signature is for the call as it was made.
    return [{ type: "tool-call", ...names, input, ...(names.toolName === call.name && { providerOptions }) }];
  });
}

/** Whether the pieces still describe this turn, whose text may have been redacted since. */
function fits(pieces: readonly Piece[], { text, calls }: Turn): boolean {
  const length = pieces.reduce((sum, piece) => sum + (piece.type === "text" ? piece.length : 0), 0);
  return length === text.length && pieces.filter(({ type }) => type === "call").length === calls.length;
}

/** A model may have made up a name or an id that its own provider refuses to be sent. */
function sanitizeNames(
  call: { id: string; name: string },
  { dialect, quirks }: Recipient,
): { toolCallId: string; toolName: string } {
  const pattern = quirks.has("shortIds") ? /^[a-z\d]{9}$/i : dialect.callId;
  const isLegal = !OWN_ID.test(call.id) && (pattern?.test(call.id) ?? true);
  return {
    toolCallId: isLegal ? call.id : toCallId(call.id),
    toolName: call.name.replace(/[^\w-]|^(?=[\d-]|$)/g, "_").slice(0, 64),
  };
}
