// Sets a note's properties where they stand: in the front matter, or as inline fields.

import { groupBy } from "../../system/data.js";
import { Refusal } from "../../system/refusal.js";
import { listed, quoted } from "../../system/visible.js";
import { findFields, type InlineField, pickCounted, toFieldName, unescapeBars } from "./inline-fields.js";
import { readHeader } from "./metadata.js";
import { findDeclaredType, fitType, inferType, type PropertyTypes, type PropertyValue } from "./property-types.js";
import { setFields } from "./set-fields.js";
import { setFrontMatter } from "./set-front-matter.js";
import { stripHash } from "./tags.js";

interface Options {
  readonly types?: PropertyTypes;
  /** For a new note, whose properties cannot be meant for its tasks. */
  readonly leavesTasks?: boolean;
}

/** Each value keeps its property's type, and every other byte stays. A new property goes into the front matter. */
export function setProperties(
  text: string,
  changes: Readonly<Record<string, PropertyValue>>,
  { types, leavesTasks }: Options = {},
): string {
  const fields = Object.keys(changes).length > 0 ? findFields(text) : [];
  if (fields.length === 0) return setFrontMatter(text, changes, types);
  const byName = groupBy(leavesTasks ? fields.filter(({ isOnTask }) => !isOnTask) : fields, ({ key }) =>
    toFieldName(key),
  );
  const inFrontMatter = new Set(readHeader("", text).properties.map(([key]) => toFieldName(key)));
  const inline = new Map<InlineField, readonly string[] | null>();
  const others: [string, PropertyValue][] = [];
  for (const [key, value] of Object.entries(changes)) {
    const isAbove = inFrontMatter.has(toFieldName(key));
    // A built-in property, such as `tags`, takes effect in the front matter alone.
    const places = isAbove && findDeclaredType(key) ? [] : pickCounted(byName.get(toFieldName(key)) ?? [], isAbove);
    if (places.length + Number(isAbove) > 1 && (value !== null || places[0]?.isOnTask))
      throw ambiguous(key, places, isAbove);
    for (const field of places) inline.set(field, value === null ? null : toItems(field, value, types));
    if (isAbove || places.length === 0) others.push([key, value]);
  }
  return setFrontMatter(setFields(text, fields, inline), Object.fromEntries(others), types);
}

function toItems({ key, values, isInTable }: InlineField, value: PropertyValue, types?: PropertyTypes): string[] {
  // One item looks the same in a list and alone, so any field may become a list.
  const own = values.length > 1 ? "list" : values[0] && !Array.isArray(value) ? inferType(values[0]) : undefined;
  const type = findDeclaredType(key, types) ?? own;
  const given = [fitType(key, value, type, values) ?? []].flat().map(String).filter(Boolean);
  const items = isInTable ? given.map(unescapeBars) : given;
  // In the body, only a `#` makes a tag.
  return type === "tags" ? items.map((tag) => `#${stripHash(tag)}`) : items;
}

function ambiguous(key: string, places: readonly InlineField[], isAbove: boolean): Refusal {
  const lines = [...new Set(places.map(({ line }) => String(line.number)))];
  const where = `${isAbove ? "in the front matter and " : ""}on line${lines.length > 1 ? "s" : ""} ${listed(lines, 10)}`;
  const how = places[0]?.isOnTask ? `on ${places.length} tasks` : "more than once";
  return new Refusal(`${quoted(key)} stands ${how}, ${where}. Use find and replace on the one that is meant.`);
}
