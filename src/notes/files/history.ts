import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { sha256 } from "../../system/data.js";
import { remove, removeIfEmpty, rename, syncFolder, writeFileAtomic, writeSynced } from "../../system/durable.js";
import { attempt, errorCode, HoldfastError } from "../../system/error.js";
import { makePrivateFolder, userFolder } from "../../system/home.js";
import { isObject } from "../../system/json.js";
import { listFolder } from "../../system/paths.js";
import { LIMITS } from "../limits.js";
import { isTrashed, listNames } from "./change.js";
import {
  type ChangeRecord,
  parseRecord,
  type RecordedFile,
  SHARED_ID_LENGTH,
  serializeRecord,
  splitRecord,
} from "./record.js";

/** The time, the hash of the run, the record's id and, for an undo, the id of the record that it takes back. */
const RECORD_NAME = /^\d{16}-([\da-f]{16})-([\da-f]{12})(?:-([\da-f]{12}))?\.json$/;
const PENDING_NAME = /^pending-([\da-f]{16})\.json$/;
const MOST_EVICTED_RUNS = 1000;

/** The notes that an interrupted change could be neither finished nor taken back in. */
export interface Notice {
  readonly run: string;
  readonly folder: string;
  /** What happened, and what to check. It holds notes' names, which are untrusted text. */
  readonly text: string;
  readonly notes: readonly string[];
  /** The names that stand in the text. */
  readonly moved?: readonly string[];
}

export interface NoteInFolder {
  readonly folder: string;
  readonly name: string;
}

/** A file's way into the trash, or out of it. */
type TrashMove = Pick<RecordedFile, "before" | "after"> & Pick<ChangeRecord, "folder">;

/** The record of changes, one file each. A record is pending while its change is made, and is then the journal. */
export class History {
  readonly path: string;
  /** By the name of a record, which never changes. */
  private readonly trashMoves = new Map<string, TrashMove[]>();
  private bytesSincePrune = Number.POSITIVE_INFINITY;

  constructor(
    home?: string,
    private readonly bounds: { historyBytes: number; historyChanges: number } = LIMITS,
  ) {
    this.path = userFolder("history", home);
  }

  begin(record: ChangeRecord): void {
    const bytes = serializeRecord(record);
    makePrivateFolder(this.path);
    if (this.bytesSincePrune > this.bounds.historyBytes / 32) this.prune();
    this.bytesSincePrune += Math.max(bytes.length, this.bounds.historyBytes / this.bounds.historyChanges);
    writeSynced(this.pendingPath(hashKey(record.folder)), bytes, { mode: 0o600 });
    syncFolder(this.path);
  }

  finish(record: ChangeRecord): void {
    rename(this.pendingPath(hashKey(record.folder)), this.recordPath(record));
    syncFolder(this.path);
  }

  /** Stores the record of a change that was settled, which may name other places than the pending one. */
  keep(record: ChangeRecord): void {
    writePrivately(this.recordPath(record), serializeRecord(record));
  }

  /** `key` is the `hashKey` of the folder, as it was named when the change began. */
  hasPending(key: string): boolean {
    return existsSync(this.pendingPath(key));
  }

  /** The change that a killed process left. One whose record is cut short never touched the folder. */
  pending(key: string): ChangeRecord | undefined {
    return readRecord(this.pendingPath(key));
  }

  /** By key. A record that is cut short, or still being written, names no folder and is left out. */
  allPending(): Map<string, ChangeRecord> {
    const entries = listFolder(this.path).flatMap((name) => {
      const key = PENDING_NAME.exec(name)?.[1];
      const record = key && this.pending(key);
      return record ? [[key, record] as const] : [];
    });
    return new Map(entries);
  }

  dropPending(key: string): void {
    if (this.hasPending(key)) remove(this.pendingPath(key));
  }

  /** Sets aside the journal of a folder that is gone, until that folder's marker asks for it. */
  park(key: string): void {
    rename(this.pendingPath(key), this.parkedPath(key));
  }

  parked(key: string): ChangeRecord | undefined {
    return readRecord(this.parkedPath(key));
  }

  dropParked(key: string): void {
    remove(this.parkedPath(key));
  }

  /** A run's changes, oldest first. */
  of(run: string): ChangeRecord[] {
    return (this.byRun().get(hashKey(run)) ?? []).flatMap((path) => {
      const record = readRecord(path);
      if (!record) throw new HoldfastError(`The history file ${path} is damaged. Remove it to go on without it.`);
      return splitRecord(record);
    });
  }

  /** The last change of each run, newest first. */
  *latest(): Generator<ChangeRecord> {
    for (const paths of [...this.byRun().values()].reverse()) {
      const record = readRecord(paths.at(-1) ?? "");
      if (record) yield record;
    }
  }

  /** The ids of the records that an undo has taken back, and that no later undo has brought back. */
  undone(): Set<string> {
    const undone = new Set<string>();
    for (const name of listFolder(this.path).reverse()) {
      const [, , id = "", undoes] = RECORD_NAME.exec(name) ?? [];
      if (undoes && !undone.has(id)) undone.add(undoes);
    }
    return undone;
  }

  /**
   * The files that changes have put in a folder's trash and not taken out again: the hash of each, by its name in NFC.
   * The changes of a folder that is gone count too, since this may be that folder under a new name.
   */
  listTrashed(root: string): Map<string, string> {
    const trashed = new Map<string, string>();
    for (const name of listFolder(this.path).filter((other) => RECORD_NAME.test(other))) {
      if (!this.trashMoves.has(name)) this.trashMoves.set(name, readTrashMoves(join(this.path, name)));
      for (const { folder, before, after } of this.trashMoves.get(name) ?? []) {
        if (folder !== root && existsSync(folder)) continue;
        if (before) trashed.delete(before.name.normalize());
        if (after && isTrashed(after.name)) trashed.set(after.name.normalize(), after.sha256);
      }
    }
    return trashed;
  }

