import { NOTES } from "../config/config.js";
import type { Call } from "../gate/call.js";
import type { Decision, Gate, PendingApproval } from "../gate/gate.js";
import { type Json, type JsonObject, nestsWithin, parseJson, stringifyJson } from "../system/json.js";
import { findProtected, type NotesScope } from "../system/notes.js";
import { findActiveArguments, findMarkdownTarget } from "./active.js";
import type { Catalog } from "./catalog.js";
import { loadNotes } from "./draft.js";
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
export interface Validated {
  readonly entry: CatalogTool | undefined;
  readonly args: Json;
  /** Why it is not fit to be judged, if it is not. */
  readonly refusal: Unsent | undefined;
}

export interface Prepared extends Pick<Validated, "entry" | "args"> {
  state: CallState;
}

const MAX_DEPTH = 100;

/** `refusal` is for a call that must not run whatever it is. */
export function validate(request: ToolRequest, catalog: Catalog, refusal?: Unsent): Validated {
  const entry = request.lookup ? catalog.lookup(request.lookup, request.args) : catalog.find(request.name);
  // A copy, as JSON has it: the caller keeps no hold on what is judged, shown and sent.
  const copy = nestsWithin(request.args, MAX_DEPTH) ? parseJson(stringifyJson(request.args ?? null)) : undefined;
  const args = entry && copy ? coerceArguments(entry.definition, copy as JsonObject) : copy;
  const problem = refusal ?? (entry ? findProblem(entry, args, catalog) : unknownTool(request.name, catalog));
  return { entry, args: args ?? null, refusal: problem };
}

/** A denied tool passes, so that the gate's refusal is what is recorded. */
function findProblem(entry: CatalogTool, args: Json | undefined, { redactor }: Catalog): Unsent | undefined {
  if (entry.denial) return undefined;
  if (entry.withheld) return withheld(entry);
  const problem =
    args === undefined ? "The arguments are nested too deeply." : validateArguments(entry.definition, args);
  if (problem) return invalid("its arguments are not valid", `Not run. ${problem}`);
  const placeholder = entry.effect !== "read" && findPlaceholder(args ?? null, redactor);
  return placeholder ? invalid("it would write a placeholder", `Not run. ${placeholder}`) : undefined;
}

export function changesNotes({ entry, refusal }: Validated): boolean {
  return !refusal && entry?.server === NOTES && entry.effect !== "read" && !entry.denial;
}

/** Whether it is another server's change to a Markdown file. */
export function changesMarkdown({ entry, args, refusal }: Validated): boolean {
  if (!entry || refusal || entry.denial || entry.server === NOTES) return false;
  return (entry.effect === "write" || entry.effect === "destroy") && findMarkdownTarget(args) !== undefined;
}

/** Such a change is judged by its arguments, since nothing tells what it will write. */
export async function inspectArguments({ entry, args }: Validated): Promise<Cautions> {
  const active = entry ? await findActiveArguments(entry.connection.spec, args) : [];
  return { active: active.length > 0 ? active : undefined };
}

/** Why a call always asks, if it does. */
export type Cautions = Pick<Call, "ownFile" | "active">;

/** Looks at the files that each change to the notes would leave, after the changes before it. */
export async function inspectChanges(
  calls: readonly Validated[],
  scope: NotesScope,
  ownFiles: OwnFiles,
  home: string | undefined,
): Promise<Map<Validated, Cautions>> {
  const changes = calls.filter(changesNotes);
  const time = Date.now();
  const footprints = (await loadNotes()).listFootprints(
    scope,
    changes.map(({ entry, args }) => ({ tool: entry?.tool ?? "", args: (args ?? {}) as JsonObject, time })),
    home,
  );
  const files = ownFiles.listIn(scope.folder);
  return new Map(
    footprints.map(({ names, active }, index) => [
      changes[index] as Validated,
      { ownFile: findProtected(names, files), active: active.length > 0 ? active : undefined },
    ]),
  );
}

export function judge({ entry, args, refusal }: Validated, gate: Gate, { ownFile, active }: Cautions): CallState {
  if (refusal || !entry) return { kind: "rejected", refusal: refusal as Unsent };
  const { server, tool, effect } = entry;
  const call = { server, tool, effect, args: (args ?? {}) as JsonObject, ownFile, active };
  const verdict = gate.judge(call);
  return verdict.verdict === "ask"
    ? { kind: "pending", entry, call, approval: verdict }
    : { kind: "decided", entry, call, decision: verdict };
}
