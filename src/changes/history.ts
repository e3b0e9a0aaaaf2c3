import { existsSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join, relative } from "node:path";
import { groupBy, sha256 } from "../system/data.js";
import { remove, rename, syncFolder, writePrivately, writeSynced } from "../system/durable.js";
import { attempt, HoldfastError } from "../system/error.js";
import { makePrivateFolder, userFolder } from "../system/home.js";
import { isInside, listFolder, slashed, tryStat } from "../system/paths.js";
import { isTrashed, listNames } from "./change.js";
import { DeletedFiles } from "./deleted.js";
import { EvictedNames, type FileInFolder } from "./evicted.js";
import { type Journal, readJournal, serializeBackups, serializeRecord } from "./journal.js";
import { Notices } from "./notices.js";
import { type ChangeRecord, HISTORY_FORMAT, listParts, type RecordedFile } from "./record.js";

/** Its place in the order, the hash of the run, the record's id and, for an undo, the id of the record that it takes back. */
const RECORD_NAME = /^(\d{16})-([\da-f]{16})-([\da-f]{12})(?:-([\da-f]{12}))?\.json$/;
const PENDING_NAME = /^pending-([\da-f]{16})\.json$/;
/** An undo of format 2 names one item of a review: by this much of the review's id, and the item's number. */
const ID_PREFIX = 8;
const BOUNDS = { bytes: 512 * 2 ** 20, changes: 20_000 };

/** What a record's name tells. */
interface Listed {
  readonly path: string;
  readonly order: number;
  readonly runKey: string;
  readonly id: string;
  readonly undoes?: string;
}

/** A file's way into the trash, or out of it. */
type TrashMove = Pick<RecordedFile, "before" | "after"> & Pick<ChangeRecord, "folder">;

/** The record of changes, one file each. While a change is made, that file is its journal. */
export class History {
  readonly path: string;
  readonly notices: Notices;
  readonly deleted: DeletedFiles;
  readonly #evicted: EvictedNames;
  /** By the path of a record, which never changes. */
  readonly #trashMoves = new Map<string, TrashMove[]>();
  #bytesSinceEviction = Number.POSITIVE_INFINITY;
  /** The newest record's place, which holds for as long as the folder's change time does. */
  #newest = { order: 0, changed: Number.NaN };
  #recordBytes = 0;

  constructor(
    home?: string,
    private readonly bounds = BOUNDS,
  ) {
    this.path = userFolder("history", home);
    this.notices = new Notices(this.path);
    this.deleted = new DeletedFiles(join(this.path, "deleted"));
    this.#evicted = new EvictedNames(join(this.path, "evicted"));
  }

