// The one model of a diff for people. The terminal, the review page, the trace page and undo all draw these rows.

import type { Hunk } from "../changes/diff.js";
import { pluralize } from "../system/visible.js";
import { describeEndings, diffWords, type Segment } from "./word-diff.js";

/** The other end of a line that moves. */
export interface Counterpart {
  /** Absent within one file. */
  readonly name?: string;
  readonly heading?: string;
  /** The line as it reads there. */
  readonly text: string;
  /** The id of the item that changes that file. */
  readonly item: string;
}

/** A hunk in its place. */
export interface Edit extends Hunk {
  readonly heading?: string;
  /** The unchanged lines next to it. */
  readonly above?: string;
  readonly below?: string;
  /** By their index in `removed` and in `added`. */
  readonly movedTo?: ReadonlyMap<number, Counterpart>;
  readonly movedFrom?: ReadonlyMap<number, Counterpart>;
}

export interface DiffRow {
  /** `out` and `in` are the two ends of a move, and a `note` says where the other end is. */
  readonly kind: "heading" | "note" | "same" | "removed" | "added" | "mixed" | "out" | "in";
  /** One line, except that a `mixed` row may hold several. */
  readonly segments: readonly Segment[];
  /** Set if only a full view need show it: it moves with no change, in a long passage. */
  readonly isFolded?: boolean;
}

/** A moved passage of more lines than this is folded after its first. */
const SHORT_PASSAGE = 4;

/** The rows of each of a file's edits. A heading or a neighbour is not repeated from the edit before. */
export function listDiffRows(edits: readonly Edit[]): DiffRow[][] {
  return edits.map((edit, index) => {
    const { heading, below, movedTo, movedFrom } = edit;
    const last = edits[index - 1];
    const isNewPlace = heading !== undefined && heading !== last?.heading;
    // A last line that only gains its ending, because lines are added after it, is shown as a neighbour.
    const [first, ...more] = edit.added;
    const isKept = edit.removed.length === 1 && more.length > 0 && edit.removed[0] === withoutEnding(first ?? "");
    const above = isKept ? edit.removed[0] : edit.above;
    const isNear = last !== undefined && edit.line - last.line - last.removed.length <= 3 && above === last.below;
    const endings = describeEndings(edit);
    const changed =
      movedTo?.size || movedFrom?.size
        ? [
            ...(isKept ? [] : listSide(edit.removed, movedTo, "out")),
            ...listSide(edit.added, movedFrom, "in", Number(isKept)),
          ]
        : diffWords(edit).flatMap(toRows);
    return [
      ...(isNewPlace ? [toRow("heading", heading)] : last && !isNear ? [toRow("note", "…")] : []),
      ...(above === undefined || (isNear && !isNewPlace) ? [] : [toRow("same", above)]),
      ...(endings ? [toRow("note", endings)] : []),
      ...changed,
      ...(below === undefined ? [] : [toRow("same", below)]),
    ];
  });
}

export function hasText({ segments }: DiffRow): boolean {
  return segments.some(({ text }) => text.trim());
}

/** Folded rows that stand together. `summary` is shown in their place, and is undefined if they are all blank. */
export interface Fold {
  readonly kind: "fold";
  readonly rows: readonly DiffRow[];
  readonly summary?: string;
}

/** The rows, with each run of folded ones as one `Fold`. */
export function foldRows(rows: readonly DiffRow[]): (DiffRow | Fold)[] {
  const folded: DiffRow[] = [];
  return rows.flatMap((row, index): DiffRow | Fold | [] => {
    if (!row.isFolded) return row;
    folded.push(row);
    if (rows[index + 1]?.isFolded) return [];
    const count = folded.filter(hasText).length;
    const summary = count > 0 ? `and ${pluralize(count, "more line")}, unchanged` : undefined;
    return { kind: "fold", rows: folded.splice(0), summary };
  });
}

function toRow(kind: DiffRow["kind"], text: string): DiffRow {
  return { kind, segments: [{ kind: "same", text }] };
}

function toRows(segments: readonly Segment[]): DiffRow[] {
  const [only] = segments;
  if (!only || only.kind === "same" || segments.length > 1) return [{ kind: "mixed", segments }];
  const { kind } = only;
  return only.text.split("\n").map((line) => toRow(kind, line));
}

