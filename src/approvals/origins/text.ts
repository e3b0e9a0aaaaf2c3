import { truncate } from "../../system/visible.js";

export const MAX_QUOTE = 240;

const ESCAPE = /\\(?:\r?\n *\\?|[nrt"_])/g;
const UNESCAPED: Readonly<Record<string, string>> = { n: "\n", r: "\n", t: " ", '"': '"', _: "_" };

/** Results often hold JSON or YAML in a string, whose escapes and wrapped lines would hide a value. */
export function normalize(text: string): string {
  return (
    text
      // Piece by piece, since a long run of accents takes quadratic time.
      .replace(/.{1,256}[^ ]{0,64}/gs, (piece) => piece.normalize())
      .replace(ESCAPE, (found) => UNESCAPED[found.slice(1)] ?? "")
      .replace(/\s{2,}|[^\S \n]/g, (run) => (/[\n\r\f]/.test(run) ? "\n" : " "))
  );
}

/** Normalized text in lower case and on one line. It keeps its length, so a place in one is a place in the other. */
export function fold(normalized: string): string {
  // The dotted capital I is the one letter whose lower case is longer.
  return normalized.replaceAll("İ", "i").toLowerCase().replaceAll("\n", " ");
}

/** The lines that hold the span, cut to a length that can be read at a glance. */
export function quoteSpan(text: string, start: number, end: number): string {
  const room = Math.max((MAX_QUOTE - (end - start)) >> 1, 20);
  const head = text.slice(Math.max(start - room, 0), start);
  const before = head.slice(head.lastIndexOf("\n") + 1);
  const [after = ""] = text.slice(end, end + MAX_QUOTE).split("\n", 1);
  const lead = before.length === room ? `…${before.replace(/^\S{0,20} |^[\udc00-\udfff]/, "")}` : before;
  const lines = lead + text.slice(start, Math.min(end, start + MAX_QUOTE)) + after;
  return truncate(lines.replace(/\s+/g, " ").trim(), MAX_QUOTE);
}

/** Finds a warning's quote in its source. The quote may be truncated, and its white space is collapsed. */
export function findQuote(quote: string, text: string): [start: number, end: number] | undefined {
  const [first = "", ...rest] = quote.replace(/^…|…$/g, "").trim().split(/\s+/);
  const gap = /\s+/y;
  const endFrom = (start: number): number | undefined => {
    let end = start + first.length;
    for (const word of rest) {
      gap.lastIndex = end;
      if (!gap.test(text) || !text.startsWith(word, gap.lastIndex)) return undefined;
      end = gap.lastIndex + word.length;
    }
    return end;
  };
  for (let start = first ? text.indexOf(first) : -1; start >= 0; start = text.indexOf(first, start + first.length)) {
    const end = endFrom(start);
    if (end !== undefined) return [start, end];
  }
  return undefined;
}
