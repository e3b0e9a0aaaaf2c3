import { pathKey } from "../markdown/links.js";
import type { Metadata } from "../markdown/metadata.js";
import { makeTagFilter } from "../markdown/tags.js";
import type { Entry, Inventory } from "./inventory.js";

/** `null` asks for a property that is absent or empty, and `*` for one with any value. */
export type Where = Readonly<Record<string, string | number | boolean | null>>;

export function makeFolderFilter(prefix: string): (name: string) => boolean {
  const wanted = pathKey(prefix);
  return (name) => name.startsWith(prefix) || pathKey(name).startsWith(wanted);
}

export function filterNotes(
  inventory: Inventory,
  entries: readonly Entry[],
  { prefix, tag, where = {} }: { prefix: string; tag?: string; where?: Where },
): readonly Entry[] {
  const isInside = makeFolderFilter(prefix);
  const inside = prefix ? entries.filter(({ name }) => isInside(name)) : entries;
  const tests = Object.entries(where).map(([key, value]) => propertyTest(key, value));
  const hasTag = tag ? makeTagFilter(tag) : undefined;
  if (hasTag) tests.push(({ tags }) => hasTag(tags));
  if (tests.length === 0) return inside;
  return inside.filter((entry) => {
    const metadata = inventory.readMetadata(entry);
    return metadata !== undefined && tests.every((test) => test(metadata));
  });
}

/** A list matches by any of its items, and a link such as `[[People/Ann|she]]` as `Ann` too. */
function propertyTest(key: string, value: Where[string]): (metadata: Metadata) => boolean {
  const name = pathKey(key);
  const unlinked = (text: string): string =>
    /^\[\[(.*)\]\]$/.exec(text)?.[1]?.split(/[|#]/, 1)[0]?.split("/").at(-1) ?? text;
  const wanted = pathKey(unlinked(String(value).trim()));
  const isWanted = (item: string): boolean =>
    pathKey(unlinked(item)) === wanted || (typeof value === "number" && Number(item) === value);
  return ({ properties }) => {
    const items = properties.flatMap(([other, values]) => (pathKey(other) === name ? values : []));
    if (value === null || value === "") return items.every((item) => item === "null" || item === "~");
    return value === "*" ? items.length > 0 : items.some(isWanted);
  };
}
