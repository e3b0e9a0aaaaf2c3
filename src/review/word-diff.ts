import { diffArrays } from "diff";
import { type Hunk, listEndings } from "../changes/diff.js";

export interface Segment {
  readonly kind: "same" | "removed" | "added";
  readonly text: string;
}

// Scripts that put no space between words are compared by the character.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const TOKEN = new RegExp(
  String.raw`[${UNSPACED}]\p{M}*|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}_]){1,1000}|[^\S\n]{1,1000}|.`,
  "gsu",
);
const WORD = new RegExp(String.raw`[${UNSPACED}]\p{M}*|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}]){1,1000}`, "gu");
const MAX_EDITS = 500;
/** Lines that keep less than this share of their text read better whole than as a patchwork. */
const LEAST_SHARED = 0.3;

/** The words of a text, in one case and Unicode form. */
export function listWords(text: string): string[] {
  return text.normalize().toLowerCase().match(WORD) ?? [];
}

/** Says so if the lines get other endings. `diffWords` shows that only if nothing else changes. */
export function describeEndings({ removed, added }: Hunk): string | undefined {
  const [old, now] = [removed, added].map((lines) => listEndings(lines).join(" and "));
  return old && now && old !== now ? `line endings change from ${old} to ${now}` : undefined;
}

/** A hunk as one or two blocks: lines that are only removed, only added, or mixed word by word. None ends in a line break. */
export function diffWords({ line: start, removed, added }: Hunk): Segment[][] {
  const [old = [], now = []] = [removed, added].map((lines) =>
    lines.map((line, index) => line.replace(start + index === 1 ? /^\ufeff|\r?\n$/g : /\r?\n$/, "")),
  );
  // A last line that only gains its ending, because lines are added after it, is not shown as changed.
  const kept = old.length === 1 && now.length > 1 && old[0] === now[0] && !removed[0]?.endsWith("\n") ? 1 : 0;
  if (old.join("\n") !== now.join("\n") || old.length !== now.length) return compare(old.slice(kept), now.slice(kept));
  const spellEndings = (lines: readonly string[]): string[] => lines.map((line) => line.replace("\n", "↵"));
  return compare(spellEndings(removed), spellEndings(added));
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
