import { sha256 } from "./data.js";
import { attempt } from "./error.js";
import { escapeUnicode } from "./visible.js";

// JSON.parse rounds: the id 9007199254740993 becomes …992, which is another record. So JSON from a model, a server or
// a client is read with `parseJson` (an MCP message with `parseMessage`), and passed on with `stringifyJson`.

export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
export type JsonObject = { readonly [key: string]: Json };

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof RawNumber);
}

/** JSON with sorted keys, so that equal values have equal text. */
export function canonicalJson(value: unknown, indent?: number): string {
  const sorted = (_key: string, item: unknown): unknown =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item;
  return JSON.stringify(value, sorted, indent);
}

/** Every string value inside a value, however deep. */
export function collectStrings(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(collectStrings) : [];
}

/** Whether no value lies deeper than this, so that recursive code can take it. */
export function nestsWithin(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return depth > 0 && Object.values(value).every((item) => nestsWithin(item, depth - 1));
}

/** Without 16 digits in a row or a long exponent, a number fits a double. */
const MAY_ROUND = /\d[\d.]{15}|\d[eE][+-]?\d{3}/;
const TOKEN = /\\.|"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
/** Starts the string that carries a number through JSON.parse or JSON.stringify. Random, so no text can forge it. */
let marker: string | undefined;
/** Set while `stringifyJson` runs. */
let writing: { marked: boolean } | undefined;

/** A number that a double cannot hold, as it was written. Plain JSON.stringify writes it as a string of its digits. */
export class RawNumber {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  toString(): string {
    return this.#text;
  }

  toJSON(): string {
    if (!writing) return this.#text;
    writing.marked = true;
    return mark(this.#text);
  }
}

/**
 * JSON.parse, except that a number which would be rounded becomes a `RawNumber`. Use it for a model's tool arguments,
 * and hand the value on as it is: the toolbox refuses such a call, and tells the model what to do.
 */
export function parseJson(text: string): Json {
  const value: Json = JSON.parse(text);
  const marked = markNumbers(text);
  const prefix = marker;
  if (!prefix || !marked.includes(prefix)) return value;
  return JSON.parse(marked, (_key, item: unknown) =>
    typeof item === "string" && item.startsWith(prefix) ? new RawNumber(item.slice(prefix.length)) : item,
  );
}

export function tryParseJson(text: string): Json | undefined {
  return attempt(() => parseJson(text));
}

/**
 * `parseJson` for a JSON-RPC message of MCP. Only a call's `arguments` and a result's `structuredContent` keep a
 * `RawNumber`. The rest is rounded, since the SDK checks it, and a schema's `maximum` must stay a number.
 */
export function parseMessage(text: string): Json {
  const message = parseJson(text);
  if (!marker || !MAY_ROUND.test(text)) return message;
  const round = (value: unknown, path: string): unknown => {
    if (path === "/params/arguments" || path === "/result/structuredContent") return value;
    if (value instanceof RawNumber) return Number(value.toString());
    if (Array.isArray(value)) return value.map((item) => round(item, `${path}/`));
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, round(item, `${path}/${key}`)]));
  };
  return round(message, "") as Json;
}

/** JSON.stringify, or the given function that calls it, except that a `RawNumber` is written as a number again. */
export function stringifyJson(value: unknown, stringify: (value: unknown) => string = JSON.stringify): string {
  writing = { marked: false };
  try {
    const json = stringify(value);
    if (!writing.marked) return json;
    // What `stringify` has changed, such as a number with a secret in it, stays a string.
    return json.replace(new RegExp(`"${marker}([^"]*)"`, "g"), (_, text: string) =>
      /^[-+.\deE]+$/.test(text) ? text : `"${text}"`,
    );
  } finally {
    writing = undefined;
  }
}

/**
 * For JSON that a library parses itself, such as an HTTP body or one line of an event stream: turns each number that
 * would be rounded into a marked string. Give the library this text. Then read what it hands back with `parseJson` or
 * `parseMessage` (after JSON.stringify, if it is a value), before anything else sees it: a marker must not get out.
 */
export function markNumbers(json: string): string {
  if (!MAY_ROUND.test(json)) return json;
  let inString = false;
  return json.replace(TOKEN, (token) => {
    if (token === '"') inString = !inString;
    return inString || token.length < 5 || fitsDouble(token) ? token : `"${mark(token)}"`;
  });
}

/** Whether JavaScript writes this JSON number back with the same value, and an integer with the same digits. */
function fitsDouble(literal: string): boolean {
  if (!MAY_ROUND.test(literal)) return true;
  const written = String(Number(literal));
  if (written === literal || !/[.eE]/.test(literal)) return written === literal;
  const digits = (text: string): string => /[1-9](?:\d*[1-9])?/.exec(text.replace(/\.|e.*/gi, ""))?.[0] ?? "";
  return Number.isFinite(Number(literal)) && digits(written) === digits(literal);
}

function mark(text: string): string {
  marker ??= Buffer.from(crypto.getRandomValues(new Uint8Array(18))).toString("base64url");
  return marker + text;
}

/** The SHA-256 of a value's canonical JSON, in hex. */
export function digest(value: unknown): string {
  return sha256(canonicalJson(value));
}

// JSON lets these stand as they are, but they steer a terminal or break a line for some readers.
const UNSAFE = /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

/** The same JSON, safe to print and sure to be read as one line. */
export function escapeJson(json: string): string {
  return json.replace(UNSAFE, escapeUnicode);
}
