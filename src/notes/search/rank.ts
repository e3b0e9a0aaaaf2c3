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
    const found = questions.length > 1 && new Set(this.#phrasings.flatMap((one) => one.entries));
    this.entries = found ? inventory.newestFirst.filter((entry) => found.has(entry)) : entries;
    this.absent = absent;
  }

  /** The best `count` of these notes in order, and then the rest. */
  sort(entries: readonly Entry[], count: number, reranked = RERANKED): Entry[] {
    const scores = new Float64Array(entries.length);
    for (const phrasing of this.#phrasings) {
      for (let at = 0; at < entries.length; at++) (scores[at] as number) += phrasing.score(entries[at] as Entry);
    }
    const least = scores.toSorted().at(-Math.max(count, reranked)) ?? 0;
    const best: { entry: Entry; score: number }[] = [];
    const rest: Entry[] = [];
    for (let at = 0; at < entries.length; at++) {
      const entry = entries[at] as Entry;
      const score = scores[at] as number;
      if (score >= least) best.push({ entry, score });
      else rest.push(entry);
    }
    best.sort((a, b) => b.score - a.score || (a.entry.name < b.entry.name ? -1 : 1));
    const top = best.splice(0, reranked);
    for (const hit of top) for (const phrasing of this.#phrasings) hit.score += phrasing.scorePassage(hit.entry);
    top.sort((a, b) => b.score - a.score);
    return [...top, ...best].map(({ entry }) => entry).concat(rest);
  }

  /** A hit's best passage, by the phrasing that fits it best, and the words that it holds. */
  explain(entry: Entry): { snippet: string; matched: string[] } {
    const best = this.#phrasings.toSorted((a, b) => b.score(entry) - a.score(entry)).map((one) => one.explain(entry));
    return { snippet: best[0]?.snippet ?? "", matched: [...new Set(best.flatMap(({ matched }) => matched))] };
  }
}
