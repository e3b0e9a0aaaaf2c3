import { HoldfastError } from "../system/error.js";
import { type FileChange, type Found, findConflict, inspect, inverted, isTrashed, listNames } from "./files/change.js";
import { commit } from "./files/commit.js";
import { formatDiff } from "./files/diff.js";
import { encodingNotice, isEncodingAssumed } from "./files/encoding.js";
import { Folder, mayHoldLinks } from "./files/folder.js";
import { History } from "./files/history.js";
import { withLock } from "./files/lock.js";
import { type ChangeRecord, isVersion, rebuild } from "./files/record.js";
import { recover } from "./files/recovery.js";
import { Conflict } from "./files/staging.js";
import { explainSystemError, Refusal } from "./refusal.js";

/** What one call did to the notes or, in a plan, what taking it back would do. */
export interface CallChange {
  /** The call's id from its `_meta`, if it had one. */
  readonly call?: string;
  /** For an item of a review: all of its calls. */
  readonly calls?: readonly string[];
  /** A notes tool, those of an item, or `undo`. */
  readonly tool: string;
  readonly folder: string;
  readonly notes: readonly string[];
  readonly diff: string;
}

/** A note that an undo does not touch. The reason completes a sentence: "it has changed since". */
export interface LeftAlone {
  readonly folder: string;
  readonly name: string;
  readonly reason: string;
}

export interface UndoPlan {
  readonly run: string;
  readonly home?: string;
  /** Newest first, the order in which they are taken back. */
  readonly changes: readonly (CallChange & { readonly record: ChangeRecord })[];
  readonly leftAlone: readonly LeftAlone[];
  /** Names the notes in the diffs whose encoding was assumed. */
  readonly notice?: string;
}

export interface UndoResult {
  readonly undone: readonly CallChange[];
  /** Those of the plan, and any that changed after it was made. */
  readonly leftAlone: readonly LeftAlone[];
}

/** What each call of a run changed, oldest first. */
export function listChanges(run: string, home?: string): CallChange[] {
  return new History(home).of(run).map((record) => describe(record, record.files.map(({ diff }) => diff).join("")));
}

/** The runs that changed notes, newest first. A client that names no run gets one for each server process. */
export function* recordedRuns(home?: string): Generator<{ run: string; time: number; folder: string }> {
  for (const { run, time, folder } of new History(home).latest()) yield { run, time, folder };
}

/** The run that an undo has taken back, wholly or in part. */
export function findUndoneRun(undoRun: string, home?: string): string | undefined {
  const history = new History(home);
  const id = history.of(undoRun).find(({ undoes }) => undoes)?.undoes;
  return id && history.findRun(id);
}

/**
 * Works out how to take a run back, and changes nothing. Each call is taken back whole, or left whole. Those that an
 * earlier undo took back are passed over. With `only`, so is every call or item that has none of those ids.
 */
export function planUndo(run: string, home?: string, only?: ReadonlySet<string>): UndoPlan {
  const history = new History(home);
  const undone = history.undone();
  const changes: UndoPlan["changes"][number][] = [];
  const assumed: string[] = [];
  const left = new Left();
  // What the folders would hold, once the later calls are taken back.
  const planned = new Map<string, Found>();
  for (const record of history.of(run).reverse()) {
    const isWanted = !only || (record.calls ?? [record.call ?? ""]).some((call) => only.has(call));
    const folder = isWanted && !undone.has(record.id) ? left.open(record) : undefined;
    if (!folder) continue;
    const look = (name: string): Found => planned.get(folder.path(name)) ?? inspect(folder, name);
    const { files, conflicts } = invertRecord(folder, record, look);
    if (left.keeps(record, conflicts)) continue;
    for (const { before, after, link = false } of files) {
      if (before) planned.set(folder.path(before.name), "absent");
      if (after) planned.set(folder.path(after.name), { bytes: after.bytes, link });
      if (after && !link && mayHoldLinks(after.name) && isEncodingAssumed(after.bytes, record.encoding))
        assumed.push(after.name);
    }
    changes.push({ ...describe(record, formatDiff(files, record.encoding)), record });
  }
  // The history no longer knows which calls it has lost.
  const isFound = only !== undefined && changes.length > 0;
  const evicted = (isFound ? [] : history.evicted(run)).map((note) => ({
    ...note,
    reason: "its history was removed to make room",
  }));
  return { run, home, changes, leftAlone: [...left.notes(), ...evicted], ...encodingNotice(assumed) };
}

