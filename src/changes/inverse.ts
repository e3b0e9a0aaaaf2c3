// What takes one recorded file's change back, on a folder that may have changed since.

import { isAscii, isUtf8 } from "node:buffer";
import { attempt } from "../system/error.js";
import {
  changesMode,
  contentOf,
  type Entry,
  type FileChange,
  invert,
  isDelete,
  isMove,
  isRewrite,
  isTrashed,
  listParents,
} from "./change.js";
import type { DeletedFiles } from "./deleted.js";
import { mergeBack } from "./merge.js";
import type { RecordedFile } from "./record.js";
import { hasContent, isVersion, loadFile, readSplices } from "./stored.js";
import { Disk, type Found, findEntry, isDirect, isRespelling } from "./tree.js";

/** It is empty if the file is already as it was. It has both fields if a move is taken back and an edit is not. */
export interface Inverse {
  readonly change?: FileChange;
  /** Why its text stays as it is. Completes a sentence. */
  readonly reason?: string;
}

export const CHANGED = "it has changed since";

/** A folder as it would be once some files have been taken back. It writes nothing. */
export class Rewind {
  readonly #disk: Disk;
  readonly #planned = new Map<string, (withContent: boolean) => Found>();
  readonly #modes = new Map<string, number | undefined>();

  constructor(
    root: string,
    private readonly deleted: DeletedFiles,
  ) {
    this.#disk = new Disk(root);
  }

  /** Works out the file's inverse, and takes it as made. */
  takeBack(file: RecordedFile): Inverse {
    if (file.folder) return this.#takeBackFolder(invert(loadFile(file, "after")));
    const inverse = this.#keepLaterMode(this.#invert(file));
    const { before, after } = inverse.change ?? {};
    if (after && after.path !== before?.path && !this.#isFree(after.path, before?.path)) {
      const found = this.find(after.path, hasContent(file));
      const isBack = !before && hasContent(file) && typeof found === "object" && isVersion(found, file, "before");
      return isBack ? {} : { reason: `another file is now named ${after.path}` };
    }
    const { stored } = after ?? {};
    const findStored =
      stored && ((withContent: boolean) => findEntry(new Disk(this.deleted.path), stored, withContent));
    const findSource = before ? this.#findLater(before.path) : findStored;
    if (after) this.#modes.set(after.path, after.mode ?? (before && this.#findMode(before.path)));
    if (before) this.#planned.set(before.path, () => "absent");
    if (after) this.#planned.set(after.path, after.content || !findSource ? () => after : findSource);
    return inverse;
  }

  /** Takes those of the folders as removed that are now empty. */
  prune(paths: readonly string[]): void {
    for (const path of paths.toSorted().reverse()) {
      const entries = attempt(() => this.#disk.list(path));
      const isEmpty = entries?.every(({ name }) => this.find(`${path}/${name}`, false) === "absent");
      if (isEmpty && !this.#planned.has(path)) this.#planned.set(path, () => "absent");
    }
  }

  find(path: string, withContent = true): Found {
    const found = this.#findLater(path)(withContent);
    return typeof found === "object" ? { ...found, path } : found;
  }

  #findLater(path: string): (withContent: boolean) => Found {
    const planned = this.#planned.get(path);
    if (planned) return planned;
    // A file that has gone no longer stands in a folder's way, and one that is back does.
    const parents = listParents(path).flatMap((parent) => this.#planned.get(parent)?.(false) ?? []);
    if (parents.length > 0) return () => (parents.every((found) => found === "absent") ? "absent" : "other");
    return (withContent) => findEntry(this.#disk, path, withContent);
  }

  #findMode(path: string): number | undefined {
    return this.#modes.has(path) ? this.#modes.get(path) : attempt(() => this.#disk.stat(path))?.mode;
  }

  #takeBackFolder(change: FileChange): Inverse {
    const { path } = (change.before ?? change.after) as Entry;
    const isFolder =
      !this.#planned.has(path) && attempt(() => isDirect(this.#disk, path) && this.#disk.stat(path)?.isDirectory());
    const isFree = this.find(path, false) === "absent";
    if (change.after) return isFolder || isFree ? { change } : { reason: `another file is now named ${path}` };
    if (isFolder) this.prune([path]);
    return isFolder || isFree ? { change } : {};
  }

  /** A mode that the user has set since stays. */
  #keepLaterMode(inverse: Inverse): Inverse {
    const { before, after } = inverse.change ?? {};
    if (!before || !after || !changesMode({ before, after })) return inverse;
    const mode = this.#findMode(before.path);
    if (!changesMode({ before, after: { mode } })) return inverse;
    const change = { ...inverse.change, before: { ...before, mode: undefined }, after: { ...after, mode: undefined } };
    if (isMove(change) || isRewrite(change)) return { ...inverse, change };
    return changesMode({ before: { mode }, after }) ? { reason: CHANGED } : {};
  }

  #isFree(path: string, leaving = ""): boolean {
    return this.find(path, false) === "absent" || isRespelling(this.#disk, path, leaving);
  }

  #invert(file: RecordedFile): Inverse {
    if (!file.after) {
      const isKept = hasContent(file) || this.deleted.has(file.before?.stored ?? "none");
      return isKept ? { change: invert(loadFile(file, "after")) } : { reason: "Holdfast's copy of it is gone" };
    }
    const found = this.find(file.after.path, hasContent(file));
    const now = typeof found === "object" ? found : undefined;
    if (now && isVersion(now, file, "after"))
      return { change: invert({ ...loadFile(file, "after", now.content), traded: file.traded }) };
    // Files that traded names were written as a trade of bytes. A merge would put the later edit into the other file.
    if (file.traded) return { reason: CHANGED };
    if (isDelete(file)) {
      // What lies in the trash now may be another file of that name.
      if (file.content === undefined) return { reason: "its copy in the trash has changed or gone since" };
      return { change: { after: loadFile(file, "after", Buffer.from(file.content, "base64")).before } };
    }
    if (found === "absent") return { reason: "it has been moved or removed since" };
    // To take back an addition or a restore removes the file, and so would lose the later edit.
    if (!file.before || isTrashed(file.before.path) || now?.kind !== "file" || file.link) return { reason: CHANGED };
    const content = isVersion(now, file, "before") ? now.content : mergeText(contentOf(now), file);
    const mode = content && changesMode(file) ? file.before.mode : undefined;
    const after: Entry = { path: file.before.path, kind: "file", mode, content: content ?? now.content };
    const before = { ...now, mode: mode && file.after.mode };
    const change = isMove(file) || mode || (content && content !== now.content) ? { before, after } : undefined;
    return { change, reason: content ? undefined : CHANGED };
  }
}

/** The content without the edit. Undefined on an overlap, or if the file has since been saved in another encoding. */
function mergeText(content: Buffer, file: RecordedFile): Buffer | undefined {
  const splices = readSplices(file);
  const isRecoded = file.encoding !== undefined && !isAscii(content) && isUtf8(content) !== (file.encoding === "UTF-8");
  return isRecoded && splices.some(({ removed }) => !isAscii(removed)) ? undefined : mergeBack(content, splices);
}
