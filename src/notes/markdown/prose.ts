import { findFrontMatter } from "./front-matter.js";
import { applySplices, type Splice, splitLines } from "./lines.js";

/** Stands in for each character that is not prose. It is no space, so that `` `a`#b `` holds no tag. */
export const HIDDEN = "\0";

const LIST_MARKER = /^(?:[-*+]|\d{1,9}[.)])(?:[ \t]{1,4}(?![ \t])|[ \t]|$)/;
const QUOTE = -1;
/** A line that starts so is a paragraph's, and in no container but that of a paragraph which it continues. */
const PLAIN_START = /^[^\s>*+\d`~<#|=_-]/;

/**
 * The note with its front matter and its code blotted out, at the same offsets and on the same lines, so that
 * headings, tags, tasks and links can be sought in it by pattern.
 */
export function maskCode(text: string): string {
  const bodyStart = findFrontMatter(text)?.bodyStart ?? 0;
  const ranges: [number, number][] = [[0, bodyStart]];
  if (/`|~~~| {4}|\t|<(?:pre|script|style)/i.test(text)) findCode(text, bodyStart, ranges);
  return applySplices(
    text,
    ranges.map(([start, end]): Splice => ({ start, end, text: blotted(text.slice(start, end)) })),
  );
}

/** Obsidian sees nothing in an HTML comment. In a `%%` comment it still sees tags and links. */
export function maskComments(prose: string): string {
  const end = prose.lastIndexOf("-->") + 3;
  return end < 3 ? prose : prose.slice(0, end).replace(/<!--.*?(?:-->|$)/gs, blotted) + prose.slice(end);
}

const BLOCK_TAGS = "blockquote|center|details|div|dl|figure|h[1-6]|iframe|ol|p|section|summary|table|ul";
/** It runs to the next blank line. */
const HTML_BLOCK = new RegExp(
  String.raw`(?<![^\r\n]) {0,3}</?(?:${BLOCK_TAGS})(?=[\s/>]).*?(?=(?:\r\n|\r(?!\n)|\n)[ \t]*[\r\n]|$)`,
  "gis",
);
const COMMENT_OR_MATH_BLOCK = /(?<![^\r\n]) {0,3}%%.*?(?:%%|$)|%%[^\r\n]*?%%|\$\$.*?\$\$/gs;
const HTML_TAG_MATH_OR_LINK =
  /<\/?[a-z][^<>]*>|\$\$.*?\$\$|(?<!\\)\$(?!\s)[^$\r\n]+(?<![\s\\])\$(?!\d)|\[\[[^[\]\r\n]+\]\]/gis;

/** The note with all that can hold no heading and no task blotted out. */
export function maskNonBlocks(text: string): string {
  const prose = maskHtmlBlocks(maskCode(text));
  if (!prose.includes("%%") && !prose.includes("$$")) return prose;
  // What opens and closes within one line leaves that line as it is.
  return prose.replace(COMMENT_OR_MATH_BLOCK, (found) => (/[\r\n]/.test(found) ? blotted(found) : found));
}

/** Whether code, a comment or math that opens in `above` would take in a block that followed it. */
export function leavesOpen(above: string, below: string): boolean {
  return maskNonBlocks(`${above}\n\nx\n\n${below}`)[above.length + 2] === HIDDEN;
}

/** What `maskCode` gave, with all else that can hold no tag blotted out. */
export function maskNonTags(prose: string): string {
  return maskHtmlBlocks(prose).replace(HTML_TAG_MATH_OR_LINK, blotted);
}

function maskHtmlBlocks(prose: string): string {
  return prose.includes("<") ? maskComments(prose).replace(HTML_BLOCK, blotted) : prose;
}

function blotted(text: string): string {
  if (!text.includes("\n") && !text.includes("\r")) return HIDDEN.repeat(text.length);
  return text.replace(/[^\r\n]+/g, (line) => HIDDEN.repeat(line.length));
}

