import { existsSync } from "node:fs";
import type { FileStats } from "../../changes/tree.js";
import { errorCode } from "../../system/error.js";
import { Unreadable } from "../../system/refusal.js";
import { decode } from "../../system/text-file.js";
import { isEncodingAssumed, toUtf8 } from "../files/encoding.js";
import { type Folder, isNoteName } from "../files/folder.js";
import { hasPlaceholder } from "../files/icloud.js";
import { isSameStamp, makeStamp, type Stamp, unpackStamp } from "../files/stamp.js";
import {
  explainUnreadable,
  holdsAtMost,
  type Skipped,
  type Visitor,
  visit,
  visitPlaceholder,
  walk,
} from "../files/walk.js";
import { type Metadata, readMetadata, readTags } from "../markdown/metadata.js";
import { Resolver } from "../markdown/resolve.js";
import { cachePath, loadIndex, parseIndex, readCache } from "./cache.js";
import { Indexer } from "./indexer.js";
import { LinkTable } from "./link-table.js";
import type { FoldedNote } from "./query.js";
import { foldNote } from "./query.js";
import { Watcher } from "./watcher.js";
import { type IndexData, WordIndex } from "./word-index.js";

export interface Entry extends Stamp {
  readonly name: string;
  readonly target: string;
  /** Its place in the index, or `UNINDEXED` if the index does not hold it as it is now. */
  slot: number;
  metadata: Metadata | undefined;
  /** Whether its encoding was assumed. Undefined until it has been read or indexed. */
  isAssumed: boolean | undefined;
  /** Kept while it is one of a few unindexed notes, so that each search need not read it. */
  folded: FoldedNote | undefined;
}

interface View {
  /** Sorted at its first use. */
  newestFirst?: Entry[];
  readonly unindexed: Entry[];
  /** Whether the unindexed notes are few enough to be kept in memory. */
  readonly areFew: boolean;
}

export const UNINDEXED = -1;
/** Up to this much, reading the unindexed notes at each search takes a few milliseconds, and is not worth a thread. */
const MAX_UNINDEXED_NOTES = 200;
const MAX_UNINDEXED_BYTES = 2 * 2 ** 20;
const MAX_FOLDED_BYTES = 8 * 2 ** 20;

/** The notes as they are now. The index answers for those that it holds unchanged; the rest are read. */
export class Inventory {
  index: WordIndex | undefined;
  readonly skipped: Skipped = new Map();
  /** The files that are not notes, and the files of which iCloud has left only a placeholder. */
  readonly attachments = new Set<string>();
  readonly placeholders = new Set<string>();
  private entries = new Map<string, Entry>();
  private resolved: { names: Set<string>; resolver: Resolver; isCurrent: boolean } | undefined;
  /** Symbolic and hard links, which can change with no event in their folder. */
  private readonly unwatched = new Set<string>();
  private readonly touched: string[] = [];
  private view: View | undefined;
  /** Made at the first search for links, and dropped when an index is adopted. */
  private table: LinkTable | undefined;
  /** How many notes the last build left unindexed. Another is started only when it would do much better. */
  private leftUnindexed = { notes: 0, bytes: 0 };
  private readonly watcher: Watcher;
  private readonly indexer: Indexer;
  private readonly cache: string;
  private isAllTouched = false;
  private isOpen = false;
  private isWatching = false;

  constructor(
    readonly folder: Folder,
    home?: string,
  ) {
    this.cache = cachePath(folder, home);
    this.watcher = new Watcher(folder);
    const job = {
      scope: { folder: folder.root, exclude: folder.exclusions.patterns, encoding: folder.encoding },
      cache: this.cache,
    };
    this.indexer = new Indexer(job, (data) => {
      this.adopt(data);
      this.leftUnindexed = this.measureUnindexed();
    });
  }

  /** Catches up with every change that was made before this call. */
  async refresh(): Promise<void> {
    this.isWatching = true;
    // The cache is read on another thread while this one walks.
    const reading = this.isOpen ? undefined : readCache(this.cache);
    this.update(await this.watcher.take());
    const cached = parseIndex(await reading);
    if (cached) this.adopt(cached);
  }

  /** Like `refresh` the first time, with no watcher. After that it catches up only with the names given to `touch`. */
  open(): this {
    if (this.isOpen) this.update([]);
    else {
      this.update(undefined);
      const cached = loadIndex(this.cache);
      if (cached) this.adopt(cached);
    }
    return this;
  }

  /** Has the next refresh look at these names again. */
  touch(names: readonly string[]): void {
    for (const name of names) this.touched.push(name);
  }

  /** Has the next refresh look at every name again. */
  touchAll(): void {
    this.isAllTouched = true;
  }

  /** For an idle server: has a large folder's first index built at once, while this thread walks the folder. */
  indexEarly(): void {
    if (!existsSync(this.cache) && !holdsAtMost(this.folder, MAX_UNINDEXED_NOTES)) this.indexer.start();
  }

