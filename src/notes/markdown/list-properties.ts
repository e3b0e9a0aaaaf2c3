// Adds items to a list in the front matter, and removes them.

import { isMap, isScalar, isSeq } from "yaml";
import { once } from "../../system/data.js";
import { Refusal } from "../../system/refusal.js";
import { quoted } from "../../system/visible.js";
import { findFrontMatter, listPairs, tryProperties } from "./front-matter.js";
import type { Splice } from "./lines.js";
import { pathKey } from "./links.js";
import { type PropertyTypes, type PropertyValue, parseScalar, type Scalar } from "./property-types.js";
import { setProperties } from "./set-properties.js";
import { findPropertyTags, isTag, notATag, stripHash } from "./tags.js";

export interface ListEdit {
  readonly add?: Scalar | readonly Scalar[];
  readonly remove?: Scalar | readonly Scalar[];
}

const isTags = (key: string): boolean => /^tags?$/i.test(key);

/** Sets properties. For a `ListEdit`, the list's other items stay. */
export function editProperties(
  text: string,
  changes: Readonly<Record<string, PropertyValue | ListEdit>>,
  types?: PropertyTypes,
): string {
  const read = once(() => readYamlProperties(text));
  // Only the front matter's items are known here, so to set an inline field would take away its own.
  const isInline = (key: string): boolean => !read()?.has(pathKey(key)) && pathKey(text).includes(`${pathKey(key)}::`);
  const [inline] = Object.entries(changes).find(([key, change]) => isListEdit(change) && isInline(key)) ?? [];
  if (inline)
    throw new Refusal(`${quoted(inline)} is an inline field, not a list in the front matter. Use find and replace.`);
  const values = Object.entries(changes).flatMap(([key, change]): [string, PropertyValue][] =>
    isListEdit(change) ? editList(read(), key, change) : [[key, change]],
  );
  return setProperties(text, Object.fromEntries(values), { types });
}

export function isListEdit(change: PropertyValue | ListEdit): change is ListEdit {
  return typeof change === "object" && change !== null && !Array.isArray(change);
}

/** A top-level property, with all of its lines. */
export interface YamlProperty extends Splice {
  readonly key: string;
  readonly items: readonly Scalar[];
  readonly isList: boolean;
  readonly isNested: boolean;
}

/** By the name in lower case. Undefined if the front matter is broken. */
export function readYamlProperties(text: string): Map<string, YamlProperty> | undefined {
  const block = findFrontMatter(text);
  const properties = tryProperties(block ? text.slice(block.start, block.end) : "");
  if (!properties) return undefined;
  const pairs = listPairs(text);
  const starts = pairs.map(({ pair, offset }) => offset + pair.key.range[0]);
  const entries = pairs.map(({ key, pair: { value } }, index): [string, YamlProperty] => {
    const [start = 0, end = block?.end ?? 0] = starts.slice(index, index + 2);
    const values = properties.get(key) ?? [];
    const nodes: unknown[] = isSeq(value) ? value.items : [value];
    const items =
      !isSeq(value) && isTags(key) ? findPropertyTags(new Map([[key, values]])) : restoreTypes(values, nodes);
    const isList = isSeq(value) || /^(?:tags?|aliases)$/i.test(key);
    return [
      pathKey(key),
      { key, items, isList, isNested: nodes.some(isMap), start, end, text: text.slice(start, end) },
    ];
  });
  return new Map(entries);
}

/** The list under the name that the note has for it. Nothing if it would stay as it is. */
function editList(
  entries: ReadonlyMap<string, YamlProperty> | undefined,
  asked: string,
  { add = [], remove = [] }: ListEdit,
): [string, PropertyValue][] {
  // To set anything in broken front matter gives the refusal that names the line.
  if (!entries) return [[asked, []]];
  const { key = asked, items: old = [], isNested = false } = entries.get(pathKey(asked)) ?? {};
  if (isNested) throw new Refusal(`${quoted(key)} is not a plain list. Use find and replace.`);
  const clean = (item: Scalar): Scalar => (isTags(key) ? stripHash(String(item)) : item);
  const identify = (item: Scalar): string => pathKey(String(clean(item)));
  const added = [add].flat().map(clean);
  const bad = isTags(key) ? added.find((tag) => !isTag(String(tag))) : undefined;
  if (bad !== undefined) throw notATag(String(bad));
  const removed = new Set([remove].flat().map(identify));
  const kept = old.filter((item) => !removed.has(identify(item)));
  const known = new Set(kept.map(identify));
  const fresh = added.filter((item) => !known.has(identify(item)) && known.add(identify(item)));
  return fresh.length === 0 && kept.length === old.length ? [] : [[key, [...kept, ...fresh]]];
}

/** A number or a truth value that stands without quotes stays one. */
function restoreTypes(values: readonly string[], nodes: readonly unknown[]): Scalar[] {
  const plain = new Set(nodes.flatMap((one) => (isScalar(one) && one.type === "PLAIN" ? String(one.value) : [])));
  return values.map((value) => (plain.has(value) ? parseScalar(value) : value));
}
