import { statSync } from "node:fs";
import { exists, type FileKind, type FolderEntry } from "../../changes/tree.js";
import { attempt, errorCode } from "../../system/error.js";
import { explainSystemError, Refusal, Unreadable } from "../../system/refusal.js";
import { truncate, visible } from "../../system/visible.js";
import { checkName, type Folder, isNoteName, mayHoldLinks } from "./folder.js";
import { NOT_DOWNLOADED, parsePlaceholder } from "./icloud.js";

/** What could not be read, by name, with the reason. */
export type Skipped = Map<string, string>;

export interface Visitor {
  /** `target` is the name of the file that holds the bytes: another one for a symbolic link. */
  file(name: string, target: string): void;
  /** A file that iCloud has not downloaded. If it is a note or a canvas, it is also among the skipped. */
  placeholder?(name: string): void;
  /** Called before the folder is listed. */
  folder?(name: string): void;
  /** Asked before each folder is entered. */
  isDone?(): boolean;
  skipped?: Skipped;
}

/** Visits every visible file under a folder. Linked folders are not entered: their notes have real names, or are out of reach. */
export function walk(folder: Folder, visitor: Visitor, start = ""): void {
  if (visitor.isDone?.()) return;
  visitor.folder?.(start);
  let entries: FolderEntry[];
  try {
    entries = folder.store.list(start);
  } catch (error) {
    if (!start) throw new Refusal(`The notes folder cannot be read: ${explainUnreadable(error)}. Tell the user.`);
    if (errorCode(error) !== "ENOENT") visitor.skipped?.set(start, explainUnreadable(error));
    return;
  }
  const prefix = start && `${start}/`;
  for (const entry of entries) {
    if (!entry.name.startsWith(".")) visit(folder, visitor, prefix + entry.name, entry);
    else {
      const missing = parsePlaceholder(entry.name);
      if (missing && !exists(folder.store, prefix + missing)) visitPlaceholder(folder, visitor, prefix + missing);
    }
  }
}

/** Visits a file of which there is only a placeholder. */
export function visitPlaceholder(folder: Folder, visitor: Visitor, name: string): void {
  if (folder.hides(name) || checkName(name)) return;
  if (mayHoldLinks(name)) visitor.skipped?.set(name, NOT_DOWNLOADED);
  visitor.placeholder?.(name);
}

/** Visits one entry of a folder, and all that it holds. */
export function visit(folder: Folder, visitor: Visitor, name: string, kind: FileKind): void {
  if (folder.hides(name)) return;
  const problem = name.includes("\ufffd") ? "its name is not UTF-8" : checkName(name);
  if (problem) {
    if (isNoteName(name) || kind.isDirectory()) visitor.skipped?.set(name, problem);
  } else if (kind.isFile()) visitor.file(name, name);
  else if (kind.isDirectory()) walk(folder, visitor, name);
  else if (kind.isSymbolicLink()) {
    const target = isNoteName(name) && attempt(() => folder.find(name).target);
    if (target) visitor.file(name, target);
    else if (visitor.skipped && attempt(() => isLinkedFromOutside(folder, name)))
      visitor.skipped.set(name, "it is a link to a folder outside the notes, which is not followed");
  }
}

/** Whether a link leads to a folder that no walk reaches, and that the user has not excluded. */
function isLinkedFromOutside(folder: Folder, name: string): boolean {
  const real = folder.store.realName(name);
  if (!real || !checkName(real)) return false;
  const names = real.startsWith("..") ? [name] : [name, real];
  return !names.some((one) => folder.hides(`${one}/.md`)) && statSync(folder.path(name)).isDirectory();
}

export function noteNames(folder: Folder, skipped?: Skipped): string[] {
  const names: string[] = [];
  walk(folder, { skipped, file: (name) => isNoteName(name) && names.push(name) });
  return names;
}

export function holdsAtMost(folder: Folder, most: number): boolean {
  let count = 0;
  walk(folder, { file: (name) => isNoteName(name) && count++, isDone: () => count > most });
  return count <= most;
}

export function explainUnreadable(error: unknown): string {
  if (error instanceof Unreadable) return error.reason;
  return (
    explainSystemError(error) ??
    (errorCode(error) === "ENOENT" ? "it is gone" : `error ${errorCode(error) ?? "unknown"}`)
  );
}

/** The `skipped` key of a result: absent if nothing was. */
export function formatSkipped(skipped: Skipped): { skipped?: string[] } {
  if (skipped.size === 0) return {};
  const lines = [...skipped].map(([name, reason]) => `${visible(truncate(name, 200))}: ${reason}`).sort();
  return { skipped: lines.length > 10 ? [...lines.slice(0, 10), `and ${lines.length - 10} more`] : lines };
}
