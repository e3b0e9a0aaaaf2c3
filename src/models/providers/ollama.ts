import type { LanguageModelV3FunctionTool, LanguageModelV3Message } from "@ai-sdk/provider";
import { getField, getList, getText } from "../../system/fields.js";
import { isObject, stringifyJson, tryParseJson } from "../../system/json.js";
import type { Endpoint } from "../endpoint.js";
import type { ModelRequest } from "../model.js";
import { toCallId } from "./call-id.js";
import { classifyFailure, malformedReply } from "./failure.js";
import { chooseContext, type OllamaContext } from "./ollama-context.js";
import { type Outgoing, queryJson, readLines, sendRequest } from "./transport.js";
import type { StreamPart } from "./turn.js";

interface ChatCall {
  readonly prompt: readonly LanguageModelV3Message[];
  readonly tools: readonly LanguageModelV3FunctionTool[];
  readonly abortSignal: AbortSignal;
}

/** A model on Ollama's own chat API. Unlike its Chat Completions, that can set the context and refuse an overflow. */
export class OllamaChat {
  /** Known once Ollama has accepted a request or described the model. */
  context: OllamaContext | undefined;
  #requestedTokens: number | undefined;

  constructor(private readonly endpoint: Endpoint) {}

  /** Assumed until Ollama has been asked, so that a resumed history is not cut on an estimate. */
  get refusesOverflow(): boolean {
    return this.context?.refusesOverflow ?? true;
  }

  /** Starts a turn. */
  async stream(call: ChatCall, request: ModelRequest): Promise<AsyncIterable<StreamPart>> {
    const known = this.#requestedTokens === request.contextTokens ? this.context : undefined;
    const context =
      known ??
      (await chooseContext((path, body) => this.#query(path, body, call.abortSignal), this.endpoint.id, request));
    this.#requestedTokens = request.contextTokens;
    this.context = context.described ? context : known;

    const response = await this.#chat(call, context);
    this.context = context;
    return readParts(response);
  }

  async #chat({ prompt, tools, abortSignal }: ChatCall, context: OllamaContext): Promise<Response> {
    const body = {
      model: this.endpoint.id,
      messages: prompt.flatMap(convertMessage),
      tools: tools.map(({ type, name, description, inputSchema }) => ({
        type,
        function: { name, description, parameters: inputSchema },
      })),
      stream: true,
      // Left on, `truncate` drops the oldest messages before a turn, and `shift` the oldest tokens during it.
      truncate: false,
      shift: false,
      options: { num_ctx: context.contextTokens },
    };
    const response = await sendRequest(this.endpoint, this.#locate("chat"), this.#wrap(body, abortSignal));
    if (response.ok) return response;

    const responseBody = await response.text();
    const responseHeaders = Object.fromEntries(response.headers);
    throw classifyFailure({ message: "", statusCode: response.status, responseBody, responseHeaders }, this.endpoint);
  }

  #query(path: string, body: object | undefined, signal: AbortSignal): Promise<unknown> {
    // Only loading a model takes time.
    const silenceSeconds = Math.min(this.endpoint.silenceSeconds, path === "generate" ? Infinity : 10);
    return queryJson({ ...this.endpoint, silenceSeconds }, this.#locate(path), this.#wrap(body, signal));
  }

  #locate(path: string): string {
    const { origin, pathname } = this.endpoint.url;
    return `${origin}${pathname.replace(/\/(v1|api|api\/chat)$/, "")}/api/${path}`;
  }

  #wrap(body: object | undefined, signal: AbortSignal): Outgoing {
    const { key } = this.endpoint;
    const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
    return { headers, body: body && JSON.stringify(body), signal };
  }
}

function convertMessage(message: LanguageModelV3Message): object[] {
  if (message.role === "system") return [{ role: "system", content: message.content }];
  if (message.role === "tool") {
    const results = message.content.filter((part) => part.type === "tool-result");
    return results.map(({ output, toolName, toolCallId }) => ({
      role: "tool",
      content: getText(output, "value"),
      tool_name: toolName,
      tool_call_id: toolCallId,
    }));
  }
  const join = (type: string): string =>
    message.content.map((part) => (part.type === type ? getText(part, "text") : "")).join("");
  const calls = message.content.flatMap((part) =>
    part.type === "tool-call" ? { id: part.toolCallId, function: { name: part.toolName, arguments: part.input } } : [],
  );
  const thinking = join("reasoning") || undefined;
  const images = message.content.flatMap((part) => (part.type === "file" ? part.data : []));
  return [
    {
      role: message.role,
      content: join("text"),
      images: images.length > 0 ? images : undefined,
      thinking,
      tool_calls: calls.length > 0 ? calls : undefined,
    },
  ];
}

/** Ollama streams one JSON object a line, and each call whole. */
async function* readParts({ body }: Response): AsyncGenerator<StreamPart> {
  for await (const line of readLines(body)) {
    if (!line.trim()) continue;
    const chunk = tryParseJson(line);
    if (!isObject(chunk)) throw malformedReply();
    if (chunk.error) yield { type: "error", error: { message: "", responseBody: line } };
    const thinking = getText(chunk, "message", "thinking");
    if (thinking) yield { type: "reasoning-delta", id: "", delta: thinking };
    const content = getText(chunk, "message", "content");
    if (content) yield { type: "text-delta", id: "", delta: content };
    for (const call of getList(chunk, "message", "tool_calls")) {
      const args = getField(call, "function", "arguments") ?? {};
      yield {
        type: "tool-call",
        toolCallId: getText(call, "id") || toCallId(),
        toolName: getText(call, "function", "name"),
        input: typeof args === "string" ? args : stringifyJson(args),
      };
    }
    if (chunk.done === true) yield convertEnding(chunk);
  }
}

function convertEnding(chunk: Record<string, unknown>): StreamPart {
  const count = (value: unknown): number | undefined => (typeof value === "number" ? value : undefined);
  return {
    type: "finish",
    finishReason: { unified: "other", raw: getText(chunk, "done_reason") || "stop" },
    usage: { inputTokens: { total: count(chunk.prompt_eval_count) }, outputTokens: { total: count(chunk.eval_count) } },
  };
}
