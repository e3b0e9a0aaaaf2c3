import { stemOf } from "../files/folder.js";
import { type Head, headOf } from "../markdown/facts.js";
import { frontMatterOf } from "../markdown/front-matter.js";
import { fold, foldBytes, occurrences } from "./fold.js";
import type { Term } from "./query.js";

const LINE_FEED = Buffer.from("\n");

/** Where the front matter ends, in a note as `toUtf8` gives it. */
export function findBodyStart(whole: Buffer): number {
  if (whole[0] !== 0x2d) return 0;
  // In Latin-1 an offset is a byte's, and most front matter ends early.
  const early = frontMatterOf(whole.toString("latin1", 0, 1024))?.bodyStart ?? 1024;
  return early < 1024 ? early : (frontMatterOf(whole.toString("latin1"))?.bodyStart ?? 0);
}

/** What is searched besides the body. Folded text holds no line feed, so no phrase runs from one part to the next. */
export function foldedHead(name: string, head: Head): Buffer {
  const parts = new Set([stemOf(name), head.title, ...head.aliases, ...head.tags, head.broken ?? ""]);
  return Buffer.concat([...parts].flatMap((part) => [fold(part), LINE_FEED]));
}

/** How often each term occurs in a note, up to `most`. This is what a match is; the index only gets there sooner. */
export function countsIn(name: string, whole: Buffer, terms: readonly Term[], most: number): number[] {
  const bodyStart = findBodyStart(whole);
  const body = foldBytes(whole.subarray(bodyStart)).folded;
  const counts = terms.map(({ folded }) => occurrences(body, folded, most));
  if (counts.every((count) => count >= most)) return counts;
  // Parsing YAML costs more than all the rest, so first see whether it could matter.
  const source = `${stemOf(name)}\n${whole.toString("utf8", 0, bodyStart)}`;
  const raw = foldBytes(Buffer.from(source)).folded;
  const mayAdd = ({ folded }: Term, index: number): boolean =>
    (counts[index] ?? 0) < most && (raw.includes(folded) || (most > 1 && counts[index] !== 0));
  if (!terms.some(mayAdd) && !/\\|''/.test(source)) return counts;
  const head = foldedHead(name, headOf(name, whole.toString("utf8", 0, bodyStart + 2000)));
  return terms.map(({ folded }, index) => Math.min(most, (counts[index] ?? 0) + occurrences(head, folded, most)));
}