/** Follows CommonMark's blocks far enough to tell code from prose, inside quotes and lists too. */
function findCode(text: string, from: number, ranges: [number, number][]): void {
  // The open quotes and list items; an item is the width of its indent.
  const containers: number[] = [];
  // The pattern of the line that ends the open block of code.
  let fence: RegExp | undefined;
  let paragraph: number | undefined;
  const endParagraph = (end: number): void => {
    if (paragraph !== undefined) findSpans(text, paragraph, end, ranges);
    paragraph = undefined;
  };
  for (const line of splitLines(text)) {
    if (line.start < from) continue;
    if (!fence && PLAIN_START.test(line.text)) {
      if (paragraph === undefined) containers.length = 0;
      paragraph ??= line.start;
      continue;
    }
    if (!fence && line.text === "" && containers.length === 0) {
      endParagraph(line.start);
      continue;
    }
    let { rest, depth } = continued(line.text, containers);
    if (fence && depth === containers.length) {
      if (fence.test(rest)) fence = undefined;
      ranges.push([line.start, line.next]);
      continue;
    }
    fence = undefined;
    for (let opened = opening(rest); opened && depth < 100; opened = opening(rest)) {
      endParagraph(line.start);
      containers.length = depth++;
      containers.push(opened.container);
      rest = opened.rest;
    }
    fence = findClosingPattern(rest);
    const isBlank = rest.trim() === "";
    const isAlone = /^ {0,3}(?:#{1,6}(?:[ \t]|$)|\||[-=*_]{3,}[ \t]*$)/.test(rest);
    if (fence || isBlank || isAlone) endParagraph(line.start);
    // A paragraph goes on even in a line that leaves out its quote marks or its indent.
    if (paragraph !== undefined) continue;
    containers.length = depth;
    if (fence || (!isBlank && rest.startsWith("    "))) ranges.push([line.start, line.next]);
    else if (!isBlank) paragraph = line.start;
    // A table is cut into cells before code is sought in them.
    if (isAlone && paragraph !== undefined && rest.trimStart().startsWith("|")) {
      for (const { index } of line.text.matchAll(/(?<!\\)\|/g)) {
        endParagraph(line.start + index);
        paragraph = line.start + index;
      }
    }
    if (isAlone) endParagraph(line.next);
  }
  endParagraph(text.length);
}

/** If the line opens a fence, or an HTML block whose text is not Markdown, the pattern of the line that ends it. */
function findClosingPattern(line: string): RegExp | undefined {
  const [, marks, tag] = /^ {0,3}(?:(`{3,}(?=[^`]*$)|~{3,})|<(pre|script|style)(?:[\s>]|$))/i.exec(line) ?? [];
  if (marks) return new RegExp(`^ {0,3}${marks.charAt(0)}{${marks.length},}[ \\t]*$`);
  const end = tag ? new RegExp(`</${tag}>`, "i") : undefined;
  return end?.test(line) ? undefined : end;
}

/** What is left of a line inside the containers that it continues, and how many those are. */
function continued(line: string, containers: readonly number[]): { rest: string; depth: number } {
  let rest = untabbed(line);
  let depth = 0;
  for (const container of containers) {
    if (container === QUOTE) {
      const mark = /^ {0,3}> ?/.exec(rest)?.[0];
      if (!mark) break;
      rest = untabbed(rest.slice(mark.length));
    } else {
      if (rest.slice(0, container).trim() !== "") break;
      rest = rest.slice(container);
    }
    depth++;
  }
  return { rest, depth };
}

function opening(line: string): { container: number; rest: string } | undefined {
  if (!/^ {0,3}[>*+\d-]/.test(line)) return undefined;
  const indent = line.search(/[^ ]/);
  if (line[indent] === ">") return { container: QUOTE, rest: untabbed(line.slice(indent + 1).replace(/^ /, "")) };
  const marker = LIST_MARKER.exec(line.slice(indent))?.[0];
  if (!marker || /^(?:[-*] *){3,80}$/.test(line.slice(indent))) return undefined;
  const width = indent + Math.max(marker.length, marker.trimEnd().length + 1);
  return { container: width, rest: line.slice(width) };
}

function untabbed(line: string): string {
  if (!/^ *\t/.test(line)) return line;
  return line.replace(/^[ \t]+/, (indent) =>
    indent.replace(/( *)\t/gy, (_, spaces: string) => " ".repeat((spaces.length | 3) + 1)),
  );
}

/** A span runs from some backticks to the next run of as many. */
function findSpans(text: string, start: number, end: number, ranges: [number, number][]): void {
  const paragraph = text.slice(start, end);
  if (!paragraph.includes("`")) return;
  const runs = [...paragraph.matchAll(/`+/g)];
  const last = new Map(runs.map((run, index) => [run[0].length, index]));
  let open: { start: number; length: number } | undefined;
  for (const [index, { 0: ticks, index: at }] of runs.entries()) {
    if (open) {
      if (ticks.length !== open.length) continue;
      ranges.push([start + open.start, start + at + ticks.length]);
      open = undefined;
    } else {
      const escaped = paragraph[at - 1] === "\\" && paragraph[at - 2] !== "\\" ? 1 : 0;
      const length = ticks.length - escaped;
      if ((last.get(length) ?? -1) > index) open = { start: at + escaped, length };
    }
  }
}
