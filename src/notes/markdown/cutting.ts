// Takes a section, a block, a list item or the whole body out of a note.

import { Refusal } from "../../system/refusal.js";
import { listed, quoted } from "../../system/visible.js";
import { findItemEnd, LIST_ITEM, splitMasked } from "./blocks.js";
import { divideDefinitions, joinDefinitions } from "./definitions.js";
import { findFrontMatter } from "./front-matter.js";
import {
  applySplices,
  detectLineEnding,
  endLine,
  followsBlankLine,
  type Range,
  skipBlankEnd,
  splitLines,
  startsIn,
} from "./lines.js";
import { pathKey } from "./links.js";
import { foldLookalikes } from "./lookalikes.js";
import { findOwnEnd, findPluginData, isBoard } from "./plugin-data.js";
import { findHeadingEnd, findPart, findSection, listSections, NoSuchHeading } from "./sections.js";

/** What `wanted` names, or else the body. A plugin's data is never part of it. */
export function findMovable(text: string, wanted: string | undefined): Range {
  const data = findPluginData(text);
  if (wanted === undefined) return { start: findFrontMatter(text)?.bodyStart ?? 0, end: data };
  let part: Range | undefined;
  try {
    part = findPart(text, wanted);
  } catch (error) {
    part = error instanceof NoSuchHeading ? findItem(text, wanted) : undefined;
    if (!part)
      throw error instanceof NoSuchHeading ? error.withAdvice("Name one, or give a list item's whole text.") : error;
  }
  if (part.start >= data) throw new Refusal(`${quoted(wanted)} is part of a plugin's data. Name another section.`);
  return { start: part.start, end: findOwnEnd(text, part) };
}

/** The list item with this text, or `Heading > text`. A card is also found by a part of it, as it may end in dates and tags. */
function findItem(text: string, wanted: string): Range | undefined {
  const toKey = (line: string): string =>
    pathKey(foldLookalikes(line).text)
      .replace(LIST_ITEM, "")
      .trim()
      .replace(/^\[.\] | \^[\w-]+$/g, "")
      .trim();
  const lines = splitMasked(text);
  const items = lines.flatMap(({ text: line, start }, index) => {
    const marks = /^(?:[ \t]*>)*/.exec(line)?.[0].length ?? 0;
    const written = text.slice(start + marks, start + line.length);
    return LIST_ITEM.test(line.slice(marks)) ? { index, start, written, isQuoted: marks > 0 } : [];
  });
  const search = (words: string, range: Range): typeof items => {
    const [key, within] = [toKey(words), items.filter((item) => startsIn(range, item))];
    const same = key ? within.filter(({ written }) => toKey(written) === key) : [];
    if (same.length > 0 || !key || !isBoard(text)) return same;
    return within.filter(({ written }) => /^\S/.test(written) && toKey(written).includes(key));
  };
  const split = wanted.lastIndexOf(" > ");
  let found = search(wanted, { start: 0, end: text.length });
  if (found.length === 0 && split > 0)
    found = search(wanted.slice(split + 3), findSection(text, wanted.slice(0, split)));
  if (found.length > 0 && found.every(({ isQuoted }) => isQuoted))
    throw new Refusal(
      `${quoted(wanted)} is in a quote or a callout, which moves only as a whole. Name its heading or ^block, or use append_note and edit_note.`,
    );
  found = found.filter(({ isQuoted }) => !isQuoted);
  const [only, other] = found;
  if (other) {
    const some = listed(
      found.map(({ written }) => quoted(written.trim())),
      5,
    );
    throw new Refusal(
      `${found.length} items match ${quoted(wanted)}: ${some}. Give more of its text, or Heading > text.`,
    );
  }
  return only && { start: only.start, end: lines[findItemEnd(lines, only.index)]?.next ?? only.start };
}

/** The note without the range, and the range as a text that can stand alone. Footnotes and definitions go where they are used. */
export function cut(text: string, range: Range, staysInNote: boolean): { rest: string; piece: string } {
  const ending = detectLineEnding(text);
  const { inside = [], outside = [], going = [], staying = [] } = staysInNote ? {} : divideDefinitions(text, range);
  const [goes, stays] = [new Set(going), new Set(staying)];
  const omitted = inside
    .filter((one) => !goes.has(one))
    .map(({ start, end }) => ({ start: start - range.start, end: end - range.start, text: "" }));
  const own = dedent(applySplices(text.slice(range.start, range.end), omitted));
  const brought = joinDefinitions(
    text,
    outside.filter((one) => goes.has(one)),
  );
  const kept = joinDefinitions(
    text,
    inside.filter((one) => stays.has(one)),
  );

  const isAfterGap = range.start === 0 || followsBlankLine(text, range.start);
  const gap =
    isAfterGap && !isBoard(text) ? (/^(?:\r\n?|\n)/.exec(text.slice(range.end, range.end + 2))?.[0].length ?? 0) : 0;
  // Blank lines that end the range keep its neighbours apart, unless some stand before it too.
  const end = isAfterGap && !kept ? range.end + gap : Math.max(skipBlankEnd(text, range.end), range.start);
  const leaving = outside.filter((one) => !stays.has(one)).map((one) => ({ ...one, text: "" }));
  const rest = applySplices(text, [
    { start: range.start, end, text: kept && (isAfterGap ? "" : ending) + kept },
    ...leaving,
  ]);
  const isEndCut = [range, ...leaving].some((one) => one.end === text.length);
  const piece = endLine(own.slice(0, skipBlankEnd(own, own.length)), ending);
  return {
    rest: isEndCut ? rest.slice(0, skipBlankEnd(rest, rest.length)) : rest,
    piece: brought ? piece + ending + brought : piece,
  };
}

/** Without blank lines at its start. A nested list item becomes one of the first level. */
function dedent(text: string): string {
  const first = [...splitLines(text)].find((line) => line.text.trim());
  const lines = text.slice(first?.start ?? text.length);
  const indent = first && LIST_ITEM.test(first.text) ? /^[ \t]*/.exec(lines)?.[0] : "";
  return indent
    ? lines.replace(/[^\r\n]+/g, (line) => (line.startsWith(indent) ? line.slice(indent.length) : line))
    : lines;
}

/** The text with its highest headings at this level, and the others below them as they were. */
export function shiftHeadings(text: string, level: number): string {
  const sections = listSections(text);
  const shift = level - sections.reduce((least, one) => Math.min(least, one.level), 6);
  if (shift === 0) return text;
  const splices = sections.map((section) => {
    if (section.level + shift > 6)
      throw new Refusal(`${quoted(section.title)} would be more than six levels deep there. Choose a higher heading.`);
    const line = `${"#".repeat(section.level + shift)} ${section.title}${detectLineEnding(text)}`;
    return { start: section.start, end: findHeadingEnd(text, section), text: line };
  });
  return applySplices(text, splices);
}
