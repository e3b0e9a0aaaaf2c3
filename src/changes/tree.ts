import {
  closeSync,
  constants,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  readSync,
  realpathSync,
  type Stats,
} from "node:fs";
import { isAbsolute, posix, relative, sep } from "node:path";
import { attempt, errorCode } from "../system/error.js";
import { slashed } from "../system/paths.js";
import { explainSystemError, Unreadable } from "../system/refusal.js";
import { isDatabase, readDatabase } from "../system/sqlite.js";
import { changesMode, contentOf, type Entry, type FileChange, foldPath, listParents } from "./change.js";

export type FileKind = Pick<Stats, "isFile" | "isDirectory" | "isSymbolicLink">;
export type FileStats = FileKind & Pick<Stats, "size" | "mtimeMs" | "ctimeMs" | "ino" | "nlink"> & { mode?: number };
export type FolderEntry = FileKind & { readonly name: string };

/** The files of a folder, by their paths from its root: the disk, or a draft on top of it. It only reads. */
export interface Tree {
  /** Follows no link. Undefined if nothing has this name. */
  stat(name: string): FileStats | undefined;
  /** With `like`, it may leave out the entries whose `toFamily` is not that of this name. */
  list(name: string, like?: string): FolderEntry[];
  read(name: string): { bytes: Buffer; stats: FileStats };
  readLink(name: string): Buffer;
  /** The file on the disk that holds the bytes. Undefined if only a draft does. */
  locate(name: string): string | undefined;
  /** The name with every link followed. It starts with `../` if that leads out of the folder. */
  realName(name: string): string;
}

/** What an entry's name shares with its other spellings, `.name.md.icloud` and `name (2).md`. */
export function toFamily(entry: string): string {
  // How a sigma is lowered depends on what follows it.
  return foldPath(entry)
    .replace(/^\.|(?:\.| \().*/gs, "")
    .replaceAll("ς", "σ");
}

/** The inode of a file in a draft. No file on a disk has it, so it tells a reader that goes straight to the disk to leave the file alone. */
export const DRAFT_INODE = -1;

export const MAX_FILE_BYTES = 64 * 2 ** 20;
export const TOO_LARGE = `it is larger than ${MAX_FILE_BYTES / 2 ** 20} MB`;

// A file that became a link or a pipe since it was listed must neither be followed nor block.
export const READ_FLAGS = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);

export class Disk implements Tree {
  constructor(readonly root: string) {}

  stat(name: string): FileStats | undefined {
    try {
      return lstatSync(this.path(name), { throwIfNoEntry: false });
    } catch (error) {
      if (errorCode(error) === "ENOTDIR") return undefined;
      throw error;
    }
  }

  list(name: string): FolderEntry[] {
    return readdirSync(this.path(name), { withFileTypes: true });
  }

