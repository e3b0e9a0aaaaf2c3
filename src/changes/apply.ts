import { randomBytes } from "node:crypto";
import { accessSync, constants } from "node:fs";
import { posix } from "node:path";
import { cleanUp, syncFolder } from "../system/durable.js";
import { explainSystemError, Refusal } from "../system/refusal.js";
import {
  type Change,
  contentOf,
  type FileChange,
  isDelete,
  isMove,
  isRewrite,
  listParents,
  listPaths,
} from "./change.js";
import { makeFolders, readModes } from "./folders.js";
import { type History, hashKey } from "./history.js";
import type { Journal } from "./journal.js";
import { markUnfinished, unmark } from "./lock.js";
import { HISTORY_FORMAT, type Provenance, recordFile } from "./record.js";
import { rollBack } from "./recovery.js";
import { Disk, isDirect } from "./tree.js";
import { Conflict, explainFailure, removeEmptyFolders, writeFile } from "./write.js";

/**
 * Makes a change, all of it or none. The caller holds the folder's lock. Both versions of every file are in the journal
 * before the first byte is written. The files change in their order, from which recovery tells how far a killed one got.
 */
export function apply(change: Change, history: History, origin: Provenance): void {
  if (change.files.length === 0) return;
  const disk = new Disk(change.root);
  const files = change.files.map((file) => withMode(disk, file));
  const journal = begin(disk, { ...change, files }, history, origin);
  const written = new Set<number>();
  let reached = 0;
  try {
    markUnfinished(disk.root, history);
    makeFolders(disk, journal.record.made, change);
    for (const file of files) {
      reached++;
      writeFile(disk, file, written);
    }
    const renamed = listPaths(files.filter((file) => isMove(file) || !isRewrite(file)));
    for (const path of new Set([...renamed, ...journal.record.made].map(posix.dirname))) syncFolder(disk.path(path));
  } catch (error) {
    rollBack(disk, history, journal, error instanceof Conflict ? reached - 1 : reached);
    const cause = explainFailure(error, files[reached - 1]);
    throw cause ? Refusal.because(cause) : error;
  }
  // The change is made. What fails from here on is done by the next recovery.
  cleanUp(() => {
    removeEmptyFolders(disk, change.prune ?? []);
    history.finish(journal);
    unmark(disk.root, history);
  });
}

/** Refuses what can be seen to fail, and then writes the journal. */
function begin(disk: Disk, { files, prune }: Change, history: History, origin: Provenance): Journal {
  const paths = listPaths(files);
  const indirect = [...new Map(paths.map((path) => [posix.dirname(path), path])).values()].find(
    (path) => !isDirect(disk, path),
  );
  if (indirect) throw Refusal.because(`a file or a link stands where a folder of ${indirect} should be`);
  for (const file of files) if (isRewrite(file) && file.before?.kind === "file") checkWritable(disk, file);
  const parents = [...new Set(paths.flatMap(listParents))].map((path) => [path, disk.stat(path)?.ino] as const);
  const journal: Journal = {
    record: {
      format: HISTORY_FORMAT,
      id: randomBytes(6).toString("hex"),
      time: Date.now(),
      ...origin,
      folder: disk.root,
      made: parents.flatMap(([path, inode]) => (inode === undefined ? path : [])),
      modes: prune?.length ? readModes(disk, prune) : undefined,
      files: files.map((file) => recordFile(file, origin.encoding)),
    },
    backups: files.map((file) => (isRewrite(file) ? contentOf(file.before) : undefined)),
    folders: parents.flatMap(([path, inode]) => (inode === undefined ? [] : [[path, inode] as const])),
  };
  try {
    history.begin(journal);
    return journal;
  } catch (error) {
    cleanUp(() => history.dropPending(hashKey(disk.root)));
    const cause = explainSystemError(error) ?? "its folder cannot be written";
    throw Refusal.because(`Holdfast's history cannot be kept: ${cause}`);
  }
}

function checkWritable(disk: Disk, file: FileChange): void {
  const path = file.before?.path ?? "";
  try {
    accessSync(disk.path(path), constants.W_OK);
  } catch (error) {
    const cause = explainFailure(error, file);
    throw cause ? Refusal.because(cause) : new Conflict(path);
  }
}

/** A file that is removed gets its mode back when that is undone. */
function withMode(disk: Disk, file: FileChange): FileChange {
  const { before, after } = file;
  if (!before || (after && !isDelete(file))) return file;
  return { before: { ...before, mode: disk.stat(before.path)?.mode }, after };
}
