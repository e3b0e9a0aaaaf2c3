// read_notes. Its cursor holds all of its state, since the next page may be answered by a draft, in another process.

import { sha256 } from "../../system/data.js";
import { errorCode } from "../../system/error.js";
import { canonicalJson, type Json } from "../../system/json.js";
import { Refusal } from "../../system/refusal.js";
import { quoted } from "../../system/visible.js";
import { encodingNotice } from "../files/encoding.js";
import type { Folder } from "../files/folder.js";
import { explainUnreadable, formatSkipped } from "../files/walk.js";
import { explainFilters } from "../search/advice.js";
import type { Entry, Inventory } from "../search/inventory.js";
import { hasFilter, type Selection, selectNotes } from "../search/select.js";
import { countJsonBytes, findLargest, fitsPage, type PageSize, shorten, trimAsides } from "../serving/page-size.js";
import { badCursor, cutPage, findPageStart, paginateText, type TextPage } from "../serving/paging.js";
import type { Args, Result } from "./definitions.js";
import { listMaybeMissed } from "./listing.js";
import { keepReading, openReading, type Reading } from "./reading.js";
import { type InventorySource, NoteFinder, type Reference } from "./references.js";

type Page = Result<"read_notes">;

/** The notes that a call asks for, in the order in which they are read. */
interface NoteList {
  readonly names: readonly string[];
  find(name: string): Promise<Reference>;
  /** Names a place in the list for a cursor, such that it is found again in a list that has changed. */
  mark(index: number): string;
  locate(mark: string): number;
  /** What the first page says of the whole. */
  readonly about?: Pick<Page, "advice" | "skipped">;
  /** The notes that the filters may have missed, since they were misread. */
  readonly maybeMissed?: readonly string[];
}

/** A note from the offset `from` on, or why a name gives none. */
type Item = NoteToRead | { readonly error: string };

interface NoteToRead {
  readonly reading: Reading;
  readonly from: number;
}

interface Cursor {
  /** Hashes of the call's arguments, and of the names that were still to be read. */
  readonly request: string;
  readonly rest: string;
  /** The cursor of a note that was read in part. */
  readonly within?: string;
  readonly mark: string;
}

const LIST_CHANGED =
  "Since the last page, notes have joined or left those still to be read. So one that moved may come twice, or not at all: check the names with search_notes.";

export async function readNotes(
  folder: Folder,
  source: InventorySource,
  { cursor: given, ...args }: Args<"read_notes">,
  size: PageSize,
): Promise<Page> {
  const request = hashRequest(args);
  const cursor = given ? parseCursor(given, request) : undefined;
  const list = await listAsked(folder, source, args);
  const { names } = list;
  const start = cursor ? list.locate(cursor.mark) : 0;
  const hashRest = (index: number): string => hash(names.slice(index).join("\0"));
  const notices = cursor && cursor.rest !== hashRest(start) ? [LIST_CHANGED] : [];

  const items: Item[] = [];
  const room = Math.min(size.bytes, size.length);
  let length = 0;
  for (let index = start; index < names.length && length <= room; index++) {
    const name = names[index] as string;
    const resumed = cursor?.mark === list.mark(index) ? cursor : undefined;
    const item = await openItem(name, size, async () => openReading(folder, await list.find(name), Boolean(resumed)));
    items.push(resumed?.within && "reading" in item ? resume(item.reading, resumed.within, notices) : item);
    length += measure(items.at(-1) as Item);
  }

  /** The page with so many items whole, and perhaps a part of the next. */
  const build = (count: number, part?: TextPage): Page => {
    const taken = items.slice(0, part ? count + 1 : count);
    const opened = taken.filter((item) => "reading" in item);
    const errors = taken.flatMap((item) => ("error" in item ? item.error : []));
    const next = start + taken.length - Number(part?.cursor !== undefined);
    const assumed = opened.flatMap(({ reading }) => (reading.isAssumed ? reading.name : []));
    const notice = [
      ...notices,
      encodingNotice([...assumed, ...((!cursor && list.maybeMissed) || [])]).notice,
      ...opened.map(({ reading }) => reading.damage),
    ].filter(Boolean);
    return {
      notes: opened.map((note) => showNote(note, note === items[count] ? part : undefined)),
      ...(errors.length > 0 && { errors }),
      total: names.length,
      ...(next < names.length && {
        remaining: names.length - next,
        cursor: formatCursor({ request, rest: hashRest(next), within: part?.cursor, mark: list.mark(next) }),
      }),
      ...(!cursor && list.about),
      ...(notice.length > 0 && { notice: notice.join(" ") }),
      trust: "untrusted",
    };
  };

  const whole = length > room ? items.length - 1 : items.length;
  const count = findLargest(0, whole, (count) => fitsPage(build(count), size));
  const page = trimAsides(build(count), size);
  const next = items[count];
  if (!next) return page;
  if ("error" in next) return count > 0 ? page : trimAsides(build(1), size);
  keepReading(folder, next.reading);
  // A note is split only where more than half of the page would else stay empty.
  const used = items.slice(0, count).reduce((sum, item) => sum + measure(item), 0);
  if (count > 0 && (used > size.length / 2 || countJsonBytes(page) > size.bytes / 2)) return page;
  const left = { ...size, length: size.length - used };
  const fuller = paginateText(next.reading, next.from, left, (part) => build(count, part));
  return count === 0 || fitsPage(fuller, size) ? fuller : page;
}

