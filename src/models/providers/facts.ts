import { setTimeout as sleep } from "node:timers/promises";
import { getField, getList, getText } from "../../system/fields.js";
import type { Endpoint } from "../endpoint.js";
import type { Reply } from "../model.js";
import { queryJson } from "./transport.js";

/** How long a turn waits for the lookup before it begins. */
const WAIT_MS = 1000;
/** The `owned_by` of the Chat Completions servers that never cut a prompt to make it fit. */
const REFUSING_SERVERS = ["vllm", "llamacpp", "mistralai"];
const LM_STUDIO = "organization_owner";

/** What a provider says of its model. What it does not say is undefined, and is never guessed. */
export interface ModelFacts {
  readonly contextTokens?: number;
  /** The most that a request may ask for. It is read only where a request must name a figure. */
  readonly outputTokens?: number;
  readonly takesImages?: boolean;
  /** A prompt that is too long gets an error, and is not cut in silence. */
  readonly refusesOverflow?: boolean;
  /** The server will load the model for its first turn, and only then has a context to tell. */
  readonly isUnloaded?: boolean;
}

/** Gives nothing if the provider does not answer, or does not list the model. */
export type LookUp = (endpoint: Endpoint, signal: AbortSignal) => Promise<ModelFacts | undefined>;

/** Learns a model's facts around its first turn. */
export class FactLookup {
  facts: ModelFacts | undefined;
  #isOver = false;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly lookUp: LookUp | undefined,
  ) {}

  /**
   * Takes a turn, with a lookup before it until the server has answered either. A slow lookup goes on beside the turn,
   * and ends with it.
   */
  async around(takeTurn: () => Promise<Reply>, signal: AbortSignal): Promise<Reply> {
    const { lookUp, endpoint } = this;
    if (this.#isOver || !lookUp || signal.aborted) return takeTurn();
    const turn = new AbortController();
    const end = (): void => turn.abort();
    const learn = async (): Promise<void> => {
      const found = lookUp(endpoint, turn.signal).then((facts) => {
        this.facts = facts ?? this.facts;
      });
      await Promise.race([found, sleep(WAIT_MS, undefined, { signal: turn.signal }).catch(() => {})]);
    };
    signal.addEventListener("abort", end);
    try {
      await learn();
      const reply = await takeTurn();
      if (reply.kind !== "failed" && this.facts?.isUnloaded) await learn();
      this.#isOver = reply.kind !== "failed" || this.facts?.contextTokens !== undefined;
      return reply;
    } finally {
      signal.removeEventListener("abort", end);
      end();
    }
  }
}

export const lookUpAnthropic: LookUp = async (endpoint, signal) => {
  const headers = { "x-api-key": endpoint.key ?? "", "anthropic-version": "2023-06-01" };
  const model = await queryJson(endpoint, locate(endpoint, `models/${encodeURIComponent(endpoint.id)}`), {
    headers,
    signal,
  });
  if (model === undefined) return undefined;
  return {
    contextTokens: getCount(model, "max_input_tokens"),
    outputTokens: getCount(model, "max_tokens"),
    takesImages: getFlag(model, "capabilities", "image_input", "supported"),
    refusesOverflow: true,
  };
};

export const lookUpGoogle: LookUp = async (endpoint, signal) => {
  const path = endpoint.id.includes("/") ? endpoint.id : `models/${endpoint.id}`;
  const headers = { "x-goog-api-key": endpoint.key ?? "" };
  const model = await queryJson(endpoint, locate(endpoint, path), { headers, signal });
  return model === undefined ? undefined : { contextTokens: getCount(model, "inputTokenLimit"), refusesOverflow: true };
};

/** The list of models is standard, but each server adds the facts under names of its own. */
export const lookUpListed: LookUp = async (endpoint, signal) => {
  const headers = endpoint.key ? { authorization: `Bearer ${endpoint.key}` } : undefined;
  const query = (address: string): Promise<unknown> => queryJson(endpoint, address, { headers, signal });
  const listing = await query(locate(endpoint, "models"));
  const models = getList(listing, "data");
  // llama.cpp with one model serves it under any name.
  const only = models.length === 1 && getText(models[0], "owned_by") === "llamacpp" ? models[0] : undefined;
  const model =
    models.find((entry) => getText(entry, "id") === endpoint.id) ??
    models.find((entry) => getList(entry, "aliases").includes(endpoint.id)) ??
    only;
  if (model === undefined) return undefined;
  const server = getText(model, "owned_by");
  if (server === LM_STUDIO) {
    return readLmStudio(await query(locate(endpoint, "models").replace(/\/v1\/models$/, "/api$&")), endpoint.id);
  }

  const contextTokens =
    getCount(model, "max_model_len") ?? // vLLM
    getCount(model, "meta", "n_ctx") ?? // llama.cpp. Its `n_ctx_train` is not what the server was started with.
    getCount(model, "context_length") ?? // OpenRouter
    getCount(model, "max_context_length") ?? // Mistral
    getCount(model, "context_window"); // Groq
  return {
    contextTokens,
    takesImages: readTakesImages(model, listing),
    refusesOverflow: REFUSING_SERVERS.includes(server),
    isUnloaded: server === "llamacpp" && getField(model, "meta") == null,
  };
};

function readTakesImages(model: unknown, listing: unknown): boolean | undefined {
  const modalities = getList(model, "architecture", "input_modalities");
  if (modalities.length > 0) return modalities.includes("image");
  // llama.cpp has a second list. Its "multimodal" may mean audio, so only the lack of it tells.
  const twin = getList(listing, "models").find((entry) => getText(entry, "model") === getText(model, "id"));
  const abilities = getList(twin, "capabilities");
  return abilities.length > 0 && !abilities.includes("multimodal") ? false : getFlag(model, "capabilities", "vision");
}

/** LM Studio tells these only in its own API. The context is that of the loaded instance, not the model's maximum. */
function readLmStudio(listing: unknown, id: string): ModelFacts | undefined {
  for (const model of getList(listing, "models")) {
    const instance = getList(model, "loaded_instances").find((loaded) => getText(loaded, "id") === id);
    if (!instance && getText(model, "key") !== id) continue;
    return {
      contextTokens: getCount(instance, "config", "context_length"),
      takesImages: getFlag(model, "capabilities", "vision"),
      isUnloaded: !instance,
    };
  }
  return undefined;
}

function locate({ url }: Endpoint, path: string): string {
  return `${url.origin}${url.pathname}/${path}`;
}

function getCount(value: unknown, ...path: string[]): number | undefined {
  const count = getField(value, ...path);
  return typeof count === "number" && Number.isSafeInteger(count) && count > 0 ? count : undefined;
}

function getFlag(value: unknown, ...path: string[]): boolean | undefined {
  const flag = getField(value, ...path);
  return typeof flag === "boolean" ? flag : undefined;
}
