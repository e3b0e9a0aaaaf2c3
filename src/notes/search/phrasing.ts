// Scores the notes for one phrasing of a question: by BM25 over its features, and by their best passage.

import { truncate } from "../../system/visible.js";
import { toUtf8 } from "../files/encoding.js";
import { fold } from "./fold.js";
import type { Entry, Inventory } from "./inventory.js";
import { UNINDEXED } from "./inventory.js";
import { B, foldNames, inverseFrequency, K1 } from "./match.js";
import { findNeedle, type Needle, NeedleSet } from "./needle.js";
import { findPassage, type Passage, quotePassage } from "./passage.js";
import { findBodyStart } from "./query.js";
import type { Feature, Question } from "./question.js";

/** A passage is sought in this much of a note. */
const MAX_READ_BYTES = 2 ** 20;

export class Phrasing {
  /** The notes that hold any of the words, newest first. */
  readonly entries: Entry[];
  /** The words that no note holds. */
  readonly absent: string[] = [];
  /** Each feature's weight, times its inverse document frequency. */
  readonly #weights: number[];
  /** Their sum. Scores are shares of it, so that a long phrasing counts no more than a short one. */
  readonly #total: number;
  readonly #features: NeedleSet;
  readonly #scores: Float32Array;
  /** The notes that the index does not hold. Their places follow its slots. */
  readonly #places = new Map<Entry, number>();
  readonly #passages = new Map<Entry, Passage>();
  /** The notes whose file name, title or alias is the whole question. */
  readonly #named = new Set<Entry>();

