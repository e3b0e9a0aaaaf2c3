import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { cleanUp, remove, syncFolder } from "../../system/durable.js";
import { Refusal } from "../refusal.js";
import { type FileChange, findConflict, listNames } from "./change.js";
import type { Folder } from "./folder.js";
import { type History, hashKey } from "./history.js";
import { findMarkers, unmark } from "./lock.js";
import { findStaged, followRenames, isRename, type Progress, readProgress, type StagedFile } from "./progress.js";
import type { ChangeRecord } from "./record.js";
import { explainFailure, removeEmptyFolders, stage, stagedName, swap } from "./staging.js";

/** What became of an interrupted change. */
export interface Recovered extends Pick<ChangeRecord, "run" | "tool" | "time" | "folder"> {
  readonly outcome: "finished" | "taken back";
}

/** Whether a change is under way in the folder, or was when its process died. It is cheap enough for every call. */
export function isUnfinished(folder: Folder, history: History): boolean {
  return history.hasPending(hashKey(folder.root)) || findMarkers(folder.root, history).length > 0;
}

/** Settles what killed processes left in the folder, also under a name that it had before. The caller holds the lock. */
export function recover(folder: Folder, history: History): Recovered[] {
  if (!isUnfinished(folder, history)) return [];
  const marked = findMarkers(folder.root, history).flatMap(({ key, isOurs }) => (isOurs ? key : []));
  return [...new Set([...marked, hashKey(folder.root)])].flatMap((key) => {
    const parked = marked.includes(key) && !history.hasPending(key) ? history.parked(key) : undefined;
    if (parked) history.dismissNotice(`${parked.id}-gone`);
    const record = parked ?? history.pending(key);
    const isElsewhere = record !== undefined && record.folder !== folder.root;
    // This is a copy of the folder, and the original still needs the journal.
    const isCopy = isElsewhere && findMarkers(record.folder, history).some((marker) => marker.key === key);
    const recovered = record ? [settle(folder, history, record, isCopy)] : [];
    if (parked) history.dropParked(key);
    else if (!isCopy) history.dropPending(key);
    cleanUp(() => unmark(folder, history, key));
    return recovered;
  });
}

/** Takes back a change that failed after it had reached this many of its files. */
export function rollBack(folder: Folder, history: History, record: ChangeRecord, reached: number): void {
  const staged = findStaged(folder, record.id);
  const progress = readProgress(folder, record.files.slice(0, reached), staged);
  moveAll(folder, history, record, progress, "before");
  cleanUp(() => {
    removeStaged(folder, staged);
    removeEmptyFolders(folder, record.made);
    history.dropPending(hashKey(folder.root));
    unmark(folder, history);
  });
}

/**
 * A whole change is kept, and a partial one taken back. But once somebody has edited a file that it had reached,
 * the only way to whole links is forward. Any step may be killed, and is then found and done again.
 */
function settle(folder: Folder, history: History, pending: ChangeRecord, isCopy: boolean): Recovered {
  const staged = findStaged(folder, pending.id);
  const record = followRenames(folder, pending, staged);
  const progress = readProgress(folder, record.files, staged);
  const hasBegun = progress.some(({ side }) => side === "after" || side === "halfway");
  const isBuiltOn = progress.some(({ kind, side }) => kind === "edited" && side !== "before");
  const mayBeWhole = progress.every(({ side }) => side === "after" || side === "unknown");
  const isKept = mayBeWhole || (hasBegun && isBuiltOn);
  moveAll(folder, history, record, progress, isKept ? "after" : "before");
  // An undo that may not have happened must not count as done.
  const isCertain = progress.every(({ kind, side }) => kind === "intact" || side === "after");
  if (isKept && !isCopy) history.keep(isCertain ? record : { ...record, undoes: undefined });
  removeStaged(folder, staged);
  if (!isKept) removeEmptyFolders(folder, record.made);
  const { run, tool, time } = record;
  return { run, tool, time, folder: folder.root, outcome: isKept ? "finished" : "taken back" };
}

/** Brings every intact file to one side, and leaves a notice of the edited ones that may be on the other. */
function moveAll(
  folder: Folder,
  history: History,
  record: ChangeRecord,
  progress: readonly Progress[],
  side: "before" | "after",
): void {
  const stuck = record.files.filter((_, index) => progress[index]?.kind === "edited" && progress[index].side !== side);
  if (stuck.length > 0 && record.files.length > 1) {
    // If it is the moved note that is in doubt, so is every link to it.
    const notes = listNames(stuck.some(isRename) ? record.files : stuck);
    const moved = record.files.find(isRename);
    const what = moved ? `The move of ${moved.before.name} to ${moved.after.name}` : `A call of ${record.tool}`;
    const text =
      `${what} was interrupted, and has been ${side === "after" ? "finished" : "taken back"}, except where notes ` +
      `were edited or moved meanwhile. Check ${moved ? "the links in " : ""}these notes`;
    history.addNotice(record.id, {
      run: record.run,
      folder: folder.root,
      text,
      notes,
      moved: moved && listNames([moved]),
    });
  }
  const parents = new Set<string>();
  const steps = [...progress.entries()];
  for (const [index, file] of side === "after" ? steps : steps.reverse()) {
    if (file.kind === "edited" || file.side === side) continue;
    const step: FileChange = { ...file.change, before: file.now, after: file.change[side] };
    for (const state of [step.before, step.after]) if (state) parents.add(dirname(folder.path(state.name)));
    moveFile(folder, step, `${record.id}-${index}${side === "after" ? "" : "-back"}`);
  }
  for (const parent of parents) syncFolder(parent);
}

function moveFile(folder: Folder, step: FileChange, mark: string): void {
  const path = folder.path(stagedName(step, mark));
  const refuse = (cause: string): Refusal =>
    new Refusal(`A change is half made, because ${cause}. Tell the user: the next command tries to settle it.`, cause);
  try {
    remove(path);
    mkdirSync(dirname(path), { recursive: true });
    const staged = stage(folder, step, mark);
    const conflict = findConflict(folder, step);
    if (conflict) throw refuse(`another program changed ${conflict} just now`);
    swap(folder, step, staged);
  } catch (error) {
    const cause = explainFailure(error, step);
    throw cause ? refuse(cause) : error;
  }
}

function removeStaged(folder: Folder, staged: readonly StagedFile[]): void {
  for (const { name } of staged) remove(folder.path(name));
}
