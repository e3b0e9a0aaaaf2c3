// The copy on which a sandboxed server works. The draft is the only truth: whatever the server leaves here is either
// taken into the draft, or wiped.

import { posix } from "node:path";
import { listPaths } from "../../changes/change.js";
import { Disk, isAmong, type Tree } from "../../changes/tree.js";
import { attempt } from "../../system/error.js";
import { SECRET } from "../../system/installation.js";
import { Refusal } from "../../system/refusal.js";
import { canReadDatabases, isDatabase } from "../../system/sqlite.js";
import { compare, type Difference, findHolderOfHidden, MAX_CHANGE_BYTES, type Snapshot } from "./compare.js";
import { Copy, type Source, toSnapshot } from "./copy.js";
import { isNeverCopied, listSkipped, type MirroredFolder, MOST, tellLeftOut, toPath } from "./folder.js";
import {
  isSameStamp,
  type Listing,
  listDiffering,
  listTree,
  type Stamp,
  startsAsDatabase,
  TooLarge,
  toStamp,
} from "./listing.js";

/** By how much a server may let its mirror grow in one call. */
export const GROWTH = { entries: 50_000, bytes: MAX_CHANGE_BYTES };

export class Mirror {
  readonly copy: Copy;
  readonly #skipped: ReadonlySet<string>;
  /** The names that the server has changed in its last call. */
  #lastWritten: readonly string[] = [];
  readonly #told = new Set<string>();

  constructor(private readonly folder: MirroredFolder) {
    this.copy = new Copy(folder.home);
    this.#skipped = listSkipped(folder);
  }

