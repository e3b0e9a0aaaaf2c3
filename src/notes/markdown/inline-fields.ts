// Reads Dataview's inline fields: a line `key:: value`, or `[key:: value]` and `(key:: value)` anywhere in one.

import { groupBy } from "../../system/data.js";
import { TABLE_RULE } from "./blocks.js";
import { type Line, type Range, splitLines } from "./lines.js";
import { pathKey } from "./links.js";
import { HIDDEN, maskCode } from "./prose.js";

/** Its own range takes in its brackets, or the marks of emphasis around it. */
export interface InlineField extends Range {
  readonly key: string;
  readonly keyStart: number;
  readonly value: Range;
  readonly values: readonly string[];
  readonly line: Line;
  readonly isOnTask: boolean;
  /** In a table a bar is written with a backslash, which `values` lack. */
  readonly isInTable: boolean;
}

/** Where a field's parts stand in its line. */
type Found = Range & { readonly key: Range; readonly value: Range };

/** Dataview passes over a longer line. */
const MAX_LINE = 32_768;
/** The marks of quotes and of a list item, and a task's checkbox. */
export const LINE_LEAD = /^[ \t>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+(\[[^\]]\](?:[ \t]|$))?)?/;
const SIGNS = /^[^\p{L}\w]*/u;
const KEY = /^[\p{L}\p{M}\w\s/\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\p{Join_Control}-]+$/u;

