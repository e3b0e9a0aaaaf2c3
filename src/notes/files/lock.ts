// The lock of a notes folder. While a change is made, the lock also holds a marker: an empty file whose name says which
// history has the journal, and under which key. It moves with the notes, so the journal is found after a rename.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { remove, removeIfEmpty } from "../../system/durable.js";
import { errorCode } from "../../system/error.js";
import { LockTimeoutError, withFileLock } from "../../system/lock.js";
import { listFolder } from "../../system/paths.js";
import { Refusal } from "../refusal.js";
import type { Folder } from "./folder.js";
import { type History, hashKey } from "./history.js";

/** In the notes folder, so that servers with different homes share it. It is there only during a change. */
export const LOCK = ".holdfast-lock";
const MARKER_NAME = /^change-([\da-f]{16})-([\da-f]{16})$/;

/** Runs `action` while no other process changes the folder. */
export async function withLock<T>(folder: Folder, action: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
  try {
    return await withFileLock(folder.path(LOCK), action, { signal });
  } catch (error) {
    if (signal?.aborted && error === signal.reason) throw Refusal.because("the call was cancelled", "");
    if (error instanceof LockTimeoutError)
      throw Refusal.because("another server is changing these notes", "Try again in two minutes.");
    if (errorCode(error) === "EEXIST")
      throw Refusal.because(`${LOCK} in the notes folder is in the way`, "Ask the user to remove it.");
    throw errorCode(error) === "ENOENT" && !existsSync(folder.root)
      ? Refusal.because("the notes folder is gone")
      : error;
  }
}

export function markUnfinished(folder: Folder, history: History): void {
  mkdirSync(folder.path(LOCK), { recursive: true });
  const path = markerPath(folder, history, hashKey(folder.root));
  remove(path);
  writeFileSync(path, "", { flag: "wx" });
}

export function unmark(folder: Folder, history: History, key = hashKey(folder.root)): void {
  remove(markerPath(folder, history, key));
  removeIfEmpty(folder.path(LOCK));
}

/** `key` is that of the journal. One that is not ours was left by a Holdfast with another home. */
export function findMarkers(root: string, history: History): { key: string; isOurs: boolean }[] {
  return listFolder(join(root, LOCK)).flatMap((name) => {
    const [, home, key] = MARKER_NAME.exec(name) ?? [];
    return key ? [{ key, isOurs: home === hashKey(history.path) }] : [];
  });
}

function markerPath(folder: Folder, history: History, key: string): string {
  return join(folder.path(LOCK), `change-${hashKey(history.path)}-${key}`);
}
