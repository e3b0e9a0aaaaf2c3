import type { CallToolResult } from "@modelcontextprotocol/client";
import { errorMessage } from "../system/error.js";
import { isObject, type Json } from "../system/json.js";
import { pluralize, truncate } from "../system/visible.js";

/** In a result's `_meta`: its text is the JSON of a value that is not an object, which MCP has no other place for. */
const JSON_KEY = "holdfast/json";

export function toFailure(text: string): CallToolResult {
  return { content: [{ type: "text", text }], isError: true };
}

/** What a function has returned, if that is text or JSON of at most `most` characters. */
export function toResult(name: string, value: unknown, most: number): CallToolResult {
  // A model that took this for a call that had not run might make it twice.
  const unfit = (what: string): CallToolResult => toFailure(`${name} has run, but it returned ${what}`);
  const tooLarge = (): CallToolResult =>
    unfit(`over ${pluralize(most, "character")}. Ask for less at a time; maxResult raises the limit.`);
  let text: string;
  try {
    text = typeof value === "string" ? value : value === undefined ? "Done." : stringify(value, most);
  } catch (error) {
    if (error === TOO_LARGE) return tooLarge();
    return unfit(`something that is not JSON: ${truncate(errorMessage(error), 300)}`);
  }
  if (text.length > most) return tooLarge();
  const content = [{ type: "text", text } as const];
  if (typeof value === "string" || value === undefined) return { content };
  const json: unknown = JSON.parse(text);
  return isObject(json) ? { content, structuredContent: json } : { content, _meta: { [JSON_KEY]: true } };
}

/** The value that `toResult` was given, from the result as the trace has it. */
export function toValue(recorded: Json, result: CallToolResult | undefined): Json {
  if (typeof recorded !== "string" || !result?._meta?.[JSON_KEY]) return recorded;
  try {
    return JSON.parse(recorded) as Json;
  } catch {
    // A secret that was a number has been masked.
    return recorded;
  }
}

const TOO_LARGE = new RangeError();

/** Like `JSON.stringify`, but it refuses what that would lose without a word, and gives up once it is past `most`. */
function stringify(value: unknown, most: number): string {
  let size = 0;
  return JSON.stringify(value, (key, item: unknown) => {
    size += typeof item === "string" ? item.length : item === undefined ? 0 : 1;
    if (size > most) throw TOO_LARGE;
    const kind = Object.prototype.toString.call(item).slice("[object ".length, -1);
    const isFit = kind === "Number" ? Number.isFinite(item) : FIT.includes(kind);
    if (isFit) return item;
    throw new TypeError(`${key ? `"${key}" is` : "it is"} ${kind === "Number" ? item : `of the type ${kind}`}.`);
  });
}

const FIT = ["String", "Boolean", "Null", "Undefined", "Array", "Object"];
