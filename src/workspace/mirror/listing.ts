// All that a folder holds, by its stamps alone. Two listings tell which files to look at.

import { closeSync, lstatSync, openSync, readSync } from "node:fs";
import { posix } from "node:path";
import type { Entry } from "../../changes/change.js";
import { type FileStats, findTickMs, READ_FLAGS, type Tree } from "../../changes/tree.js";
import { groupBy } from "../../system/data.js";
import { attempt } from "../../system/error.js";
import { Refusal } from "../../system/refusal.js";
import { isDatabase, SIDECARS } from "../../system/sqlite.js";
import { pluralize } from "../../system/visible.js";

/** Differs once a file has been written, even if its size and time were set back. */
export interface Stamp extends Pick<FileStats, "ino" | "size" | "mtimeMs" | "ctimeMs"> {
  readonly kind: Entry["kind"];
  /** Undefined for a drafted file that is to get the usual mode. */
  readonly mode: number | undefined;
  /** For a database: the stamps of the files beside it. */
  sidecars: string;
  /** Set if the clock had not moved on since the last write, so that another could go unseen. */
  isRecent: boolean;
}

export interface Listing {
  /** Each folder comes before what it holds. */
  readonly stamps: Map<string, Stamp>;
  /** What is there and is not listed, with the reason. That is empty for what is hidden on purpose. */
  readonly leftOut: Map<string, string>;
  bytes: number;
}

export interface ListingOptions {
  readonly hides: (name: string) => boolean;
  /** Whether to list a link that leads out of the folder. */
  readonly keepsAllLinks?: boolean;
  /** The listing is given up, with `TooLarge`, past so many entries or bytes. */
  readonly most: { readonly entries: number; readonly bytes: number };
}

export class TooLarge extends Refusal {
  constructor({ stamps }: Listing, { entries, bytes }: ListingOptions["most"]) {
    const isByCount = stamps.size > entries;
    const parts = [...groupBy(stamps, ([name]) => name.replace(/\/.*/s, "/"))].map(([part, own]) => ({
      part,
      amount: isByCount ? own.length : own.reduce((sum, [, { size }]) => sum + size, 0),
    }));
    const format = (amount: number): string =>
      isByCount ? pluralize(amount, "file") : `${Math.round(amount / 2 ** 20).toLocaleString("en")} MB`;
    const largest = parts.sort((a, b) => b.amount - a.amount).slice(0, 5);
    const named = largest.map(({ part, amount }) => `${part} (${format(amount)})`).join(", ");
    super(`it holds over ${format(isByCount ? entries : bytes)}. The largest parts so far are ${named}`);
  }
}

const SIDECAR = new RegExp(`(?:${SIDECARS.join("|")})$`);
const PAGE_BYTES = 512;

export function listTree(tree: Tree, options: ListingOptions): Listing {
  const { hides, most } = options;
  const listing: Listing = { stamps: new Map(), leftOut: new Map(), bytes: 0 };
  const [now, sidecars] = [Date.now(), [] as string[]];
  const visit = (folder: string, entries: readonly { readonly name: string }[]): void => {
    for (const entry of entries) {
      const name = folder ? `${folder}/${entry.name}` : entry.name;
      const stamp = hides(name) ? "" : readStamp(tree, name, now, options);
      const inner = typeof stamp === "object" && stamp.kind === "folder" ? attempt(() => tree.list(name)) : [];
      if (typeof stamp === "string" || !inner) listing.leftOut.set(name, inner ? (stamp as string) : UNREADABLE);
      else if (stamp) {
        listing.stamps.set(name, stamp);
        listing.bytes += stamp.size;
        if (listing.stamps.size > most.entries || listing.bytes > most.bytes) throw new TooLarge(listing, most);
        if (stamp.kind === "folder") visit(name, inner);
        else if (name.includes("-") && SIDECAR.test(name)) sidecars.push(name);
      }
    }
  };
  visit("", tree.list(""));
  for (const name of sidecars) joinSidecar(tree, listing, name);
  return listing;
}

export const UNREADABLE = "it cannot be read";

