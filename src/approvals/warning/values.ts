import { isContent } from "../../system/argument-names.js";
import type { Json, JsonObject } from "../../system/json.js";
import { isWhole, makeSearchable, type Searchable } from "./searchable.js";

/** Something in a call's arguments that may have been copied from what the model was shown. */
export interface Value {
  readonly argument: string;
  readonly text: string;
  /** What is searched for. */
  readonly folded: string;
  /** An address is a mail address, a link or a long number: something that does not turn up by chance. */
  readonly kind: "address" | "name" | "wording";
  /** Set if it stands inside a longer value. */
  readonly inner?: boolean;
  /** A looser form, for when the value itself is nowhere: a link's host, a file's bare name, a text's opening. */
  readonly loose?: Value;
}

/** A value's place in one of several texts. */
export interface Hit {
  readonly index: number;
  readonly start: number;
  readonly end: number;
}

// These bound the work, whatever the call and the texts are.
const MAX_VALUES = 64;
const MAX_SCANNED = 100_000;
const MAX_TRIES = 1000;
const MAX_NEEDLE = 200;
const OPENING = 40;

const TOKEN = /[^\s<>"'`()[\]{},;|*\u2018-\u201f\u3000-\u9fff\uff00-\uffef]+/g;
const LINK = /^(?:[a-z]+:\/\/\S|www\.\S|[a-z\d-]+(?:\.[a-z\d-]+)*\.(?:[a-z]{2,}\/|(?:com|org|net|io)$))/i;
const MAIL = /^[^@]+@[^@.]+\.[^@]+$/;
const NUMBER = /^\+?[a-z]{0,4}\d[a-z\d-]{5,}$/i;
const DATE = /^\d{4}-\d\d-\d\d/;

/** A call's values, and the addresses inside the longer ones. Where there are too many, addresses come first. */
export function extractValues(args: JsonObject): Value[] {
  const values = new Map<string, Value>();
  let room = MAX_SCANNED;
  for (const [argument, value] of Object.entries(args)) {
    for (const text of collectLeaves(value).slice(0, MAX_TRIES)) {
      const tokens = text.slice(0, Math.max(room, MAX_NEEDLE)).match(TOKEN) ?? [];
      room -= text.length;
      const inner = tokens.map(trimPunctuation).filter((token) => token !== text && isAddress(token));
      for (const part of [text, ...inner.slice(0, MAX_VALUES)]) {
        const key = `${argument} ${part}`;
        if (!values.has(key)) values.set(key, classifyValue(argument, part, part !== text));
      }
    }
  }
  const all = [...values.values()].filter(({ folded }) => /[\p{L}\p{N}]/u.test(folded));
  const rank = ({ kind, inner }: Value): number => (kind === "address" ? Number(inner) : 2);
  const kept = new Set(all.toSorted((a, b) => rank(a) - rank(b)).slice(0, MAX_VALUES));
  return all.filter((value) => kept.has(value));
}

/** Where a value stands in the texts, in order. `open` lets it be the start of something longer. */
export function findHits({ folded: needle }: Value, texts: readonly Searchable[], open = false): Hit[] {
  // A long needle can make a search quadratic, so only its head is sought.
  const head = needle.slice(0, MAX_NEEDLE);
  const hits: Hit[] = [];
  let tries = MAX_TRIES;
  for (const [index, { folded }] of texts.entries()) {
    for (let start = folded.indexOf(head); start >= 0; start = folded.indexOf(head, start + head.length)) {
      if (tries-- === 0) return hits;
      const end = start + needle.length;
      const whole = isWhole(folded, start, end, open ? "@-" : undefined) && folded.slice(start, end) === needle;
      if (whole) hits.push({ index, start, end });
    }
  }
  return hits;
}

/** A value of one or two characters turns up anywhere by chance. */
export function isDistinctive({ folded }: Value): boolean {
  return folded.length > 2;
}

/** Every string and number inside a value, as text. */
export function collectLeaves(value: Json): string[] {
  if (typeof value === "object") return Object.values(value ?? {}).flatMap(collectLeaves);
  return typeof value === "boolean" ? [] : [String(value)];
}

function classifyValue(argument: string, text: string, inner: boolean): Value {
  const folded = makeSearchable(text).folded.trim();
  const value = (kind: Value["kind"], form: string, loose?: string): Value => ({
    argument,
    text,
    folded: form,
    kind,
    inner,
    loose: loose && loose !== form ? { argument, text: loose, folded: loose, kind, inner: true } : undefined,
  });
  if (isAddress(folded)) {
    const bare = folded.replace(/^https?:\/\/|\/$/g, "");
    return value("address", bare, LINK.test(folded) ? /^(?:www\.)?([^/?#]+\.[^/?#]+)/.exec(bare)?.[1] : undefined);
  }
  if (isContent(argument) || folded.length > MAX_NEEDLE) {
    const opening = folded.length > OPENING ? folded.slice(0, OPENING).replace(/\W+\w*$/, "") : undefined;
    return value("wording", folded, opening);
  }
  return value("name", folded, /([^/\\]{3,})\.[a-z]\w{0,4}$/.exec(folded)?.[1]);
}

function isAddress(text: string): boolean {
  if (text.length > 2048 || text.includes(" ")) return false;
  return LINK.test(text) || MAIL.test(text) || (NUMBER.test(text) && !DATE.test(text) && /(?:\d\D*){6}/.test(text));
}

function trimPunctuation(token: string): string {
  return token.slice(0, 2049).replace(/^mailto:|[.:!?]{1,3}$/g, "");
}
