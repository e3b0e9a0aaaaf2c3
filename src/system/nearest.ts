/** " Did you mean deny?" if one of the names is a slip of the hand away from the word, else nothing. */
export function didYouMean(word: string, names: readonly string[]): string {
  if (word.length > 200) return "";
  const [best] = names
    .map((name) => ({ name, distance: distance(word.toLowerCase(), name.slice(0, 200).toLowerCase()) }))
    .sort((a, b) => a.distance - b.distance);
  return best && best.distance <= Math.max(2, word.length / 4) ? ` Did you mean ${best.name}?` : "";
}

function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((row[j] ?? 0) + (a[i] === b[j] ? 0 : 1), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}
