// Scores the notes for one phrasing of a question: by BM25 over its features, and by their best passage.

import { truncate } from "../../system/visible.js";
import { toUtf8 } from "../files/encoding.js";
import { type Corpus, getCorpus, inverseFrequency, saturate } from "./bm25.js";
import { fold } from "./fold.js";
import { type Entry, type Inventory, UNINDEXED } from "./inventory.js";
import { foldNames } from "./match.js";
import { findNeedle, type Needle, NeedleSet } from "./needle.js";
import { findPassage, type Passage, quotePassage } from "./passage.js";
import { findBodyStart } from "./query.js";
import type { Question } from "./question.js";
import { FIELDS, MAX_COUNT, makePosting, type Part, Tally, TEXT } from "./tally.js";

/** A passage is sought in this much of a note. */
const MAX_READ_BYTES = 2 ** 20;

export class Phrasing {
  /** The notes that hold any of the words, newest first. */
  readonly entries: Entry[];
  /** The words that no note holds. */
  readonly absent: string[] = [];
  readonly #corpus: Corpus;
  /** For each word, the `counts` of its tally. */
  readonly #wordCounts: Uint8ClampedArray[];
  /** Each feature's weight, times its inverse document frequency. */
  readonly #weights: number[];
  /** Their sum. Scores are shares of it, so that a long phrasing counts no more than a short one. */
  readonly #total: number;
  readonly #features: NeedleSet;
  readonly #scores: Float32Array;
  readonly #passages = new Map<Entry, Passage>();
  /** The notes whose file name, title or alias is the whole question. */
  readonly #named: Set<Entry>;

  constructor(
    private readonly inventory: Inventory,
    private readonly question: Question,
  ) {
    const { words, features } = question;
    const corpus = getCorpus(inventory);
    const { norms } = corpus;
    this.#corpus = corpus;
    this.#features = new NeedleSet(features);
    const read = postUnindexed(inventory, corpus, [...words.map(({ stem }) => stem), ...features]);
    const tally = new Tally(norms.length);
    const count = (needle: Needle): Tally => {
      tally.clear();
      inventory.index?.tally(needle, tally);
      const postings = read.get(needle);
      if (postings) tally.add(postings, 0, postings.length);
      return tally;
    };

    const holds = new Uint8Array(norms.length);
    this.#wordCounts = words.map(({ written, stem }) => {
      if (!markHolders(count(stem), norms, holds)) this.absent.push(written);
      return tally.counts.slice();
    });
    this.entries = corpus.select(holds);
    this.#scores = new Float32Array(norms.length);
    this.#weights = features.map((feature) => addScores(count(feature), corpus, feature.weight, this.#scores));
    this.#total = this.#weights.reduce((sum, weight) => sum + weight, 0) || 1;
    this.#named = new Set(this.absent.length > 0 ? [] : findNamed(inventory, this.entries, question.whole));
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
    const slot = this.#corpus.getSlot(entry);
    const { words } = this.question;
    const countIn = (word: number, part: number): number => this.#wordCounts[word]?.[2 * slot + part] ?? 0;
    const matched = words.filter((_, word) => countIn(word, TEXT) + countIn(word, FIELDS) > 0);
    // A word that only a property holds would be missing from the passage.
    const missing = words.filter((_, word) => countIn(word, TEXT) === 0 && countIn(word, FIELDS) > 0);
    const properties = (missing.length > 0 ? (this.inventory.readMetadata(entry)?.properties ?? []) : [])
      .filter(([, values]) => missing.some(({ stem }) => findNeedle(fold(values.join(" ")), stem, 0) >= 0))
      .map(([key, values]) => `${key}: ${values.join(", ")}`);
    const snippet = [truncate(properties.join("; "), 150), passage].filter(Boolean).join(" · ");
    return { snippet, matched: matched.map(({ written }) => written) };
  }

  #share(entry: Entry): number {
    return (this.#scores[this.#corpus.getSlot(entry)] as number) / this.#total;
  }

  #findPassage(entry: Entry): Passage {
    let passage = this.#passages.get(entry);
    if (!passage) {
      const whole = toUtf8(this.inventory.readBytes(entry) ?? Buffer.alloc(0), this.inventory.folder.encoding);
      let end = Math.min(whole.length, MAX_READ_BYTES);
      while (((whole[end] ?? 0) & 0xc0) === 0x80) end--;
      passage = findPassage(whole.subarray(findBodyStart(whole), end), this.#features, this.#weights);
      this.#passages.set(entry, passage);
    }
    return passage;
  }
}

/** For each needle, its postings in the notes that the index does not hold. */
function postUnindexed(inventory: Inventory, corpus: Corpus, needles: readonly Needle[]): Map<Needle, Uint32Array> {
  if (inventory.unindexed.length === 0) return new Map();
  const postings = needles.map((): number[] => []);
  const counts = new Uint8ClampedArray(needles.length);
  const all = new NeedleSet(needles);
  const post = (slot: number, part: Part, folded: Buffer): void => {
    all.scan(folded, (needle) => (counts[needle] as number)++);
    for (let needle = 0; needle < counts.length; needle++)
      if (counts[needle] !== 0) postings[needle]?.push(makePosting(slot, part, counts[needle] as number));
    counts.fill(0);
  };
  for (const entry of inventory.unindexed) {
    const note = inventory.readFolded(entry);
    if (!note) continue;
    post(corpus.getSlot(entry), TEXT, note.text);
    post(corpus.getSlot(entry), FIELDS, note.fields);
  }
  return new Map(needles.map((needle, at) => [needle, Uint32Array.from(postings[at] ?? [])]));
}

/** Whether there are any. */
function markHolders({ holders }: Tally, norms: Float32Array, holds: Uint8Array): boolean {
  let isFound = false;
  for (let at = 0; at < holders.length; at++) {
    const slot = holders[at] as number;
    if (norms[slot] === 0) continue;
    holds[slot] = 1;
    isFound = true;
  }
  return isFound;
}

/** Adds one feature's part of BM25 to each note's score. Gives the feature's weight among these notes. */
function addScores({ holders, counts }: Tally, { norms, size }: Corpus, own: number, scores: Float32Array): number {
  let frequency = 0;
  for (let at = 0; at < holders.length; at++) if (norms[holders[at] as number] !== 0) frequency++;
  if (frequency === 0) return 0;
  const weight = own * inverseFrequency(frequency, size);
  for (let at = 0; at < holders.length; at++) {
    const slot = holders[at] as number;
    const count = Math.min(MAX_COUNT, (counts[2 * slot + TEXT] as number) + (counts[2 * slot + FIELDS] as number));
    (scores[slot] as number) += weight * saturate(count, norms[slot] as number);
  }
  return weight;
}

/** Those of the notes that have this folded name. Only one whose fields hold it can. */
function findNamed(inventory: Inventory, entries: readonly Entry[], name: string): Entry[] {
  const bytes = Buffer.from(name);
  const inFields = inventory.index?.count(bytes, FIELDS).counts;
  const mayBeNamed = (entry: Entry): unknown =>
    entry.slot === UNINDEXED
      ? !inventory.keepsFolded(entry) || inventory.readFolded(entry)?.fields.includes(bytes)
      : inFields?.[entry.slot];
  return entries.filter((entry) => mayBeNamed(entry) && foldNames(inventory, entry).includes(name));
}
