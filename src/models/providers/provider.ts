import { setTimeout as sleep } from "node:timers/promises";
import type { LanguageModelV3CallOptions } from "@ai-sdk/provider";
import { pluralize, visible } from "../../system/visible.js";
import type { Endpoint } from "../endpoint.js";
import type { Model, ModelRequest, ModelTool, Reply } from "../model.js";
import { type ClientDialect, DIALECTS } from "./dialects.js";
import { FactLookup, type ModelFacts } from "./facts.js";
import { classifyFailure, type Failure } from "./failure.js";
import { ToolOffer } from "./offer.js";
import { OllamaChat } from "./ollama.js";
import { convertPrompt } from "./prompt.js";
import { Quirks } from "./quirks.js";
import { restoreThinkTags, ThinkTags } from "./think-tags.js";
import { readTurn, type Source, type StreamPart } from "./turn.js";

const FIRST_WAIT_MS = 500;
const MAX_WAIT_MS = 120_000;
const INTERRUPTED: Reply = { kind: "failed", message: "The request was interrupted." };

/** A provider's model. It uses the provider's client alone, and so has no telemetry, downloads or console output. */
export function providerModel(endpoint: Endpoint): Model & Pick<ModelFacts, "takesImages"> {
  const name = `${endpoint.provider}:${endpoint.id}`;
  const dialect = DIALECTS[endpoint.provider];
  const offers = new WeakMap<readonly ModelTool[], ToolOffer>();
  const quirks = new Quirks(dialect.hosting && endpoint.id);
  const api = endpoint.provider === "ollama" ? new OllamaChat(endpoint) : DIALECTS[endpoint.provider];
  const ollama = api instanceof OllamaChat ? api : undefined;
  const lookup = new FactLookup(endpoint, dialect.lookUp);
  const getFacts = (): ModelFacts => ollama?.context ?? lookup.facts ?? {};
  const thinkTags = dialect.hosting && new ThinkTags();
  /** The provider knows nothing of a smaller context that the user asked for, so the loop must keep to that one. */
  let hasOwnLimit = false;

  async function streamFromClient(
    { client, options, repairStream }: ClientDialect,
    call: LanguageModelV3CallOptions,
    { tools }: ToolOffer,
  ): Promise<AsyncIterable<StreamPart>> {
    const { stream } = await (await client(endpoint, tools)).doStream({ ...call, ...options });
    return repairStream?.(stream) ?? stream;
  }

  async function ask(request: ModelRequest, offer: ToolOffer): Promise<Reply> {
    const { outputTokens: maxOutputTokens, takesImages } = getFacts();
    const { tools } = offer;
    const { prompt, prefix } = convertPrompt(request, { model: name, dialect, quirks, takesImages, tools });
    const connection = new AbortController();
    const close = (): void => connection.abort();
    request.signal.throwIfAborted();
    request.signal.addEventListener("abort", close);
    try {
      const toolChoice = request.answerOnly && dialect.canForbidCalls ? ({ type: "none" } as const) : undefined;
      const call = {
        prompt: prompt.map(restoreThinkTags),
        tools,
        toolChoice,
        maxOutputTokens,
        abortSignal: connection.signal,
      };
      const stream = await (api instanceof OllamaChat ? api.stream(call, request) : streamFromClient(api, call, offer));
      const source: Source = {
        model: name,
        dialect,
        contextTokens: getFacts().contextTokens ?? request.contextTokens,
        hasDefaultOutputLimit: dialect.needsOutputLimit === true && maxOutputTokens === undefined,
        thinkTags,
        prefix,
      };
      return await readTurn(source, stream, request);
    } finally {
      request.signal.removeEventListener("abort", close);
      close();
    }
  }

  async function askUntilAnswered(request: ModelRequest): Promise<Reply> {
    const notify = (notice: string): void => request.onNotice?.(notice);
    const offer = offers.get(request.tools) ?? new ToolOffer(request.tools, dialect, notify);
    offers.set(request.tools, offer);

    for (let tries = 0; !request.signal.aborted; ) {
      let failure: Failure;
      try {
        return await ask(request, offer);
      } catch (error) {
        failure = classifyFailure(error, endpoint);
      }
      if (request.signal.aborted) break;
      const { kind, advice, said, tries: maxTries = 1, waitMs } = failure.details;
      const cause = `${visible(name)} ${failure.line}.`;
      if (kind === "overflow") {
        // A rate limit can be below the model's context, and only the provider's words tell the user so.
        if (said) notify(cause);
        return { kind: "overflow" };
      }
      if (kind === "request" && offer.withdraw(failure, notify)) continue;
      if (quirks.learn(failure, request.messages, notify)) continue;

      const wait = waitMs ?? FIRST_WAIT_MS * 2 ** tries * (1 + Math.random() / 4);
      if (wait > MAX_WAIT_MS) return failed(cause, `It asks to wait ${pluralize(Math.ceil(wait / 60_000), "minute")}.`);
      if (++tries >= maxTries) return failed(cause, tries > 1 ? `Tried ${tries} times.` : undefined, advice);
      notify(`${cause} Asking again in ${Number((wait / 1000).toFixed(1))} s.`);
      await sleep(wait, undefined, { signal: request.signal }).catch(() => {});
    }
    return INTERRUPTED;
  }

  return {
    name,
    remote: endpoint.remote,
    get contextTokens() {
      return getFacts().contextTokens;
    },
    get refusesOverflow() {
      return ollama ? ollama.refusesOverflow : (dialect.refusesOverflow ?? getFacts().refusesOverflow) && !hasOwnLimit;
    },
    get takesImages() {
      return getFacts().takesImages;
    },
    reply(request) {
      hasOwnLimit = request.contextTokens !== undefined;
      return lookup.around(() => askUntilAnswered(request), request.signal);
    },
  };
}

function failed(...sentences: (string | undefined)[]): Reply {
  return { kind: "failed", message: sentences.filter(Boolean).join(" ") };
}
