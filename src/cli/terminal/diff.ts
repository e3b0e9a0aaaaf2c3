// The rows of a diff as lines of a terminal. Each starts with a sign, so that it reads without colour.

import { type DiffRow, type Edit, type FileDiff, foldRows, listDiffRows, parseDiff } from "../../review/diff-rows.js";
import type { Segment } from "../../review/word-diff.js";
import { visible } from "../../system/visible.js";
import type { Layout, Paint } from "./style.js";
import { clip, wrap, wrapSentence } from "./text.js";

export interface DiffLayout extends Layout {
  /** Show every changed line in full. */
  readonly whole?: boolean;
}

const MARKS = { same: ["", ""], removed: ["[-", "-]"], added: ["{+", "+}"] };
/** How much unchanged text stands on each side of a changed word. */
const CONTEXT = 32;
const INDENT = "    ";
const SIGNS: Record<DiffRow["kind"], [sign: string, colour?: keyof Paint]> = {
  heading: ["@", "cyan"],
  note: ["·", "dim"],
  same: [" ", "dim"],
  removed: ["-", "red"],
  added: ["+", "green"],
  mixed: ["~"],
  out: ["<", "cyan"],
  in: [">", "cyan"],
};

export function editLines(edits: readonly Edit[], layout: DiffLayout): string[] {
  return rowLines(listDiffRows(edits).flat(), layout);
}

export function rowLines(rows: readonly DiffRow[], layout: DiffLayout): string[] {
  return (layout.whole ? rows : foldRows(rows)).flatMap((row) => {
    if (row.kind !== "fold") return formatRow(row, layout);
    return row.summary ? formatRow({ kind: "note", segments: [{ kind: "same", text: row.summary }] }, layout) : [];
  });
}

/** A unified diff: what happens to each file, in words, and then its edits. `adds` is the verb for a new file. */
export function fileDiffLines(diff: string, { paint, columns }: Layout, adds = "adds"): string[] {
  const layout = { paint, columns, whole: true };
  return parseDiff(diff).flatMap((file) => [
    ...wrapSentence(
      describeFile(file, adds) + (file.mode ? `, and gives it mode ${file.mode}` : ""),
      INDENT.length,
      layout,
    ).map(layout.paint.cyan),
    ...editLines(file.edits, layout),
  ]);
}

function describeFile({ from, to }: FileDiff, adds: string): string {
  if (from && to) return from === to ? `changes ${to}` : `moves ${from} to ${to}`;
  return to ? `${adds} ${to}` : `removes ${from}`;
}

function formatRow({ kind, segments }: DiffRow, { paint, columns, whole }: DiffLayout): string[] {
  const [sign, name] = SIGNS[kind];
  const colour = name ? paint[name] : String;
  const width = columns - INDENT.length - 3;
  const toRows = (line: string): string[] =>
    wrap(line, width).map((row, index) => `${index > 0 ? "↪" : sign} ${row}`.trimEnd());
  if (kind !== "mixed" && kind !== "in") {
    const text = visible(segments.map((segment) => segment.text).join(""));
    const rows = kind === "same" || kind === "heading" ? [`${sign} ${clip(text, width)}`] : toRows(text);
    return rows.map((row) => INDENT + colour(row));
  }
  // Changed words get git's marks.
  const mayShorten = !whole && segments.length > 1;
  const marked = segments.map(({ kind: own, text }, index) =>
    markSegment({
      kind: own,
      text: own === "same" && mayShorten ? shorten(text, index > 0, index < segments.length - 1) : text,
    }),
  );
  const colours = { same: colour, removed: paint.red, added: paint.green };
  let open: Segment["kind"] = "same";
  const colourMarks = (piece: string): string => {
    const own = piece === "[-" ? "removed" : piece === "{+" ? "added" : open;
    open = piece === "-]" || piece === "+}" ? "same" : own;
    return colours[own](piece);
  };
  const paintRow = (row: string): string =>
    row
      .split(/(\[-|-\]|\{\+|\+\})/)
      .map(colourMarks)
      .join("");
  return marked
    .join("")
    .split("\n")
    .flatMap(toRows)
    .map((row) => INDENT + paintRow(row));
}

/** A mark in the note's own text gets a backslash, so that it cannot end or begin a change. */
function markSegment({ kind, text }: Segment): string {
  const [opening, closing] = MARKS[kind];
  const lines = text.split("\n").map((line) => visible(line).replace(/\[(?=-)|-(?=\])|\{(?=\+)|\+(?=\})/g, "$&\\"));
  return opening + lines.join(kind === "same" ? "\n" : `↵${closing}\n${opening}`) + closing;
}

/** Unchanged text, cut at spaces to what stands next to a change. */
function shorten(text: string, keepsStart: boolean, keepsEnd: boolean): string {
  if (text.length <= CONTEXT * (Number(keepsStart) + Number(keepsEnd)) + 10) return text;
  const start = keepsStart ? text.slice(0, CONTEXT).replace(/(?<=\s)\S{0,15}$|[\ud800-\udbff]$/, "") : "";
  const end = keepsEnd ? text.slice(-CONTEXT).replace(/^\S{0,15}(?=\s)|^[\udc00-\udfff]/, "") : "";
  return `${start}…${end}`;
}
