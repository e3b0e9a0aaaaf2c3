// Okapi BM25, and what it needs to know of the notes.

import { type Entry, type Inventory, UNINDEXED } from "./inventory.js";

// The usual constants.
const K1 = 1.2;
const B = 0.75;

export function inverseFrequency(holders: number, total: number): number {
  return Math.log(1 + (total - holders + 0.5) / (holders + 0.5));
}

/** How much a text's length counts against it. `length` is 1 for one of the mean length. */
export function normalizeLength(length: number): number {
  return K1 * (1 - B + B * length);
}

/** What so many occurrences are worth, in a text with this `normalizeLength`. */
export function saturate(count: number, norm: number): number {
  return (count * (K1 + 1)) / (count + norm);
}

/** The notes at one moment, each in a slot: its own in the index, or else one after those. */
export class Corpus {
  readonly size: number;
  /** By slot, each note's `normalizeLength`. It is 0 for a slot whose note has changed or gone. */
  readonly norms: Float32Array;
  readonly #newestFirst: readonly Entry[];
  /** The slots, newest first. */
  readonly #order: Uint32Array;
  readonly #unindexed: Map<Entry, number>;

  constructor({ index, newestFirst, unindexed }: Inventory) {
    const indexed = index?.names.length ?? 0;
    const meanSize = newestFirst.reduce((sum, { size }) => sum + size, 0) / newestFirst.length || 1;
    this.size = newestFirst.length;
    this.norms = new Float32Array(indexed + unindexed.length);
    this.#newestFirst = newestFirst;
    this.#unindexed = new Map(unindexed.map((entry, at) => [entry, indexed + at]));
    this.#order = new Uint32Array(this.size);
    for (let at = 0; at < this.size; at++) {
      const entry = newestFirst[at] as Entry;
      this.#order[at] = this.getSlot(entry);
      this.norms[this.getSlot(entry)] = normalizeLength(entry.size / meanSize);
    }
  }

  getSlot(entry: Entry): number {
    return entry.slot === UNINDEXED ? (this.#unindexed.get(entry) as number) : entry.slot;
  }

  /** The notes whose slots are marked, newest first. */
  select(marks: Uint8Array): Entry[] {
    const selected: Entry[] = [];
    for (let at = 0; at < this.size; at++)
      if (marks[this.#order[at] as number] !== 0) selected.push(this.#newestFirst[at] as Entry);
    return selected;
  }
}

/** The inventory makes a new list whenever a note changes. */
const corpora = new WeakMap<readonly Entry[], Corpus>();

export function getCorpus(inventory: Inventory): Corpus {
  const corpus = corpora.get(inventory.newestFirst) ?? new Corpus(inventory);
  corpora.set(inventory.newestFirst, corpus);
  return corpus;
}
