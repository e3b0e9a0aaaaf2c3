import { HoldfastError } from "../system/error.js";
import { conflictOf, type FileChange, type Found, inverted, isTrashed, lookAt, namesIn } from "./files/change.js";
import { Conflict, commit, recover } from "./files/commit.js";
import { formatDiff } from "./files/diff.js";
import { Folder } from "./files/folder.js";
import { type ChangeRecord, History } from "./files/history.js";
import { withLock } from "./files/lock.js";
import { causeOf, Refusal } from "./refusal.js";

/** What one call did to the notes or, in a plan, what taking it back would do. */
export interface CallChange {
  /** The call's id from its `_meta`, if it had one. */
  readonly call?: string;
  /** A notes tool, or `undo`. */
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
}

export interface UndoResult {
  readonly undone: readonly CallChange[];
  /** Those of the plan, and any that changed after it was made. */
  readonly leftAlone: readonly LeftAlone[];
}

/** What each call of a run changed, oldest first. */
export function listChanges(run: string, home?: string): CallChange[] {
  return new History(home).of(run).map((record) => described(record, record.files));
}

/** The runs that changed notes, newest first. A client that names no run gets one for each server process. */
export function* recordedRuns(home?: string): Generator<{ run: string; time: number; folder: string }> {
  for (const { run, time, folder } of new History(home).latest()) yield { run, time, folder };
}

/** Works out how to take a run back, and changes nothing. Each call is taken back whole, or left whole. */
export function planUndo(run: string, home?: string): UndoPlan {
  const changes: UndoPlan["changes"][number][] = [];
  const left = new Left();
  // What the folders would hold, once the later calls are taken back.
  const planned = new Map<string, Found>();
  for (const record of new History(home).of(run).reverse()) {
    const files = record.files.map(inverted);
    const folder = left.open(record);
    if (!folder) continue;
    const look = (name: string): Found => planned.get(folder.path(name)) ?? lookAt(folder, name);
    const conflicts = files.flatMap((file) => conflictOf(folder, file, look) ?? []);
    if (left.keeps(record, conflicts)) continue;
    for (const { before, after, link = false } of files) {
      if (before) planned.set(folder.path(before.name), "absent");
      if (after) planned.set(folder.path(after.name), { bytes: after.bytes, link });
    }
    changes.push({ ...described(record, files), record });
  }
  return { run, home, changes, leftAlone: left.notes() };
}

/** Carries out a plan, and records it as the run `newRunId`, which can be undone in turn. */
export async function applyUndo(plan: UndoPlan, newRunId: string): Promise<UndoResult> {
  const history = new History(plan.home);
  const undone: CallChange[] = [];
  const left = new Left();
  for (const { record, ...change } of plan.changes) {
    const folder = left.open(record);
    if (!folder || left.keeps(record, [])) continue;
    const origin = { run: newRunId, call: String(undone.length + 1), tool: "undo" };
    try {
      await withLock(folder, () => {
        recover(folder, history);
        commit(folder, history, { files: record.files.map(inverted), prune: record.made }, origin);
      });
      undone.push(change);
    } catch (error) {
      const cause = error instanceof Refusal ? error.message.replace(/\. [^.]*\.$/, "") : causeOf(error);
      if (error instanceof Conflict) left.keeps(record, [error.note]);
      else if (cause) left.add(record, () => `it could not be written (${cause})`);
      else throw error;
    }
  }
  return { undone, leftAlone: [...plan.leftAlone, ...left.notes()] };
}

function described({ call, tool, folder }: ChangeRecord, files: readonly FileChange[]): CallChange {
  return { call, tool, folder, notes: namesIn(files), diff: formatDiff(files) };
}

/** The notes that stay as they are. Once one does, so does every earlier change to it. */
class Left {
  private readonly found = new Map<string, LeftAlone>();

  open(record: ChangeRecord): Folder | undefined {
    try {
      return new Folder({ folder: record.folder });
    } catch (error) {
      if (!(error instanceof HoldfastError)) throw error;
      this.add(record, () => "its notes folder is gone");
      return undefined;
    }
  }

  /** Whether the call must stay, given the names that are not as it left them. */
  keeps(record: ChangeRecord, conflicts: readonly string[]): boolean {
    const cause = conflicts[0] ?? namesIn(record.files).find((name) => this.found.has(`${record.folder}/${name}`));
    if (cause === undefined) return false;
    const shared = isTrashed(cause)
      ? "its copy in the trash has changed or gone since"
      : `it was changed together with ${cause}, which has changed since`;
    this.add(record, (name) => (conflicts.includes(name) ? "it has changed since" : shared));
    return true;
  }

  add({ folder, files }: ChangeRecord, reasonFor: (name: string) => string): void {
    for (const name of namesIn(files)) {
      const key = `${folder}/${name}`;
      if (!this.found.has(key)) this.found.set(key, { folder, name, reason: reasonFor(name) });
    }
  }

  notes(): LeftAlone[] {
    return [...this.found.values()];
  }
}
