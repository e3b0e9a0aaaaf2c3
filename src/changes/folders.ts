// The folders that come and go with a change, which itself moves only files. So that a private folder stays private,
// a new one takes the old one's mode.

import { chmodSync, mkdirSync } from "node:fs";
import { removeIfEmpty } from "../system/durable.js";
import { attempt } from "../system/error.js";
import { type Change, isMove, listParents } from "./change.js";
import { type Disk, isDirect } from "./tree.js";

const OWNER = 0o700;

/** The mode of each of these folders that is there. */
export function readModes(disk: Disk, paths: readonly string[]): Record<string, number> {
  return Object.fromEntries(
    paths.flatMap((path) => {
      const stats = disk.stat(path);
      return stats?.isDirectory() && stats.mode !== undefined ? [[path, stats.mode & 0o7777]] : [];
    }),
  );
}

/** Makes the folders, outermost first. Only one that replaces another gets more than the umask allows. */
export function makeFolders(disk: Disk, paths: readonly string[], change: Change): void {
  if (paths.length === 0) return;
  const [sources, known, pruned] = [
    findSources(change),
    new Map(Object.entries(change.modes ?? {})),
    new Set(change.prune),
  ];
  for (const path of paths) {
    const source = sources.get(path);
    const mode = known.get(path) ?? (source === undefined ? undefined : readModes(disk, [source])[source]);
    const isNew = mkdirSync(disk.path(path), { recursive: true, mode: mode === undefined ? undefined : mode | OWNER });
    // Some disks have no modes to set.
    if (isNew && mode !== undefined && (known.has(path) || pruned.has(source as string)))
      attempt(() => chmodSync(disk.path(path), mode | OWNER));
  }
}

export function removeEmptyFolders(disk: Disk, paths: readonly string[]): void {
  for (const path of paths.toSorted().reverse()) if (isDirect(disk, path)) removeIfEmpty(disk.path(path));
}

/** For each folder above a moved file, the one that was as far above it before. */
function findSources({ files }: Change): Map<string, string> {
  const sources = new Map<string, string>();
  for (const { before, after } of files.filter(isMove)) {
    const old = listParents(before.path);
    for (const path of listParents(after.path).reverse()) {
      const source = old.pop();
      if (source !== undefined && !sources.has(path)) sources.set(path, source);
    }
  }
  return sources;
}
