// Keeps a property's type: a value is converted where that loses nothing, and refused otherwise.

import { isScalar, isSeq, parse } from "yaml";
import { attempt } from "../../system/error.js";
import { Refusal } from "../../system/refusal.js";
import { quoted } from "../../system/visible.js";
import { parseTime } from "./dates.js";
import { isPlaceholder } from "./front-matter.js";
import { parseFieldValue } from "./inline-fields.js";
import { pathKey } from "./links.js";
import { isTag, splitTags, stripHash } from "./tags.js";

export type Scalar = string | number | boolean;
/** `null` removes the property. */
export type PropertyValue = Scalar | readonly Scalar[] | null;
export type PropertyType = "text" | "list" | "tags" | "number" | "checkbox" | "date";
/** The types that a vault declares, by the `pathKey` of a property's name. */
export type PropertyTypes = ReadonlyMap<string, PropertyType>;

/** The properties that mean something to Obsidian or to these tools, if they stand in the front matter. */
const BUILT_IN: PropertyTypes = new Map([
  ["title", "text"],
  ["tags", "tags"],
  ["aliases", "list"],
  ["cssclasses", "list"],
]);
const EXPECTED = {
  text: "one text",
  number: "a number",
  checkbox: "true or false",
  date: "a date, as YYYY-MM-DD or YYYY-MM-DDTHH:mm",
};

/** A built-in property's type, or the one that the vault declares. */
export function findDeclaredType(key: string, types?: PropertyTypes): PropertyType | undefined {
  return BUILT_IN.get(pathKey(key)) ?? types?.get(pathKey(key));
}

/** The type of a value in the front matter. An empty one, a map and a template's placeholder have none. */
export function inferYamlType(node: unknown, source: string): PropertyType | undefined {
  if (isSeq(node)) return isPlaceholder(source.slice(node.range?.[0], node.range?.[1])) ? undefined : "list";
  const text = isScalar(node) ? String(node.value ?? "") : "";
  if (!isScalar(node) || /^(?:null|~)?$/.test(text) || isUnfilled(text)) return undefined;
  const type = inferType(text);
  return node.type === "PLAIN" || type === "date" ? type : "text";
}

/** The type of a value that stands in no quotes. */
export function inferType(text: string): PropertyType {
  if (toNumber(text) !== undefined) return "number";
  if (/^(?:true|false)$/i.test(text)) return "checkbox";
  return parseTime(text) === undefined ? "text" : "date";
}

/** A number or a truth value as one, if that loses nothing of how it is written. Any other text as it is. */
export function parseScalar(text: string): Scalar {
  if (text === "true" || text === "false") return text === "true";
  return Number.isFinite(Number(text)) && String(Number(text)) === text ? Number(text) : text;
}

/** The value as that type. `standing` are the property's items now, which may stay whatever they are. */
export function fitType(
  key: string,
  value: PropertyValue,
  type: PropertyType | undefined,
  standing: readonly string[] = [],
): PropertyValue {
  if (value === null || type === undefined) return value;
  if (type === "list") return toList(key, value, parseLinks);
  if (type === "tags") {
    const tags = toList(key, value, (text) => splitTags(text).map(stripHash).filter(Boolean));
    const isBad = (tag: string): boolean => !isTag(stripHash(tag)) && !standing.includes(tag) && !isUnfilled(tag);
    const bad = tags.map(String).find(isBad);
    if (bad === undefined) return tags;
    throw new Refusal(`${quoted(bad)} is not a tag. Give a list such as ["a","b"], with letters, digits, -, _ and /.`);
  }
  const [item = "", ...others] = [value].flat();
  const fitted = others.length > 0 ? undefined : toScalar(item, type);
  if (fitted !== undefined) return fitted;
  const given = typeof value === "object" ? "a list" : quoted(String(value));
  throw new Refusal(
    `The property ${quoted(key)} holds ${EXPECTED[type]}, not ${given}. Give that or, to change its type, use find and replace.`,
  );
}

function toScalar(value: Scalar, type: keyof typeof EXPECTED): Scalar | undefined {
  const text = String(value).trim();
  if (type === "text") return String(value);
  if (text === "" || isUnfilled(text)) return value;
  if (type === "number") return typeof value === "number" ? value : toNumber(text);
  if (inferType(text) !== type) return undefined;
  return type === "checkbox" ? text.toLowerCase() === "true" : text;
}

/** Undefined also if a number would lose digits, as of `01234` or a long id. */
function toNumber(text: string): number | undefined {
  const [, whole, fraction = ""] = /^(-?\d{1,20})(?:\.(\d{1,20}))?$/.exec(text) ?? [];
  const shortest = [whole, fraction.replace(/0+$/, "")].filter(Boolean).join(".");
  return whole && String(Number(text)) === shortest ? Number(text) : undefined;
}

/** Models often send a list as the text of one. `split` gives the items of any other text. */
function toList(key: string, value: Scalar | readonly Scalar[], split: (text: string) => string[]): readonly Scalar[] {
  if (typeof value !== "string") return [value].flat();
  const text = value.trim();
  const isWrittenList = /^\[\s*["']/.test(text) || /^\[[^[\]]*\]$/.test(text);
  if (!isWrittenList) return isUnfilled(text) ? [text] : split(text);
  const items: unknown = attempt(() => parse(text, { logLevel: "error" }));
  if (Array.isArray(items) && items.every((item) => typeof item !== "object")) return items as Scalar[];
  throw new Refusal(`The property ${quoted(key)} is a list, and ${quoted(text)} is not. Give one such as ["a","b"].`);
}

/** `[[A]], [[B]]` is two items. Other commas may belong to the text, as in a name. */
function parseLinks(text: string): string[] {
  return text.startsWith("[[") ? parseFieldValue(text) : [text].filter(Boolean);
}

/** In a template, such a value takes its type once it is filled in. */
function isUnfilled(text: string): boolean {
  return text.includes("{{") || text.includes("<%");
}
