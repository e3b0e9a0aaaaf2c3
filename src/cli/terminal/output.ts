import { escapeJson } from "../../system/json.js";
import { visibleProse } from "../../system/visible.js";
import { createPaint, type Layout } from "./style.js";
import { wrap } from "./text.js";

const REPORT_FORMAT = 1;

/** In a pipe, lines are long enough for `grep`. */
export function stdoutLayout(): Layout {
  const columns = process.stdout.isTTY ? Math.max(process.stdout.columns || 80, 40) : 200;
  return { paint: createPaint(process.stdout), columns };
}

export function print(lines: readonly string[]): void {
  process.stdout.write(`${lines.join("\n")}\n`);
}

/** One line of JSON, in which no character can steer a terminal. */
export function printReport(report: object): void {
  print([escapeJson(JSON.stringify({ format: REPORT_FORMAT, ...report }))]);
}

/** Text behind a bar, so that none of its lines can pass for one of Holdfast's. */
export function wrapQuoted(text: string, indent: number, { paint, columns }: Layout): string[] {
  const bar = " ".repeat(indent) + paint.dim("│ ");
  return visibleProse(text)
    .replace(/\n$/, "")
    .split("\n")
    .flatMap((line) => wrap(line.replaceAll("\t", "    "), columns - indent - 3))
    .map((row) => bar + row);
}
