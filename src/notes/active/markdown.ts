// What an editor would fetch or run in a note. A CommonMark parser finds it, and beside that each mark that could open
// something is read where it stands, since editors differ from CommonMark. Only the code samples are passed over.

import type { Token } from "markdown-it/index.js";
import { sha256 } from "../../system/data.js";
import { LIMITS } from "../limits.js";
import { findFrontMatter } from "../markdown/front-matter.js";
import { applySplices } from "../markdown/lines.js";
import { isLocal, isPlainLink } from "./addresses.js";
import { Budget, type Source, TooIntricate, toSource } from "./budget.js";
import { scanHtml, scanTags } from "./html.js";
import { scanImages, scanLinks } from "./links.js";
import { loadParser } from "./parser.js";
import {
  checkBlock,
  isQuery,
  scanBlocks,
  scanFields,
  scanImports,
  scanMaths,
  scanQueries,
  scanTemplater,
} from "./plugins.js";
import { scanProperties } from "./properties.js";
import { findSamples, type Offsets } from "./samples.js";

/** Text with none of these is prose to every parser. */
const MARKS = /[<`\\&]|~~~|!\[|\][(:]|::|@import|^[ \t>*+\d.)-]*(?:\$?=|VIEW\[)/m;
/** Front matter with one of these could change how its body reads, in an editor that takes it for Markdown. */
const REACHES_BODY = /[<`]|~~~|%%|\$\$|!\[|\]:/;
const COMMENT = /%%.*?(?:%%|$)|<!--.*?(?:-->|$)/gs;
/**
 * What every editor would fetch or run is listed a second time, behind this mark. So to take the comment or the
 * backslash from around something adds to the list, although some editor might have fetched it before.
 */
const SURE = "\0";
const MAX_REMEMBERED = 20_000;

/** By the hash of the text, since a draft's notes are looked at again for each round of its review. */
const remembered = new Map<string, readonly string[] | undefined>();

/** Entries of `listActive` as a person is shown them. */
export function toShown(found: readonly string[]): string[] {
  return [...new Set(found.map((one) => (one.startsWith(SURE) ? one.slice(SURE.length) : one)))];
}

/** All that is not inert in a note. Undefined if it is too long or too intricate to tell. */
export function listActive(note: string): string[] | undefined {
  const { head, yaml, body } = split(note);
  const inBody = REACHES_BODY.test(head) ? scanOnce(head + body, head.length) : scanOnce(body, 0);
  const inHead = listActiveProperties(yaml);
  return inBody && inHead && [...new Set([...inHead, ...inBody])];
}

/** Like `listActive` for two versions of a note, but a body that is the same in both is not looked at. */
export function listActiveInBoth(before: string, after: string): [() => string[] | undefined, string[] | undefined] {
  const [old, now] = [split(before), split(after)];
  if (old.body !== now.body || REACHES_BODY.test(old.head + now.head))
    return [() => listActive(before), listActive(after)];
  return [() => listActiveProperties(old.yaml), listActiveProperties(now.yaml)];
}

function split(note: string): { head: string; yaml: string; body: string } {
  // To a pattern, the two Unicode separators would end a line. To Markdown they are white space within one.
  const text = note
    .replace(/^\ufeff+/, "")
    .replace(/\r\n?/g, "\n")
    .replace(/[\u2028\u2029]/g, "\u00a0");
  const { start = 0, end = 0, bodyStart = 0 } = findFrontMatter(text) ?? {};
  return { head: text.slice(0, bodyStart), yaml: text.slice(start, end), body: text.slice(bodyStart) };
}

function listActiveProperties(yaml: string): string[] | undefined {
  return withBudget(yaml, (budget) =>
    scanProperties(yaml, (value) => (MARKS.test(value) ? scan(value, 0, budget) : [])),
  );
}

function scanOnce(text: string, bodyStart: number): readonly string[] | undefined {
  if (!MARKS.test(text)) return [];
  const key = `${bodyStart} ${sha256(text)}`;
  if (!remembered.has(key)) {
    if (remembered.size >= MAX_REMEMBERED) remembered.clear();
    // The copy lets go of the note's text, which V8 would keep alive behind each slice of it.
    remembered.set(key, structuredClone(withBudget(text, (budget) => scan(text, bodyStart, budget))));
  }
  return remembered.get(key);
}

function withBudget(text: string, read: (budget: Budget) => string[]): string[] | undefined {
  try {
    return text.length > LIMITS.checkedLength ? undefined : read(new Budget(text.length));
  } catch (error) {
    if (error instanceof TooIntricate) return undefined;
    throw error;
  }
}

/** With a `bodyStart`, the text may be read with its front matter or without, and nothing in it counts as a sample. */
function scan(text: string, bodyStart: number, budget: Budget): string[] {
  const { active, tokens } = parse(text, budget);
  const { blocks = [], spans = [] } = bodyStart > 0 ? {} : findSamples(text, tokens);
  const source = { ...toSource(text, budget), live: blot(text, [...blocks, ...spans]) };
  const scanners: ((source: Source) => string[])[] = [
    scanImages,
    scanTags,
    scanLinks,
    scanBlocks,
    scanFields,
    scanMaths,
    scanImports,
  ];
  const body = text.slice(bodyStart);
  const inBody = bodyStart > 0 ? parse(body, budget).active : active;
  const parsed = new Set(inBody);
  const uncommented = body.replace(COMMENT, "");
  return [
    ...active,
    ...inBody,
    ...(uncommented === body ? inBody : parse(uncommented, budget).active)
      .filter((found) => parsed.has(found))
      .map((found) => SURE + found),
    ...scanners.flatMap((scanner) => scanner(source)),
    ...scanQueries({ ...source, live: blot(text, spans) }),
    ...scanTemplater(text),
  ];
}

function parse(text: string, budget: Budget): { active: string[]; tokens: Token[] } {
  const tokens = loadParser().parse(text, {});
  const active = tokens.flatMap((block) => {
    const after = (): string => text.split("\n").slice(block.map?.[1]).join("\n");
    return [block, ...(block.children ?? [])].flatMap((token) => check(token, after, budget));
  });
  return { active, tokens };
}

function check(token: Token, after: () => string, budget: Budget): string[] {
  const { type, content, info } = token;
  const address = token.attrGet(type === "image" ? "src" : "href") ?? "";
  if (type === "image") return isLocal(address) ? [] : [address];
  if (type === "link_open") return isPlainLink(address) ? [] : [address];
  if (type === "html_block" || type === "html_inline") return scanHtml(content, after, budget);
  if (type !== "fence" && type !== "code_block" && type !== "code_inline") return [];
  // Dataview takes a whole block for an inline query too.
  return [...(isQuery(content) ? [content.trim()] : []), ...checkBlock(info, content, budget)];
}

function blot(text: string, ranges: readonly Offsets[]): string {
  const splices = ranges.map(([start, end]) => ({ start, end, text: text.slice(start, end).replace(/[^\n]/g, "\0") }));
  return applySplices(text, splices);
}
