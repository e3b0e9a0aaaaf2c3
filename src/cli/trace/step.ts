import type { Explanation } from "../../approvals/origins/explain.js";
import { explainCalls } from "../../approvals/origins/explain.js";
import { HoldfastError } from "../../system/error.js";
import { isObject, type Json } from "../../system/json.js";
import { pluralize, truncate, visible } from "../../system/visible.js";
import { formatCost, formatOutcome } from "../../trace/format.js";
import { type CallLine, type Header, isCall, resultText, type TraceLine } from "../../trace/lines.js";
import { formatToolLabel, wasSent } from "../../trace/summary.js";
import { fileDiffLines } from "../terminal/diff.js";
import { print, printReport, stdoutLayout, wrapQuoted } from "../terminal/output.js";
import type { Layout } from "../terminal/style.js";
import { wrapSentence } from "../terminal/text.js";
import { formatWarning, pickColour } from "./overview.js";
import type { RedactedRun } from "./redact.js";

/** One step with nothing cut. */
export function showStep(run: RedactedRun, number: number, json: boolean | undefined): void {
  const lines = [run.header, ...run.steps];
  const line = lines.find(({ step }) => step === number);
  if (!line) throw new HoldfastError(`This run has no step ${number}. Its steps go from 0 to ${lines.at(-1)?.step}.`);
  const explanation = explainCalls(lines, line).get(line);
  const changes = run.changes.filter(({ call }) => call !== undefined && isCall(line) && call === line.id);
  if (json) {
    printReport({ line, origins: explanation?.origins, warning: explanation?.warning, changes });
    return;
  }
  const layout = stdoutLayout();
  const { paint } = layout;
  const diffs = changes.flatMap(({ diff }) => fileDiffLines(diff, layout));
  print([
    ...(isCall(line) ? formatCall(line, explanation, layout) : formatMessage(line, layout)),
    ...formatSection("Changes", diffs, layout),
    ...(changes.length > 0 ? run.notices : []).flatMap((notice) => wrapSentence(notice, 0, layout).map(paint.yellow)),
  ]);
}

function formatCall(line: CallLine, explanation: Explanation | undefined, layout: Layout): string[] {
  const { paint } = layout;
  const { step, args, result, text, gate, outcome, said, review } = line;
  const verdict = pickColour(gate.verdict, paint)(gate.verdict);
  const effect = gate.effect ? ` (${visible(gate.effect)})` : "";
  const facts = [
    `${review === undefined ? "Gate" : "Review"}: ${gate.reason}`,
    outcome && `Outcome: ${formatOutcome(outcome)}`,
    gate.needs && `This rule would allow it: ${gate.needs}`,
    formatCost(line),
  ];
  const origins = (explanation?.origins ?? []).flatMap(({ value, typed, source, step, line: quote }) => {
    const context = quote === value ? "" : `: "${quote}"`;
    const where = typed ? "you typed this" : `seen in ${truncate(source, 100)}, step ${step}${context}`;
    return wrapSentence(`↳ "${truncate(value, 60)}": ${where}`, 2, layout).map(paint.dim);
  });
  const sent = wasSent(line);
  return [
    `${paint.bold(`Step ${step}`)}  ${verdict}  ${visible(formatToolLabel(line))}${effect}`,
    ...facts.flatMap((fact) => (fact ? wrapSentence(fact, 2, layout) : [])),
    ...(explanation?.warning ? formatWarning(explanation.warning, 2, layout) : []),
    ...formatSection("The model said", said ? wrapQuoted(said, 2, layout) : [], layout),
    ...formatSection("Arguments", [...formatData(args, 2, layout), ...origins], layout),
    ...formatSection("Result (untrusted)", sent ? formatData(result, 2, layout) : [], layout),
    ...formatSection(
      "The model was told",
      !sent || text !== undefined ? wrapQuoted(resultText(line), 2, layout) : [],
      layout,
    ),
  ];
}

function formatMessage(line: TraceLine, layout: Layout): string[] {
  const title = (kind: string): string => `${layout.paint.bold(`Step ${line.step}`)}  ${kind}`;
  if ("answer" in line) return [title(`answer  ${formatCost(line)}`.trim()), ...wrapQuoted(line.answer, 2, layout)];
  if ("stopped" in line)
    return [
      title(`stopped: ${visible(line.stopped)}`),
      ...[line.message, line.said].flatMap((words) => (words ? wrapQuoted(words, 2, layout) : [])),
    ];
  if (!("task" in line)) return [];
  const { step, task, input, ...rest } = line as Header;
  return [
    title("task"),
    ...wrapQuoted(task, 2, layout),
    ...formatSection(
      `Input (untrusted, ${pluralize(input?.length ?? 0, "character")})`,
      input ? wrapQuoted(input, 2, layout) : [],
      layout,
    ),
    ...formatSection("Run", step === 0 ? formatData(rest as unknown as Json, 2, layout) : [], layout),
  ];
}

function formatSection(title: string, rows: readonly string[], { paint }: Layout): string[] {
  return rows.length > 0 ? ["", paint.bold(title), ...rows] : [];
}

/** Data by its keys. Text of several lines stands as it reads; all else is JSON. */
function formatData(value: Json, indent: number, layout: Layout): string[] {
  if (typeof value === "string") return wrapQuoted(value, indent, layout);
  const opens = (item: Json): boolean =>
    typeof item === "string"
      ? item.includes("\n")
      : typeof item === "object" && item !== null && indent < 12 && JSON.stringify(item).length > 60;
  const items = Array.isArray(value)
    ? value.map((item: Json) => ["-", item] as const)
    : Object.entries(isObject(value) ? value : {}).map(([key, item]) => [`${key}:`, item] as const);
  if (items.length === 0) return wrapSentence(JSON.stringify(value), indent, layout);
  return items.flatMap(([label, item]) =>
    opens(item)
      ? [...wrapSentence(label, indent, layout), ...formatData(item, indent + 2, layout)]
      : wrapSentence(`${label} ${JSON.stringify(item)}`, indent, layout),
  );
}
