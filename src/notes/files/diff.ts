import { type StructuredPatchHunk, structuredPatch } from "diff";
import { type FileChange, type FileState, isTrashed } from "./change.js";
import { toUtf8 } from "./encoding.js";
import { findSplices } from "./splices.js";

const CONTEXT = 3;
const MAX_EDITS = 1000;
/** Changes that lie further apart than this are compared separately. */
const FAR_BYTES = 4096;
const NEWLINE = 0x0a;

/** A unified diff. A note that goes to the trash is shown as removed, and one that comes from it as added. */
export function formatDiff(files: readonly FileChange[], encoding?: string): string {
  const shown = (file?: FileState): FileState | undefined => (file && !isTrashed(file.name) ? file : undefined);
  return files
    .map((file) => {
      const [before, after] = [shown(file.before), shown(file.after)];
      const head = `--- ${before ? `a/${before.name}` : "/dev/null"}\n+++ ${after ? `b/${after.name}` : "/dev/null"}\n`;
      if (before && after?.bytes.equals(before.bytes)) return head;
      const [old, now] = [before, after].map((side) => toUtf8(side?.bytes ?? Buffer.alloc(0), encoding));
      return (
        head +
        diffLines(old as Buffer, now as Buffer)
          .map(formatHunk)
          .join("")
      );
    })
    .join("");
}

function formatHunk({ oldStart, oldLines, newStart, newLines, lines }: StructuredPatchHunk): string {
  const range = (first: number, count: number): string => `${first - (count === 0 ? 1 : 0)},${count}`;
  return `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${lines.join("\n")}\n`;
}

/** Compares two texts in UTF-8. Only the stretches that differ go to the library, whose time grows fast with its input. */
export function diffLines(before: Buffer, after: Buffer): StructuredPatchHunk[] {
  const hunks: StructuredPatchHunk[] = [];
  let [done, skipped, growth] = [0, 0, 0];
  for (const { start, end, newStart, newEnd } of findStretches(before, after)) {
    for (let at = before.indexOf(NEWLINE, done); at >= 0 && at < start; at = before.indexOf(NEWLINE, at + 1)) skipped++;
    const gone = splitKeepingEnds(before.toString("utf8", start, end));
    const come = splitKeepingEnds(after.toString("utf8", newStart, newEnd));
    for (const hunk of compare(gone, come)) {
      const lines = hunk.lines.map((line) => line.replace(/\r$/gm, ""));
      hunks.push({ ...hunk, oldStart: hunk.oldStart + skipped, newStart: hunk.newStart + skipped + growth, lines });
    }
    [done, growth] = [start, growth + come.length - gone.length];
  }
  return hunks;
}

/** The whole lines around each group of changes, with their context, as offsets in both versions. */
function findStretches(before: Buffer, after: Buffer): Record<"start" | "end" | "newStart" | "newEnd", number>[] {
  const stretches: ReturnType<typeof findStretches> = [];
  let growth = 0;
  for (const { at, removed, inserted } of findSplices(before, after)) {
    let [start, end] = [at + 1, at + removed.length];
    for (let line = 0; line <= CONTEXT; line++) {
      start = start < 2 ? 0 : before.lastIndexOf(NEWLINE, start - 2) + 1;
      end = before.indexOf(NEWLINE, end) + 1 || before.length;
    }
    const last = start - (stretches.at(-1)?.end ?? -FAR_BYTES) < FAR_BYTES ? stretches.pop() : undefined;
    const from = last ?? { start, newStart: start + growth };
    growth += inserted.length - removed.length;
    stretches.push({ ...from, end, newEnd: end + growth });
  }
  return stretches;
}

function compare(gone: readonly string[], come: readonly string[]): StructuredPatchHunk[] {
  const options = { context: CONTEXT, maxEditLength: MAX_EDITS };
  const hunks = structuredPatch("", "", gone.join(""), come.join(""), "", "", options)?.hunks;
  if (hunks) return hunks;
  const signed = (sign: string, lines: readonly string[]): string[] =>
    lines.map((line) => sign + (line.endsWith("\n") ? line.slice(0, -1) : `${line}\n\\ No newline at end of file`));
  const lines = [...signed("-", gone), ...signed("+", come)];
  return [{ oldStart: 1, oldLines: gone.length, newStart: 1, newLines: come.length, lines }];
}

function splitKeepingEnds(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}
