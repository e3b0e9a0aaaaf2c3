import { Refusal } from "../../system/refusal.js";
import { listed, quoted, truncate } from "../../system/visible.js";
import type { Block } from "./blocks.js";
import { listBlocks } from "./blocks.js";
import { withoutLimit } from "./cards.js";
import { type Line, splitLines } from "./lines.js";
import { chooseTitleKey } from "./links.js";
import { isBoard } from "./plugin-data.js";
import { HIDDEN, maskNonBlocks } from "./prose.js";

export interface Section {
  readonly level: number;
  /** The titles of the headings that it lies under, then its own. */
  readonly path: readonly string[];
  readonly start: number;
  /** Its own title, and where that stands. */
  readonly title: string;
  readonly titleStart: number;
  /** Where the next heading of its level or a higher one starts. */
  end: number;
}

const MARKS = /^ {0,3}(#{1,6})(?:[ \t]|$)/;
const UNDERLINE = /^ {0,3}(?:(=+)|-{2,})[ \t]*$/;
const OTHER_BLOCK = /^\s*(?:[-*+] |\d+[.)] |[>|<$])/;

export function listSections(text: string): Section[] {
  const sections: Section[] = [];
  const open: Section[] = [];
  const add = (level: number, spaced: string, start: number, marks = 0): void => {
    const title = spaced.trim();
    const titleStart = start + marks + spaced.indexOf(title);
    while ((open.at(-1)?.level ?? 0) >= level) {
      const closed = open.pop();
      if (closed) closed.end = start;
    }
    const section = { level, path: [...(open.at(-1)?.path ?? []), title], start, title, titleStart, end: text.length };
    open.push(section);
    sections.push(section);
  };
  const written = (line: Line): string => text.slice(line.start, line.start + line.text.length);
  const isBlank = (line: Line): boolean => line.text.replaceAll(HIDDEN, "").trim() === "";
  const isBreak = (line: Line | undefined): boolean =>
    !line || MARKS.test(line.text) || UNDERLINE.test(line.text) || isBlank(line);
  let [above, twoAbove]: (Line | undefined)[] = [];
  for (const line of splitLines(maskNonBlocks(text))) {
    const mayBeHeading = /^ {0,3}[#=-]/.test(line.text);
    const marks = mayBeHeading && MARKS.exec(line.text);
    const underline = mayBeHeading && UNDERLINE.exec(line.text);
    if (marks)
      add(marks[1]?.length ?? 1, withoutMarks(written(line).slice(marks[0].length)), line.start, marks[0].length);
    // Only a paragraph of one line becomes a heading by its underline.
    else if (underline && above && isBreak(twoAbove) && !isBreak(above) && !OTHER_BLOCK.test(above.text))
      add(underline[1] ? 1 : 2, written(above), above.start);
    twoAbove = above;
    above = line;
  }
  return sections;
}

function withoutMarks(title: string): string {
  return title.trimEnd().replace(/(?:^|[ \t])#+$/, "");
}

/** The one section that `People`, `### People` or `Team > People` names. */
export function findSection(text: string, wanted: string): Section {
  const sections = listSections(text);
  const describe = ({ path }: Section): string => quoted(path.map((title) => title.slice(0, 201)).join(" > "));
  const exact = (title: string): string => title.normalize().trim();
  const loose = (title: string): string => exact(title).toLowerCase().replace(/[*_`]/g, "").replace(/\s+/g, " ");
  const lane = (title: string): string => withoutLimit(loose(title));
  for (const key of [exact, loose, ...(isBoard(text) ? [lane] : []), chooseTitleKey(wanted)]) {
    // A title is in the path of every heading under it, so its key is made only once.
    const keys = new Map(sections.map(({ path }) => path.at(-1) ?? "").map((title) => [title, key(title)]));
    const keyed = ({ path }: Section): string[] => path.map((title) => keys.get(title) ?? title);
    for (const parts of [[wanted], wanted.split(/\s>\s/), wanted.split(">")]) {
      const steps = parts.map((part) => /^\s*(?:(#{1,6})\s)?(.*)$/s.exec(part) ?? []);
      const titles = steps.map((step) => key(step[2] ?? ""));
      const level = steps.at(-1)?.[1]?.length;
      const found = sections.filter((s) => (level ?? s.level) === s.level && leadsTo(titles, keyed(s)));
      const whole = found.filter(({ path }) => path.length === titles.length);
      const [only, other] = whole.length === 1 ? whole : found;
      if (only && !other) return only;
      if (only)
        throw new Refusal(
          `${found.length} headings match ${quoted(wanted)}: ${listed(found.map(describe))}. Name one by its path, or leave out section.`,
        );
    }
  }
  const real = sections.length > 0 ? `Its headings are ${listed(sections.map(describe), 60)}` : "It has no headings";
  throw new NoSuchHeading(`The note has no heading ${quoted(wanted)}. ${real}.`);
}

export class NoSuchHeading extends Refusal {
  constructor(private readonly problem: string) {
    super(`${problem} Name one, or leave out section.`);
  }

  withAdvice(advice: string): Refusal {
    return new Refusal(`${this.problem} ${advice}`);
  }
}

/** Where the line after a heading starts, or the one after its underline. */
export function findHeadingEnd(text: string, { start, end }: Section): number {
  const [first, second] = splitLines(text.slice(start, end));
  return start + ((/^ {0,3}#{1,6}(?:\s|$)/.test(first?.text ?? "") ? first : second)?.next ?? 0);
}

/** Whether the titles end at this heading, and the rest are among its parents, in order. */
function leadsTo(titles: readonly string[], path: readonly string[]): boolean {
  let next = 0;
  for (const parent of path.slice(0, -1)) if (next < titles.length - 1 && parent === titles[next]) next++;
  return next === titles.length - 1 && titles.at(-1) === path.at(-1);
}

/** The part of a note that a `section` argument names: a heading's section, or with `^id` a block. */
export function findPart(text: string, wanted: string): Section | Block {
  const id = /^#?\^([\w-]+)$/.exec(wanted.trim())?.[1];
  if (!id) return findSection(text, wanted);
  const blocks = listBlocks(text);
  const found = blocks.find((block) => block.id.toLowerCase() === id.toLowerCase());
  const part = found ?? listSections(text).find(({ title }) => title === wanted);
  if (part) return part;
  const real =
    blocks.length > 0 ? `Its blocks are ${listed(blocks.map((block) => `^${block.id}`))}` : "It has no block ids";
  throw new Refusal(`The note has no block ^${truncate(id, 200)}. ${real}. Name one, or leave out section.`);
}
