import { listParents } from "../changes/change.js";
import type { FolderEntry } from "../changes/tree.js";
import { checkName } from "../notes/files/folder.js";
import { NOT_DOWNLOADED, parsePlaceholder } from "../notes/files/icloud.js";
import { explainUnreadable, type Skipped } from "../notes/files/walk.js";
import { badCursor } from "../notes/serving/paging.js";
import type { FilesFolder, FoundPath } from "./folder.js";
import { Gitignore } from "./gitignore.js";

/**
 * What lists and searches show under `start`, in the order of the names, from the path `from` on. It opens only the
 * folders that it has reached. A folder comes only if nothing in it does, and no linked one is entered.
 */
export function* walk(
  folder: FilesFolder,
  start: FoundPath,
  from: string | undefined,
  skipped: Skipped,
): Generator<FoundPath> {
  if (from && start.path && !`${from}/`.startsWith(`${start.path}/`)) throw badCursor();
  if (start.kind !== "folder") return yield start;

  function* visit(parent: string, outer: Gitignore, [first = "", ...deeper]: readonly string[]): Generator<FoundPath> {
    let entries: FolderEntry[];
    try {
      entries = sortByName(folder.tree.list(parent).filter(({ name }) => name >= first));
    } catch (error) {
      if (parent === start.path) throw error;
      skipped.set(parent, explainUnreadable(error));
      return;
    }
    const gitignore = outer.enter(parent);
    const prefix = parent && `${parent}/`;
    let isEmpty = !first && parent !== start.path;
    for (const entry of entries) {
      const missing = parsePlaceholder(entry.name);
      const path = prefix + (missing ?? entry.name);
      if (entry.name.startsWith(".") && !missing) continue;
      if (folder.hides(path) || gitignore.ignores(path, entry.isDirectory())) continue;
      isEmpty = false;
      const problem = missing ? NOT_DOWNLOADED : checkListedName(path);
      if (problem) skipped.set(path, problem);
      else if (entry.isDirectory()) yield* visit(path, gitignore, entry.name === first ? deeper : []);
      else yield { path, kind: folder.classify(path, entry) };
    }
    if (isEmpty) yield { path: parent, kind: "folder" };
  }

  const rest = from?.slice(start.path ? start.path.length + 1 : 0).split("/");
  yield* visit(start.path, readOuterIgnores(folder, start.path), rest ?? []);
}

/** The folders that `walk` would enter first. */
export function listSubfolders(folder: FilesFolder, parent: string): string[] {
  const gitignore = readOuterIgnores(folder, parent).enter(parent);
  return sortByName(folder.tree.list(parent).filter((entry) => entry.isDirectory()))
    .map(({ name }) => (parent ? `${parent}/${name}` : name))
    .filter((path) => !checkListedName(path) && !folder.hides(path) && !gitignore.ignores(path, true));
}

/** Why no tool can reach what a listing calls so, if none can. */
export function checkListedName(path: string): string | undefined {
  return path.includes("\ufffd") ? "its name is not UTF-8" : checkName(path);
}

export function sortByName(entries: FolderEntry[]): FolderEntry[] {
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

function readOuterIgnores({ tree }: FilesFolder, path: string): Gitignore {
  const parents = path ? ["", ...listParents(path)] : [];
  return parents.reduce((gitignore, parent) => gitignore.enter(parent), new Gitignore(tree));
}
