import { attempt } from "../../system/error.js";
import { collectStrings, isObject, type Json, type JsonObject } from "../../system/json.js";

/** One thing that a listing names, with the fields that the listing gave for it. */
export interface Item {
  readonly label: string;
  readonly fields?: JsonObject;
}

/** The value that the text spells in JSON, or else the text. */
export function parseResult(text: string): Json {
  return attempt(() => JSON.parse(text) as Json) ?? text;
}

/** The items of a listing: its first list, or else its lines. */
export function extractItems(text: string): Item[] {
  // A server in Python may print a list as Python writes it.
  const value = /^\[\{?'/.test(text)
    ? (attempt(() => JSON.parse(text.replaceAll("'", '"')) as Json) ?? text)
    : parseResult(text);
  const list = findFirstList(value);
  if (list) return list.flatMap(parseItem);
  if (typeof value !== "string") return extractItems(extractText(text) === text ? "" : extractText(text));
  return value
    .split("\n")
    .filter((line) => !line.startsWith("[DIR]"))
    .flatMap((line) => parseItem(line.replace(/^\s*(\[\w+\]|[-*]|\d+[.)])\s+/, "").trim()));
}

/** The main text of a result. */
export function extractText(text: string): string {
  const value = parseResult(text);
  const named = isObject(value) ? (value.text ?? value.body ?? value.content) : undefined;
  if (typeof named === "string") return named;
  return collectStrings(value).reduce((longest, next) => (next.length > longest.length ? next : longest), "") || text;
}

function findFirstList(value: Json): readonly Json[] | undefined {
  if (Array.isArray(value)) return value;
  return isObject(value) ? Object.values(value).map(findFirstList).find(Boolean) : undefined;
}

function parseItem(value: Json): Item[] {
  if (typeof value === "string" || typeof value === "number") return value === "" ? [] : [{ label: String(value) }];
  if (!isObject(value)) return [];
  const fields = value as JsonObject;
  const label = fields.id ?? fields.path ?? fields.name ?? fields.uid ?? fields.uri ?? collectStrings(fields)[0];
  return label === undefined ? [] : [{ label: String(label), fields }];
}
