import { diffArrays } from "diff";
import { diffLines } from "../files/diff.js";

export interface Segment {
  readonly kind: "same" | "removed" | "added";
  readonly text: string;
}

/** Neighbouring lines that change, word by word. */
export interface Hunk {
  /** Where it starts in the old text. */
  readonly line: number;
  /** They end with no line break. */
  readonly segments: readonly Segment[];
}

// Scripts that put no space between words are compared by the character.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const TOKEN = new RegExp(
  String.raw`[${UNSPACED}]\p{M}*|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}_]){1,1000}|[^\S\n]{1,1000}|.`,
  "gsu",
);
const MAX_EDITS = 500;
/** Lines that keep less than this share of their text read better whole than as a patchwork. */
const LEAST_SHARED = 0.3;

export function diffWords(before: string, after: string): Hunk[] {
  const hunks: Hunk[] = [];
  const [old, now] = [before, after].map((text) => Buffer.from(text.replace(/(?<=[^\n])$/, "\n")));
  for (const { oldStart, lines } of diffLines(old as Buffer, now as Buffer)) {
    let line = oldStart;
    let changed: string[] = [];
    for (const text of [...lines, " "]) {
      if (!text.startsWith(" ")) {
        changed.push(text);
        continue;
      }
      const [removed = [], added = []] = ["-", "+"].map((sign) =>
        changed.flatMap((one) => (one[0] === sign ? one.slice(1) : [])),
      );
      if (changed.length > 0) hunks.push(...compare(removed, added).map((segments) => ({ line, segments })));
      [line, changed] = [line + removed.length + 1, []];
    }
  }
  return hunks;
}

function compare(removed: readonly string[], added: readonly string[]): Segment[][] {
  const [old, now] = [removed.join("\n"), added.join("\n")];
  const canMix = removed.length > 0 && added.length > 0;
  const parts = canMix
    ? diffArrays(old.match(TOKEN) ?? [], now.match(TOKEN) ?? [], { maxEditLength: MAX_EDITS })
    : undefined;
  const segments = (parts ?? []).map(
    (part): Segment => ({ kind: part.added ? "added" : part.removed ? "removed" : "same", text: part.value.join("") }),
  );
  const shared = segments.reduce((sum, { kind, text }) => sum + (kind === "same" ? text.trim().length : 0), 0);
  if (shared > LEAST_SHARED * Math.min(old.length, now.length)) return [joinNeighbours(segments)];
  return [
    ...(removed.length > 0 ? [[{ kind: "removed", text: old } as const]] : []),
    ...(added.length > 0 ? [[{ kind: "added", text: now } as const]] : []),
  ];
}

/** Changed words with only a space between them become one changed phrase. */
function joinNeighbours(segments: readonly Segment[]): Segment[] {
  const joined: Segment[] = [];
  let [removed, added] = ["", ""];
  for (const [index, { kind, text }] of [...segments, { kind: "same", text: "" } as const].entries()) {
    if (kind === "same" && !(text === " " && removed && added && index < segments.length - 1)) {
      joined.push({ kind: "removed", text: removed }, { kind: "added", text: added }, { kind, text });
      [removed, added] = ["", ""];
      continue;
    }
    if (kind !== "added") removed += text;
    if (kind !== "removed") added += text;
  }
  return joined.filter(({ text }) => text);
}
