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
import { isAbsolute, relative, sep } from "node:path";
import { attempt } from "../../system/error.js";
import { slashed } from "../../system/paths.js";
import { LIMITS } from "../limits.js";
import { explainSystemError, Unreadable } from "../refusal.js";

export type FileKind = Pick<Stats, "isFile" | "isDirectory" | "isSymbolicLink">;
export type FileStats = FileKind & Pick<Stats, "size" | "mtimeMs" | "ctimeMs" | "ino" | "nlink"> & { mode?: number };
export type FolderEntry = FileKind & { readonly name: string };

/**
 * The files of a notes folder, by name: the disk, or a draft on top of it. The tools read through nothing else. They
 * write nothing either: each gives a `Change`, which its caller commits.
 */
export interface NoteStore {
  /** Follows no link. Undefined if nothing has this name. */
  stat(name: string): FileStats | undefined;
  list(name: string): FolderEntry[];
  /** With `borrow`, the bytes may be valid only until the next read, which spares a scan its garbage. */
  read(name: string, borrow?: boolean): { bytes: Buffer; stats: FileStats };
  /** Like `read` with `borrow`, and a system call sooner if the file still has this size. */
  borrow(name: string, size: number): Buffer;
  readLink(name: string): Buffer;
  /** The name with every link followed. It starts with `../` if that leads out of the folder. */
  realName(name: string): string;
}

/** The inode of a file in a draft. No file on a disk has it, so it tells a reader that goes straight to the disk to leave the note alone. */
export const DRAFT_INODE = -1;

export const TOO_LARGE = `it is larger than ${LIMITS.noteBytes / 2 ** 20} MB`;

// A file that became a link or a pipe since it was listed must neither be followed nor block.
const READ_FLAGS = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);
const scratch = Buffer.allocUnsafeSlow(2 ** 18);

export class DiskStore implements NoteStore {
  constructor(private readonly root: string) {}

  stat(name: string): FileStats | undefined {
    return lstatSync(this.#path(name), { throwIfNoEntry: false });
  }

  list(name: string): FolderEntry[] {
    return readdirSync(this.#path(name), { withFileTypes: true });
  }

  read(name: string, borrow = false): { bytes: Buffer; stats: FileStats } {
    let file: number | undefined;
    try {
      file = openSync(this.#path(name), READ_FLAGS);
      const stats = fstatSync(file);
      if (!stats.isFile()) throw new Unreadable(name, "it is not a file");
      if (stats.size > LIMITS.noteBytes) throw new Unreadable(name, TOO_LARGE);
      const buffer = borrow && stats.size <= scratch.length ? scratch : Buffer.allocUnsafe(stats.size);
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

  borrow(name: string, size: number): Buffer {
    let file: number | undefined;
    try {
      file = size > 0 && size < scratch.length ? openSync(this.#path(name), READ_FLAGS) : undefined;
      if (file !== undefined && readSync(file, scratch, 0, size + 1, 0) === size) return scratch.subarray(0, size);
    } catch {
      // `read` tells what is wrong.
    } finally {
      if (file !== undefined) closeSync(file);
    }
    return this.read(name, true).bytes;
  }

  readLink(name: string): Buffer {
    return readlinkSync(this.#path(name), "buffer");
  }

  realName(name: string): string {
    const real = relative(this.root, realpathSync.native(this.#path(name)));
    return isAbsolute(real) ? "../" : slashed(real);
  }

  #path(name: string): string {
    return name ? this.root + sep + name : this.root;
  }
}

/** Whether anything has this name. One that cannot be looked at counts as absent. */
export function exists(store: NoteStore, name: string): boolean {
  return attempt(() => store.stat(name)) !== undefined;
}
