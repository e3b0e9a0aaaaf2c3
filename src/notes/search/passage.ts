import { foldBytes } from "./fold.js";
import type { NeedleSet } from "./needle.js";
import { cutSnippet } from "./snippet.js";

const PASSAGE_LENGTH = 240;

export interface Passage {
  readonly body: Buffer;
  /** Where it starts in the folded body. */
  readonly start: number;
  readonly score: number;
}

/** The stretch of `PASSAGE_LENGTH` characters whose distinct features weigh most. */
export function findPassage(body: Buffer, features: NeedleSet, weights: readonly number[]): Passage {
  const { folded } = foldBytes(body);
  const sample = folded.subarray(0, 2000);
  const width = (PASSAGE_LENGTH * sample.length) / sample.toString().length;
  const { places, found } = listHits(folded, features, weights);
  const inside = new Uint32Array(weights.length);
  let [start, best, score] = [0, 0, 0];
  for (let first = 0, last = 0; last < places.length; last++) {
    const entering = found[last] as number;
    if ((inside[entering] as number)++ === 0) score += weights[entering] as number;
    while ((places[last] as number) - (places[first] as number) > width) {
      const leaving = found[first++] as number;
      if (--(inside[leaving] as number) === 0) score -= weights[leaving] as number;
    }
    if (score <= best + 1e-9) continue;
    best = score;
    start = places[first] as number;
  }
  return { body, start, score: best };
}

/** Where each feature that has a weight starts, in order, and which it is. */
function listHits(
  folded: Buffer,
  features: NeedleSet,
  weights: readonly number[],
): Record<"places" | "found", number[]> {
  const places: number[] = [];
  const found: number[] = [];
  features.scan(folded, (feature, at) => {
    if (weights[feature] === 0) return;
    let last = places.length;
    for (; last > 0 && (places[last - 1] as number) > at; last--) {
      places[last] = places[last - 1] as number;
      found[last] = found[last - 1] as number;
    }
    places[last] = at;
    found[last] = feature;
  });
  return { places, found };
}

export function quotePassage({ body, start, score }: Passage): string {
  return cutSnippet(body, score > 0 ? foldBytes(body, start).read : 0, PASSAGE_LENGTH + 60);
}
