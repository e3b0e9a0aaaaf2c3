import { findFrontMatter } from "./front-matter.js";
import type { Line } from "./lines.js";
import { splitLines } from "./lines.js";
import { HIDDEN, maskNonBlocks } from "./prose.js";

/** A paragraph, a list item with all under it, or another block, that ends in `^id`. */
export interface Block {
  readonly id: string;
  readonly start: number;
  readonly end: number;
  readonly isListItem: boolean;
}

export const LIST_ITEM = /^[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]/;
/** The line under a table's header. */
export const TABLE_RULE = /^(?=.*\|)(?=.*-)[ \t|:-]+$/m;

/** The lines with all that can hold no block blotted out. Their indent stays, as it shows what belongs to a list item. */
export function splitMasked(text: string): Line[] {
  return [...splitLines(maskNonBlocks(text))].map((line) => {
    if (!line.text.startsWith(HIDDEN)) return line;
    const indent = /^[ \t]*/.exec(text.slice(line.start, line.next))?.[0] ?? "";
    return { ...line, text: indent + line.text.slice(indent.length) };
  });
}

export function listBlocks(text: string): Block[] {
  if (!text.includes("^")) return [];
  const lines = splitMasked(text);
  const bodyStart = findFrontMatter(text)?.bodyStart ?? 0;
  const blocks: Block[] = [];
  /** The first line of the latest run with no blank line, and of the paragraph or item in it. */
  let [run, own] = [0, 0];
  let isOpen = false;
  let wasCode = false;
  for (const [index, line] of lines.entries()) {
    const words = line.start < bodyStart ? "" : line.text.trim();
    const id = /(?<=^|\s|\]\])\^([\w-]+)$/.exec(words)?.[1];
    // An id that stands alone after a blank line names all of the list, quote or table above.
    const namesRun: boolean = !isOpen && words === `^${id}`;
    const isHeading = /^#{1,6}\s/.test(words);
    // A blank line within code starts no block.
    const isInCode: boolean = wasCode && words.startsWith(HIDDEN) && words.endsWith(HIDDEN);
    if (words) wasCode = words.startsWith(HIDDEN) && words.endsWith(HIDDEN);
    if (words && !namesRun && !isInCode && (!isOpen || isHeading)) [run, own] = [index, index];
    if (LIST_ITEM.test(line.text)) own = index;
    isOpen = words !== "" && !isHeading && !namesRun;
    if (!id) continue;
    const first = lines[namesRun ? run : own] as Line;
    const isListItem = !namesRun && LIST_ITEM.test(first.text);
    const last = isListItem ? findItemEnd(lines, own, index) : index;
    blocks.push({ id, start: first.start, end: (lines[last] as Line).next, isListItem });
  }
  return blocks;
}

/** The index of the last line that is indented under an item, across blank lines. It is `last` or a later one. */
export function findItemEnd(lines: readonly Line[], first: number, last = first): number {
  const indent = measureIndent(lines[first]);
  let end = last;
  for (let index = last + 1; index < lines.length; index++) {
    const own = measureIndent(lines[index]);
    if (own > indent) end = index;
    else if (own >= 0) break;
  }
  return end;
}

/** A blank line, or none, has -1. */
function measureIndent(line: Line | undefined): number {
  return line?.text.search(/\S/) ?? -1;
}
