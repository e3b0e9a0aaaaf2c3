// The HTML that only formats. Each `<` is read as if a tag could start there, so it does not matter what a renderer
// or a browser makes of the comments, quotes and raw text before it.

import { holdsAddress, isLocal, isPlainLink } from "./addresses.js";
import type { Budget, Source } from "./budget.js";
import { decodeEntities } from "./parser.js";

const FORMATTING = new Set(
  `a abbr address article aside audio b bdi bdo big blockquote br caption center cite code col colgroup dd del details
  dfn div dl dt em figcaption figure font footer h1 h2 h3 h4 h5 h6 header hr i img input ins kbd label li main mark
  meter nav ol p picture pre progress q rp rt ruby s samp section small source span strike strong sub summary sup table
  tbody td tfoot th thead time tr track tt u ul var video wbr`.split(/\s+/),
);
/** With no attribute, any other tag is a placeholder or a type, as in `<name>` and `List<String>`. These act even so. */
const ACTS_WHEN_BARE = new Set(["script", "style", "svg", "math"]);

const RAW = new Set(["pre", "code", "kbd", "textarea"]);

const CSS_FUNCTIONS = /\b(?:rgba?|hsla?|var|calc|min|max|clamp|(?:linear|radial)-gradient|rotate|scale|translate)\(/gi;
const TAG_NAME = /[^\t\n\f />]*/y;
const ATTRIBUTE =
  /[\t\n\f /]*([^\t\n\f />][^\t\n\f />=]*)(?:[\t\n\f ]*=[\t\n\f ]*(?:"([^"]*)"?|'([^']*)'?|([^\t\n\f >]*)))?/y;
/** An autolink that would be harmless as a tag too. */
const AUTOLINK = /<https?:\/\/(?![^\s<>]*[/"'](?:on\w+|style)=)[^\s<>]*>/iy;

interface Tag {
  readonly name: string;
  /** Those that have a value. */
  readonly attributes: readonly (readonly [name: string, value: string])[];
  readonly start: number;
  readonly end: number;
  readonly isClosed: boolean;
}

/** What is not inert in the tags of some Markdown, where a tag ends with its paragraph at the latest. */
export function scanTags({ text: quoted, live, budget }: Source): string[] {
  // The marks of a quote do not end a tag that goes on in the next line.
  const text = live.includes("<") ? quoted.replace(/^[ \t>]+/gm, (marks) => " ".repeat(marks.length)) : quoted;
  let paragraphEnd = 0;
  return [...live.matchAll(/<[a-z]/gi)].flatMap(({ index }) => {
    AUTOLINK.lastIndex = index;
    budget.spend(20);
    if (AUTOLINK.test(text.slice(0, index + 3000))) return [];
    if (paragraphEnd <= index) paragraphEnd = index + budget.readUntil(text, index, /\n[ \t]*\n/g).length;
    const tag = readTag(text.slice(0, paragraphEnd), index, budget);
    return [...checkTag(text, tag, budget), ...(RAW.has(tag.name) ? checkRawText(text, tag, budget) : [])];
  });
}

/** Some renderers pass on all that follows such a tag as it is, up to its end tag: blank lines and code too. */
function checkRawText(text: string, { name, start, end }: Tag, budget: Budget): string[] {
  const content = budget.readUntil(text, end, new RegExp(`</${name}>`, "gi"));
  const rest = (): string => text.slice(end + content.length);
  return end + content.length < text.length ? scanHtml(content, rest, budget) : [text.slice(start)];
}

/** The same for HTML that a renderer passes on. A tag that it leaves open would take in `after`, which follows it. */
export function scanHtml(html: string, after: () => string, budget: Budget): string[] {
  return [...html.matchAll(/<[a-z]/gi)].flatMap(({ index }) => {
    const tag = readTag(html, index, budget);
    if (tag.isClosed) return checkTag(html, tag, budget);
    const swallowed = html.slice(index) + after();
    budget.spend(swallowed.length);
    return swallowed.trim();
  });
}

/** Reads a tag as a browser would, also if it never ends. */
function readTag(text: string, start: number, budget: Budget): Tag {
  TAG_NAME.lastIndex = start + 1;
  const name = TAG_NAME.exec(text)?.[0] ?? "";
  const attributes: [string, string][] = [];
  let at = start + 1 + name.length;
  ATTRIBUTE.lastIndex = at;
  for (let found = ATTRIBUTE.exec(text); found; found = ATTRIBUTE.exec(text)) {
    const [, key = "", ...values] = found;
    at = ATTRIBUTE.lastIndex;
    if (values.some(Boolean)) attributes.push([key.toLowerCase(), decodeEntities(values.join(""))]);
  }
  const close = text.indexOf(">", at);
  const end = close < 0 ? text.length : close + 1;
  budget.spend(end - start);
  return { name: name.toLowerCase(), attributes, start, end, isClosed: close >= 0 };
}

/** The address that a tag loads, or else the tag as it is written, with any code that it holds. None if it is inert. */
function checkTag(text: string, { name, attributes, start, end }: Tag, budget: Budget): string[] {
  const written = text.slice(start, end);
  const readContent = (): string => budget.readUntil(text, end, new RegExp(`</${name}>`, "gi"));
  if (ACTS_WHEN_BARE.has(name)) return [written + readContent()];
  // Dataview runs a code element whose text starts with `=` or `$=`, and markup or an entity could hide that start.
  const mayBeQuery = name === "code" && !/^\s*[\p{L}\p{N}]/u.test(text.slice(end, end + 100));
  if (mayBeQuery && decodeEntities(readContent()).includes("=")) return [written + readContent()];
  // What cannot be an element's name, as in `x<y and z=1`, is prose unless an attribute of it would act.
  if (!FORMATTING.has(name) && /^[a-z][a-z\d-]+$/.test(name) && attributes.length > 0) return [written];
  const active = attributes.filter(([key, value]) => !isInertAttribute(name, key, value));
  return active.every(([key]) => key === "src") ? active.map(([, address]) => address) : [written];
}

function isInertAttribute(tag: string, name: string, value: string): boolean {
  if (name.startsWith("on")) return false;
  if (name === "style") return isInertCss(value);
  if (name === "href" && tag === "a") return isPlainLink(value);
  return !holdsAddress(value) && (!/^(?:src|href)$/.test(name) || isLocal(value));
}

/** CSS loads something only through a function or an at-rule, whose name an escape could spell. */
function isInertCss(css: string): boolean {
  return !/[(\\@]/.test(css.replace(CSS_FUNCTIONS, "")) && !holdsAddress(css);
}
