import { posix } from "node:path";
import { type Change, isFolder, isRewrite, listParents, listPaths } from "../changes/change.js";
import {
  DRAFT_INODE,
  type FileKind,
  type FileStats,
  type FolderEntry,
  stampFile,
  type Tree,
  toFamily,
} from "../changes/tree.js";

/** A file that was only moved has no bytes of its own: they are read from where it lies on the disk. */
type DraftFile = { readonly stats: FileStats } & ({ readonly bytes: Buffer } | { readonly source: string });

/** A folder as it would be after some changes. It holds only the files that they touch, and writes nothing. */
export class Overlay implements Tree {
  /** Undefined for a file that is gone. */
  readonly #files = new Map<string, DraftFile | undefined>();
  /** For each folder on the way to a touched file, the entries that the draft decides, by their `toFamily`. */
  readonly #folders = new Map<string, Map<string, Set<string>>>();
  /** What the disk had at each of those paths when the draft first touched it. */
  readonly #hidden = new Map<string, string>();
  /** True for an empty folder that the draft makes, and false for one that it removes. */
  readonly #empty = new Map<string, boolean>();
  #lastCheck = 0;

  constructor(private readonly disk: Tree) {}

  /** Whether the disk has changed at a path that the draft covers. So that it stays cheap, a large draft looks less often. */
  hidesChanges(): boolean {
    if (performance.now() - this.#lastCheck < this.#hidden.size * CHECK_MS_PER_FILE) return false;
    let hasChanged = false;
    for (const [name, stamp] of this.#hidden) {
      const now = stampFile(this.disk, name);
      if (now === stamp) continue;
      this.#hidden.set(name, now);
      hasChanged = true;
    }
    this.#lastCheck = performance.now();
    return hasChanged;
  }

  /** Takes a change that was planned on it. `time` becomes the time of the files that it writes. Gives the way back. */
  push({ files, prune = [] }: Pick<Change, "files" | "prune">, time: number): () => void {
    const restorers = files.flatMap((file, index) => {
      const { before, after } = file;
      if (isFolder(file)) return listPaths([file]).flatMap((path) => this.#setFolder(path, after !== undefined));
      const old = before && (this.#files.get(before.path) ?? { source: before.path, stats: this.stat(before.path) });
      const left = before ? this.#set(before.path, undefined) : [];
      if (!after) return left;
      // The index keeps the files of one change in order when they are sorted by time, as they would be on a disk.
      const modified = old?.stats && !isRewrite(file) ? old.stats.mtimeMs : time + index / 1000;
      const stats = makeStats(
        after.kind,
        after.content?.length ?? old?.stats?.size ?? 0,
        modified,
        after.mode ?? old?.stats?.mode,
      );
      const now = after.content ? { bytes: after.content, stats } : ({ ...old, stats } as DraftFile);
      return [...left, ...this.#set(after.path, now)];
    });
    for (const path of prune.toSorted().reverse())
      if (this.stat(path)?.isDirectory() && this.list(path).length === 0)
        restorers.push(...this.#setFolder(path, false));
    return () => {
      for (const restore of restorers.reverse()) restore();
    };
  }

  /** Forgets every change. Gives the paths that they touched. */
  clear(): string[] {
    const paths = [...this.#files.keys()];
    this.#files.clear();
    this.#hidden.clear();
    this.#folders.clear();
    this.#empty.clear();
    return paths;
  }

  stat(name: string): FileStats | undefined {
    if (this.#decidesFile(name)) return this.#files.get(name)?.stats;
    if (this.#empty.get(name) === false && this.list(name).length === 0) return undefined;
    return this.disk.stat(name) ?? (this.#isDraftedFolder(name) ? FOLDER : undefined);
  }

  list(name: string, like?: string): FolderEntry[] {
    const families = this.#folders.get(name);
    if (!families) return this.#empty.has(name) && !this.#isOnDisk(name) ? [] : this.disk.list(name);
    const prefix = name && `${name}/`;
    const isDecided = (path: string): boolean => this.#files.has(path) || this.#isDraftedFolder(path);
    const others = this.#isOnDisk(name) ? this.disk.list(name).filter((entry) => !isDecided(prefix + entry.name)) : [];
    const wanted = like === undefined ? [...families.values()] : [families.get(toFamily(like)) ?? []];
    const own = wanted
      .flatMap((family) => [...family])
      .flatMap((entry) => {
        const stats = this.stat(prefix + entry);
        return stats ? { ...makeKind(stats), name: entry } : [];
      });
    return [...others, ...own].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  read(name: string): { bytes: Buffer; stats: FileStats } {
    if (!this.#files.has(name)) return this.disk.read(name);
    const file = this.#get(name);
    return "bytes" in file ? file : { bytes: this.disk.read(file.source).bytes, stats: file.stats };
  }

  readLink(name: string): Buffer {
    return this.#files.has(name) ? this.read(name).bytes : this.disk.readLink(name);
  }

  locate(name: string): string | undefined {
    const file = this.#files.has(name) ? this.#get(name) : { source: name };
    return "source" in file ? this.disk.locate(file.source) : undefined;
  }

  realName(name: string, hops = 0): string {
    if (!this.#decidesFile(name)) {
      if (this.#isDraftedFolder(name) && !this.#isOnDisk(name)) return name;
      const real = this.disk.realName(name);
      return this.#decidesFile(real) ? this.realName(real, hops) : real;
    }
    if (!this.#get(name).stats.isSymbolicLink()) return name;
    if (hops > MAX_LINK_HOPS) throw missing(name);
    return this.realName(posix.join(posix.dirname(name), this.readLink(name).toString()), hops + 1);
  }

  /** Whether the draft has a file there, or has taken one away and put no folder in its place. */
  #decidesFile(name: string): boolean {
    return this.#files.get(name) !== undefined || (this.#files.has(name) && !this.#isDraftedFolder(name));
  }

  #get(name: string): DraftFile {
    const file = this.#files.get(name);
    if (!file) throw missing(name);
    return file;
  }

  /** Gives the steps that take it back. */
  #set(name: string, file: DraftFile | undefined): (() => unknown)[] {
    const [wasKnown, old] = [this.#files.has(name), this.#files.get(name)];
    this.#files.set(name, file);
    if (!wasKnown) this.#hidden.set(name, stampFile(this.disk, name));
    const forget = (): unknown => this.#files.delete(name) && this.#hidden.delete(name);
    const revived =
      file && this.#empty.size > 0 ? listParents(name).filter((path) => this.#empty.get(path) === false) : [];
    return [
      wasKnown ? (): unknown => this.#files.set(name, old) : forget,
      ...revived.flatMap((path) => this.#setFolder(path, true)),
      ...this.#enter(name),
    ];
  }

  #setFolder(name: string, isThere: boolean): (() => unknown)[] {
    const old = this.#empty.get(name);
    this.#empty.set(name, isThere);
    return [() => (old === undefined ? this.#empty.delete(name) : this.#empty.set(name, old)), ...this.#enter(name)];
  }

  #isDraftedFolder(name: string): boolean {
    return this.#folders.has(name) || this.#empty.has(name);
  }

  /** Has the draft decide the entries on the way to a name. */
  #enter(name: string): (() => unknown)[] {
    const restorers: (() => unknown)[] = [];
    const way = ["", ...listParents(name), name];
    for (const [index, parent] of way.slice(0, -1).entries()) {
      const entry = posix.basename(way[index + 1] as string);
      const key = toFamily(entry);
      const families = this.#folders.get(parent) ?? new Map<string, Set<string>>();
      const family = families.get(key) ?? new Set<string>();
      if (family.has(entry)) continue;
      this.#folders.set(parent, families.set(key, family.add(entry)));
      restorers.push(() => {
        family.delete(entry);
        if (family.size === 0) families.delete(key);
        if (families.size === 0) this.#folders.delete(parent);
      });
    }
    return restorers;
  }

  #isOnDisk(folder: string): boolean {
    return this.disk.stat(folder) !== undefined;
  }
}

const CHECK_MS_PER_FILE = 0.1;
const MAX_LINK_HOPS = 40;
let versions = 0;
const FOLDER = makeStats("folder", 0, 0);

function makeStats(kind: "file" | "link" | "folder", size: number, time: number, mode?: number): FileStats {
  const tests = {
    isFile: () => kind === "file",
    isSymbolicLink: () => kind === "link",
    isDirectory: () => kind === "folder",
  };
  // Caches tell versions of a file apart by their change time, and distrust a recent one. So each gets its own, in the past.
  return { ...tests, size, mtimeMs: time, ctimeMs: -++versions, ino: DRAFT_INODE, nlink: 1, mode };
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
