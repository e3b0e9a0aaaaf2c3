// What many calls come to: each file as it is on the disk, and as the last of them leaves it.

import { changesMode, contentOf, type Entry, isDelete, isMove, isRewrite, isTrashed } from "../changes/change.js";
import { findEntry, type Tree } from "../changes/tree.js";
import type { Plan, PlannedFile } from "./planner.js";

export class NetChange {
  /** By the path that each file has now, or had last. */
  readonly #files = new Map<string, PlannedFile>();
  readonly #removed: PlannedFile[] = [];

  add({ files, prune = [] }: Pick<Plan, "files" | "prune">): void {
    for (const path of prune)
      if (this.#files.get(path)?.after?.kind === "folder" && !files.some(({ before }) => before?.path === path))
        this.#files.delete(path);
    for (const file of files) {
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
      const net = isEdited ? { before, after: { ...before, path: after.path } } : file;
      return !after || isMove(net) || isRewrite(net) || changesMode(net) || isDelete(net) ? net : [];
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
  return { before: target, after: { ...source, path: target.path, content }, traded: true };
}