  /** The run whose change has this id. */
  findRun(id: string): string | undefined {
    const name = listFolder(this.path).find((other) =>
      RECORD_NAME.exec(other)?.[2]?.startsWith(id.slice(0, SHARED_ID_LENGTH)),
    );
    return name && readRecord(join(this.path, name))?.run;
  }

  /** The notes that a run changed in records which have since been removed to make room. */
  evicted(run: string): NoteInFolder[] {
    return readEvicted(this.evictedPath(hashKey(run)));
  }

  addNotice(id: string, notice: Notice): void {
    writePrivately(join(this.path, "notices", `${id}.json`), JSON.stringify({ format: 1, ...notice }));
  }

  /** The notices that the user has yet to dismiss, by the id of their change. */
  notices(): Map<string, Notice> {
    const folder = join(this.path, "notices");
    const entries = listFolder(folder).flatMap((name) => {
      const json = name.endsWith(".json") && readJson(join(folder, name));
      return isObject(json) && Array.isArray(json.notes)
        ? [[name.slice(0, -5), json as unknown as Notice] as const]
        : [];
    });
    return new Map(entries);
  }

  dismissNotice(id: string): void {
    remove(join(this.path, "notices", `${id}.json`));
    removeIfEmpty(join(this.path, "notices"));
  }

  /** The records of each run, the runs in the order of their last change. */
  private byRun(): Map<string, string[]> {
    const runs = new Map<string, string[]>();
    for (const name of listFolder(this.path)) {
      const run = RECORD_NAME.exec(name)?.[1];
      if (!run) continue;
      const paths = runs.get(run) ?? [];
      paths.push(join(this.path, name));
      runs.delete(run);
      runs.set(run, paths);
    }
    return runs;
  }

  /** Old runs go whole, so that none is half undone; only a newest run that alone passes the bounds is cut. */
  prune(): void {
    this.bytesSincePrune = 0;
    let bytes = 0;
    let count = 0;
    for (const [age, [run, paths]] of [...this.byRun()].reverse().entries()) {
      const over = paths.reverse().filter((path) => {
        bytes += statSync(path, { throwIfNoEntry: false })?.size ?? 0;
        return ++count > this.bounds.historyChanges || bytes > this.bounds.historyBytes;
      });
      if (over.length > 0) this.evict(run, age > 0 ? paths : over);
    }
    const evicted = listFolder(join(this.path, "evicted")).map((name) => join(this.path, "evicted", name));
    if (evicted.length <= MOST_EVICTED_RUNS) return;
    const dated = evicted.map((path) => ({ path, time: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }));
    for (const { path } of dated.sort((a, b) => b.time - a.time).slice(MOST_EVICTED_RUNS)) remove(path);
  }

  /** The names of the notes outlive the records, so that an undo can say what it cannot reach. */
  private evict(runKey: string, paths: readonly string[]): void {
    const lost = paths.flatMap((path) => {
      const json = readJson(path);
      const { folder = "", files } = (isObject(json) ? json : {}) as Partial<ChangeRecord>;
      return listNames(Array.isArray(files) ? files.filter(Boolean) : []).map((name) => ({ folder, name }));
    });
    const all = [...readEvicted(this.evictedPath(runKey)), ...lost];
    const notes = [...new Map(all.map((note) => [`${note.folder}/${note.name}`, note])).values()];
    writePrivately(this.evictedPath(runKey), JSON.stringify({ format: 1, notes }));
    for (const path of paths) remove(path);
  }

  private recordPath({ time, run, id, undoes }: ChangeRecord): string {
    const order = String(Math.round(time * 1000)).padStart(16, "0");
    return join(this.path, `${[order, hashKey(run), id, undoes].filter(Boolean).join("-")}.json`);
  }

  private pendingPath(key: string): string {
    return join(this.path, `pending-${key}.json`);
  }

  private parkedPath(key: string): string {
    return join(this.path, `parked-${key}.json`);
  }

  private evictedPath(runKey: string): string {
    return join(this.path, "evicted", `${runKey}.json`);
  }
}

/** Stands for a folder or a run in a file's name. */
export function hashKey(text: string): string {
  return sha256(text).slice(0, 16);
}

function writePrivately(path: string, content: string | Buffer): void {
  makePrivateFolder(dirname(path));
  writeFileAtomic(path, content, 0o600);
}

function readRecord(path: string): ChangeRecord | undefined {
  return parseRecord(readJson(path), path);
}

function readTrashMoves(path: string): TrashMove[] {
  const record = attempt(() => readFileSync(path))?.includes('".trash/') ? readRecord(path) : undefined;
  if (!record) return [];
  return record.files
    .filter(({ before, after }) => [before, after].some((side) => side && isTrashed(side.name)))
    .map(({ before, after }) => ({ folder: record.folder, before, after }));
}

function readEvicted(path: string): NoteInFolder[] {
  const json = readJson(path);
  return isObject(json) && Array.isArray(json.notes) ? (json.notes as unknown as NoteInFolder[]) : [];
}

function readJson(path: string): unknown {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch (error) {
    if (error instanceof SyntaxError || errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR")
      return undefined;
    throw error;
  }
}
