// What many calls come to: each file as it is on the disk, and as the last of them leaves it.

import { posix } from "node:path";
import {
  changesMode,
  contentOf,
  type Entry,
  isDelete,
  isFolder,
  isMove,
  isRewrite,
  isTrashed,
  withoutSameMode,
} from "../changes/change.js";
import { findEntry, hasFolder, type Tree } from "../changes/tree.js";
import { attempt } from "../system/error.js";
import type { Formats, Plan, PlannedFile } from "./planner.js";

/** A folder that a call has made, removed or taken something out of. */
interface TouchedFolder {
  /** The place of the last such call. */
  readonly call: number;
  /** Set if a call made or removed it while it was empty. */
  readonly entry?: Entry;
}

export class NetChange {
  /** By the path that each file has now, or had last. */
  readonly #files = new Map<string, PlannedFile>();
  readonly #removed: PlannedFile[] = [];
  readonly #folders = new Map<string, TouchedFolder>();

  constructor(private readonly formats: Pick<Formats, "isNote">) {}

  /** `call` is the place of the plan's call in the draft. */
  add({ files, prune = [] }: Pick<Plan, "files" | "prune">, call: number): void {
    const touch = (path: string, entry = this.#folders.get(path)?.entry): unknown =>
      this.#folders.set(path, { call, entry });
    for (const path of prune) touch(path);
    for (const file of files) {
      const { before, after } = file;
      const entry = (before ?? after) as Entry;
      // A folder that a drafted note only passes through is not made.
      const isLeft =
        before && before.path !== after?.path && !isTrashed(before.path) && !this.formats.isNote(before.path);
      if (isLeft && before.path.includes("/")) touch(posix.dirname(before.path));
      if (isFolder(file)) {
        touch(entry.path, entry);
        continue;
      }
      const earlier = file.before && this.#files.get(file.before.path);
      if (file.before) this.#files.delete(file.before.path);
      const net = earlier ? compose(earlier, file) : file;
      if (net.after) this.#files.set(net.after.path, net);
      else this.#removed.push(net);
    }
  }

  /** A deleted file reaches the trash as it is on the disk, and one that only the draft had leaves no trace. */
  list(): PlannedFile[] {
    return [...this.#removed, ...this.#files.values()].flatMap((file) => {
      const { before, after } = file;
      if (!before) return after && !isTrashed(after.path) ? file : [];
      const isEdited = after && isTrashed(after.path) && isRewrite(file);
      const net = isEdited ? { before, after: { ...before, path: after.path } } : withoutSameMode(file);
      return !after || isMove(net) || isRewrite(net) || changesMode(net) || isDelete(net) ? net : [];
    });
  }

  /** The folders that come or go, unless they do so with their files. Each has the place of the call that it is due to. */
  listFolders(disk: Tree, draft: Tree): { readonly call: number; readonly file: PlannedFile }[] {
    return [...this.#folders].flatMap(([path, { call, entry }]) => {
      const [was, is] = [hasFolder(disk, path), hasFolder(draft, path)];
      if (was === is || (!entry && attempt(() => (is ? draft : disk).list(path).length) !== 0)) return [];
      const folder = entry ?? { path, kind: "folder" };
      return { call, file: is ? { after: folder } : { before: folder } };
    });
  }
}

/** Two changes to one file as one. A plain move carries no bytes and may carry no mode, so those come from the other change. */
function compose(first: PlannedFile, second: PlannedFile): PlannedFile {
  const withContent = (entry: Entry | undefined, other: Entry | undefined): Entry | undefined =>
    entry && { ...entry, content: entry.content ?? other?.content, mode: entry.mode ?? other?.mode };
  return {
    before: withContent(first.before, second.before),
    after: withContent(second.after, first.after),
    follows: first.follows && second.follows,
    template: first.template,
  };
}

/**
 * The files in an order in which each leaves its path before another takes it. Files that trade paths in a ring
 * stay, and trade their bytes and modes. Undefined if one of those is a symbolic link, or has hard links, which would
 * get the other's bytes.
 */
export function orderFiles(files: readonly PlannedFile[], disk: Tree): PlannedFile[] | undefined {
  const leaving = new Map(
    files.flatMap((file) => (file.before && (!file.after || isMove(file)) ? [[file.before.path, file]] : [])),
  );
  const ordered = new Map<PlannedFile, PlannedFile | undefined>();
  for (const first of files) {
    const chain = new Set<PlannedFile>();
    let next: PlannedFile | undefined = first;
    for (; next && !ordered.has(next) && !chain.has(next); next = leaving.get(next.after?.path ?? "")) chain.add(next);
    const isRing = next !== undefined && chain.has(next);
    for (const file of [...chain].reverse()) ordered.set(file, isRing ? toRewrite(file, disk) : file);
  }
  const all = [...ordered.values()];
  return all.every((file) => file !== undefined) ? all : undefined;
}

function toRewrite({ before, after }: PlannedFile, disk: Tree): PlannedFile | undefined {
  const [source, target] = [before, after].map((side) => {
    const found = findEntry(disk, side?.path ?? "");
    if (typeof found !== "object" || found.kind !== "file") return undefined;
    const stats = disk.stat(found.path);
    return stats?.nlink === 1 ? { ...found, mode: stats.mode } : undefined;
  });
  if (!source || !target) return undefined;
  const content = after?.content ?? contentOf(source);
  const mode = after?.mode ?? source.mode;
  return withoutSameMode({ before: target, after: { ...source, path: target.path, mode, content }, traded: true });
}
