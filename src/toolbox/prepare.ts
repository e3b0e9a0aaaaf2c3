// The first two steps of a call: it is validated, and judged.

import type { CallToolResult } from "@modelcontextprotocol/client";
import type { Call, Cautions } from "../gate/call.js";
import type { Decision, Gate, PendingApproval } from "../gate/gate.js";
import { type Json, type JsonObject, nestsWithin, parseJson, stringifyJson } from "../system/json.js";
import type { Rehearsal } from "../workspace/workspace.js";
import type { Catalog } from "./catalog.js";
import type { CatalogTool } from "./entry.js";
import type { Lookup } from "./lookups.js";
import { invalid, type Unsent, unknownTool, withheld } from "./refusals.js";
import type { SendOptions } from "./send.js";
import { findPlaceholder, readArguments } from "./validate.js";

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
export interface Validated {
  readonly entry: CatalogTool | undefined;
  readonly args: Json;
  /** Why it is not fit to be judged, if it is not. */
  readonly refusal: Unsent | undefined;
}

export interface Prepared extends Pick<Validated, "entry" | "args"> {
  state: CallState;
  /** Set for a change that a workspace has planned. */
  readonly rehearsal?: Rehearsal;
  /** Set for a call that has run in the sandbox. */
  readonly trial?: { readonly response: CallToolResult; readonly ms: number };
}

/** What is known of a call besides its tool and its arguments. */
export type Findings = Cautions & Partial<Pick<Call, "effect" | "followsUnapproved">>;

const MAX_DEPTH = 100;
const TOO_DEEP = { args: null, problem: "The arguments are nested too deeply." };

/** `refusal` is for a call that must not run whatever it is. */
export function validate(request: ToolRequest, catalog: Catalog, refusal?: Unsent): Validated {
  const entry = request.lookup ? catalog.lookup(request.lookup, request.args) : catalog.find(request.name);
  // A copy, as JSON has it: the caller keeps no hold on what is judged, shown and sent.
  const copy = nestsWithin(request.args, MAX_DEPTH) ? parseJson(stringifyJson(request.args ?? null)) : undefined;
  if (!entry) return { entry, args: copy ?? null, refusal: refusal ?? unknownTool(request.name, catalog) };
  const { args, problem } =
    copy === undefined ? TOO_DEEP : readArguments(entry.definition, copy, entry.connection.spec.check);
  return { entry, args, refusal: refusal ?? findRefusal(entry, args, problem, catalog) };
}

/** A denied tool passes, so that the gate's refusal is what is recorded. */
function findRefusal(
  entry: CatalogTool,
  args: Json,
  problem: string | undefined,
  { redactor }: Catalog,
): Unsent | undefined {
  if (entry.denial) return undefined;
  if (entry.withheld) return withheld(entry);
  if (problem) return invalid("its arguments are not valid", `Not run. ${problem}`);
  const placeholder = entry.effect !== "read" && findPlaceholder(args, redactor);
  return placeholder ? invalid("it would write a placeholder", `Not run. ${placeholder}`) : undefined;
}

/** The call as the gate sees it. Undefined if it is not fit to be judged. */
export function toCall({ entry, args, refusal }: Validated, findings?: Findings): Call | undefined {
  if (refusal || !entry) return undefined;
  const { server, tool, effect } = entry;
  return { server, tool, effect, args: (args ?? {}) as JsonObject, ...findings };
}

export function judge(validated: Validated, gate: Gate, findings: Findings | undefined): CallState {
  const [call, { entry, refusal }] = [toCall(validated, findings), validated];
  if (!call || !entry) return { kind: "rejected", refusal: refusal as Unsent };
  const verdict = gate.judge(call);
  return verdict.verdict === "ask"
    ? { kind: "pending", entry, call, approval: verdict }
    : { kind: "decided", entry, call, decision: verdict };
}
