import { closeSync, fstatSync, openSync, read, readdirSync, readFileSync, statSync } from "node:fs";
import { endianness } from "node:os";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { sha256 } from "../../system/data.js";
import { remove, writeFileAtomic } from "../../system/durable.js";
import { attempt } from "../../system/error.js";
import { makePrivateFolder, userFolder } from "../../system/home.js";
import { VERSION } from "../../system/package.js";
import type { Folder } from "../files/folder.js";
import { type IndexData, toBuffer } from "./word-index.js";

const HEADER_BYTES = 512;
/** A cache is of use only to the code that made it. */
const MAKER = { format: 6, holdfast: VERSION, unicode: process.versions.unicode, endianness: endianness() };
const SECTIONS = {
  names: Uint8Array,
  stamps: Float64Array,
  metadata: Uint8Array,
  metadataStarts: Uint32Array,
  words: Uint8Array,
  wordStarts: Uint32Array,
  postings: Uint32Array,
  postingStarts: Uint32Array,
  gramEnds: Uint32Array,
  gramStarts: Uint32Array,
} satisfies Record<keyof IndexData, unknown>;
const KEYS = Object.keys(SECTIONS) as (keyof IndexData)[];
const HOUR_MS = 3_600_000;

/** Each scope has its own file, so the words of an excluded note are never in it, nor those of another encoding. */
export function cachePath(folder: Folder, home?: string): string {
  const scope = sha256(JSON.stringify([folder.root, folder.exclusions.patterns, folder.encoding]));
  return join(userFolder("cache", home), `notes-${scope.slice(0, 16)}.index`);
}

/** Undefined for a file that is absent, damaged or another version's: the index is then built again. */
export function loadIndex(path: string): IndexData | undefined {
  return parseIndex(attempt(() => readFileSync(path)));
}

/** Starts to read the file at once, in one system call, so that it goes on while this thread is busy. */
export function readCache(path: string): Promise<Buffer | undefined> | undefined {
  const file = attempt(() => openSync(path, "r"));
  if (file === undefined) return undefined;
  const bytes = Buffer.allocUnsafeSlow(fstatSync(file).size);
  return new Promise((resolve) =>
    read(file, bytes, 0, bytes.length, 0, (error, length) => {
      closeSync(file);
      resolve(error || length < bytes.length ? undefined : bytes);
    }),
  );
}

export function parseIndex(bytes: Buffer | undefined): IndexData | undefined {
  if (!bytes) return undefined;
  try {
    const { lengths } = JSON.parse(bytes.toString("latin1", 0, HEADER_BYTES));
    let offset = bytes.byteOffset + HEADER_BYTES;
    const sections = KEYS.map((key, index) => {
      const section = new SECTIONS[key](bytes.buffer as ArrayBuffer, offset, lengths[index]);
      offset += padded(section.byteLength);
      return [key, section];
    });
    const data: IndexData = Object.fromEntries(sections);
    return bytes.toString("latin1", 0, HEADER_BYTES) === buildHeader(data) ? data : undefined;
  } catch {
    return undefined;
  }
}

/** Does its best: with no cache, the next start is slower and no less right. */
export function saveIndex(path: string, data: IndexData): void {
  try {
    removeUnused(makePrivateFolder(dirname(path)));
    const sections = KEYS.map((key) => toBuffer(data[key]));
    const parts = sections.flatMap((section) => [section, Buffer.alloc(padded(section.length) - section.length)]);
    writeFileAtomic(path, [Buffer.from(buildHeader(data)), ...parts], 0o600);
  } catch {
    // The cache's folder cannot be written.
  }
}

function buildHeader(data: IndexData): string {
  const crc = KEYS.map((key) => crc32(toBuffer(data[key])));
  return `${JSON.stringify({ ...MAKER, lengths: KEYS.map((key) => data[key].length), crc }).padEnd(HEADER_BYTES - 1)}\n`;
}

function padded(length: number): number {
  return Math.ceil(length / 8) * 8;
}

/** Those of folders that are no longer served, and what a killed server left half written. */
function removeUnused(folder: string): void {
  for (const name of readdirSync(folder).filter((other) => /^notes-[\da-f]{16}\.index/.test(other))) {
    const stats = statSync(join(folder, name), { throwIfNoEntry: false });
    const idle = stats ? Date.now() - Math.max(stats.mtimeMs, stats.atimeMs) : 0;
    if (idle > (name.endsWith(".tmp") ? HOUR_MS : 30 * 24 * HOUR_MS)) remove(join(folder, name));
  }
}
