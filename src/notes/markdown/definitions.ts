// Footnotes and reference definitions, which hold for a whole note wherever they stand.

import { findItemEnd } from "./blocks.js";
import { applySplices, detectLineEnding, endLine, type Range, type Splice, splitLines, startsIn } from "./lines.js";
import { maskCode } from "./prose.js";

/** `key` is its label as Markdown compares it. A footnote's starts with `^`. */
export interface Definition extends Range {
  readonly key: string;
}

/** A label between its brackets, where it is used or defined. */
interface Label extends Definition {
  /** Set for `[label]` and `[label][]`, where the label is also the text that is shown. */
  readonly isShown: boolean;
}

export const DEFINITION =
  /^ {0,3}\[(\^[^[\]\s]{1,999}(?=\]:)|[^[\]]{1,999}(?=\]:[ \t]*(?:<[^>]*>|\S+)(?:[ \t]+["'(].*)?[ \t]*$))/;

export function listDefinitions(text: string): Definition[] {
  if (!text.includes("]:")) return [];
  const [lines, masked] = [[...splitLines(text)], maskCode(text)];
  const found: Definition[] = [];
  for (const [index, { start, text: line }] of lines.entries()) {
    const label =
      start < (found.at(-1)?.end ?? 0) ? undefined : DEFINITION.exec(masked.slice(start, start + line.length))?.[1];
    if (!label) continue;
    const last = label.startsWith("^") ? findItemEnd(lines, index) : index;
    found.push({ key: toKey(label), start, end: lines[last]?.next ?? start });
  }
  return found;
}

/** Whether a definition right under this one would be read as more of its text, as all but a footnote is under a footnote. */
export function wouldAbsorb(above: string, below: string): boolean {
  const isFootnote = (written: string): boolean => written.trimStart().startsWith("[^");
  return isFootnote(above) && !isFootnote(below);
}

/** Some of a note's definitions, one under another. */
export function joinDefinitions(text: string, some: readonly Definition[]): string {
  const ending = detectLineEnding(text);
  return some
    .map(({ start, end }) => endLine(text.slice(start, end), ending))
    .map((written, index, all) => (wouldAbsorb(all[index - 1] ?? "", written) ? ending + written : written))
    .join("");
}

function toKey(label: string): string {
  return label.trim().replace(/\s+/g, " ").toLowerCase();
}

export function listLabels(text: string): Label[] {
  const masked = maskCode(text);
  return [...masked.matchAll(/(?<!\\)\[([^[\]\r\n]{1,999})\]/g)].flatMap(({ 0: whole, 1: label = "", index }) => {
    const [before, after] = [masked[index - 1], masked.slice(index + whole.length, index + whole.length + 3)];
    const isFootnote = label.startsWith("^");
    const isOther = (before === "[" && after.startsWith("]")) || /^\(|^\[[^\]^]/.test(after) || /^[ xX]$/.test(label);
    if (!isFootnote && isOther && before !== "]" && !after.startsWith(":")) return [];
    const isDefined = after.startsWith(":") && /(?:^|[\r\n]) {0,3}$/.test(masked.slice(Math.max(index - 4, 0), index));
    const isShown = !isFootnote && !isDefined && before !== "]";
    return { key: toKey(label), start: index + 1, end: index + whole.length - 1, isShown };
  });
}

/** The definitions that a part of a note needs, directly or through one another. `part` holds no definition. */
function listNeeded(part: string, text: string, definitions: readonly Definition[]): Set<Definition> {
  const byKey = new Map(definitions.toReversed().map((one) => [one.key, one]));
  const findIn = (some: string): Definition[] => listLabels(some).flatMap(({ key }) => byKey.get(key) ?? []);
  const needed = new Set(findIn(part));
  for (const { start, end } of needed) for (const next of findIn(text.slice(start, end))) needed.add(next);
  return needed;
}

/** Who needs which of a note's definitions, once a range of it goes. One that nobody uses belongs where it stands. */
export function divideDefinitions(
  text: string,
  range: Range,
): Record<"inside" | "outside" | "going" | "staying", Definition[]> {
  const all = listDefinitions(text);
  const isInside = (one: Range): boolean => startsIn(range, one);
  const [inside, outside] = [all.filter(isInside), all.filter((one) => !isInside(one))];
  if (all.length === 0) return { inside, outside, going: [], staying: [] };
  const blank = (ranges: readonly Range[]): string =>
    applySplices(
      text,
      ranges.map((one) => ({ ...one, text: "\n" })),
    );
  const forPart = listNeeded(
    blank([{ start: 0, end: range.start }, ...inside, { start: range.end, end: text.length }]),
    text,
    all,
  );
  const forRest = listNeeded(blank([range, ...outside]), text, all);
  return {
    inside,
    outside,
    going: all.filter((one) => forPart.has(one) || (isInside(one) && !forRest.has(one))),
    staying: all.filter((one) => forRest.has(one) || (!isInside(one) && !forPart.has(one))),
  };
}

/** The text for another note: a label that means something else there gets a new one, and what both define alike is left out. */
export function fitLabels(text: string, other: string): string {
  const own = listDefinitions(text);
  if (own.length === 0) return text;
  const read = (source: string, { start, end }: Range): string => source.slice(start, end).trim();
  const theirs = new Map(listDefinitions(other).map((one) => [one.key, read(other, one)]));
  // A relative path or a further label in it could mean something else there.
  const isShared = (one: Definition): boolean =>
    theirs.get(one.key) === read(text, one) && /^\[[^\]]+\]:\s*<?https?:[^[]*$/.test(read(text, one));
  const labels = listLabels(text);
  const used = new Set(listLabels(other).map(({ key }) => key));
  const taken = new Set([...used, ...labels.map(({ key }) => key)]);
  const renamed = new Map<string, string>();
  let next = 1;
  for (const { key } of own.filter((one) => used.has(one.key) && !isShared(one))) {
    const stem = /^\^?\d+$/.test(key) ? key.replace(/\d+/, "") : `${key}-`;
    while (taken.has(stem + next)) next++;
    renamed.set(key, stem + next++);
  }
  const splices = labels.flatMap(({ key, start, end, isShown }): Splice[] => {
    const label = renamed.get(key);
    if (!label) return [];
    if (!isShown) return [{ start, end, text: label }];
    return [{ start: end + 1, end: end + (text.startsWith("[]", end + 1) ? 3 : 1), text: `[${label}]` }];
  });
  const shared = own.filter((one) => isShared(one) && !renamed.has(one.key));
  return applySplices(text, [...splices, ...shared.map((one) => ({ ...one, text: "" }))]);
}
