// What editors' plugins run or show as a picture: blocks of code, Templater's commands, inline queries and fields, and
// imports.

import { holdsAddress, isSourceKey } from "./addresses.js";
import { type Budget, type Source, toSource } from "./budget.js";
import { scanTags } from "./html.js";
import { isInertBlock, isShown } from "./languages.js";
import { findClosingBracket, scanImages } from "./links.js";
import { decodeEntities } from "./parser.js";

/** A line that could open or close a block of code, in any list, quote or footnote. */
export const FENCE = /^([ \t>*+\d.)-]*(?:\[\^[^\]\n]{1,99}\]:[ \t>*+\d.)-]*)?)(`{3,}(?=[^`\n]*$)|~{3,})(.*)/gm;
/** The commands of MathJax that take an address or CSS. */
const TEX = /\\(?:href|style|bbox|require|includegraphics|mmlToken|unicode)\b.*/g;

export function scanBlocks({ text, live, budget }: Source): string[] {
  return [...live.matchAll(FENCE)].flatMap(({ 0: line, 1: lead = "", 2: marks = "", 3: info = "", index }) => {
    if (isShown(info)) return [];
    // Only a fence right under the opening one ends the block for every parser.
    const closing = new RegExp(`^[ \\t>]{${lead.length}}${marks[0]}{${marks.length},}[ \\t]*$`, "gm");
    return checkBlock(info, budget.readUntil(text, index + line.length, closing), budget);
  });
}

/** The block, unless it is inert. Its indents are left out, so that it is the same in a list or a quote. */
export function checkBlock(info: string, code: string, budget: Budget): string[] {
  const holdsEmbed = (markup: string): boolean => scanEmbeds(toSource(markup, budget)).length > 0;
  if (isInertBlock(info.trim(), code, holdsEmbed)) return [];
  return [`\`\`\`${info.trim()}\n${code.replace(/^[ \t>]+/gm, "").trim()}`];
}

export function scanMaths({ text, live }: Source): string[] {
  return (live.includes("$$") ? text : live).match(TEX) ?? [];
}

/** Markdown Preview Enhanced fetches or runs the file that such a line names, also in a comment. */
export function scanImports({ live }: Source): string[] {
  return [...live.matchAll(/^[ \t>]*(?:<!--[ \t]*)?(@import[ \t]+["'].*)/gm)].map(([, line = ""]) => line);
}

/** Templater knows no Markdown. It reads the file, and for a dynamic command the text that is shown. */
export function scanTemplater(text: string): string[] {
  const shown = decodeEntities(text).replace(/\\(?=[<%>+*])/g, "");
  const commands = text.match(/<%.*?(?:%>|$)/gs) ?? [];
  return [...commands, ...(shown.match(/<%[-_]?\s*[*~]?\+.*?(?:%>|$)/gs) ?? [])];
}

/** Whether code is an inline query: Dataview's, of which none is `=` alone or starts with `==` or `=>`, or Meta Bind's. */
export function isQuery(code: string): boolean {
  return /^\s*(?:\$=|=(?![=>])|VIEW\[)\s*\S/.test(code);
}

/** Here `live` lacks only the code spans, whose closing backticks open nothing. */
export function scanQueries({ text, live, budget }: Source): string[] {
  return [...live.matchAll(/(?<!`)(`+)(?!`)(?=[\s>]{0,200}(?:\$?=|VIEW\[))/g)].flatMap(({ 1: ticks = "", index }) => {
    const closing = new RegExp(`(?<!\`)\`{${ticks.length}}(?!\`)`, "g");
    const read = budget.readUntil(text, index + ticks.length, closing);
    const code = read.replace(/^[\s>]+/, "");
    return isQuery(code) && index + ticks.length + read.length < text.length ? code.trim() : [];
  });
}

/** The inline fields that hold an address. Dataview reads them in code too, where `a::b` is taken for a name in a scope. */
export function scanFields({ text, live, budget }: Source): string[] {
  return [...(text.includes("::") ? text.matchAll(/^.*::.*/gm) : [])].flatMap(({ 0: line, index }) =>
    listFields(line, budget).flatMap(({ key, value, separator }) => {
      const embeds = scanEmbeds(toSource(value, budget)).filter(holdsAddress);
      const isScope = live[index + separator] !== ":" && /^(?:\w+(?![\w:])|\w+::|[<{*~])/.test(value);
      const isAddress = !isScope && !isSourceKey(key) && holdsAddress(decodeEntities(value));
      return isAddress ? `${key}:: ${value.trim()}` : embeds;
    }),
  );
}

/** A line's `[key:: value]` and `(key:: value)` or, if it has neither, the line as one `key:: value`. */
function listFields(line: string, budget: Budget): { key: string; value: string; separator: number }[] {
  const fields: ReturnType<typeof listFields> = [];
  const opening = /([[(])([^[\]()]*?)::/g;
  for (let found = opening.exec(line); found; found = opening.exec(line)) {
    const [, bracket = "", key = ""] = found;
    const start = opening.lastIndex;
    const end = findClosingBracket(line, start, bracket);
    budget.spend(end - start);
    if (end >= line.length) continue;
    fields.push({ key: key.trim(), value: line.slice(start, end), separator: start - 2 });
    opening.lastIndex = end;
  }
  if (fields.length > 0) return fields;
  const separator = line.indexOf("::");
  const key = line
    .slice(0, separator)
    .replace(/^[\s>*_+-]*(?:\[.\] )?[*_]*/, "")
    .replace(/[*_]{0,3}\s{0,9}$/, "");
  return [{ key, value: line.slice(separator + 2), separator }];
}

function scanEmbeds(source: Source): string[] {
  return [...scanTags(source), ...scanImages(source)];
}
