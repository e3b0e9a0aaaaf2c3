import { posix } from "node:path";
import { listed, Refusal } from "../refusal.js";
import { withSuffix } from "./file-names.js";
import { type Folder, isNoteName } from "./folder.js";
import type { FolderEntry } from "./store.js";

const TRASH = ".trash";
const COPY = / \(deleted ([1-9]\d{0,8})\)(?=\.md$)/i;

/** A free name in the trash: the note's own, or `name (deleted 2).md` and so on. */
export function trashName(folder: Folder, name: string): string {
  const last = listCopies(folder, name).at(-1)?.number ?? 0;
  for (let number = last + 1; ; number++) {
    const free = `${TRASH}/${copyName(name, number)}`;
    if (!folder.store.stat(free)) return free;
  }
}

/** The copy in the trash of the note that was last deleted under this name. */
export function trashedCopy(folder: Folder, name: string): string {
  const copy = isVisible(folder, name) ? listCopies(folder, name).at(-1) : undefined;
  if (copy) return copy.name;
  const names = [...new Set(trashed(folder, "").map((other) => other.replace(COPY, "")))].sort();
  const held = names.length > 0 ? `It holds ${listed(names)}. Name one of those.` : "It is empty.";
  throw new Refusal(`The trash holds no ${name}. ${held}`);
}

function copyName(name: string, number: number): string {
  return number === 1 ? name : withSuffix(name, ` (deleted ${number})`);
}

function listCopies(folder: Folder, name: string): { name: string; number: number }[] {
  if (!folder.isDirect(`${TRASH}/${name}`))
    throw new Refusal(`A file or a link stands where a folder of ${TRASH}/${name} should be. Tell the user.`);
  const parent = posix.join(TRASH, posix.dirname(name));
  return listEntries(folder, parent)
    .filter((entry) => !entry.isDirectory())
    .flatMap((entry) => {
      const copy = `${parent}/${entry.name}`;
      const isCopy = (number: number): boolean => copy.normalize() === `${TRASH}/${copyName(name, number)}`.normalize();
      const numbers = [1, Number(COPY.exec(copy)?.[1] ?? 1)].filter(isCopy);
      return numbers.slice(0, 1).map((number) => ({ name: copy, number }));
    })
    .sort((a, b) => a.number - b.number);
}

function isVisible(folder: Folder, name: string): boolean {
  return !folder.hides(name) && !folder.hides(name.replace(COPY, ""));
}

function trashed(folder: Folder, prefix: string): string[] {
  return listEntries(folder, `${TRASH}/${prefix}`.slice(0, -1)).flatMap((entry) => {
    const name = prefix + entry.name;
    if (entry.name.startsWith(".") || !isVisible(folder, name)) return [];
    return entry.isDirectory() ? trashed(folder, `${name}/`) : isNoteName(name) ? [name] : [];
  });
}

function listEntries(folder: Folder, name: string): FolderEntry[] {
  const isThere = folder.store.stat(name)?.isDirectory();
  return isThere ? folder.store.list(name) : [];
}
