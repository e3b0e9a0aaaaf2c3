import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  type Stats,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { posix } from "node:path";
import { removeTree } from "../../system/durable.js";
import { attempt } from "../../system/error.js";

/** One entry as a witness sees it. A link's bytes are its target. */
export interface EntryState {
  readonly kind: "file" | "folder" | "link" | "other";
  readonly mode: number;
  readonly bytes: Buffer;
}

export interface TreeChange {
  readonly path: string;
  readonly before?: EntryState;
  readonly after?: EntryState;
}

interface Entry {
  readonly stats: Stats;
  /** Absent for a copied file that nothing has touched: its original has the bytes. */
  readonly state?: EntryState;
  /** Set while any change is sure to show in `stats`. */
  readonly isStable: boolean;
}

const NO_BYTES = Buffer.alloc(0);

/**
 * Sees every change under a folder, and takes it back. A file is read only if the system's change time for it has
 * moved, which no program can set; one that has ever changed is compared byte for byte from then on.
 */
export class WatchedTree {
  readonly #entries = new Map<string, Entry>();
  /** What stood at each path that has changed since the last restore. */
  readonly #displaced = new Map<string, Entry | undefined>();

  /** `original` gives the bytes that a file has now, from somewhere out of reach; undefined if they are only here. */
  constructor(
    private readonly root: string,
    private readonly original: (path: string) => (() => Buffer) | undefined,
  ) {
    let latest = 0;
    const visit = (path: string): void => {
      const stats = lstatSync(this.#at(path));
      const state = stats.isFile() && original(path) ? undefined : this.#read(path, stats);
      this.#entries.set(path, { stats, state, isStable: true });
      latest = Math.max(latest, stats.ctimeMs);
      if (stats.isDirectory()) this.#children(path).forEach(visit);
    };
    visit(".");
    // File times move in ticks. A change within the tick of the copy would not show.
    do writeFileSync(`${root}.clock`, "tick");
    while (lstatSync(`${root}.clock`).ctimeMs <= latest);
  }

  /** Writes a file that is no damage, and stays until the next restore. */
  put(path: string, bytes: Buffer): void {
    const missing: string[] = [];
    for (let at = posix.dirname(path); !existsSync(this.#at(at)); at = posix.dirname(at)) missing.unshift(at);
    mkdirSync(this.#at(posix.dirname(path)), { recursive: true });
    const mode = this.#entries.get(path)?.stats.mode;
    rmSync(this.#at(path), { force: true });
    writeFileSync(this.#at(path), bytes, { mode });
    for (const written of [...missing, path]) this.#replace(written, this.#entryAt(written));
  }

  /** What has changed since the last look. */
  look(): TreeChange[] {
    const changes: TreeChange[] = [];
    const gone = new Set<string>();
    const born: string[] = [];
    const compare = (path: string, old: Entry | undefined, stats: Stats | undefined): void => {
      const before = old && this.#readState(path, old);
      const after = stats && this.#read(path, stats);
      const entry = stats && { stats, state: after, isStable: false };
      if (entry && isSame(before, after)) this.#entries.set(path, entry);
      else {
        changes.push({ path, before, after });
        this.#replace(path, entry);
      }
      if (after?.kind === "folder") born.push(...this.#children(path).filter((child) => !this.#entries.has(child)));
      else if (before?.kind === "folder") gone.add(path);
    };
    // Each folder comes before what it holds, so nothing is looked at through a link that took a folder's place.
    for (const [path, old] of this.#entries) {
      const stats = gone.size > 0 && gone.has(posix.dirname(path)) ? undefined : this.#stat(path);
      const quiet = old.isStable && stats?.ctimeMs === old.stats.ctimeMs && stats.ino === old.stats.ino;
      if (!quiet) compare(path, old, stats);
    }
    for (const path of born) {
      const stats = this.#stat(path);
      if (stats) compare(path, undefined, stats);
    }
    return changes;
  }

  /** Takes back all that was put or has been seen to change. */
  restore(): void {
    const displaced = [...this.#displaced].sort(([a], [b]) => a.length - b.length);
    this.#displaced.clear();
    for (const [path, old] of displaced) {
      const state = old && this.#readState(path, old);
      const now = this.#entries.get(path)?.state?.kind;
      const at = this.#at(path);
      if (now === "folder" && state?.kind === "folder") chmodSync(at, state.mode);
      else {
        // A path whose folder has been put back is gone already, and may now lead through a link.
        const parent = this.#entries.get(posix.dirname(path))?.state?.kind;
        if (now && (parent === "folder" || path === ".")) removeTree(at);
        this.#entries.delete(path);
        if (!old || !state) continue;
        if (state.kind === "folder") mkdirSync(at);
        else if (state.kind === "link") symlinkSync(state.bytes, at);
        else writeFileSync(at, state.bytes);
        if (state.kind !== "link") chmodSync(at, state.mode);
        if (state.kind === "file") utimesSync(at, old.stats.atimeMs / 1000, old.stats.mtimeMs / 1000);
      }
      this.#entries.set(path, this.#entryAt(path));
    }
  }

  #replace(path: string, entry: Entry | undefined): void {
    if (!this.#displaced.has(path)) this.#displaced.set(path, this.#entries.get(path));
    if (entry) this.#entries.set(path, entry);
    else this.#entries.delete(path);
  }

  #entryAt(path: string): Entry {
    const stats = lstatSync(this.#at(path));
    return { stats, state: this.#read(path, stats), isStable: false };
  }

  #readState(path: string, { stats, state }: Entry): EntryState {
    return state ?? { kind: "file", mode: stats.mode & 0o7777, bytes: this.original(path)?.() ?? NO_BYTES };
  }

  #read(path: string, stats: Stats): EntryState {
    const mode = stats.mode & 0o7777;
    if (stats.isSymbolicLink()) return { kind: "link", mode: 0, bytes: readlinkSync(this.#at(path), "buffer") };
    if (!stats.isFile()) return { kind: stats.isDirectory() ? "folder" : "other", mode, bytes: NO_BYTES };
    return { kind: "file", mode, bytes: attempt(() => readFileSync(this.#at(path))) ?? NO_BYTES };
  }

  #stat(path: string): Stats | undefined {
    return attempt(() => lstatSync(this.#at(path)));
  }

  #children(path: string): string[] {
    return (attempt(() => readdirSync(this.#at(path))) ?? []).map((name) => (path === "." ? name : `${path}/${name}`));
  }

  #at(path: string): string {
    return path === "." ? this.root : `${this.root}/${path}`;
  }
}

function isSame(a: EntryState | undefined, b: EntryState | undefined): boolean {
  return !!a && !!b && a.kind === b.kind && a.mode === b.mode && a.bytes.equals(b.bytes);
}
