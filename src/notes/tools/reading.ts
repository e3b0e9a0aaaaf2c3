import { once } from "../../system/data.js";
import { decode } from "../../system/text-file.js";
import { truncate } from "../../system/visible.js";
import { addNotice, damageNotice, encodingNotice, hashVersion, isEncodingAssumed } from "../files/encoding.js";
import type { Folder } from "../files/folder.js";
import { isSameStamp, makeStamp, type Stamp } from "../files/stamp.js";
import { findPart, listSections } from "../markdown/sections.js";
import { findBacklinks } from "../search/links.js";
import type { PageSize } from "../serving/page-size.js";
import { findPageStart, type PagedText, paginateText, takeNames } from "../serving/paging.js";
import type { Args, Result } from "./definitions.js";
import { type InventorySource, NoteFinder, type Reference } from "./references.js";

const MAX_BACKLINKS = 50;
const MAX_HEADINGS = 60;
const NO_BACKLINKS = "Backlinks are left out in a folder this large until search_notes has been called.";

/** A note, or a section of one, as it is being paged through. */
export interface Reading extends PagedText {
  readonly name: string;
  readonly section: string | undefined;
  readonly stamp: Stamp;
  /** Whether its encoding was assumed. */
  readonly isAssumed: boolean;
  /** The notice for a note whose bytes are damaged or misread. */
  readonly damage: string | undefined;
  /** Found for the first page, and kept for the others. */
  backlinks?: readonly string[];
}

/** The latest readings that have pages left. Without them, each page would cost as much as the whole note. */
const unfinished = new WeakMap<Folder, Reading[]>();
const MAX_UNFINISHED = 3;

export async function readNote(
  folder: Folder,
  source: InventorySource,
  args: Args<"read_note">,
  size: PageSize,
): Promise<Result<"read_note">> {
  const { place, part } = await new NoteFinder(folder, source).find(args.name);
  const reading = openReading(folder, { place, part: args.section || part }, Boolean(args.cursor));
  const { name, version, whole, isAssumed, damage } = reading;
  if (source.isAffordable()) reading.backlinks ??= findBacklinks(await source.fresh(), name);
  const { backlinks, notice: aboutLinks } = showBacklinks(reading.backlinks, size);
  const notice = [encodingNotice(isAssumed ? [name] : []).notice, damage, aboutLinks].filter(Boolean).join(" ");
  const getOutline = once(() => makeOutline(whole));
  const result = paginateText(reading, findPageStart(reading, args.cursor), size, ({ text, ...page }) => ({
    name,
    text,
    trust: "untrusted" as const,
    version,
    ...page,
    ...(!args.cursor && page.cursor && { outline: getOutline() }),
    ...(backlinks && { backlinks }),
    ...(notice && { notice }),
  }));
  if (result.cursor) keepReading(folder, reading);
  return result;
}

/** Keeps a text for its next page. */
export function keepReading(folder: Folder, reading: Reading): void {
  unfinished.set(folder, [reading, ...(unfinished.get(folder) ?? [])].slice(0, MAX_UNFINISHED));
}

/** With `isResumed`, a text that was kept is not read again, unless its note has changed. */
export function openReading(folder: Folder, reference: Reference, isResumed: boolean): Reading {
  const { place, part } = reference;
  const readings = unfinished.get(folder) ?? [];
  const at = readings.findIndex(({ name, section }) => name === place.name && section === part);
  const [kept] = at < 0 ? [] : readings.splice(at, 1);
  const stats = kept && isResumed && folder.store.stat(place.target);
  return kept && stats && isSameStamp(kept.stamp, makeStamp(stats, Date.now()))
    ? kept
    : startReading(folder, reference);
}

function startReading(folder: Folder, { place: { name, target }, part: section }: Reference): Reading {
  const now = Date.now();
  const { bytes, stats } = folder.store.read(target);
  const whole = decode(bytes, folder.encoding);
  const isAssumed = isEncodingAssumed(bytes, folder.encoding);
  let range = { start: 0, end: whole.length };
  try {
    if (section) range = findPart(whole, section);
  } catch (error) {
    throw addNotice(error, isAssumed ? [name] : []);
  }
  return {
    name,
    section,
    stamp: makeStamp(stats, now),
    version: hashVersion(bytes),
    whole,
    start: range.start,
    end: range.end,
    isAssumed,
    damage: damageNotice(name, bytes, folder.encoding),
  };
}

function showBacklinks(all: readonly string[] | undefined, size: PageSize): { backlinks?: string[]; notice?: string } {
  if (!all) return { notice: NO_BACKLINKS };
  const backlinks = takeNames(all, MAX_BACKLINKS, size);
  const isCut = backlinks.length < all.length;
  return { backlinks, ...(isCut && { notice: `The first ${backlinks.length} of ${all.length} backlinks.` }) };
}

/** The headings, as `section` takes them. If there are too many, the deepest are left out. */
function makeOutline(text: string): string[] {
  const sections = listSections(text);
  const levels = sections.map(({ level }) => level).sort();
  const tooDeep = Math.max(levels[MAX_HEADINGS] ?? 7, (levels[1] ?? 0) + 1);
  return sections
    .filter(({ level }) => level < tooDeep)
    .slice(0, MAX_HEADINGS)
    .map(({ level, title }) => `${"#".repeat(level)} ${truncate(title, 80)}`);
}
