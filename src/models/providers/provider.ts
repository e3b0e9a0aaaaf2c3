import type { Endpoint } from "../endpoint.js";
import type { Model } from "../model.js";
import { DIALECTS } from "./dialects.js";
import { createReply } from "./exchange.js";
import { FactLookup, type ModelFacts } from "./facts.js";
import { classifyFailure } from "./failure.js";
import { OllamaChat } from "./ollama.js";

/** A provider's model. It uses the provider's client alone, and so has no telemetry, downloads or console output. */
export function providerModel(endpoint: Endpoint): Model & Pick<ModelFacts, "takesImages"> {
  const name = `${endpoint.provider}:${endpoint.id}`;
  const dialect = DIALECTS[endpoint.provider];
  const api = endpoint.provider === "ollama" ? new OllamaChat(endpoint) : DIALECTS[endpoint.provider];
  const ollama = api instanceof OllamaChat ? api : undefined;
  const lookup = new FactLookup(endpoint, dialect.lookUp);
  const getFacts = (): ModelFacts => ollama?.context ?? lookup.facts ?? {};
  /** The provider knows nothing of a smaller context that the user asked for, so the loop must keep to that one. */
  let hasOwnLimit = false;

  const takeTurn = createReply({
    name,
    id: endpoint.id,
    dialect,
    getFacts,
    async stream(call, request) {
      if (api instanceof OllamaChat) return api.stream(call, request);
      const { stream } = await (await api.client(endpoint, call.tools)).doStream({ ...call, ...api.options });
      return api.repairStream?.(stream) ?? stream;
    },
    classify: (error) => classifyFailure(error, endpoint),
  });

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
      return lookup.around(() => takeTurn(request), request.signal);
    },
  };
}