  /**
   * Whether it holds the tree. If not, that takes a `reset`: a server may remember what it has read or written, and
   * would write that over the newer version.
   */
  holds(tree: Tree): boolean {
    const source = toSnapshot(tree, this.#listSource(tree));
    if (this.copy.listOutdated(source, this.#lastWritten).length > 0) return false;
    this.#lastWritten = [];
    // Nothing is copied, but the newer stamps are kept.
    this.#update(source, []);
    return true;
  }

  /**
   * Makes it hold the tree and nothing else. The server must not be running. The tree is listed anew even after `holds`:
   * a server takes a while to end, and what has become a link or is withheld meanwhile must not be copied.
   */
  reset(tree: Tree): void {
    const { copy } = this;
    const source = toSnapshot(tree, this.#listSource(tree));
    copy.isShared = false;
    const now = attempt(() => this.#listCopy());
    const isSound = now && [...now.leftOut.values()].every((why) => !why);
    const doubted = isSound ? [...listDiffering(copy.own, now), ...this.#lastWritten] : [];
    if (isSound) copy.own = now;
    if (!isSound || !attempt(() => this.#update(source, copy.listOutdated(source, doubted)))) {
      copy.clear();
      this.#update(source, [...source.listing.stamps.keys()]);
    }
    this.#lastWritten = [];
    copy.isShared = true;
  }

  /** What the server has done since the mirror was brought up to this tree. Throws a `Refusal` if that cannot be kept. */
  findChange(tree: Tree): Difference {
    const { copy } = this;
    const [old, now] = [copy.own, this.#listCopy()];
    const [special] = [...now.leftOut].filter(([, why]) => why);
    if (special) throw new Refusal(`it has left ${special[0]}, and ${special[1]}`);
    const names = listDiffering(old, now);
    for (const name of names) if (!old.stamps.has(name)) this.#checkNew(name);
    const after: Snapshot = { listing: now, read: remember((name) => copy.read(name, now.stamps.get(name))) };
    const difference = compare({ listing: old, read: remember((name) => this.#readSource(tree, name)) }, after, names);
    this.#check(difference);
    this.#tellModes(old, now);
    copy.own = now;
    const renamed = names.filter((name) => !old.stamps.has(name) || !now.stamps.has(name));
    this.#lastWritten = [...renamed, ...listPaths(difference.files)];
    for (const { after: file } of difference.files)
      if (file?.content && isDatabase(file.content)) copy.databases.add(file.path);
    return difference;
  }

  /** A database of the folder, if there is one and no program here can read any. */
  findUnreadableDatabase(): string | undefined {
    const { leftOut } = this.copy.source;
    const isDatabaseFile = (name: string): boolean => {
      const stats = new Disk(this.folder.path).stat(name);
      const stamp = stats && toStamp(stats);
      return stamp !== undefined && startsAsDatabase(toPath(this.folder, name), stamp);
    };
    const found = [...leftOut].find(([name, why]) => why && isDatabaseFile(name))?.[0];
    return found !== undefined && !canReadDatabases() ? found : undefined;
  }

  /** Whether it has grown by more than one call may add. */
  isOverfull(): boolean {
    try {
      this.#listCopy();
      return false;
    } catch (error) {
      return error instanceof Refusal;
    }
  }

  /** The names that the server has written since its last call was compared. */
  listLateWrites(): string[] {
    const [old, now] = [this.copy.own.stamps, attempt(() => this.#listCopy())];
    return (now ? listDiffering(this.copy.own, now) : []).filter((name) => {
      const [was, is] = [old.get(name), now?.stamps.get(name)];
      return !this.copy.databases.has(name) && (!was || !is || !isSameStamp(was, is));
    });
  }

  #update(source: Source, outdated: readonly string[]): true {
    this.copy.update(source, outdated);
    tellLeftOut(this.folder, source.listing, this.#told, `the server ${this.folder.server} does not see`);
    return true;
  }

  #listSource(tree: Tree): Listing {
    // A name that was listed needs no second look, unless an excluded note has come to link to it.
    const [known, withheld] = [this.copy.source.stamps, this.folder.listWithheld()];
    const hides = (name: string): boolean => (!known.has(name) && this.#hides(name)) || isAmong(withheld, tree, name);
    return listTree(tree, { hides, most: MOST });
  }

  #listCopy(): Listing {
    const { own, source, path } = this.copy;
    const most = { entries: own.stamps.size + GROWTH.entries, bytes: source.bytes + GROWTH.bytes };
    try {
      return listTree(new Disk(path), { hides: (name) => this.#skipped.has(name), keepsAllLinks: true, most });
    } catch (error) {
      throw error instanceof TooLarge ? new Refusal(OVERFULL) : error;
    }
  }

  #hides(name: string): boolean {
    const { folder } = this;
    const isSecret = SECRET.test(name.slice(name.lastIndexOf("/") + 1));
    return isSecret || isNeverCopied(name) || this.#skipped.has(name) || folder.hides(toPath(folder, name));
  }

  /** What the mirror had before the call, which the tree must still have. */
  #readSource(tree: Tree, name: string): Buffer {
    const { source, databases } = this.copy;
    const bytes = toSnapshot(tree, source).read(name);
    const [then, file] = [source.stamps.get(name) as Stamp, tree.locate(name)];
    const stats = file === undefined ? undefined : new Disk(file).stat("");
    const now = stats && toStamp(stats);
    const isAsThen = !file || (now && isSameStamp(then, { ...now, sidecars: then.sidecars }));
    if (!isAsThen || (databases.has(name) && !this.#isAsListed(tree, name)))
      throw new Refusal(`another program changed ${name} during the call`);
    return bytes;
  }

  /** A database can change in its journal alone. */
  #isAsListed(tree: Tree, name: string): boolean {
    const folder = posix.dirname(`/${name}`).slice(1);
    const hides = (other: string): boolean => !other.startsWith(name) && !`${folder}/`.startsWith(`${other}/`);
    const [now, then] = [listTree(tree, { hides, most: MOST }), this.copy.source].map(({ stamps }) => stamps.get(name));
    return now?.sidecars === then?.sidecars;
  }

  #tellModes(old: Listing, now: Listing): void {
    for (const [name, { kind, mode }] of now.stamps) {
      if (kind !== "folder" || (old.stamps.get(name)?.mode ?? mode) === mode) continue;
      const { server, onNotice } = this.folder;
      onNotice(
        `The server ${server} gave the folder ${name} mode ${mode?.toString(8)}. No draft holds that: set it yourself.`,
      );
    }
  }

  #checkNew(name: string): void {
    if (/\p{Cc}/u.test(name)) throw new Refusal("it has made a file whose name holds a control character");
    if (this.#hides(name) || this.copy.source.leftOut.has(name))
      throw new Refusal(`it wrote to ${name}, which is out of its reach`);
  }

  #check({ files, prune, beyond }: Difference): void {
    const { folder, copy } = this;
    for (const [name, why] of beyond) throw new Refusal(`its change to ${name} cannot be drafted: ${why}`);
    const holder = findHolderOfHidden(prune, copy.source);
    if (holder) throw new Refusal(`it moved or removed ${holder}, which holds something that is out of its reach`);
    const locked = listPaths(files).find((name) => folder.isReadOnly(toPath(folder, name)));
    if (locked) throw new Refusal(`it changed ${locked}, which is read-only`);
  }
}

export const OVERFULL = `it added over ${GROWTH.bytes / 2 ** 20} MB or ${GROWTH.entries.toLocaleString("en")} files to its folder`;

/** Keeps the last result, since a file is read to be compared and then to be kept. */
function remember(read: (name: string) => Buffer): (name: string) => Buffer {
  let last: { name: string; bytes: Buffer } | undefined;
  return (name) => {
    if (last?.name !== name) last = { name, bytes: read(name) };
    return last.bytes;
  };
}
