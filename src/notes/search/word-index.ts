import type { Metadata } from "../markdown/metadata.js";
import { findCandidates, type Grams } from "./grams.js";
import { findNeedle, isNeedleAt, type Needle } from "./needle.js";
import { MAX_COUNT, type Part, Tally } from "./tally.js";

/**
 * The index: every distinct folded word once, and for each the notes that hold it. A substring is sought in that
 * vocabulary, not in the text. All of it is flat arrays, which the cache stores and loads without parsing.
 */
export interface IndexData extends Grams {
  /** The notes' names, with a line feed between. A note's place in this list is its slot. */
  readonly names: Uint8Array;
  /** Each note's `Stamp`, as four numbers. */
  readonly stamps: Float64Array;
  /** Each note's `Metadata` as JSON, with `isAssumed` if its encoding was, and where each starts. */
  readonly metadata: Uint8Array;
  readonly metadataStarts: Uint32Array;
  /** The words, each with a line feed after it, and where each starts. */
  readonly words: Uint8Array;
  readonly wordStarts: Uint32Array;
  /** For each word, a run of what `makePosting` gives, and where each starts. */
  readonly postings: Uint32Array;
  readonly postingStarts: Uint32Array;
}

/** By byte: 0 between words, 1 in a word of letters, 2 in a word of ASCII punctuation, such as the `++` of `c++`. */
const KINDS = Uint8Array.from({ length: 256 }, (_, byte) =>
  byte <= 32 ? 0 : byte >= 128 || /[a-z\d]/.test(String.fromCharCode(byte)) ? 1 : 2,
);

export function forEachWord(folded: Uint8Array, visit: (start: number, end: number) => void): void {
  for (let start = 0, end = 0; start < folded.length; start = end) {
    const kind = KINDS[folded[end++] as number];
    while (end < folded.length && KINDS[folded[end] as number] === kind) end++;
    if (kind !== 0) visit(start, end);
  }
}

export class WordIndex {
  readonly names: string[];
  private readonly words: Buffer;
  private readonly metadata: Buffer;

  constructor(readonly data: IndexData) {
    this.names = data.names.length > 0 ? toBuffer(data.names).toString().split("\n") : [];
    this.words = toBuffer(data.words);
    this.metadata = toBuffer(data.metadata);
  }

  /**
   * How often a term occurs in one part of each note, by slot. For a term of several words it is not exact: it is then
   * nonzero for each note that holds them all, wherever they stand.
   */
  count(term: Buffer, part: Part): { counts: Uint8ClampedArray; exact: boolean } {
    const pieces: Buffer[] = [];
    forEachWord(term, (start, end) => pieces.push(term.subarray(start, end)));
    const telling = pieces.sort((a, b) => b.length - a.length).filter((piece, rank) => rank === 0 || piece.length > 1);
    const tally = new Tally(this.names.length);
    let counts = new Uint8ClampedArray(this.names.length).fill(MAX_COUNT);
    for (const bytes of telling.slice(0, 8)) {
      this.tally({ bytes, startsWord: false, endsWord: false }, tally.clear());
      const fewest = new Uint8ClampedArray(counts.length);
      const { holders } = tally;
      let left = 0;
      for (let at = 0; at < holders.length; at++) {
        const slot = holders[at] as number;
        fewest[slot] = Math.min(counts[slot] as number, tally.counts[2 * slot + part] as number);
        left |= fewest[slot] as number;
      }
      counts = fewest;
      if (left === 0) break;
    }
    return { counts, exact: pieces.length === 1 };
  }

  readMetadata(slot: number): Metadata {
    const { metadataStarts } = this.data;
    return JSON.parse(this.metadata.toString("utf8", metadataStarts[slot], metadataStarts[slot + 1]));
  }

  /** The slots whose metadata hold this piece of JSON: a cheap first cut, with nothing parsed. */
  findSlots(json: string): Set<number> {
    const { metadataStarts } = this.data;
    const needle = Buffer.from(json);
    const slots = new Set<number>();
    for (let at = this.metadata.indexOf(needle); at >= 0; ) {
      const slot = findRun(metadataStarts, at, 0);
      slots.add(slot);
      at = this.metadata.indexOf(needle, metadataStarts[slot + 1]);
    }
    return slots;
  }

  /** Adds the postings of each word that holds the needle, once for each time that it does. */
  tally(needle: Needle, tally: Tally): void {
    const { words } = this;
    const { wordStarts, postings, postingStarts } = this.data;
    let word = 0;
    /** Gives the offset from which the next may start. */
    const take = (at: number): number => {
      word = findRun(wordStarts, at, word);
      tally.add(postings, postingStarts[word] as number, postingStarts[word + 1] as number);
      return at + needle.bytes.length;
    };
    const candidates = findCandidates(this.data, needle);
    if (!candidates) {
      for (let at = findNeedle(words, needle, 0); at >= 0; ) at = findNeedle(words, needle, take(at));
      return;
    }
    const { ends, back } = candidates;
    for (let next = 0, from = 0; next < ends.length; next++) {
      const at = (ends[next] as number) - back;
      if (at >= from && isNeedleAt(words, needle, at)) from = take(at);
    }
  }
}

/** The run that holds an offset, given where each starts. It is `from` or a later one, and is found sooner if it is near. */
function findRun(starts: Uint32Array, offset: number, from: number): number {
  let run = from;
  let step = 1;
  const fits = (): boolean => run + step < starts.length && (starts[run + step] as number) <= offset;
  for (; fits(); step <<= 1) run += step;
  for (; step > 0; step >>= 1) if (fits()) run += step;
  return run;
}

export function toBuffer(view: ArrayBufferView): Buffer {
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength);
}
