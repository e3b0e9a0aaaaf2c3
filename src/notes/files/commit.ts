import { randomBytes } from "node:crypto";
import { existsSync, lstatSync, mkdirSync } from "node:fs";
import { cleanUp, nextTime, syncFolder } from "../../system/durable.js";
import { explainSystemError, Refusal } from "../refusal.js";
import { type Change, type FileChange, findConflict } from "./change.js";
import { type Folder, listParents } from "./folder.js";
import { type History, hashKey } from "./history.js";
import { markUnfinished, unmark } from "./lock.js";
import { type ChangeRecord, type Origin, recordFile } from "./record.js";
import { rollBack } from "./recovery.js";
import { Conflict, explainFailure, removeEmptyFolders, stage, swap } from "./staging.js";

/**
 * Makes a change, all of it or none; the caller holds the lock. The record is written first, then every new file
 * beside its place, and only then is anything renamed: a full disk stops it before a note is touched. The files are
 * swapped in their order, from which recovery tells how far a killed change got.
 */
export function commit(folder: Folder, history: History, change: Change, origin: Origin): void {
  if (change.files.length === 0) return;
  const files = change.files.map((file) => withMode(folder, file));
  const names = files.flatMap(({ before, after }) => [before?.name ?? [], after?.name ?? []].flat());
  const indirect = names.find((name) => !folder.isDirect(name));
  if (indirect) throw Refusal.because(`a file or a link stands where a folder of ${indirect} should be`);
  const parents = [...new Set(names.flatMap(listParents))];
  const record: ChangeRecord = {
    id: randomBytes(6).toString("hex"),
    time: nextTime(),
    ...origin,
    folder: folder.root,
    encoding: folder.encoding,
    made: parents.filter((name) => !existsSync(folder.path(name))),
    files: files.map((file) => recordFile(file, folder.encoding)),
  };
  begin(history, record);
  let current: FileChange | undefined;
  let reached = 0;
  try {
    markUnfinished(folder, history);
    for (const name of record.made) mkdirSync(folder.path(name), { recursive: true });
    const staged = files.map((file, index) => {
      current = file;
      return stage(folder, file, `${record.id}-${index}`);
    });
    for (const [index, file] of files.entries()) {
      current = file;
      const conflict = findConflict(folder, file);
      if (conflict) throw new Conflict(conflict);
      reached++;
      swap(folder, file, staged[index]);
    }
    for (const name of ["", ...parents]) syncFolder(folder.path(name));
  } catch (error) {
    rollBack(folder, history, record, reached);
    const cause = explainFailure(error, current);
    throw cause ? Refusal.because(cause) : error;
  }
  // The change is made. What fails from here on is done by the next recovery.
  cleanUp(() => {
    removeEmptyFolders(folder, change.prune ?? []);
    history.finish(record);
    unmark(folder, history);
  });
}

function begin(history: History, record: ChangeRecord): void {
  try {
    history.begin(record);
  } catch (error) {
    cleanUp(() => history.dropPending(hashKey(record.folder)));
    const cause = explainSystemError(error) ?? "its folder cannot be written";
    throw Refusal.because(`Holdfast's history cannot be kept: ${cause}`);
  }
}

function withMode(folder: Folder, file: FileChange): FileChange {
  if (!file.before || file.after) return file;
  return { ...file, mode: lstatSync(folder.path(file.before.name), { throwIfNoEntry: false })?.mode };
}
