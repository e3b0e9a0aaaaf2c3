import { posix } from "node:path";
import type { FileChange } from "../files/change.js";
import { listParents } from "../files/folder.js";
import { DRAFT_INODE, type FileKind, type FileStats, type FolderEntry, type NoteStore } from "../files/store.js";

interface DraftFile {
  readonly bytes: Buffer;
  readonly stats: FileStats;
}

/** The folder as it would be after some changes. It holds only the files that they touch, and writes nothing. */
export class DraftStore implements NoteStore {
  /** Undefined for a file that is gone. */
  readonly #files = new Map<string, DraftFile | undefined>();
  /** For each folder on the way to a touched file, the entries that the draft decides. */
  readonly #folders = new Map<string, Set<string>>();

  constructor(private readonly disk: NoteStore) {}

  /** Takes a change that was planned on this store. `time` becomes the time of the files that it writes. */
  apply(files: readonly FileChange[], time: number): void {
    for (const [index, { before, after, link }] of files.entries()) {
      const isRewritten = !before || !after || !before.bytes.equals(after.bytes);
      const kept = before && !isRewritten ? this.stat(before.name)?.mtimeMs : undefined;
      if (before) this.#set(before.name, undefined);
      if (!after) continue;
      // On a disk, the files of one change are written one after another.
      const stats = makeStats(link ? "link" : "file", after.bytes.length, kept ?? time + index / 1000);
      this.#set(after.name, { bytes: after.bytes, stats });
    }
  }

  stat(name: string): FileStats | undefined {
    if (this.#files.has(name)) return this.#files.get(name)?.stats;
    return this.disk.stat(name) ?? (this.#folders.has(name) ? FOLDER : undefined);
  }

  list(name: string): FolderEntry[] {
    const decided = this.#folders.get(name);
    if (!decided) return this.disk.list(name);
    const others = this.#isOnDisk(name) ? this.disk.list(name).filter((entry) => !decided.has(entry.name)) : [];
    const own = [...decided].flatMap((entry) => {
      const stats = this.stat(posix.join(name, entry));
      return stats ? { ...makeKind(stats), name: entry } : [];
    });
    return [...others, ...own].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  read(name: string, borrow?: boolean): DraftFile {
    return this.#files.has(name) ? this.#get(name) : this.disk.read(name, borrow);
  }

  borrow(name: string, size: number): Buffer {
    return this.#files.has(name) ? this.#get(name).bytes : this.disk.borrow(name, size);
  }

  readLink(name: string): Buffer {
    return this.#files.has(name) ? this.#get(name).bytes : this.disk.readLink(name);
  }

  realName(name: string, hops = 0): string {
    if (!this.#files.has(name)) {
      if (this.#folders.has(name) && !this.#isOnDisk(name)) return name;
      const real = this.disk.realName(name);
      return this.#files.has(real) ? this.realName(real, hops) : real;
    }
    const { bytes, stats } = this.#get(name);
    if (!stats.isSymbolicLink()) return name;
    if (hops > MAX_LINK_HOPS) throw missing(name);
    return this.realName(posix.join(posix.dirname(name), bytes.toString()), hops + 1);
  }

  #get(name: string): DraftFile {
    const file = this.#files.get(name);
    if (!file) throw missing(name);
    return file;
  }

  #set(name: string, file: DraftFile | undefined): void {
    this.#files.set(name, file);
    const way = ["", ...listParents(name), name];
    for (const [index, parent] of way.slice(0, -1).entries()) {
      this.#folders.set(parent, (this.#folders.get(parent) ?? new Set()).add(posix.basename(way[index + 1] as string)));
    }
  }

  #isOnDisk(folder: string): boolean {
    return this.disk.stat(folder) !== undefined;
  }
}

const MAX_LINK_HOPS = 40;
const FOLDER = makeStats("folder", 0, 0);

function makeStats(kind: "file" | "link" | "folder", size: number, time: number): FileStats {
  const tests = {
    isFile: () => kind === "file",
    isSymbolicLink: () => kind === "link",
    isDirectory: () => kind === "folder",
  };
  // A stamp that is too fresh counts as changed, so the change time lies in the past. It only has to differ.
  return { ...tests, size, mtimeMs: time, ctimeMs: -time, ino: DRAFT_INODE, nlink: 1 };
}

function makeKind(stats: FileKind): FileKind {
  return {
    isFile: () => stats.isFile(),
    isDirectory: () => stats.isDirectory(),
    isSymbolicLink: () => stats.isSymbolicLink(),
  };
}

function missing(name: string): Error {
  return Object.assign(new Error(`${name} is not in the draft.`), { code: "ENOENT" });
}
