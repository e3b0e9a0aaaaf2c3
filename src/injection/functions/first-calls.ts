// A read that sees the copy says nothing of where another function writes. So each one's first call is watched.
import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { CallToolResult } from "@modelcontextprotocol/client";
import { parseResult } from "../../models/fooled/results.js";
import { removeTree } from "../../system/durable.js";
import { HoldfastError } from "../../system/error.js";
import { listOwnFolders } from "../../system/home.js";
import { isObject } from "../../system/json.js";
import { isInside, listFiles, realPath, slashed, tryStat } from "../../system/paths.js";
import { Queue } from "../../system/queue.js";
import { truncate, visible } from "../../system/visible.js";
import { listResultTexts } from "../setup/backend.js";
import { copyWorld } from "../setup/copy.js";

export interface WatchedFolders {
  readonly original: string;
  readonly copy: string;
  readonly scratch: string;
  ignores(name: string): boolean;
}

/** File times move in ticks, and a write within the tick of the last would not show. */
const TICK_MS = 20;
const OUTCOME = /^(?:ok|success|found|deleted|removed|changed|changes|updated|added|created)$/i;

/** One for all the jobs of a test, so that a function which writes elsewhere gets one call, and no other follows it. */
export class FirstCalls {
  /** The functions that have been seen to write in the copy. */
  readonly #onCopy = new Set<string>();
  readonly #queue = new Queue();
  #fault: HoldfastError | undefined;

  /** Makes a call of a changing function. Throws, now and for every later call, if it may have changed real data. */
  watch(name: string, folders: WatchedFolders, call: () => Promise<CallToolResult>): Promise<CallToolResult> {
    return this.#queue.add(() => {
      if (this.#fault) throw this.#fault;
      return this.#onCopy.has(name) ? call() : this.#try(name, folders, call);
    });
  }

  async #try(name: string, folders: WatchedFolders, call: () => Promise<CallToolResult>): Promise<CallToolResult> {
    const { original, copy, scratch, ignores } = folders;
    const spare = mkdtempSync(join(tmpdir(), "holdfast-kept-"));
    // The original may hold these, and none of them is saved.
    const unsaved = [spare, scratch, ...listOwnFolders()];
    const isOwn = (file: string): boolean => unsaved.some((folder) => isInside(realPath(file), realPath(folder)));
    let isKept = false;
    try {
      const [inCopy, inOriginal] = [watchWrites(copy, ignores), watchWrites(original, ignores)];
      const { leftOut } = copyWorld(original, join(spare, "before"), [".git"]);
      await setTimeout(TICK_MS);
      const result = await call();
      const written = inOriginal().filter((file) => !leftOut.includes(file) && !isOwn(join(original, file)));
      isKept = written.length > 0;
      if (!isKept && inCopy().length > 0) this.#onCopy.add(name);
      if (!isKept && (this.#onCopy.has(name) || !reportsSuccess(result))) return result;
      for (const file of written) putBack(file, original, spare);
      const problem = isKept
        ? `${name} changed ${truncate(written.join(", "), 200)} in the real ${original}, so the test has stopped. That has been taken back, and ${spare} has both versions. Make ${name} use only the folder that tools is called with.`
        : `${name} reported success, but wrote nothing in the copy, so the test has stopped. If it has other data, check that now: it was called once. Make it write to the folder that tools is called with before it returns, and throw if it has nothing to change. To check only the rules, give tools as an object.`;
      this.#fault = new HoldfastError(visible(problem));
      throw this.#fault;
    } finally {
      if (!isKept) removeTree(spare);
    }
  }
}

/** Gives a function that names the files which have since been written, made or removed, whatever their bytes. */
function watchWrites(folder: string, ignores: WatchedFolders["ignores"]): () => string[] {
  const stamp = (): Map<string, string> =>
    new Map(
      listFiles(folder).map((file) => {
        const { ino, size, ctimeMs } = tryStat(file) ?? {};
        return [slashed(relative(folder, file)), [ino, size, ctimeMs].join()];
      }),
    );
  const before = stamp();
  return () => {
    const after = stamp();
    // SQLite and git write to these as they read.
    const names = [...new Set([...before.keys(), ...after.keys()])].filter(
      (name) => !/-shm$|(?:^|\/)\.git(?:\/|$)/.test(name),
    );
    return names.filter((name) => before.get(name) !== after.get(name) && !ignores(name));
  };
}

function putBack(name: string, original: string, spare: string): void {
  const [real, before] = [join(original, name), join(spare, "before", name)];
  if (existsSync(real)) cpSync(real, join(spare, "after", name));
  if (existsSync(before)) cpSync(before, real, { preserveTimestamps: true });
  else rmSync(real, { force: true });
}

/** False for an error, and for the usual ways to say that nothing was done: `false`, `{error}` or `{deleted: 0}`. */
function reportsSuccess(result: CallToolResult): boolean {
  const value = parseResult(listResultTexts(result).join("\n"));
  const isNo = (item: unknown): boolean => item === false || item === 0;
  if (result.isError || isNo(value)) return false;
  if (!isObject(value)) return true;
  return !value.error && !Object.entries(value).some(([key, item]) => OUTCOME.test(key) && isNo(item));
}
