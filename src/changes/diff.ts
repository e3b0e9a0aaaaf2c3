// The one diff of a file: on its bytes, by whole lines. The review, the history and undo all start from it.

import { diffArrays } from "diff";
import { chooseEncoding, decodeAs, findUtf16 } from "../system/text-file.js";
import { asText } from "./as-text.js";
import { changesMode, contentOf, type Entry, type FileChange, isTrashed } from "./change.js";
import { findSplices, type Splice } from "./splices.js";

/** Neighbouring lines that change, as text. Each line has its ending. */
export interface Hunk {
  /** Where it starts in the older version, from 1. */
  readonly line: number;
  readonly removed: readonly string[];
  readonly added: readonly string[];
}

type LineSplice = Splice & Pick<Hunk, "line">;

const CONTEXT = 3;
const MAX_EDITS = 1000;
/** Changes that lie further apart than this are compared separately. */
const FAR_BYTES = 4096;
/** For each kind of Unicode that is not read byte by byte: a line break, as a unit of two bytes in little-endian order. */
const WIDE_BREAKS: Readonly<Record<string, string>> = { "UTF-16LE": "\n", "UTF-16BE": "\u0a00" };
const MARKS = ["efbbbf", "fffe", "feff"].map((hex) => Buffer.from(hex, "hex"));

/** By the older content, and then the newer. */
const diffs = new WeakMap<Buffer, WeakMap<Buffer, LineSplice[]>>();

/** The runs of whole lines that differ, in order. They are worked out once for each pair of contents. */
export function diffFile(file: FileChange): readonly LineSplice[] {
  const [before, after] = [contentOf(file.before), contentOf(file.after)];
  const known = diffs.get(before) ?? new WeakMap<Buffer, LineSplice[]>();
  const splices = known.get(after) ?? (before.equals(after) ? [] : diffLines(before, after));
  diffs.set(before, known.set(after, splices));
  return splices;
}

/** Only the stretches that differ go to the library, whose time grows fast with its input. */
function diffLines(before: Buffer, after: Buffer): LineSplice[] {
  const { width, lineBreak, read } = chooseUnits(before, after);
  const found: LineSplice[] = [];
  let [line, passed] = [1, 0];
  for (const stretch of findStretches(before, after)) {
    const skipped = read(before.subarray(passed, stretch.at));
    for (let at = skipped.indexOf(lineBreak); at >= 0; at = skipped.indexOf(lineBreak, at + 1)) line++;
    passed = stretch.at + stretch.removed.length;
    const [gone, come] = [splitLines(read(stretch.removed), lineBreak), splitLines(read(stretch.inserted), lineBreak)];
    const parts = (gone.length > 0 && come.length > 0 && diffArrays(gone, come, { maxEditLength: MAX_EDITS })) || [
      { value: gone, removed: true, added: false },
      { value: come, removed: false, added: true },
    ];
    let [old, now] = [0, 0];
    let open: { line: number; old: number; now: number } | undefined;
    for (const { value, removed, added } of [...parts, { value: [], removed: false, added: false }]) {
      if (removed || added) open ??= { line, old, now };
      else if (open) {
        const [taken, inserted] = [stretch.removed.subarray(open.old, old), stretch.inserted.subarray(open.now, now)];
        found.push({ line: open.line, at: stretch.at + open.old, removed: taken, inserted });
        open = undefined;
      }
      const size = value.reduce((sum, text) => sum + text.length * width, 0);
      if (!removed) now += size;
      if (!added) [old, line] = [old + size, line + value.length];
    }
  }
  return found;
}

/** How to read both versions as strings in which every unit has the same number of bytes. */
function chooseUnits(...sides: Buffer[]): { width: number; lineBreak: string; read(bytes: Buffer): string } {
  const breaks = new Set(
    sides
      .filter(({ length }) => length > 0)
      .map((bytes) => (bytes.length % 2 === 0 ? WIDE_BREAKS[findUtf16(bytes) ?? ""] : undefined)),
  );
  const [wide] = breaks.size === 1 ? breaks : [];
  return { width: wide ? 2 : 1, lineBreak: wide ?? "\n", read: (bytes) => bytes.toString(wide ? "utf16le" : "latin1") };
}

/** The whole lines around each group of changes. No lines are compared, so some that stay can be among them. */
export function findStretches(before: Buffer, after: Buffer): Splice[] {
  const splices = findSplices(before, after);
  const { width, lineBreak, read } = chooseUnits(before, after);
  const old = splices.length > 0 ? read(before) : "";
  const mark = measureSharedMark(before, after);
  const stretches: Record<"start" | "end" | "newStart" | "newEnd", number>[] = [];
  let growth = 0;
  for (const { at, removed, inserted } of splices) {
    const first = Math.floor(at / width);
    const start = Math.max((first > 0 ? old.lastIndexOf(lineBreak, first - 1) + 1 : 0) * width, Math.min(mark, at));
    const end = (old.indexOf(lineBreak, Math.ceil((at + removed.length) / width)) + 1 || old.length) * width;
    // A splice can shift the bytes by half a unit, which only a later one makes up for.
    const isNear = start - (stretches.at(-1)?.end ?? -FAR_BYTES) < FAR_BYTES || growth % width !== 0;
    const from = (isNear ? stretches.pop() : undefined) ?? { start, newStart: start + growth };
    growth += inserted.length - removed.length;
    stretches.push({ ...from, end, newEnd: end + growth });
  }
  return stretches.map(({ start, end, newStart, newEnd }) => ({
    at: start,
    removed: before.subarray(start, end),
    inserted: after.subarray(newStart, newEnd),
  }));
}