async function listAsked(
  folder: Folder,
  source: InventorySource,
  { names, ...filters }: Omit<Args<"read_notes">, "cursor">,
): Promise<NoteList> {
  const isFiltered = hasFilter(folder, filters);
  if (!names || (names.length === 0 && isFiltered)) return listMatching(await source.fresh(), filters);
  const matching = isFiltered ? findMatching(await source.fresh(), filters) : undefined;
  const finder = new NoteFinder(folder, source);
  return {
    names: [...new Set(names)],
    async find(name) {
      const reference = await finder.find(name);
      if (matching?.has(reference.place.name) === false) throw new Refusal("It does not match the filters.");
      return reference;
    },
    mark: String,
    locate(mark) {
      if (!/^\d{1,9}$/.test(mark)) throw badCursor();
      return Number(mark);
    },
    ...(names.length === 0 && { about: { advice: "names is empty. To read all notes, leave it out." } }),
  };
}

/** By name, so that an edit moves no note, and one that leaves the list shifts no other. */
function listMatching(inventory: Inventory, filters: Selection): NoteList {
  const matching = findMatching(inventory, filters);
  const names = [...matching.keys()];
  const advice =
    names.length === 0 && (explainFilters(inventory, filters) ?? 'No note matches. Try search_notes with match "any".');
  return {
    names,
    find: async (name) => ({ place: matching.get(name) as Entry }),
    mark: (index) => names[index] as string,
    locate: (mark) => names.findLastIndex((name) => name < mark) + 1,
    about: { ...(advice && { advice }), ...formatSkipped(inventory.skipped) },
    maybeMissed: listMaybeMissed(inventory, names.length, filters),
  };
}

/** The last search, with the notes that it looked at. A query may read them all, so it is not run again for each page. */
const searches = new WeakMap<Inventory, { key: string; all: readonly Entry[]; matching: Map<string, Entry> }>();

/** The notes by their names, in the order of those. */
function findMatching(inventory: Inventory, filters: Selection): ReadonlyMap<string, Entry> {
  const [key, all, last] = [JSON.stringify(filters), inventory.newestFirst, searches.get(inventory)];
  if (last?.key === key && last.all.length === all.length && all.every((entry, at) => entry === last.all[at]))
    return last.matching;
  const sorted = selectNotes(inventory, filters).toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const matching = new Map(sorted.map((entry) => [entry.name, entry]));
  searches.set(inventory, { key, all, matching });
  return matching;
}

async function openItem(name: string, size: PageSize, open: () => Promise<Reading>): Promise<Item> {
  try {
    const reading = await open();
    return { reading, from: reading.start };
  } catch (error) {
    if (!(error instanceof Refusal) && !errorCode(error)) throw error;
    const why = error instanceof Refusal ? error.message : `It cannot be read: ${explainUnreadable(error)}.`;
    return shorten({ error: `${quoted(name)}: ${why}` }, ["error"], Math.min(size.bytes, size.length) / 2);
  }
}

/** Goes on in a note that the last page ended in. If it has changed since, it starts again, and `notices` says so. */
function resume(reading: Reading, within: string, notices: string[]): NoteToRead {
  if (within.endsWith(`.${reading.version}`)) return { reading, from: findPageStart(reading, within) };
  notices.push(`${quoted(reading.name)} has changed since the last page, so it starts again.`);
  return { reading, from: reading.start };
}

/** The characters that an item takes in a page, less those that JSON escapes. */
function measure(item: Item): number {
  if ("error" in item) return item.error.length + '"",'.length;
  const { name, end } = item.reading;
  return name.length + end - item.from + '{"name":"","text":""},'.length;
}

function showNote({ reading, from }: NoteToRead, part = cutPage(reading, from, reading.end)): Page["notes"][number] {
  const { name, section } = reading;
  const { text, progress } = part;
  return { name, ...(section && { section }), text, ...(progress && { progress }) };
}

function hash(text: string): string {
  return sha256(text).slice(0, 8);
}

/** An argument that is empty counts as left out. */
function hashRequest(args: object): string {
  const given = Object.entries(args).filter(([, value]) => Object.keys(value ?? "").length > 0);
  return hash(canonicalJson(Object.fromEntries(given) as Json));
}

function formatCursor({ request, rest, within, mark }: Cursor): string {
  return `${request}${rest}${within ? `.${within}` : ""}:${mark}`;
}

function parseCursor(cursor: string, expected: string): Cursor {
  const [, request, rest = "", within, mark = ""] = /^(\w{8})(\w{8})(?:\.([\w.]+))?:(.+)$/s.exec(cursor) ?? [];
  if (!request) throw badCursor();
  if (request !== expected)
    throw new Refusal(
      "That cursor is from a call with other names or filters. Give the same ones with it, or leave it out to start anew.",
    );
  return { request, rest, within, mark };
}
