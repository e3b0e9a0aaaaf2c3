import { randomBytes } from "node:crypto";
import { closeSync, lstatSync, mkdirSync, openSync, readdirSync, utimesSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { sha256 } from "./data.js";
import { cleanUp, remove, removeIfEmpty } from "./durable.js";
import { errorCode } from "./error.js";
import { isRunning } from "./process.js";

const TICKET = /^(\d+)-([\da-f]{8})-[\da-f]{12}$/;
/** For an owner whose process cannot be checked: on another machine, or under an id that was used again. */
const STALE_MS = 120_000;

export interface LockOptions {
  /** How long to wait for the lock, in milliseconds. */
  readonly timeout?: number;
  readonly signal?: AbortSignal;
}

/** Another process kept the lock for longer than the caller would wait. The action has not run. */
export class LockTimeoutError extends Error {
  override readonly name = "LockTimeoutError";
}

/**
 * Runs `action`, which must take under two minutes, while nothing else holds the lock. `lock` is the path of a folder
 * that exists only meanwhile; its parent must exist.
 *
 * Each contender leaves a ticket there, and holds the lock if it then sees no other. Tickets are unique, so removing
 * that of a killed process can never free a live one's lock.
 */
export async function withFileLock<T>(
  lock: string,
  action: () => T | Promise<T>,
  { timeout = 30_000, signal }: LockOptions = {},
): Promise<T> {
  const host = sha256(hostname()).slice(0, 8);
  const ticket = `${process.pid}-${host}-${randomBytes(6).toString("hex")}`;
  for (const deadline = Date.now() + timeout; Date.now() < deadline; await setTimeout(1 + Math.random() * 15)) {
    signal?.throwIfAborted();
    if (!enter(lock, ticket)) continue;
    try {
      if (!readdirSync(lock).some((other) => other !== ticket && isLive(lock, other, host))) return await action();
    } finally {
      leave(lock, ticket);
    }
  }
  throw new LockTimeoutError(`Another process holds ${lock}. Try again in two minutes.`);
}

function enter(lock: string, ticket: string): boolean {
  try {
    mkdirSync(lock);
  } catch (error) {
    if (errorCode(error) === "EBUSY") return false;
    // Whatever else has the lock's name, a link for one, is not entered.
    const isInTheWay = lstatSync(lock, { throwIfNoEntry: false })?.isDirectory() === false;
    if (errorCode(error) !== "EEXIST" || isInTheWay) throw error;
  }
  try {
    closeSync(openSync(join(lock, ticket), "wx"));
    return true;
  } catch (error) {
    // The last owner has just removed the folder, or is doing so.
    if (errorCode(error) === "ENOENT" || errorCode(error) === "EBUSY") return false;
    removeIfEmpty(lock);
    throw error;
  }
}

/** Never throws, since the action may have succeeded. A ticket that stays is dated back, which makes it stale. */
function leave(lock: string, ticket: string): void {
  try {
    remove(join(lock, ticket));
  } catch {
    cleanUp(() => utimesSync(join(lock, ticket), 0, 0));
  }
  removeIfEmpty(lock);
}

function isLive(lock: string, ticket: string, ourHost: string): boolean {
  const [, pid, host] = TICKET.exec(ticket) ?? [];
  const stats = pid && lstatSync(join(lock, ticket), { throwIfNoEntry: false });
  if (!stats) return false;
  if (Math.abs(Date.now() - stats.mtimeMs) < STALE_MS && (host !== ourHost || isRunning(Number(pid)))) return true;
  cleanUp(() => remove(join(lock, ticket)));
  return false;
}
