import { attempt } from "../../system/error.js";
import { findFrontMatter } from "./front-matter.js";
import { HIDDEN, maskCode, maskComments } from "./prose.js";

/** How a link's path is written: `[[path]]`, `(path)`, `(<path>)`, or in an HTML attribute. */
type LinkStyle = "wiki" | "plain" | "angled" | "html";

export interface Link {
  readonly style: LinkStyle;
  /** The range of the path alone, with no heading, alias or title. */
  readonly start: number;
  readonly end: number;
  /** The range of all of it, but for the label of a Markdown link and the `!` of an embed. */
  readonly outerStart: number;
  readonly outerEnd: number;
  /** The path, with its escapes resolved. */
  readonly path: string;
  /** The quote around the YAML string that holds it. */
  readonly quote?: string;
  /** What follows the path's `#`, as written: a heading, or `^` and a block's id. */
  readonly fragment?: { readonly start: number; readonly written: string };
}

const WIKI = /(?<!\\)\[\[([^[\]\r\n]{1,1100})\]\]/g;
const BARE = String.raw`(?:\\.|[^\s()\\]|\([^\s()]{0,200}\)){1,3100}`;
const TITLE = String.raw`(?:\s{1,99}(?:"[^"]{0,999}"|'[^']{0,999}'|\([^()]{0,999}\)))?`;
const ANGLED = String.raw`<([^<>\r\n]{1,1100})>`;
const INLINE = new RegExp(String.raw`\]\((?<!\\\]\()\s{0,99}(?:${ANGLED}|(${BARE}))${TITLE}\s{0,99}\)`, "dg");
const DEFINITION = new RegExp(
  String.raw`^[ \t>]{0,99}\[(?!\^)[^[\]\r\n]{1,999}\]:\s{0,99}(?:${ANGLED}|(\S{1,3100}))${TITLE}[ \t]*$`,
  "dgm",
);
const HTML =
  /<(?:a|img|source|video|audio|track|iframe|embed|object)\s[^<>]{0,999}?\b(?:href|src|data)=(?:"([^"]{1,3100})"|'([^']{1,3100})')/dgi;

/** The links to local files, in the body and in properties, but not in code or in an HTML comment. */
export function findLinks(text: string, prose = maskCode(text)): Link[] {
  return findAllLinks(text, prose).filter(({ path }) => path);
}

