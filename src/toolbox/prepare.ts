import type { Call } from "../gate/call.js";
import type { Decision, Gate, PendingApproval } from "../gate/gate.js";
import { type Json, type JsonObject, nestsWithin, parseJson, stringifyJson } from "../system/json.js";
import type { Catalog } from "./catalog.js";
import type { CatalogTool } from "./entry.js";
import type { Lookup } from "./lookups.js";
import type { OwnFiles } from "./own-files.js";
import { invalid, type Unsent, unknownTool, withheld } from "./refusals.js";
import type { SendOptions } from "./send.js";
import { coerceArguments, findPlaceholder, validateArguments } from "./validate.js";
// The first two steps of a call: it is validated, and judged.

/** A call as a model or a client asks for it. */
export interface ToolRequest extends Pick<SendOptions, "onProgress"> {
  readonly name: string;
  readonly args: Json;
  readonly id?: string;
  /** Set if it asks for a resource, a prompt or a completion, and not for a tool. */
  readonly lookup?: Lookup;
}

export type CallState =
  | { readonly kind: "rejected"; readonly refusal: Unsent }
  | { readonly kind: "pending"; readonly entry: CatalogTool; readonly call: Call; readonly approval: PendingApproval }
  | { readonly kind: "decided"; readonly entry: CatalogTool; readonly call: Call; readonly decision: Decision };

/** A request, with the tool that it names and the arguments as they are judged, shown and sent. */
export interface Prepared {
  readonly entry: CatalogTool | undefined;
  readonly args: Json;
  state: CallState;
}

interface Judges {
  readonly catalog: Catalog;
  readonly gate: Gate;
  /** It is called only for a call that is not a read. */
  readonly getOwnFiles: () => OwnFiles;
}

const MAX_DEPTH = 100;

/** `refusal` is for a call that must not run whatever it is. */
export function prepare(request: ToolRequest, judges: Judges, refusal?: Unsent): Prepared {
  const { catalog } = judges;
  const entry = request.lookup ? catalog.lookup(request.lookup, request.args) : catalog.find(request.name);
  // A copy, as JSON has it: the caller keeps no hold on what is judged, shown and sent.
  const copy = nestsWithin(request.args, MAX_DEPTH) ? parseJson(stringifyJson(request.args ?? null)) : undefined;
  const args = entry && copy ? coerceArguments(entry.definition, copy as JsonObject) : copy;
  const problem = refusal ?? (entry ? validate(entry, args, catalog) : unknownTool(request.name, catalog));
  const state: CallState = problem
    ? { kind: "rejected", refusal: problem }
    : judge(entry as CatalogTool, (args ?? {}) as JsonObject, judges);
  return { entry, args: args ?? null, state };
}

/** Why the call is not fit to be judged. A denied tool passes, so that the gate's refusal is what is recorded. */
function validate(entry: CatalogTool, args: Json | undefined, { redactor }: Catalog): Unsent | undefined {
  if (entry.denial) return undefined;
  if (entry.withheld) return withheld(entry);
  const problem =
    args === undefined ? "The arguments are nested too deeply." : validateArguments(entry.definition, args);
  if (problem) return invalid("its arguments are not valid", `Not run. ${problem}`);
  const placeholder = entry.effect !== "read" && findPlaceholder(args ?? null, redactor);
  return placeholder ? invalid("it would write a placeholder", `Not run. ${placeholder}`) : undefined;
}

function judge(entry: CatalogTool, args: JsonObject, { gate, getOwnFiles }: Judges): CallState {
  const { server, tool, effect } = entry;
  const call = {
    server,
    tool,
    effect,
    args,
    ownFile: effect === "read" ? undefined : getOwnFiles().findTarget(entry, args),
  };
  const verdict = gate.judge(call);
  return verdict.verdict === "ask"
    ? { kind: "pending", entry, call, approval: verdict }
    : { kind: "decided", entry, call, decision: verdict };
}
