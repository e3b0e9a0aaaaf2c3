import type { Unit } from "./result.js";

const MAX_RANGES = 20;

/** Ascending numbers as "page 3" or "pages 1-4, 9". */
export function listPages(unit: Unit, numbers: readonly number[]): string {
  const starts = numbers.filter((number, index) => numbers[index - 1] !== number - 1);
  const ends = numbers.filter((number, index) => numbers[index + 1] !== number + 1);
  const ranges = starts.map((start, index) => (start === ends[index] ? start : `${start}-${ends[index]}`));
  const rest = ranges.length > MAX_RANGES ? ` and more, ${numbers.length} in all` : "";
  return `${unit}${numbers.length > 1 ? "s" : ""} ${ranges.slice(0, MAX_RANGES).join(", ")}${rest}`;
}
