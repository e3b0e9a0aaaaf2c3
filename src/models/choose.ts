import { HoldfastError } from "../system/error.js";
import { getText } from "../system/fields.js";
import { expandTilde } from "../system/home.js";
import { truncate, visible } from "../system/visible.js";
import { isProvider, resolveEndpoint } from "./endpoint.js";
import { fooledModel } from "./fooled.js";
import { KEY_VARIABLES } from "./keys.js";
import type { Model, SdkModel } from "./model.js";
import { readScript } from "./script-file.js";
import { scriptedModel } from "./scripted.js";

const SPECS = "anthropic:ID, openai:ID, google:ID, ollama:ID, openai-compatible:ID, script:FILE or fooled";
// Providers retire models. docs/models.md says when these were last checked.
const EXAMPLES = { anthropic: "claude-sonnet-5-6", openai: "gpt-6.2-sol", google: "gemini-flash-latest" };

/** The model that a spec such as `ollama:qwen3` names. Keys come from the environment. Contacts nobody. */
export async function chooseModel(spec: string | undefined, options: { baseUrl?: string } = {}): Promise<Model> {
  const name = spec?.trim();
  if (!name) throw new HoldfastError(describeChoices());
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

/** What a program has given as its model, with one of the AI SDK's made into a `Model`. A spec stays as it is. */
export async function toModel(given: string | Model | SdkModel | undefined): Promise<string | Model | undefined> {
  if (given === undefined || typeof given === "string" || typeof (given as Model | null)?.reply === "function")
    return given as string | Model | undefined;
  const version = getText(given, "specificationVersion");
  if (/^v[234]$/.test(version) && typeof given === "object")
    return (await import("./providers/sdk-model.js")).sdkModel(given as SdkModel);
  const hint =
    version && typeof given === "object" ? `This one has the specification ${version}, and v2 to v4 work.` : "";
  throw new HoldfastError(
    `model must be a name such as "ollama:qwen3", a model of the AI SDK such as openai("ID"), or {name, reply}. ${hint}`.trim(),
  );
}

/** What to run when no model is set. The providers whose keys are at hand come first. */
function describeChoices(): string {
  const providers = (Object.keys(EXAMPLES) as (keyof typeof EXAMPLES)[]).map((provider) => {
    const variable = KEY_VARIABLES[provider].find((name) => process.env[name]?.trim());
    const remark = variable ? `${variable} is set` : `needs ${KEY_VARIABLES[provider][0]}`;
    return { spec: `${provider}:${EXAMPLES[provider]}`, remark, hasKey: variable !== undefined };
  });
  const ready = providers.filter(({ hasKey }) => hasKey);
  const choices = [
    ...(ready.length > 0 ? ready : providers),
    { spec: "ollama:qwen3", remark: "on this machine, with Ollama" },
    { spec: "fooled", remark: "not a real model, to try Holdfast out" },
  ];
  return [
    "No model is set. Try again with one of these:",
    ...choices.map(({ spec, remark }) => `  --model ${spec.padEnd(29)}${remark}`),
    'To keep your choice, put "model" in the config, or set HOLDFAST_MODEL.',
  ].join("\n");
}
