import { HoldfastError } from "./error.js";
import { isObject } from "./json.js";
import { didYouMean } from "./nearest.js";

/** Throws unless a caller has given an object with none but these keys. */
export function checkOptions(caller: string, options: unknown, keys: readonly string[]): void {
  if (!isObject(options)) throw new HoldfastError(`${caller} takes one object of options.`);
  const stray = Object.keys(options).find((key) => !keys.includes(key));
  if (stray === undefined) return;
  throw new HoldfastError(
    `${caller} has no option ${stray}.${didYouMean(stray, keys) || ` It takes ${keys.join(", ")}.`}`,
  );
}