/** One side of an edit in which some lines move, in passages that share their other end. */
function listSide(lines: readonly string[], moves: Edit["movedTo"], kind: "out" | "in", start = 0): DiffRow[] {
  const passages: { place?: string; rows: DiffRow[] }[] = [];
  for (const [index, line] of [...lines.map(withoutEnding).entries()].slice(start)) {
    const other = moves?.get(index);
    const open = passages.at(-1);
    const place = other ? formatPlace(other) : line.trim() ? undefined : open?.place;
    const passage = open && open.place === place ? open : { place, rows: [] };
    if (passage !== open) passages.push(passage);
    if (place === undefined) passage.rows.push(toRow(kind === "out" ? "removed" : "added", line));
    else if (kind === "out" || !other || other.text === line) passage.rows.push(toRow(kind, line));
    else passage.rows.push({ kind, segments: diffWords({ line: 0, removed: [other.text], added: [line] }).flat() });
  }
  return passages.flatMap(({ place, rows }) => {
    if (place === undefined) return rows;
    const count = rows.filter(hasText).length;
    const note = `${pluralize(count, "line")} moved ${kind === "out" ? "to" : "from"} ${place}`;
    const mayFold = (row: DiffRow, index: number): boolean =>
      count > SHORT_PASSAGE && index > 0 && row.segments.length === 1;
    return [toRow("note", note), ...rows.map((row, index) => (mayFold(row, index) ? { ...row, isFolded: true } : row))];
  });
}

/** A whole passage from another file is one move, whatever headings it has. */
function formatPlace({ name, heading }: Counterpart): string {
  return name ?? (heading === undefined ? "another place in this file" : `“${heading}”`);
}

export function withoutEnding(line: string): string {
  return line.replace(/^\ufeff|\r?\n$/g, "");
}

/** A file's names before and after, of which one is empty if it was added or deleted, and its edits. */
export interface FileDiff {
  readonly from: string;
  readonly to: string;
  readonly edits: readonly Edit[];
  /** Its mode afterwards, in octal, if that changes. */
  readonly mode?: string;
}

/** Reads a unified diff, which is how the history and a question keep one. */
export function parseDiff(diff: string): FileDiff[] {
  const lines = diff.split(/(?<=\n)/);
  const toName = (line = ""): string => line.slice(4).replace(/^[ab]\/|^\/dev\/null\n?$|\n$/g, "");
  const files: (FileDiff & { edits: Edit[] })[] = [];
  let open: { line: number; removed: string[]; added: string[]; above?: string; below?: string } | undefined;
  // Inside a hunk, "--- a" is a removed line and not a file's name.
  let [due, line] = [0, 1];
  let [above, awaitsBelow]: [string | undefined, typeof open] = [undefined, undefined];
  for (let at = 0; at < lines.length; at++) {
    const [sign, text] = [lines[at]?.charAt(0), lines[at]?.slice(1) ?? ""];
    const head = /^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@/.exec(lines[at] ?? "");
    if (head) {
      [due, line] = [Number(head[2] ?? 1) + Number(head[3] ?? 1), Number(head[1])];
      [open, above, awaitsBelow] = [undefined, undefined, undefined];
    } else if (due <= 0 && lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ")) {
      const mode = /^new mode (\d+)/.exec(lines[at - 1] ?? "")?.[1];
      files.push({ from: toName(lines[at]), to: toName(lines[++at]), edits: [], mode });
    } else if (sign === "+" || sign === "-") {
      if (files.length === 0) files.push({ from: "", to: "", edits: [] });
      if (!open) {
        open = { line, removed: [], added: [], above };
        files.at(-1)?.edits.push(open);
      }
      open[sign === "+" ? "added" : "removed"].push(lines[at + 1]?.startsWith("\\") ? text.replace(/\n$/, "") : text);
      [due, line, above, awaitsBelow] = [due - 1, line + Number(sign === "-"), undefined, open];
    } else if (sign === " ") {
      [open, due, line] = [undefined, due - 2, line + 1];
      if (!text.trim()) continue;
      above = withoutEnding(text);
      if (awaitsBelow) awaitsBelow.below = above;
      awaitsBelow = undefined;
    }
  }
  return files;
}
