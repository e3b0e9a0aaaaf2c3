// A SQLite database as an image: the bytes of one file that holds all its content, to compare, show and restore.
import { basename, dirname, join, relative } from "node:path";
import { isInside, realPath } from "./paths.js";
import { Refusal, Unreadable } from "./refusal.js";
import { findSandbox } from "./sandbox.js";
import { findReader, runJob } from "./sqlite-reader.js";
import { readContents, spellName } from "./sqlite-rows.js";
import { quoted } from "./visible.js";

/** The files that SQLite keeps beside a database, by what follows its name. */
export const SIDECARS = ["-wal", "-journal", "-shm"];

const MAGIC = "SQLite format 3\0";
const HEADER_BYTES = 100;
/** The header's fields that change while the content does not, by their offsets, with what an image has there. */
const VOLATILE: readonly (readonly [number, readonly number[]])[] = [
  [18, [1, 1]], // Whether there is a write-ahead log
  [24, [0, 0, 0, 1]], // The change counter
  [40, [0, 0, 0, 1]], // The schema cookie
  [92, [0, 0, 0, 1]], // The change for which the page count holds
  [96, [0, 0, 0, 0]], // The library's version
];
const SETTINGS = { user_version: 60, application_id: 68 };

const listings = new WeakMap<Buffer, string | undefined>();

/** Whether a file that starts with these bytes is a database. The first 16 are enough. */
export function isDatabase(bytes: Buffer): boolean {
  return bytes.toString("latin1", 0, MAGIC.length) === MAGIC;
}

export function canReadDatabases(): boolean {
  return findReader() !== undefined;
}

/**
 * The image of a database, which may be in use. Two images are equal if nothing was written in between.
 * Links in `path` are followed, unless `within` is given: a trusted folder that holds it, and that no link can lead out of.
 */
export function readDatabase(path: string, within?: string): Buffer {
  const refuse = (reason: string): Unreadable => new Unreadable(quoted(basename(path)), reason);
  const file = within === undefined ? realPath(path) : join(realPath(within), relative(within, path));
  const folder = within === undefined ? dirname(file) : realPath(within);
  // In the sandbox such a link leads nowhere, even one that is made after this moment.
  const reached = findSandbox().kind === "ready" ? [file] : ["", ...SIDECARS].map((end) => realPath(file + end));
  if (within !== undefined && !reached.every((one) => isInside(one, folder)))
    throw refuse("it leads out of its folder");
  const outcome = runJob({ kind: "read", path: file }, { folder: { path: folder, access: "read" } });
  if ("reason" in outcome) throw refuse(outcome.reason);
  const image = outcome.output;
  if (image.length < HEADER_BYTES || !isDatabase(image)) throw refuse("SQLite gave no copy of it");
  for (const [offset, bytes] of VOLATILE) image.set(bytes, offset);
  return image;
}

/**
 * Replaces a database's content with `image` in one transaction, if its own image is `expected`. No other write can
 * come between the two, unless `image` is a single page, which holds no table.
 */
export function restoreDatabase(path: string, expected: Buffer, image: Buffer): boolean {
  // SQLite takes an empty file for an empty database.
  if (!isDatabase(image)) throw Refusal.because(`the new content of ${quoted(basename(path))} is not a database`);
  const file = realPath(path);
  const ignored = VOLATILE.map(([offset, bytes]) => [offset, offset + bytes.length]);
  const outcome = runJob(
    { kind: "restore", path: file, ignored },
    { folder: { path: dirname(file), access: "write" }, files: { expected, image } },
  );
  if ("reason" in outcome) throw Refusal.because(`${quoted(basename(path))} cannot be written: ${outcome.reason}`);
  return outcome.output.toString() === "restored";
}

/** An image's settings, schema and rows, a line each, for a diff. Undefined if it cannot be read. */
export function listRows(image: Buffer): string | undefined {
  if (!listings.has(image)) listings.set(image, isDatabase(image) ? writeListing(image) : undefined);
  return listings.get(image);
}

function writeListing(image: Buffer): string | undefined {
  const contents = readContents(image);
  if (!contents) return undefined;
  const settings = Object.entries(SETTINGS).flatMap(([name, offset]) => {
    const value = image.readInt32BE(offset);
    return value === 0 ? [] : `PRAGMA ${name} = ${value};`;
  });
  const rows = contents.tables.flatMap(({ name, rows }) => {
    const table = spellName(name);
    return rows.map(({ rowid, values }) => `${table}: ${rowid ? `${rowid}, ` : ""}${values}`);
  });
  return [...settings, ...contents.schema.map(({ line }) => line), ...rows].map((line) => `${line}\n`).join("");
}
