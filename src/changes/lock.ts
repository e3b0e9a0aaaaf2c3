// The lock of a folder. While a change is made, the lock also holds a marker: an empty file whose name says which
// history has the journal, and under which key. It moves with the folder, so the journal is found after a rename.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { remove, removeIfEmpty } from "../system/durable.js";
import { errorCode } from "../system/error.js";
import { LockTimeoutError, withFileLock } from "../system/lock.js";
import { listFolder } from "../system/paths.js";
import { Refusal } from "../system/refusal.js";
import { type History, hashKey } from "./history.js";

/** In the folder itself, so that processes with different homes share it. It is there only during a change. */
export const LOCK = ".holdfast-lock";
const MARKER_NAME = /^change-([\da-f]{16})-([\da-f]{16})$/;

/** Runs `action` while no other process changes the folder. */
export async function withLock<T>(root: string, action: () => T | Promise<T>, signal?: AbortSignal): Promise<T> {
  try {
    return await withFileLock(join(root, LOCK), action, { signal });
  } catch (error) {
    if (signal?.aborted && error === signal.reason) throw Refusal.because("the call was cancelled", "");
    if (error instanceof LockTimeoutError)
      throw Refusal.because("another Holdfast is changing this folder", "Try again in two minutes.");
    if (errorCode(error) === "EEXIST")
      throw Refusal.because(`${LOCK} in the folder is in the way`, "Ask the user to remove it.");
    throw errorCode(error) === "ENOENT" && !existsSync(root) ? Refusal.because("the folder is gone") : error;
  }
}

export function markUnfinished(root: string, history: History): void {
  mkdirSync(join(root, LOCK), { recursive: true });
  const path = markerPath(root, history, hashKey(root));
  remove(path);
  writeFileSync(path, "", { flag: "wx" });
}

export function unmark(root: string, history: History, key = hashKey(root)): void {
  remove(markerPath(root, history, key));
  removeIfEmpty(join(root, LOCK));
}

/** `key` is that of the journal. One that is not ours was left by a Holdfast with another home. */
export function findMarkers(root: string, history: History): { key: string; isOurs: boolean }[] {
  return listFolder(join(root, LOCK)).flatMap((name) => {
    const [, home, key] = MARKER_NAME.exec(name) ?? [];
    return key ? [{ key, isOurs: home === hashKey(history.path) }] : [];
  });
}

function markerPath(root: string, history: History, key: string): string {
  return join(root, LOCK, `change-${hashKey(history.path)}-${key}`);
}
