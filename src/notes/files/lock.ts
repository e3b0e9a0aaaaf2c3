import { createHash, randomBytes } from "node:crypto";
import { closeSync, lstatSync, mkdirSync, openSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { errorCode } from "../../system/error.js";
import { isRunning } from "../../system/process.js";
import { Refusal } from "../refusal.js";
import type { Folder } from "./folder.js";

/** In the notes folder, so that servers with different homes share it. It is there only during a change. */
const LOCK = ".holdfast-lock";
const TICKET = /^(\d+)-([\da-f]{8})-[\da-f]{12}$/;
const PATIENCE_MS = 30_000;
/** For an owner whose process cannot be checked: on another machine, or under an id that was used again. */
const STALE_MS = 120_000;

/**
 * Runs `action` while no other server changes the folder. Each contender leaves a ticket, and holds the lock if
 * it then sees no other. Tickets are unique, so removing that of a killed process can never free a live one's lock.
 */
export async function withLock<T>(folder: Folder, action: () => T, signal?: AbortSignal): Promise<T> {
  const lock = folder.path(LOCK);
  const host = createHash("sha256").update(hostname()).digest("hex").slice(0, 8);
  const ticket = `${process.pid}-${host}-${randomBytes(6).toString("hex")}`;
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await setTimeout(1 + Math.random() * 15)) {
    if (signal?.aborted) throw new Refusal("The call was cancelled, and nothing was changed.");
    if (!enter(lock, ticket)) continue;
    try {
      if (!readdirSync(lock).some((other) => other !== ticket && isLive(lock, other, host))) return action();
    } finally {
      rmSync(join(lock, ticket), { force: true });
      removeIfEmpty(lock);
    }
  }
  throw new Refusal("Another server is changing these notes, so nothing was changed. Try again in two minutes.");
}

function enter(lock: string, ticket: string): boolean {
  try {
    mkdirSync(lock);
  } catch (error) {
    if (errorCode(error) === "ENOENT") throw new Refusal("The notes folder is gone. Tell the user.");
    if (errorCode(error) !== "EEXIST") throw error;
    if (lstatSync(lock, { throwIfNoEntry: false })?.isDirectory() === false)
      throw new Refusal(`${LOCK} in the notes folder is in the way. Ask the user to remove it.`);
  }
  try {
    closeSync(openSync(join(lock, ticket), "wx"));
    return true;
  } catch (error) {
    if (errorCode(error) === "ENOENT") return false;
    removeIfEmpty(lock);
    throw error;
  }
}

function isLive(lock: string, ticket: string, ourHost: string): boolean {
  const [, pid, host] = TICKET.exec(ticket) ?? [];
  const stats = pid && lstatSync(join(lock, ticket), { throwIfNoEntry: false });
  if (!stats) return false;
  if (Math.abs(Date.now() - stats.mtimeMs) < STALE_MS && (host !== ourHost || isRunning(Number(pid)))) return true;
  rmSync(join(lock, ticket), { force: true });
  return false;
}

export function removeIfEmpty(path: string): void {
  try {
    rmdirSync(path);
  } catch {
    // It is in use, or gone already.
  }
}
