import { Refusal } from "../../system/refusal.js";
import { LIMITS } from "../limits.js";

export interface PageRequest {
  readonly limit?: number;
  readonly cursor?: string;
  /** The folder's limit, if it has one. */
  readonly pageBytes: number | undefined;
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
  { limit, cursor, pageBytes = Number.POSITIVE_INFINITY }: PageRequest,
  usualLimit: number,
  show: (item: Item) => Entry | undefined,
): { entries: Entry[]; total: number; cursor?: string } {
  if (cursor && !/^\d{1,9}$/.test(cursor)) throw badCursor();
  const entries: Entry[] = [];
  let [length, bytes] = [0, 0];
  let next = Number(cursor ?? 0);
  for (; next < items.length && entries.length < (limit ?? usualLimit); next++) {
    const entry = show(items[next] as Item);
    if (entry === undefined) continue;
    const json = `${JSON.stringify(entry)},`;
    length += json.length;
    bytes += Buffer.byteLength(json);
    if ((length > LIMITS.pageLength || bytes > pageBytes) && entries.length > 0) break;
    entries.push(entry);
  }
  return { entries, total: items.length, ...(next < items.length && { cursor: String(next) }) };
}

/** How many characters of `text` make one page, in a result that also holds `rest`. */
export function fitPageLength(text: string, rest: object, pageBytes: number | undefined): number {
  if (pageBytes === undefined) return LIMITS.pageLength;
  // Reading must get on, however long the rest is.
  const room = Math.max(pageBytes - countJsonBytes(rest), pageBytes / 4);
  let length: number = LIMITS.pageLength;
  while (length > 2 && countJsonBytes(text.slice(0, length)) > room) length = Math.floor(length * 0.9);
  return length;
}

function countJsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** Where a page of a text starts. */
export function parseCursor(cursor: string, version: string, noun = "note"): number {
  const [, offset, from] = /^(\d{1,9})\.([\da-f]+)$/.exec(cursor) ?? [];
  if (!offset) throw badCursor();
  if (from !== version) throw new Refusal(`The ${noun} has changed since that page. Read it again, with no cursor.`);
  return Number(offset);
}

/** A page ends with a line if it can, and never inside a character or a CRLF. */
export function findPageEnd(text: string, start: number, end: number, length: number): number {
  const most = start + length;
  if (most >= end) return end;
  const line = text.slice(start, most).lastIndexOf("\n") + 1;
  if (line > length / 2) return start + line;
  return /[\r\ud800-\udbff]/.test(text.charAt(most - 1)) ? most - 1 : most;
}
