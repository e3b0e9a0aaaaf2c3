import { History } from "../../changes/history.js";
import { planUndo } from "../../changes/undo.js";
import { HoldfastError } from "../../system/error.js";
import { expandTilde } from "../../system/home.js";
import { isInside, realPath, tryStat } from "../../system/paths.js";
import { visible } from "../../system/visible.js";
import { wasRehearsed } from "../../toolbox/held.js";
import { type CallLine, isCall } from "../../trace/lines.js";
import { readTrace, type Trace } from "../../trace/read.js";
import { findTrace, listRuns, matchesReference, traceFile } from "../../trace/runs.js";
import { wasSent } from "../../trace/summary.js";
import type { UndoFlags } from "./flags.js";

/** The run to take back. It has no trace if that was removed, or if another client used the notes server. */
export interface Target {
  readonly run: string;
  readonly trace?: Trace;
  /** The later runs that were passed over, since none of their changes can be taken back. */
  readonly passed?: readonly string[];
  /** Set if only some of its calls are to be taken back. The name is such as "step 3". */
  readonly part?: { readonly name: string; readonly lines: readonly CallLine[] };
}

/** A trace only names the run. What changes is decided by the user's own history. */
export function findTarget(reference: string | undefined, flags: UndoFlags): Target {
  const target = (reference === undefined && findLatest(flags)) || findNamed(reference ?? "last");
  const records = new History().of(target.run);
  const [other] = records;
  if (!other || !records.every(({ folder }) => isOtherFolder(folder, flags))) return target;
  throw new HoldfastError(
    `The run ${visible(target.run)} changed ${visible(other.folder)}, which is still there. Leave out --notes, or name a run that "holdfast undo --list" shows for your folder.`,
  );
}

/** Whether --notes rules this folder out: it names another, and this one has not moved. */
function isOtherFolder(folder: string, { notes }: UndoFlags): boolean {
  return notes !== undefined && tryStat(folder) !== undefined && !isInside(realPath(expandTilde(notes)), folder);
}

/** The latest run with a change that can be taken back; else the latest with one that stands. */
function findLatest(flags: UndoFlags): Target | undefined {
  const { step, notes } = flags;
  const history = new History();
  const last = listRuns()[0]?.run;
  const isIdle = last !== undefined && history.of(last).length === 0 && load(last).trace?.header.kind !== "undo";
  const passed = isIdle ? [last] : [];
  let stuck: Target | undefined;
  for (const { run, tool, undoes, folder } of history.latest()) {
    if (isOtherFolder(folder, flags)) continue;
    const target = load(run);
    if (tool === "undo") {
      // An undo that was killed is taken up again. A whole one is reversed only straight away, and has no steps.
      const original =
        !target.trace?.steps.some((line) => "answer" in line) && target.trace && undoes && history.findRun(undoes);
      if (original && passed.length === 0) return load(original);
      if (passed.length > 0 || step !== undefined) continue;
    }
    if (step !== undefined) return isIdle ? undefined : target;
    const { steps, leftAlone } = planUndo(run, { movedTo: notes && expandTilde(notes) });
    if (steps.length > 0) return { ...target, passed };
    if (leftAlone.length > 0) stuck ??= target;
    passed.push(run);
  }
  return stuck;
}

function load(run: string): Target {
  const file = traceFile(run);
  return { run, trace: file === undefined ? undefined : readTrace(file) };
}

function findNamed(reference: string): Target {
  const traced = listRuns();
  let file: string;
  try {
    file = findTrace(reference);
  } catch (error) {
    const [newest] = reference === "last" ? new History().latest() : [];
    if (newest) return { run: newest.run };
    if (reference === "last" || traced.some(({ run }) => matchesReference(run, reference))) throw error;
    const [only, other] = [...new History().latest()].filter(({ run }) => matchesReference(run, reference));
    if (only && !other) return { run: only.run };
    const problem = only ? "Several runs fit" : "There is no run or trace file";
    throw new HoldfastError(
      `${problem} ${visible(reference)}. "holdfast undo --list" shows the runs that changed files.`,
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
    if (recorded.has(line.id)) return [];
    if (!wasRehearsed(line, trace?.header ?? {})) return [{ line, reason: "it went to another server" }];
    return line.outcome ? [] : [{ line, reason: "your history holds no change by it" }];
  });
}
