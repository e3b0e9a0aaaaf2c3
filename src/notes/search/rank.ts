// Ranks notes for a question. Each phrasing scores them apart, and the scores are added.

import type { Entry, Inventory } from "./inventory.js";
import { Phrasing } from "./phrasing.js";
import type { Question } from "./question.js";

/** How many of the best notes get their best passage's score added. */
const RERANKED = 20;

export class Ranking {
  /** The notes that hold any of the words, newest first. */
  readonly entries: Entry[];
  /** The words of the first phrasing that no note holds. The others are a model's guesses. */
  readonly absent: string[];
  readonly #phrasings: Phrasing[];

  constructor(inventory: Inventory, ...questions: readonly [Question, ...Question[]]) {
    this.#phrasings = questions.map((question) => new Phrasing(inventory, question));
    const { entries, absent } = this.#phrasings[0] as Phrasing;
    const held = questions.length > 1 && new Set(this.#phrasings.flatMap((one) => one.entries));
    this.entries = held ? inventory.newestFirst.filter((entry) => held.has(entry)) : entries;
    this.absent = absent;
  }

  /** The best `count` of these notes in order, and then the rest. */
  sort(entries: readonly Entry[], count: number, reranked = RERANKED): Entry[] {
    const score = (entry: Entry): number => this.#phrasings.reduce((sum, one) => sum + one.score(entry), 0);
    const scores = new Float64Array(entries.length);
    for (const [at, entry] of entries.entries()) scores[at] = score(entry);
    const least = scores.toSorted().at(-Math.max(count, reranked)) ?? 0;
    const byName = (a: Entry, b: Entry): number => (a.name < b.name ? -1 : 1);
    const best = entries
      .filter((_, at) => (scores[at] as number) >= least)
      .sort((a, b) => score(b) - score(a) || byName(a, b));
    const total = (entry: Entry): number =>
      this.#phrasings.reduce((sum, one) => sum + one.scorePassage(entry), score(entry));
    const top = best.splice(0, reranked).sort((a, b) => total(b) - total(a));
    return top.concat(
      best,
      entries.filter((_, at) => (scores[at] as number) < least),
    );
  }

  /** A hit's best passage, by the phrasing that fits it best, and the words that it holds. */
  explain(entry: Entry): { snippet: string; matched: string[] } {
    const best = this.#phrasings.toSorted((a, b) => b.score(entry) - a.score(entry)).map((one) => one.explain(entry));
    return { snippet: best[0]?.snippet ?? "", matched: [...new Set(best.flatMap(({ matched }) => matched))] };
  }
}
