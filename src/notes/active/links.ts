// The images and links of some Markdown, read as the most lenient editor would.

import { holdsAddress, isLocal, isPlainLink } from "./addresses.js";
import type { Source } from "./budget.js";
import { decodeEntities } from "./parser.js";

const PLAIN_IMAGE = /!\[([^[\]<`\\$%\n]*)\](?:\(([^\n()<"'\\]+)\)|\[([^[\]\\\n]*)\](?![([])|(?!\s*[([]))/y;
const WIKI_EMBED = /!\[\[([^[\]<`\n]*)\]\](?![([\]])/y;
const LABEL = String.raw`\[((?:[^[\]\\]|\\[^]){1,999})\]`;
const DEFINITION = new RegExp(String.raw`${LABEL}:(?=[\s>]{0,200}(<[^>\n]{0,5000}|\S{1,5000}))`, "g");
const TITLE = /(?<!\s)\s+(?:"[^"]*"|'[^']*'|\([^()]*\))$/;
/** Prose in brackets, as in `[1](see: this)`, and a footnote, as in `[^1]: Source: a book`. */
const WORD_AND_COLON = /^(?!javascript|vbscript|data)\w+:(?:\s|$)/i;

/** The addresses that images would be fetched from. */
export function scanImages(source: Source): string[] {
  const starts = [...source.live.matchAll(/!\[/g)];
  const definitions = starts.length > 0 ? listDefinitions(source) : new Map<string, string[]>();
  const addresses = starts.flatMap(({ index }) => {
    const { destinations, labels } = readImage(source, index);
    const defined = labels.flatMap((label) => definitions.get(toKey(label)) ?? []);
    source.budget.spend(defined.length);
    return [...destinations, ...defined];
  });
  return addresses.filter((address) => !isLocal(address));
}

/** The links that would hand something to another program. */
export function scanLinks(source: Source): string[] {
  const { live } = source;
  const inline = [...live.matchAll(/\]\(/g)].map(({ index }) => readDestination(source, index + 2));
  const angled = [...live.matchAll(/<([a-z][a-z\d+.-]{1,31}:[^\s<>]*)>/gi)].map(([, address = ""]) => address);
  const defined = [...listDefinitions(source).values()].flat();
  return [...inline, ...angled, ...defined].filter((address) => !isPlainLink(address) && !WORD_AND_COLON.test(address));
}

/** Every destination and reference that the image at `start` could have. */
function readImage(source: Source, start: number): { destinations: string[]; labels: string[] } {
  const { text, budget } = source;
  WIKI_EMBED.lastIndex = PLAIN_IMAGE.lastIndex = start;
  const name = WIKI_EMBED.exec(text)?.[1];
  if (name !== undefined) return { destinations: holdsAddress(name) ? [name] : [], labels: [name] };
  const [plain, alt = "", destination, label = ""] = PLAIN_IMAGE.exec(text) ?? [];
  if (plain) return { destinations: destination ? [decodeDestination(destination)] : [], labels: [alt, label] };
  const titled = /^!\[([^[\]<`\\$%\n]*)\]\(\s*(<[^<>\n]*>|[^\s()<"'\\]+)(?: "[^"\n]*")?\)/.exec(
    text.slice(start, start + 3000),
  );
  if (titled) return { destinations: [decodeDestination(titled[2] ?? "")], labels: [titled[1] ?? ""] };
  // Code, HTML or more brackets leave it open where the image ends, so each end in its paragraph counts.
  const rest = budget.readUntil(text, start, /\n[ \t]*\n/g);
  return {
    destinations: [...rest.matchAll(/\]\s?\(/g)].map((end) =>
      readDestination(source, start + end.index + end[0].length),
    ),
    labels: [...rest.matchAll(new RegExp(LABEL, "g"))].map(([, one = ""]) => one),
  };
}

/** By label. A definition counts wherever it stands, and so do all that have one label. */
function listDefinitions({ live, text }: Source): Map<string, string[]> {
  const definitions = new Map<string, string[]>();
  for (const { 0: head, 1: label = "", 2: found, index } of live.includes("]:") ? text.matchAll(DEFINITION) : []) {
    if (live[index + head.length - 1] !== ":") continue;
    const known = definitions.get(toKey(label)) ?? [];
    known.push(decodeDestination(found ?? ""));
    definitions.set(toKey(label), known);
  }
  return definitions;
}

function toKey(label: string): string {
  return label
    .replace(/[\s>]+/g, "")
    .toLowerCase()
    .toUpperCase();
}

/** What stands between the brackets that open before `start`. Some editors allow spaces in it. */
function readDestination({ text, budget }: Source, start: number): string {
  const from = start + (/^\s*(?:>[\s>]*)?/.exec(text.slice(start, start + 200))?.[0].length ?? 0);
  const end = findClosingBracket(text, from, "(");
  budget.spend(end - start);
  return decodeDestination(text.slice(from, end));
}

/** Where the bracket that opened before `start` closes, or else where its line ends. */
export function findClosingBracket(text: string, start: number, opening: string): number {
  const closing = opening === "[" ? "]" : ")";
  let [at, depth] = [start, 0];
  for (; at < text.length && text[at] !== "\n" && (depth > 0 || text[at] !== closing); at++) {
    if (text[at] === "\\") at++;
    else if (text[at] === opening) depth++;
    else if (text[at] === closing) depth--;
  }
  return at;
}

/** Renderers differ on which escapes they resolve, so this is the reading that leads furthest. */
function decodeDestination(written: string): string {
  const trimmed = written.trim();
  const bare = trimmed.startsWith("<") ? (trimmed.slice(1).split(">")[0] ?? "") : trimmed.replace(TITLE, "");
  const readings = [decodeEntities(bare.replace(/\\([!-/:-@[-`{-~])/g, "$1")), decodeEntities(bare), bare];
  return readings.find((one) => !isPlainLink(one)) ?? readings.find((one) => !isLocal(one)) ?? bare;
}
