import { explainCalls } from "../../approvals/warning/explain-run.js";
import { HoldfastError } from "../../system/error.js";
import { isObject, type Json } from "../../system/json.js";
import { pluralize, truncate, visible } from "../../system/visible.js";
import type { Explanation } from "../../trace/explanation.js";
import { formatCost, formatOutcome } from "../../trace/format.js";
import { type CallLine, type Header, isCall, resultText, type TraceLine } from "../../trace/lines.js";
import { formatToolLabel, wasSent } from "../../trace/summary.js";
import { diffLines } from "../terminal/text.js";
import { barred, type Layout, print, printReport, sentence, stdoutLayout } from "./output.js";
import { alarmRows, colourOf } from "./overview.js";
import type { Shown } from "./shown.js";

/** One step with nothing cut. */
export function showStep(shown: Shown, number: number, json: boolean | undefined): void {
  const lines = [shown.header, ...shown.steps];
  const line = lines.find(({ step }) => step === number);
  if (!line) throw new HoldfastError(`This run has no step ${number}. Its steps go from 0 to ${lines.at(-1)?.step}.`);
  const cause = explainCalls(lines, line).get(line);
  const changes = shown.changes.filter(({ call }) => call !== undefined && isCall(line) && call === line.id);
  if (json) {
    printReport({ line, ...cause, changes });
    return;
  }
  const layout = stdoutLayout();
  const { paint, columns } = layout;
  const diffs = changes.flatMap(({ diff }) => (diff ? diffLines(diff, paint, columns - 3) : []));
  print([
    ...(isCall(line) ? callRows(line, cause, layout) : wordsRows(line, layout)),
    ...part(
      "Changes",
      diffs.map((row) => `  ${row}`),
      layout,
    ),
    ...(changes.length > 0 ? shown.notices : []).flatMap((notice) => sentence(notice, 0, layout).map(paint.yellow)),
  ]);
}

function callRows(line: CallLine, cause: Explanation | undefined, layout: Layout): string[] {
  const { paint } = layout;
  const { step, args, result, text, gate, outcome, said, review } = line;
  const verdict = colourOf(gate.verdict, paint)(gate.verdict);
  const effect = gate.effect ? ` (${visible(gate.effect)})` : "";
  const facts = [
    `${review === undefined ? "Gate" : "Review"}: ${gate.reason}`,
    outcome && `Outcome: ${formatOutcome(outcome)}`,
    gate.needs && `This rule would allow it: ${gate.needs}`,
    formatCost(line),
  ];
  const origins = (cause?.origins ?? []).flatMap(({ value, typed, source, step }) => {
    const where = typed ? "you typed this" : `first seen in ${truncate(source, 100)}, step ${step}`;
    return sentence(`↳ "${truncate(value, 60)}": ${where}`, 2, layout).map(paint.dim);
  });
  const sent = wasSent(line);
  return [
    `${paint.bold(`Step ${step}`)}  ${verdict}  ${visible(formatToolLabel(line))}${effect}`,
    ...facts.flatMap((fact) => (fact ? sentence(fact, 2, layout) : [])),
    ...(cause?.warning ? alarmRows(cause.warning, 2, layout) : []),
    ...part("The model said", said ? barred(said, 2, layout) : [], layout),
    ...part("Arguments", [...dataRows(args, 2, layout), ...origins], layout),
    ...part("Result (untrusted)", sent ? dataRows(result, 2, layout) : [], layout),
    ...part("The model was told", !sent || text !== undefined ? barred(resultText(line), 2, layout) : [], layout),
  ];
}

function wordsRows(line: TraceLine, layout: Layout): string[] {
  const title = (kind: string): string => `${layout.paint.bold(`Step ${line.step}`)}  ${kind}`;
  if ("answer" in line) return [title(`answer  ${formatCost(line)}`.trim()), ...barred(line.answer, 2, layout)];
  if ("stopped" in line) return [title(`stopped: ${visible(line.stopped)}`), ...barred(line.message ?? "", 2, layout)];
  if (!("task" in line)) return [];
  const { step, task, input, ...rest } = line as Header;
  return [
    title("task"),
    ...barred(task, 2, layout),
    ...part(
      `Input (untrusted, ${pluralize(input?.length ?? 0, "character")})`,
      input ? barred(input, 2, layout) : [],
      layout,
    ),
    ...part("Run", step === 0 ? dataRows(rest as unknown as Json, 2, layout) : [], layout),
  ];
}

function part(title: string, rows: readonly string[], { paint }: Layout): string[] {
  return rows.length > 0 ? ["", paint.bold(title), ...rows] : [];
}

/** Data by its keys. Text of several lines stands as it reads; all else is JSON. */
function dataRows(value: Json, indent: number, layout: Layout): string[] {
  if (typeof value === "string") return barred(value, indent, layout);
  const opens = (item: Json): boolean =>
    typeof item === "string"
      ? item.includes("\n")
      : typeof item === "object" && item !== null && indent < 12 && JSON.stringify(item).length > 60;
  const items = Array.isArray(value)
    ? value.map((item: Json) => ["-", item] as const)
    : Object.entries(isObject(value) ? value : {}).map(([key, item]) => [`${key}:`, item] as const);
  if (items.length === 0) return sentence(JSON.stringify(value), indent, layout);
  return items.flatMap(([label, item]) =>
    opens(item)
      ? [...sentence(label, indent, layout), ...dataRows(item, indent + 2, layout)]
      : sentence(`${label} ${JSON.stringify(item)}`, indent, layout),
  );
}
