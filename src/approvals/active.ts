import { truncate } from "../system/visible.js";

export const ACTIVE_CONTENT = "An editor or another program would fetch or run this:";

const MAX_CODE = 160;
const ADDRESS = /(?:[a-z]{2,12}:|(?=\/\/))[^\s"'`<>]{3,}/gi;

/** Active content as a question names it, each on one line. Long code is cut, and an address never is. */
export function labelActive(active: readonly string[]): string[] {
  const labels = active.flatMap((found) => {
    const line = found.replace(/\s+/g, " ");
    if (line.length <= MAX_CODE || !line.includes(" ")) return line;
    const start = truncate(line, MAX_CODE);
    return [
      start,
      ...(line.match(ADDRESS) ?? []).filter((word) => /\/\/|^https?:/i.test(word) && !start.includes(word)),
    ];
  });
  return [...new Set(labels)];
}
