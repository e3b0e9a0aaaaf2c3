// The properties of a note whose text is merged into another.

import { groupBy } from "../../system/data.js";
import { attempt } from "../../system/error.js";
import { findFrontMatter } from "./front-matter.js";
import { findFields, toFieldName } from "./inline-fields.js";
import { applySplices, convertLineEndings, detectLineEnding } from "./lines.js";
import { pathKey } from "./links.js";
import { editProperties, type ListEdit, readYamlProperties, type YamlProperty } from "./list-properties.js";
import type { Scalar } from "./property-types.js";

/** These say what kind of note it is, or what it is called, so they would be untrue of another. */
const OWN_KEYS = /^(?:title|id|uid|permalink|kanban-plugin|excalidraw-.*)$/i;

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
  const [own, written, theirs] = [source, rewritten, target].map(readYamlProperties);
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
    readYamlProperties(joined) &&
    readYamlProperties(rest) &&
    attempt(() => editProperties(joined, Object.fromEntries(lists)));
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
  const above = new Map(
    [...(readYamlProperties(note)?.values() ?? [])].map((entry) => [toFieldName(entry.key), entry]),
  );
  return [...readOwnFields(text)].flatMap(([name, { key, items }]) => {
    const entry = above.get(name);
    const theirs = entry?.isList ? [] : ((entry ?? inline.get(name))?.items ?? []);
    return theirs.length === 0 || agrees(items, theirs) ? [] : key;
  });
}

/** By `toFieldName`. Those on tasks are the tasks' own, and are left out. */
function readOwnFields(text: string): Map<string, Pick<YamlProperty, "key" | "items">> {
  const own = findFields(text).filter(({ isOnTask }) => !isOnTask);
  return new Map(
    [...groupBy(own, ({ key }) => toFieldName(key))].map(([name, alike]) => [
      name,
      { key: alike[0]?.key ?? name, items: [...new Set(alike.flatMap(({ values }) => values))] },
    ]),
  );
}

function agrees(items: readonly Scalar[], theirs: readonly Scalar[]): boolean {
  return items.length === 0 || items.join() === theirs.join();
}