/** The entry's stamp, or why it is left out. Undefined if it has just gone. */
function readStamp(tree: Tree, name: string, now: number, options: ListingOptions): Stamp | string | undefined {
  let stats: FileStats | undefined;
  try {
    stats = tree.stat(name);
  } catch {
    return UNREADABLE;
  }
  if (!stats) return name.includes("\ufffd") ? "its name is not UTF-8" : undefined;
  if (stats.isSymbolicLink() && !options.keepsAllLinks && leadsOut(tree, name)) return "it is a link that leads out";
  // A file that a draft only moves is still the one on the disk.
  const source = stats.ino < 0 && stats.isFile() ? tree.locate(name) : undefined;
  return (
    toStamp((source && lstatSync(source, { throwIfNoEntry: false })) || stats, now) ??
    "it is a pipe, a socket or a device"
  );
}

export function toStamp(stats: FileStats, now = Date.now()): Stamp | undefined {
  const kind = stats.isFile() ? "file" : stats.isDirectory() ? "folder" : stats.isSymbolicLink() ? "link" : undefined;
  if (!kind) return undefined;
  const { ino, size, mtimeMs, ctimeMs } = stats;
  const mode = stats.mode === undefined ? undefined : stats.mode & 0o777;
  const isRecent = isWithinTick(ctimeMs, now);
  return { kind, ino, size: kind === "folder" ? 0 : size, mtimeMs, ctimeMs, mode, sidecars: "", isRecent };
}

/** Whether a write at `now` could leave a file with the change time that it has. */
export function isWithinTick(ctimeMs: number, now: number): boolean {
  return ctimeMs > now - findTickMs(ctimeMs);
}

/** By its text alone, so that nothing is followed. */
function leadsOut(tree: Tree, name: string): boolean {
  const target = attempt(() => tree.readLink(name).toString()) ?? "/";
  const root = `${tree.locate("")}/`;
  return !`${posix.resolve(root, posix.dirname(name), target)}/`.startsWith(root);
}

/** Whether the file is sure to be as it was at the earlier stamp. */
function isUnchanged(earlier: Stamp, later: Stamp): boolean {
  if (earlier.kind === "folder" || later.kind === "folder") return earlier.kind === later.kind;
  return !earlier.isRecent && isSameStamp(earlier, later);
}

export function isSameStamp(a: Stamp, b: Stamp): boolean {
  return (
    a.ctimeMs === b.ctimeMs &&
    a.mtimeMs === b.mtimeMs &&
    a.size === b.size &&
    a.ino === b.ino &&
    a.mode === b.mode &&
    a.sidecars === b.sidecars
  );
}

/** The names that either listing has and that may differ, each folder before what it holds. */
export function listDiffering(earlier: Listing, later: Listing): string[] {
  const names: string[] = [];
  let shared = 0;
  for (const [name, stamp] of later.stamps) {
    const old = earlier.stamps.get(name);
    if (old) shared++;
    if (!old || !isUnchanged(old, stamp)) names.push(name);
  }
  if (shared < earlier.stamps.size)
    for (const name of earlier.stamps.keys()) if (!later.stamps.has(name)) names.push(name);
  return names;
}

/** Whether the file starts as a database does. Only one of whole pages is opened. */
export function startsAsDatabase(file: string | undefined, { kind, size }: Stamp): boolean {
  if (!file || kind !== "file" || size === 0 || size % PAGE_BYTES !== 0) return false;
  const descriptor = attempt(() => openSync(file, READ_FLAGS));
  if (descriptor === undefined) return false;
  const start = Buffer.alloc(PAGE_BYTES);
  attempt(() => readSync(descriptor, start));
  closeSync(descriptor);
  return isDatabase(start);
}

/** A database's journal is part of it, and no file of its own. */
function joinSidecar(tree: Tree, { stamps }: Listing, name: string): void {
  const [sidecar, base] = [stamps.get(name) as Stamp, name.replace(SIDECAR, "")];
  const database = stamps.get(base);
  if (database?.kind !== "file") return;
  const file = tree.locate(base);
  if (file ? database.size > 0 && !startsAsDatabase(file, database) : !isDatabase(tree.read(base).bytes)) return;
  stamps.delete(name);
  if (!name.endsWith("-shm") && sidecar.size > 0)
    database.sidecars += `${sidecar.size} ${sidecar.ctimeMs} ${sidecar.isRecent && performance.now()};`;
}