  /** Has the index built in the background, if enough notes are unindexed. */
  indexIfNeeded(): void {
    const { notes, bytes } = this.measureUnindexed();
    const left = this.leftUnindexed;
    if (notes > MAX_UNINDEXED_NOTES + 2 * left.notes || bytes > MAX_UNINDEXED_BYTES + 2 * left.bytes)
      this.indexer.request();
  }

  waitForIndex(): Promise<void> {
    return this.indexer.wait();
  }

  close(): void {
    this.watcher.close();
    this.indexer.close();
  }

  get(name: string): Entry | undefined {
    return this.entries.get(name);
  }

  /** Tells which file a link means. The object and its version stay the same for as long as the files' names do. */
  get resolver(): Resolver {
    if (this.resolved?.isCurrent) return this.resolved.resolver;
    const names = new Set([...this.entries.keys(), ...this.attachments, ...this.placeholders]);
    const old = this.resolved;
    const isSame = old?.names.size === names.size && [...names].every((name) => old.names.has(name));
    this.resolved = { names, resolver: isSame ? old.resolver : new Resolver(names), isCurrent: true };
    return this.resolved.resolver;
  }

  get newestFirst(): readonly Entry[] {
    const view = this.currentView();
    view.newestFirst ??= [...this.entries.values()].sort(compareAges);
    return view.newestFirst;
  }

  /** The notes that are symbolic links. */
  get symbolicLinks(): Entry[] {
    return [...this.unwatched].flatMap((name) => this.get(name) ?? []).filter(({ name, target }) => name !== target);
  }

  /** Which of the unindexed notes link to what. */
  get linkTable(): LinkTable {
    this.table ??= new LinkTable(this.unindexed.map(({ name }) => name));
    return this.table;
  }

  get unindexed(): readonly Entry[] {
    return this.currentView().unindexed;
  }

  /** A note's bytes. Undefined if it cannot be read, which `skipped` then tells. */
  readBytes(entry: Entry): Buffer | undefined {
    const { name, target } = entry;
    try {
      const { bytes } = this.folder.store.read(target);
      if (this.skipped.size > 0) this.skipped.delete(name);
      entry.isAssumed ??= isEncodingAssumed(bytes, this.folder.encoding);
      return bytes;
    } catch (error) {
      if (!(error instanceof Unreadable) && !errorCode(error)) throw error;
      this.skipped.set(name, explainUnreadable(error));
      return undefined;
    }
  }

  /** Undefined unless it is a note that can be read. */
  readText(name: string): string | undefined {
    const entry = this.get(name);
    const bytes = entry && this.readBytes(entry);
    return bytes && decode(bytes, this.folder.encoding);
  }

  readMetadata(entry: Entry): Metadata | undefined {
    if (entry.slot !== UNINDEXED) entry.metadata ??= this.index?.readMetadata(entry.slot);
    const bytes = entry.metadata ? undefined : this.readBytes(entry);
    // The copy lets go of the note's whole text, which V8 would keep alive behind each slice of it.
    if (bytes) entry.metadata = structuredClone(readMetadata(entry.name, decode(bytes, this.folder.encoding)));
    return entry.metadata;
  }

  keepsFolded(entry: Entry): boolean {
    return entry.slot === UNINDEXED && this.currentView().areFew;
  }

  readFolded(entry: Entry): FoldedNote | undefined {
    const bytes = entry.folded ? undefined : this.readBytes(entry);
    if (!bytes) return entry.folded;
    const folded = foldNote(entry.name, toUtf8(bytes, this.folder.encoding));
    if (this.keepsFolded(entry)) entry.folded = folded;
    return folded;
  }

  readTags(entry: Entry): readonly string[] {
    if (entry.metadata || entry.slot !== UNINDEXED) return this.readMetadata(entry)?.tags ?? [];
    const bytes = this.readBytes(entry);
    return bytes ? structuredClone(readTags(entry.name, decode(bytes, this.folder.encoding))) : [];
  }

  /** Puts an index to use for the notes that are still as it saw them. */
  adopt(data: IndexData): void {
    this.index = new WordIndex(data);
    const assumed = this.index.findSlots('"isAssumed":true');
    for (const entry of this.entries.values()) entry.slot = UNINDEXED;
    for (const [slot, name] of this.index.names.entries()) {
      const entry = this.entries.get(name);
      const stamp = unpackStamp(data.stamps, slot);
      if (!entry) continue;
      // A note that was too fresh to stamp when it was listed has a stamp by now.
      const stats = Number.isNaN(entry.changed) ? this.tryStat(name, entry.target) : undefined;
      if (stats) this.entries.set(name, makeEntry(name, entry.target, makeStamp(stats, Date.now())));
      const current = stats ? this.entries.get(name) : entry;
      if (!current || !isSameStamp(current, stamp)) continue;
      current.slot = slot;
      current.folded = undefined;
      current.isAssumed = assumed.has(slot);
    }
    this.view = undefined;
    this.table = undefined;
  }

