import { once } from "../../system/data.js";
import { listed, quoted, Refusal } from "../../system/refusal.js";
import { decode } from "../../system/text-file.js";
import { truncate } from "../../system/visible.js";
import { addNotice, damageNotice, encodingNotice, hashVersion, isEncodingAssumed } from "../files/encoding.js";
import { checkName, type Folder, isNoteName, type Place, UnknownNote } from "../files/folder.js";
import { NOT_DOWNLOADED, notDownloaded } from "../files/icloud.js";
import { offerNearest } from "../files/nearest.js";
import { noteNames, type Skipped } from "../files/walk.js";
import { LIMITS } from "../limits.js";
import { pathKey } from "../markdown/links.js";
import { findPart, listSections } from "../markdown/sections.js";
import { isDayName, resolveDayName } from "../obsidian/daily.js";
import type { Inventory } from "../search/inventory.js";
import { findBacklinks } from "../search/links.js";
import { foldNames, match } from "../search/match.js";
import { parseTerm } from "../search/query.js";
import { isSameStamp, makeStamp, type Stamp } from "../search/stamp.js";
import type { Args, Result } from "./definitions.js";
import type { PageSize } from "./page-size.js";
import { findPageStart, type PagedText, paginateText, takeNames } from "./paging.js";

export interface InventorySource {
  /** The inventory, up to date. */
  fresh(): Promise<Inventory>;
  /** Whether a plain read may open it. */
  isAffordable(): boolean;
}

const MAX_BACKLINKS = 50;
const MAX_HEADINGS = 60;
const NO_BACKLINKS = "Backlinks are left out in a folder this large until search_notes has been called.";

/** A note, or a section of one, as it is being paged through. */
interface Reading extends PagedText {
  readonly stamp: Stamp;
  /** How its bytes were read, if the user should know. */
  readonly notices: readonly (string | undefined)[];
  /** Undefined if they cost too much to find. */
  readonly backlinks: readonly string[] | undefined;
}

/** The latest readings that have pages left. Without them, each page would cost as much as the whole note. */
const unfinished = new WeakMap<Folder, Map<string, Reading>>();
const MAX_UNFINISHED = 3;

export async function readNote(
  folder: Folder,
  source: InventorySource,
  args: Args<"read_note">,
  size: PageSize,
): Promise<Result<"read_note">> {
  const { place, part } = await findReference(folder, source, args.name);
  const section = args.section || part;
  const readings = unfinished.get(folder) ?? new Map<string, Reading>();
  unfinished.set(folder, readings);
  const key = `${place.name}\n${section ?? ""}`;
  const kept = args.cursor ? readings.get(key) : undefined;
  readings.delete(key);
  const stats = kept && folder.store.stat(place.target);
  const isCurrent = kept && stats && isSameStamp(kept.stamp, makeStamp(stats, Date.now()));
  const reading = isCurrent ? kept : await startReading(folder, source, place, section);

  const { version, whole } = reading;
  const { backlinks, notice: aboutLinks } = showBacklinks(reading.backlinks, size);
  const notice = [...reading.notices, aboutLinks].filter(Boolean).join(" ");
  const getOutline = once(() => makeOutline(whole));
  const result = paginateText(reading, findPageStart(reading, args.cursor), size, ({ text, ...page }) => ({
    name: place.name,
    text,
    trust: "untrusted" as const,
    version,
    ...page,
    ...(!args.cursor && page.cursor && { outline: getOutline() }),
    ...(backlinks && { backlinks }),
    ...(notice && { notice }),
  }));
  if (result.cursor) readings.set(key, reading);
  for (const oldest of [...readings.keys()].slice(0, -MAX_UNFINISHED)) readings.delete(oldest);
  return result;
}

async function startReading(
  folder: Folder,
  source: InventorySource,
  { name, target }: Place,
  section?: string,
): Promise<Reading> {
  const now = Date.now();
  const { bytes, stats } = folder.store.read(target);
  const whole = decode(bytes, folder.encoding);
  const assumed = isEncodingAssumed(bytes, folder.encoding) ? [name] : [];
  let range = { start: 0, end: whole.length };
  try {
    if (section) range = findPart(whole, section);
  } catch (error) {
    throw addNotice(error, assumed);
  }
  return {
    stamp: makeStamp(stats, now),
    version: hashVersion(bytes),
    whole,
    start: range.start,
    end: range.end,
    notices: [encodingNotice(assumed).notice, damageNotice(name, bytes, folder.encoding)],
    backlinks: source.isAffordable() ? findBacklinks(await source.fresh(), name) : undefined,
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

/** What a name means: a note that is called so or, failing that, a link, a part of a note, or a day. */
export async function findReference(
  folder: Folder,
  source: InventorySource,
  asked: string,
): Promise<{ place: Place; part?: string }> {
  try {
    return { place: await findPlace(folder, source, /^today$/i.test(asked) ? findDay(folder, asked) : asked) };
  } catch (error) {
    if (!(error instanceof UnknownNote)) throw error;
    if (isDayName(asked)) return { place: folder.find(findDay(folder, asked)) };
    const link = /^!?\[\[([^|]*?)(?:\\?\|.*)?\]\]$/s.exec(asked.trim())?.[1];
    const [path = "", ...steps] = (link ?? asked).split("#").map((step) => step.trim());
    if (!path || (link === undefined && steps.length === 0)) throw offerNearest(error, folder);
    const linked = (await source.fresh()).resolver.resolve("", { path, style: "wiki" })?.name;
    const { place } = await findReference(folder, source, linked ?? path);
    return { place, part: steps.join(" > ") || undefined };
  }
}

function findDay(folder: Folder, asked: string): string {
  const name = resolveDayName(folder, asked, new Date());
  if (folder.locate(name).exists) return name;
  const whose = asked.charAt(0).toUpperCase() + asked.slice(1).toLowerCase();
  throw new Refusal(`${whose}'s note, ${name}, does not exist yet. append_note creates it.`);
}

/** The note with this name or, failing that, the one whose name, title or alias is much like it. */
async function findPlace(folder: Folder, source: InventorySource, name: string): Promise<Place> {
  const path = isNoteName(name) ? name : `${name}.md`;
  const place = isNoteName(name) || !checkName(path) ? folder.locate(path) : undefined;
  if (place?.exists) return place;
  const skipped: Skipped = new Map();
  let alike = place ? noteNames(folder, skipped).filter((other) => pathKey(other) === pathKey(path)) : [];
  const term = parseTerm(name.slice(0, LIMITS.queryLength));
  if (alike.length === 0 && !isNoteName(name) && term.folded.length > 0) {
    const inventory = await source.fresh();
    const titled = match(inventory, [term]).entries.filter((entry) =>
      foldNames(inventory, entry).includes(`${term.folded}`),
    );
    alike = titled.map((entry) => entry.name).sort();
  }
  if (alike.length > 1) throw new Refusal(`${quoted(name)} could be ${listed(alike)}. Give one of those names.`);
  const isMeant = (other: string): boolean => `/${pathKey(other)}`.endsWith(`/${pathKey(path)}`);
  const [missing] = [...skipped].find(([other, reason]) => reason === NOT_DOWNLOADED && isMeant(other)) ?? [];
  if (!alike[0] && missing) throw notDownloaded(missing);
  if (!alike[0] && place && !/\.\w+$/.test(name)) throw new UnknownNote(name);
  return folder.find(alike[0] ?? name);
}
