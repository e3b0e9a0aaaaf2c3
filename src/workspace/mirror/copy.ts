// A copy of a folder in Holdfast's own, which is kept up to date by stamps.

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import {
  closeSync,
  constants,
  copyFileSync,
  fchmodSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  openSync,
  readlinkSync,
  rmdirSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { Disk, MAX_FILE_BYTES, readContent, type Tree } from "../../changes/tree.js";
import { remove, removeTree } from "../../system/durable.js";
import { errorCode } from "../../system/error.js";
import { makePrivateFolder, userFolder } from "../../system/home.js";
import { listFolder, realPath } from "../../system/paths.js";
import { isRunning } from "../../system/process.js";
import { Refusal, Unreadable } from "../../system/refusal.js";
import { isDatabase, readDatabase, SIDECARS } from "../../system/sqlite.js";
import type { Snapshot } from "./compare.js";
import {
  isWithinTick,
  type Listing,
  listDiffering,
  type Stamp,
  startsAsDatabase,
  toStamp,
  UNREADABLE,
} from "./listing.js";

/** A tree, as it has just been listed. */
export interface Source extends Snapshot {
  readonly tree: Tree;
}

export function toSnapshot(tree: Tree, listing: Listing): Source {
  const read = (name: string): Buffer =>
    listing.stamps.get(name)?.kind === "link" ? tree.readLink(name) : readContent(tree, name);
  return { tree, listing, read };
}

/**
 * A smaller file is read and written. `copyFileSync` truncates its target, after which ext4 sends it to the disk at
 * once: that slows the copy, and its removal far more.
 */
const CLONE_FROM_BYTES = 2 ** 18;

const LARGE_ENTRIES = 2000;
/** It first renames the copy after its own process id, so that no later run takes the copy for abandoned. */
const REMOVE = `const name = process.pid + "-removed";
fs.renameSync(process.argv[1], name);
fs.promises.rm(name, { recursive: true, force: true });`;

export class Copy {
  readonly path: string;
  /** The source's stamps, as they were when each file was copied. */
  source: Listing = { stamps: new Map(), leftOut: new Map(), bytes: 0 };
  /** The copy's own, as they were last seen. */
  own: Listing = { stamps: new Map(), leftOut: new Map(), bytes: 0 };
  /** Set while another program can write there, and so put a link in the place of a folder at any moment. */
  isShared = false;
  /** The names of the databases that have been copied. */
  readonly databases = new Set<string>();

  constructor(home: string | undefined) {
    const all = realPath(makePrivateFolder(join(userFolder("state", home), "mirrors")));
    for (const name of listFolder(all)) if (!isRunning(Number.parseInt(name, 10))) removeTree(join(all, name));
    this.path = makePrivateFolder(join(all, `${process.pid}-${randomBytes(6).toString("hex")}`));
  }

  /** The names at which the copy does not hold what the source does. `doubted` are looked at whatever the stamps say. */
  listOutdated(source: Source, doubted: Iterable<string> = []): string[] {
    const names = new Set([...listDiffering(this.source, source.listing), ...doubted]);
    return [...names].filter((name) => !this.#holds(source, name));
  }

  /** Brings these names up to the source. A file that cannot be read is left out. */
  update(source: Source, outdated: readonly string[]): void {
    const { stamps, leftOut } = source.listing;
    const sorted = outdated.toSorted();
    for (const name of sorted.toReversed()) this.#remove(name, stamps.get(name));
    for (const name of sorted) {
      const stamp = stamps.get(name);
      try {
        if (stamp) this.#add(source, name, stamp);
      } catch (error) {
        if (!(error instanceof Unreadable) && !/^E(?:ACCES|PERM|NOENT|LOOP)$/.test(errorCode(error) ?? "")) throw error;
        stamps.delete(name);
        if (errorCode(error) !== "ENOENT") leftOut.set(name, error instanceof Unreadable ? error.reason : UNREADABLE);
      }
    }
    this.source = source.listing;
    if (!this.isShared) this.#age(sorted);
  }

  /** What the copy has under a name. `stamp` says what that is. */
  read(name: string, stamp: Stamp | undefined): Buffer {
    const bytes = this.#at(name, (path) =>
      stamp?.kind === "link" ? readlinkSync(path, "buffer") : readFile(path, name),
    );
    return stamp?.kind !== "link" && isDatabase(bytes) ? readDatabase(join(this.path, name), this.path) : bytes;
  }

  /** Empties it. No other program may be at work there. */
  clear(): void {
    removeTree(this.path);
    makePrivateFolder(this.path);
    for (const listing of [this.source, this.own]) listing.stamps.clear();
  }

  /** A large copy can take minutes to remove, so that is left to a process that outlives this one. */
  discard(): void {
    if (this.own.stamps.size < LARGE_ENTRIES) removeTree(this.path);
    else {
      const options = { detached: true, stdio: "ignore", windowsHide: true, cwd: dirname(this.path) } as const;
      spawn(process.execPath, ["-e", REMOVE, basename(this.path)], options)
        .on("error", () => {})
        .unref();
    }
  }

  #holds(source: Source, name: string): boolean {
    const [wanted, own] = [source.listing.stamps.get(name), this.own.stamps.get(name)];
    if (!wanted || !own || wanted.kind !== own.kind || own.kind === "folder") return wanted?.kind === own?.kind;
    if (own.kind === "file" && (wanted.mode ?? own.mode) !== own.mode) return false;
    if (Math.max(wanted.size, own.size) > MAX_FILE_BYTES)
      return wanted.size === own.size && Math.abs(wanted.mtimeMs - own.mtimeMs) < 1;
    // A database's image need not be as large as its file.
    if (wanted.size !== own.size && !wanted.sidecars && !own.sidecars && !this.databases.has(name)) return false;
    try {
      return source.read(name).equals(this.read(name, own));
    } catch {
      return false;
    }
  }

  #remove(name: string, wanted: Stamp | undefined): void {
    const own = this.own.stamps.get(name);
    if (!own || (own.kind === "folder" && wanted?.kind === "folder")) return;
    this.#at(name, (path) => {
      if (own.kind === "folder") rmdirSync(path);
      else remove(path);
      if (this.databases.delete(name) || own.sidecars) for (const suffix of SIDECARS) remove(path + suffix);
    });
    this.own.stamps.delete(name);
  }

  #add(source: Source, name: string, stamp: Stamp): void {
    const file = stamp.kind === "file" ? source.tree.locate(name) : undefined;
    const isPlain = file !== undefined && !startsAsDatabase(file, stamp);
    const bytes = stamp.kind === "folder" || isPlain ? undefined : source.read(name);
    if (bytes && isDatabase(bytes)) this.databases.add(name);
    this.#at(name, (path) => {
      if (isPlain && stamp.size < CLONE_FROM_BYTES) createFile(path, source.tree.read(name).bytes, stamp.mode);
      else if (isPlain) copyFileSync(file, path, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      else if (!bytes) mkdirSync(path);
      else if (stamp.kind === "link") symlinkSync(bytes, path);
      else createFile(path, bytes, stamp.mode);
      // A server may sort by it.
      if (stamp.kind === "file") lutimesSync(path, stamp.mtimeMs / 1000, stamp.mtimeMs / 1000);
      this.own.stamps.set(name, toStamp(lstatSync(path)) as Stamp);
    });
  }

  /** No other program could write to these since they were stamped. So a later write will show, unless it is within a tick. */
  #age(names: readonly string[]): void {
    const now = Date.now();
    for (const name of names) {
      const stamp = this.own.stamps.get(name);
      if (stamp) stamp.isRecent = isWithinTick(stamp.ctimeMs, now);
    }
  }

  /** Gives `use` a path to the name that leads through no link, whatever another program does meanwhile. */
  #at<Result>(name: string, use: (path: string) => Result): Result {
    const path = `${this.path}/${name}`;
    if (!this.isShared) return use(path);
    const folder = openSync(dirname(path), constants.O_RDONLY | constants.O_DIRECTORY);
    try {
      const held = `/proc/self/fd/${folder}`;
      if (readlinkSync(held) !== dirname(path))
        throw new Refusal(`it has put a link in the place of a folder of ${name}`);
      return use(`${held}/${basename(path)}`);
    } finally {
      closeSync(folder);
    }
  }
}

function readFile(path: string, name: string): Buffer {
  try {
    return new Disk(path).read("").bytes;
  } catch (error) {
    throw error instanceof Unreadable ? new Unreadable(name, error.reason) : error;
  }
}

function createFile(path: string, bytes: Buffer, mode: number | undefined): void {
  const descriptor = openSync(path, "wx");
  try {
    writeFileSync(descriptor, bytes);
    if (mode !== undefined) fchmodSync(descriptor, mode);
  } finally {
    closeSync(descriptor);
  }
}
