import { isMap, isScalar, isSeq, type Pair, type ParsedNode, stringify } from "yaml";
import { Refusal } from "../../system/refusal.js";
import { escapeUnicode, listed, quoted } from "../../system/visible.js";
import {
  collectProperties,
  findFrontMatter,
  type Properties,
  parseYaml,
  tryProperties,
  YamlError,
} from "./front-matter.js";
import { applySplices, detectLineEnding, lineStart, type Splice, splitLines } from "./lines.js";
import {
  findDeclaredType,
  fitType,
  inferYamlType,
  type PropertyTypes,
  type PropertyValue,
  type Scalar,
} from "./property-types.js";

/** Sets properties by splicing the source, so that every other byte stays. Printing parsed YAML would not. */
export function setFrontMatter(
  text: string,
  changes: Readonly<Record<string, PropertyValue>>,
  types?: PropertyTypes,
): string {
  const wanted = Object.entries(changes);
  if (wanted.length === 0) return text;
  if (wanted.some(([key]) => !key.trim())) throw new Refusal("A property's name is empty. Give one such as status.");
  const ending = detectLineEnding(text);
  const block = findFrontMatter(text);
  if (!block)
    return wanted.every(([, value]) => value === null)
      ? text
      : setFrontMatter(`---${ending}---${ending}${text}`, changes, types);
  const source = text.slice(block.start, block.end);
  let before: Properties;
  let pairs: Pair<ParsedNode, ParsedNode | null>[];
  try {
    const document = parseYaml(source);
    before = collectProperties(document, source);
    pairs = isMap<ParsedNode, ParsedNode | null>(document.contents) ? document.contents.items : [];
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    const line = 1 + Math.max(1, [...splitLines(source.slice(0, error.offset + 1))].length);
    throw new Refusal(`The front matter is broken at line ${line}: ${error.message}. Mend it with find and replace.`);
  }
  const existing = new Map(
    pairs
      .toReversed()
      .flatMap((pair) => (isScalar(pair.key) ? [[String(pair.key.value).normalize(), pair] as const] : [])),
  );
  const indent = source.slice(lineStart(source, pairs[0]?.key.range[0] ?? 0), pairs[0]?.key.range[0] ?? 0);
  const splices: Splice[] = [];
  const expected = new Map<string, PropertyValue>();
  let added = "";
  // Of two keys that differ only in Unicode form, the last counts.
  for (const [normal, [key, given]] of new Map(wanted.map((change) => [change[0].normalize(), change]))) {
    const pair = existing.get(normal);
    const type = findDeclaredType(key, types) ?? inferYamlType(pair?.value, source);
    const value = fitType(key, given, type, before.get(key));
    if (pair) splices.push(splice(source, pair, value, ending));
    else if (value !== null) added += `${indent}${scalar(key, true)}: ${inline(value)}${ending}`;
    expected.set(isScalar(pair?.key) ? String(pair.key.value) : key, value);
  }
  const result = applySplices(source, splices) + added;
  if (!isExact(before, result, expected)) {
    const keys = listed([...expected.keys()].map(quoted), 5);
    throw new Refusal(`${keys} cannot be set without changing other properties. Use find and replace.`);
  }
  return applySplices(text, [{ start: block.start, end: block.end, text: result }]);
}

function splice(source: string, pair: Pair<ParsedNode, ParsedNode | null>, value: PropertyValue, eol: string): Splice {
  const colon = source.indexOf(":", pair.key.range[1]) + 1;
  const [start = colon, last = colon] = pair.value?.range ?? [];
  const end = start === last ? colon : source.slice(0, last).trimEnd().length;
  if (value === null) {
    const rest = /^[^\r\n]*(?:\r\n?|\n)?/.exec(source.slice(end))?.[0] ?? "";
    return { start: lineStart(source, pair.key.range[0]), end: end + rest.length, text: "" };
  }
  if (isSeq(pair.value) && !pair.value.flow && typeof value === "object" && value.length > 0) {
    const between = eol + source.slice(lineStart(source, start), start);
    return { start, end, text: value.map((item) => `- ${scalar(item)}`).join(between) };
  }
  const isOnKeyLine = start < end && /^[ \t]+$/.test(source.slice(colon, start));
  return isOnKeyLine ? { start, end, text: inline(value) } : { start: colon, end, text: ` ${inline(value)}` };
}

function inline(value: Scalar | readonly Scalar[]): string {
  return typeof value === "object" ? `[${value.map((item) => scalar(item, true)).join(", ")}]` : scalar(value);
}

function scalar(value: Scalar, inList = false): string {
  if (typeof value !== "string") return String(value);
  // Older YAML, which many tools read, takes `yes` for true and `10:30` for a number.
  const isRisky = /[\p{Cc}\u2028\u2029\ufeff]|^(?:yes|no|on|off|\d+(?::\d+)+)$/iu.test(value);
  const isPlain =
    !isRisky && !(inList && /[,[\]{}]/.test(value)) && stringify(value, { lineWidth: 0 }) === `${value}\n`;
  return isPlain ? value : JSON.stringify(value).replace(/[\x7f-\x9f\u2028\u2029\ufeff]/g, escapeUnicode);
}

/** Whether the new YAML reads as the old did, but for the changes. Anchors and flow maps can spoil that. */
function isExact(before: Properties, source: string, changes: ReadonlyMap<string, PropertyValue>): boolean {
  const after = tryProperties(source);
  if (!after) return false;
  const parents = [...changes.keys()].map((key) => `${key}.`);
  const isChanged = (name: string): boolean =>
    changes.has(name) || (name.includes(".") && parents.some((parent) => name.startsWith(parent)));
  const others = (properties: Properties): string =>
    JSON.stringify([...properties].filter(([name]) => !isChanged(name)));
  const isSet = ([key, value]: [string, PropertyValue]): boolean =>
    JSON.stringify(after.get(key)) ===
    JSON.stringify(value === null ? undefined : [value].flat().map(String).filter(Boolean));
  return others(before) === others(after) && [...changes].every(isSet);
}
