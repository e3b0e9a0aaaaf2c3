// Changes to properties that depend on what a note has: items for a list, and the properties of a note that is merged in.

import { isMap, isScalar, isSeq } from "yaml";
import { groupBy, once } from "../../system/data.js";
import { attempt } from "../../system/error.js";
import { quoted, Refusal } from "../../system/refusal.js";
import { findFrontMatter, listPairs, tryProperties } from "./front-matter.js";
import { findFields, toFieldName } from "./inline-fields.js";
import { applySplices, convertLineEndings, detectLineEnding, type Splice } from "./lines.js";
import { pathKey } from "./links.js";
import type { PropertyTypes } from "./property-types.js";
import { type PropertyValue, setProperties } from "./set-properties.js";
import { findPropertyTags, isTag, stripHash } from "./tags.js";

type Item = string | number | boolean;

export interface ListEdit {
  readonly add?: Item | readonly Item[];
  readonly remove?: Item | readonly Item[];
}

const isTags = (key: string): boolean => /^tags?$/i.test(key);
/** These say what kind of note it is, or what it is called, so they would be untrue of another. */
const OWN_KEYS = /^(?:title|id|uid|permalink|kanban-plugin|excalidraw-.*)$/i;

/** Sets properties. For a `ListEdit`, the list's other items stay. */
export function editProperties(
  text: string,
  changes: Readonly<Record<string, PropertyValue | ListEdit>>,
  types?: PropertyTypes,
): string {
  const read = once(() => readEntries(text));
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
interface Entry extends Splice {
  readonly key: string;
  readonly items: readonly Item[];
  readonly isList: boolean;
  readonly isNested: boolean;
}

/** By the name in lower case. Undefined if the front matter is broken. */
function readEntries(text: string): Map<string, Entry> | undefined {
  const block = findFrontMatter(text);
  const properties = tryProperties(block ? text.slice(block.start, block.end) : "");
  if (!properties) return undefined;
  const pairs = listPairs(text);
  const starts = pairs.map(({ pair, offset }) => offset + pair.key.range[0]);
  const entries = pairs.map(({ key, pair: { value } }, index): [string, Entry] => {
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
  entries: ReadonlyMap<string, Entry> | undefined,
  asked: string,
  { add = [], remove = [] }: ListEdit,
): [string, PropertyValue][] {
  // To set anything in broken front matter gives the refusal that names the line.
  if (!entries) return [[asked, []]];
  const { key = asked, items: old = [], isNested = false } = entries.get(pathKey(asked)) ?? {};
  if (isNested) throw new Refusal(`${quoted(key)} is not a plain list. Use find and replace.`);
  const clean = (item: Item): Item => (isTags(key) ? stripHash(String(item)) : item);
  const identify = (item: Item): string => pathKey(String(clean(item)));
  const added = [add].flat().map(clean);
  const bad = isTags(key) ? added.find((tag) => !isTag(String(tag))) : undefined;
  if (bad !== undefined)
    throw new Refusal(`${quoted(String(bad))} is not a tag. Use letters, digits, -, _ and / only.`);
  const removed = new Set([remove].flat().map(identify));
  const kept = old.filter((item) => !removed.has(identify(item)));
  const known = new Set(kept.map(identify));
  const fresh = added.filter((item) => !known.has(identify(item)) && known.add(identify(item)));
  return fresh.length === 0 && kept.length === old.length ? [] : [[key, [...kept, ...fresh]]];
}

/** A number or a truth value that stands without quotes stays one. */
function restoreTypes(values: readonly string[], nodes: readonly unknown[]): Item[] {
  const plain = new Set(nodes.flatMap((one) => (isScalar(one) && one.type === "PLAIN" ? String(one.value) : [])));
  return values.map((value) => {
    if (!plain.has(value)) return value;
    if (value === "true" || value === "false") return value === "true";
    return Number.isFinite(Number(value)) && String(Number(value)) === value ? Number(value) : value;
  });
}

/**
 * Moves a note's properties to another: those that it lacks as they are written, and the items of lists. `left` names
 * those that stay. `rewritten` is the source with its links as the other note needs them, and `original` is the target
 * before the source's text came.
 */
export function carryProperties(
  source: string,
  rewritten: string,
  target: string,
  original: string,
): { source: string; target: string; left: string[] } {
  const [own, written, theirs] = [source, rewritten, target].map(readEntries);
  const entries = [...(own?.values() ?? [])];
  const unchanged = { source, target, left: own ? entries.map(({ key }) => key) : ["its broken front matter"] };
  if (!written || !theirs) return unchanged;
  const lists = new Map<string, ListEdit>();
  const inline = readOwnFields(original);
  let added = "";
  const moving = entries.filter(({ key }) => {
    const [entry, other] = [written.get(pathKey(key)), theirs.get(pathKey(key))];
    if (!entry || OWN_KEYS.test(key) || (other && (other.isNested || entry.isNested))) return false;
    const field = other || entry.isList ? undefined : inline.get(toFieldName(key));
    if (field) return !entry.isNested && agrees(entry.items, field.items);
    if (!other) added += entry.text;
    else if (entry.isList || other.isList) lists.set(other.key, { add: entry.items });
    else return agrees(entry.items, other.items);
    return true;
  });
  const ending = detectLineEnding(target);
  const framed = added && !findFrontMatter(target) ? `---${ending}---${ending}${target}` : target;
  const at = findFrontMatter(framed)?.end ?? 0;
  const joined = applySplices(framed, [{ start: at, end: at, text: convertLineEndings(added, ending) }]);
  const rest = applySplices(
    source,
    moving.map((entry) => ({ ...entry, text: "" })),
  );
  // A YAML anchor or another indent can keep the lines from standing alone.
  const merged =
    readEntries(joined) && readEntries(rest) && attempt(() => editProperties(joined, Object.fromEntries(lists)));
  if (!merged) return unchanged;
  const moved = new Set(moving);
  return {
    source: rest.replace(/^---\s*---\s*$/, ""),
    target: merged,
    left: entries.filter((one) => !moved.has(one)).map(({ key }) => key),
  };
}

/** The inline fields of a text that would give a note a second value for a property. */
export function listClashingFields(text: string, note: string): string[] {
  const inline = readOwnFields(note);
  const above = new Map([...(readEntries(note)?.values() ?? [])].map((entry) => [toFieldName(entry.key), entry]));
  return [...readOwnFields(text)].flatMap(([name, { key, items }]) => {
    const entry = above.get(name);
    const theirs = entry?.isList ? [] : ((entry ?? inline.get(name))?.items ?? []);
    return theirs.length === 0 || agrees(items, theirs) ? [] : key;
  });
}

/** By `toFieldName`. Those on tasks are the tasks' own, and are left out. */
function readOwnFields(text: string): Map<string, Pick<Entry, "key" | "items">> {
  const own = findFields(text).filter(({ isOnTask }) => !isOnTask);
  return new Map(
    [...groupBy(own, ({ key }) => toFieldName(key))].map(([name, alike]) => [
      name,
      { key: alike[0]?.key ?? name, items: [...new Set(alike.flatMap(({ values }) => values))] },
    ]),
  );
}

function agrees(items: readonly Item[], theirs: readonly Item[]): boolean {
  return items.length === 0 || items.join() === theirs.join();
}