  begin(journal: Journal): void {
    const line = serializeRecord(journal.record);
    makePrivateFolder(this.path);
    this.#makeRoom(line.length);
    this.#recordBytes = line.length;
    this.#findNewest();
    writeSynced(this.#pendingPath(hashKey(journal.record.folder)), [line, serializeBackups(journal)], { mode: 0o600 });
    syncFolder(this.path);
  }

  /** Turns the journal that `begin` has just written into a record. */
  finish({ record }: Journal): void {
    const pending = this.#pendingPath(hashKey(record.folder));
    truncateSync(pending, this.#recordBytes);
    rename(pending, this.#nameNext(record));
    syncFolder(this.path);
    this.#newest.changed = statSync(this.path).ctimeMs;
  }

  /** Stores the record of a change that was observed or recovered, once however often that is begun. */
  keep(record: ChangeRecord): void {
    const line = serializeRecord({ ...record, format: HISTORY_FORMAT });
    if (record.observed) this.#makeRoom(line.length);
    this.#findNewest();
    const earlier = this.#list().find(({ id }) => id === record.id);
    if (!earlier) writePrivately(this.#nameNext(record), line);
  }

  /** `key` is the `hashKey` of the folder, as it was named when the change began. */
  hasPending(key: string): boolean {
    return existsSync(this.#pendingPath(key));
  }

  /** The change that a killed process left. One whose record is cut short never touched the folder. */
  pending(key: string): Journal | undefined {
    return readJournal(this.#pendingPath(key));
  }

  /** By key. A record that is cut short, or still being written, names no folder and is left out. */
  allPending(): Map<string, ChangeRecord> {
    const entries = listFolder(this.path).flatMap((name) => {
      const key = PENDING_NAME.exec(name)?.[1];
      const record = key && this.pending(key)?.record;
      return record ? [[key, record] as const] : [];
    });
    return new Map(entries);
  }

  dropPending(key: string): void {
    if (this.hasPending(key)) remove(this.#pendingPath(key));
  }

  /** Sets aside the journal of a folder that is gone, until that folder's marker asks for it. */
  park(key: string): void {
    rename(this.#pendingPath(key), this.#parkedPath(key));
  }

  parked(key: string): Journal | undefined {
    return readJournal(this.#parkedPath(key));
  }

  dropParked(key: string): void {
    remove(this.#parkedPath(key));
  }

  /** A run's changes, oldest first. */
  of(run: string): ChangeRecord[] {
    const key = hashKey(run);
    return this.#list()
      .filter(({ runKey }) => runKey === key)
      .map(readRecord);
  }

  /** The last change of each run, newest first. */
  *latest(): Generator<ChangeRecord> {
    for (const [newest] of this.#listRuns()) {
      const record = newest && readJournal(newest.path)?.record;
      if (record) yield record;
    }
  }

  /** The files of these records that an undo has taken back, and that no later undo has brought back. */
  findUndone(records: readonly ChangeRecord[]): Set<RecordedFile> {
    const undos = groupBy(this.#list(), ({ undoes }) => undoes?.slice(0, ID_PREFIX));
    const listUndone = (record: ChangeRecord): RecordedFile[] =>
      (undos.get(record.id.slice(0, ID_PREFIX)) ?? []).map(readRecord).flatMap((undo) => {
        const item = undo.undoes === record.id ? undefined : Number.parseInt(undo.undoes?.slice(ID_PREFIX) ?? "", 16);
        const taken =
          undo.places?.map((place) => record.files[place]) ?? (listParts(record)[item ?? -1] ?? record).files;
        const redone = new Set(listUndone(undo));
        return taken.filter((file, index): file is RecordedFile => !!file && !redone.has(undo.files[index] ?? file));
      });
    return new Set(records.flatMap(listUndone));
  }

  /** The run whose change has this id. */
  findRun(id: string): string | undefined {
    const listed = this.#list().find((other) => other.id.startsWith(id.slice(0, ID_PREFIX)));
    return listed && readRecord(listed).run;
  }

  /**
   * The files that changes have put in a folder's trash and not taken out again: the hash of each, by its path in NFC.
   * The changes of a folder that is gone count too, since this may be that folder under a new name.
   */
  listTrashed(root: string): Map<string, string | undefined> {
    const trashed = new Map<string, string | undefined>();
    for (const { path } of this.#list()) {
      if (!this.#trashMoves.has(path)) this.#trashMoves.set(path, readTrashMoves(path));
      for (const { folder, before, after } of this.#trashMoves.get(path) ?? []) {
        if (!isInside(root, folder) && existsSync(folder)) continue;
        const fromRoot = (name: string): string =>
          (isInside(root, folder) ? slashed(relative(root, join(folder, name))) : name).normalize();
        if (before) trashed.delete(fromRoot(before.path));
        if (after && fromRoot(after.path).startsWith(".trash/")) trashed.set(fromRoot(after.path), after.sha256);
      }
    }
    return trashed;
  }

  /** The files that a run changed in records which have since been removed to make room. */
  listEvicted(run: string): FileInFolder[] {
    return this.#evicted.list(hashKey(run));
  }

  /**
   * Keeps the history in its bounds. Old runs go whole; only a newest run that alone passes them is cut. A run whose
   * deleted files are in the store stays, or nothing could bring them back.
   */
  evictOldest(): void {
    this.#bytesSinceEviction = 0;
    let [bytes, count] = [0, 0];
    for (const [age, records] of this.#listRuns().entries()) {
      if (this.deleted.holdsRun(records[0]?.runKey ?? "")) continue;
      const over = records.filter(({ path }) => {
        bytes += tryStat(path)?.size ?? 0;
        return ++count > this.bounds.changes || bytes > this.bounds.bytes;
      });
      if (over.length > 0) this.#evict(age > 0 ? records : over);
    }
    this.#evicted.dropOldest();
  }

  /** Forgets the runs whose last change was made before a time, with all that is kept of their text. Gives their ids. */
  prune(before: number, keep: ReadonlySet<string>): string[] {
    const kept = new Set([...keep].map(hashKey));
    const removed = this.#listRuns().flatMap((records) => {
      const { path, runKey } = records[0] as Listed;
      const { run = [], time = tryStat(path)?.mtimeMs ?? 0 } = readJournal(path)?.record ?? {};
      if (time >= before || kept.has(runKey)) return [];
      for (const record of records) remove(record.path);
      return run;
    });
    this.#evicted.prune(before);
    this.notices.prune(before);
    const known = new Set([
      ...this.#list().map(({ runKey }) => runKey),
      ...[...this.allPending().values()].map(({ run }) => hashKey(run)),
    ]);
    this.deleted.prune(before, (runKey) => known.has(runKey));
    return removed;
  }

  /** Oldest first. */
  #list(): Listed[] {
    return listFolder(this.path).flatMap((name) => {
      const [, order, runKey = "", id = "", undoes] = RECORD_NAME.exec(name) ?? [];
      return order ? { path: join(this.path, name), order: Number(order), runKey, id, undoes } : [];
    });
  }

  /** The records of each run. Both the runs and their records come newest first. */
  #listRuns(): Listed[][] {
    return [...groupBy(this.#list().reverse(), ({ runKey }) => runKey).values()];
  }

  /** To measure the history is slow, so that is done only each time a share of its bounds has been written. */
  #makeRoom(bytes: number): void {
    if (this.#bytesSinceEviction > this.bounds.bytes / 32) this.evictOldest();
    this.#bytesSinceEviction += Math.max(bytes, this.bounds.bytes / this.bounds.changes);
  }

  #findNewest(): void {
    if (tryStat(this.path)?.ctimeMs !== this.#newest.changed) this.#newest.order = this.#list().at(-1)?.order ?? 0;
  }

  /** A record's place is its time in microseconds, unless the clock has been set back. */
  #nameNext({ time, run, id, undoes }: ChangeRecord): string {
    this.#newest.order = Math.max(Math.round(time * 1000), this.#newest.order + 1);
    const order = String(this.#newest.order).padStart(16, "0");
    return join(this.path, `${[order, hashKey(run), id, undoes].filter(Boolean).join("-")}.json`);
  }

  #evict(records: readonly Listed[]): void {
    const { runKey } = records[0] as Listed;
    const lost = records.flatMap(({ path }) => {
      const { folder = "", files = [] } = attempt(() => readJournal(path))?.record ?? {};
      return listNames(files).map((name) => ({ folder, name }));
    });
    this.#evicted.add(runKey, lost);
    for (const { path } of records) remove(path);
  }

  #pendingPath(key: string): string {
    return join(this.path, `pending-${key}.json`);
  }

  #parkedPath(key: string): string {
    return join(this.path, `parked-${key}.json`);
  }
}

/** Stands for a folder or a run in a file's name. */
export function hashKey(text: string): string {
  return sha256(text).slice(0, 16);
}

function readRecord({ path }: Listed): ChangeRecord {
  const record = readJournal(path)?.record;
  if (!record) throw new HoldfastError(`The history file ${path} is damaged. Remove it to go on without it.`);
  return record;
}

function readTrashMoves(path: string): TrashMove[] {
  const record = attempt(() => readFileSync(path))?.includes(".trash/") ? readJournal(path)?.record : undefined;
  if (!record) return [];
  return record.files
    .filter(({ before, after }) => [before, after].some((side) => side && isTrashed(side.path)))
    .map(({ before, after }) => ({ folder: record.folder, before, after }));
}
