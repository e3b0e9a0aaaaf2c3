// Finds the pages of attachments that hold the words of a search.

import { posix } from "node:path";
import { findKind } from "../../attachments/kinds.js";
import { inverseFrequency, normalizeLength, saturate } from "../search/bm25.js";
import { fold, foldBytes } from "../search/fold.js";
import { findNeedle, type Needle, NeedleSet } from "../search/needle.js";
import { findPassage, quotePassage } from "../search/passage.js";
import { type Document, getPage, type Pages } from "./document.js";
import type { Texts } from "./texts.js";

/** A word or a phrase. A file holds it if it holds `needle`, and ranks higher if it holds `whole` too. */
export interface Word {
  readonly written: string;
  readonly needle: Needle;
  readonly whole?: Needle;
}

export interface AttachmentQuery {
  readonly phrasings: readonly (readonly Word[])[];
  /** Whether a file must hold every word of one phrasing, and not just any word. */
  readonly needsAll: boolean;
  /** The filters. */
  readonly keeps: (name: string) => boolean;
  readonly limit: number;
}

interface AttachmentHit {
  readonly name: string;
  readonly page?: number;
  readonly snippet: string;
  /** The next best pages, of those that hold as many of the words. */
  readonly other_pages?: number[];
}

export interface FoundAttachments {
  /** The best first. */
  readonly hits: readonly AttachmentHit[];
  readonly total: number;
  /** The words, as written, that any attachment holds, whatever the filters. */
  readonly foundWords: ReadonlySet<string>;
  /** Whether every attachment has been read, whatever the filters. */
  readonly isComplete: boolean;
  /** Of those that pass the filters: how many are still to be read, and why some gave no text. */
  readonly pending: number;
  readonly textless: ReadonlyMap<string, string>;
}

/** A file that holds some of the needles. */
interface Holder {
  readonly name: string;
  /** For each needle, whether the file's name holds it. */
  readonly named: readonly boolean[];
  /** By the page's index: its length, and how often it holds each needle. */
  readonly pages: ReadonlyMap<number, { readonly length: number; readonly counts: number[] }>;
}

/** More add next to nothing to a score. */
const MAX_COUNT = 8;
const MAX_OTHER_PAGES = 5;
/** In bytes. A page's length is weighed against this, and one that is far longer is not punished further. */
const USUAL_PAGE = 2500;
const NAME_WEIGHT = 2;
const NO_PAGES: Pages = { bytes: Buffer.alloc(0), ends: [] };

/** `names` are those of the documents and the images. An image is found by its name alone. */
export function searchAttachments(texts: Texts, names: readonly string[], query: AttachmentQuery): FoundAttachments {
  const words = query.phrasings.flat();
  const needles = [...words.map(({ needle }) => needle), ...words.map(({ needle, whole }) => whole ?? needle)];
  const [holders, unread, textless] = [[] as Holder[], [] as string[], new Map<string, string>()];
  let pageCount = 0;
  for (const name of names) {
    const document = texts.get(name);
    if (!document && findKind(name)) unread.push(name);
    if (document?.reason !== undefined && query.keeps(name)) textless.set(name, document.reason);
    pageCount += document?.folded.ends.length || 1;
    const label = foldBytes(Buffer.from(posix.basename(name))).folded;
    const named = needles.map((needle) => findNeedle(label, needle, 0) >= 0);
    const pages = countByPage(document?.folded ?? NO_PAGES, words);
    if (pages.size > 0 || named.includes(true)) holders.push({ name, named, pages });
  }

  const countPages = ({ named, pages }: Holder, needle: number): number =>
    [...pages.values()].reduce((sum, { counts }) => sum + (counts[needle] ? 1 : 0), 0) || Number(named[needle]);
  const spread = needles.map((_, needle) => holders.reduce((sum, holder) => sum + countPages(holder, needle), 0));
  const weights = spread.map((count, at) =>
    at < words.length || words[at - words.length]?.whole ? inverseFrequency(count, pageCount) : 0,
  );
  const fits = (holder: Holder): boolean =>
    query.phrasings.some((phrasing) =>
      phrasing[query.needsAll ? "every" : "some"]((word) => countPages(holder, words.indexOf(word)) > 0),
    );
  const ranked = holders
    .filter((holder) => fits(holder) && query.keeps(holder.name))
    .map((holder) => ({ name: holder.name, ...rankPages(holder, weights, words.length) }))
    .sort((a, b) => b.score - a.score || (a.name < b.name ? -1 : 1));
  const features = new NeedleSet(needles);
  return {
    hits: ranked.slice(0, query.limit).map(({ name, best }) => makeHit(name, texts.get(name), best, features, weights)),
    total: ranked.length,
    foundWords: new Set(words.flatMap(({ written }, index) => (spread[index] ? written : []))),
    isComplete: unread.length === 0,
    pending: unread.filter(query.keeps).length,
    textless,
  };
}

