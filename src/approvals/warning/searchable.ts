import { truncate } from "../../system/visible.js";

/** Stands between the fields of a structured result: words on its two sides have nothing to do with each other. */
export const FIELD_BREAK = "\f";

/** A text made ready for searching. Both forms have the same length, so a place in one is a place in the other. */
export interface Searchable {
  /** With escapes undone, and each run of white space as one space, line break or field break. */
  readonly shown: string;
  /** In lower case and on one line. */
  readonly folded: string;
}

const ESCAPE = /\\(?:\r?\n *\\?|[nrt"])/g;
const UNESCAPED: Readonly<Record<string, string>> = { n: "\n", r: "\n", t: " ", '"': '"' };
const MAX_LINE = 240;
// Scripts that put no space between words have no word boundary to check.
const WORD = /(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}ー])[\p{L}\p{M}\p{N}_]/u;
const UNSPACED = /[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{2}/g;

/** Results often come as JSON or YAML in a string, whose escapes and wrapped lines would hide a value. */
export function makeSearchable(text: string): Searchable {
  const shown = text
    // Piece by piece, since a long run of accents takes quadratic time.
    .replace(/.{1,256}[^ ]{0,64}/gs, (piece) => piece.normalize())
    .replace(ESCAPE, (found) => UNESCAPED[found.slice(1)] ?? "")
    .replace(/\s{2,}|[^\S \n\f]/g, (run) =>
      run.includes(FIELD_BREAK) ? FIELD_BREAK : /[\n\r]/.test(run) ? "\n" : " ",
    );
  // The dotted capital I is the one letter whose lower case is longer.
  const lower = shown.replaceAll("İ", "i").toLowerCase();
  return { shown, folded: lower.replace(/[\n\f]/g, " ") };
}

/** Whether the span is not just part of a longer word. */
export function isWord(text: string, start: number, end: number): boolean {
  const splits = (at: number): boolean => WORD.test(text.charAt(at - 1)) && WORD.test(text.charAt(at));
  return !splits(start) && !splits(end);
}

/** Whether the span is not just part of a longer word, address, path or number. */
export function isWhole(text: string, start: number, end: number, joiners = ".@/+-"): boolean {
  const joins = (at: number, beyond: number): boolean =>
    joiners.includes(text.charAt(at) || " ") && /[a-z\d]/.test(text.charAt(beyond));
  return isWord(text, start, end) && !joins(start - 1, start - 2) && !joins(end, end + 1);
}

/** Whether the span stands in a sentence, and not by itself as a field, a cell or an item of a list. */
export function isInSentence({ shown }: Searchable, start: number, end: number): boolean {
  const lines = takeLast(shown.slice(Math.max(start - 100, 0), start), FIELD_BREAK).split("\n");
  const line = lines.at(-1) ?? "";
  // A sentence may have been wrapped just before the span.
  const before = /^["']*$/.test(line) ? (lines.at(-2) ?? "") : takeLast(line, /[|[{]|["'],/);
  const [after = ""] = shown.slice(end, end + 60).split(/[\n\f|\]}]|["'],/);
  const words = `${before} ${after}`.replace(UNSPACED, " x ").match(/(?<!\S)["'(]?\p{L}+[.,:!?]?(?!\S)/gu);
  return (words?.length ?? 0) >= 3;
}

/** Where the field that holds this place ends, at a break or at the next key of YAML, if that is within reach. */
export function findFieldEnd({ shown }: Searchable, start: number, reach: number): number {
  const length = shown.slice(start, start + reach).search(/\f|\n(?:- )?[a-z_]+:\s/);
  return start + (length < 0 ? reach : length);
}

/** The lines that hold the span, cut to a length that can be read at a glance. */
export function quoteLines({ shown }: Searchable, start: number, end: number): string {
  const room = Math.max((MAX_LINE - (end - start)) >> 1, 20);
  const before = takeLast(shown.slice(Math.max(start - room, 0), start), /[\n\f]/);
  const [after = ""] = shown.slice(end, end + MAX_LINE).split(/[\n\f]/);
  const lead = before.length === room ? `…${before.replace(/^\S{0,20} |^[\udc00-\udfff]/, "")}` : before;
  const lines = lead + shown.slice(start, Math.min(end, start + MAX_LINE)) + after;
  return truncate(lines.replace(/[\n\f]/g, " ").trim(), MAX_LINE);
}

function takeLast(text: string, separator: string | RegExp): string {
  return text.split(separator).at(-1) ?? "";
}
