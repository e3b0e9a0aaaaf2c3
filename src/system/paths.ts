import { type Dirent, existsSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import { attempt, errorCode, errorMessage, HoldfastError } from "./error.js";

/** What is at a path that the user gave; undefined if it leads nowhere, for whatever reason. */
export function tryStat(path: string): Stats | undefined {
  return attempt(() => statSync(path));
}

/** A folder's entries; none if it cannot be listed. */
export function tryListEntries(folder: string): Dirent[] {
  return attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** A file as UTF-8; empty if it cannot be read. */
export function tryReadText(file: string): string {
  return attempt(() => readFileSync(file, "utf8")) ?? "";
}

/** Whether the path is the folder or lies in it. Links are not followed. */
export function isInside(path: string, folder: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** Whether the two are one folder, or one holds the other, once their links are followed. */
export function overlaps(one: string, other: string): boolean {
  const [first, second] = [realPath(one), realPath(other)];
  return isInside(first, second) || isInside(second, first);
}

/** The path with its links followed, as far as it exists. */
export function realPath(path: string): string {
  // To ask first costs less than the error for a path that is not there.
  const real = existsSync(path) ? attempt(() => realpathSync.native(path)) : undefined;
  return real ?? (dirname(path) === path ? path : join(realPath(dirname(path)), basename(path)));
}

/** The files under a folder, sorted. No link is followed, which Node's own recursive listing does in some versions. */
export function listFiles(folder: string): string[] {
  const paths = readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? listFiles(path) : entry.isFile() ? [path] : [];
  });
  return paths.sort();
}

/** The names in one of Holdfast's own folders, sorted. None if it has not been made yet. */
export function listFolder(folder: string): string[] {
  try {
    return existsSync(folder) ? readdirSync(folder).sort() : [];
  } catch (error) {
    if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") return [];
    throw new HoldfastError(`Cannot read the folder ${folder}: ${errorMessage(error)}. Check its mode.`);
  }
}

/** The path with `/` between its parts, on Windows too. */
export function slashed(path: string): string {
  return path.replaceAll(sep, "/");
}

/** Stays the same when a folder is renamed or moved on its disk. Undefined if there is none. */
export function identifyFolder(path: string): string | undefined {
  const stats = tryStat(path);
  return stats && `${stats.ino}-${stats.birthtimeMs}`;
}
