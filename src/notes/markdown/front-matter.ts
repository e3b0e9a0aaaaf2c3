import { type Document, isAlias, isMap, isScalar, isSeq, type Pair, type ParsedNode, parseDocument, visit } from "yaml";
import { attempt } from "../../system/error.js";
import { LIMITS } from "../limits.js";
import { convertLineEndings, splitLines } from "./lines.js";

/** Every value is the text as written: `01234` and `2026-04-05` are never converted. Nested keys are `a.b`. */
export type Properties = Map<string, string[]>;

export interface FrontMatter {
  /** The YAML lies between `start` and `end`. */
  readonly start: number;
  readonly end: number;
  readonly bodyStart: number;
}

export class YamlError extends Error {
  /** `offset` is into the YAML. */
  constructor(
    message: string,
    readonly offset = 0,
  ) {
    super(message);
  }
}

export function findFrontMatter(text: string): FrontMatter | undefined {
  const start = /^---[ \t]*(?:\r\n?|\n)/.exec(text)?.[0].length;
  if (!start) return undefined;
  const closing = /[\r\n](?:---|\.\.\.)[ \t]*(?:\r\n?|\n|$)/g;
  closing.lastIndex = start - 1;
  const found = closing.exec(text);
  return found ? { start, end: found.index + 1, bodyStart: closing.lastIndex } : undefined;
}

