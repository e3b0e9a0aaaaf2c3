import { setTimeout as sleep } from "node:timers/promises";
import { pluralize, visible } from "../../system/visible.js";
import type { Endpoint } from "../endpoint.js";
import type { Message, Model, ModelRequest, ModelTool, Reply } from "../model.js";
import { DIALECTS } from "./dialects.js";
import { type Failure, failureOf } from "./failure.js";
import { Offer } from "./offer.js";
import { ollamaWindow } from "./ollama.js";
import { promptOf } from "./prompt.js";
import { piecesOf } from "./state.js";
import { readTurn } from "./turn.js";

const FIRST_WAIT_MS = 500;
const MAX_WAIT_MS = 120_000;
const SMALL_WINDOW = 16_000;
const ABOUT_STATE = /signature|thinking|bound to a different|encrypted.content|reasoning/i;
const INTERRUPTED: Reply = { kind: "failed", message: "The request was interrupted." };

/** A provider's model. It uses the provider's client alone, and so has no telemetry, downloads or console output. */
export function providerModel(endpoint: Endpoint): Model {
  const name = `${endpoint.provider}:${endpoint.id}`;
  const dialect = DIALECTS[endpoint.provider];
  const offers = new WeakMap<readonly ModelTool[], Offer>();
  const refusedStates = new WeakSet<Message>();
  let contextTokens = dialect.windows?.find(([family]) => family.test(endpoint.id))?.[1];
  let windowUnasked = endpoint.provider === "ollama";

  async function ask(request: ModelRequest, { tools }: Offer): Promise<Reply> {
    const client = await dialect.client(endpoint, tools);
    const prompt = promptOf(request, dialect, (turn) => (refusedStates.has(turn) ? [] : piecesOf(name, turn.state)));
    const connection = new AbortController();
    const close = (): void => connection.abort();
    request.signal.throwIfAborted();
    request.signal.addEventListener("abort", close);
    try {
      const { stream } = await client.doStream({ prompt, tools, abortSignal: connection.signal, ...dialect.options });
      return await readTurn(name, dialect.mend?.(stream) ?? stream, request);
    } finally {
      request.signal.removeEventListener("abort", close);
      close();
    }
  }

  /** Signed reasoning can lapse when an old result makes room or the tools change. The turns can do without it. */
  function dropStates({ messages }: ModelRequest, { facts }: Failure): boolean {
    if (!ABOUT_STATE.test(facts.said ?? "")) return false;
    const signed = messages.filter((turn) => turn.role === "assistant" && turn.state && !refusedStates.has(turn));
    for (const turn of signed) refusedStates.add(turn);
    return signed.length > 0;
  }

  async function learnWindow({ signal, onNotice }: ModelRequest): Promise<void> {
    windowUnasked = false;
    contextTokens = await ollamaWindow(endpoint, signal);
    if (contextTokens === undefined || contextTokens >= SMALL_WINDOW) return;
    const size = pluralize(contextTokens, "token");
    onNotice?.(`Ollama gives this model a context of only ${size}. Start it with OLLAMA_CONTEXT_LENGTH=32768 or more.`);
  }

  async function reply(request: ModelRequest): Promise<Reply> {
    const notify = (notice: string): void => request.onNotice?.(notice);
    const offer = offers.get(request.tools) ?? new Offer(request.tools, dialect, notify);
    offers.set(request.tools, offer);

    for (let tries = 0; !request.signal.aborted; ) {
      let failure: Failure;
      try {
        const turn = await ask(request, offer);
        if (windowUnasked) await learnWindow(request);
        return turn;
      } catch (error) {
        failure = failureOf(error, endpoint);
      }
      if (request.signal.aborted) break;
      const { about, advice, tries: worth = 1, waitMs } = failure.facts;
      if (about === "overflow") return { kind: "overflow" };
      if (about === "request" && (offer.withdraw(failure, notify) || dropStates(request, failure))) continue;

      const cause = `${visible(name)} ${failure.line}.`;
      const wait = waitMs ?? FIRST_WAIT_MS * 2 ** tries * (1 + Math.random() / 4);
      if (wait > MAX_WAIT_MS) return failed(cause, `It asks to wait ${pluralize(Math.ceil(wait / 60_000), "minute")}.`);
      if (++tries >= worth) return failed(cause, tries > 1 ? `Tried ${tries} times.` : undefined, advice);
      notify(`${cause} Asking again in ${Number((wait / 1000).toFixed(1))} s.`);
      await sleep(wait, undefined, { signal: request.signal }).catch(() => {});
    }
    return INTERRUPTED;
  }

  return {
    name,
    remote: endpoint.remote,
    get contextTokens() {
      return contextTokens;
    },
    reply,
  };
}

function failed(...sentences: (string | undefined)[]): Reply {
  return { kind: "failed", message: sentences.filter(Boolean).join(" ") };
}
