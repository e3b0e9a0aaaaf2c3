// One turn with a provider: the request, and what is done about each failure.

import { setTimeout as sleep } from "node:timers/promises";
import type { LanguageModelV3CallOptions, LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import { pluralize, visible } from "../../system/visible.js";
import type { Model, ModelRequest, ModelTool, Reply } from "../model.js";
import type { Dialect } from "./dialects.js";
import type { ModelFacts } from "./facts.js";
import type { Failure } from "./failure.js";
import { ToolOffer } from "./offer.js";
import { convertPrompt } from "./prompt.js";
import { Quirks } from "./quirks.js";
import { restoreThinkTags, ThinkTags } from "./think-tags.js";
import { readTurn, type Source, type StreamPart } from "./turn.js";

const FIRST_WAIT_MS = 500;
const MAX_WAIT_MS = 120_000;
const INTERRUPTED: Reply = { kind: "failed", message: "The request was interrupted." };

type ProviderRequest = LanguageModelV3CallOptions & { tools: LanguageModelV3FunctionTool[]; abortSignal: AbortSignal };

/** The way to one model. */
export interface Channel {
  /** As the trace has it, and as the provider does. */
  readonly name: string;
  readonly id: string;
  readonly dialect: Dialect;
  getFacts(): ModelFacts;
  stream(call: ProviderRequest, request: ModelRequest): AsyncIterable<StreamPart> | Promise<AsyncIterable<StreamPart>>;
  classify(error: unknown): Failure;
}

export function createReply(channel: Channel): Model["reply"] {
  const { name, id, dialect, getFacts } = channel;
  const offers = new WeakMap<readonly ModelTool[], ToolOffer>();
  const quirks = new Quirks(dialect.callId ? undefined : id);
  const thinkTags = dialect.hosting && new ThinkTags();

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
      const stream = await channel.stream(call, request);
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

  return async (request) => {
    const notify = (notice: string): void => request.onNotice?.(notice);
    const offer = offers.get(request.tools) ?? new ToolOffer(request.tools, dialect, notify);
    offers.set(request.tools, offer);

    for (let tries = 0; !request.signal.aborted; ) {
      let failure: Failure;
      try {
        return await ask(request, offer);
      } catch (error) {
        failure = channel.classify(error);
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
  };
}

function failed(...sentences: (string | undefined)[]): Reply {
  return { kind: "failed", message: sentences.filter(Boolean).join(" ") };
}
