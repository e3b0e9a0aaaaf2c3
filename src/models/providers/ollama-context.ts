import { getField, getList, getText } from "../../system/fields.js";
import { pluralize } from "../../system/visible.js";
import type { ModelRequest } from "../model.js";
import type { ModelFacts } from "./facts.js";

/** Room for the tools and several notes. Ollama's own default, on most machines, is 4,096. */
const DEFAULT_TOKENS = 16_384;

/** `contextTokens` is left open only for a cloud model whose maximum is not known. */
export interface OllamaContext extends ModelFacts {
  /** Whether Ollama described the model, so that this choice rests on facts. */
  readonly described: boolean;
}

/** Asks `/api/PATH`, with a POST if there is a body. Gives nothing if that fails. */
type Query = (path: string, body?: object) => Promise<unknown>;

/**
 * The context to ask Ollama for: what the user set, or else the most of our default, the Modelfile's and the server's.
 * It is never more than the model's maximum.
 */
export async function chooseContext(query: Query, model: string, request: ModelRequest): Promise<OllamaContext> {
  const { contextTokens: requested, onNotice } = request;
  const details = await query("show", { model });
  const capabilities = getList(details, "capabilities");
  const takesImages = capabilities.length > 0 ? capabilities.includes("vision") : undefined;
  const known = { described: details !== undefined, takesImages };
  const architecture = getText(details, "model_info", "general.architecture");
  const maximum = Number(getField(details, "model_info", `${architecture}.context_length`)) || undefined;
  if (requested && maximum && requested > maximum) {
    onNotice?.(`The model takes at most ${pluralize(maximum, "token")}, which is less than --context-tokens.`);
  }
  const limit = (tokens: number): number => Math.min(tokens, maximum ?? Infinity);

  // A cloud model has its whole context, and we cannot see how it treats an overflow.
  if (getText(details, "remote_host") || /[:-]cloud$/.test(model)) {
    return { ...known, contextTokens: requested ? limit(requested) : maximum, refusesOverflow: false };
  }
  if (requested) return { ...known, contextTokens: limit(requested), refusesOverflow: true };

  const fromModelfile = Number(/^num_ctx\s+(\S+)/m.exec(getText(details, "parameters"))?.[1]) || 0;
  const fromServer = limit(Infinity) > DEFAULT_TOKENS ? await measureServerContext(query, model) : 0;
  return { ...known, contextTokens: limit(Math.max(DEFAULT_TOKENS, fromModelfile, fromServer)), refusesOverflow: true };
}

/** No route tells the server's setting. It shows only in a model that was loaded without a size. */
async function measureServerContext(query: Query, model: string): Promise<number> {
  const normalize = (name: string): string =>
    name.toLowerCase().replace(/^registry\.ollama\.ai\/|library\/|:latest$/g, "");
  const measure = async (): Promise<number> => {
    const loaded = getList(await query("ps"), "models");
    const entry = loaded.find((candidate) => normalize(getText(candidate, "name")) === normalize(model));
    return Number(getField(entry, "context_length")) || 0;
  };
  const before = await measure();
  // An earlier run left it so, and measuring again would load the model twice.
  if (before === DEFAULT_TOKENS) return before;
  await query("generate", { model, stream: false, shift: false });
  return Math.max(before, await measure());
}
