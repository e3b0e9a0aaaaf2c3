import { posix } from "node:path";
import { sha256 } from "../../system/data.js";
import { attempt } from "../../system/error.js";
import type { Folder } from "./folder.js";

/** A file under one name, with its bytes. Those of a symbolic link are the path that it holds. */
export interface FileState {
  readonly name: string;
  readonly bytes: Buffer;
}

/** One file made (no `before`), removed (no `after`), rewritten, renamed, or both. A delete is a rename. */
export interface FileChange {
  readonly before?: FileState;
  readonly after?: FileState;
  readonly link?: boolean;
  /** The mode of a file that is made again by an undo. */
  readonly mode?: number;
}

/** The names alone, which a `FileChange` and its record share. */
export interface FileNames {
  readonly before?: { readonly name: string };
  readonly after?: { readonly name: string };
}

/** What one call does to the folder: all of it, or nothing. */
export interface Change {
  readonly files: readonly FileChange[];
  /** Folders to remove afterwards, if they are empty. */
  readonly prune?: readonly string[];
}

export function inverted({ before, after, ...rest }: FileChange): FileChange {
  return { ...rest, before: after, after: before };
}

export function isTrashed(name: string): boolean {
  return name.startsWith(".trash/");
}

/** The names that a change touches, outside the trash. */
export function listNames(files: readonly FileNames[]): string[] {
  const names = files.flatMap(({ before, after }) => [before?.name ?? [], after?.name ?? []].flat());
  return [...new Set(names)].filter((name) => !isTrashed(name));
}

export type Found = { readonly bytes: Buffer; readonly link: boolean } | "absent" | "other";

/** What is under a name now, with no link followed. */
export function inspect(folder: Folder, name: string): Found {
  if (!folder.isDirect(name)) return "other";
  const stats = folder.store.stat(name);
  if (!stats) return "absent";
  if (stats.isSymbolicLink()) return { bytes: folder.store.readLink(name), link: true };
  return attempt(() => ({ bytes: folder.store.read(name).bytes, link: false })) ?? "other";
}

function holds(found: Found, bytes: Buffer, link = false): boolean {
  return typeof found === "object" && found.link === link && found.bytes.equals(bytes);
}

/** Whether `name` is just another spelling of `real`, on a disk that ignores case. */
export function isRespelling(folder: Folder, name: string, real: string): boolean {
  if (name === real || name.normalize().toLowerCase() !== real.normalize().toLowerCase()) return false;
  const [found, other] = [name, real].map((one) => attempt(() => folder.store.realName(one)));
  return found !== undefined && found === other && posix.basename(found) === posix.basename(real);
}

/** The name that is not as a file's change expects it, if any. */
export function findConflict(
  folder: Folder,
  { before, after, link }: FileChange,
  look = (name: string): Found => inspect(folder, name),
): string | undefined {
  if (before && !holds(look(before.name), before.bytes, link)) return before.name;
  if (!after || after.name === before?.name || look(after.name) === "absent") return undefined;
  return before && isRespelling(folder, after.name, before.name) ? undefined : after.name;
}

/** The `version` that the tools give for a note's bytes. */
export function hashVersion(bytes: Buffer): string {
  return sha256(bytes).slice(0, 16);
}