/** Carries out a plan, and records it as the run `newRunId`, which can be undone in turn. */
export async function applyUndo(plan: UndoPlan, newRunId: string): Promise<UndoResult> {
  const history = new History(plan.home);
  const undone: CallChange[] = [];
  const left = new Left();
  for (const { record, ...change } of plan.changes) {
    const folder = left.open(record);
    if (!folder || left.keeps(record, [])) continue;
    const origin = { run: newRunId, call: String(undone.length + 1), tool: "undo", undoes: record.id };
    try {
      await withLock(folder, () => {
        recover(folder, history);
        const { files, conflicts } = invertRecord(folder, record, (name) => inspect(folder, name));
        if (left.keeps(record, conflicts)) return;
        commit(folder, history, { files, prune: record.made }, origin);
        undone.push(change);
      });
    } catch (error) {
      const reason = error instanceof Refusal ? error.reason : explainSystemError(error);
      if (error instanceof Conflict) left.keeps(record, [error.note]);
      else if (reason) left.add(record, () => `it could not be written, because ${reason}`);
      else throw error;
    }
  }
  return { undone, leftAlone: [...plan.leftAlone, ...left.notes()] };
}

/** What takes a change back, and the names that are no longer as it left them. */
function invertRecord(
  folder: Folder,
  record: ChangeRecord,
  look: (name: string) => Found,
): { files: FileChange[]; conflicts: string[] } {
  const files: FileChange[] = [];
  const conflicts: string[] = [];
  for (const recorded of record.files) {
    const { after, link } = recorded;
    const found = after ? look(after.name) : "absent";
    if (after && !isVersion(found, after, link)) conflicts.push(after.name);
    else files.push(inverted(rebuild(recorded, "after", typeof found === "object" ? found.bytes : undefined)));
  }
  return { files, conflicts: [...conflicts, ...files.flatMap((file) => findConflict(folder, file, look) ?? [])] };
}

function describe({ call, calls, tool, folder, files }: ChangeRecord, diff: string): CallChange {
  return { call, ...(calls && { calls }), tool, folder, notes: listNames(files), diff };
}

/** The notes that stay as they are. Once one does, so does every earlier change to it. */
class Left {
  private readonly found = new Map<string, LeftAlone>();

  open(record: ChangeRecord): Folder | undefined {
    try {
      return new Folder({ folder: record.folder, encoding: record.encoding });
    } catch (error) {
      if (!(error instanceof HoldfastError)) throw error;
      this.add(record, () => "its notes folder is gone");
      return undefined;
    }
  }

  /** Whether the call must stay, given the names that are not as it left them. */
  keeps(record: ChangeRecord, conflicts: readonly string[]): boolean {
    const cause = conflicts[0] ?? listNames(record.files).find((name) => this.found.has(`${record.folder}/${name}`));
    if (cause === undefined) return false;
    const shared = isTrashed(cause)
      ? "its copy in the trash has changed or gone since"
      : `it was changed together with ${cause}, which has changed since`;
    this.add(record, (name) => (conflicts.includes(name) ? "it has changed since" : shared));
    return true;
  }

  add({ folder, files }: ChangeRecord, reasonFor: (name: string) => string): void {
    for (const name of listNames(files)) {
      const key = `${folder}/${name}`;
      if (!this.found.has(key)) this.found.set(key, { folder, name, reason: reasonFor(name) });
    }
  }

  notes(): LeftAlone[] {
    return [...this.found.values()];
  }
}
