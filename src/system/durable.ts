// Writing that survives a crash, and a file that another program has open for a moment.
import { randomBytes } from "node:crypto";
import {
  closeSync,
  fchmodSync,
  fchownSync,
  fsyncSync,
  futimesSync,
  linkSync,
  lstatSync,
  openSync,
  renameSync,
  rmdirSync,
  type Stats,
  statSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { errorCode } from "./error.js";
import { realPath } from "./paths.js";

let lastTime = 0;

/** The time in milliseconds, later at each call: file clocks tick too slowly to order two quick writes. */
export function nextTime(): number {
  lastTime = Math.max(Date.now(), lastTime + 0.01);
  return lastTime;
}

type Content = string | Uint8Array | readonly Uint8Array[];

/** Replaces a file whole or not at all, through any link. It keeps its owner and, unless one is given, its mode. */
export function writeFileAtomic(path: string, content: Content, mode?: number): void {
  const target = realPath(path);
  const staged = `${target}.${randomBytes(6).toString("hex")}.tmp`;
  const old = statSync(target, { throwIfNoEntry: false });
  try {
    writeSynced(staged, content, { ...old, mode: mode ?? old?.mode });
    rename(staged, target);
  } catch (error) {
    cleanUp(() => remove(staged));
    throw error;
  }
  syncFolder(dirname(target));
}

/** Writes a new file through to the disk. `like` is what it takes over from the file that it will replace. */
export function writeSynced(path: string, content: Content, like: Partial<Stats>): void {
  const file = openSync(path, "wx", like.mode ?? 0o666);
  try {
    for (const part of [content].flat()) writeFileSync(file, part);
    const { mode, uid, gid, birthtimeMs } = like;
    const time = nextTime() / 1000;
    if (uid !== undefined && gid !== undefined) ifSupported(() => fchownSync(file, uid, gid));
    if (mode !== undefined) ifSupported(() => fchmodSync(file, mode & 0o7777));
    // macOS and FreeBSD move a file's creation time back to any earlier modification time. Node has no other way.
    if (birthtimeMs) ifSupported(() => futimesSync(file, time, birthtimeMs / 1000));
    ifSupported(() => futimesSync(file, time, time));
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}

/** Makes the renames in a folder last through a power cut, where the system can. */
export function syncFolder(path: string): void {
  ifSupported(() => {
    const folder = openSync(path, "r");
    try {
      fsyncSync(folder);
    } finally {
      closeSync(folder);
    }
  });
}

/** Gives a file its first name, and never replaces another. */
export function publish(staged: string, path: string): void {
  try {
    linkSync(staged, path);
  } catch (error) {
    // Some disks have no hard links.
    if (errorCode(error) === "EEXIST" || lstatSync(path, { throwIfNoEntry: false })) throw error;
    rename(staged, path);
  }
  cleanUp(() => remove(staged));
}

export function rename(from: string, to: string): void {
  retryWhileInUse(() => renameSync(from, to));
}

/** Removes a file, if it is there. */
export function remove(path: string): void {
  try {
    retryWhileInUse(() => unlinkSync(path));
  } catch (error) {
    if (errorCode(error) !== "ENOENT") throw error;
  }
}

export function removeIfEmpty(path: string): void {
  cleanUp(() => retryWhileInUse(() => rmdirSync(path)));
}

/** Runs a step that only tidies up, so that an error of the system in it fails nothing. */
export function cleanUp(step: () => void): void {
  try {
    step();
  } catch (error) {
    if (!errorCode(error)) throw error;
  }
}

/** Whether another program, such as a virus scanner or a sync client, has the file open. Windows has three codes. */
export function isInUse(error: unknown): boolean {
  const { code = "", syscall } = error as NodeJS.ErrnoException;
  return code === "EBUSY" || (process.platform === "win32" && syscall !== "access" && /^E(PERM|ACCES)$/.test(code));
}

function retryWhileInUse(action: () => void): void {
  for (let wait = 10; ; wait *= 2) {
    try {
      action();
      return;
    } catch (error) {
      if (wait > 1000 || !isInUse(error)) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, wait);
    }
  }
}

function ifSupported(action: () => void): void {
  try {
    action();
  } catch (error) {
    if (!/^E(PERM|ACCES|INVAL|NOSYS|NOTSUP|ISDIR|BADF|NOENT)$/.test(errorCode(error) ?? "")) throw error;
  }
}
