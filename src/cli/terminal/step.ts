import stringWidth from "string-width";
import { truncate, visible } from "../../system/visible.js";
import { describeProblem, describeResult } from "../../trace/describe.js";
import { formatDuration } from "../../trace/format.js";
import type { CallLine } from "../../trace/lines.js";
import { formatToolLabel } from "../../trace/summary.js";
import { fileDiffLines } from "./diff.js";
import type { Layout, Paint } from "./style.js";
import { briefArguments, clip, wrapSentence } from "./text.js";

/** The column at which a step's tool begins, after its number and verdict. */
export const STEP_INDENT = 13;
const MAX_RESULT = 28;
const MAX_DIFF_ROWS = 40;
const MIN_ARGUMENTS = 12;
const LOG_COLUMNS = 240;
/** A quicker call gives the room for its time to its arguments. */
const SLOW_MS = 1000;

/** A call on a terminal: its line, with what came of it, and below that the whole reason for any failure. */
export function stepLines(line: CallLine, layout: Layout): string[] {
  const timed = (line.ms ?? 0) < SLOW_MS ? { ...line, ms: undefined } : line;
  return [
    stepLine(timed, layout, describeResult(line)),
    ...reasonLines(describeProblem(line), layout),
    ...diffLines(line, layout),
  ];
}

/** What a server with no sandbox has changed. */
function diffLines({ diff }: CallLine, layout: Layout): string[] {
  const rows = diff ? fileDiffLines(diff, layout) : [];
  const more = rows.length > MAX_DIFF_ROWS ? "… and more. " : "";
  const hint = layout.paint.dim(`    ${more}"holdfast undo" takes it back.`);
  return rows.length > 0 ? [...rows.slice(0, MAX_DIFF_ROWS), hint] : [];
}

/** A call in a log or a pipe, where each takes exactly one line. */
export function stepLogLine(line: CallLine, paint: Paint): string {
  const problem = describeProblem(line);
  if (!problem) return stepLine(line, { paint, columns: LOG_COLUMNS });
  return `${stepLine(line, { paint, columns: (LOG_COLUMNS + 40) / 2 })}  ${paint.yellow(visible(problem))}`;
}

/** A call's number, verdict, tool, arguments and time. The arguments are cut to make room for its `result`. */
export function stepLine(line: CallLine, { paint, columns }: Layout, result?: string): string {
  const { step, args, gate, draft, ms } = line;
  const colour = { allowed: paint.green, approved: paint.green, held: paint.yellow, refused: paint.red }[gate.verdict];
  const verdict = draft ? "drafted" : gate.code === "would_fail" ? "failed" : gate.verdict;
  const name = visible(truncate(formatToolLabel(line), 60));
  const outcome = result ? `→ ${clip(visible(truncate(result, MAX_RESULT)), MAX_RESULT)}` : "";
  const time = ms === undefined ? "" : `  ${formatDuration(ms)}`;
  const room = columns - STEP_INDENT - 3 - stringWidth(name + outcome + time);
  const brief = paint.dim(briefArguments(args, Math.max(room, MIN_ARGUMENTS)));
  const rest = [brief, outcome].filter(Boolean).join(" ") + paint.dim(time);
  return `${paint.dim(String(step).padStart(3))} ${colour(verdict.padEnd(8))} ${name} ${rest}`.trimEnd();
}

/** Every line is indented, so that none can pass for a step of its own. */
export function reasonLines(reason: string | undefined, layout: Layout): string[] {
  const lines = reason?.split(/\r?\n/).filter((line) => line.trim()) ?? [];
  return lines.flatMap((line) => wrapSentence(line, STEP_INDENT, layout)).map(layout.paint.yellow);
}
