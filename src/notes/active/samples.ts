// Which code is only a sample. Obsidian and other editors add comments, maths, footnotes and wikilinks to CommonMark,
// and read indents and HTML in their own ways. Any of those can swallow the mark that opens some code, and so leave its
// content live. So the parser's word is taken only where no editor could see it otherwise.

import type { Token } from "markdown-it/index.js";
import { isShown } from "./languages.js";
import { FENCE } from "./plugins.js";

export type Offsets = readonly [start: number, end: number];

/** What can open in prose, and run on into code. */
const ENCLOSURES = [
  ["%%", "%%"],
  ["$$", "$$"],
  ["<!--", "-->"],
] as const;

const STARTS_WITH_TAG = /^[ \t>*+\d.)-]*<[a-z/!?]/im;

/** The blocks and spans of code, up to the first place from which on editors could pair their marks differently. */
export function findSamples(text: string, tokens: readonly Token[]): { blocks: Offsets[]; spans: Offsets[] } {
  const lines = text.split("\n");
  const starts = [0];
  for (const line of lines) starts.push((starts.at(-1) as number) + line.length + 1);
  const [blocks, spans]: [Offsets[], Offsets[]] = [[], []];
  const closers = new Set<string>();
  let hasFootnote = false;
  let passed = 0;
  /** Takes in the prose before some code, and tells whether that code is still sure to be code. */
  const isClear = ([start, end]: Offsets): boolean => {
    const [prose, code] = [text.slice(passed, start), text.slice(start, end)];
    passed = end;
    for (const [opener, closer] of ENCLOSURES) if (prose.includes(opener)) closers.add(closer);
    hasFootnote ||= /\[\^[^\]\n]{1,99}\]:/.test(prose);
    return prose.search(FENCE) < 0 && ![...closers].some((closer) => code.includes(closer));
  };

  let [line, isOpenAbove] = [0, false];
  /** Whether a definition or HTML stands above this line, with no blank line between. */
  const isOpen = (at: number): boolean => {
    for (; line < at; line++) {
      const above = lines[line] as string;
      const isLive = (starts[line] as number) >= (blocks.at(-1)?.[1] ?? 0);
      const opens = above.includes("]:") || (STARTS_WITH_TAG.test(above) && !/^<!--[^<>]*-->$/.test(above));
      isOpenAbove = /[^ \t]/.test(above) && isLive && (isOpenAbove || opens);
    }
    return isOpenAbove;
  };

  let previous: Token | undefined;
  for (const token of tokens) {
    const [from, to] = token.map ?? [0, 0];
    const range: Offsets = [starts[from] as number, (starts[to] as number) - 1];
    const isText = /^(?:paragraph|heading|tr)_open$/.test(token.type);
    // A definition may take the next line for its address or title, and HTML may run on to the next blank line.
    const isAttached = (isText || token.type === "fence") && isOpen(from);
    if (token.type === "tr_open" && STARTS_WITH_TAG.test(lines[from] ?? "")) break;
    if (token.type === "fence") {
      if (isAttached || !isClear(range) || !isPlainFence(lines.slice(from, to), token.markup)) break;
      if (isShown(token.info)) blocks.push(range);
    } else if (token.type === "code_block") {
      if (!isClear(range) || text.slice(...range).search(FENCE) >= 0) break;
      // Elsewhere an indent may continue a list or a footnote.
      if (token.level === 0 && !hasFootnote && !lines[from - 1]?.trim() && endsAllLists(previous, lines))
        blocks.push(range);
      else passed = range[0];
    } else if (isText && !isAttached) {
      for (const [start, end] of findSpans(text.slice(...range), token.type === "tr_open")) {
        const span: Offsets = [range[0] + start, range[0] + end];
        if (!isClear(span)) return { blocks, spans };
        spans.push(span);
      }
    }
    if (token.level === 0 && token.map) previous = token;
  }
  return { blocks, spans };
}

function endsAllLists(block: Token | undefined, lines: readonly string[]): boolean {
  if (!block) return true;
  return (
    /^(?:paragraph_open|heading_open|fence|hr)$/.test(block.type) && /^[^\s<]/.test(lines[block.map?.[0] ?? 0] ?? "")
  );
}

/** Whether the block keeps its indent, is closed under its opening fence, and has no other line that looks like its end. */
function isPlainFence([first = "", ...rest]: readonly string[], marks: string): boolean {
  const column = first.indexOf(marks);
  const last = rest.pop() ?? "";
  const isIndented = (line: string): boolean => /^[ \t>]*$/.test(line.slice(0, column));
  const looksLikeEnd = (line: string): boolean => /^[ \t>]*(\S*)/.exec(line)?.[1]?.startsWith(marks) === true;
  const isClosed = isIndented(last) && last.slice(column).trimEnd() === marks;
  return isClosed && rest.every((line) => isIndented(line) && !looksLikeEnd(line));
}

/** A paragraph's code spans, up to the first whose backticks an editor could pair otherwise. */
function findSpans(text: string, isRow: boolean): Offsets[] {
  // A line that starts with a tag may open a block of HTML, in which a backtick is only a character.
  if (!text.includes("`") || STARTS_WITH_TAG.test(text)) return [];
  const mayBeTable = isRow || text.split("\n").some((line) => /^[ \t>|:-]+$/.test(line) && line.includes("-"));
  const lastDollar = text.lastIndexOf("$");
  const spans: Offsets[] = [];
  let opening: RegExpExecArray | undefined;
  for (const run of text.matchAll(/`+/g)) {
    if (!opening) opening = run;
    else if (run[0] === opening[0]) {
      const [lead, code] = [text.slice(spans.at(-1)?.[1] ?? 0, opening.index), text.slice(opening.index, run.index)];
      if (code.includes("\n") || (mayBeTable && /(?<!\\)\||\\\\\|/.test(code)) || maySwallow(lead)) break;
      if (lead.includes("$") && lastDollar > opening.index) break;
      spans.push([opening.index, run.index + run[0].length]);
      opening = undefined;
    }
  }
  return spans;
}

const CLOSED = /\[\[[^[\]\n]*\]\]|\[\^\w+\](?!:)|\]\([^\s()<"']*\)|\]\[\w*\]|<\/?[a-z\d]+ ?\/?>/gi;

/** Whether something may still be open at the end of this prose, and so take in the backtick that follows it. */
function maySwallow(lead: string): boolean {
  const rest = lead.replace(CLOSED, "_");
  const lastWord = rest.slice(rest.search(/(?<!\S)\S*$/));
  return /\\$|%%|\[[[^]|\][([:]|<[a-z/!?]/i.test(rest) || /:\/\/|www\.|@/i.test(lastWord);
}
