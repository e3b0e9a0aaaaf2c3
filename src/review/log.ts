import { HalfMade } from "../changes/recovery.js";
import { namesBuiltIn } from "../config/setup.js";
import { formatTool } from "../gate/syntax.js";
import { OUTCOME_UNKNOWN } from "../mcp/connection.js";
import { tryStat } from "../system/paths.js";
import { type CallLine, hasFailed, isCall, type TraceLine, type Unnumbered } from "../trace/lines.js";
import { readTrace } from "../trace/read.js";
import { traceFile } from "../trace/runs.js";
import { TraceWriter, type WriterOptions } from "../trace/writer.js";
import { claim, type HeldCall, type HeldFile, putBack, release, toReviewId } from "./held.js";
import type { Item } from "./items.js";
import type { Blocker } from "./reminders.js";

/** What became of one held call in a review. */
export type ReviewOutcome =
  /** It has a line in the trace. With the verdict `held` that is a comment, and the call still waits. */
  | { readonly kind: "decided"; readonly line: CallLine }
  | { readonly kind: "waiting"; readonly why?: string }
  /** Another reviewer was first. */
  | { readonly kind: "taken" }
  /** Text that the user wrote for the file `name` was not applied, and is at `path`. */
  | { readonly kind: "kept"; readonly name: string; readonly path: string };

/** `item` is the one that the call was last part of. */
export type OnOutcome = (held: HeldCall, outcome: ReviewOutcome, item?: Item) => void;

/** A review's line, less what it repeats of the held call. */
export type LineFields = Pick<CallLine, "result" | "gate"> & Partial<CallLine>;

export const UNKNOWN_OUTCOME: LineFields = {
  result: { error: `${OUTCOME_UNKNOWN} A review ended during the call.` },
  gate: { verdict: "approved", code: "approved", reason: "you said yes" },
  outcome: "unknown",
};

export function refused(code: CallLine["gate"]["code"], reason: string): LineFields {
  return { result: { error: `Not run: ${reason}.` }, gate: { verdict: "refused", code, reason } };
}

export function toReviewLine(held: HeldCall, { result, gate, ...rest }: LineFields): Unnumbered<CallLine> {
  const { server, tool, args } = held.question;
  const verdict = held.plan && !namesBuiltIn(held, server) ? { ...gate, sandboxed: true as const } : gate;
  return { server, tool, args, result, gate: verdict, id: toReviewId(held), ...rest, review: held.id };
}

/** Takes one run's held calls, each at most once, and adds their outcomes to its trace. */
export class ReviewLog {
  /** The run's trace as it was when the review began. Empty if it was deleted. */
  readonly lines: readonly TraceLine[];
  readonly #file: string | undefined;
  /** The lines of earlier reviews, by the id of the call that each decided. */
  readonly #decided: ReadonlyMap<string | undefined, CallLine>;
  #writer: TraceWriter | undefined;

  /** `live` is the trace of a run that is still going, in this process. */
  constructor(
    private readonly first: HeldCall,
    private readonly writing: WriterOptions,
    readonly onOutcome: OnOutcome,
    private readonly live?: TraceWriter,
  ) {
    const file = live?.file ?? traceFile(first.run, writing.home);
    const trace = file !== undefined && tryStat(file)?.isFile() ? readTrace(file) : undefined;
    this.#file = file;
    this.lines = trace ? [trace.header, ...trace.steps] : [];
    const decided = this.lines.filter(isCall).filter(({ review, gate }) => review && gate.verdict !== "held");
    this.#decided = new Map(decided.map((line) => [line.review, line]));
  }

  /** The run's own trace; or, if that was deleted, a new one under its id, since nothing runs unrecorded. */
  get writer(): TraceWriter {
    const { run, config, notes, files } = this.first;
    this.#writer ??=
      this.live ??
      (this.#file
        ? TraceWriter.join(run, this.#file, this.writing)
        : TraceWriter.create(
            { task: `Review the calls that ${run} held.`, model: "", config, notes, files },
            { ...this.writing, run },
          ));
    return this.#writer;
  }

  /**
   * Runs `act` only if this process gets all of the calls, and the trace can be written. It gives each call's line. If it
   * throws, they stay held.
   */
  async decide(files: readonly HeldFile[], act: () => Promise<readonly LineFields[]>): Promise<CallLine[] | undefined> {
    const { writer } = this;
    const lost = writer.failure ? 0 : files.findIndex((file) => !claim(file));
    if (lost >= 0) {
      for (const file of files.slice(0, lost)) putBack(file);
      this.report(files, writer.failure ? { kind: "waiting", why: writer.failure } : { kind: "taken" });
      return undefined;
    }
    const decisions = await act().catch((error: unknown) => {
      // If it is not known whether a call has run, its claim stays, and the next review finds out.
      for (const file of files) if (file.held.plan && !(error instanceof HalfMade)) putBack(file);
      throw error;
    });
    // The claims go last. If this process dies before that, the next review finds each outcome in the trace or the history.
    const lines = files.map(
      (file, index) => this.#findLine(file) ?? this.write(file.held, decisions[index] as LineFields),
    );
    if (!writer.failure) release(files);
    for (const [index, line] of lines.entries())
      this.onOutcome((files[index] as HeldFile).held, { kind: "decided", line });
    return lines;
  }

  write(held: HeldCall, decision: LineFields): CallLine {
    return this.writer.write(toReviewLine(held, decision));
  }

  report(files: readonly HeldFile[], outcome: ReviewOutcome): void {
    for (const { held } of files) this.onOutcome(held, outcome);
  }

  /** Whether the reviewer who claimed the call wrote its line before it died. */
  hasLine(file: HeldFile): boolean {
    return this.#findLine(file) !== undefined;
  }

  /** What earlier reviews did not apply. It counts for the calls that were held after it and before its review. */
  listEarlierBlockers(): Blocker[] {
    const calls = this.lines.filter(isCall);
    const byId = new Map(calls.map((line) => [line.id, line]));
    return calls.flatMap((line) => {
      const held =
        line.review !== undefined && line.gate.verdict !== "held" && hasFailed(line) && byId.get(line.review);
      if (!held) return [];
      const precedes = ({ id }: HeldCall): boolean => {
        const step = byId.get(id)?.step ?? 0;
        return step > held.step && step < line.step;
      };
      const label = `step ${held.step}, ${formatTool(held)}, which ${line.outcome ? "failed" : "was refused"}`;
      return { id: line.review as string, label, creates: [], precedes };
    });
  }

  close(): void {
    if (!this.live) this.#writer?.close();
  }

  #findLine({ held, claim: earlier }: HeldFile): CallLine | undefined {
    return earlier && this.#decided.get(held.id);
  }
}

/** Drops one run's held calls unasked and unrun, for when their servers are gone for good. */
export async function discard(files: readonly HeldFile[], writing: WriterOptions, onOutcome: OnOutcome): Promise<void> {
  const log = new ReviewLog((files[0] as HeldFile).held, writing, onOutcome);
  try {
    for (const file of files.filter(({ claim: other }) => !other?.isLive)) {
      await log.decide([file], async () => [file.claim ? UNKNOWN_OUTCOME : refused("discarded", "you discarded it")]);
    }
  } finally {
    log.close();
  }
}
