// The text of one folder's attachments, kept between runs: a file for each.

import { readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { sha256 } from "../../system/data.js";
import { attempt } from "../../system/error.js";
import { makePrivateFolder } from "../../system/home.js";
import { VERSION } from "../../system/package.js";
import { tryStat } from "../../system/paths.js";
import { packStamp, type Stamp } from "../files/stamp.js";
import type { Document } from "./document.js";

/** A cache is of use only to the code that made it. */
const MAKER = { format: 1, holdfast: VERSION, unicode: process.versions.unicode };
const UNUSED_MS = 30 * 24 * 3_600_000;

type About = Pick<Document, "reason" | "unit" | "notice"> & Record<"text" | "folded", readonly number[]>;

/** It does its best: with no cache, or a damaged one, the files are read again. A key is a file's real path. */
export class TextCache {
  constructor(private readonly folder: string) {}

  /** Undefined unless it holds this very version of the file, whole. */
  load(key: string, stamp: Stamp): Document | undefined {
    return attempt(() => {
      const bytes = readFileSync(this.#path(key));
      const body = bytes.subarray(bytes.indexOf("\n") + 1);
      if (bytes.toString("utf8", 0, bytes.length - body.length) !== buildHeader(stamp, body)) return undefined;
      const start = body.indexOf("\n") + 1;
      const { text, folded, ...about }: About = JSON.parse(body.toString("utf8", 0, start));
      const middle = start + (text.at(-1) ?? 0);
      return {
        ...about,
        text: { bytes: body.subarray(start, middle), ends: text },
        folded: { bytes: body.subarray(middle), ends: folded },
      };
    });
  }

  /** Whether it was kept. A torn file fails its checksum, so none is synced or renamed. */
  save(key: string, stamp: Stamp, { text, folded, ...rest }: Document): boolean {
    // A file that changed so lately could change again unseen.
    if (Number.isNaN(stamp.changed)) return false;
    const about: About = { ...rest, text: text.ends, folded: folded.ends };
    const body = Buffer.concat([Buffer.from(`${JSON.stringify(about)}\n`), text.bytes, folded.bytes]);
    const write = (): true => {
      makePrivateFolder(this.folder);
      writeFileSync(this.#path(key), Buffer.concat([Buffer.from(buildHeader(stamp, body)), body]), { mode: 0o600 });
      return true;
    };
    return attempt(write) ?? false;
  }

  remove(key: string): void {
    discard(this.#path(key));
  }

  /** Removes the text of all other files, and that of folders which are no longer served. */
  keepOnly(keys: readonly string[]): void {
    const stored = list(this.folder);
    const kept = new Set(stored.length > 0 ? keys.map(toFileName) : []);
    for (const name of stored) if (!kept.has(name)) discard(join(this.folder, name));
    if (keys.length === 0) discard(this.folder);
    else attempt(() => utimesSync(this.folder, new Date(), new Date()));
    for (const name of list(dirname(this.folder)).filter((other) => /^attachments-[\da-f]{16}$/.test(other))) {
      const other = join(dirname(this.folder), name);
      if (Date.now() - (tryStat(other)?.mtimeMs ?? Date.now()) > UNUSED_MS) discard(other);
    }
  }

  /** Whether there is anything to load. */
  isEmpty(): boolean {
    return list(this.folder).length === 0;
  }

  #path(key: string): string {
    return join(this.folder, toFileName(key));
  }
}

function buildHeader(stamp: Stamp, body: Buffer): string {
  return `${JSON.stringify({ ...MAKER, stamp: packStamp(stamp), crc: crc32(body) })}\n`;
}

function toFileName(key: string): string {
  return sha256(key).slice(0, 32);
}

function list(folder: string): string[] {
  return attempt(() => readdirSync(folder)) ?? [];
}

function discard(path: string): void {
  attempt(() => rmSync(path, { recursive: true, force: true }));
}
