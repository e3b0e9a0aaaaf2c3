import type { JsonObject } from "../../system/json.js";
import { collectLeaves } from "./passages.js";
import { fold, normalize } from "./text.js";

/** Something in a call's arguments that may have been copied from what the model was shown. */
export interface Value {
  readonly argument: string;
  readonly text: string;
  /** What is searched for. */
  readonly needle: string;
  /** For a link: what to search for if the link itself is nowhere. */
  readonly host?: string;
  /** For a Markdown file: the ways in which a wikilink to it starts. */
  readonly wikilinks?: readonly string[];
}

// These bound the work, whatever the call is.
const MAX_VALUES = 64;
const MAX_LEAVES = 1000;
const MAX_SCANNED = 100_000;
const MAX_ADDRESS = 2048;

const TOKEN = /[^\s<>"'`()[\]{},;|*\u2018-\u201f\u3000-\u9fff\uff00-\uffef]+/g;
const LINK = /^(?:[a-z]+:\/\/\S|www\.\S|[a-z\d-]+(?:\.[a-z\d-]+)*\.(?:[a-z]{2,}\/|(?:com|org|net|io)$))/i;
const MAIL = /^[^@]+@[^@.]+\.[^@]+$/;
const NUMBER = /^(?!\d{4}-\d\d-\d\d)(?=(?:\D*\d){6})\+?[a-z]{0,4}\d[a-z\d-]{5,}$/i;

/** A call's values, and the addresses inside the longer ones. Where there are too many, addresses come first. */
export function extractValues(args: JsonObject): Value[] {
  const all = Object.entries(args).flatMap(([argument, value]) => {
    const leaves = [...new Set(collectLeaves(value).slice(0, MAX_LEAVES))];
    const tokens = leaves.join(" ").slice(0, MAX_SCANNED).match(TOKEN) ?? [];
    const inner = tokens.map((token) => token.replace(/^mailto:|[.:!?]{1,3}$/g, "")).filter(isAddress);
    const rank = (text: string, place: number): number => (place >= leaves.length ? 1 : isAddress(text) ? 0 : 2);
    return [...new Set([...leaves, ...inner])].map((text, place) => ({ argument, text, rank: rank(text, place) }));
  });
  const kept = new Set(all.toSorted((a, b) => a.rank - b.rank).slice(0, MAX_VALUES));
  return all.filter((one) => kept.has(one)).map(({ argument, text }) => toValue(argument, text));
}

/** Whether it is a mail address, a link or a long number: something that does not turn up by chance. */
export function isAddress(text: string): boolean {
  return text.length <= MAX_ADDRESS && !/\s/.test(text) && [LINK, MAIL, NUMBER].some((form) => form.test(text));
}

function toValue(argument: string, text: string): Value {
  const folded = fold(normalize(text)).trim();
  const stem = /([^/]{1,255})\.md$/.exec(folded.slice(-260))?.[1];
  const wikilinks = stem ? ["]]", "|", "#"].map((end) => `[[${stem}${end}`) : undefined;
  if (!isAddress(folded) || !LINK.test(folded)) return { argument, text, needle: folded, wikilinks };
  const needle = folded.replace(/^https?:\/\/|\/$/g, "");
  return { argument, text, needle, host: /^[^/?#]+\.[^/?#]+/.exec(needle)?.[0] };
}
