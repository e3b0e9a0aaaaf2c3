import { attempt } from "../../system/error.js";
import { isEncodingAssumed, toUtf8 } from "../files/encoding.js";
import { type Folder, isNoteName } from "../files/folder.js";
import { makeStamp, packStamp } from "../files/stamp.js";
import { walk } from "../files/walk.js";
import { readHeader, readMetadata } from "../markdown/metadata.js";
import { foldBytes } from "./fold.js";
import { accumulate, buildGrams, type Grams } from "./grams.js";
import { findBodyStart, foldFields, foldHeader } from "./query.js";
import { MAX_COUNT, makePosting } from "./tally.js";
import { forEachWord, type IndexData } from "./word-index.js";

/** Reads and indexes every note. One that cannot be read is left out; the inventory names it. */
export function buildIndex(folder: Folder): IndexData {
  const names: string[] = [];
  const stamps: number[] = [];
  const metadata = new Column(Uint8Array);
  const metadataStarts = [0];
  const vocabulary = new Vocabulary();
  const file = (name: string, target: string): void => {
    if (!isNoteName(name)) return;
    const now = Date.now();
    const read = attempt(() => folder.store.read(target));
    if (!read) return;
    const whole = toUtf8(read.bytes, folder.encoding);
    const isAssumed = (whole !== read.bytes && isEncodingAssumed(read.bytes, folder.encoding)) || undefined;
    const text = whole.toString();
    const head = readHeader(name, text);
    names.push(name);
    stamps.push(...packStamp(makeStamp(read.stats, now)));
    metadata.append(Buffer.from(JSON.stringify({ ...readMetadata(name, text, head), isAssumed })));
    metadataStarts.push(metadata.length);
    vocabulary.add(foldHeader(name, head));
    vocabulary.add(foldBytes(whole.subarray(findBodyStart(whole))).folded);
    vocabulary.endPart();
    vocabulary.add(foldFields(name, head));
    vocabulary.endPart();
  };
  walk(folder, { file });
  return {
    names: Buffer.from(names.join("\n")),
    stamps: Float64Array.from(stamps),
    metadata: metadata.filled(),
    metadataStarts: Uint32Array.from(metadataStarts),
    ...vocabulary.inverted(),
  };
}

/** A typed array that grows. */
class Column<Values extends Uint8Array | Uint32Array> {
  values: Values;
  length = 0;

  constructor(private readonly kind: new (length: number) => Values) {
    this.values = new kind(1024);
  }

  push(value: number): void {
    if (this.length === this.values.length) this.grow(1);
    this.values[this.length++] = value;
  }

  append(values: Uint8Array): void {
    if (this.length + values.length > this.values.length) this.grow(values.length);
    this.values.set(values, this.length);
    this.length += values.length;
  }

  filled(): Values {
    return this.values.subarray(0, this.length) as Values;
  }

  private grow(extra: number): void {
    const larger = new this.kind(2 * this.values.length + extra);
    larger.set(this.values);
    this.values = larger;
  }
}

/** The distinct words, in a hash table over their bytes: a Map of strings takes several times the memory. */
class Vocabulary {
  private readonly words = new Column(Uint8Array);
  private readonly wordStarts = new Column(Uint32Array);
  /** Each cell is a word's number plus one, or 0. */
  private table = new Uint32Array(1024);
  /** For each word, one past the place of its latest use. */
  private readonly lastUses = new Column(Uint32Array);
  /** The words that each part uses, part after part, and how often. */
  private readonly uses = new Column(Uint32Array);
  private readonly counts = new Column(Uint8Array);
  private readonly partEnds: number[] = [];

  constructor() {
    this.wordStarts.push(0);
  }

  add(folded: Uint8Array): void {
    const partStart = this.partEnds.at(-1) ?? 0;
    forEachWord(folded, (start, end) => {
      const word = this.intern(folded, start, end);
      const use = (this.lastUses.values[word] as number) - 1;
      if (use >= partStart) {
        this.counts.values[use] = Math.min(MAX_COUNT, (this.counts.values[use] as number) + 1);
        return;
      }
      this.uses.push(word);
      this.counts.push(1);
      this.lastUses.values[word] = this.uses.length;
    });
  }

  /** A note has two parts: its text, then its fields. */
  endPart(): void {
    this.partEnds.push(this.uses.length);
  }

  inverted(): Pick<IndexData, "words" | "wordStarts" | "postings" | "postingStarts" | keyof Grams> {
    const uses = this.uses.filled();
    const postingStarts = new Uint32Array(this.wordStarts.length);
    for (const word of uses) (postingStarts[word + 1] as number)++;
    const postings = new Uint32Array(uses.length);
    const next = accumulate(postingStarts).slice();
    let use = 0;
    for (const [part, end] of this.partEnds.entries()) {
      for (; use < end; use++)
        postings[(next[uses[use] as number] as number)++] = makePosting(
          part >> 1,
          part & 1,
          this.counts.values[use] as number,
        );
    }
    const [words, wordStarts] = [this.words.filled(), this.wordStarts.filled()];
    return { words, wordStarts, postings, postingStarts, ...buildGrams(words) };
  }

  private intern(bytes: Uint8Array, start: number, end: number): number {
    const cell = this.findCell(bytes, start, end);
    const known = this.table[cell] as number;
    if (known > 0) return known - 1;
    for (let at = start; at < end; at++) this.words.push(bytes[at] as number);
    this.words.push(0x0a);
    this.wordStarts.push(this.words.length);
    this.lastUses.push(0);
    this.table[cell] = this.lastUses.length;
    if (this.lastUses.length * 2 > this.table.length) this.rehash();
    return this.lastUses.length - 1;
  }

  /** The cell that holds these bytes' word, or the free one where it belongs. */
  private findCell(bytes: Uint8Array, start: number, end: number): number {
    const { table } = this;
    const [words, starts] = [this.words.values, this.wordStarts.values];
    let hash = 0x811c9dc5 | 0;
    for (let at = start; at < end; at++) hash = Math.imul(hash ^ (bytes[at] as number), 0x01000193);
    for (let cell = (hash ^ (hash >>> 15)) & (table.length - 1); ; cell = (cell + 1) & (table.length - 1)) {
      const known = table[cell] as number;
      if (known === 0) return cell;
      let theirs = starts[known - 1] as number;
      let ours = start;
      while (ours < end && words[theirs] === bytes[ours]) {
        theirs++;
        ours++;
      }
      if (ours === end && words[theirs] === 0x0a) return cell;
    }
  }

  private rehash(): void {
    const starts = this.wordStarts.values;
    this.table = new Uint32Array(this.table.length * 2);
    for (let word = 0; word < this.lastUses.length; word++)
      this.table[this.findCell(this.words.values, starts[word] as number, (starts[word + 1] as number) - 1)] = word + 1;
  }
}
