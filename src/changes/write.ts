// How one file changes on the disk. A file that exists is rewritten in place, so that it stays the same file.

import {
  chmodSync,
  closeSync,
  constants,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  symlinkSync,
  writeSync,
} from "node:fs";
import { finishWrite, isInUse, remove, rename, retryWhileInUse } from "../system/durable.js";
import { attempt, errorCode } from "../system/error.js";
import { explainSystemError, Refusal } from "../system/refusal.js";
import { isDatabase, restoreDatabase } from "../system/sqlite.js";
import {
  changesMode,
  contentOf,
  type Entry,
  type FileChange,
  type FilePaths,
  isMove,
  isRewrite,
  NO_CONTENT,
} from "./change.js";
import type { DeletedFiles } from "./deleted.js";
import { removeEmptyFolders } from "./folders.js";
import { countShared } from "./splices.js";
import { type Disk, findConflict, findTaken, isDirect, READ_FLAGS } from "./tree.js";

// A file that has become a link or a pipe must neither be followed nor block.
const REWRITE_FLAGS = constants.O_RDWR | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);

/** A file is not as it was when the change was planned. That file has not been touched. */
export class Conflict extends Refusal {
  constructor(readonly path: string) {
    super(
      `Another program changed ${path} just now, so nothing was changed. Read it, and try again.`,
      `another program changed ${path} just now`,
    );
  }
}

/** What the writes of one change share. */
export interface Writing {
  readonly disk: Disk;
  readonly deleted: DeletedFiles;
  /** Gathers the inodes that the change has rewritten. */
  readonly written: Set<number>;
}

/** Takes one file from its `before` to its `after`. */
export function writeFile(file: FileChange, writing: Writing): void {
  const { disk } = writing;
  const { before, after } = file;
  const isInPlace = (isRewrite(file) || changesMode(file)) && before?.kind === "file";
  const conflict = isInPlace ? findTaken(disk, file) : findConflict(disk, file);
  if (conflict) throw new Conflict(conflict);
  if (before && after && isInPlace) {
    if (!isDirect(disk, before.path)) throw new Conflict(before.path);
    if (holdsDatabase(file)) rewriteDatabase(disk, before, after);
    else rewrite(disk, before, after, writing.written);
  } else if (!after || !before || isRewrite(file)) {
    if (before) takeAway(before, writing);
    if (after) create(after, writing);
    return;
  }
  if (isMove(file)) rename(disk.path(file.before.path), disk.path(file.after.path));
}

/** Whether a database is written through SQLite, which does that whole or not at all. */
export function holdsDatabase({ before, after }: FileChange): boolean {
  return isDatabase(contentOf(before)) && isDatabase(contentOf(after));
}

function takeAway({ path, kind, stored }: Entry, { disk, deleted }: Writing): void {
  if (kind === "folder") removeEmptyFolders(disk, [path]);
  else if (stored) deleted.put(disk.path(path), stored);
  else remove(disk.path(path));
}

function create({ path, kind, mode, content, stored }: Entry, { disk, deleted }: Writing): void {
  if (kind === "folder") {
    const isNew = mkdirSync(disk.path(path), { recursive: true, mode });
    // The umask may have taken from it.
    if (isNew && mode !== undefined) attempt(() => chmodSync(disk.path(path), mode & 0o7777));
  } else if (stored && (!content || deleted.has(stored))) deleted.take(stored, disk.path(path));
  else if (kind === "link") symlinkSync(content ?? NO_CONTENT, disk.path(path));
  else {
    withDescriptor(disk, { path, flags: "wx", mode }, (descriptor) => {
      writeRange(descriptor, content ?? NO_CONTENT, 0, content?.length ?? 0);
      finishWrite(descriptor, mode);
    });
  }
}

function rewriteDatabase(disk: Disk, before: Entry, after: Entry): void {
  const path = disk.path(before.path);
  if (!disk.stat(before.path)?.isFile() || !restoreDatabase(path, contentOf(before), contentOf(after)))
    throw new Conflict(before.path);
  if (after.mode !== undefined) chmodSync(path, after.mode);
}

function rewrite(disk: Disk, before: Entry, after: Entry, written: Set<number>): void {
  const [old, now] = [contentOf(before), contentOf(after)];
  // A mode can be changed on a file that may not be written.
  const flags = old.equals(now) ? READ_FLAGS : REWRITE_FLAGS;
  withDescriptor(disk, { path: before.path, flags }, (descriptor) => {
    const stats = fstatSync(descriptor);
    const mayFit = stats.isFile() && stats.size <= Math.max(old.length, now.length);
    const found = mayFit ? readFileSync(descriptor) : undefined;
    // Another name of the same file has had its turn.
    if (written.has(stats.ino) && found?.equals(now)) return;
    if (!found?.equals(old)) throw new Conflict(before.path);
    written.add(stats.ino);
    // The file grows first, so that a full disk stops it before any byte is overwritten.
    writeRange(descriptor, now, old.length, now.length);
    writeRange(descriptor, now, countShared(old, now, "start"), Math.min(old.length, now.length));
    if (now.length < old.length) ftruncateSync(descriptor, now.length);
    finishWrite(descriptor, after.mode);
  });
}

function withDescriptor(
  disk: Disk,
  { path, flags, mode }: { path: string; flags: string | number; mode?: number },
  use: (descriptor: number) => void,
): void {
  let descriptor: number;
  try {
    descriptor = retryWhileInUse(() => openSync(disk.path(path), flags, mode));
  } catch (error) {
    throw /^E(?:EXIST|NOENT|LOOP|ISDIR)$/.test(errorCode(error) ?? "") ? new Conflict(path) : error;
  }
  try {
    use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function writeRange(descriptor: number, bytes: Buffer, start: number, end: number): void {
  for (let at = start; at < end; ) at += retryWhileInUse(() => writeSync(descriptor, bytes, at, end - at, at));
}

/**
 * Whether the bytes can be what a write between these versions left: each is that of one version. After a power cut,
 * the part by which a file grew can be zeros.
 */
export function isTorn(found: Buffer, { before, after }: FileChange): boolean {
  const [old, now] = [contentOf(before), contentOf(after)];
  const shared = Math.min(old.length, now.length);
  if (found.length < shared || found.length > Math.max(old.length, now.length)) return false;
  return found.every((byte, at) => byte === old[at] || byte === now[at] || (byte === 0 && at >= shared));
}

/** Why a file could not be changed, if the user can mend it. Completes "because …". */
export function explainWriteError(error: unknown, file: FilePaths | undefined): string | undefined {
  const path = (file?.before ?? file?.after)?.path;
  if (path && isInUse(error)) return `${path} is in use by another program`;
  const cause = explainSystemError(error);
  return cause && path ? `${path} cannot be written: ${cause}` : cause;
}
