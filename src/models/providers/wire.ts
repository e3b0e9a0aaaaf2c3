// Reads what a provider sends, which may have any shape.

import { markNumbers } from "../../system/json.js";

export function getField(value: unknown, ...path: string[]): unknown {
  return path.reduce((parent, key) => (parent instanceof Object ? Reflect.get(parent, key) : undefined), value);
}

export function getText(value: unknown, ...path: string[]): string {
  const text = getField(value, ...path);
  return typeof text === "string" ? text : "";
}

export function getList(value: unknown, ...path: string[]): unknown[] {
  const list = getField(value, ...path);
  return Array.isArray(list) ? list : [];
}

/** The lines of a body as they arrive, each with its line end. */
export async function* readLines(body: Response["body"]): AsyncGenerator<string> {
  let line = "";
  for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) {
    for (const piece of text.split(/(?<=\n)/)) {
      line += piece;
      if (!piece.endsWith("\n")) continue;
      yield line;
      line = "";
    }
  }
  if (line) yield line;
}

/**
 * For a client that parses a call's arguments itself, and would round a large number: marks such numbers in the events
 * that hold `callKey`. `parseJson` reads the marks when the turn is put together.
 */
export function protectNumbers(response: Response, callKey: string): Response {
  if (!response.ok) return response;
  async function* mark(): AsyncGenerator<Buffer> {
    for await (const line of readLines(response.body)) {
      yield Buffer.from(line.includes(`"${callKey}"`) ? markNumbers(line) : line);
    }
  }
  return new Response(mark(), response);
}
