import type { Tokens } from "marked";
import stringWidth from "string-width";
import type { Layout } from "../style.js";
import { createSpan, measureSpans, type Span, toSpans, wrapSpans } from "./inline.js";

const GAP = "  ";
/** A column is not squeezed below this. */
const MIN_WIDTH = 12;

/** A table in columns whose cells wrap. One with too many columns for that is listed row by row. */
export function renderTable({ header, rows, align, raw }: Tokens.Table, layout: Layout): string[] {
  // The parser drops the cells that have no heading, such as the second half of [[Note|alias]].
  if (raw.split("\n").some((line) => countCells(line) > header.length)) {
    return wrapSpans([createSpan(raw.trimEnd())], layout);
  }
  const head = header.map(({ tokens }) => toSpans(tokens, ["bold"]));
  const body = rows.map((cells) => cells.map(({ tokens }) => toSpans(tokens)));
  const wanted = head.map((_, at) => Math.max(1, ...[head, ...body].map((cells) => measureSpans(cells[at] ?? []))));
  const widths = fitColumns(wanted, layout.columns - GAP.length * (wanted.length - 1));
  if (!widths) return listRecords(head, body, layout);

  const renderRow = (cells: readonly Span[][]): string[] => {
    const wrapped = widths.map((columns, at) => wrapSpans(cells[at] ?? [], { ...layout, columns }));
    return Array.from({ length: Math.max(...wrapped.map(({ length }) => length)) }, (_, line) =>
      widths
        .map((width, at) => pad(wrapped[at]?.[line] ?? "", width, align[at]))
        .join(GAP)
        .trimEnd(),
    );
  };
  const rule = layout.paint.dim(widths.map((width) => "─".repeat(width)).join(GAP));
  return [...renderRow(head), rule, ...body.flatMap(renderRow)];
}

function countCells(line: string): number {
  return line
    .trim()
    .replaceAll(/\\.|^\||\|$/g, "")
    .split("|").length;
}

/** Narrows the widest columns until all fit. Undefined if they cannot. */
function fitColumns(wanted: readonly number[], room: number): number[] | undefined {
  for (let most = Math.max(room, MIN_WIDTH); most >= MIN_WIDTH; most--) {
    const widths = wanted.map((width) => Math.min(width, most));
    if (widths.reduce((sum, width) => sum + width) <= room) return widths;
  }
  return undefined;
}

function pad(cell: string, width: number, align: Tokens.TableCell["align"] | undefined): string {
  const spare = Math.max(width - stringWidth(cell), 0);
  const before = align === "right" ? spare : align === "center" ? Math.floor(spare / 2) : 0;
  return " ".repeat(before) + cell + " ".repeat(spare - before);
}

/** Each cell on a line of its own, behind its heading. */
function listRecords(head: readonly Span[][], body: readonly Span[][][], layout: Layout): string[] {
  return (body.length > 0 ? body : [[]]).flatMap((cells, index) => [
    ...(index > 0 ? [""] : []),
    ...head.flatMap((heading, at) => wrapSpans([...heading, createSpan(": "), ...(cells[at] ?? [])], layout)),
  ]);
}
