// What takes one recorded file's change back, on a folder that may have changed since.

import { isAscii, isUtf8 } from "node:buffer";
import { changesMode, contentOf, type Entry, type FileChange, invert, isDelete, isMove, isTrashed } from "./change.js";
import type { DeletedFiles } from "./deleted.js";
import { mergeBack } from "./merge.js";
import type { RecordedFile } from "./record.js";
import { hasContent, isVersion, loadFile, readSplices } from "./stored.js";
import { Disk, type Found, findEntry, isRespelling } from "./tree.js";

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

  constructor(
    root: string,
    private readonly deleted: DeletedFiles,
  ) {
    this.#disk = new Disk(root);
  }

  /** Works out the file's inverse, and takes it as made. */
  takeBack(file: RecordedFile): Inverse {
    if (file.folder) return { change: invert(loadFile(file, "after")) };
    const inverse = this.#invert(file);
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
    if (before) this.#planned.set(before.path, () => "absent");
    if (after) this.#planned.set(after.path, after.content || !findSource ? () => after : findSource);
    return inverse;
  }

  find(path: string, withContent = true): Found {
    const found = this.#findLater(path)(withContent);
    return typeof found === "object" ? { ...found, path } : found;
  }

  #findLater(path: string): (withContent: boolean) => Found {
    return this.#planned.get(path) ?? ((withContent) => findEntry(this.#disk, path, withContent));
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