  /** Looks again at these names, or at all. */
  private update(changed: readonly string[] | undefined): void {
    const touched = this.touched.splice(0);
    const needsWalk = !changed || this.isAllTouched;
    this.isAllTouched = false;
    if (!needsWalk) for (const name of new Set([...changed, ...touched, ...this.unwatched])) this.revisit(name);
    else this.rewalk();
    this.isOpen = true;
  }

  private currentView(): View {
    if (!this.view) {
      const unindexed = [...this.entries.values()].filter(({ slot }) => slot === UNINDEXED);
      this.view = {
        unindexed,
        areFew: unindexed.reduce((sum, { size }) => sum + size + 1000, 0) <= MAX_FOLDED_BYTES,
      };
    }
    return this.view;
  }

  private measureUnindexed(): { notes: number; bytes: number } {
    const readable = this.unindexed.filter(({ name }) => !this.skipped.has(name));
    return { notes: readable.length, bytes: readable.reduce((sum, { size }) => sum + size, 0) };
  }

  private rewalk(): void {
    const known = this.entries;
    this.entries = new Map();
    this.watcher.remove("");
    this.unwatched.clear();
    this.skipped.clear();
    this.attachments.clear();
    this.placeholders.clear();
    if (this.resolved) this.resolved.isCurrent = false;
    try {
      walk(this.folder, this.visitor(known));
    } catch (error) {
      this.watcher.remove("");
      throw error;
    } finally {
      if (this.entries.size !== known.size) this.view = undefined;
    }
  }

  /** Forgets what is known under a name, and looks again. */
  private revisit(name: string): void {
    const known = new Map<string, Entry>();
    const names = [name];
    if (this.watcher.remove(name))
      for (const other of [...this.entries.keys(), ...this.skipped.keys(), ...this.attachments, ...this.placeholders])
        if (other.startsWith(`${name}/`)) names.push(other);
    for (const other of names) {
      const entry = this.entries.get(other);
      if (entry) known.set(other, entry);
      this.entries.delete(other);
      this.unwatched.delete(other);
      this.skipped.delete(other);
      this.attachments.delete(other);
      this.placeholders.delete(other);
    }
    const count = this.entries.size;
    const stats = this.folder.isDirect(name) ? this.tryStat(name, name) : undefined;
    if (stats) visit(this.folder, this.visitor(known), name, stats);
    else if (hasPlaceholder(this.folder.store, name)) visitPlaceholder(this.folder, this.visitor(known), name);
    if (this.entries.size !== count + known.size) this.view = undefined;
    this.updateResolver(name, names.length > 1 || stats?.isDirectory() === true);
  }

  /** One file is put right at once. After a change to a folder, all names are compared at the resolver's next use. */
  private updateResolver(name: string, isFolder: boolean): void {
    const { resolved } = this;
    if (resolved && isFolder) resolved.isCurrent = false;
    if (!resolved?.isCurrent) return;
    const isThere = this.entries.has(name) || this.attachments.has(name) || this.placeholders.has(name);
    resolved.names[isThere ? "add" : "delete"](name);
    resolved.resolver.set(name, isThere);
  }

  private visitor(known: ReadonlyMap<string, Entry>): Visitor {
    const file = (name: string, target: string): void => {
      if (!isNoteName(name)) return void this.attachments.add(name);
      const stats = this.tryStat(name, target);
      if (!stats) return;
      const old = known.get(name);
      const stamp = makeStamp(stats, Date.now());
      const entry = old?.target === target && isSameStamp(old, stamp) ? old : makeEntry(name, target, stamp);
      this.entries.set(name, entry);
      if (entry !== old) {
        this.view = undefined;
        this.table?.markChanged(name);
      }
      if (name !== target || stats.nlink > 1) this.unwatched.add(name);
    };
    return {
      file,
      folder: (name) => this.isWatching && this.watcher.add(name),
      placeholder: (name) => this.placeholders.add(name),
      skipped: this.skipped,
    };
  }

  private tryStat(name: string, target: string): FileStats | undefined {
    try {
      return this.folder.store.stat(target);
    } catch (error) {
      this.skipped.set(name, explainUnreadable(error));
      return undefined;
    }
  }
}

/** Newest first. */
export function compareAges(a: Entry, b: Entry): number {
  return b.modified - a.modified || (a.name < b.name ? -1 : 1);
}

function makeEntry(name: string, target: string, { size, modified, changed, inode }: Stamp): Entry {
  return {
    name,
    target,
    size,
    modified,
    changed,
    inode,
    slot: UNINDEXED,
    metadata: undefined,
    isAssumed: undefined,
    folded: undefined,
  };
}
