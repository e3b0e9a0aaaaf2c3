import { Refusal } from "../../system/refusal.js";
import { getStem } from "../files/folder.js";
import { LIMITS } from "../limits.js";
import { findFrontMatter } from "../markdown/front-matter.js";
import { type NoteHeader, readHeader } from "../markdown/metadata.js";
import { countOccurrences, fold, foldBytes } from "./fold.js";

/** A word or a phrase that must occur. */
export interface Term {
  readonly written: string;
  readonly folded: Buffer;
  /** The likeliest ways for a note to spell it. */
  readonly spellings: readonly Buffer[];
}

export function parseQuery(query: string): Term[] {
  if (query.length > LIMITS.queryLength)
    throw new Refusal(`The query is longer than ${LIMITS.queryLength} characters. Search for a few words.`);
  const parts = [...query.matchAll(/["“”„]([^"“”„]*)["“”]|[^\s"“”„]+/g)].map(([word, phrase]) =>
    parseTerm(phrase ?? word),
  );
  const terms = parts.filter(({ folded }) => folded.length > 0);
  return [...new Map(terms.map((term) => [term.folded.toString(), term])).values()];
}

export function parseTerm(written: string): Term {
  const lower = written.toLowerCase();
  const spellings = [...new Set([written, lower, lower.replace(/^./u, (first) => first.toUpperCase())])];
  const folded = Buffer.from(fold(written).toString().trim());
  return { written, folded, spellings: spellings.map((spelling) => Buffer.from(spelling)) };
}

const LINE_FEED = Buffer.from("\n");

/** Where the front matter ends, in a note as `toUtf8` gives it. */
export function findBodyStart(whole: Buffer): number {
  if (whole[0] !== 0x2d) return 0;
  // In Latin-1 an offset is a byte's, and most front matter ends early.
  const early = findFrontMatter(whole.toString("latin1", 0, 1024))?.bodyStart ?? 1024;
  return early < 1024 ? early : (findFrontMatter(whole.toString("latin1"))?.bodyStart ?? 0);
}

/** What is searched besides the body. Folded text holds no line feed, so no phrase runs from one part to the next. */
export function foldHeader(name: string, head: NoteHeader): Buffer {
  const parts = new Set([getStem(name), head.title, ...head.aliases, ...head.tags, head.broken ?? ""]);
  return Buffer.concat([...parts].flatMap((part) => [fold(part), LINE_FEED]));
}

/** How often each term occurs in a note, up to `most`. This is what a match is; the index only gets there sooner. */
export function countTerms(name: string, whole: Buffer, terms: readonly Term[], most: number): number[] {
  const bodyStart = findBodyStart(whole);
  const body = foldBytes(whole.subarray(bodyStart)).folded;
  const counts = terms.map(({ folded }) => countOccurrences(body, folded, most));
  if (counts.every((count) => count >= most)) return counts;
  // Parsing YAML costs more than all the rest, so first see whether it could matter.
  const source = `${getStem(name)}\n${whole.toString("utf8", 0, bodyStart)}`;
  const raw = foldBytes(Buffer.from(source)).folded;
  const mayAdd = ({ folded }: Term, index: number): boolean =>
    (counts[index] ?? 0) < most && (raw.includes(folded) || (most > 1 && counts[index] !== 0));
  if (!terms.some(mayAdd) && !/\\|''/.test(source)) return counts;
  const head = foldHeader(name, readHeader(name, whole.toString("utf8", 0, bodyStart + 2000)));
  return terms.map(({ folded }, index) => Math.min(most, (counts[index] ?? 0) + countOccurrences(head, folded, most)));
}

/** What a ranked search looks at besides: the properties' values, and the names twice more, so that they weigh three times. */
export function foldFields(name: string, { title, aliases, properties }: NoteHeader): Buffer {
  const names = [...new Set([getStem(name), title, ...aliases])];
  const values = properties.flatMap(([key, items]) => (/^(?:title|alias(?:es)?|tags?)$/i.test(key) ? [] : items));
  return fold([...names, ...names, ...values].join(" "));
}

/** All that is searched in a note. */
export interface FoldedNote {
  readonly text: Buffer;
  readonly fields: Buffer;
}

export function foldNote(name: string, whole: Buffer): FoldedNote {
  const bodyStart = findBodyStart(whole);
  const head = readHeader(name, whole.toString("utf8", 0, bodyStart + 2000));
  const header = foldHeader(name, head);
  return { text: Buffer.concat([header, foldBytes(whole.subarray(bodyStart)).folded]), fields: foldFields(name, head) };
}
