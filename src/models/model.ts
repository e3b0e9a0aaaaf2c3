import type { Image } from "../system/images.js";
import type { Json } from "../system/json.js";
import type { Usage } from "../system/step.js";

/** All that the loop needs of a model. */
export interface Model {
  /** As written in the trace: `ollama:qwen3`. */
  readonly name: string;
  /** The size of the context window, where it is known. A model may learn it during its first turn. */
  readonly contextTokens?: number;
  /**
   * Whether the model has been given the request's `contextTokens`, and is sure to reply `overflow` to a history that
   * does not fit. The loop then removes nothing on an estimate.
   */
  readonly refusesOverflow?: boolean;
  /** Whether what the model is shown leaves this machine. */
  readonly remote?: boolean;
  /** Takes one turn. A failure is a reply; the loop treats a rejection, or any reply after an abort, alike. */
  reply(request: ModelRequest): Promise<Reply>;
}

/** A language model of Vercel's AI SDK, version 5 or later. */
export interface SdkModel {
  readonly specificationVersion: "v2" | "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
}

export interface ModelRequest {
  readonly system: string;
  /** The loop's own list, not a copy. It grows, and its old results and calls may go to make room. */
  readonly messages: readonly Message[];
  /** The same list from turn to turn, unless the tools changed. */
  readonly tools: readonly ModelTool[];
  /** Set if no call of this turn will be made. */
  readonly answerOnly?: boolean;
  readonly signal: AbortSignal;
  /** The context window that the user asked for, if any. A model whose window can be set uses it. */
  readonly contextTokens?: number;
  /** Takes the turn's text as it arrives. A model that does not stream need not call it. */
  readonly onText?: (text: string) => void;
  /** Takes a sentence for the user: a retry, or a tool that could not be offered. */
  readonly onNotice?: (notice: string) => void;
}

export interface ModelTool {
  /** What the model calls it: unique, and legal for every provider. */
  readonly name: string;
  /** The real server and tool, as rules name them. */
  readonly server: string;
  readonly tool: string;
  readonly description: string;
  readonly inputSchema: Readonly<Record<string, unknown>>;
}

/**
 * The user and the model speak in turn. Each call of an assistant message is followed by exactly one tool message, in
 * order, and only the model follows those. `images` are untrusted, and the text says where each was left out.
 */
export type Message =
  | { readonly role: "user"; readonly text: string; readonly images?: readonly Image[] }
  | { readonly role: "assistant"; readonly text: string; readonly calls: readonly ModelCall[]; readonly state?: Json }
  | {
      readonly role: "tool";
      readonly id: string;
      readonly name: string;
      readonly text: string;
      readonly isError: boolean;
      readonly images?: readonly Image[];
    };

export interface ModelCall {
  /** May be empty or repeated in a reply; the loop then gives the call an id of its own. */
  readonly id: string;
  readonly name: string;
  /** As the model wrote them, valid or not: arguments that are not JSON stay a string. */
  readonly args: Json;
}

export type { Image, Usage };

export type Reply =
  /** With no calls, the text is the answer. `state` is what the provider wants back, such as signed reasoning. */
  | {
      readonly kind: "turn";
      readonly text: string;
      readonly calls: readonly ModelCall[];
      readonly state?: Json;
      readonly usage?: Usage;
      /** The turn stopped at a limit on length, so its text is no answer. */
      readonly cutOff?: boolean;
    }
  /** The history did not fit. The loop makes room and asks again. */
  | { readonly kind: "overflow" }
  | { readonly kind: "failed"; readonly message: string };
