import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import { rewriteEvents } from "../../system/events.js";
import { markNumbers } from "../../system/json.js";
import type { Endpoint } from "../endpoint.js";
import type { ProviderName } from "../keys.js";
import { repairChatStream } from "./chat-stream.js";
import { type LookUp, lookUpAnthropic, lookUpGoogle, lookUpListed } from "./facts.js";
import { sendRequest } from "./transport.js";

/** The user's next step, for each fault that the server's own settings can mend. */
interface Hosting {
  readonly fullContext: string;
  readonly outputLimit: string;
  readonly textCall: string;
}

/** All that differs between providers. */
export interface Dialect {
  readonly toolOptions?: Partial<LanguageModelV3FunctionTool>;
  readonly maxTools?: number;
  /** The server holds the numbers in a call as doubles, so a large integer may be rounded before it gets here. */
  readonly roundsNumbers?: boolean;
  /** The ids that a call in the history may have, where that is limited. */
  readonly callId?: RegExp;
  /** A request can keep its tools, and yet forbid calls. */
  readonly canForbidCalls?: boolean;
  /** Signed reasoning is refused once anything before it has changed. */
  readonly bindsReasoning?: boolean;
  /** Only a message of the user's can hold an image. */
  readonly takesImagesApart?: boolean;
  readonly refusedImageType?: string;
  /** The API cuts a prompt only if it is told to. */
  readonly refusesOverflow?: boolean;
  /** Asks for the model's limits, where the provider has a route for that. */
  readonly lookUp?: LookUp;
  /** Each request must name a limit on its output. The client has a default, by the model's id. */
  readonly needsOutputLimit?: boolean;
  /** Set for a server that runs open models. It may leave their reasoning and their calls in the text. */
  readonly hosting?: Hosting;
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
    lookUp: lookUpAnthropic,
    needsOutputLimit: true,
    bindsReasoning: true,
    callId: PLAIN_ID,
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
    canForbidCalls: true,
    refusesOverflow: true,
    callId: PLAIN_ID,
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
    lookUp: lookUpGoogle,
    refusedImageType: "image/gif",
  },
  ollama: {
    takesImagesApart: true,
    roundsNumbers: true,
    hosting: {
      fullContext: "Raise --context-tokens.",
      outputLimit: "Raise num_predict in its Modelfile.",
      textCall:
        "Try again. If it recurs, update Ollama and pull the model again, or choose one that is made for tools.",
    },
  },
  "openai-compatible": {
    async client(endpoint) {
      const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
      return createOpenAICompatible({ ...createSettings(endpoint), name: "chat", includeUsage: true })(endpoint.id);
    },
    options: { includeRawChunks: true },
    repairStream: repairChatStream,
    lookUp: lookUpListed,
    canForbidCalls: true,
    takesImagesApart: true,
    hosting: {
      fullContext: "Give the server a larger context.",
      outputLimit: "Raise the server's limit.",
      textCall:
        "Start llama.cpp with --jinja, or vLLM with --enable-auto-tool-choice and the model's --tool-call-parser. " +
        "If that is done, try again, or choose a model that is made for tools.",
    },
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
