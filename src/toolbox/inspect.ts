// What the gate must know of a change before it judges it.

import type { CallToolResult } from "@modelcontextprotocol/client";
import { findActiveArguments } from "../cautions/markdown.js";
import { OwnFiles } from "../cautions/own-files.js";
import type { Call, Effect } from "../gate/call.js";
import type { Gate, Permit } from "../gate/gate.js";
import { OUTCOME_UNKNOWN } from "../mcp/connection.js";
import type { Draft } from "../review/draft.js";
import { errorMessage } from "../system/error.js";
import type { TraceWriter } from "../trace/writer.js";
import type { Plan } from "../workspace/planner.js";
import type { Rehearsal, RehearsalRequest } from "../workspace/workspace.js";
import type { Catalog } from "./catalog.js";
import type { CatalogTool } from "./entry.js";
import { type Findings, type Prepared, toCall, type Validated } from "./prepare.js";
import { type Unsent, wouldFail } from "./refusals.js";
import { type SendOptions, send } from "./send.js";

export interface Inspection extends Pick<Prepared, "rehearsal" | "trial"> {
  readonly findings?: Findings;
  /** Set if it should have been rehearsed, and could not be. */
  readonly refusal?: Unsent;
}

/** A validated call, with what it takes to send it. */
export interface Inspectable extends Validated, Pick<SendOptions, "id" | "onProgress"> {}

interface Rehearsable extends RehearsalRequest {
  readonly one: Inspectable;
  readonly call: Call;
}

/** A call that can be rehearsed is judged by the files that it would leave, and any other by its arguments. */
export class Inspector {
  #ownFiles: OwnFiles | undefined;
  /** How long each call to a sandboxed server took. */
  readonly #times = new WeakMap<Inspectable, number>();
  /** The calls that ran while an earlier change of their server waited unapproved. */
  readonly #following = new WeakSet<Inspectable>();

  constructor(private readonly run: { catalog: Catalog; gate: Gate; trace: TraceWriter; draft: Draft }) {}

  /** Whether it may change something. In the sandbox even a read is not taken at its word. */
  mayChange({ entry, refusal }: Validated): boolean {
    if (!entry || refusal) return false;
    return entry.effect !== "read" || (!entry.method && this.run.catalog.findSandboxed(entry.server) !== undefined);
  }

  /** Takes those of one turn's calls that may change something. One that is denied is left out. */
  async inspect(calls: readonly Inspectable[], signal: AbortSignal): Promise<Map<Validated, Inspection>> {
    const { catalog, gate, trace, draft } = this.run;
    const found = new Map<Validated, Inspection>();
    const rehearsable: Rehearsable[] = [];
    for (const one of calls) {
      const [call, { entry }] = [toCall(one), one];
      if (!call || !entry || entry.denial) continue;
      if (draft.rehearses(call) && !entry.method) {
        const permit = gate.permitDraft(call);
        if (permit) rehearsable.push({ one, call, permit, program: this.#findProgram(one, call, permit, signal) });
        continue;
      }
      this.#ownFiles ??= new OwnFiles(catalog.setup, trace.file);
      const active = await findActiveArguments(entry.connection.spec, call);
      const undeclared = entry.connection.spec.undeclared?.has(entry.tool);
      const findings = { ownFile: this.#ownFiles.findTarget(entry, call.args), active };
      found.set(one, { findings: undeclared ? { ...findings, undeclared } : findings });
    }
    try {
      const rehearsals = rehearsable.length > 0 ? await draft.rehearse(rehearsable) : [];
      for (const [index, request] of rehearsable.entries())
        found.set(request.one, await this.#assess(request, rehearsals[index] as Rehearsal));
    } catch (error) {
      for (const { one } of rehearsable) found.set(one, { refusal: wouldFail(errorMessage(error), catalog) });
    }
    return found;
  }

  #findProgram(one: Inspectable, call: Call, permit: Permit, signal: AbortSignal): RehearsalRequest["program"] {
    const { catalog, gate, trace, draft } = this.run;
    const [server, entry] = [catalog.findSandboxed(call.server), one.entry as CatalogTool];
    if (!server) return undefined;
    const sendCall = async (): Promise<CallToolResult | string> => {
      if (!catalog.isCurrent(entry)) return "the tool changed when its server was started again";
      const { response, ms } = await send(entry, permit, { ...one, catalog, run: trace.run, signal });
      this.#times.set(one, ms);
      if (response.kind === "result") return response.result;
      // Whatever it did, that is wiped.
      return response.error.replace(OUTCOME_UNKNOWN, "").trim();
    };
    if (draft.holdsUnapproved(call)) this.#following.add(one);
    const hasRule = gate.hasRule(call) && !this.#following.has(one);
    const trial = { signal, send: sendCall, isTrustedRead: call.effect === "read", hasRule };
    const { path: folder } = server.folder;
    return {
      call,
      folder,
      run: async (tree) => (signal.aborted ? "The run was interrupted first." : server.run(tree, trial)),
    };
  }

  async #assess({ one, call, program }: Rehearsable, rehearsal: Rehearsal): Promise<Inspection> {
    const { catalog, draft } = this.run;
    const { plan } = rehearsal;
    if (program && typeof plan === "string") return { refusal: wouldFail(plan, catalog) };
    const tried = typeof plan === "object" && plan.response ? { ...plan, response: plan.response } : undefined;
    const trial = tried && { response: tried.response, ms: this.#times.get(one) ?? 0 };
    const effect = tried ? findEffect(tried.files, call.effect) : call.effect;
    if (effect === "read") return { trial, findings: { effect } };
    // One that is sure to join a draft is judged by the files that the whole draft leaves, at its review.
    const joinsDraft = draft.size > 0 && draft.takesUnasked({ effect }, rehearsal);
    const cautions = joinsDraft ? {} : await draft.findCautions(rehearsal);
    return {
      rehearsal,
      trial,
      findings: { effect, ...cautions, ...(this.#following.has(one) && { followsUnapproved: true }) },
    };
  }
}

/** The effect of what a sandboxed server wrote. It could send nothing, whatever it declares. */
function findEffect(files: Plan["files"], declared: Call["effect"]): Effect {
  if (files.length === 0) return "read";
  return declared === "destroy" || files.some(({ before }) => before) ? "destroy" : "write";
}
