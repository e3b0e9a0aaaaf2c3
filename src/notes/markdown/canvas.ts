// The strings of a canvas's JSON that can lead to a file.

import { tryParseJson } from "../../system/json.js";
import type { Range, Splice } from "./lines.js";

/** Its range is that of its literal, with the quotes. */
export interface CanvasField extends Range {
  /** A `text` is Markdown. A `subpath` is the `#` and the fragment for its card's `file`. */
  readonly key: "text" | "file" | "subpath" | "background";
  readonly value: string;
  /** The same number for all the fields of one card. */
  readonly card: number;
}

const FIELD = /"(text|file|subpath|background)"\s*:\s*("[^"\\]*(?:\\.[^"\\]*)*")/g;
const BRACE_OR_STRING = /[{}]|"[^"\\]*(?:\\.[^"\\]*)*"?/g;

/** They are found by their keys, so a canvas that is cut short or damaged gives them too. */
export function listCanvasFields(json: string): CanvasField[] {
  const open: number[] = [];
  let [passed, cards] = [0, 0];
  return [...json.matchAll(FIELD)].flatMap(({ 0: whole, 1: key, 2: literal = "", index }) => {
    for (const [token] of json.slice(passed, index).matchAll(BRACE_OR_STRING)) {
      if (token === "{") open.push(++cards);
      else if (token === "}") open.pop();
    }
    passed = index + whole.length;
    const value = tryParseJson(literal);
    if (typeof value !== "string") return [];
    return {
      key: key as CanvasField["key"],
      value,
      card: open.at(-1) ?? 0,
      start: passed - literal.length,
      end: passed,
    };
  });
}

/** What gives a field a new value, and leaves the layout as it is. Nothing if it has that value. */
export function setCanvasField({ start, end, value }: CanvasField, to: string): Splice[] {
  return to === value ? [] : [{ start, end, text: JSON.stringify(to) }];
}
