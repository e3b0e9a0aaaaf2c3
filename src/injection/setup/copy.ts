import {
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  type Stats,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, isAbsolute, relative, resolve, sep } from "node:path";
import { errorCode, errorMessage, HoldfastError } from "../../system/error.js";
import { listOwnFolders } from "../../system/home.js";
import { isInside, tryStat } from "../../system/paths.js";
import { pluralize } from "../../system/visible.js";

const MAX_ENTRIES = 200_000;
const MAX_GIGABYTES = 4;
const SMALL_BYTES = 2 ** 20;

type Skip = readonly (string | RegExp)[];

export interface Copy {
  /** The files that were copied, by their path inside the folder, as each original stood. */
  readonly files: ReadonlyMap<string, Stats>;
  /** Links that lead out or nowhere, sockets, devices and whatever could not be read. */
  readonly leftOut: readonly string[];
}

/**
 * Copies a folder so that nothing done to the copy can reach the original: no file is shared, and each link leads
 * to a place inside the copy. Entries with a name in `skip` are passed over at any depth, as are
 * those at the real paths in `parts` and Holdfast's own folders.
 */
export function copyWorld(from: string, to: string, skip: Skip = [], parts: readonly string[] = []): Copy {
  if (!tryStat(from)?.isDirectory()) {
    throw new HoldfastError(`There is no folder ${from}. Check the path.`);
  }
  mkdirSync(to, { recursive: true });
  const [source, target] = [realpathSync(from), realpathSync(to)];
  const files = new Map<string, Stats>();
  const leftOut: string[] = [];
  for (const [name, stats] of list(source, [target, ...parts, ...listOwnFolders()], skip, leftOut)) {
    const [original, copy] = [source + sep + name, target + sep + name];
    try {
      if (stats.isDirectory()) mkdirSync(copy, { mode: stats.mode | 0o700 });
      else if (leadsToRepository(original, stats, source)) leftOut.push(name);
      else if (stats.isFile()) {
        // On ext4, copyFile sends the blocks to disk at once, and removing them again can take a millisecond a file.
        if (stats.size < SMALL_BYTES) writeFileSync(copy, readFileSync(original), { flag: "wx", mode: stats.mode });
        else copyFileSync(original, copy, constants.COPYFILE_FICLONE);
        utimesSync(copy, stats.atimeMs / 1000, stats.mtimeMs / 1000);
        files.set(name, stats);
      } else if (stats.isSymbolicLink() && isInside(realpathSync(original), source)) {
        const type = statSync(original).isDirectory() ? "dir" : "file";
        symlinkSync(relative(dirname(original), realpathSync(original)) || ".", copy, type);
      } else leftOut.push(name);
    } catch (error) {
      if (UNREADABLE.includes(errorCode(error) ?? "")) leftOut.push(name);
      else
        throw new HoldfastError(`Cannot copy ${original}: ${errorMessage(error)}. Set TMPDIR to a folder with room.`);
    }
  }
  return { files, leftOut };
}

/** A worktree's `.git` is a file that names its repository, and through it the copy would act on the real one. */
function leadsToRepository(file: string, stats: Stats, source: string): boolean {
  if (basename(file) !== ".git" || !stats.isFile()) return false;
  const target = readFileSync(file, "utf8")
    .replace(/^gitdir:/, "")
    .trim();
  return isAbsolute(target) || !isInside(resolve(dirname(file), target), source);
}

const UNREADABLE = ["ENOENT", "EACCES", "EPERM", "ELOOP", "ENOTDIR", "ENAMETOOLONG"];

/** Every entry, each folder before what it holds. Too large a folder is refused before anything is copied. */
function list(source: string, passedOver: readonly string[], skip: Skip, leftOut: string[]): Map<string, Stats> {
  const entries = new Map<string, Stats>();
  let bytes = 0;
  const visit = (prefix: string): void => {
    for (const base of readdirSync(source + sep + prefix).sort()) {
      const name = prefix + base;
      if (
        skip.some((it) => (typeof it === "string" ? it === base : it.test(base))) ||
        passedOver.includes(source + sep + name)
      )
        continue;
      try {
        const stats = lstatSync(source + sep + name);
        entries.set(name, stats);
        bytes += stats.size;
        if (stats.isDirectory()) visit(`${name}/`);
      } catch (error) {
        if (error instanceof HoldfastError) throw error;
        leftOut.push(name);
      }
      if (entries.size > MAX_ENTRIES || bytes > MAX_GIGABYTES * 2 ** 30) {
        const limit = `${pluralize(MAX_ENTRIES, "file")} or ${MAX_GIGABYTES} GB`;
        throw new HoldfastError(`${source} is too large to copy: it holds over ${limit}. Name a part of it.`);
      }
    }
  };
  visit("");
  return entries;
}
