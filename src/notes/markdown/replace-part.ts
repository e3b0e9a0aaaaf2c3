import { Refusal } from "../../system/refusal.js";
import { checkClosed } from "./appending.js";
import { type Block, LIST_ITEM } from "./blocks.js";
import { findCompleteMark, fitsBoard, LANES_ONLY, marksComplete, toCards, withoutLimit } from "./cards.js";
import { divideDefinitions, joinDefinitions, listDefinitions, listLabels } from "./definitions.js";
import { findFrontMatter } from "./front-matter.js";
import { convertLineEndings, detectLineEnding, endLine, type Range, skipBlankEnd, splitLines } from "./lines.js";
import { headingKey } from "./links.js";
import { findOwnEnd, findPluginData, isBoard } from "./plugin-data.js";
import { findHeadingEnd, findPart, listSections, type Section } from "./sections.js";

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
  return splice(note, { start: head.length, end }, isBoard(note) ? fitToBoard(note, body) : body);
}

function replaceSection(note: string, given: string, section: string): string {
  const part = findPart(note, section);
  const text = isBoard(note) ? fitToBoard(note, given, part) : given;
  if ("id" in part) {
    const mark = new RegExp(String.raw`\^${part.id}\s*$`, "im");
    const standsAlone = /[\r\n]\^[\w-]+\s*$/.test(note.slice(part.start, part.end));
    if (!text.trim() || mark.test(text)) return splice(note, part, text);
    // An id after a closing fence would keep that from closing.
    const endsInFence = !part.isListItem && /(?:```|~~~)$/.test(text.trimEnd());
    const gap = standsAlone || endsInFence ? detectLineEnding(note).repeat(2) : " ";
    // An item's id ends its own line, above the items under it.
    const at = part.isListItem ? text.trimEnd().search(/[\r\n]|$/) : text.trimEnd().length;
    return splice(note, part, `${text.slice(0, at)}${gap}^${part.id}${text.slice(at)}`);
  }
  const hasData = findPluginData(text) < text.length;
  const end = skipBlankEnd(note, hasData ? part.end : findOwnEnd(note, part));
  const hasHeading = replacesHeading(text, part);
  const below = findHeadingEnd(note, part);
  const words = [...splitLines(note.slice(below, end))].find((line) => line.text.trim());
  const start = hasHeading ? part.start : below + (text.trim() && !/^[\r\n]/.test(text) ? (words?.start ?? 0) : 0);
  const range = { start, end: Math.max(start, end) };
  // The last section often holds the footnotes of all the others.
  const { inside, staying } = divideDefinitions(note, range);
  const [own, needed] = [new Set(listDefinitions(text).map(({ key }) => key)), new Set(staying)];
  const used = new Set(listLabels(text).map(({ key }) => key));
  const kept = inside.filter((one) => !own.has(one.key) && (needed.has(one) || used.has(one.key)));
  const footer = joinDefinitions(note, kept);
  const ending = detectLineEnding(note);
  const lines = footer ? endLine(text, ending) + ending + footer : text;
  // An underlined heading right below would swallow the last line.
  const isCrowded = lines && /^[^#\s]/.test(note.slice(range.end, range.end + 1));
  return splice(note, range, isCrowded ? endLine(lines, ending) + ending : lines);
}

function replacesHeading(text: string, { level, title }: Section): boolean {
  const [first] = listSections(text.trimStart());
  return first?.start === 0 && (first.level <= level || headingKey(first.title) === headingKey(title));
}

/** New text for a board's body or a part of it. What the plugin would drop becomes cards, and a lane keeps its `**Complete**`. */
function fitToBoard(note: string, text: string, part?: Section | Block): string {
  const ending = detectLineEnding(note);
  const head = note.slice(0, findFrontMatter(note)?.bodyStart ?? 0);
  const end = findOwnEnd(head + text, { start: head.length, end: head.length + text.length }) - head.length;
  const old = listSections(note).map(({ title, start }, index, all) => ({
    key: headingKey(withoutLimit(title)),
    start,
    mark: findCompleteMark(note.slice(start, all[index + 1]?.start)),
  }));
  const own = part && old.findLast(({ start }) => start <= part.start);
  const lanes = listSections(text.slice(0, end));
  const lead = text.slice(0, lanes[0]?.start ?? end);
  if (!own && (!fitsBoard(lead) || LIST_ITEM.test(lead.trimStart())))
    throw new Refusal(`${LANES_ONLY} Start the text with a lane's heading, or name a lane in section.`);
  const fit = (lines: string, mark: string | undefined): string => {
    const cards = toCards(lines, mark !== undefined || marksComplete(lines));
    return !mark || marksComplete(lines) ? cards : cards.replace(/^(?:\r\n?|\n)?/, (gap) => gap + mark + ending);
  };
  const isLane = part && "level" in part;
  const hasHeading = isLane && replacesHeading(text, part);
  const fitted = lanes.map((lane, index) => {
    const key = headingKey(withoutLimit(lane.title));
    const before = old.find((one) => one.key === key) ?? (hasHeading && index === 0 ? own : undefined);
    const below = findHeadingEnd(text, lane);
    const cards = fit(text.slice(below, lanes[index + 1]?.start ?? end), before?.mark);
    return endLine(text.slice(lane.start, below), ending) + cards;
  });
  const first = isLane && !hasHeading ? fit(lead, own?.mark) : toCards(lead, own?.mark !== undefined);
  return first + fitted.join("") + text.slice(end);
}

/** The new text stands on lines of its own. */
function splice(note: string, { start, end }: Range, text: string): string {
  const ending = detectLineEnding(note);
  const before = note.slice(0, start);
  const lead = endLine(before, ending).slice(start);
  checkClosed(note, { start, end, text: lead + text });
  const isOpenEnded = end === note.length && end > start && !/[\r\n]$/.test(note);
  return text
    ? before + lead + (isOpenEnded ? text : endLine(text, ending)) + note.slice(end)
    : before + note.slice(end);
}
