// Every way into a folder starts here, so that nobody is shown, or builds on, half of a change.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { cleanUp, remove, syncFolder } from "../system/durable.js";
import { HoldfastError } from "../system/error.js";
import { tryListEntries } from "../system/paths.js";
import { findReason, Refusal } from "../system/refusal.js";
import { isMove, listNames, listParents, listPaths } from "./change.js";
import { makeFolders, removeEmptyFolders } from "./folders.js";
import { History, hashKey } from "./history.js";
import { type FileState, followRenames, listFolders, loadVersions, readFileStates } from "./interrupted.js";
import type { Journal } from "./journal.js";
import { findMarkers, LOCK, unmark, withLock } from "./lock.js";
import type { Notice } from "./notices.js";
import type { ChangeRecord } from "./record.js";
import type { Side } from "./stored.js";
import { Disk, isDirect } from "./tree.js";
import { Conflict, explainWriteError, writeFile } from "./write.js";

/** What became of an interrupted change. */
export interface Recovered extends Pick<ChangeRecord, "run" | "tool" | "folder"> {
  readonly outcome: "finished" | "taken back";
}

/** A change could be neither finished nor taken back. Its journal stays. */
export class HalfMade extends Refusal {
  constructor(cause: string) {
    super(`A change is half made, because ${cause}. Tell the user: the next command recovers it.`, cause);
  }
}

const UNFINISHED = "A change is unfinished in this folder, so links may be dead";

/** Runs `action` while no other process changes the folder, once any interrupted change is dealt with. */
export function exclusively<Result>(
  root: string,
  history: History,
  action: () => Result | Promise<Result>,
  signal?: AbortSignal,
): Promise<Result> {
  const recoverFirst = (): Result | Promise<Result> => {
    recoverLocked(root, history);
    return action();
  };
  return withLock(root, recoverFirst, signal);
}

/** Finishes or takes back what a killed process left in the folder. `problem` says why a change is still unfinished. */
export async function recover(
  root: string,
  history: History,
  readOnly = false,
): Promise<{ recovered: readonly Recovered[]; problem?: string }> {
  if (!isUnfinished(root, history)) return { recovered: [] };
  if (readOnly) return { recovered: [], problem: `${UNFINISHED}. "holdfast undo --list" recovers it.` };
  try {
    return await withLock(root, () => {
      const recovered = recoverLocked(root, history);
      if (findMarkers(root, history).every(({ isOurs }) => isOurs)) return { recovered };
      const advice = `Run "holdfast undo --list" with that home, or check the links and remove ${LOCK}.`;
      return { recovered, problem: `${UNFINISHED}. A Holdfast with another home began it. ${advice}` };
    });
  } catch (error) {
    if (error instanceof HoldfastError) return { recovered: [], problem: `${UNFINISHED}. ${error.message}` };
    const reason = findReason(error);
    if (!reason) throw error;
    return { recovered: [], problem: `${UNFINISHED}. It cannot be recovered, because ${reason}.` };
  }
}

/** Recovers every folder in which the user's history has an unfinished change. `notices` is all that is left. */
export async function recoverAll(history = new History()): Promise<{ recovered: Recovered[]; notices: Notice[] }> {
  const recovered: Recovered[] = [];
  const unfinished: Notice[] = [];
  for (const [key, { id, run, folder, files }] of history.allPending()) {
    const notice = { run, folder, notes: listNames(files) };
    if (existsSync(folder)) {
      const { recovered: some, problem } = await recover(folder, history);
      recovered.push(...some);
      if (problem) unfinished.push({ ...notice, text: `${problem} It concerns these files` });
    } else {
      const text = `${UNFINISHED}. The folder is gone; if it moved, it is recovered when Holdfast next reads it there. It concerns these files`;
      history.notices.add(`${id}-gone`, { ...notice, text });
      history.park(key);
    }
  }
  return { recovered, notices: [...unfinished, ...history.notices.list().values()] };
}

/** Whether a change is under way in the folder, or was when its process died. It is cheap enough for every call. */
function isUnfinished(root: string, history: History): boolean {
  return history.hasPending(hashKey(root)) || findMarkers(root, history).length > 0;
}

/** Also finds the changes that were begun under a name which the folder had before. */
function recoverLocked(root: string, history: History): Recovered[] {
  if (!isUnfinished(root, history)) return [];
  const marked = findMarkers(root, history).flatMap(({ key, isOurs }) => (isOurs ? key : []));
  return [...new Set([...marked, hashKey(root)])].flatMap((key) => {
    const parked = marked.includes(key) && !history.hasPending(key) ? history.parked(key) : undefined;
    if (parked) history.notices.dismiss(`${parked.record.id}-gone`);
    const journal = parked ?? history.pending(key);
    const begunIn = journal?.record.folder ?? root;
    // This is a copy of the folder, and the original still needs the journal.
    const isCopy = begunIn !== root && findMarkers(begunIn, history).some((marker) => marker.key === key);
    const recovered = journal ? [conclude(new Disk(root), history, journal, isCopy)] : [];
    if (parked) history.dropParked(key);
    else if (!isCopy) history.dropPending(key);
    cleanUp(() => unmark(root, history, key));
    return recovered;
  });
}

