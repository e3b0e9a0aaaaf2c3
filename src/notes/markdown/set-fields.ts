// Changes inline fields where they stand. Each change is read back, and refused unless every field reads as meant.

import { groupBy } from "../../system/data.js";
import { Refusal } from "../../system/refusal.js";
import { listed, quoted } from "../../system/visible.js";
import { findFields, formatFieldValue, type InlineField, LINE_LEAD } from "./inline-fields.js";
import { applySplices, type Splice } from "./lines.js";
import { pathKey } from "./links.js";
import { readHeader } from "./metadata.js";

/** `changes` has new items for some of the text's `fields`, or `null` to remove one. */
export function setFields(
  text: string,
  fields: readonly InlineField[],
  changes: ReadonlyMap<InlineField, readonly string[] | null>,
): string {
  if (changes.size === 0) return text;
  const changed = fields.filter((field) => changes.has(field));
  const removed = changed.filter((field) => changes.get(field) === null);
  const splices = changed.flatMap((field): Splice[] => {
    const items = changes.get(field);
    if (!items || JSON.stringify(items) === JSON.stringify(field.values)) return [];
    const { start, end } = field.value;
    const space = start === end && text[start - 1] !== " " ? " " : "";
    const written = formatFieldValue(items);
    return [{ start, end, text: space + (field.isInTable ? written.replaceAll("|", "\\|") : written) }];
  });
  const cuts = [...groupBy(removed, ({ line }) => line).values()].flatMap((inLine) => listCuts(text, inLine));
  const result = applySplices(text, [...splices, ...cuts]);
  const expected = fields.flatMap((field) => {
    const values = changes.has(field) ? changes.get(field) : field.values;
    return values ? { key: field.key, values } : [];
  });
  if (readsAs(result, expected)) return result;
  const keys = listed([...new Set(changed.map(({ key }) => quoted(key)))], 5);
  throw new Refusal(
    `The inline field ${keys} would not read as that. Give a value on one line, with its brackets paired and no "::", or use find and replace.`,
  );
}

/** What removes these fields of one line: each with a space beside it, or the line if it holds nothing else. */
function listCuts(text: string, fields: readonly InlineField[]): Splice[] {
  const { line } = fields[0] as InlineField;
  const lineEnd = line.start + line.text.length;
  let passed = line.start + (LINE_LEAD.exec(line.text)?.[0].length ?? 0);
  let rest = "";
  const cuts = fields.map(({ start, end }) => {
    const before = text.slice(passed, start).trimEnd();
    const cut = { start: passed + before.length, end: !rest && !before && text[end] === " " ? end + 1 : end, text: "" };
    rest += before;
    passed = cut.end;
    return cut;
  });
  const isEmpty = !fields[0]?.isOnTask && (rest + text.slice(passed, lineEnd)).trim() === "";
  return isEmpty ? [{ start: line.start, end: line.next, text: "" }] : cuts;
}

/** Renames every inline field of that name, whatever its case. `name` is the note's. */
export function renameFields(name: string, text: string, from: string, to: string): string {
  const fields = findFields(text);
  const isOld = ({ key }: InlineField): boolean => pathKey(key) === pathKey(from);
  const own = fields.filter(({ isOnTask }) => !isOnTask).map(({ key }) => key);
  const keys = new Set([...readHeader(name, text).properties.map(([key]) => key), ...own].map(pathKey));
  const oldLines = new Set(fields.filter(isOld).map(({ line }) => line));
  const sharesLine = fields.some(({ key, line }) => pathKey(key) === pathKey(to) && oldLines.has(line));
  if (pathKey(from) !== pathKey(to) && (sharesLine || (keys.has(pathKey(from)) && keys.has(pathKey(to)))))
    throw new Refusal(`${name} has both ${quoted(from)} and ${quoted(to)}. Remove one with edit_note, and try again.`);
  const splices = fields
    .filter(isOld)
    .map(({ key, keyStart: start }) => ({ start, end: start + key.length, text: to }));
  const result = applySplices(text, splices);
  const expected = fields.map((field) => (isOld(field) ? { ...field, key: to } : field));
  if (readsAs(result, expected)) return result;
  throw new Refusal(
    `${quoted(to)} cannot be the name of the inline field in ${name}. Choose one of letters, digits, spaces, - and _.`,
  );
}

type Reading = readonly Pick<InlineField, "key" | "values">[];

function readsAs(text: string, expected: Reading): boolean {
  const describe = (fields: Reading): string => JSON.stringify(fields.map(({ key, values }) => [key, values]));
  return describe(findFields(text)) === describe(expected);
}
