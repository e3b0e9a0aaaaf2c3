import type { Verdict } from "../gate/gate.js";
import { type CallLine, type Header, isCall, type Step } from "./lines.js";

/** What a view needs of a run: a `Trace`, or lines that were never in a file. */
export interface RecordedRun {
  readonly header: Header;
  readonly steps: readonly Step[];
  /** The numbers of the lines that a crash cut short. */
  readonly cut?: readonly number[];
}

export interface Summary {
  /** The calls and the answers. */
  readonly steps: number;
  /** A held call that was reviewed counts once, with the review's verdict. One that failed is `failed`, whatever its verdict. */
  readonly calls: Readonly<Record<Verdict | "failed", number>>;
  readonly tokens: { readonly input: number; readonly output: number };
  /** The time that the model and the tools took, summed. */
  readonly ms: number;
  /** `answered`, the reason for a stop, or `unfinished`. */
  readonly ending: string;
}

export function summarizeRun({ steps }: Pick<RecordedRun, "steps">): Summary {
  const reviewed = findReviewSteps(steps);
  const calls = { allowed: 0, approved: 0, held: 0, refused: 0, failed: 0 };
  const tokens = { input: 0, output: 0 };
  let count = 0;
  let ms = 0;
  for (const line of steps) {
    if ("task" in line) continue;
    tokens.input += line.usage?.input ?? 0;
    tokens.output += line.usage?.output ?? 0;
    ms += sumTime(line);
    if ("stopped" in line) continue;
    if (isCall(line) && line.gate.verdict === "held" && (line.review || reviewed.has(line.id ?? ""))) continue;
    count++;
    if (isCall(line)) calls[line.outcome ? "failed" : line.gate.verdict]++;
  }
  const last = steps.findLast((line) => !("review" in line)) ?? {};
  const ending = "answer" in last ? "answered" : "stopped" in last ? String(last.stopped) : "unfinished";
  return { steps: count, calls, tokens, ms: Math.round(ms), ending };
}

/** The step at which each held call was reviewed, by the call's id. */
export function findReviewSteps(steps: readonly Step[]): Map<string, number> {
  return new Map(
    steps
      .filter(isCall)
      .flatMap(({ review, gate, step }) => (review && gate.verdict !== "held" ? [[review, step]] : [])),
  );
}

/** The model's and the tool's time for a step, in ms. */
export function sumTime(line: Step): number {
  const { ms = 0, modelMs = 0 } = line as Partial<CallLine>;
  return ms + modelMs;
}

/** Whether the call reached its server, or may have. */
export function wasSent({ gate, outcome }: CallLine): boolean {
  return (gate.verdict === "allowed" || gate.verdict === "approved") && outcome !== "not_run";
}

export function formatToolLabel({ server, tool }: Pick<CallLine, "server" | "tool">): string {
  return server ? `${server}/${tool}` : tool;
}
