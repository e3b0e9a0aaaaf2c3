// Where added text goes in a note, and what must stand between it and its neighbours.

import { distance } from "fastest-levenshtein";
import { Refusal } from "../../system/refusal.js";
import { quoted } from "../../system/visible.js";
import { LIST_ITEM, TABLE_RULE } from "./blocks.js";
import { marksComplete, toCards, withoutLimit } from "./cards.js";
import { DEFINITION, listDefinitions, wouldAbsorb } from "./definitions.js";
import { findFrontMatter } from "./front-matter.js";
import {
  applySplices,
  convertLineEndings,
  detectLineEnding,
  endLine,
  followsBlankLine,
  lineStart,
  type Range,
  type Splice,
  skipBlankEnd,
  startsIn,
} from "./lines.js";
import { headingKey } from "./links.js";
import { findOwnEnd, isBoard } from "./plugin-data.js";
import { leavesOpen, maskCode } from "./prose.js";
import { findPart, findSection, listSections, NoSuchHeading, type Section } from "./sections.js";

/** Adds lines at the end of the note, or after the last line of text in a section or a block. */
export function appendText(text: string, addition: string, section?: string): string {
  const lane = findLane(text, section);
  const lines = lane === undefined ? addition : toCards(addition, marksComplete(lane));
  const insertion = placeText(text, lines, section);
  if (text.slice(insertion.end).trim()) checkClosed(text, insertion);
  return applySplices(text, [insertion]);
}

/** Refuses new text that would turn what follows it into code, a comment or math. */
export function checkClosed(note: string, { start, end, text }: Splice): void {
  const below = note.slice(end);
  if (leavesOpen(note.slice(0, start) + text, below) && !leavesOpen(note.slice(0, end), below))
    throw new Refusal(
      "The text has a code block, a comment or a formula that is never closed, and would take in all below it. Close it, and try again.",
    );
}

/** The text of the lane that an addition would go to, if the note is a board. */
export function findLane(text: string, section: string | undefined): string | undefined {
  if (!isBoard(text)) return undefined;
  const end = findOwnEnd(text, section ? findPart(text, section) : { start: 0, end: text.length });
  const lane = listSections(text).findLast(({ start }) => start < end);
  return lane && text.slice(lane.start, end);
}

