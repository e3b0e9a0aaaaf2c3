import { join, posix } from "node:path";
import { type FileKind, isAmong, type Tree } from "../changes/tree.js";
import { mayBeAttachment } from "../notes/attachments/withheld.js";
import { checkName, Folder } from "../notes/files/folder.js";
import { hasPlaceholder, notDownloaded } from "../notes/files/icloud.js";
import { attempt } from "../system/error.js";
import type { FilesSetup } from "../system/files.js";
import { isInside, realPath } from "../system/paths.js";
import { type Refusal, refuse } from "../system/refusal.js";
import { quoted } from "../system/visible.js";
import { Reach } from "./reach.js";

/** `special` is a pipe, a socket, a device, or a link that leads to nothing in reach. It is named, and never opened. */
export type PathKind = "file" | "folder" | "link" | "special";

export interface FoundPath {
  /** As the disk spells it, with linked folders resolved. Empty for the folder itself. */
  readonly path: string;
  readonly kind: PathKind;
}

/** Where a path leads. What is `hidden` may or may not exist, and a model is not told which. */
export type Location = FoundPath | { readonly path: string; readonly kind: "absent" | "hidden" };

/** The folder of the files server. Every path from outside is checked here. */
export class FilesFolder {
  readonly tree: Tree;
  readonly #names: Folder;
  readonly #reach: Reach;
  readonly #notes: { readonly root: string; readonly encoding?: string } | undefined;

  constructor(setup: FilesSetup, tree: Tree) {
    const { files, notes } = setup;
    this.tree = tree;
    this.#names = new Folder({ folder: files.folder }, tree);
    this.#reach = new Reach(setup);
    this.#notes = notes && { root: realPath(notes.folder), encoding: notes.encoding };
  }

  hides(path: string): boolean {
    if (this.#reach.hides(this.#toAbsolute(path))) return true;
    return mayBeAttachment(path) && isAmong(this.#reach.listWithheld(), this.tree, path);
  }

  /** The real paths of the files that excluded notes link to. */
  listWithheld(): string[] {
    return [...this.#reach.listWithheld()].sort();
  }

  isReadOnly(path: string): boolean {
    return this.#reach.isReadOnly(this.#toAbsolute(path));
  }

  /** The encoding of a file that is not Unicode, if the user has named one. */
  findEncoding(path: string): string | undefined {
    const notes = this.#notes;
    return notes?.encoding && isInside(this.#toAbsolute(path), notes.root) ? notes.encoding : undefined;
  }

  /** Follows the links on the way, but not one at the end. */
  locate(asked: string): Location {
    const name = asked.replace(/^\.(?:\/|$)/, "").replace(/(?<=[^/])\/$/, "");
    const problem = name && checkName(name);
    if (problem) throw refuse(`${quoted(asked)} is out of reach: ${problem}.`, "Give a path such as docs/plan.txt.");
    if (this.hides(name)) return { path: name, kind: "hidden" };
    let item: FoundPath = { path: "", kind: "folder" };
    const parts = name ? name.split("/") : [];
    for (const [index, part] of parts.entries()) {
      const parent = this.follow(item);
      if (parent.kind !== "folder") throw refuse(`${quoted(item.path)} is not a folder.`, SEE_LIST);
      const whole = posix.join(parent.path, ...parts.slice(index));
      if (this.hides(whole)) return { path: name, kind: "hidden" };
      const found = this.#names.findEntry(parent.path, part);
      const stats = found && this.tree.stat(found.name);
      if (!found || !stats) {
        if (hasPlaceholder(this.tree, whole)) throw notDownloaded(whole);
        return { path: whole, kind: "absent" };
      }
      if (this.hides(found.name)) return { path: name, kind: "hidden" };
      item = { path: found.name, kind: this.classify(found.name, stats) };
    }
    return item;
  }

  /** Like `locate`, for what must be there. */
  find(asked: string): FoundPath {
    const { path, kind } = this.locate(asked);
    if (kind === "absent" || kind === "hidden") throw refuse(`There is nothing at ${quoted(asked)}.`, SEE_LIST);
    return { path, kind };
  }

  /** The file or folder that an item is, or links to. */
  follow(item: FoundPath): FoundPath {
    const target = item.kind === "link" ? this.#findTarget(item.path) : item;
    if (!target || target.kind === "special") throw refuseSpecial(item.path);
    return target;
  }

  classify(path: string, kind: FileKind): PathKind {
    if (kind.isSymbolicLink()) return this.#findTarget(path) ? "link" : "special";
    return kind.isFile() ? "file" : kind.isDirectory() ? "folder" : "special";
  }

  #findTarget(link: string): FoundPath | undefined {
    const path = attempt(() => this.tree.realName(link));
    if (path === undefined || (path && checkName(path)) || this.hides(path)) return undefined;
    const stats = this.tree.stat(path);
    return stats?.isFile() ? { path, kind: "file" } : stats?.isDirectory() ? { path, kind: "folder" } : undefined;
  }

  #toAbsolute(path: string): string {
    return join(this.#names.root, path);
  }
}

const SEE_LIST = "Call list_files to see what is there.";

export function refuseSpecial(path: string): Refusal {
  return refuse(
    `${quoted(path)} is a pipe, a device or a link that leads out of reach, so it is left alone.`,
    "Tell the user.",
  );
}
