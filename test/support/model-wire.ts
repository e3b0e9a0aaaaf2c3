// Each provider's streaming format, as far as mock-model.ts needs it.

import { parseJson } from "../../src/system/json.js";

export type Provider = "anthropic" | "openai" | "google" | "ollama" | "openai-compatible";

export interface MockTurn {
  text?: string;
  /** `args` as a string is sent as it is. */
  calls?: { name: string; args?: unknown; id?: string }[];
  /** Signs the turn's reasoning, in the provider's way. */
  signature?: string;
  /** Only Chat Completions takes it. */
  reasoning?: string;
  /** The turn ends because it reached the limit on length. */
  tooLong?: boolean;
  /** The reason that the turn gives for its ending, in place of the usual one. */
  reason?: string;
  /** The tokens read and written. Only Ollama takes it. */
  usage?: [number, number];
}

/** The events of a turn that read 100 tokens, 60 of them cached, and wrote 7. */
export function eventsOf(provider: Provider, turn: MockTurn, serial: number): { body: object[]; ending: object[] } {
  const calls = (turn.calls ?? []).map(({ name, args = {}, id }, index) => ({
    name,
    id: id ?? `call_${serial}_${index}`,
    json: typeof args === "string" ? args : JSON.stringify(args),
  }));
  const words = turn.text?.match(/^\S*|\s.*/gs) ?? [];
  return ({ anthropic, openai, google, ollama }[provider] ?? chat)({ ...turn, calls, words, serial });
}

export function errorBody(provider: Provider, status: number, message: string) {
  if (provider === "anthropic") return { type: "error", error: { type: "api_error", message } };
  if (provider === "ollama") return { error: message };
  if (provider === "google") return { error: { code: status, message, status: "UNKNOWN" } };
  return { error: { message, type: "api_error", code: null } };
}

function anthropic({ words, calls, signature, tooLong, reason }) {
  const blocks = calls.map(({ id, name, json }) => [
    { type: "tool_use", id, name, input: {} },
    { type: "input_json_delta", partial_json: json },
  ]);
  if (words.length > 0) {
    blocks.unshift([{ type: "text", text: "" }, ...words.map((text) => ({ type: "text_delta", text }))]);
  }
  if (signature) {
    const thinking = { type: "thinking_delta", thinking: "Hm." };
    blocks.unshift([{ type: "thinking", thinking: "" }, thinking, { type: "signature_delta", signature }]);
  }
  const usage = { input_tokens: 40, cache_read_input_tokens: 60 };
  const stop_reason = reason ?? (tooLong ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn");
  return {
    body: [
      { type: "message_start", message: { id: "msg", role: "assistant", usage } },
      ...blocks.flatMap(([content_block, ...deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
    ],
    ending: [{ type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 7 } }, { type: "message_stop" }],
  };
}

function openai({ words, calls, signature, tooLong, reason, serial }) {
  const items = calls.map(({ id, name, json }) => [
    { type: "function_call", id: `fc_${id}`, call_id: id, name, arguments: json, status: "completed" },
    { type: "response.function_call_arguments.delta", delta: json },
  ]);
  if (words.length > 0) {
    const deltas = words.map((delta) => ({ type: "response.output_text.delta", delta }));
    items.unshift([{ type: "message", id: `msg_${serial}` }, ...deltas]);
  }
  if (signature) items.unshift([{ type: "reasoning", id: `rs_${serial}`, encrypted_content: signature }]);
  const usage = { input_tokens: 100, input_tokens_details: { cached_tokens: 60 }, output_tokens: 7 };
  return {
    body: [
      { type: "response.created", response: { id: "resp", created_at: 1, model: "mock" } },
      ...items.flatMap(([item, ...deltas], output_index) => [
        { type: "response.output_item.added", output_index, item },
        ...deltas.map((delta) => ({ ...delta, output_index, item_id: item.id })),
        { type: "response.output_item.done", output_index, item },
      ]),
    ],
    ending: [
      tooLong || reason
        ? {
            type: "response.incomplete",
            response: { usage, incomplete_details: { reason: reason ?? "max_output_tokens" } },
          }
        : { type: "response.completed", response: { usage } },
    ],
  };
}

function google({ words, calls, signature, tooLong, reason }) {
  const parts = [
    ...words.map((text) => ({ text })),
    ...calls.map(({ name, json }) => ({ functionCall: { name, args: parseJson(json) } })),
  ];
  if (signature) (parts[words.length] ?? parts.at(-1)).thoughtSignature = signature;
  const usageMetadata = { promptTokenCount: 100, cachedContentTokenCount: 60, candidatesTokenCount: 7 };
  return {
    body: parts.map((part) => ({ candidates: [{ content: { role: "model", parts: [part] } }] })),
    ending: [{ candidates: [{ finishReason: reason ?? (tooLong ? "MAX_TOKENS" : "STOP") }], usageMetadata }],
  };
}

// Ollama signs nothing and counts no cached tokens. The signature stands for its thinking.
function ollama({ words, calls, signature, tooLong, reason, usage = [100, 7] }) {
  const messages = [
    ...(signature ? [{ thinking: signature }] : []),
    ...words.map((content) => ({ content })),
    ...calls.map(({ id, name, json }) => ({ tool_calls: [{ id, function: { name, arguments: parseJson(json) } }] })),
  ];
  const done_reason = reason ?? (tooLong ? "length" : "stop");
  return {
    body: messages.map((message) => ({ message: { role: "assistant", content: "", ...message }, done: false })),
    ending: [{ done: true, done_reason, prompt_eval_count: usage[0], eval_count: usage[1] }],
  };
}

function chat({ words, calls, signature, reasoning, tooLong, reason }) {
  const extra_content = signature && { google: { thought_signature: signature } };
  const deltas = [
    ...(reasoning ? [{ reasoning_content: reasoning }] : []),
    ...words.map((content) => ({ content })),
    ...calls.map(({ id, name, json }, index) => ({
      tool_calls: [{ index, id, type: "function", function: { name, arguments: json }, extra_content }],
    })),
  ];
  const finish_reason = reason ?? (tooLong ? "length" : calls.length > 0 ? "tool_calls" : "stop");
  const usage = { prompt_tokens: 100, prompt_tokens_details: { cached_tokens: 60 }, completion_tokens: 7 };
  return {
    body: deltas.map((delta) => ({ choices: [{ delta }] })),
    ending: [{ choices: [{ delta: {}, finish_reason }] }, { choices: [], usage }],
  };
}
