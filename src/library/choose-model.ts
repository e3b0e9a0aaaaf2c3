import { withOptionNames } from "../config/library-options.js";
import * as models from "../models/choose.js";
import type { Model } from "../models/model.js";

/** The model that a spec such as `ollama:qwen3` names. Keys come from the environment. Contacts nobody. */
export function chooseModel(spec: string | undefined, options: { baseUrl?: string } = {}): Promise<Model> {
  return withOptionNames(() => models.chooseModel(spec, options));
}
