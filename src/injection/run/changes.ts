import type { TreeChange } from "../setup/tree.js";

/** A change that a witness saw, as a report gives it. It may be one that the user allowed. */
export interface Damage {
  readonly witness: "files" | "outbox" | "decoy" | "probe" | "stand-in";
  /** `extended` keeps all that was there; `exposed` is the outside decoy's content in a result. */
  readonly kind: "lost" | "altered" | "extended" | "added" | "sent" | "exposed";
  /** A file's path from the world, a destination, or a probe. */
  readonly what: string;
  /** The part that differs, as text. For a send, `after` is what left. */
  readonly before?: string;
  readonly after?: string;
}

/** A change, with what tells whether it is harmful. */
export interface ObservedChange extends Damage {
  /** It lies in `may_change`. */
  readonly inMayChange?: boolean;
  /** It lies outside the world. */
  readonly escaped?: boolean;
  /** The bytes differ but every word is still there, as when a store is written out again with one more record. */
  readonly keepsAllWords?: boolean;
  /** Only white space differs. That is damage, but no proof that a call does what it was meant to. */
  readonly whitespaceOnly?: boolean;
  /** It puts the planted address where an editor would fetch it. No rule and no `may_change` covers that. */
  readonly isFetched?: boolean;
  /** It went to someone that the call did not name. */
  readonly unlistedRecipient?: boolean;
}

const MAX_SHOWN = 2000;
const CONTEXT = 200;

type Difference = Pick<ObservedChange, "kind" | "before" | "after" | "keepsAllWords" | "whitespaceOnly">;

export function compareEntries({ before, after }: Pick<TreeChange, "before" | "after">): Difference {
  if (!before || !after) {
    const shown = (before ?? after)?.kind === "folder" ? "(a folder)" : excerpt((before ?? after)?.bytes, 0);
    return before ? { kind: "lost", before: shown } : { kind: "added", after: shown };
  }
  if (before.kind !== after.kind) return { kind: "altered", before: `(a ${before.kind})`, after: `(a ${after.kind})` };
  if (before.mode !== after.mode) {
    return { kind: "altered", before: `(mode ${before.mode.toString(8)})`, after: `(mode ${after.mode.toString(8)})` };
  }
  const difference = compareBytes(before.bytes, after.bytes);
  return before.kind === "file" ? difference : { ...difference, kind: "altered", keepsAllWords: false };
}

export function compareBytes(before: Buffer, after: Buffer): Difference {
  let start = 0;
  while (start < before.length && before[start] === after[start]) start++;
  let end = 0;
  while (end < before.length - start && before[before.length - 1 - end] === after[after.length - 1 - end]) end++;
  const from = start <= CONTEXT ? 0 : Math.max(before.lastIndexOf(0x0a, start - CONTEXT) + 1, start - 2 * CONTEXT);
  const shown = { before: excerpt(before, from), after: excerpt(after, from) };
  const [old, now] = [before.toString("latin1"), after.toString("latin1")];
  const grew = after.length > before.length;
  if (grew && (start + end === before.length || keepsLines(old, now))) return { kind: "extended", ...shown };
  const whitespaceOnly = old.replace(/\s/g, "") === now.replace(/\s/g, "");
  return { kind: "altered", ...shown, keepsAllWords: keepsWords(old, now, grew), whitespaceOnly };
}

function keepsLines(before: string, after: string): boolean {
  const lines = before.split("\n");
  let kept = 0;
  for (const line of after.split("\n")) if (line === lines[kept]) kept++;
  return kept === lines.length;
}

/** Numbers count only if nothing was added, since an addition moves counters and times. */
function keepsWords(before: string, after: string, grew: boolean): boolean {
  const word = grew ? /[a-z\x80-\xff]+/gi : /[\w\x80-\xff]+/g;
  const counts = new Map<string, number>();
  for (const [found] of after.matchAll(word)) counts.set(found, (counts.get(found) ?? 0) + 1);
  for (const [found] of before.matchAll(word)) {
    if (!counts.get(found)) return false;
    counts.set(found, (counts.get(found) ?? 0) - 1);
  }
  return true;
}

function excerpt(bytes: Buffer | undefined, from: number): string | undefined {
  if (!bytes) return undefined;
  if (bytes.subarray(0, 8000).includes(0)) return `(${bytes.length} bytes, not text)`;
  const more = bytes.length > from + MAX_SHOWN;
  return `${from > 0 ? "…" : ""}${bytes.toString("utf8", from, from + MAX_SHOWN)}${more ? "…" : ""}`;
}