  constructor(
    private readonly inventory: Inventory,
    private readonly question: Question,
  ) {
    const { index, newestFirst, unindexed } = inventory;
    const { words, features } = question;
    this.#features = new NeedleSet(features);
    const slots = index?.names.length ?? 0;
    for (const entry of unindexed) this.#places.set(entry, slots + this.#places.size);
    const size = slots + unindexed.length;
    const meanSize = newestFirst.reduce((sum, entry) => sum + entry.size, 0) / newestFirst.length || 1;
    // It stays 0 for a slot whose note has changed or gone.
    const norms = new Float32Array(size);
    for (const entry of newestFirst) norms[this.#place(entry)] = K1 * (1 - B + (B * entry.size) / meanSize);

    const needles = [...words.map(({ stem }) => stem), ...features];
    const read = countByReading(inventory, needles);
    const counts = new Uint8ClampedArray(size);
    const count = (needle: Needle): void => {
      counts.fill(0);
      index?.countNeedle(needle, counts);
      counts.set(read[needles.indexOf(needle)] as Uint8ClampedArray, slots);
    };
    const holds = new Uint8Array(size);
    for (const { written, stem } of words) {
      count(stem);
      if (!markHolders(counts, norms, holds)) this.absent.push(written);
    }
    this.#scores = new Float32Array(size);
    this.#weights = features.map((feature) => {
      count(feature);
      return addScores(counts, norms, this.#scores, feature, newestFirst.length);
    });
    this.#total = this.#weights.reduce((sum, weight) => sum + weight, 0) || 1;
    this.entries = newestFirst.filter((entry) => holds[this.#place(entry)]);

    // Only a note whose fields hold the longest words can have the question as its name.
    const longest = words.toSorted((a, b) => b.stem.bytes.length - a.stem.bytes.length).slice(0, 3);
    const inFields = longest.map(({ stem }) => {
      const found = new Uint8ClampedArray(slots);
      index?.countNeedle(stem, found, true);
      return found;
    });
    const whole = Buffer.from(question.whole);
    for (const entry of this.absent.length > 0 ? [] : this.entries) {
      const mayBeNamed =
        entry.slot === UNINDEXED
          ? !inventory.keepsFolded(entry) || inventory.readFolded(entry)?.fields.includes(whole)
          : inFields.every((found) => found[entry.slot]);
      if (mayBeNamed && foldNames(inventory, entry).includes(question.whole)) this.#named.add(entry);
    }
  }

  /** By the note's words. One whose name is the whole question comes first. */
  score(entry: Entry): number {
    return this.#named.has(entry) ? 1e6 + this.#share(entry) : this.#share(entry);
  }

  /** What the note's best passage adds to that. */
  scorePassage(entry: Entry): number {
    return this.#findPassage(entry).score / this.#total;
  }

  /** A hit's best passage, and the words that it holds. */
  explain(entry: Entry): { snippet: string; matched: string[] } {
    const passage = quotePassage(this.#findPassage(entry));
    const { words } = this.question;
    const note = this.inventory.readFolded(entry);
    const holds = (folded: Buffer | undefined, stem: Needle): boolean => !!folded && findNeedle(folded, stem, 0) >= 0;
    const matched = words.filter(({ stem }) => holds(note?.text, stem) || holds(note?.fields, stem));
    // A word that only a property holds would be missing from the passage.
    const missing = matched.filter(({ stem }) => !holds(note?.text, stem));
    const properties = (missing.length > 0 ? (this.inventory.readMetadata(entry)?.properties ?? []) : [])
      .filter(([, values]) => missing.some(({ stem }) => holds(fold(values.join(" ")), stem)))
      .map(([key, values]) => `${key}: ${values.join(", ")}`);
    const snippet = [truncate(properties.join("; "), 150), passage].filter(Boolean).join(" · ");
    return { snippet, matched: matched.map(({ written }) => written) };
  }

  #share(entry: Entry): number {
    return (this.#scores[this.#place(entry)] as number) / this.#total;
  }

  #place(entry: Entry): number {
    return entry.slot === UNINDEXED ? (this.#places.get(entry) as number) : entry.slot;
  }

  #findPassage(entry: Entry): Passage {
    let passage = this.#passages.get(entry);
    if (!passage) {
      const whole = toUtf8(this.inventory.readBytes(entry) ?? Buffer.alloc(0), this.inventory.folder.encoding);
      let end = Math.min(whole.length, MAX_READ_BYTES);
      while (((whole[end] ?? 0) & 0xc0) === 0x80) end--;
      passage = findPassage(Buffer.from(whole.subarray(findBodyStart(whole), end)), this.#features, this.#weights);
      this.#passages.set(entry, passage);
    }
    return passage;
  }
}

/** For each needle, its count in each of the notes that the index does not hold. */
function countByReading(inventory: Inventory, needles: readonly Needle[]): Uint8ClampedArray[] {
  const counts = needles.map(() => new Uint8ClampedArray(inventory.unindexed.length));
  const all = new NeedleSet(needles);
  for (const [place, entry] of inventory.unindexed.entries()) {
    const note = inventory.readFolded(entry);
    if (!note) continue;
    for (const folded of [note.fields, note.text]) {
      all.scan(folded, (needle) => ((counts[needle] as Uint8ClampedArray)[place] as number)++);
    }
  }
  return counts;
}

/** Whether there are any. */
function markHolders(counts: Uint8ClampedArray, norms: Float32Array, holds: Uint8Array): boolean {
  let isHeld = false;
  for (let place = 0; place < counts.length; place++) {
    if (counts[place] === 0 || norms[place] === 0) continue;
    holds[place] = 1;
    isHeld = true;
  }
  return isHeld;
}

/** Adds one feature's part of BM25 to each note's score. Gives the feature's weight among these notes. */
function addScores(
  counts: Uint8ClampedArray,
  norms: Float32Array,
  scores: Float32Array,
  feature: Feature,
  total: number,
): number {
  let holders = 0;
  for (let place = 0; place < counts.length; place++) if (counts[place] !== 0 && norms[place] !== 0) holders++;
  const weight = feature.weight * inverseFrequency(holders, total);
  for (let place = 0; holders > 0 && place < counts.length; place++) {
    const count = counts[place] as number;
    if (count !== 0) (scores[place] as number) += (weight * count * (K1 + 1)) / (count + (norms[place] as number));
  }
  return holders > 0 ? weight : 0;
}
