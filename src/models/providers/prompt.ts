import type { LanguageModelV3Message, LanguageModelV3ToolResultPart, SharedV3ProviderOptions } from "@ai-sdk/provider";
import { sha256 } from "../../system/data.js";
import { isObject, type Json } from "../../system/json.js";
import type { Message, ModelRequest } from "../model.js";
import type { Dialect } from "./dialects.js";
import type { Piece } from "./turn.js";

type Turn = Extract<Message, { role: "assistant" }>;
type Content = Extract<LanguageModelV3Message, { role: "assistant" }>["content"];

// Only Anthropic needs to be told what to cache; the other clients ignore this.
const CACHE = { anthropic: { cacheControl: { type: "ephemeral" } } };
const CALL: Piece = { type: "call" };

/** The history in a form that the provider accepts, whichever model wrote it and however badly. */
export function convertPrompt(
  { system, messages }: ModelRequest,
  dialect: Dialect,
  getPieces: (turn: Turn) => readonly Piece[],
): LanguageModelV3Message[] {
  const prompt: LanguageModelV3Message[] = system ? [{ role: "system", content: system, providerOptions: CACHE }] : [];
  for (const message of messages) {
    if (message.role === "user") {
      prompt.push({ role: "user", content: [{ type: "text", text: message.text.trim() ? message.text : "(empty)" }] });
    } else if (message.role === "assistant") {
      const pieces = getPieces(message);
      const content = convertTurn(message, pieces, dialect);
      if (content.every(({ type }) => type === "reasoning")) continue;
      prompt.push({ role: "assistant", content, providerOptions: restoreReasoning(pieces) });
    } else {
      const result: LanguageModelV3ToolResultPart = {
        type: "tool-result",
        ...sanitizeNames(message, dialect),
        output: { type: message.isError ? "error-text" : "text", value: message.text || "(empty)" },
      };
      // Google wants the results of one turn in one message.
      const last = prompt.at(-1);
      if (last?.role === "tool") last.content.push(result);
      else prompt.push({ role: "tool", content: [result] });
    }
  }
  // The previous request's end is marked too, since a turn with many calls puts it beyond the cache's look-back.
  const previousEnd = prompt[prompt.findLastIndex(({ role }) => role === "assistant") - 1];
  for (const end of [previousEnd, prompt.at(-1)]) if (end) end.providerOptions = { ...end.providerOptions, ...CACHE };
  return prompt;
}

/** The pieces in a state that this model left. Another model's signatures would be refused. */
export function readState(model: string, state: Json | undefined): Piece[] {
  if (!isObject(state) || state.model !== model || !Array.isArray(state.pieces)) return [];
  return state.pieces.every(isPiece) ? state.pieces : [];
}

// A state comes back from a trace, which anyone may have edited.
function isPiece(piece: unknown): piece is Piece {
  if (!isObject(piece) || (piece.options !== undefined && !isObject(piece.options))) return false;
  if (piece.type === "reasoning") return typeof piece.text === "string";
  return piece.type === "text" ? typeof piece.length === "number" : piece.type === "call";
}

/** The fields that give a turn's reasoning back to the server, under the names that the server used. */
function restoreReasoning(pieces: readonly Piece[]): SharedV3ProviderOptions | undefined {
  const kept = pieces.find(({ options }) => options?.chatMessage)?.options?.chatMessage;
  if (!kept) return undefined;
  const text = pieces.map((piece) => (piece.type === "reasoning" ? piece.text : "")).join("");
  const renamed = kept.reasoningField === "reasoning" ? { reasoning: text, reasoning_content: undefined } : {};
  return { openaiCompatible: { ...renamed, reasoning_details: kept.reasoningDetails } };
}

function convertTurn(turn: Turn, kept: readonly Piece[], dialect: Dialect): Content {
  const plain: Piece[] = [{ type: "text", length: turn.text.length }, ...turn.calls.map(() => CALL)];
  const calls = [...turn.calls];
  let rest = turn.text;
  return (fits(kept, turn) ? kept : plain).flatMap((piece): Content => {
    const providerOptions = piece.options;
    if (piece.type === "reasoning") return [{ type: "reasoning", text: piece.text, providerOptions }];
    if (piece.type === "text") {
      const text = rest.slice(0, piece.length);
      rest = rest.slice(piece.length);
      return text.trim() ? [{ type: "text", text, providerOptions }] : [];
    }
    const call = calls.shift();
    const input = isObject(call?.args) ? call.args : {};
    return call ? [{ type: "tool-call", ...sanitizeNames(call, dialect), input, providerOptions }] : [];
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
  { callId }: Dialect,
): { toolCallId: string; toolName: string } {
  const legal = callId?.test(call.id) ?? true;
  return {
    toolCallId: legal ? call.id : `call_${sha256(call.id).slice(0, 24)}`,
    toolName: call.name.replace(/[^\w-]|^(?=[\d-]|$)/g, "_").slice(0, 64),
  };
}