/** The fields outside code, in order. `prose` is what `maskCode` gives. */
export function findFields(text: string, prose?: string): InlineField[] {
  if (!text.includes("::")) return [];
  const fields: InlineField[] = [];
  const lines = [...splitLines(prose ?? maskCode(text))];
  let isInTable = false;
  for (const [index, line] of lines.entries()) {
    const next = lines[index + 1]?.text ?? "";
    if (isInTable) isInTable = !/^[ \t>]*(?:$|#{1,6}\s)/.test(line.text);
    else isInTable = next.includes("|") && TABLE_RULE.test(next.replace(/^[ \t>]+/, ""));
    if (line.text.length > MAX_LINE || !line.text.includes("::")) continue;
    const [lead = "", checkbox] = LINE_LEAD.exec(line.text) ?? [];
    const bracketed = findBracketed(line.text);
    const place = ({ start, end }: Range): Range => ({ start: line.start + start, end: line.start + end });
    for (const found of bracketed.length > 0 || checkbox ? bracketed : findWholeLine(line.text, lead.length)) {
      const [name, value] = [place(found.key), place(found.value)];
      const key = text.slice(name.start, name.end);
      const written = text.slice(value.start, value.end);
      const values = parseFieldValue(isInTable ? unescapeBars(written) : written);
      if (key)
        fields.push({
          ...place(found),
          key,
          keyStart: name.start,
          value,
          values,
          line,
          isOnTask: !!checkbox,
          isInTable,
        });
    }
  }
  return fields;
}

export function unescapeBars(written: string): string {
  return written.replaceAll("\\|", "|");
}

/** Dataview also knows `Due Date` as `due-date`. */
export function toFieldName(key: string): string {
  return pathKey(key).replace(/\s+/g, "-");
}

/** The fields in brackets. One inside another is a part of that one's value. */
export function findBracketed(line: string): Found[] {
  const closings = matchBrackets(line);
  const found: Found[] = [];
  for (const { 0: opening, index: start } of line.matchAll(/[[(][^[\]()]*?::/g)) {
    const closing = closings.get(start);
    if (closing === undefined || start < (found.at(-1)?.end ?? 0) || opening.includes(HIDDEN)) continue;
    // A link, such as `[std::vector](…)` or `[[C++#std::vector]]`, is no field.
    if (/^(?:\[\[|\]\()/.test(line.substring(start - 1, start + 1)) || line.startsWith("](", closing)) continue;
    const key = withoutEmphasis(line, trim(line, start + 1, start + opening.length - 2));
    found.push({ start, end: closing + 1, key, value: trim(line, start + opening.length, closing) });
  }
  return found;
}

/** Where each bracket closes. Square and round ones nest apart from each other. */
function matchBrackets(line: string): Map<number, number> {
  const closings = new Map<number, number>();
  const [square, round]: [number[], number[]] = [[], []];
  for (const { 0: sign, index } of line.matchAll(/\\.|[[\]()]/g)) {
    if (sign.length > 1) continue;
    const open = "[]".includes(sign) ? square : round;
    if ("[(".includes(sign)) open.push(index);
    else closings.set(open.pop() ?? -1, index);
  }
  return closings;
}

/** The line as one field, if all before its `::` can be a name. What closes the line stays out of the value. */
function findWholeLine(line: string, from: number): Found[] {
  const separator = line.indexOf("::");
  const signs = SIGNS.exec(line.slice(from, separator))?.[0] ?? "";
  const name = trim(line, from + signs.length, separator);
  const key = withoutEmphasis(line, name);
  // After a bar or a bracket, the rest of the line is a table's row or a link, which a new value would wipe out.
  if (/[|[(\0]/.test(signs) || !KEY.test(line.slice(key.start, key.end))) return [];
  const emphasis = /[*~=]{1,3}$/.exec(signs)?.[0] ?? "";
  const unclosed = key.end === name.end ? emphasis : "";
  let value = trim(line, separator + 2, line.length);
  const cut = (suffix = ""): void => {
    if (line.slice(value.start, value.end).endsWith(suffix)) value = trim(line, value.start, value.end - suffix.length);
  };
  cut(/(?<=\s)\^[\w-]+$/.exec(line.slice(0, value.end))?.[0]);
  if (signs.includes("%%")) cut("%%");
  if (signs.includes("<!--")) cut("-->");
  const { end } = value;
  if (line.startsWith(unclosed, separator + 2)) value = trim(line, separator + 2 + unclosed.length, end);
  else cut(unclosed);
  return [{ start: name.start - emphasis.length, end, key, value }];
}

/** With nothing but spaces in the range, it is empty and stands after the first of them. */
function trim(line: string, start: number, end: number): Range {
  const text = line.slice(start, end);
  const length = text.trim().length;
  const from = start + (length > 0 ? text.search(/\S/) : Math.min(text.length, 1));
  return { start: from, end: from + length };
}

function withoutEmphasis(line: string, { start, end }: Range): Range {
  const key = line.slice(start, end);
  const opening = /^(?:[*~]{1,3}|(_{1,3})(?=[^_].*\1$))/.exec(key)?.[0] ?? "";
  const closing = opening.startsWith("_") ? opening : (/[*~]{1,3}$/.exec(key)?.[0] ?? "");
  return trim(line, start + opening.length, Math.max(start + opening.length, end - closing.length));
}

/** What Dataview takes for an item of a list: a quoted text, a link, a tag, a date, a number or a truth value. */
const ITEM = /(?:"((?:[^"\\]|\\.)*)"|(!?\[\[[^[\]]*\]\]|#[^\s,#]+|\d{4}-\d\d[\dT:.+Z-]*|-?\d+(?:\.\d+)?|true|false))/;
const LISTED_ITEM = new RegExp(String.raw`${ITEM.source}(?:\s*,\s*(?=\S)|$)`, "gy");
const WHOLE_ITEM = new RegExp(`^${ITEM.source}$`);

/** A value's items. Plain words with commas between are one text, as they are to Dataview, and so is `1,000`. */
export function parseFieldValue(written: string): string[] {
  const items = /^\d{1,3}(?:,\d{3})+(?:\.\d+)?$/.test(written) ? [] : [...written.matchAll(LISTED_ITEM)];
  const isList = items.reduce((sum, [item]) => sum + item.length, 0) === written.length;
  if (!isList) return [written];
  return items.map(([, text = "", plain]) => plain ?? text.replace(/\\(["\\])/g, "$1")).filter(Boolean);
}

/** The text that `parseFieldValue` reads as these items. */
export function formatFieldValue(items: readonly string[]): string {
  const isPlain = (item: string): boolean =>
    item === item.trim() && parseFieldValue(item)[0] === item && (items.length === 1 || WHOLE_ITEM.test(item));
  return items.map((item) => (isPlain(item) ? item : `"${item.replace(/["\\]/g, "\\$&")}"`)).join(", ");
}

/** Of the fields of one name, those that make the note's property. A task's count only if the note has no other. */
export function pickCounted(fields: readonly InlineField[], isInFrontMatter: boolean): readonly InlineField[] {
  const own = fields.filter(({ isOnTask }) => !isOnTask);
  return own.length > 0 || isInFrontMatter ? own : fields;
}

type Property = readonly [key: string, values: readonly string[]];

/** The properties of the front matter, with the inline fields among them. */
export function addFields(properties: readonly Property[], fields: readonly InlineField[]): readonly Property[] {
  if (fields.length === 0) return properties;
  const all = new Map(properties);
  const spellings = new Map(properties.map(([key]) => [pathKey(key), key]));
  for (const [name, alike] of groupBy(fields, ({ key }) => pathKey(key))) {
    const counted = pickCounted(alike, spellings.has(name));
    const key = spellings.get(name) ?? counted[0]?.key ?? name;
    all.set(key, [...new Set([...(all.get(key) ?? []), ...counted.flatMap(({ values }) => values)])]);
  }
  return [...all];
}
