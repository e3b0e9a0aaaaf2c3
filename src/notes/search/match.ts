import { getStem } from "../files/folder.js";
import { getCorpus, inverseFrequency, saturate } from "./bm25.js";
import { fold } from "./fold.js";
import { type Entry, type Inventory, UNINDEXED } from "./inventory.js";
import type { Term } from "./query.js";
import { scan } from "./scan.js";
import { MAX_COUNT, TEXT } from "./tally.js";

export interface Matches {
  /** The notes that hold every term, newest first. */
  readonly entries: readonly Entry[];
  /** For each term, how many notes hold it; for a phrase it may be more, but never fewer. */
  readonly holders: readonly number[];
  readonly getCounts: (entry: Entry) => readonly number[];
}

/** With `counted`, `getCounts` tells how often each term occurs, and not only whether. */
export function match(inventory: Inventory, terms: readonly Term[], counted = false): Matches {
  if (terms.length === 0) return { entries: inventory.newestFirst, holders: [], getCounts: () => [] };
  const { index } = inventory;
  const found = index ? terms.map(({ folded }) => index.count(folded, TEXT)) : [];
  const inAll = intersection(found.map(({ counts }) => counts));
  const candidates = inventory.newestFirst.filter(({ slot }) => slot === UNINDEXED || inAll[slot] !== 0);
  const unsure = found.every(({ exact }) => exact) ? inventory.unindexed : candidates;
  const counts = scan(inventory, unsure, terms, counted ? MAX_COUNT : 1);
  const scanned = new Map(unsure.map((entry, at) => [entry, counts[at] ?? []]));
  const entries =
    scanned.size > 0 ? candidates.filter((entry) => scanned.get(entry)?.every(Boolean) ?? true) : candidates;
  const getCounts = (entry: Entry): number[] =>
    scanned.get(entry) ?? found.map(({ counts }) => counts[entry.slot] ?? 0);
  const countHolders = (term: number): number => {
    const getCount = (entry: Entry): number | undefined =>
      scanned.get(entry)?.[term] ?? found[term]?.counts[entry.slot];
    return inventory.newestFirst.reduce((sum, entry) => sum + (getCount(entry) ? 1 : 0), 0);
  };
  return {
    entries,
    getCounts,
    get holders() {
      return terms.map((_, term) => (terms.length === 1 ? entries.length : countHolders(term)));
    },
  };
}

function intersection([first = new Uint8ClampedArray(), ...others]: Uint8ClampedArray[]): Uint8ClampedArray {
  const result = others.length > 0 ? first.slice() : first;
  for (const counts of others)
    for (let slot = 0; slot < counts.length; slot++) if (counts[slot] === 0) result[slot] = 0;
  return result;
}

const foldedNames = new WeakMap<Entry, string[]>();

/** The note's file name, title and aliases, folded. */
export function foldNames(inventory: Inventory, entry: Entry): string[] {
  let names = foldedNames.get(entry);
  if (!names) {
    const { title = "", aliases = [] } = inventory.readMetadata(entry) ?? {};
    names = [...new Set([getStem(entry.name), title, ...aliases])].map((name) => fold(name).toString().trim());
    foldedNames.set(entry, names);
  }
  return names;
}

/** A note named just as the query, then those with more of its terms in a title or an alias, then by BM25. */
export function sortByRelevance(
  inventory: Inventory,
  terms: readonly Term[],
  matches: Matches,
  entries: readonly Entry[],
): Entry[] {
  const corpus = getCorpus(inventory);
  const weights = matches.holders.map((holders) => inverseFrequency(holders, corpus.size));
  const words = terms.map(({ folded }) => folded.toString());
  const whole = words.join(" ");
  const scored = entries.map((entry) => {
    const names = foldNames(inventory, entry);
    const named = words.filter((word) => names.some((name) => name.includes(word))).length;
    const norm = corpus.norms[corpus.getSlot(entry)] as number;
    const score = matches
      .getCounts(entry)
      .reduce((sum, count, term) => sum + (weights[term] ?? 0) * saturate(count, norm), 0);
    return { entry, tier: named + Number(names.includes(whole)), score };
  });
  return scored.sort((a, b) => b.tier - a.tier || b.score - a.score).map(({ entry }) => entry);
}
