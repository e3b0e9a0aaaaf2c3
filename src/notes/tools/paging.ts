import { LIMITS } from "../limits.js";
import { Refusal } from "../refusal.js";

export interface PageRequest {
  readonly limit?: number;
  readonly cursor?: string;
}

export function badCursor(): Refusal {
  return new Refusal("That cursor is not one that this tool gave. Leave it out to start again.");
}

/**
 * One page of a list: at most `limit` items, and no more than fit the page's length. `show` makes an item's entry,
 * only for those on the page, or drops it.
 */
export function paginate<Item, Entry>(
  items: ArrayLike<Item>,
  { limit, cursor }: PageRequest,
  usualLimit: number,
  show: (item: Item) => Entry | undefined,
): { entries: Entry[]; total: number; cursor?: string } {
  if (cursor && !/^\d{1,9}$/.test(cursor)) throw badCursor();
  const entries: Entry[] = [];
  let length = 0;
  let next = Number(cursor ?? 0);
  for (; next < items.length && entries.length < (limit ?? usualLimit); next++) {
    const entry = show(items[next] as Item);
    if (entry === undefined) continue;
    length += JSON.stringify(entry).length + 1;
    if (length > LIMITS.pageLength && entries.length > 0) break;
    entries.push(entry);
  }
  return { entries, total: items.length, ...(next < items.length && { cursor: String(next) }) };
}