export function parseYaml(source: string): Document.Parsed {
  if (source.length > LIMITS.frontMatterLength)
    throw new YamlError(`it is longer than ${LIMITS.frontMatterLength} characters`);
  // The parser recurses, and takes seconds to run out of stack.
  const deep = /(?:[[{?-][ \t]*){200}/.exec(source.replace(/-{2,}/g, (run) => "=".repeat(run.length)));
  if (deep) throw new YamlError(TOO_DEEP, deep.index);
  const options = { schema: "failsafe", uniqueKeys: false, prettyErrors: false, logLevel: "silent" } as const;
  const document = withoutStacks(() => parseDocument(source.replace(/\r(?!\n)/g, "\n"), options));
  const [error] = document.errors;
  if (error) throw new YamlError(error.message, error.pos[0]);
  if (document.contents && !isMap(document.contents)) throw new YamlError("it is not a list of `key: value` lines");
  return document;
}

/** The parser makes an Error for each fault, and thousands of stack traces take seconds. */
function withoutStacks<T>(action: () => T): T {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return action();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

const TOO_DEEP = `it is nested deeper than ${LIMITS.frontMatterDepth} levels`;

export function collectProperties(document: Document.Parsed, source: string): Properties {
  const properties: Properties = new Map();
  const targets = aliasTargets(document);
  let count = 0;
  let length = 0;
  const collect = (node: unknown, key: string, depth: number): void => {
    if (depth > LIMITS.frontMatterDepth) throw new YamlError(TOO_DEEP);
    length += key.length + (isScalar(node) ? String(node.value).length : 0);
    if (++count > LIMITS.frontMatterValues || length > 8 * LIMITS.frontMatterLength)
      throw new YamlError(`it expands to more than ${LIMITS.frontMatterValues} values, or to too much text`);
    const values = properties.get(key) ?? [];
    if (depth > 0) properties.set(key, values);
    if (isAlias(node)) {
      if (!targets.get(node)) throw new YamlError(`*${node.source} has no anchor`, node.range?.[0]);
      collect(targets.get(node), key, depth + 1);
    } else if (isScalar(node)) {
      if (node.value) values.push(String(node.value));
    } else if ((isMap(node) || isSeq(node)) && depth > 0 && isPlaceholder(source.slice(...getRange(node)))) {
      values.push(source.slice(...getRange(node)));
    } else if (isSeq(node)) {
      for (const item of node.items) collect(item, key, depth + 1);
    } else if (isMap(node)) {
      const seen = new Set<string>();
      for (const pair of node.items) {
        if (!isScalar(pair.key)) continue;
        const name = String(pair.key.value);
        if (seen.has(name)) throw new YamlError(`the key ${name.slice(0, 50)} is there twice`, pair.key.range?.[0]);
        seen.add(name);
        collect(pair.value, depth > 0 ? `${key}.${name}` : name, depth + 1);
      }
    }
  };
  collect(document.contents, "", 0);
  return properties;
}

function getRange({ range }: { range?: readonly number[] | null }): [number, number] {
  return [range?.[0] ?? 0, range?.[1] ?? 0];
}

/** YAML reads an unquoted `{{date}}` or `[[Ann]]` as nested collections; the writer meant the text. */
export function isPlaceholder(source: string): boolean {
  return /^\{\{[^{}]*\}\}$|^\[\[[^[\]]*\]\]$/.test(source);
}

function aliasTargets(document: Document.Parsed): Map<unknown, unknown> {
  const anchors = new Map<string, unknown>();
  const targets = new Map<unknown, unknown>();
  visit(document, {
    Node(_key, node, path) {
      if (path.length > 2 * LIMITS.frontMatterDepth + 2) throw new YamlError(TOO_DEEP, node.range?.[0]);
      if (isAlias(node)) targets.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  return targets;
}

const SIMPLE_LINE =
  /^(?:([A-Za-z_][\w-]{0,99}):|( *)-)(?: +(?:"([^"\\]*)"|'([^']*)'|\[([^\]]*)\]|([\p{L}\p{N}/(].*)))?$/u;
/** Apart from the line's pattern, since each Unicode class takes a millisecond to compile, and many notes have no such list. */
const LISTED_WORD = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_/-]*$/u;

/** Reads the plain `key: value` and `- item` lines that most notes have, far sooner than the parser does. */
export function parseSimpleProperties(source: string): Properties | undefined {
  if (source.length > LIMITS.frontMatterLength || /[^\P{Cc}\r\n]|[\u2028\u2029\ufeff]/u.test(source)) return undefined;
  const properties: Properties = new Map();
  let list: { values: string[]; indent?: string } | undefined;
  let count = 0;
  for (const { text } of splitLines(source)) {
    if (text === "") continue;
    const match = SIMPLE_LINE.exec(text);
    if (!match) return undefined;
    const [, key, indent, doubleQuoted, singleQuoted, words, plain] = match;
    if (plain && /: | #|[: ]$/.test(plain)) return undefined;
    const value = doubleQuoted ?? singleQuoted ?? words ?? plain;
    const values = words?.split(", ") ?? (value ? [value] : []);
    if (words !== undefined && !values.every((word) => LISTED_WORD.test(word))) return undefined;
    if (key === undefined) {
      if (!list || indent !== (list.indent ?? indent)) return undefined;
      list.indent = indent;
      list.values.push(...values);
    } else {
      if (properties.has(key)) return undefined;
      properties.set(key, values);
      list = value === undefined ? { values } : undefined;
    }
    count += 1 + values.length;
  }
  // Near a limit, the parser decides.
  const longestKey = [...properties.keys()].reduce((most, key) => Math.max(most, key.length), 0);
  return count < LIMITS.frontMatterValues && count * longestKey < 7 * LIMITS.frontMatterLength ? properties : undefined;
}

/** Never fails: of broken YAML it gives the properties that can be read by themselves. */
export function readProperties(source: string): { properties: Properties; broken: boolean } {
  const whole = tryProperties(source);
  if (whole) return { properties: whole, broken: false };
  const parts = convertLineEndings(source.slice(0, 10_000), "\n").split(/\n(?=[^\s#-])/, 100);
  return { properties: new Map(parts.flatMap((part) => [...(tryProperties(part) ?? [])])), broken: true };
}

/** Undefined if the YAML is broken. */
export function tryProperties(source: string): Properties | undefined {
  try {
    return parseSimpleProperties(source) ?? collectProperties(parseYaml(source), source);
  } catch (error) {
    if (error instanceof YamlError || error instanceof RangeError) return undefined;
    throw error;
  }
}

/** The values under these keys, in any case. */
export function getValues(properties: Properties, ...keys: string[]): string[] {
  return [...properties].flatMap(([key, values]) => (keys.includes(key.toLowerCase()) ? values : []));
}

/** The top-level properties, with the offset of their YAML. None if it is broken. */
export function listPairs(text: string): { key: string; pair: Pair<ParsedNode, ParsedNode | null>; offset: number }[] {
  const block = findFrontMatter(text);
  const contents = block && attempt(() => parseYaml(text.slice(block.start, block.end)).contents);
  if (!block || !isMap<ParsedNode, ParsedNode | null>(contents)) return [];
  return contents.items.flatMap((pair) =>
    isScalar(pair.key) ? { key: String(pair.key.value), pair, offset: block.start } : [],
  );
}
