export interface Line {
  readonly text: string;
  readonly start: number;
  /** Where the next line starts. */
  readonly next: number;
  /** From 1. */
  readonly number: number;
}

export interface Range {
  readonly start: number;
  readonly end: number;
}

/** Puts `text` in the place of the range from `start` to `end`. */
export interface Splice extends Range {
  readonly text: string;
}

/** Whether a piece of text starts within a range. */
export function startsIn(range: Range, { start }: Pick<Range, "start">): boolean {
  return start >= range.start && start < range.end;
}

export function* splitLines(text: string): Generator<Line> {
  // Neither is sought again until it has been passed.
  let [feed, carriage] = [-1, -1];
  const find = (ending: string, from: number): number => {
    const at = text.indexOf(ending, from);
    return at < 0 ? text.length : at;
  };
  for (let start = 0, number = 1; start < text.length; number++) {
    if (feed < start) feed = find("\n", start);
    if (carriage < start) carriage = find("\r", start);
    const end = Math.min(feed, carriage);
    const next = Math.min((feed === carriage + 1 ? feed : end) + 1, text.length);
    yield { text: text.slice(start, end), start, next, number };
    start = next;
  }
}

/** The line ending that a note uses: its first. */
export function detectLineEnding(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? "\n";
}

export function convertLineEndings(text: string, ending: string): string {
  return text.replace(/\r\n?|\n/g, ending);
}

/** The text with its last line ended, if it has any. */
export function endLine(text: string, ending = "\n"): string {
  return !text || text.endsWith("\n") || text.endsWith("\r") ? text : text + ending;
}

/** Where the last line with words before `end` is over. */
export function skipBlankEnd(text: string, end: number): number {
  const last = text.slice(0, end).trimEnd().length;
  return last && last + (/^[^\r\n]*(?:\r\n?|\n)?/.exec(text.slice(last, end))?.[0].length ?? 0);
}

/** The splices must not overlap. */
export function applySplices(text: string, splices: readonly Splice[]): string {
  let result = "";
  let at = 0;
  for (const splice of splices.toSorted((a, b) => a.start - b.start)) {
    result += text.slice(at, splice.start) + splice.text;
    at = splice.end;
  }
  return result + text.slice(at);
}

export function lineStart(source: string, offset: number): number {
  return offset && Math.max(source.lastIndexOf("\n", offset - 1), source.lastIndexOf("\r", offset - 1)) + 1;
}

export function followsBlankLine(text: string, offset: number): boolean {
  return /(?:\n\r?\n|\r\r)$/.test(text.slice(Math.max(offset - 3, 0), offset));
}
