import { findFrontMatter } from "./front-matter.js";
import type { Line } from "./lines.js";
import { splitLines } from "./lines.js";
import { maskNonBlocks } from "./prose.js";

/** A paragraph, a list item with all under it, or another block, that ends in `^id`. */
export interface Block {
  readonly id: string;
  readonly start: number;
  readonly end: number;
  readonly isListItem: boolean;
}

export const LIST_ITEM = /^[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]/;

export function listBlocks(text: string): Block[] {
  if (!text.includes("^")) return [];
  const lines = [...splitLines(maskNonBlocks(text))];
  const bodyStart = findFrontMatter(text)?.bodyStart ?? 0;
  const blocks: Block[] = [];
  /** The first line of the latest run with no blank line, and of the paragraph or item in it. */
  let [run, own] = [0, 0];
  let isOpen = false;
  for (const [index, line] of lines.entries()) {
    const words = line.start < bodyStart ? "" : line.text.trim();
    const id = /(?<=^|\s|\]\])\^([\w-]+)$/.exec(words)?.[1];
    // An id that stands alone after a blank line names all of the list, quote or table above.
    const namesRun: boolean = !isOpen && words === `^${id}`;
    const isHeading = /^#{1,6}\s/.test(words);
    if (words && !namesRun && (!isOpen || isHeading)) [run, own] = [index, index];
    if (LIST_ITEM.test(line.text)) own = index;
    isOpen = words !== "" && !isHeading && !namesRun;
    if (!id) continue;
    const first = lines[namesRun ? run : own] as Line;
    const isListItem = !namesRun && LIST_ITEM.test(first.text);
    let last = index;
    while (isListItem && measureIndent(lines[last + 1]) > measureIndent(first)) last++;
    blocks.push({ id, start: first.start, end: (lines[last] as Line).next, isListItem });
  }
  return blocks;
}

/** A blank line, or none, has -1. */
function measureIndent(line: Line | undefined): number {
  return line?.text.search(/\S/) ?? -1;
}