/** Also those to a place in the note itself, whose path is empty. */
export function findAllLinks(text: string, prose = maskCode(text)): Link[] {
  const bodyStart = findFrontMatter(text)?.bodyStart ?? 0;
  const visible = text.slice(0, bodyStart) + maskComments(prose).slice(bodyStart);
  const links: Link[] = [];
  const add = (style: LinkStyle, at: number, target: string, outer: RegExpExecArray): void => {
    const [spaced = ""] = target.split(style === "wiki" ? "#" : /[#?]/, 1);
    const written = style === "wiki" ? spaced.trim() : spaced;
    const hash = target.indexOf("#") + 1;
    if ((!written && !hash) || written.includes(HIDDEN)) return;
    const start = at + spaced.indexOf(written);
    const quote = start < bodyStart ? quoteAround(text, start) : undefined;
    const path = decodeLinkText(written, { style, quote });
    const fragment = hash > 0 ? { start: at + hash, written: text.slice(at + hash, at + target.length) } : undefined;
    const [outerStart, outerEnd] = [outer.index, outer.index + outer[0].length];
    links.push({ style, start, end: start + written.length, outerStart, outerEnd, path, quote, fragment });
  };
  if (visible.includes("[[")) {
    for (const match of visible.matchAll(WIKI))
      add("wiki", match.index + 2, match[1]?.split(/\\?\|/, 1)[0] ?? "", match);
  }
  for (const [pattern, mark] of [
    [INLINE, "]("],
    [DEFINITION, "]:"],
    [HTML, "<"],
  ] as const) {
    for (const match of visible.includes(mark) ? visible.matchAll(pattern) : []) {
      const group = match[1] === undefined ? 2 : 1;
      const target = match[group] ?? "";
      if (/^[a-z][a-z\d+.-]*:|^\/\/|^[^#?]*\[\[/i.test(target)) continue;
      add(
        pattern === HTML ? "html" : group === 1 ? "angled" : "plain",
        match.indices?.[group]?.[0] ?? 0,
        target,
        match,
      );
    }
  }
  let end = 0;
  const isApart = (link: Link): boolean => {
    if (link.start < end) return false;
    end = link.end;
    return true;
  };
  return links.sort((a, b) => a.start - b.start).filter(isApart);
}

/** A link as it stands in the text. */
export function quoteLink(text: string, { outerStart, outerEnd }: Link): string {
  const before = text.slice(Math.max(0, outerStart - 200), outerStart);
  const lead = (text[outerStart] === "]" ? /!?\[[^[\]\r\n]*$/ : /!$/).exec(before)?.[0] ?? "";
  return lead + text.slice(outerStart, outerEnd);
}

/** The target of a wikilink or an embed. Undefined for any other text. */
export function unwrapLink(text: string): string | undefined {
  return /^!?\[\[([^|]*?)(?:\\?\|.*)?\]\]$/s.exec(text.trim())?.[1];
}

function quoteAround(text: string, offset: number): string | undefined {
  const line = /[^\r\n]*$/.exec(text.slice(Math.max(0, offset - 300), offset))?.[0] ?? "";
  const open = line.replace(/"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'(?!')/g, "");
  return /[:,[-]\s*(["'])/.exec(open)?.[1];
}

/** A link's path or fragment, with its escapes resolved. */
export function decodeLinkText(source: string, { style, quote }: Pick<Link, "style" | "quote">): string {
  const written = quote === "'" ? source.replaceAll("''", "'") : source;
  if (style === "wiki") return written;
  const plain = written.replace(/\\([!-/:-@[-`{-~])/g, "$1").replaceAll("&amp;", "&");
  return plain.replace(/(?:%[\da-f]{2})+/gi, (escapes) => attempt(() => decodeURIComponent(escapes)) ?? escapes);
}

/** What follows the link's `#`, with its escapes resolved. Empty if it has none. */
export function readFragment(link: Link): string {
  return link.fragment ? decodeLinkText(link.fragment.written, link) : "";
}

/** A path as this link would write it; undefined if it cannot. `old` is what it holds now. */
export function encodeLinkPath(link: Link, path: string, old: string): string | undefined {
  if (link.style === "wiki") {
    if (/[[\]|#`]|^\s|\s$/.test(path) || (link.quote === '"' && path.includes('"'))) return undefined;
    return link.quote === "'" ? path.replaceAll("'", "''") : path;
  }
  const encoded = (character: string): string =>
    character < "\x80" ? `%${character.charCodeAt(0).toString(16).toUpperCase()}` : encodeURIComponent(character);
  const special = link.style === "angled" ? /[%<>#?:|`"[\]]|&(?=amp;)/g : /[%<>#?:|`"'()[\]\s]|&(?=amp;)/g;
  const safe = path.replace(special, encoded);
  return /%[c-f][\da-f]/i.test(old) ? safe.replace(/[^\0-\x7f]/gu, encoded) : safe;
}

/** What all the ways to link to one file share: its own name, with no `.md`, in one case and Unicode form. */
export function linkKey(path: string): string {
  return pathKey(path.slice(path.lastIndexOf("/") + 1)).replace(/\.md$/, "");
}

export function pathKey(path: string): string {
  return path.normalize().toLowerCase();
}

/** What a heading shares with the links to it. Obsidian takes punctuation for a space, since a link cannot hold all of it. */
export function linkedTitleKey(title: string): string {
  return (
    pathKey(title)
      .replace(/[\s!-&(-/:-@[-`{-~]+/g, " ")
      .trim() || title.trim()
  );
}

/** Links leave out or replace a heading's punctuation, each editor in its own way. */
export function headingKey(title: string): string {
  return pathKey(title).replace(/[^\p{L}\p{M}\p{N}]/gu, "") || title.trim();
}

/** The key by which to seek a heading that may be spelt as in a link. One who asks for `C#` does not mean `C++`. */
export function chooseTitleKey(wanted: string): (title: string) => string {
  const keepsSigns = /\p{L}[+#]/u.test(wanted);
  return (title) => linkedTitleKey(title) + (keepsSigns ? title.replace(/[^+#]/g, "") : "");
}

/** False only if the text cannot link to a file with one of these keys, plainly or with escapes. */
export function mayLinkTo(text: string, keys: readonly string[]): boolean {
  if (/\\u[\da-f]{4}|%(?!20)[\da-f]{2}|\\[._-]/i.test(text)) return true;
  const lower = pathKey(text);
  return keys.some((key) => key.split(/[^\p{L}\p{N}]|ς|σ/u).every((word) => lower.includes(word)));
}
