import { structuredPatch } from "diff";
import { decode } from "../../system/text-file.js";
import { type FileChange, type FileState, isTrashed } from "./change.js";

const CONTEXT = 3;
const MAX_EDITS = 1000;

/** A unified diff. A note that goes to the trash is shown as removed, and one that comes from it as added. */
export function formatDiff(files: readonly FileChange[], encoding?: string): string {
  const shown = (file?: FileState): FileState | undefined => (file && !isTrashed(file.name) ? file : undefined);
  return files
    .map((file) => {
      const [before, after] = [shown(file.before), shown(file.after)];
      const head = `--- ${before ? `a/${before.name}` : "/dev/null"}\n+++ ${after ? `b/${after.name}` : "/dev/null"}\n`;
      return head + hunks(before ? decode(before.bytes, encoding) : "", after ? decode(after.bytes, encoding) : "");
    })
    .join("");
}

function hunks(before: string, after: string): string {
  if (before === after) return "";
  const [old, now] = [splitKeepingEnds(before), splitKeepingEnds(after)];
  // Only the part that differs goes to the diff, whose time grows with the product of its sides.
  let start = 0;
  while (start < old.length && old[start] === now[start]) start++;
  let end = 0;
  while (end < Math.min(old.length, now.length) - start && old.at(-1 - end) === now.at(-1 - end)) end++;
  const skip = Math.max(0, start - CONTEXT);
  const middle = (lines: string[]): string[] => lines.slice(skip, lines.length - Math.max(0, end - CONTEXT));
  const [gone, come] = [middle(old), middle(now)];
  const options = { context: CONTEXT, maxEditLength: MAX_EDITS };
  const signed = (sign: string, lines: string[]): string[] =>
    lines.map((line) => sign + (line.endsWith("\n") ? line.slice(0, -1) : `${line}\n\\ No newline at end of file`));
  const parts = structuredPatch("", "", gone.join(""), come.join(""), "", "", options)?.hunks ?? [
    {
      oldStart: 1,
      oldLines: gone.length,
      newStart: 1,
      newLines: come.length,
      lines: [...signed("-", gone), ...signed("+", come)],
    },
  ];
  const range = (first: number, count: number): string => `${first + skip - (count === 0 ? 1 : 0)},${count}`;
  return parts
    .map((part) => {
      const lines = part.lines.map((line) => line.replace(/\r$/gm, "")).join("\n");
      return `@@ -${range(part.oldStart, part.oldLines)} +${range(part.newStart, part.newLines)} @@\n${lines}\n`;
    })
    .join("");
}

function splitKeepingEnds(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}
