import { HoldfastError } from "../system/error.js";
import { expandTilde } from "../system/home.js";
import { truncate, visible } from "../system/visible.js";
import { isProvider, resolveEndpoint } from "./endpoint.js";
import { fooledModel } from "./fooled.js";
import type { Model } from "./model.js";
import { readScript } from "./script-file.js";
import { scriptedModel } from "./scripted.js";

const SPECS = "anthropic:ID, openai:ID, google:ID, ollama:ID, openai-compatible:ID, script:FILE or fooled";

/** The model that a spec such as `ollama:qwen3` names. Keys come from the environment. Contacts nobody. */
export async function chooseModel(spec: string | undefined, options: { baseUrl?: string } = {}): Promise<Model> {
  const name = spec?.trim();
  if (!name) {
    throw new HoldfastError(
      `No model is set. Pass --model, put "model" in the config, or set HOLDFAST_MODEL, to one of ${SPECS}.`,
    );
  }
  if (name === "fooled") return fooledModel();

  const [kind = "", ...rest] = name.split(":");
  const id = rest.join(":").trim();
  if (kind === "script") {
    if (!id) throw new HoldfastError("The model script: names no file. Write script:FILE.");
    return { ...scriptedModel(readScript(expandTilde(id))), name };
  }
  if (!isProvider(kind)) throw new HoldfastError(`Unknown model "${visible(truncate(name, 80))}". Use ${SPECS}.`);
  if (!id) throw new HoldfastError(`The model "${kind}" needs the id of one of its models. Write ${kind}:ID.`);

  const endpoint = resolveEndpoint(kind, id, options.baseUrl);
  const { providerModel } = await import("./providers/provider.js");
  return providerModel(endpoint);
}
