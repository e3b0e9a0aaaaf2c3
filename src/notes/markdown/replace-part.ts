import { Refusal } from "../../system/refusal.js";
import { divideDefinitions, listDefinitions, listLabels } from "./definitions.js";
import { findFrontMatter } from "./front-matter.js";
import { convertLineEndings, detectLineEnding, endLine, type Range, skipBlankEnd, splitLines } from "./lines.js";
import { findOwnEnd, findPluginData } from "./plugin-data.js";
import { headingKey } from "./rename.js";
import { findHeadingEnd, findPart, listSections } from "./sections.js";

/** Puts new text in the place of a note's body, a section or a block. What it does not spell out of their frame stays. */
export function replacePart(note: string, given: string, section: string | undefined): string {
  const text = convertLineEndings(given.replace(/^\ufeff+/, ""), detectLineEnding(note));
  return section ? replaceSection(note, text, section) : replaceBody(note, text);
}

function replaceBody(note: string, text: string): string {
  const [head, own] = [note, text].map((one) => one.slice(0, findFrontMatter(one)?.bodyStart ?? 0)) as [string, string];
  if (head && own && convertLineEndings(head, "\n").trim() !== convertLineEndings(own, "\n").trim())
    throw new Refusal(
      "text replaces only the body, so it cannot have other front matter. Give those values in properties.",
    );
  const body = head ? text.slice(own.length) : text;
  const hasData = findPluginData(head + body) < head.length + body.length;
  const data = hasData ? note.length : findPluginData(note);
  const end = data < note.length ? Math.max(skipBlankEnd(note, data), head.length) : data;
  return splice(note, { start: head.length, end }, body);
}

function replaceSection(note: string, text: string, section: string): string {
  const part = findPart(note, section);
  if ("id" in part) {
    const mark = new RegExp(String.raw`\^${part.id}\s*$`, "im");
    const standsAlone = /[\r\n]\^[\w-]+\s*$/.test(note.slice(part.start, part.end));
    if (!text.trim() || mark.test(text)) return splice(note, part, text);
    const gap = standsAlone ? detectLineEnding(note).repeat(2) : " ";
    // An item's id ends its own line, above the items under it.
    const at = part.isListItem ? text.trimEnd().search(/[\r\n]|$/) : text.trimEnd().length;
    return splice(note, part, `${text.slice(0, at)}${gap}^${part.id}${text.slice(at)}`);
  }
  const hasData = findPluginData(text) < text.length;
  const end = skipBlankEnd(note, hasData ? part.end : findOwnEnd(note, part));
  const [first] = listSections(text.trimStart());
  const hasHeading =
    first?.start === 0 && (first.level <= part.level || headingKey(first.title) === headingKey(part.title));
  const below = findHeadingEnd(note, part);
  const words = [...splitLines(note.slice(below, end))].find((line) => line.text.trim());
  const start = hasHeading ? part.start : below + (text.trim() && !/^[\r\n]/.test(text) ? (words?.start ?? 0) : 0);
  const range = { start, end: Math.max(start, end) };
  // The last section often holds the footnotes of all the others.
  const { inside, staying } = divideDefinitions(note, range);
  const [own, needed] = [new Set(listDefinitions(text).map(({ key }) => key)), new Set(staying)];
  const used = new Set(listLabels(text).map(({ key }) => key));
  const kept = inside.filter((one) => !own.has(one.key) && (needed.has(one) || used.has(one.key)));
  const footer = kept.map((one) => note.slice(one.start, one.end)).join("");
  const ending = detectLineEnding(note);
  const lines = footer ? endLine(text, ending) + ending + footer : text;
  // An underlined heading right below would swallow the last line.
  const isCrowded = lines && /^[^#\s]/.test(note.slice(range.end, range.end + 1));
  return splice(note, range, isCrowded ? endLine(lines, ending) + ending : lines);
}

/** The new text stands on lines of its own. */
function splice(note: string, { start, end }: Range, text: string): string {
  const ending = detectLineEnding(note);
  const before = note.slice(0, start);
  const isOpenEnded = end === note.length && end > start && !/[\r\n]$/.test(note);
  return text
    ? endLine(before, ending) + (isOpenEnded ? text : endLine(text, ending)) + note.slice(end)
    : before + note.slice(end);
}
