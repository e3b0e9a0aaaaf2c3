// What a model is told when nothing matches, so that its next call can.

import { listed, quoted, truncate } from "../../system/visible.js";
import type { FoundAttachments } from "../attachments/searching.js";
import { explainFolder, suggestNearest } from "../files/nearest.js";
import { pathKey } from "../markdown/links.js";
import { dedupeTags, makeTagFilter } from "../markdown/tags.js";
import type { Filters } from "./filters.js";
import { fold } from "./fold.js";
import type { Entry, Inventory } from "./inventory.js";
import type { Matches } from "./match.js";
import type { Term } from "./query.js";

/** Names a folder, tag or property that no note has, or a comparison that was written as text. */
export function explainFilters(inventory: Inventory, { folder, tag, where = {} }: Filters): string | undefined {
  const all = inventory.newestFirst;
  const prefix = inventory.folder.prefix(folder);
  const noFolder =
    prefix &&
    explainFolder(prefix, [
      ...all.map(({ name }) => name),
      ...(inventory.folder.allowsAttachments ? inventory.attachments : []),
    ]);
  if (noFolder) return noFolder;
  const tags = tag ? dedupeTags(all.flatMap((entry) => inventory.readTags(entry))) : [];
  if (tag && !makeTagFilter(tag)(tags)) return `No note has the tag ${quoted(tag)}.${suggestNearest(tag, tags)}`;
  for (const [key, value] of Object.entries(where)) {
    const [, operator, operand = ""] = /^\s*([<>]=?|!=)\s*(.+)$/.exec(typeof value === "string" ? value : "") ?? [];
    const example = operator && { [key]: { [operator]: Number.isNaN(Number(operand)) ? operand : Number(operand) } };
    if (example) return `To compare, write where as ${truncate(JSON.stringify(example), 300)}.`;
    const noProperty = value !== null && explainProperty(inventory, key);
    if (noProperty) return noProperty;
  }
  return undefined;
}

export function explainProperty(inventory: Inventory, key: string): string | undefined {
  const keys = new Set<string>();
  for (const entry of inventory.newestFirst) {
    for (const [other] of inventory.readMetadata(entry)?.properties ?? []) {
      if (pathKey(other) === pathKey(key)) return undefined;
      keys.add(other);
    }
  }
  return `No note has the property ${quoted(key)}.${suggestNearest(key, [...keys])}`;
}

/** What a search has learnt of the attachments. */
export type Elsewhere = Pick<FoundAttachments, "foundWords" | "isComplete" | "total"> | undefined;

/** Names the words that no note holds, but never as if they were nowhere while an attachment does or may hold them. */
export function explainAbsent(words: readonly string[], elsewhere: Elsewhere): string {
  const found = words.filter((word) => elsewhere?.foundWords.has(word));
  const absent = words.filter((word) => !found.includes(word));
  const doubt = elsewhere?.isComplete === false ? ", but an attachment that is still to be read may" : "";
  return [
    found.length > 0 && `Only attachments hold ${listed(found.map(quoted), 10)}.`,
    found.length > 0 && elsewhere?.total === 0 && "Search for that alone, with no filter.",
    absent.length > 0 && `No note holds ${listed(absent.map(quoted), 10)}${doubt}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Why no note holds all the terms. `closest` are the best notes that hold some. */
export function explainTerms(
  inventory: Inventory,
  terms: readonly Term[],
  { holders }: Matches,
  closest: readonly Entry[],
  elsewhere: Elsewhere,
): string {
  const properties = closest.flatMap((entry) => inventory.readMetadata(entry)?.properties ?? []);
  const findProperty = (term: Term): string | undefined =>
    properties.find(([, values]) => fold(values.join(" ")).includes(term.folded))?.[0];
  const unseen = terms.filter((_, index) => holders[index] === 0);
  const absent = unseen.filter((term) => !findProperty(term)).map(({ written }) => written);
  const keys = [...new Set((unseen.length > 0 ? unseen : terms).flatMap((term) => findProperty(term) ?? []))];
  return [
    "No match.",
    explainAbsent(absent, elsewhere),
    keys.length > 0 &&
      `Words of the query are in the property ${listed(keys.map(quoted), 5)}, which only where and match "any" look at.`,
    closest.length > 0
      ? 'closest has the best notes with some of the words, and match "any" gives more.'
      : "Try a shorter query, or other words.",
  ]
    .filter(Boolean)
    .join(" ");
}
