import { distance } from "fastest-levenshtein";

/** " Did you mean deny?" if one of the names is a slip of the hand away from the word, else nothing. */
export function didYouMean(word: string, names: readonly string[]): string {
  if (word.length > 200) return "";
  const [best] = names
    .map((name) => ({ name, distance: distance(word.toLowerCase(), name.slice(0, 200).toLowerCase()) }))
    .sort((a, b) => a.distance - b.distance);
  return best && best.distance <= Math.max(2, word.length / 4) ? ` Did you mean ${best.name}?` : "";
}
