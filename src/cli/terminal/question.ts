import { ACTIVE_CONTENT, labelActive } from "../../approvals/active.js";
import { type Origin, selectOrigins } from "../../approvals/origins/explain.js";
import type { Question } from "../../approvals/question.js";
import { EFFECT_DESCRIPTIONS } from "../../gate/call.js";
import { formatName, formatTool } from "../../gate/syntax.js";
import { isObject, type Json } from "../../system/json.js";
import { pluralize, truncate, visible } from "../../system/visible.js";
import { fileDiffLines } from "./diff.js";
import type { Layout } from "./style.js";
import { wrap } from "./text.js";

interface QuestionLayout extends Layout {
  /** Cut nothing. */
  readonly whole?: boolean;
}

const MAX_VALUE_ROWS = 16;
/** Bounds how deep a value is taken apart. */
const MAX_NAME = 60;
const MAX_DIFF_ROWS = 20;
const MAX_ORIGINS = 3;

/** A question as lines of a terminal. The warning comes last, so that nothing can push it out of sight. */
export function questionLines(
  question: Question,
  { paint, columns, whole }: QuestionLayout,
): { lines: string[]; cut: boolean } {
  let cut = false;
  const rows = (text: string, indent: number, colour = (row: string): string => row): string[] =>
    wrap(text, columns - indent - 1).map((row) => " ".repeat(indent) + colour(row));
  const capped = (lines: string[], most: number): string[] => {
    if (whole || lines.length <= most) return lines;
    cut = true;
    return [
      ...lines.slice(0, most - 1),
      paint.yellow(`    … ${pluralize(lines.length - most + 1, "more row")} not shown; v shows all`),
    ];
  };
  const { args, effect, preview, warning, ownFile, active, reason } = question;
  const origins = selectOrigins(question);

  const lines = rows(`${formatTool(question)} (${effect}: it ${EFFECT_DESCRIPTIONS[effect]})`, 0, paint.bold);
  if (reason !== `it ${EFFECT_DESCRIPTIONS[effect]}`) lines.push(...rows(visible(`It asks because ${reason}.`), 2));
  if (Object.keys(args).length === 0) lines.push("  (no arguments)");
  for (const [name, value] of Object.entries(args)) {
    // A diff shows the lines already.
    const format = preview?.diff ? jsonLines : argumentLines;
    lines.push(...capped(format(formatName(name), value, columns), MAX_VALUE_ROWS));
    const own = origins.filter(({ argument }) => argument === name);
    const told = own.toSorted((a, b) => Number(a.typed) - Number(b.typed)).slice(0, MAX_ORIGINS);
    for (const origin of told) lines.push(...rows(originText(origin, origin.value !== value), 4, paint.dim));
  }
  if (preview) lines.push(...rows(visible(preview.summary), 2, paint.cyan));
  if (preview?.diff) lines.push(...capped(fileDiffLines(preview.diff, { paint, columns }), MAX_DIFF_ROWS));
  lines.push(...activeLines(active, { paint, columns }));
  const loud = (row: string): string => paint.bold(paint.red(row));
  if (ownFile)
    lines.push(
      ...rows(`!! WARNING: this call aims at Holdfast's own ${ownFile}. It could ${describeRisk(ownFile)}.`, 2, loud),
    );
  if (warning) {
    const source = `${visible(truncate(warning.source, 100))}, step ${warning.step}`;
    lines.push(...rows(`!! WARNING: text that was read names this tool (${source}):`, 2, loud));
    lines.push(...rows(quoted(warning.line), 5, paint.red));
  }
  return { lines, cut };
}

/** Text of several lines is shown as lines, each behind a bar, also where it lies inside a list or an object. */
function argumentLines(name: string, value: Json, columns: number): string[] {
  if (typeof value === "string" && value.includes("\n")) {
    // Empty lines must not push the text out of sight.
    const parts = value.replace(/\n$/, "").split(/(\n{4,})|\n/);
    const rows = parts.flatMap((part, place) => {
      if (place % 2 === 1) return part ? `    ⋮ ${pluralize(part.length - 1, "empty line")}` : [];
      return wrap(visible(part), columns - 7).map((row, index) => `    ${index > 0 ? "↪" : "│"} ${row}`);
    });
    return [...wrap(`${name}:`, columns - 3).map((row) => `  ${row}`), ...rows];
  }
  const parts = Array.isArray(value) ? [...value.entries()] : isObject(value) ? Object.entries(value) : [];
  if (JSON.stringify(value).includes("\\n") && parts.length > 0 && name.length < MAX_NAME) {
    const toName = (key: string | number): string =>
      typeof key === "number" ? `${name}[${key}]` : `${name}.${formatName(key)}`;
    return parts.flatMap(([key, part]) => argumentLines(toName(key), part, columns));
  }
  return jsonLines(name, value, columns);
}

function jsonLines(name: string, value: Json, columns: number): string[] {
  return wrap(`${name}: ${visible(JSON.stringify(value))}`, columns - 5).map(
    (row, index) => (index > 0 ? "    " : "  ") + row,
  );
}

/** Names all that an editor would newly fetch or run. No address is cut. */
export function activeLines(active: Question["active"], { paint, columns }: Layout): string[] {
  if (!active) return [];
  const items = labelActive(active).flatMap((label) =>
    wrap(visible(label), columns - 7).map((row, index) => `    ${index > 0 ? "↪" : "•"} ${row}`),
  );
  return [`  ! ${ACTIVE_CONTENT}`, ...items].map((row) => paint.yellow(row));
}

function describeRisk(ownFile: string): string {
  return ownFile === "instructions" ? "steer the model in later runs" : "open the gate or hide a run";
}

export function originText({ typed, value, source, step, line }: Origin, isPart: boolean): string {
  const part = isPart ? `${quoted(truncate(value, 60))}: ` : "";
  if (typed) return `↳ ${part}you typed this`;
  const context = line.trim() === value ? "" : `: ${quoted(truncate(line, 160))}`;
  return `↳ ${part}seen in ${visible(truncate(source, 100))}, step ${step}${context}`;
}

function quoted(text: string): string {
  return `"${visible(text.trim())}"`;
}