/** The insertion that appends lines. With `isBlock` they never continue a paragraph. */
export function placeText(text: string, addition: string, section?: string, isBlock = false): Splice {
  const ending = detectLineEnding(text);
  const part = section ? findPart(text, section) : undefined;
  const range = part ?? { start: findFrontMatter(text)?.bodyStart ?? 0, end: text.length };
  const end = part && "id" in part ? part.end : skipFooter(text, range, addition);
  const at = part || end < text.length ? skipBlankEnd(text, end) : end;
  const lines = convertLineEndings(endLine(addition), ending);
  const aboveId = findEndAboveId(text.slice(0, at), addition, isBlock);
  if (aboveId !== undefined) return { start: aboveId, end: aboveId, text: lines };
  const lead = at === 0 || /[\r\n]/.test(text.charAt(at - 1)) ? "" : ending;
  const above = readLastBlock(text.slice(0, at), isBoard(text));
  // A block keeps its id only while that stands at its end.
  const isAfterId = part && "id" in part && !(part.isListItem && LIST_ITEM.test(addition));
  const isEmptyLane = isBoard(text) && /^#{1,6}\s/.test(above.at(-1) ?? "");
  const isApart = isAfterId || isEmptyLane || needsGap(above, addition, isBlock);
  const below = text.slice(at, at + 1000);
  // An underlined heading right below would swallow the new line.
  const isCrowded =
    isAfterId || isBlock || end < range.end
      ? /^[ \t]*\S/.test(below)
      : /^ {0,3}[^#\s].*(?:\r\n?|\n) {0,3}[=-]/.test(below);
  const staysInList = LIST_ITEM.test(addition) && LIST_ITEM.test(below) && !isAfterId;
  return {
    start: at,
    end: at,
    text: lead + (isApart ? ending : "") + lines + (isCrowded && !staysInList ? ending : ""),
  };
}

/** If the text ends in a table, a quote or a list with its id on a line below, and all of the addition continues that: where it ends. */
function findEndAboveId(text: string, addition: string, isBlock: boolean): number | undefined {
  const words = text.trimEnd();
  const idStart = lineStart(words, words.length);
  if (!/^\^[\w-]+$/.test(words.slice(idStart))) return undefined;
  const end = skipBlankEnd(text, idStart);
  const above = readLastBlock(text.slice(0, end), false);
  const lines = addition.trimEnd().split(/\r\n?|\n/);
  const isAll = (test: (line: string) => boolean): boolean => lines.every(test);
  const continues =
    (above.some((line) => TABLE_RULE.test(line)) && isAll((line) => line.includes("|"))) ||
    (above[0]?.startsWith(">") && isAll((line) => line.startsWith(">"))) ||
    // With no blank line between, the id is the last item's own.
    (end < idStart && LIST_ITEM.test(above[0] ?? "") && isAll((line) => LIST_ITEM.test(line) || /^[ \t]/.test(line)));
  return continues && !needsGap(above, addition, isBlock) ? end : undefined;
}

/** Where the range ends without what people keep last: a plugin's data, comments that stand apart, and footnotes. */
function skipFooter(text: string, range: Range, addition: string): number {
  let end = findOwnEnd(text, range);
  const [first = ""] = addition.trimStart().split(/[\r\n]/, 1);
  if (DEFINITION.test(first) || first.startsWith("%%")) return end;
  const footers = [...listDefinitions(text), ...(range.end === text.length ? listLoneComments(text) : [])];
  for (const footer of footers.sort((a, b) => b.start - a.start)) {
    if (footer.start <= range.start || footer.start >= end) continue;
    if (text.slice(footer.end, end).trim()) break;
    end = footer.start;
  }
  return end;
}

/** The `%%` comments after a blank line. One such as `%% End Waypoint %%` closes a stretch that a plugin rewrites. */
function listLoneComments(text: string): Range[] {
  if (!text.includes("%%")) return [];
  return [...maskCode(text).matchAll(/%%.*?%%/gs)].flatMap(({ 0: comment, index }) =>
    followsBlankLine(text, index) && !/^%%\s*end\b/i.test(comment) ? { start: index, end: index + comment.length } : [],
  );
}

/** The lines since the last blank one or heading, which is among them. None if the text ends with a blank line. */
function readLastBlock(text: string, isOnBoard: boolean): string[] {
  const start = findFrontMatter(text)?.bodyStart ?? 0;
  const lines = convertLineEndings(maskCode(text).slice(start), "\n").replace(/\n$/, "").split("\n");
  const last = lines.findLastIndex((line) => !line.trim() || /^#{1,6}\s/.test(line));
  const block = lines.slice(lines[last]?.trim() ? last : last + 1);
  // The plugin writes a lane's first card right under this mark.
  return isOnBoard && marksComplete(block.at(-1) ?? "") ? [] : block;
}

/** Whether the addition needs a blank line, lest it become part of the block above or change what that is. */
function needsGap(above: readonly string[], addition: string, isBlock: boolean): boolean {
  const [first = "", second = ""] = addition.split(/\r\n?|\n/, 2);
  const last = above.at(-1);
  if (last === undefined || !first.trim()) return false;
  const isTable = first.includes("|") && TABLE_RULE.test(second);
  const isInList = above.some((line) => LIST_ITEM.test(line)) || /^[ \t]/.test(above[0] ?? "");
  if (isInList && (LIST_ITEM.test(first) || /^[ \t]/.test(first))) return false;
  if (isBlock || isInList || isTable) return true;
  if (/^ {0,3}#{1,6}\s/.test(last)) return false;
  if (above.some((line) => /^ {0,3}>/.test(line))) return !/^ {0,3}>(?!\s*\[!)/.test(first);
  if (above.some((line) => TABLE_RULE.test(line)))
    return last.trimStart().startsWith("|") ? !first.trimStart().startsWith("|") : !first.includes("|");
  if (DEFINITION.test(first)) return !DEFINITION.test(last) || wouldAbsorb(last, first);
  const isClosed =
    /(?<!\S)\^[\w-]+\s*$/.test(last) || above.some((line) => DEFINITION.test(line) || /^<\/?[a-z]+[\s>]/i.test(line));
  return isClosed || /^ {0,3}(?:=+|-{2,})\s*$/.test(first);
}

/** The note with this section. One that it lacks is added last, or last under the parent that `Team > People` names. */
export function ensureSection(text: string, wanted: string): string {
  try {
    findPart(text, wanted);
    return text;
  } catch (error) {
    if (!(error instanceof NoSuchHeading)) throw error;
    const steps = wanted.split(/\s>\s/);
    const [, marks, title] = /^\s*(?:(#{1,6})\s+)?([^\s#].*)$/.exec(steps.pop()?.trimEnd() ?? "") ?? [];
    if (!title) throw error;
    const path = steps.join(" > ") || undefined;
    const parent = path === undefined ? undefined : findSection(text, path);
    const all = listSections(text).filter(({ start }) => start < findOwnEnd(text, { start: 0, end: text.length }));
    const others = parent ? all.filter((one) => startsIn(parent, one)) : all;
    const bare = isBoard(text) ? withoutLimit : (one: string): string => one;
    const twin = others.find((other) => isNearTwin(bare(other.title), bare(title)));
    if (twin)
      throw new Refusal(
        `The note has no heading ${quoted(wanted)}, but has ${quoted(twin.title)}. Name that one, or append the new heading as text first.`,
      );
    const level = marks?.length ?? (parent ? parent.level + 1 : chooseLevel(all));
    if (level > 6 || level <= (parent?.level ?? 0)) throw error;
    return applySplices(text, [placeText(text, `${"#".repeat(level)} ${title}`, path, true)]);
  }
}

/** That of the note's main sections. A lone first-level heading is its title. */
function chooseLevel(sections: readonly Section[]): number {
  const levels = sections.map(({ level }) => level);
  const main = levels.lastIndexOf(1) === 0 ? levels.slice(1) : levels;
  return main.length > 0 ? main.reduce((a, b) => Math.min(a, b)) : 2;
}

/** Whether one title could be a slip for the other, or short for it. Those with other numbers, as dates have, are not. */
function isNearTwin(title: string, wanted: string): boolean {
  const [a, b] = [title, wanted].map((one) =>
    headingKey(one.slice(0, 200)).normalize("NFD").replace(/\p{M}/gu, ""),
  ) as [string, string];
  const [shorter, longer] = a.length < b.length ? [a, b] : [b, a];
  if (/\d/.test(a) && /\d/.test(b) && a.replace(/\D/g, "") !== b.replace(/\D/g, "")) return false;
  if (shorter.length > 2 && (longer.startsWith(shorter) || longer.endsWith(shorter))) return true;
  const isShuffled = a.length === b.length && [...a].sort().join() === [...b].sort().join();
  return distance(a, b) <= (isShuffled ? 2 : Math.floor(longer.length / 4));
}
