import type { InjectionWarning } from "../../approvals/origins/explain.js";
import { explainCalls } from "../../approvals/origins/explain.js";
import { groupBy } from "../../system/data.js";
import { pluralize, truncate, visible } from "../../system/visible.js";
import { describeProblem, describeResult } from "../../trace/describe.js";
import {
  countCalls,
  formatCutLines,
  formatDate,
  formatDuration,
  formatTokens,
  UNFINISHED,
} from "../../trace/format.js";
import { isCall, resultText, type TraceLine, type TurnMetadata } from "../../trace/lines.js";
import { findReviewSteps, type Summary, summarizeRun } from "../../trace/summary.js";
import { print, printReport, stdoutLayout, wrapQuoted } from "../terminal/output.js";
import { reasonLines, STEP_INDENT, stepLine } from "../terminal/step.js";
import type { Layout, Paint } from "../terminal/style.js";
import { shellWord, shortPath, wrapSentence } from "../terminal/text.js";
import type { RedactedRun } from "./redact.js";

const MAX_TEXT_ROWS = 8;
const MAX_NOTES = 5;

/** A whole run at a glance. */
export function showRun(run: RedactedRun, json: boolean | undefined): void {
  const { file, header, steps, cut, changes } = run;
  const summary = summarizeRun(run);
  const explanations = explainCalls([header, ...steps]);
  if (json) {
    const warnings = [...explanations].flatMap(([{ step }, { warning }]) =>
      warning ? [{ call: step, ...warning }] : [],
    );
    printReport({ file, summary, header, steps, warnings, changes, cut, notices: run.notices });
    return;
  }
  const layout = stdoutLayout();
  const { paint } = layout;
  const changed = groupBy(changes, ({ call }) => call);
  const reviews = findReviewSteps(steps);
  const rows = [header, ...steps].flatMap((line) => {
    if (!isCall(line)) return formatMessage(line, layout);
    const cost = formatBriefCost(line, layout);
    const reviewStep = reviews.get(line.id ?? "");
    const isComment = line.review !== undefined && line.gate.verdict === "held";
    const problem = isComment ? resultText(line) : describeProblem(line);
    const result = process.stdout.isTTY ? describeResult(line) : undefined;
    const warning = explanations.get(line)?.warning;
    const notes = (changed.get(line.id ?? "") ?? []).flatMap((change) => change.notes);
    const more = notes.length > MAX_NOTES ? ` and ${pluralize(notes.length - MAX_NOTES, "other")}` : "";
    return [
      stepLine(line, { paint, columns: layout.columns - cost.length }, result) + paint.dim(cost),
      ...reasonLines(reviewStep ? `since reviewed, in step ${reviewStep}` : problem, layout),
      ...(warning ? formatWarning(warning, STEP_INDENT, layout) : []),
      ...(notes.length > 0
        ? wrapSentence(`changed ${notes.slice(0, MAX_NOTES).join(", ")}${more}`, STEP_INDENT, layout).map(paint.cyan)
        : []),
    ];
  });
  const notices = [
    ...run.notices,
    ...(cut.length > 0 ? [formatCutLines(cut)] : []),
    ...(summary.ending === "unfinished" ? [UNFINISHED] : []),
  ];
  const facts = [formatDate(header.time, "local"), header.model, header.kind];
  print([
    `${paint.bold(`Run ${visible(truncate(header.run, 60))}`)}  ${paint.dim(visible(truncate(facts.filter(Boolean).join("  "), 160)))}`,
    ...rows,
    "",
    ...notices.flatMap((notice) => wrapSentence(notice, 0, layout).map(paint.yellow)),
    formatTotals(summary, paint),
    paint.dim(`Trace: ${shortPath(file)}`),
    paint.dim("--step N shows a step whole, and --html FILE writes a page."),
    ...(summary.calls.held > 0
      ? [paint.dim(`To decide the held calls: holdfast review ${shellWord(header.run)}`)]
      : []),
    ...(changes.length > 0 ? [paint.dim(`To take the changes back: holdfast undo ${shellWord(header.run)}`)] : []),
  ]);
}

export function formatWarning({ source, step, line }: InjectionWarning, indent: number, layout: Layout): string[] {
  const text = `↳ this tool is named in ${truncate(source, 100)}, step ${step}: "${line.trim()}"`;
  return wrapSentence(text, indent, layout).map(layout.paint.red);
}

function formatMessage(line: TraceLine, layout: Layout): string[] {
  const { paint } = layout;
  const head = (label: string, rest = ""): string =>
    `${paint.dim(String(line.step).padStart(3))} ${label}${paint.dim(rest)}`;
  const text = (words: string): string[] => {
    const rows = wrapQuoted(truncate(words, MAX_TEXT_ROWS * layout.columns * 2), 4, layout);
    if (rows.length <= MAX_TEXT_ROWS) return rows;
    return [...rows.slice(0, MAX_TEXT_ROWS - 1), paint.dim(`    … --step ${line.step} shows the rest`)];
  };
  if ("answer" in line) return [head(paint.bold("answer"), formatBriefCost(line, layout)), ...text(line.answer)];
  if ("stopped" in line) {
    return [
      head(paint.red(`stopped: ${visible(truncate(line.stopped, 40))}`), formatBriefCost(line, layout)),
      ...[line.message, line.said].flatMap((words) => (words ? text(words) : [])),
    ];
  }
  if (!("task" in line) || !(line.task || line.input)) return [];
  const input = line.input ? `  with ${pluralize(line.input.length, "character")} of untrusted input` : "";
  return [head(paint.bold("task"), input), ...text(line.task)];
}

function formatBriefCost({ usage, modelMs }: TurnMetadata, { columns }: Layout): string {
  const parts = [
    modelMs !== undefined && modelMs >= 10 && columns >= 100 && `model ${formatDuration(modelMs)}`,
    usage && usage.input + usage.output > 0 && formatTokens(usage.input + usage.output),
  ];
  return parts.map((part) => (part ? `  ${part}` : "")).join("");
}

function formatTotals(summary: Summary, paint: Paint): string {
  const { steps, tokens, ms } = summary;
  const calls = countCalls(summary).map(([kind, count]) => pickColour(kind, paint)(`${count} ${kind}`));
  const used = tokens.input + tokens.output;
  const cost = [...(used > 0 ? [pluralize(used, "token")] : []), formatDuration(ms)];
  return `${pluralize(steps, "step")}${calls.length > 0 ? `: ${calls.join(", ")}` : ""}. ${cost.join(", ")}.`;
}

export function pickColour(kind: keyof Summary["calls"], paint: Paint): (text: string) => string {
  return kind === "refused" ? paint.red : kind === "held" || kind === "failed" ? paint.yellow : paint.green;
}
