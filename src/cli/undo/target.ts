import { statSync } from "node:fs";
import { NOTES } from "../../config/config.js";
import { findUndoneRun, recordedRuns } from "../../notes/undo.js";
import { HoldfastError } from "../../system/error.js";
import { visible } from "../../system/visible.js";
import { type CallLine, isCall } from "../../trace/lines.js";
import { readTrace, type Trace } from "../../trace/read.js";
import { findTrace, listRuns, matchesReference } from "../../trace/runs.js";
import { wasSent } from "../../trace/summary.js";

/** The run to take back. It has no trace if that was removed, or if another client used the notes server. */
export interface Target {
  readonly run: string;
  readonly trace?: Trace;
  /** Set if only some of its calls are to be taken back. The name is such as "step 3". */
  readonly part?: { readonly name: string; readonly lines: readonly CallLine[] };
}

/** A trace only names the run. What changes is decided by the user's own history. */
export function findTarget(reference = "last"): Target {
  const traced = listRuns();
  if (reference === "last") {
    const [newest] = recordedRuns();
    const later = newest && (!traced[0] || newest.time > statSync(traced[0].file).mtimeMs);
    if (later && !traced.some(({ run }) => run === newest.run)) return { run: newest.run };
    // An undo that was killed is taken up again, not reversed. One that had changed nothing does not count.
    for (const { run, file } of traced) {
      const { header, steps } = readTrace(file);
      if (header.kind !== "undo" || steps.some((line) => "answer" in line)) return findTarget(file);
      const original = findUndoneRun(run);
      if (original) return traced.some((other) => other.run === original) ? findTarget(original) : { run: original };
      if (newest && !traced.some((other) => other.run === newest.run)) return { run: newest.run };
    }
  }
  let file: string;
  try {
    file = findTrace(reference);
  } catch (error) {
    if (reference === "last" || traced.some(({ run }) => matchesReference(run, reference))) throw error;
    const [only, other] = [...recordedRuns()].filter(({ run }) => matchesReference(run, reference));
    if (only && !other) return { run: only.run };
    const problem = only ? "Several runs fit" : "There is no run or trace file";
    throw new HoldfastError(
      `${problem} ${visible(reference)}. "holdfast undo --list" shows the runs that changed notes.`,
    );
  }
  const trace = readTrace(file);
  if (trace.header.kind === "test") {
    throw new HoldfastError(
      "That is the trace of an injection test or the demo, which ran on a copy. Name a real run.",
    );
  }
  return { run: trace.header.run, trace };
}

/** One call of the run. If it was held, the line of the review that made it comes along. */
export function narrowToStep(target: Target, step: number): Target {
  const { run, trace } = target;
  if (!trace) throw new HoldfastError(`The run ${visible(run)} has no trace, and so no steps. Leave out --step.`);
  const calls = trace.steps.filter(isCall);
  const call = calls.find((line) => line.step === step);
  if (!call) {
    const which = `The run ${visible(run)}${trace.header.kind === "undo" ? ", an undo," : ""}`;
    throw new HoldfastError(`${which} has no call in step ${step}. "holdfast trace RUN" shows a run's steps.`);
  }
  const reviews = calls.filter(({ review }) => review !== undefined && review === call.id);
  return { ...target, part: { name: `step ${step}`, lines: [call, ...reviews] } };
}

/** The ids under which the history knows these calls. */
export function listCallIds(lines: readonly CallLine[]): Set<string> {
  return new Set(lines.flatMap(({ id }) => id ?? []));
}

export interface NotUndone {
  readonly line: CallLine;
  readonly reason: string;
}

/** The calls that may have had an effect which no undo reaches. `recorded` has the ids that the history knows. */
export function listNotUndone({ trace, part }: Target, recorded: ReadonlySet<string | undefined>): NotUndone[] {
  return (part?.lines ?? trace?.steps.filter(isCall) ?? []).flatMap((line) => {
    if (!wasSent(line) || line.gate.effect === "read") return [];
    if (line.server !== NOTES) return [{ line, reason: "it went to another server" }];
    return line.outcome || recorded.has(line.id) ? [] : [{ line, reason: "your history holds no change by it" }];
  });
}