/** The word of a question: its stem, and itself if that is more. */
export function toRankedWord({ written, stem }: { readonly written: string; readonly stem: Needle }): Word {
  const bytes = fold(written);
  return { written, needle: stem, whole: bytes.length > stem.bytes.length ? { ...stem, bytes } : undefined };
}

/** `counts` has each word's needle, and then each word's whole. That starts with the needle, so it takes no search. */
function countByPage({ bytes, ends }: Pages, words: readonly Word[]): Holder["pages"] {
  const pages = new Map<number, { length: number; counts: number[] }>();
  for (const [index, { needle, whole }] of ends.length > 0 ? words.entries() : []) {
    let page = 0;
    for (let at = findNeedle(bytes, needle, 0); at >= 0; ) {
      while ((ends[page] as number) <= at) page++;
      const end = ends[page] as number;
      const found = pages.get(page) ?? {
        length: end - (ends[page - 1] ?? 0),
        counts: Array<number>(2 * words.length).fill(0),
      };
      pages.set(page, found);
      if (whole?.bytes.every((byte, offset) => bytes[at + offset] === byte))
        (found.counts[words.length + index] as number)++;
      at = findNeedle(bytes, needle, ++(found.counts[index] as number) < MAX_COUNT ? at + needle.bytes.length : end);
    }
  }
  return pages;
}

/** A file scores by its name and its best page, by BM25. `best` are the pages that hold as many words as that one. */
function rankPages(
  { named, pages }: Holder,
  weights: readonly number[],
  words: number,
): { score: number; best: number[] } {
  const scored = [...pages].map(([index, { length, counts }]) => {
    const norm = normalizeLength(Math.min(length / USUAL_PAGE, 4));
    const score = weights.reduce((sum, weight, at) => sum + weight * saturate(counts[at] as number, norm), 0);
    return { index, score, matched: counts.slice(0, words).filter(Boolean).length };
  });
  const [top] = scored.sort((a, b) => b.score - a.score || a.index - b.index);
  return {
    score: weights.reduce((sum, weight, at) => sum + (named[at] ? NAME_WEIGHT * weight : 0), top?.score ?? 0),
    best: scored.filter(({ matched }) => matched >= (top?.matched ?? 0)).map(({ index }) => index),
  };
}

function makeHit(
  name: string,
  document: Document | undefined,
  [index, ...others]: readonly number[],
  features: NeedleSet,
  weights: readonly number[],
): AttachmentHit {
  if (!document || document.reason !== undefined) return { name, snippet: "" };
  const snippet = quotePassage(findPassage(getPage(document.text, index ?? 0), features, weights));
  if (!document.unit || index === undefined) return { name, snippet };
  const otherPages = others.slice(0, MAX_OTHER_PAGES).map((other) => other + 1);
  return { name, page: index + 1, snippet, ...(others.length > 0 && { other_pages: otherPages }) };
}
