import { posix } from "node:path";
import { contentOf } from "../../changes/change.js";
import type { History } from "../../changes/history.js";
import { DRAFT_INODE, type FolderEntry, findEntry } from "../../changes/tree.js";
import { sha256 } from "../../system/data.js";
import { Refusal } from "../../system/refusal.js";
import { listed } from "../../system/visible.js";
import { withSuffix } from "./file-names.js";
import { type Folder, isNoteName } from "./folder.js";

const TRASH = ".trash";
const UNCUT_BYTES = 220;
const COPY = / \(deleted ([1-9]\d{0,8})\)(?=\.md$)/i;

/** A free name in the trash: the note's own, or `name (deleted 2).md` and so on. */
export function trashName(folder: Folder, name: string): string {
  const last = listCopies(folder, name).at(-1)?.number ?? 0;
  for (let number = last + 1; ; number++) {
    const free = `${TRASH}/${copyName(name, number)}`;
    if (!folder.store.stat(free)) return free;
  }
}

/**
 * The copy in the trash of the note that Holdfast last deleted under this name. An editor puts its own deletes there
 * too, under their bare names, so nothing tells whether one of those was excluded.
 */
export function trashedCopy(folder: Folder, history: History, name: string): string {
  const copies = listCopies(folder, name).map((copy) => copy.name);
  const own = history.listTrashed(folder.root);
  const mayRestore = (copy: string): boolean => isVisible(folder, copy) && isOwn(folder, copy, own);
  const copy = copies.findLast(mayRestore);
  if (copy) return copy;
  const others = listTrash(folder, TRASH).filter(mayRestore);
  const names = [...new Set(others.map(toNoteName))].sort();
  const held = names.length > 0 ? `It holds ${listed(names)}. Name one of those.` : "It holds none.";
  throw new Refusal(
    `The trash holds no ${name} that delete_note put there, and only such notes can be restored. ${held}`,
  );
}

/** Whether a draft has put the file there, or it is as one of our deletes left it. `own` has their hashes by name. */
function isOwn(folder: Folder, copy: string, own: ReadonlyMap<string, string | undefined>): boolean {
  if (folder.store.stat(copy)?.ino === DRAFT_INODE) return true;
  const hash = own.get(copy.normalize());
  const found = hash ? findEntry(folder.store, copy) : "absent";
  return typeof found === "object" && sha256(contentOf(found)) === hash;
}

function toNoteName(copy: string): string {
  return copy.slice(TRASH.length + 1).replace(COPY, "");
}

function copyName(name: string, number: number): string {
  return number === 1 ? name : withSuffix(name, ` (deleted ${number})`);
}

function listCopies(folder: Folder, name: string): { name: string; number: number }[] {
  if (!folder.isDirect(`${TRASH}/${name}`))
    throw new Refusal(`A file or a link stands where a folder of ${TRASH}/${name} should be. Tell the user.`);
  const parent = posix.join(TRASH, posix.dirname(name));
  // The copies of a very long name have it cut short.
  const like = Buffer.byteLength(posix.basename(name)) > UNCUT_BYTES ? undefined : posix.basename(name);
  return listEntries(folder, parent, like)
    .filter((entry) => !entry.isDirectory())
    .flatMap((entry) => {
      const copy = `${parent}/${entry.name}`;
      const isCopy = (number: number): boolean => copy.normalize() === `${TRASH}/${copyName(name, number)}`.normalize();
      const numbers = [1, Number(COPY.exec(copy)?.[1] ?? 1)].filter(isCopy);
      return numbers.slice(0, 1).map((number) => ({ name: copy, number }));
    })
    .sort((a, b) => a.number - b.number);
}

function isVisible(folder: Folder, copy: string): boolean {
  return ![copy, copy.slice(TRASH.length + 1), toNoteName(copy)].some((name) => folder.hides(name));
}

function listTrash(folder: Folder, parent: string): string[] {
  return listEntries(folder, parent).flatMap((entry) => {
    const name = `${parent}/${entry.name}`;
    return entry.isDirectory() ? listTrash(folder, name) : isNoteName(name) ? [name] : [];
  });
}

function listEntries(folder: Folder, name: string, like?: string): FolderEntry[] {
  const isThere = folder.store.stat(name)?.isDirectory();
  return isThere ? folder.store.list(name, like) : [];
}
