import type { Metadata } from "../markdown/metadata.js";
import type { Needle } from "./needle.js";
import { findNeedle } from "./needle.js";
import { BLOCK_BYTES, findBlocks } from "./signatures.js";

/**
 * The index: every distinct folded word once, and for each the notes that hold it. A substring is sought in that
 * vocabulary, not in the text. All of it is flat arrays, which the cache stores and loads without parsing.
 */
export interface IndexData {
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
  /** For each word, a run of `slot << 9 | count`, with `FIELDS` set if it counts in the fields, and where each starts. */
  readonly postings: Uint32Array;
  readonly postingStarts: Uint32Array;
  /** See signatures.ts. */
  readonly signatures: Uint32Array;
}

export const MAX_COUNT = 255;
/** Marks a count in what `foldFields` gives, which only a ranked search looks at. */
const FIELDS = 256;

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
   * How often a term occurs in each note, by slot. For a term of several words it is not exact: it is then
   * nonzero for each note that holds them all, wherever they stand.
   */
  count(term: Buffer): { counts: Uint8ClampedArray; exact: boolean } {
    const pieces: Buffer[] = [];
    forEachWord(term, (start, end) => pieces.push(term.subarray(start, end)));
    const telling = pieces.sort((a, b) => b.length - a.length).filter((piece, rank) => rank === 0 || piece.length > 1);
    const counts = telling
      .slice(0, 8)
      .map((piece) => this.countPiece(piece))
      .reduce((all, one) => all.map((count, slot) => Math.min(count, one[slot] as number)));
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
      const slot = firstAbove(metadataStarts, at) - 1;
      slots.add(slot);
      at = this.metadata.indexOf(needle, metadataStarts[slot + 1]);
    }
    return slots;
  }

  /** Adds to `counts`, by slot, how often the needle occurs: in the text and the fields, or in the fields alone. */
  countNeedle(needle: Needle, counts: Uint8ClampedArray, fieldsOnly = false): void {
    this.addCounts(needle, counts, fieldsOnly ? FIELDS : 0, fieldsOnly ? FIELDS : 0);
  }

  private countPiece(bytes: Buffer): Uint8ClampedArray {
    const counts = new Uint8ClampedArray(this.names.length);
    this.addCounts({ bytes, startsWord: false, endsWord: false }, counts, FIELDS, 0);
    return counts;
  }

  /** Takes the postings whose bits under `mask` are `wanted`. */
  private addCounts(needle: Needle, counts: Uint8ClampedArray, mask: number, wanted: number): void {
    const { wordStarts, postings, postingStarts } = this.data;
    for (const [start, end] of this.findRanges(needle)) {
      const range = this.words.subarray(start, end);
      let word = -1;
      for (let at = findNeedle(range, needle, 0); at >= 0; at = findNeedle(range, needle, at + needle.bytes.length)) {
        if (word < 0) word = firstAbove(wordStarts, start + at) - 1;
        while ((wordStarts[word + 1] as number) <= start + at) word++;
        for (let next = postingStarts[word] as number, last = postingStarts[word + 1] as number; next < last; next++) {
          const posting = postings[next] as number;
          if ((posting & mask) === wanted) (counts[posting >>> 9] as number) += posting & MAX_COUNT;
        }
      }
    }
  }

  /** The stretches of the vocabulary that may hold the needle. */
  private findRanges(needle: Needle): [number, number][] {
    const { signatures, wordStarts } = this.data;
    const blocks = findBlocks(signatures, needle);
    const findBlockStart = (block: number): number =>
      wordStarts[firstAbove(wordStarts, block * BLOCK_BYTES - 1)] ?? this.words.length;
    const ranges: [number, number][] = [];
    let last = -2;
    for (let cell = 0; cell < blocks.length; cell++) {
      for (let bits = blocks[cell] as number; bits !== 0; bits &= bits - 1) {
        const block = cell * 32 + 31 - Math.clz32(bits & -bits);
        const open = block === last + 1 ? ranges.at(-1) : undefined;
        if (open) open[1] = block + 1;
        else ranges.push([block, block + 1]);
        last = block;
      }
    }
    return ranges.map(([first, end]) => [findBlockStart(first), findBlockStart(end)]);
  }
}

/** The first place in a sorted array whose value is above `value`. */
function firstAbove(sorted: Uint32Array, value: number): number {
  let low = 0;
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as number) > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

export function toBuffer(view: ArrayBufferView): Buffer {
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength);
}