/** Takes back a change that failed after it had reached this many of its files. */
export function rollBack(disk: Disk, history: History, journal: Journal, reached: number): void {
  bringTo("before", readFileStates(disk, journal, reached), { disk, history, journal });
  cleanUp(() => {
    removeEmptyFolders(disk, journal.record.made);
    history.dropPending(hashKey(disk.root));
    unmark(disk.root, history);
  });
}

/**
 * A whole change is kept, and a partial one taken back. But once somebody has edited a file that it had reached,
 * the only way to whole links is forward. Any step may be killed, and is then found and done again.
 */
function conclude(disk: Disk, history: History, pending: Journal, isCopy: boolean): Recovered {
  const record = followRenames(disk, pending);
  const journal = { ...pending, record };
  for (const side of record.files.flatMap(({ before, after }) => [before, after]))
    if (side?.stored && isDirect(disk, side.path)) history.deleted.dropStaged(disk.path(side.path), side.stored);
  const states = readFileStates(disk, journal);
  const isKept =
    states.every(({ side }) => side === "after") ||
    states.some(({ kind, side }) => kind === "edited" && side === "after");
  const isWhole = bringTo(isKept ? "after" : "before", states, { disk, history, journal });
  // An undo that may not have happened must not count as done.
  if (isKept && !isCopy) history.keep(isWhole ? record : { ...record, undoes: undefined });
  if (record.format < 3) removeStaged(disk, record.id);
  removeEmptyFolders(disk, isKept ? Object.keys(record.modes ?? {}) : record.made);
  return { run: record.run, tool: record.tool, folder: disk.root, outcome: isKept ? "finished" : "taken back" };
}

interface Recovery {
  readonly disk: Disk;
  readonly history: History;
  readonly journal: Journal;
}

/** Brings every file that is ours to one side. Edited ones are left alone. False if one is then on the other side. */
function bringTo(side: Side, states: readonly FileState[], recovery: Recovery): boolean {
  const { disk } = recovery;
  const { modes } = recovery.journal.record;
  const doubtful = [...states.keys()].filter((index) => {
    const file = states[index];
    return file?.kind === "edited" && (file.side !== side || file.mayBeTorn);
  });
  if (doubtful.length > 0) leaveNotice(side, doubtful, recovery);
  const steps = states.flatMap((file) =>
    file.kind === "ours" && file.side !== side ? { before: file.now, after: file.change[side] } : [],
  );
  const writing = { disk, deleted: recovery.history.deleted, written: new Set<number>() };
  for (const step of side === "after" ? steps : steps.reverse()) {
    try {
      if (step.after) makeFolders(disk, listParents(step.after.path), { root: disk.root, files: [], modes });
      writeFile(step, writing);
    } catch (error) {
      const cause = error instanceof Conflict ? error.reason : explainWriteError(error, step);
      if (!cause) throw error;
      throw new HalfMade(cause);
    }
  }
  for (const parent of new Set(listPaths(steps).map((path) => dirname(disk.path(path))))) syncFolder(parent);
  return doubtful.every((index) => states[index]?.side === side);
}

function leaveNotice(side: Side, places: readonly number[], { disk, history, journal }: Recovery): void {
  const { record, backups } = journal;
  const doubtful = places.flatMap((index) => record.files[index] ?? []);
  const moved = record.files.find(isMove);
  const what = moved ? `The move of ${moved.before?.path} to ${moved.after?.path}` : `A call of ${record.tool}`;
  const text =
    `${what} was interrupted, and has been ${side === "after" ? "finished" : "taken back"}, except where files ` +
    `were edited or moved meanwhile. Check ${moved ? "the text and the links in " : ""}these files`;
  // If it is the moved file that is in doubt, so is every link to it.
  const notes = listNames(doubtful.some(isMove) ? record.files : doubtful);
  const versions = doubtful.flatMap((file, index) => loadVersions(file, backups[places[index] ?? -1]) ?? []);
  const notice = { run: record.run, folder: disk.root, text, notes, moved: moved && listNames([moved]) };
  history.notices.add(record.id, notice, versions);
}

/** A change of format 1 or 2 wrote each file beside its place first. */
function removeStaged(disk: Disk, id: string): void {
  for (const folder of ["", ...listFolders(disk)].map((path) => disk.path(path))) {
    for (const { name } of tryListEntries(folder)) if (name.startsWith(`.holdfast-${id}-`)) remove(join(folder, name));
  }
}
