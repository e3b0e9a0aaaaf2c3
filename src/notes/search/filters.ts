import { Refusal } from "../../system/refusal.js";
import { quoted } from "../../system/visible.js";
import { type Folder, makeFolderFilter } from "../files/folder.js";
import { parseTime } from "../markdown/dates.js";
import { pathKey } from "../markdown/links.js";
import type { Metadata } from "../markdown/metadata.js";
import { getProperty } from "../markdown/metadata.js";
import { makeTagFilter } from "../markdown/tags.js";
import type { Comparison } from "../tools/arguments.js";
import { fold } from "./fold.js";
import type { Entry, Inventory } from "./inventory.js";

type Scalar = string | number | boolean;

/** `null` asks for a property that is absent or empty, and `*` for one with any value. */
type Where = Readonly<Record<string, Scalar | null | Comparison>>;

export interface Filters {
  readonly folder?: string;
  readonly tag?: string;
  readonly where?: Where;
  readonly modified_after?: string;
  readonly modified_before?: string;
}

export function filterNotes(inventory: Inventory, entries: readonly Entry[], filters: Filters): readonly Entry[] {
  const { tag, where = {} } = filters;
  const isPlaced = makePlaceFilter(inventory.folder, filters);
  const inside = isPlaced ? entries.filter(isPlaced) : entries;
  const tests = Object.entries(where).map(([key, condition]) => {
    const test = makeTest(condition);
    return (metadata: Metadata) => test(getProperty(metadata, key));
  });
  const hasTag = tag ? makeTagFilter(tag) : undefined;
  if (hasTag) tests.push(({ tags }) => hasTag(tags));
  if (tests.length === 0) return inside;
  return inside.filter((entry) => {
    const metadata = inventory.readMetadata(entry);
    return metadata !== undefined && tests.every((test) => test(metadata));
  });
}

/** The test of `folder` and the dates, which any file can pass. Undefined if none is given. */
export function makePlaceFilter(
  folder: Folder,
  filters: Filters,
): ((file: Pick<Entry, "name" | "modified">) => boolean) | undefined {
  const prefix = folder.prefix(filters.folder);
  const after = parseLimit(filters, "modified_after") ?? Number.NEGATIVE_INFINITY;
  const before = parseLimit(filters, "modified_before") ?? Number.POSITIVE_INFINITY;
  const isInside = makeFolderFilter(prefix);
  const isNarrowed = prefix || filters.modified_after || filters.modified_before;
  return isNarrowed ? ({ name, modified }) => modified >= after && modified < before && isInside(name) : undefined;
}

function parseLimit(filters: Filters, key: "modified_after" | "modified_before"): number | undefined {
  const text = filters[key];
  const time = text ? parseTime(text.trim()) : undefined;
  if (!text || time !== undefined) return time;
  throw new Refusal(`${key} is ${quoted(text)}, which is not a date. Write it as YYYY-MM-DD, or YYYY-MM-DDTHH:mm.`);
}

/** A list passes by any of its items; for `!=`, by all of them. */
function makeTest(condition: Where[string]): (items: readonly string[]) => boolean {
  if (typeof condition !== "object" || condition === null) return makeEqualityTest(condition);
  const { "=": equal, "!=": unequal, contains, ...bounds } = condition;
  const [isEqual, isUnwanted] = [equal, unequal].map((value) =>
    value === undefined ? undefined : makeEqualityTest(value),
  );
  const part = contains === undefined ? undefined : fold(String(contains));
  const limits = Object.entries(bounds).map(([operator, value]) => ({ operator, limit: parseValue(String(value)) }));
  const isWithin = (item: string): boolean =>
    limits.every(({ operator, limit }) => {
      const order = compareToLimit(parseValue(item), limit);
      return order !== undefined && (order === 0 ? operator.endsWith("=") : operator.startsWith(order < 0 ? "<" : ">"));
    });
  return (items) =>
    (isEqual?.(items) ?? true) &&
    !isUnwanted?.(items) &&
    (!part || items.some((item) => fold(item).includes(part))) &&
    (limits.length === 0 || items.some(isWithin));
}

function makeEqualityTest(value: Scalar | null): (items: readonly string[]) => boolean {
  if (value === null || value === "") return (items) => items.every(isNull);
  if (value === "*") return (items) => items.length > 0;
  const wanted = pathKey(unlink(String(value).trim()));
  return (items) =>
    items.some((item) => pathKey(unlink(item)) === wanted || (typeof value === "number" && Number(item) === value));
}

function isNull(item: string): boolean {
  return item === "null" || item === "~";
}

/** A link such as `[[People/Ann|she]]` counts as `Ann`. */
function unlink(text: string): string {
  return /^\[\[(.*)\]\]$/.exec(text)?.[1]?.split(/[|#]/, 1)[0]?.split("/").at(-1) ?? text;
}

/** A property's value, as what it is. Values of different kinds sort in this order, and do not compare. */
type Value =
  | { readonly kind: "number"; readonly value: number }
  | { readonly kind: "date"; readonly value: number; readonly day: string; readonly hasTime: boolean }
  | { readonly kind: "text"; readonly value: string };
const KINDS = ["number", "date", "text"];

function parseValue(written: string): Value {
  const text = unlink(written.trim());
  if (/^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i.test(text)) return { kind: "number", value: Number(text) };
  const time = parseTime(text);
  if (time !== undefined) return { kind: "date", value: time, day: text.slice(0, 10), hasTime: text.length > 10 };
  return { kind: "text", value: fold(text).toString() };
}

function compare<T extends string | number>(a: T, b: T): number {
  return Number(a > b) - Number(a < b);
}

/** A limit with no time takes in its whole day, and a year, such as 2020, all of its days. */
function compareToLimit(item: Value, limit: Value): number | undefined {
  if (item.kind === "date" && limit.kind === "date" && !limit.hasTime) return compare(item.day, limit.day);
  if (item.kind === "date" && limit.kind === "number" && limit.value >= 1000)
    return compare(Number(item.day.slice(0, 4)), limit.value);
  return item.kind === limit.kind ? compare(item.value, limit.value) : undefined;
}

/**
 * Sorts by a property's first value, or with `-` before its name the other way round. Notes that lack it come last.
 * `name`, `title` and `modified` are the note's own, unless it has such a property.
 */
export function sortByProperty(inventory: Inventory, entries: readonly Entry[], order: string): Entry[] {
  const [key, sign] = order.startsWith("-") ? [order.slice(1), -1] : [order, 1];
  const keyed = entries.map((entry) => {
    const metadata = inventory.readMetadata(entry);
    const own = new Map([
      ["name", entry.name],
      ["title", metadata?.title],
      ["modified", new Date(entry.modified).toISOString()],
    ]);
    const written = (metadata && getProperty(metadata, key).find((item) => !isNull(item))) ?? own.get(key);
    return { entry, value: written === undefined ? undefined : parseValue(written) };
  });
  keyed.sort(({ value: a }, { value: b }) => {
    if (!a || !b) return Number(!a) - Number(!b);
    return KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind) || sign * compare(a.value, b.value);
  });
  return keyed.map(({ entry }) => entry);
}
