import { posix } from "node:path";
import { cleanUp, syncFolder } from "../system/durable.js";
import { explainSystemError, Refusal } from "../system/refusal.js";
import {
  type Change,
  contentOf,
  type FileChange,
  isDelete,
  isFolder,
  isMove,
  isRewrite,
  listParents,
  listPaths,
} from "./change.js";
import { makeFolders, readModes, removeEmptyFolders } from "./folders.js";
import { type History, hashKey } from "./history.js";
import type { Journal } from "./journal.js";
import { markUnfinished, unmark } from "./lock.js";
import { findObstacle } from "./obstacles.js";
import { type Provenance, recordFile, startRecord } from "./record.js";
import { rollBack } from "./recovery.js";
import { Disk, isDirect } from "./tree.js";
import { Conflict, explainWriteError, holdsDatabase, writeFile } from "./write.js";

/**
 * Makes a change, all of it or none. The caller holds the folder's lock. Both versions of every file are in the journal
 * before the first byte is written. The files change in their order, from which recovery tells how far a killed one got.
 */
export function apply(change: Change, history: History, provenance: Provenance): void {
  if (change.files.length === 0) return;
  const disk = new Disk(change.root);
  const files = change.files.map((file) => withStore(withMode(disk, file), history, provenance));
  const journal = begin(disk, { ...change, files }, history, provenance);
  const writing = { disk, deleted: history.deleted, written: new Set<number>() };
  let reached = 0;
  try {
    markUnfinished(disk.root, history);
    makeFolders(disk, journal.record.made, change);
    for (const file of files) {
      reached++;
      writeFile(file, writing);
    }
    const renamed = listPaths(files.filter((file) => isMove(file) || !isRewrite(file)));
    for (const path of new Set([...renamed, ...journal.record.made].map(posix.dirname))) syncFolder(disk.path(path));
  } catch (error) {
    rollBack(disk, history, journal, error instanceof Conflict ? reached - 1 : reached);
    const cause = explainWriteError(error, files[reached - 1]);
    throw cause ? Refusal.because(cause) : error;
  }
  // The change is made. What fails from here on is done by the next recovery.
  cleanUp(() => {
    removeEmptyFolders(disk, listPruned(change));
    history.finish(journal);
    unmark(disk.root, history);
  });
}

/** Refuses what can be seen to fail, and then writes the journal. */
function begin(disk: Disk, change: Change, history: History, provenance: Provenance): Journal {
  const [{ files }, pruned] = [change, listPruned(change)];
  const paths = listPaths(files);
  const indirect = [...new Map(paths.map((path) => [posix.dirname(path), path])).values()].find(
    (path) => !isDirect(disk, path),
  );
  if (indirect) throw Refusal.because(`a file or a link stands where a folder of ${indirect} should be`);
  for (const file of files) {
    const obstacle = findObstacle(disk, file);
    if (obstacle) throw Refusal.because(obstacle);
  }
  const parents = [...new Set(paths.flatMap(listParents))].map((path) => [path, disk.stat(path)?.ino] as const);
  const journal: Journal = {
    record: {
      ...startRecord(disk.root, provenance),
      made: parents.flatMap(([path, inode]) => (inode === undefined ? path : [])),
      modes: pruned.length > 0 ? readModes(disk, pruned) : undefined,
      files: files.map((file) => recordFile(file, provenance.encoding)),
    },
    backups: files.map((file) => (isRewrite(file) && !holdsDatabase(file) ? contentOf(file.before) : undefined)),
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

/** A file that is removed gets its mode back when that is undone. */
function withMode(disk: Disk, file: FileChange): FileChange {
  const { before, after } = file;
  if (!before || (after && !isDelete(file))) return file;
  return { before: { ...before, mode: disk.stat(before.path)?.mode }, after };
}

/** A file that is deleted goes to the store. One that an undo removes is in the record of that undo, unless it came from the store. */
function withStore(file: FileChange, { deleted }: History, { run, undoes }: Provenance): FileChange {
  const { before, after } = file;
  if (after || before?.kind !== "file" || (undoes && before.content && !before.stored)) return file;
  return { before: { ...before, stored: deleted.chooseName(hashKey(run), before.path) } };
}

/** A folder that the change makes on purpose stays, and one that it removes may be empty only at the end. */
function listPruned({ files, prune = [] }: Change): string[] {
  const folders = files.filter(isFolder);
  const kept = new Set(folders.map(({ after }) => after?.path));
  return [...prune, ...listPaths(folders)].filter((path) => !kept.has(path));
}
