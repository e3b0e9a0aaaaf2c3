// How large a result may be, and how one is made to fit.

import { isObject } from "../../system/json.js";
import { truncate } from "../../system/visible.js";
import { LIMITS } from "../limits.js";

/** Either may be infinite, but not both. */
export interface PageSize {
  /** Of the whole result's JSON. */
  readonly bytes: number;
  /** The characters of its text, or of its list. */
  readonly length: number;
}

/** What a result says beside its page. These are cut short before the page is, down to a quarter of the size. */
const ASIDES = ["outline", "closest", "skipped", "advice", "notice"];

/** The size that a caller asked for, under the folder's own `cap`. One that is no positive number counts as none. */
export function choosePageSize(asked: number | undefined, cap = Number.POSITIVE_INFINITY): PageSize {
  const isAsked = asked !== undefined && Number.isFinite(asked) && asked > 0;
  const bytes = Math.max(isAsked ? Math.min(asked, cap, LIMITS.maxPageBytes) : cap, LIMITS.minPageBytes);
  return { bytes, length: isAsked ? Number.POSITIVE_INFINITY : LIMITS.pageLength };
}

export function countJsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value) ?? "");
}

/** The largest amount from `least` to `most` that fits. Paging must get on, so it is `least` if none does. */
export function findLargest(least: number, most: number, fits: (amount: number) => boolean): number {
  if (most <= least || fits(most)) return most;
  let [low, high] = [least, most - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Whether a result is within the size, once `trimAsides` has been at it. */
export function fitsPage(result: object, size: PageSize): boolean {
  return countJsonBytes(trimAsides(result, size)) <= size.bytes;
}

export function trimAsides<R extends object>(result: R, { bytes }: PageSize): R {
  if (countJsonBytes(result) <= bytes) return result;
  const page = Object.fromEntries(Object.entries(result).filter(([key]) => !ASIDES.includes(key)));
  return shorten(result, ASIDES, Math.max(bytes, countJsonBytes(page) + bytes / 4));
}

/** Cuts the values of these keys short, the largest first, until the whole has at most so many bytes or they are spent. */
export function shorten<R extends object>(whole: R, keys: readonly string[], bytes: number): R {
  const spare = new Map(Object.entries(whole).filter(([key]) => keys.includes(key)));
  let result = whole;
  let excess = countJsonBytes(whole) - bytes;
  while (excess > 0) {
    const [largest] = [...spare].sort(([, a], [, b]) => countJsonBytes(b) - countJsonBytes(a));
    if (!largest) break;
    const [key, value] = largest;
    const shorter = cutEnd(value);
    const saved = countJsonBytes(value) - countJsonBytes(shorter);
    if (saved <= 0) spare.delete(key);
    else {
      spare.set(key, shorter);
      result = { ...result, [key]: shorter };
      excess -= saved;
    }
  }
  return result;
}

/** Takes off about a quarter. A text, and a list of texts, then ends in an ellipsis. */
function cutEnd(value: unknown): unknown {
  const keep = (length: number): number => Math.floor(length * 0.75);
  if (typeof value === "string") return truncate(value, Math.max(keep(value.length), 1));
  if (isObject(value)) return Object.fromEntries(Object.entries(value).slice(0, keep(Object.keys(value).length)));
  if (!Array.isArray(value)) return value;
  return typeof value[0] === "string"
    ? [...value.slice(0, keep(value.length - 1)), "…"]
    : value.slice(0, keep(value.length));
}
