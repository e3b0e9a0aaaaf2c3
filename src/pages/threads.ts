import type { Explanation } from "../approvals/origins/explain.js";
import { isCall, type TraceLine } from "../trace/lines.js";

/** A passage that names a tool and the later calls to that tool, which the page joins by a line in its margin. */
export interface Thread {
  readonly source: string;
  /** The words, as each call's warning quoted them. */
  readonly quotes: Set<string>;
  readonly calls: number[];
  /** The index of the last call among the lines. */
  last: number;
  /** The track in the margin on which its line runs. None if all are taken; the links remain. */
  lane?: number;
}

/** The piece of a thread's line that is drawn beside one step. */
export interface Rail {
  readonly lane: number;
  readonly kind: "through" | "branch" | "end";
}

const LANES = 3;

/** The threads by the line that brought the passage, and the rails of each line. */
export function findThreads(
  lines: readonly TraceLine[],
  explanations: ReadonlyMap<TraceLine, Explanation>,
): { threads: Map<TraceLine, Thread>; rails: Rail[][] } {
  const threads = new Map<TraceLine, Thread>();
  const byStep = new Map<number, TraceLine>();
  const causedBy = lines.map((line, place) => {
    const warning = explanations.get(line)?.warning;
    const origin = warning && byStep.get(warning.step);
    if (isCall(line) || "task" in line) byStep.set(line.step, line);
    if (!warning || !origin) return undefined;
    const thread: Thread = threads.get(origin) ?? { source: warning.source, quotes: new Set(), calls: [], last: place };
    threads.set(origin, thread);
    thread.quotes.add(warning.line);
    thread.calls.push(line.step);
    thread.last = place;
    return thread;
  });

  const running: (Thread | undefined)[] = Array.from({ length: LANES });
  const rails = lines.map((line, place) => {
    const passing = running.flatMap((thread, lane): Rail[] => {
      if (!thread) return [];
      if (thread.last === place) running[lane] = undefined;
      return [{ lane, kind: thread.last === place ? "end" : causedBy[place] === thread ? "branch" : "through" }];
    });
    const starting = threads.get(line);
    const free = running.indexOf(undefined);
    if (starting && free >= 0) {
      starting.lane = free;
      running[free] = starting;
    }
    return passing;
  });
  return { threads, rails };
}