/** A byte order mark that stays is no part of the first line. */
export function measureSharedMark(...sides: Buffer[]): number {
  return MARKS.find((mark) => sides.every((bytes) => mark.equals(bytes.subarray(0, mark.length))))?.length ?? 0;
}

function splitLines(text: string, lineBreak = "\n"): string[] {
  const lines = text.split(lineBreak).map((line, index, all) => (index < all.length - 1 ? line + lineBreak : line));
  return lines.at(-1) ? lines : lines.slice(0, -1);
}

/** The file as people see it change: one that goes to the trash is removed, and one that comes from it is added. */
export function withoutTrash(file: FileChange): FileChange {
  const [before, after] = [file.before, file.after].map((side) => (side && isTrashed(side.path) ? undefined : side));
  return before === file.before && after === file.after ? file : { before, after };
}

/** The diff as text. `encoding` is that of the files that are not Unicode. */
export function listHunks(file: FileChange, encoding: string | undefined): Hunk[] {
  const splices = diffFile(file);
  if (splices.length === 0) return [];
  const [readOld, readNew] = [createReader(file.before, encoding), createReader(file.after, encoding)];
  return splices.map(({ line, removed, inserted }) => ({ line, removed: readOld(removed), added: readNew(inserted) }));
}

function createReader(entry: Entry | undefined, legacy: string | undefined): (bytes: Buffer) => string[] {
  const encoding = chooseEncoding(contentOf(entry), legacy);
  return (bytes) => splitLines(decodeAs(bytes, encoding)).filter((line) => line !== "\ufeff");
}

/** A folder's path ends in a slash. */
export function formatPath({ path, kind }: Entry): string {
  return kind === "folder" ? `${path}/` : path;
}

export function formatMode(entry: Entry | undefined): string {
  return ((entry?.mode ?? 0) & 0o777).toString(8);
}

/** A unified diff, only to be shown. */
export function formatDiff(files: readonly FileChange[], encoding?: string): string {
  const name = (side: string, entry: Entry | undefined): string =>
    entry ? `${side}/${formatPath(entry)}` : "/dev/null";
  return files
    .map((file) => asText(withoutTrash(file)))
    .map((file) => {
      const { before, after } = file;
      const modes = changesMode(file) ? `old mode ${formatMode(before)}\nnew mode ${formatMode(after)}\n` : "";
      const head = `${modes}--- ${name("a", before)}\n+++ ${name("b", after)}\n`;
      const hunks = listHunks(file, encoding);
      return hunks.length > 0 ? head + formatHunks(hunks, createReader(before, encoding)(contentOf(before))) : head;
    })
    .join("");
}

/** The kinds of ending that these lines have. */
export function listEndings(lines: readonly string[]): string[] {
  return [
    ...new Set(lines.flatMap((line) => (line.endsWith("\r\n") ? "CRLF" : line.endsWith("\n") ? "LF" : []))),
  ].sort();
}

function formatHunks(hunks: readonly Hunk[], old: readonly string[]): string {
  // Carriage returns are left out, unless some lines may gain or lose theirs.
  const keepsReturns = hunks.some(({ removed, added }) => {
    const [old = [], now = []] = [removed, added].map(listEndings);
    return old.length > 0 && now.length > 0 && new Set([...old, ...now]).size > 1;
  });
  const sign = (mark: string, lines: readonly string[]): string =>
    lines
      .map((line) => line.replace(/^\ufeff+/, ""))
      .map(
        (line) =>
          mark + (line.endsWith("\n") ? line.replace(/\r\n$/, keepsReturns ? "$&" : "\n") : `${line}\n${NO_NEWLINE}`),
      )
      .join("");
  const range = (first: number, count: number): string => `${first + (count > 0 ? 1 : 0)},${count}`;
  let [text, body, start, growth, ownGrowth] = ["", "", 0, 0, 0];
  for (const [index, { line, removed, added }] of hunks.entries()) {
    if (!body) {
      start = Math.max(line - 1 - CONTEXT, 0);
      body = sign(" ", old.slice(start, line - 1));
    }
    const [passed, next] = [line - 1 + removed.length, (hunks[index + 1]?.line ?? Number.POSITIVE_INFINITY) - 1];
    const isLast = next - passed > 2 * CONTEXT;
    const end = isLast ? Math.min(passed + CONTEXT, old.length) : next;
    body += sign("-", removed) + sign("+", added) + sign(" ", old.slice(passed, end));
    ownGrowth += added.length - removed.length;
    if (!isLast) continue;
    text += `@@ -${range(start, end - start)} +${range(start + growth, end - start + ownGrowth)} @@\n${body}`;
    [body, growth, ownGrowth] = ["", growth + ownGrowth, 0];
  }
  return text;
}

const NO_NEWLINE = "\\ No newline at end of file\n";
