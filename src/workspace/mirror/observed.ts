// A server with "folder" where there is no sandbox. It works on the real folder, and a copy from before each call
// gives the diff and the undo.

import { join, posix } from "node:path";
import { type FileChange, listParents, listPaths } from "../../changes/change.js";
import { formatDiff } from "../../changes/diff.js";
import { History, hashKey } from "../../changes/history.js";
import { type Provenance, recordFile, startRecord } from "../../changes/record.js";
import { Disk } from "../../changes/tree.js";
import { attempt, errorMessage } from "../../system/error.js";
import { Queue } from "../../system/queue.js";
import { findReason } from "../../system/refusal.js";
import { listed } from "../../system/visible.js";
import { compare, type Snapshot } from "./compare.js";
import { Copy, toSnapshot } from "./copy.js";
import { isNeverCopied, listSkipped, type MirroredFolder, MOST, tellLeftOut, toPath } from "./folder.js";
import { type Listing, listDiffering, listTree } from "./listing.js";

export class ObservedServer {
  readonly kind = "observed";
  readonly #copy: Copy;
  readonly #disk: Disk;
  readonly #history: History;
  readonly #skipped: ReadonlySet<string>;
  readonly #told = new Set<string>();
  /** With two calls at once, neither change could be told from the other. */
  readonly #queue = new Queue();

  /** Makes the first copy. */
  constructor(readonly folder: MirroredFolder) {
    this.#copy = new Copy(folder.home);
    this.#disk = new Disk(folder.path);
    this.#history = new History(folder.home);
    this.#skipped = listSkipped(folder);
    try {
      this.#catchUp();
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** Makes a call and records what then differs. `diff` leaves out what is excluded. Gives the reason if it was not made. */
  observe<Result>(
    call: () => Promise<Result>,
    provenance: Provenance,
  ): Promise<{ result: Result; diff?: string } | string> {
    return this.#queue.add(async () => {
      try {
        this.#catchUp();
      } catch (error) {
        return `the copy of its folder that an undo needs cannot be made: ${explain(error)}`;
      }
      const result = await call();
      try {
        const shown = this.#record(provenance).filter(
          (file) => !listPaths([file]).some((name) => this.#isExcluded(name)),
        );
        return { result, diff: formatDiff(shown) || undefined };
      } catch (error) {
        this.folder.onNotice(
          `What ${provenance.tool} changed in ${this.folder.path} cannot be undone: ${explain(error)}.`,
        );
        return { result };
      }
    });
  }

  /**
   * Lists the folder now. The function gives the files that had changed since a time, and each folder that had changed
   * with none of its files, as after a delete.
   */
  findChanges(): (since: number) => string[] {
    const stamps = [...(attempt(() => this.#list().stamps) ?? [])];
    const top = attempt(() => this.#disk.stat(""))?.ctimeMs ?? 0;
    return (since) => {
      const changed = stamps.flatMap(([name, { kind, ctimeMs }]) =>
        ctimeMs > since ? name + (kind === "folder" ? "/" : "") : [],
      );
      const explained = new Set(changed.map((name) => `${posix.dirname(name)}/`));
      return [...changed, ...(top > since ? ["./"] : [])].filter((name) => !explained.has(name));
    };
  }

  close(): void {
    this.#copy.discard();
  }

  #catchUp(): void {
    const source = toSnapshot(this.#disk, this.#list());
    this.#copy.update(source, this.#copy.listOutdated(source));
    tellLeftOut(this.folder, source.listing, this.#told, "there is no diff and no undo for");
  }

  #record(provenance: Provenance): FileChange[] {
    const [copy, now] = [this.#copy, toSnapshot(this.#disk, this.#list())];
    const old = { listing: copy.source, read: (name: string) => copy.read(name, copy.own.stamps.get(name)) };
    const isListed = (name: string): boolean => !old.listing.leftOut.has(name) && !now.listing.leftOut.has(name);
    const names = listDiffering(old.listing, now.listing).filter(isListed);
    // One change cannot turn a file into a folder or a link, so what has made way is a change of its own.
    const kindIn = ({ listing }: Snapshot, name: string): unknown => listing.stamps.get(name)?.kind;
    const replaced = new Set(
      names.filter((name) => kindIn(now, name) && (kindIn(old, name) ?? kindIn(now, name)) !== kindIn(now, name)),
    );
    if (replaced.size === 0) return this.#keep(old, now, names, provenance);
    const hasMadeWay = (name: string): boolean => [name, ...listParents(name)].some((path) => replaced.has(path));
    const stamps = new Map([...old.listing.stamps].filter(([name]) => !hasMadeWay(name)));
    const between = { ...old, listing: { ...old.listing, stamps } };
    const gone = names.filter((name) => kindIn(old, name) && hasMadeWay(name));
    const rest = names.filter((name) => kindIn(between, name) || kindIn(now, name));
    return [...this.#keep(old, between, gone, provenance), ...this.#keep(between, now, rest, provenance)];
  }

  /** Enters in the history how the versions differ at these names. */
  #keep(old: Snapshot, now: Snapshot, names: readonly string[], provenance: Provenance): FileChange[] {
    const { files, prune, beyond } = compare(old, now, names);
    const lost = [...beyond].map(([name, why]) => `${name} (${why})`);
    if (lost.length > 0) this.folder.onNotice(`What ${provenance.tool} did to ${listed(lost, 10)} cannot be undone.`);
    if (files.length === 0) return [];
    const kept = files.map((file) => this.#keepDeleted(file, provenance.run));
    this.#history.keep({
      ...startRecord(this.folder.path, { ...provenance, observed: true }),
      made: names.filter((name) => !old.listing.stamps.has(name) && now.listing.stamps.get(name)?.kind === "folder"),
      modes: Object.fromEntries(prune.map((name) => [name, old.listing.stamps.get(name)?.mode ?? 0o700])),
      files: kept.map((file) => recordFile(file)),
    });
    return kept;
  }

  /** The copy of a file that the server has removed becomes the history's. */
  #keepDeleted(file: FileChange, run: string): FileChange {
    const { before, after } = file;
    if (after || before?.kind !== "file") return file;
    const { deleted } = this.#history;
    const stored = deleted.chooseName(hashKey(run), before.path);
    deleted.put(join(this.#copy.path, before.path), stored);
    for (const { stamps } of [this.#copy.own, this.#copy.source]) stamps.delete(before.path);
    return { before: { ...before, stored } };
  }

  #isExcluded(name: string): boolean {
    return this.folder.hides(toPath(this.folder, name));
  }

  /** The server can reach what is excluded, so an undo must too. */
  #list(): Listing {
    const { folder } = this;
    const hides = (name: string): boolean =>
      isNeverCopied(name) || this.#skipped.has(name) || folder.isOwn(toPath(folder, name));
    return listTree(this.#disk, { hides, keepsAllLinks: true, most: MOST });
  }
}

function explain(error: unknown): string {
  return findReason(error) ?? errorMessage(error);
}