  read(name: string): { bytes: Buffer; stats: FileStats } {
    let file: number | undefined;
    try {
      file = openSync(this.path(name), READ_FLAGS);
      const stats = fstatSync(file);
      if (!stats.isFile()) throw new Unreadable(name, "it is not a file");
      if (stats.size > MAX_FILE_BYTES) throw new Unreadable(name, TOO_LARGE);
      const buffer = Buffer.allocUnsafe(stats.size);
      let length = 0;
      while (length < stats.size) {
        const read = readSync(file, buffer, length, stats.size - length, length);
        if (read === 0) break;
        length += read;
      }
      return { bytes: buffer.subarray(0, length), stats };
    } catch (error) {
      const cause = explainSystemError(error);
      throw cause ? new Unreadable(name, cause) : error;
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }

  readLink(name: string): Buffer {
    return readlinkSync(this.path(name), "buffer");
  }

  locate(name: string): string {
    return this.path(name);
  }

  realName(name: string): string {
    const real = relative(this.root, realpathSync.native(this.path(name)));
    return isAbsolute(real) ? "../" : slashed(real);
  }

  path(name: string): string {
    return name ? this.root + sep + name : this.root;
  }
}

/** Whether anything has this name. One that cannot be looked at counts as absent. */
export function exists(tree: Tree, name: string): boolean {
  return attempt(() => tree.stat(name)) !== undefined;
}

/** Whether a folder has this name. A link to one is none. */
export function hasFolder(tree: Tree, name: string): boolean {
  return attempt(() => tree.stat(name))?.isDirectory() === true;
}

/** Whether a file's bytes lie at one of these paths on the disk, wherever a draft has moved it. */
export function isAmong(paths: ReadonlySet<string>, tree: Tree, name: string): boolean {
  return paths.size > 0 && paths.has(attempt(() => tree.locate(name)) ?? "");
}

/** How long after a change a file may change again and keep its times. A clock of whole seconds may tick every other one. */
export function findTickMs(ctimeMs: number): number {
  return ctimeMs % 1000 === 0 ? 2500 : 50;
}

/** Differs once the file has changed. */
export function stampFile(tree: Tree, name: string): string {
  const { ino, size, mtimeMs, ctimeMs } = attempt(() => tree.stat(name)) ?? {};
  return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
}

/** Whether the path stays in the tree, and every folder on its way is a real one or absent. */
export function isDirect(tree: Tree, path: string): boolean {
  const parts = path.split(process.platform === "win32" ? /[/\\:]/ : "/");
  if (parts.some((part) => /^\.{0,2}$/.test(part))) return false;
  for (const parent of listParents(path)) {
    const stats = tree.stat(parent);
    if (!stats?.isDirectory()) return !stats;
  }
  return true;
}

/** `other` is a folder, a pipe, a file that cannot be read, or a path that leads through a link. */
export type Found = Entry | "absent" | "other";

/** What is at a path now, with no link followed. */
export function findEntry(tree: Tree, path: string, withContent = true): Found {
  if (!isDirect(tree, path)) return "other";
  const stats = tree.stat(path);
  if (!stats) return "absent";
  if (stats.isSymbolicLink()) return { path, kind: "link", content: withContent ? tree.readLink(path) : undefined };
  if (!withContent) return stats.isFile() ? { path, kind: "file" } : "other";
  return attempt((): Entry => ({ path, kind: "file", content: readContent(tree, path) })) ?? "other";
}

/** A file's bytes. A database is read through SQLite, since its file alone may be half written or out of date. */
export function readContent(tree: Tree, path: string): Buffer {
  const { bytes } = tree.read(path);
  const file = isDatabase(bytes) ? tree.locate(path) : undefined;
  return file ? readDatabase(file) : bytes;
}

/** Whether `path` is just another spelling of `real`, on a disk that ignores case. */
export function isRespelling(tree: Tree, path: string, real: string): boolean {
  if (path === real || foldPath(path) !== foldPath(real)) return false;
  const [found, other] = [path, real].map((one) => attempt(() => tree.realName(one)));
  return found !== undefined && found === other && posix.basename(found) === posix.basename(real);
}

/** The path that is not as a file's change expects it, if any. */
export function findConflict(tree: Tree, file: FileChange): string | undefined {
  const { before } = file;
  // A folder that is not empty just stays.
  if (before?.kind === "folder") return undefined;
  const found = before && findEntry(tree, before.path, before.content !== undefined);
  const isAsExpected =
    typeof found === "object" && found.kind === before?.kind && contentOf(found).equals(contentOf(before));
  return before && !isAsExpected ? before.path : findTaken(tree, file);
}

/** The file's path, if the change replaces a mode that the file no longer has. */
export function findOtherMode(tree: Tree, file: FileChange): string | undefined {
  const { before } = file;
  return before && changesMode(file) && changesMode({ before, after: tree.stat(before.path) })
    ? before.path
    : undefined;
}

/** The file's new path, if something else is there. */
export function findTaken(tree: Tree, { before, after }: FileChange): string | undefined {
  if (!after || after.path === before?.path || findEntry(tree, after.path, false) === "absent") return undefined;
  if (after.kind === "folder" && isDirect(tree, after.path) && tree.stat(after.path)?.isDirectory()) return undefined;
  return before && isRespelling(tree, after.path, before.path) ? undefined : after.path;
}
