import { claim, type HeldCall, type HeldFile } from "../approvals/held.js";
import { type Approver, askFresh, hasMoved, type Previewer, PreviewGuard } from "../approvals/question.js";
import { type Decision, type Gate, isPermitted, type PendingApproval } from "../gate/gate.js";
import { type Denial, findDenial } from "../gate/rule.js";
import { parseDenial } from "../gate/syntax.js";
import { OUTCOME_UNKNOWN } from "../mcp/connection.js";
import { type CallLine, isCall, type Unnumbered } from "../trace/lines.js";
import { readTrace } from "../trace/read.js";
import { traceFile } from "../trace/runs.js";
import { TraceWriter, type WriterOptions } from "../trace/writer.js";
import type { Catalog } from "./catalog.js";
import { type CatalogTool, fingerprint } from "./entry.js";
import { stopped, type Unsent } from "./refusals.js";
import { send } from "./send.js";

export interface ReviewOptions {
  /** The servers that the calls were held for. */
  readonly catalog: Catalog;
  /** With no rules, so that it lets through only what the user approves now. */
  readonly gate: Gate;
  /** Today's denials. It is read before the user is asked, and again after. */
  readonly denials: () => readonly Denial[];
  readonly ask: Approver;
  readonly previewer?: Previewer;
  readonly signal: AbortSignal;
  /** Takes each call's outcome, in order. */
  readonly onOutcome: (held: HeldCall, outcome: ReviewOutcome) => void;
}

export type ReviewOutcome =
  | { readonly kind: "settled"; readonly line: CallLine }
  | { readonly kind: "waiting"; readonly why?: string }
  /** Another reviewer was first. */
  | { readonly kind: "taken" };

type Ending = Unsent & Partial<CallLine>;
type Ids = { readonly run: string; readonly id: string };

/** Puts held calls to the user as one review, and runs those approved: in order, each at most once. */
export async function review(files: readonly HeldFile[], options: ReviewOptions): Promise<void> {
  const { catalog, gate, ask, previewer, signal, onOutcome } = options;
  const log = new OutcomeLog({ redactor: catalog.redactor, home: catalog.setup.home }, onOutcome);
  try {
    const open: { file: HeldFile; entry: CatalogTool }[] = [];
    for (const file of files) {
      const { server, tool } = file.held.question;
      const entry = catalog.entries.find((candidate) => candidate.server === server && candidate.tool === tool);
      const failure = catalog.connections.find(({ spec }) => spec.name === server)?.failure;
      const ending = file.abandoned
        ? LOST
        : (denied(file.held, options) ?? (failure ? undefined : await stale(file.held, entry, previewer)));
      if (ending) await log.settle(file, async () => ending);
      else if (entry && !failure) open.push({ file, entry });
      else onOutcome(file.held, { kind: "waiting", why: failure });
    }
    if (open.length === 0) return;

    gate.markUntrusted();
    const questions = open.map(({ file }) => file.held.question);
    const approvals = questions.map(({ server, tool, effect, args, ownFile }) =>
      gate.judge({ server, tool, effect, args, ownFile }),
    );
    if (approvals.some(({ verdict }) => verdict !== "ask")) throw new Error("A held call needs no approval.");
    const decisions = await gate.requestApproval(approvals as PendingApproval[], () =>
      askFresh(questions, { ask, previewer, signal }),
    );

    const shown = new PreviewGuard(previewer);
    for (const [index, { file, entry }] of open.entries()) {
      const decision = decisions[index] as Decision;
      await catalog.refresh(signal);
      const { failure } = entry.connection;
      if (signal.aborted || decision.verdict === "held" || failure)
        onOutcome(file.held, { kind: "waiting", why: failure });
      else await log.settle(file, (ids) => carryOut(file.held, { ...options, entry, decision, shown, ...ids }));
    }
  } finally {
    log.close();
  }
}

/** Drops held calls unasked and unrun, for when their servers are gone for good. */
export async function discard(
  files: readonly HeldFile[],
  writing: WriterOptions,
  onOutcome: ReviewOptions["onOutcome"],
): Promise<void> {
  const log = new OutcomeLog(writing, onOutcome);
  try {
    for (const file of files)
      await log.settle(file, async () => (file.abandoned ? LOST : refusal("discarded", "you discarded it")));
  } finally {
    log.close();
  }
}

