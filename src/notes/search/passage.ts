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
  const hits: { feature: number; at: number }[] = [];
  const inside = new Uint32Array(weights.length);
  let best = { body, start: 0, score: 0 };
  let [score, first] = [0, 0];
  features.scan(folded, (feature, at) => {
    if (weights[feature] === 0) return;
    hits.push({ feature, at });
    if ((inside[feature] as number)++ === 0) score += weights[feature] as number;
    for (let left = hits[first]; left && at - left.at > width; left = hits[++first]) {
      if (--(inside[left.feature] as number) === 0) score -= weights[left.feature] as number;
    }
    if (score > best.score + 1e-9) best = { body, start: hits[first]?.at ?? 0, score };
  });
  return best;
}

export function quotePassage({ body, start, score }: Passage): string {
  return cutSnippet(body, score > 0 ? foldBytes(body, start).read : 0, PASSAGE_LENGTH + 60);
}
