import { createRequire } from "node:module";
import type MarkdownIt from "markdown-it";

let parser: MarkdownIt | undefined;

/**
 * A CommonMark parser with tables, which refuses no address and leaves each as it is written. It is not bundled, and
 * loads with the first note that needs it.
 */
export function loadParser(): MarkdownIt {
  if (parser) return parser;
  const Parser = createRequire(import.meta.url)("markdown-it") as typeof MarkdownIt;
  parser = new Parser({ html: true }).disable(["emphasis", "strikethrough"]);
  return Object.assign(parser, { validateLink: () => true, normalizeLink: String, normalizeLinkText: String });
}

/** The text with its character references resolved. In HTML, a number needs no semicolon. */
export function decodeEntities(text: string): string {
  return text.replace(/&#(x[\da-f]+|\d+);?|&[a-z\d]{1,32};/gi, (entity, number?: string) =>
    number ? String.fromCodePoint(Math.min(Number(`0${number}`), 0x10ffff)) : loadParser().utils.unescapeAll(entity),
  );
}
