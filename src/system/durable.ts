// Writing that survives a crash, and a file that another program has open for a moment.
import { randomBytes } from "node:crypto";
import {
  chmodSync,
  closeSync,
  fchmodSync,
  fchownSync,
  fsyncSync,
  futimesSync,
  lstatSync,
  openSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  statSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { attempt, errorCode } from "./error.js";
import { makePrivateFolder } from "./home.js";
import { realPath } from "./paths.js";

let lastTime = 0;

/** The time in milliseconds, later at each call: file clocks tick too slowly to order two quick writes. */
export function nextTime(): number {
  const now = Date.now();
  // A clock that is set back is followed.
  lastTime = lastTime > now + 1000 ? now : Math.max(now, lastTime + 0.01);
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

/** Like `writeFileAtomic`, for a file that only the user may read, in a folder that may be new. */
export function writePrivately(path: string, content: Content): void {
  makePrivateFolder(dirname(path));
  writeFileAtomic(path, content, 0o600);
}

/** Writes a new file through to the disk. `like` is what it takes over from the file that it will replace. */
export function writeSynced(path: string, content: Content, like: Partial<Stats>): void {
  const file = openSync(path, "wx", like.mode ?? 0o666);
  try {
    for (const part of [content].flat()) writeFileSync(file, part);
    const { mode, uid, gid } = like;
    if (uid !== undefined && gid !== undefined) ifSupported(() => fchownSync(file, uid, gid));
    finishWrite(file, mode);
  } finally {
    closeSync(file);
  }
}

/** Gives an open file its mode, if any, and a time that orders it after earlier writes. Then syncs it. */
export function finishWrite(file: number, mode: number | undefined): void {
  const time = nextTime() / 1000;
  if (mode !== undefined) ifSupported(() => fchmodSync(file, mode & 0o7777));
  ifSupported(() => futimesSync(file, time, time));
  fsyncSync(file);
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

/** Removes a file or a folder, also one that a tool has locked. Follows no link. */
export function removeTree(path: string): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    unlock(path);
    rmSync(path, { recursive: true, force: true, maxRetries: 5 });
  }
}

function unlock(path: string): void {
  if (!attempt(() => lstatSync(path))?.isDirectory()) return;
  chmodSync(path, 0o700);
  for (const name of readdirSync(path)) unlock(`${path}/${name}`);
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

export function retryWhileInUse<Result>(action: () => Result): Result {
  for (let wait = 10; ; wait *= 2) {
    try {
      return action();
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
