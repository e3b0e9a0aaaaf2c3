import { maskCode } from "./prose.js";

// What an editor fetches or runs as soon as it shows a note. A fetched address can carry data out.

const PATTERNS = [
  // HTML that loads or runs something.
  /<(?:script|style)\b[^\0]*?(?:<\/|$)/gi,
  /<(?:iframe|frame|object|embed|link|meta|base|svg|form)\b[^>]{0,2000}/gi,
  /(?<=[\s"'/])(?:src|srcset|poster|background|style|on[a-z]{3,30})\s{0,99}=(?<=<[a-z][^\0]{0,2000})[^>]{0,2000}/gi,
  /javascript:[^\s)]{0,2000}/gi,
  // The code of Templater, Dataview and their like.
  /<%[^\0]*?(?:%>|$)|`\$=[^`]*/g,
  /(?:```|~~~)[ \t]{0,9}(?:dataviewjs|datacore\w{2,3}|js-engine\S{0,20}|run-\w{1,20})\b[^\0]*?(?:```|~~~|$)/gi,
  // Properties that plugins show as pictures.
  /^(?:banner|cover|image|thumbnail|icon)\w{0,20}:\s{0,9}(?:- )?["']?(?:https?:)?\/\/\S*/gim,
];
/** An address that is not plainly a path in the folder. An entity or a backslash could spell a scheme. */
const REMOTE = /[:&\\]|\/\//;
/** A `style` that only colours or places text, and a `src` in the folder, fetch nothing. */
const HARMLESS = /^(?:style\s*=[^(\\&]*|src\s*=\s*"(?:[\w .-]+\/)*[\w .-]+"\s*\/?)$/i;
const BRACKET = /\\.|!?\[|\](?:\(\s*([^)]{0,2000}))?/g;
const DEFINITION = /\[[^[\]\n]{1,1000}\]:\s{0,99}(\S{1,2000})/g;

/** The first embed or script that is active in `after` and was not in `before`, as written. */
export function findNewActiveContent(before: string, after: string): string | undefined {
  // With code left in, an editor that parses it otherwise is covered. With code left out, so is a removed fence.
  for (const prepare of [(text: string): string => text, maskCode]) {
    const found = listActiveContent(prepare(after));
    const known = new Set(found.length > 0 ? listActiveContent(prepare(before)) : []);
    const added = found.find((text) => !known.has(text));
    if (added) return added;
  }
  return undefined;
}

function listActiveContent(text: string): string[] {
  const others = PATTERNS.flatMap((pattern) => text.match(pattern) ?? []).filter((found) => !HARMLESS.test(found));
  return [...listRemoteImages(text), ...others];
}

function listRemoteImages(text: string): string[] {
  if (!text.includes("![")) return [];
  const addresses: string[] = [];
  const open: string[] = [];
  let hasReference = false;
  for (const { 0: token, 1: address, index } of text.matchAll(BRACKET)) {
    if (token.endsWith("[") && token.length <= 2 && !token.startsWith("\\")) open.push(text.slice(index, index + 3));
    if (!token.startsWith("]")) continue;
    const opening = open.pop();
    // A bracket in a code span or in HTML closes nothing, so an image may end later than it seems to.
    const isImage = opening === undefined || opening.startsWith("!");
    if (isImage && address !== undefined) addresses.push(address);
    hasReference ||= isImage && address === undefined && opening !== "![[";
  }
  const defined = hasReference ? Array.from(text.matchAll(DEFINITION), ([, address = ""]) => address) : [];
  return [...addresses, ...defined].filter((address) => REMOTE.test(address));
}
