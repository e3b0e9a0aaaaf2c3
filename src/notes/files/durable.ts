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
  rmSync,
  writeFileSync,
} from "node:fs";
import { errorCode } from "../../system/error.js";

let lastTime = 0;

/** The time in milliseconds, later at each call: file clocks tick too slowly to order two quick writes. */
export function nextTime(): number {
  lastTime = Math.max(Date.now(), lastTime + 0.01);
  return lastTime;
}

/** Writes a new file through to the disk. */
export function writeSynced(path: string, bytes: Buffer, like: { mode?: number; uid?: number; gid?: number }): void {
  const file = openSync(path, "wx", like.mode ?? 0o666);
  try {
    writeFileSync(file, bytes);
    const { mode, uid, gid } = like;
    const time = nextTime() / 1000;
    if (uid !== undefined && gid !== undefined) ifSupported(() => fchownSync(file, uid, gid));
    if (mode !== undefined) ifSupported(() => fchmodSync(file, mode & 0o7777));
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
  rmSync(staged, { force: true });
}

/** On Windows, a virus scanner or a sync client that has the file open makes a rename fail for a moment. */
export function rename(from: string, to: string): void {
  for (let wait = 10; ; wait *= 2) {
    try {
      renameSync(from, to);
      return;
    } catch (error) {
      if (process.platform !== "win32" || wait > 1000 || !/^E(PERM|BUSY|ACCES)$/.test(errorCode(error) ?? ""))
        throw error;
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
