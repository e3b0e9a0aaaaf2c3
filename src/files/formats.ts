// What a review knows of the kinds of file in a folder: notes, other Markdown, and the rest.

import { join, posix } from "node:path";
import {
  changesMode,
  contentOf,
  type Entry,
  type FileChange,
  isFolder,
  isMove,
  isRewrite,
  isTrashed,
  mapPaths,
} from "../changes/change.js";
import { hashContent } from "../changes/stored.js";
import { Disk, type Tree } from "../changes/tree.js";
import { findActiveInAll, isMarkdown, type TextChange } from "../notes/active/active.js";
import { findBreaks } from "../notes/breaks.js";
import { Folder, isNoteName, mayHoldLinks } from "../notes/files/folder.js";
import { findLinks, linkKey } from "../notes/markdown/links.js";
import { readOutline } from "../notes/markdown/outline.js";
import { once } from "../system/data.js";
import { attempt } from "../system/error.js";
import type { NotesScope } from "../system/notes.js";
import { realPath } from "../system/paths.js";
import { decode } from "../system/text-file.js";
import type { Formats, Outline, PlannedFile } from "../workspace/planner.js";
import { Subfolder } from "../workspace/subfolder.js";
import { Reach } from "./reach.js";

const NO_OUTLINE: Outline = { bodyLine: 1, findHeading: () => undefined };
/** Enough of a file that is not Markdown to tell a script by. */
const START_BYTES = 8;

export class FolderFormats implements Formats {
  readonly #disk: Disk;
  readonly #reach: Reach;
  readonly #scope: NotesScope | undefined;
  readonly #notes: Subfolder | undefined;

  /** `limits.notes` lie in the root, if they are given. */
  constructor(
    root: string,
    private readonly draft: Tree,
    limits: ConstructorParameters<typeof Reach>[0],
  ) {
    this.#disk = new Disk(root);
    this.#reach = new Reach(limits);
    this.#scope = limits.notes;
    this.#notes = limits.notes && new Subfolder(root, realPath(limits.notes.folder));
  }

  isNote(path: string): boolean {
    return this.#notes?.holds(path) === true && isNoteName(path);
  }

  isOffLimits(path: string): boolean {
    const real = join(this.#disk.root, path);
    return this.#reach.hides(real) || this.#reach.isReadOnly(real);
  }

  /** A note that is restored is the note that it was. */
  findActive(files: readonly PlannedFile[]): string[][] {
    const found = findActiveInAll(files.map((file) => this.#toTextChange(file)));
    return files.map((file, index) => (found[index]?.length ? found[index] : this.#findRunnable(file)));
  }

  findBreaks(files: readonly FileChange[]): string[][] {
    const getMoves = once(() => listMoves(files));
    const inNotes = this.#findBreaksInNotes(files);
    return files.map((file, index) => [...(inNotes[index] ?? []), ...describeTurnedLink(file, getMoves)]);
  }

  #findBreaksInNotes(files: readonly FileChange[]): string[][] {
    const [notes, scope] = [this.#notes, this.#scope];
    if (!notes || !scope) return files.map(() => []);
    const within = (entry: Entry | undefined): Entry | undefined =>
      entry && entry.kind !== "folder" && notes.holds(entry.path) ? entry : undefined;
    const inner = files.map(({ before, after }) =>
      mapPaths({ before: within(before), after: within(after) }, notes.toInner),
    );
    return findBreaks(new Folder({ ...scope, exclude: [] }), inner);
  }

  outline(path: string, text: string): Outline {
    return isMarkdown(path) ? readOutline(text) : NO_OUTLINE;
  }

  listNewLinks({ before, after }: FileChange): string[] {
    const [old, now = []] = [before, after].map(
      (side) => side && (mayHoldLinks(side.path) ? findLinks(this.#decode(side)).map(({ path }) => linkKey(path)) : []),
    );
    const known = new Set(old);
    return now.filter((key) => !known.has(key));
  }

  toLinkName(path: string): string {
    return linkKey(path);
  }

  #toTextChange({ before, after, template }: PlannedFile): TextChange {
    const shown = after && !isTrashed(after.path) ? after : undefined;
    const path = (shown ?? before)?.path ?? "";
    const [wasOutside, isOutside] = [before?.path ?? path, path].map((one) => !this.#notes?.holds(one));
    if (before && shown && !shown.content && isMarkdown(path) && !isMarkdown(before.path))
      return { path, after: this.#readMoved(before.path, path), isOutside };
    const isArriving = wasOutside && !isOutside && !isMarkdown(path);
    const texts = {
      before: before && !isArriving ? this.#toText(before) : undefined,
      after: shown && this.#toText(shown),
    };
    return { path, from: before?.path, ...texts, template, isOutside };
  }

  /** A file that a move turns into Markdown. One that cannot be read stands as text that always asks. */
  #readMoved(from: string, to: string): string {
    const read = (tree: Tree, path: string): Buffer | undefined => attempt(() => tree.read(path).bytes);
    const bytes = read(this.draft, from) ?? read(this.draft, to) ?? read(this.#disk, from);
    return bytes ? decode(bytes, this.#scope?.encoding) : "<% unread %>";
  }

  /** Of a file that cannot hold Markdown, its start and its hash tell all that counts. */
  #toText(entry: Entry): string {
    const { path, kind, content } = entry;
    if (kind !== "file" || !content) return "";
    if (isMarkdown(path) || mayHoldLinks(path)) return this.#decode(entry);
    return `${content.toString("latin1", 0, START_BYTES)} ${hashContent(content)}`;
  }

  #decode(entry: Entry): string {
    return entry.kind === "file" ? decode(contentOf(entry), this.#scope?.encoding) : "";
  }

  /** A new link, and an executable that is written. On some disks every note has that bit. */
  #findRunnable(file: PlannedFile): string[] {
    const { before, after, follows } = file;
    if (!after || isTrashed(after.path) || isFolder(file)) return [];
    const isWritten = !before || isRewrite(file);
    if (after.kind === "link")
      return isWritten && !isMove(file) && !follows ? [`${after.path}, a link to ${contentOf(after)}`] : [];
    if (isMarkdown(after.path) || !(isWritten || changesMode(file))) return [];
    const mode = after.mode ?? attempt(() => before && this.#disk.stat(before.path))?.mode ?? 0;
    return mode & 0o111 ? [`${after.path}, a file that can be run`] : [];
  }
}

/** "from\0to" for each file that moves, and for each folder in which one keeps its place. */
function listMoves(files: readonly FileChange[]): Set<string> {
  const moves = new Set<string>();
  for (const { before, after } of files.filter(isMove)) {
    const [from, to] = [before.path.split("/"), after.path.split("/")];
    do moves.add(`${from.join("/")}\0${to.join("/")}`);
    while (from.pop() === to.pop() && from.length > 0 && to.length > 0);
  }
  return moves;
}

/** A relative link that moves leads elsewhere, unless its target moves along. */
function describeTurnedLink({ before, after }: FileChange, getMoves: () => ReadonlySet<string>): string[] {
  if (before?.kind !== "link" || !after || isTrashed(after.path) || isTrashed(before.path)) return [];
  const [old, now] = [before, after].map((side) =>
    posix.resolve("/", posix.dirname(side.path), `${contentOf(side)}`).slice(1),
  ) as [string, string];
  if (old === now || isRewrite({ before, after })) return [];
  return getMoves().has(`${old}\0${now}`) ? [] : [`It led to ${old}, and would lead to ${now}.`];
}
