// What the library's entry points share, `injectionTest` among them, in telling a program of its mistakes.
import { HoldfastError } from "../system/error.js";

/** A flag with which an error's advice ends a clause. One in a quoted command has a value or a quote after it. */
const ADVISED_FLAG = /(?<= )--(notes|files|config|trace|base-url)(?=[.,](?:\s|$))/g;
const LISTED_MODEL = /(?<=^ +)--model (\S+)/gm;

/** Runs one of the library's entry points. Errors are worded for the command, so here their flags become options. */
export async function withOptionNames<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    const message = error.message
      .replace(ADVISED_FLAG, (_, flag: string) => (flag === "base-url" ? '"baseUrl"' : `"${flag}"`))
      .replace(LISTED_MODEL, 'model: "$1"');
    throw message === error.message ? error : new HoldfastError(message);
  }
}

/** Throws for an option that is given, and is not a list. */
export function checkLists(options: Readonly<Record<string, unknown>>): void {
  for (const [key, value] of Object.entries(options))
    if (value !== undefined && !Array.isArray(value))
      throw new HoldfastError(`${key} must be a list, such as ["a_tool"].`);
}
