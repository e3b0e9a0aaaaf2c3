export const MAX_COUNT = 255;

/** A note has two parts. `FIELDS` is what `foldFields` gives, which only a ranked search looks at. */
export const TEXT = 0;
export const FIELDS = 1;
export type Part = typeof TEXT | typeof FIELDS;

/** How often something occurs in one part of one note, as a number. */
export function makePosting(slot: number, part: number, count: number): number {
  return ((2 * slot + part) << 8) | count;
}

/** Adds up the postings of one needle, and lists the notes that hold it. */
export class Tally {
  /** By `2 * slot + part`, up to `MAX_COUNT`. */
  readonly counts: Uint8ClampedArray;
  /** The same bytes by slot: 0 if neither part has a count. */
  readonly #pairs: Uint16Array;
  readonly #holders: Uint32Array;
  #length = 0;

  constructor(slots: number) {
    this.#pairs = new Uint16Array(slots);
    this.counts = new Uint8ClampedArray(this.#pairs.buffer);
    this.#holders = new Uint32Array(slots);
  }

  /** The slots that have a count. */
  get holders(): Uint32Array {
    return this.#holders.subarray(0, this.#length);
  }

  add(postings: Uint32Array, start: number, end: number): void {
    const { counts } = this;
    const pairs = this.#pairs;
    const holders = this.#holders;
    let length = this.#length;
    for (let at = start; at < end; at++) {
      const posting = postings[at] as number;
      if (pairs[posting >>> 9] === 0) holders[length++] = posting >>> 9;
      (counts[posting >>> 8] as number) += posting & MAX_COUNT;
    }
    this.#length = length;
  }

  clear(): this {
    this.#pairs.fill(0);
    this.#length = 0;
    return this;
  }
}
