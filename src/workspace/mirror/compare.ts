// The change between two versions of a folder, found from the files alone.

import { posix } from "node:path";
import { type Change, type Entry, type FileChange, listParents, withoutSameMode } from "../../changes/change.js";
import { MAX_FILE_BYTES, TOO_LARGE } from "../../changes/tree.js";
import type { Listing, Stamp } from "./listing.js";

/** A folder at one time. */
export interface Snapshot {
  readonly listing: Listing;
  /** A file's bytes, a database's image or the path that a link holds. */
  read(name: string): Buffer;
}

export interface Difference extends Pick<Change, "files"> {
  readonly prune: readonly string[];
  /** Those of the new folders that are more private than a folder usually is. */
  readonly modes: Readonly<Record<string, number>>;
  /** What has changed in a way that a `FileChange` cannot hold, with the reason. */
  readonly beyond: ReadonlyMap<string, string>;
}

/** A removed file is kept whatever it holds, so its bytes are read only to be shown. */
const SHOWN_BYTES = { each: 2 ** 20, all: 64 * 2 ** 20 };
export const MAX_CHANGE_BYTES = 256 * 2 ** 20;

/** `names` are those that may differ. Of a file that is too large to read, the size and the time decide. */
export function compare(old: Snapshot, now: Snapshot, names: readonly string[]): Difference {
  const [before, after] = [old.listing.stamps, now.listing.stamps];
  const [files, beyond] = [[] as FileChange[], new Map<string, string>()];
  const gone = names.filter((name) => !after.has(name));
  const byInode = new Map(gone.map((name) => [before.get(name)?.ino, name]));
  const moved = new Set<string>();
  const room = { written: MAX_CHANGE_BYTES, shown: SHOWN_BYTES.all };
  const toEntry = (snapshot: Snapshot, path: string, withContent = true): Entry => {
    const { kind, mode } = snapshot.listing.stamps.get(path) as Stamp;
    return {
      path,
      kind,
      mode: kind === "file" ? mode : undefined,
      content: withContent ? snapshot.read(path) : undefined,
    };
  };
  const isSame = (from: string, to: string): boolean => {
    const [a, b] = [before.get(from), after.get(to)] as [Stamp, Stamp];
    if (a.kind !== b.kind || a.mode !== b.mode) return false;
    if (Math.max(a.size, b.size) <= MAX_FILE_BYTES) return old.read(from).equals(now.read(to));
    return a.size === b.size && a.mtimeMs === b.mtimeMs;
  };

  for (const name of names) {
    const [was, is] = [before.get(name), after.get(name)];
    if (!is || (is.kind === "folder" && !was)) continue;
    const source = was ? name : byInode.get(is.ino);
    if (was && was.kind !== is.kind) beyond.set(name, `a ${is.kind} has taken the place of a ${was.kind}`);
    else if (source !== undefined && !moved.has(source) && isSame(source, name)) {
      if (was) continue;
      moved.add(source);
      files.push({ before: toEntry(old, source, is.kind === "link"), after: toEntry(now, name, is.kind === "link") });
    } else if (Math.max(is.size, was?.size ?? 0) > MAX_FILE_BYTES) beyond.set(name, TOO_LARGE);
    else if (is.size > room.written) beyond.set(name, `the call wrote over ${MAX_CHANGE_BYTES / 2 ** 20} MB`);
    else {
      room.written -= is.size;
      files.push({ before: was && toEntry(old, name), after: toEntry(now, name) });
    }
  }
  for (const name of gone) {
    const { kind, size } = before.get(name) as Stamp;
    if (kind === "folder" || moved.has(name)) continue;
    const isShown = kind === "link" || size <= Math.min(SHOWN_BYTES.each, room.shown);
    if (isShown) room.shown -= size;
    files.push({ before: toEntry(old, name, isShown) });
  }
  const made = names.filter((name) => !before.has(name) && after.has(name));
  const toFolder = (path: string): Entry => ({ path, kind: "folder" });
  const usual = 0o777 & ~process.umask();
  const modes = new Map(
    made.flatMap((name) => {
      const { kind, mode = usual } = after.get(name) as Stamp;
      return kind === "folder" && (mode & usual) !== usual ? [[name, mode & usual]] : [];
    }),
  );
  return {
    modes: Object.fromEntries(modes),
    files: [
      ...files.map(withoutSameMode),
      ...listEmptyFolders(made, now.listing).map((path) => ({ after: { ...toFolder(path), mode: modes.get(path) } })),
      ...listEmptyFolders(gone, old.listing).map((path) => ({
        before: { ...toFolder(path), mode: before.get(path)?.mode },
      })),
    ],
    prune: gone.filter((name) => before.get(name)?.kind === "folder"),
    beyond,
  };
}

/** The others come and go with what they hold. */
function listEmptyFolders(names: readonly string[], { stamps }: Listing): string[] {
  const parents = new Set(names.map((name) => posix.dirname(name)));
  return names.filter((name) => stamps.get(name)?.kind === "folder" && !parents.has(name));
}

/** The first of these folders that holds something which is left out of the listing. */
export function findHolderOfHidden(folders: readonly string[], { leftOut }: Listing): string | undefined {
  const holders = new Set(folders.length > 0 ? [...leftOut.keys()].flatMap(listParents) : []);
  return folders.find((folder) => holders.has(folder));
}