const LOST: Ending = {
  result: { error: `${OUTCOME_UNKNOWN} A review ended during the call.` },
  gate: { verdict: "approved", code: "approved", reason: "you said yes" },
  outcome: "unknown",
};

function refusal(code: CallLine["gate"]["code"], reason: string): Ending {
  return { result: { error: `Not run: ${reason}.` }, gate: { verdict: "refused", code, reason } };
}

function denied({ question, deny }: HeldCall, { denials }: ReviewOptions): Ending | undefined {
  const denial = findDenial([...denials(), ...deny.map((text) => parseDenial(text))], question);
  return denial && refusal("denied", `denied by ${denial.text}`);
}

async function stale(
  held: HeldCall,
  entry: CatalogTool | undefined,
  previewer: Previewer | undefined,
): Promise<Ending | undefined> {
  if (!entry) return refusal("stale", "stale: the tool is gone");
  // The built-in server's tools change with Holdfast, and keep their meaning.
  if (entry.withheld || (!entry.connection.spec.own && fingerprint(entry) !== held.fingerprint))
    return refusal("stale", "stale: the tool or its server has changed");
  return (await hasMoved(held.question, previewer)) ? refusal("stale", "stale: the note has changed") : undefined;
}

async function carryOut(
  held: HeldCall,
  options: ReviewOptions & { entry: CatalogTool; decision: Decision; shown: PreviewGuard } & Ids,
): Promise<Ending> {
  const { catalog, entry, decision, run, id, signal } = options;
  if (!isPermitted(decision)) return stopped(held.question, decision);
  const late =
    denied(held, options) ??
    (catalog.find(entry.name) === entry ? undefined : refusal("stale", "stale: the tool has changed"));
  if (late) return late;
  if (!(await options.shown.admit(held.question, held.question.preview)))
    return refusal("stale", "stale: an earlier call changed the note");
  const { response: _, ...sent } = await send(entry, decision.permit, { catalog, run, id, signal });
  return {
    gate: { verdict: decision.verdict, code: decision.code, reason: decision.reason, effect: entry.effect },
    ...sent,
  };
}

/** Takes held calls, and adds their outcomes to their runs' traces. */
class OutcomeLog {
  readonly #writers = new Map<string, TraceWriter>();

  constructor(
    private readonly writing: WriterOptions,
    private readonly onOutcome: ReviewOptions["onOutcome"],
  ) {}

  /** `act` runs only if this process got the call, and the trace can be written. */
  async settle(file: HeldFile, act: (ids: Ids) => Promise<Ending>): Promise<void> {
    const { held } = file;
    const writer = this.#getWriter(held);
    if (writer.failure) return this.onOutcome(held, { kind: "waiting", why: writer.failure });
    const release = claim(file);
    if (!release) return this.onOutcome(held, { kind: "taken" });
    // A reviewer may have died between the trace's line and the release.
    const earlier = file.abandoned ? readTrace(writer.file).steps.filter(isCall) : [];
    const { server, tool, args } = held.question;
    const id = `${held.id}_review`;
    const draft = async (): Promise<Unnumbered<CallLine>> => {
      const { result, gate, ...rest } = await act({ run: writer.run, id });
      return { server, tool, args, result, gate, ...rest, id, review: held.id };
    };
    const line = earlier.find(({ review }) => review === held.id) ?? writer.write(await draft());
    if (!writer.failure) release();
    this.onOutcome(held, { kind: "settled", line });
  }

  close(): void {
    for (const writer of this.#writers.values()) writer.close();
  }

  /** The run's own trace; or, if that was deleted, a new one, since no effect runs unrecorded. */
  #getWriter({ run, config, notes }: HeldCall): TraceWriter {
    let writer = this.#writers.get(run);
    if (!writer) {
      const file = traceFile(run, this.writing.home);
      writer = file
        ? TraceWriter.join(run, file, this.writing)
        : TraceWriter.create({ task: `Review the calls that ${run} held.`, model: "", config, notes }, this.writing);
      this.#writers.set(run, writer);
    }
    return writer;
  }
}
