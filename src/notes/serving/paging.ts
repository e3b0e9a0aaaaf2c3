// Pages of lists and of texts. A cursor says where a page starts, so it holds for a next page of any size.

import { digest } from "../../system/json.js";
import { Refusal } from "../../system/refusal.js";
import { convertLineEndings } from "../markdown/lines.js";
import { countJsonBytes, findLargest, fitsPage, type PageSize, shorten, trimAsides } from "./page-size.js";

/** A call's arguments, with the size of its page. */
interface ListRequest {
  readonly limit?: number;
  readonly cursor?: string;
  readonly show?: unknown;
  readonly usualLimit: number;
  readonly size: PageSize;
}

interface ListPage<Entry> {
  readonly entries: Entry[];
  readonly total: number;
  readonly cursor?: string;
}

/** What can be cut short in an entry that is too large for a page. Its name cannot. */
const DETAILS = ["title", "tags", "snippet", "properties", "matched", "text", "to", "written"];

const LIST_CURSOR = /^(\d{1,9})\.([\da-f]{6})$/;

/** How many items of a list come before the page that a cursor asks for. */
export function findListStart(cursor = ""): number {
  return Number(LIST_CURSOR.exec(cursor)?.[1] ?? 0);
}

export function badCursor(): Refusal {
  return new Refusal("That cursor is not one that this tool gave. Leave it out to start again.");
}

/**
 * The result with one page of a list: at most `limit` items, and no more than fit. `show` makes an item's entry, only
 * for those on the page, or drops it. `toResult` may be called for several pages, to find the longest that fits.
 */
export function paginate<Item, Entry, R extends object>(
  items: ArrayLike<Item>,
  { limit, cursor, usualLimit, size, show: _, ...filters }: ListRequest,
  show: (item: Item) => Entry | undefined,
  toResult: (page: ListPage<Entry>) => R,
): R {
  // A model that gives only the cursor would otherwise get a page of another list, and take it for the next.
  const markList = (): string => digest(filters).slice(0, 6);
  const mark = LIST_CURSOR.exec(cursor ?? "")?.[2];
  if (cursor && !mark) throw badCursor();
  if (mark && mark !== markList()) throw new Refusal("Give that cursor with the same arguments as for the first page.");
  const shown: { entry: Entry; index: number }[] = [];
  let [length, bytes] = [0, 0];
  let end = findListStart(cursor);
  for (; end < items.length && shown.length < (limit ?? usualLimit); end++) {
    const whole = show(items[end] as Item);
    if (whole === undefined) continue;
    const entry = whole && typeof whole === "object" ? shorten(whole, DETAILS, size.bytes * 0.6) : whole;
    const json = `${JSON.stringify(entry)},`;
    length += json.length;
    bytes += Buffer.byteLength(json);
    if ((length > size.length || bytes > size.bytes) && shown.length > 0) break;
    shown.push({ entry, index: end });
  }
  const build = (count: number): R => {
    const next = shown[count]?.index ?? end;
    const entries = shown.slice(0, count).map(({ entry }) => entry);
    return toResult({ entries, total: items.length, ...(next < items.length && { cursor: `${next}.${markList()}` }) });
  };
  return trimAsides(build(findLargest(1, shown.length, (count) => fitsPage(build(count), size))), size);
}

/** The first of some names that stand beside a page: as many as fit a quarter of it. */
export function takeNames(names: readonly string[], most: number, size: PageSize): string[] {
  const fits = (count: number): boolean => countJsonBytes(names.slice(0, count)) <= size.bytes / 4;
  return names.slice(0, findLargest(0, Math.min(most, names.length), fits));
}

/** A text, or the part of one from `start` to `end`. `version` is that of the file's bytes. */
export interface PagedText {
  readonly whole: string;
  readonly start: number;
  readonly end: number;
  readonly version: string;
}

export interface TextPage {
  readonly text: string;
  /** How much has been read with this page. Absent if it is the only one. */
  readonly progress?: string;
  readonly cursor?: string;
}

/** The result with the longest page of a text that fits, from the offset `from` on. */
export function paginateText<R extends object>(
  source: PagedText,
  from: number,
  size: PageSize,
  toResult: (page: TextPage) => R,
): R {
  const build = (length: number): R => toResult(cutPage(source, from, length));
  const most = Math.min(source.end - from, size.length, size.bytes);
  // A character takes up to six bytes of JSON, so this much fits unless the name nearly fills the page.
  const least = Math.min(size.bytes / 32, most);
  const length = findLargest(Math.floor(least), Math.floor(most), (length) => fitsPage(build(length), size));
  return trimAsides(build(length), size);
}

/** At most `length` characters of a text, from the offset `from` on. */
export function cutPage({ whole, start, end, version }: PagedText, from: number, length: number): TextPage {
  const to = findPageEnd(whole, from, end, length);
  return {
    text: convertLineEndings(whole.slice(from, to), "\n"),
    ...((from > start || to < end) && { progress: `${to - start} of ${end - start} characters read` }),
    ...(to < end && { cursor: `${to}.${version}` }),
  };
}

/** Where the page of a text starts. */
export function findPageStart({ start, end, version }: PagedText, cursor: string | undefined, noun = "note"): number {
  if (!cursor) return start;
  const [, offset, from] = /^(\d{1,9})\.([\da-f]+)$/.exec(cursor) ?? [];
  if (!offset) throw badCursor();
  if (from !== version) throw new Refusal(`The ${noun} has changed since that page. Read it again, with no cursor.`);
  if (Number(offset) < start || Number(offset) > end) throw badCursor();
  return Number(offset);
}

/** A page ends with a line if it can, and never inside a character or a CRLF. */
function findPageEnd(text: string, start: number, end: number, length: number): number {
  const most = start + length;
  if (most >= end) return end;
  const line = text.slice(start, most).lastIndexOf("\n") + 1;
  if (line > length / 2) return start + line;
  return /[\r\ud800-\udbff]/.test(text.charAt(most - 1)) ? most - 1 : most;
}
