// How far an interrupted change got, read from the files themselves.

import { posix } from "node:path";
import { tryListEntries } from "../system/paths.js";
import {
  changesMode,
  contentOf,
  type Entry,
  type FileChange,
  isMove,
  listParents,
  listPaths,
  mapPaths,
} from "./change.js";
import type { Journal } from "./journal.js";
import type { ChangeRecord, RecordedFile } from "./record.js";
import { hasContent, isVersion, loadFile, readSplices, type Side } from "./stored.js";
import { type Disk, exists, findEntry, isRespelling } from "./tree.js";
import { isTorn } from "./write.js";

export type FileState =
  /** It holds nothing but what the change knows. `between` is a torn write, or a move that is half made. */
  | { readonly kind: "ours"; readonly side: Side | "between"; readonly now?: Entry; readonly change: FileChange }
  /** Somebody has edited or moved it. `mayBeTorn` is set if that happened to the file that was being written. */
  | { readonly kind: "edited"; readonly side: Side; readonly mayBeTorn: boolean };

type Sighting =
  (FileState & { kind: "ours" }) | { readonly kind: "edited"; readonly side?: Side; readonly now?: Entry };

/** For each of the journal's first `count` files. Those that have changed are always the first ones. */
export function readFileStates(disk: Disk, { record, backups }: Journal, count = record.files.length): FileState[] {
  const files = record.files.slice(0, count);
  const retaken = new Set(
    files.flatMap(({ before, after }) => (after && after.path !== before?.path ? after.path : [])),
  );
  const occupied = new Set<string>();
  const sightings = files.map((file, index) => {
    const sighting = findFile(disk, file, { backup: backups[index], retaken, occupied });
    if (sighting.now) occupied.add(sighting.now.path);
    return sighting;
  });
  const lastChanged = sightings.findLastIndex(({ side }) => side === "after" || side === "between");
  const firstUnchanged = sightings.findIndex(({ side }) => side === "before" || side === "between");
  return sightings.map((sighting, index) => {
    if (sighting.kind === "ours") return sighting;
    const isLater = firstUnchanged >= 0 && index > firstUnchanged;
    const side = sighting.side ?? (index < lastChanged ? "after" : isLater ? "before" : undefined);
    if (side) return { kind: "edited", side, mayBeTorn: false };
    const file = files[index] as RecordedFile;
    const hasChanged = sighting.now !== undefined && !isMove(file) && holdsChange(contentOf(sighting.now), file);
    return { kind: "edited", side: hasChanged ? "after" : "before", mayBeTorn: true };
  });
}

interface Search {
  readonly backup: Buffer | undefined;
  /** The paths that files of the change move to, and those at which an earlier file was found. */
  readonly retaken: ReadonlySet<string>;
  readonly occupied: ReadonlySet<string>;
}

function findFile(disk: Disk, file: RecordedFile, { backup, retaken, occupied }: Search): Sighting {
  const { before, after } = file;
  if (file.folder) return findFolder(disk, file);
  const paths = listPaths([file]).filter((path) => !occupied.has(path));
  const seen = paths.flatMap((path) => {
    const found = findEntry(disk, path, hasContent(file));
    if (found === "absent" || paths.some((other) => isRespelling(disk, path, other))) return [];
    const now = found === "other" ? undefined : found;
    return { path, now, ...(now && recognise(now, file, backup)) };
  });
  // At a path that this file has left, a later one may stand.
  const own = seen.filter(
    ({ path, change }) => !(path === before?.path && retaken.has(path) && (seen.length > 1 || !change)),
  );
  const [only, other] = own;
  if (other)
    return { kind: "edited", side: own.find(({ change }) => change)?.path === after?.path ? "after" : "before" };
  if (!only) {
    if (!before || !after) {
      const side = before ? "after" : "before";
      return { kind: "ours", side, change: loadFile(file, side) };
    }
    // A link is rewritten by removing it first.
    return file.link && backup
      ? { kind: "ours", side: "between", change: loadFile(file, "before", backup) }
      : { kind: "edited" };
  }
  const { path, now, change, versions = [] } = only;
  if (!change) return { kind: "edited", now, side: isMove(file) && path === after?.path ? "after" : undefined };
  // Bytes are written before the mode is set.
  const mode = changesMode(file) || (!before && after?.mode !== undefined) ? disk.stat(path)?.mode : undefined;
  const side = versions.find((one) => file[one]?.path === path && !changesMode({ before: { mode }, after: file[one] }));
  const { stored } = before?.stored ? before : (after ?? {});
  return { kind: "ours", side: side ?? "between", now: now && { ...now, mode, stored }, change };
}

function findFolder(disk: Disk, file: RecordedFile): Sighting {
  const change = loadFile(file, "before");
  const entry = (change.before ?? change.after) as Entry;
  const isThere = exists(disk, entry.path);
  return {
    kind: "ours",
    side: isThere === (entry === change.after) ? "after" : "before",
    now: isThere ? entry : undefined,
    change,
  };
}

/** Both versions of the file, and those of them that the entry holds: none if it is torn. */
function recognise(
  now: Entry,
  file: RecordedFile,
  backup: Buffer | undefined,
): { change: FileChange; versions: Side[] } | undefined {
  const versions = (["before", "after"] as const).filter((side) => isVersion(now, file, side));
  if (versions[0]) return { change: loadFile(file, versions[0], now.content), versions };
  const change = loadVersions(file, backup);
  return change && now.kind === "file" && isTorn(contentOf(now), change) ? { change, versions } : undefined;
}

/** Both versions of a file that is written, from the journal alone. */
export function loadVersions(file: RecordedFile, backup: Buffer | undefined): FileChange | undefined {
  return backup || (!file.before && hasContent(file)) ? loadFile(file, "before", backup) : undefined;
}

/** Whether an edited file shows the change: it has all that is inserted, and nothing that is only removed. */
function holdsChange(content: Buffer, file: RecordedFile): boolean {
  return readSplices(file).every(({ removed, inserted }) =>
    inserted.length > 0 ? content.includes(inserted) : !content.includes(removed),
  );
}

/** The record with the paths that its files have now, if folders on their way were renamed. */
export function followRenames(disk: Disk, { record, folders }: Journal): ChangeRecord {
  const missing = new Map(folders.filter(([path]) => !exists(disk, path)).map(([path, inode]) => [inode, path]));
  const renamed = new Map<string, string>();
  for (const path of missing.size > 0 ? listFolders(disk) : []) {
    const old = missing.get(disk.stat(path)?.ino ?? -1);
    if (old !== undefined) renamed.set(old, path);
  }
  const follow = (path: string): string => {
    const parent = listParents(path).findLast((one) => renamed.has(one));
    return parent === undefined ? path : renamed.get(parent) + path.slice(parent.length);
  };
  const files = record.files.map((file) => mapPaths(file, follow));
  return { ...record, folder: disk.root, made: record.made.map(follow), files };
}

/** Every folder that has no dot at the start of its name. */
export function listFolders(disk: Disk, parent = ""): string[] {
  return tryListEntries(disk.path(parent))
    .filter((entry) => entry.isDirectory() && !entry.name.startsWith("."))
    .flatMap(({ name }) => [posix.join(parent, name), ...listFolders(disk, posix.join(parent, name))]);
}
