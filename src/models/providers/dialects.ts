import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import { rewriteEvents } from "../../system/events.js";
import { markNumbers } from "../../system/json.js";
import type { Endpoint } from "../endpoint.js";
import type { ProviderName } from "../keys.js";
import { repairChatStream } from "./chat-stream.js";
import { sendRequest } from "./transport.js";

/** All that differs between providers. */
export interface Dialect {
  readonly toolOptions?: Partial<LanguageModelV3FunctionTool>;
  readonly maxTools?: number;
  /** The server holds the numbers in a call as doubles, so a large integer may be rounded before it gets here. */
  readonly roundsNumbers?: boolean;
  /** The ids that a call in the history may have, where that is limited. */
  readonly callId?: RegExp;
  /** The input tokens that every model of a family takes. */
  readonly windows?: readonly (readonly [family: RegExp, tokens: number])[];
}

/** A provider that is spoken to through its package. Ollama is not: see `OllamaChat`. */
export interface ClientDialect extends Dialect {
  client(endpoint: Endpoint, tools: readonly LanguageModelV3FunctionTool[]): Promise<LanguageModelV3>;
  readonly options?: Partial<LanguageModelV3CallOptions>;
  readonly repairStream?: typeof repairChatStream;
}

const PLAIN_ID = /^[\w-]{1,64}$/;

export const DIALECTS: { [Name in ProviderName]: Name extends "ollama" ? Dialect : ClientDialect } = {
  anthropic: {
    async client(endpoint) {
      const { createAnthropic } = await import("@ai-sdk/anthropic");
      return createAnthropic(createSettings(endpoint, { callKey: "tool_use" }))(endpoint.id);
    },
    options: { maxOutputTokens: 32_000 },
    callId: PLAIN_ID,
    windows: [[/^claude-/, 200_000]],
  },
  openai: {
    async client(endpoint) {
      const { createOpenAI } = await import("@ai-sdk/openai");
      return createOpenAI(createSettings(endpoint)).responses(endpoint.id);
    },
    // Strict mode, the default here, would make the model fill in every optional argument.
    toolOptions: { strict: false },
    // Without this, OpenAI keeps each conversation.
    options: { providerOptions: { openai: { store: false } } },
    maxTools: 128,
    callId: PLAIN_ID,
    windows: [
      [/^gpt-4\.1/, 1_000_000],
      [/^gpt-4o|^gpt-5.*-chat/, 128_000],
      [/^gpt-5/, 272_000],
      [/^o[34]/, 200_000],
    ],
  },
  google: {
    async client(endpoint, tools) {
      const { createGoogleGenerativeAI } = await import("@ai-sdk/google");
      // The client would turn each schema into Google's older subset, which has no maps, bounds or mixed enums.
      const functionDeclarations = tools.map(({ name, description, inputSchema }) => ({
        name,
        description,
        parametersJsonSchema: inputSchema,
      }));
      const fields = tools.length > 0 ? { tools: [{ functionDeclarations }] } : undefined;
      return createGoogleGenerativeAI(createSettings(endpoint, { fields, callKey: "functionCall" }))(endpoint.id);
    },
    options: { tools: undefined },
    maxTools: 512,
    roundsNumbers: true,
    windows: [[/^gemini-(?!.*(image|tts|audio))/, 1_000_000]],
  },
  ollama: { roundsNumbers: true },
  "openai-compatible": {
    async client(endpoint) {
      const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
      return createOpenAICompatible({ ...createSettings(endpoint), name: "chat", includeUsage: true })(endpoint.id);
    },
    options: { includeRawChunks: true },
    repairStream: repairChatStream,
  },
};

interface RequestOptions {
  /** Added to each request's body. */
  readonly fields?: object;
  /** Names the events in which a call's arguments come as an object, not as text. */
  readonly callKey?: string;
}

function createSettings(
  endpoint: Endpoint,
  { fields, callKey }: RequestOptions = {},
): { baseURL: string; apiKey?: string; fetch: typeof fetch } {
  const addFields = (body: string): string => (fields ? JSON.stringify({ ...JSON.parse(body), ...fields }) : body);
  return {
    baseURL: endpoint.url.origin + endpoint.url.pathname,
    apiKey: endpoint.key,
    async fetch(url, init) {
      const response = await sendRequest(endpoint, String(url), { ...init, body: addFields(String(init?.body)) });
      return callKey ? protectNumbers(response, callKey) : response;
    },
  };
}

/**
 * For a client that parses a call's arguments itself, and would round a large number: marks such numbers in the events
 * that hold `callKey`. `parseJson` reads the marks when the turn is put together.
 */
function protectNumbers(response: Response, callKey: string): Response {
  if (!response.ok) return response;
  return rewriteEvents(response, (data) => (data.includes(`"${callKey}"`) ? markNumbers(data) : data));
}
