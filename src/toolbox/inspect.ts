// What the gate must know of a change before it judges it.

import { findActiveArguments } from "../cautions/markdown.js";
import { OwnFiles } from "../cautions/own-files.js";
import type { Call, Cautions } from "../gate/call.js";
import type { Gate, Permit } from "../gate/gate.js";
import type { Draft } from "../review/draft.js";
import { errorMessage } from "../system/error.js";
import type { TraceWriter } from "../trace/writer.js";
import type { Rehearsal } from "../workspace/workspace.js";
import type { Catalog } from "./catalog.js";
import { toCall, type Validated } from "./prepare.js";
import { type Unsent, wouldFail } from "./refusals.js";

export interface Inspection {
  readonly rehearsal?: Rehearsal;
  readonly cautions?: Cautions;
  /** Set if it should have been rehearsed, and could not be. */
  readonly refusal?: Unsent;
}

interface Rehearsable {
  readonly change: Validated;
  readonly call: Call;
  readonly permit: Permit;
}

/** A call that can be rehearsed is judged by the files that it would leave, and any other by its arguments. */
export class Inspector {
  #ownFiles: OwnFiles | undefined;

  constructor(private readonly run: { catalog: Catalog; gate: Gate; trace: TraceWriter; draft: Draft }) {}

  /** Takes the changes of one turn. One that is denied is left out. */
  async inspect(changes: readonly Validated[]): Promise<Map<Validated, Inspection>> {
    const { catalog, gate, trace, draft } = this.run;
    const found = new Map<Validated, Inspection>();
    const rehearsable: Rehearsable[] = [];
    for (const change of changes) {
      const [call, { entry }] = [toCall(change), change];
      if (!call || !entry || entry.denial) continue;
      if (draft.rehearses(call)) {
        const permit = gate.permitDraft(call);
        if (permit) rehearsable.push({ change, call, permit });
        continue;
      }
      this.#ownFiles ??= new OwnFiles(catalog.setup, trace.file);
      const active = await findActiveArguments(entry.connection.spec, call);
      found.set(change, { cautions: { ownFile: this.#ownFiles.findTarget(entry, call.args), active } });
    }
    try {
      if (rehearsable.length > 0) await this.#rehearse(rehearsable, found);
    } catch (error) {
      for (const { change } of rehearsable) found.set(change, { refusal: wouldFail(errorMessage(error), catalog) });
    }
    return found;
  }

  async #rehearse(changes: readonly Rehearsable[], found: Map<Validated, Inspection>): Promise<void> {
    const { draft } = this.run;
    const rehearsals = await draft.rehearse(changes);
    for (const [index, { change, call }] of changes.entries()) {
      const rehearsal = rehearsals[index] as Rehearsal;
      // One that is sure to join a draft is judged by the files that the whole draft leaves, at its review.
      const joinsDraft = draft.size > 0 && draft.takesUnasked(call, rehearsal);
      found.set(change, { rehearsal, cautions: joinsDraft ? undefined : await draft.findCautions(rehearsal) });
    }
  }
}
