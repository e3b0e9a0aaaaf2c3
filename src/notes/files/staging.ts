// The two steps by which one file changes: its new bytes are staged under a hidden name, then swapped in.
import { accessSync, constants, lstatSync, symlinkSync } from "node:fs";
import { posix } from "node:path";
import { isInUse, publish, remove, removeIfEmpty, rename, writeSynced } from "../../system/durable.js";
import { explainSystemError, Refusal } from "../refusal.js";
import type { FileChange, FileNames } from "./change.js";
import type { Folder } from "./folder.js";

/** The id of the change, the file's place in it, and whether the bytes are those that take it back. */
export const STAGED_NAME = /^\.holdfast-([\da-f]{12})-(\d+)(-back)?\.tmp$/;

/** A file is not as it was when the change was planned. */
export class Conflict extends Refusal {
  constructor(readonly note: string) {
    super(`Another program changed ${note} just now, so nothing was changed. Read it, and try again.`);
  }
}

/** A staged file lies in the folder where its bytes will end. `mark` completes `STAGED_NAME`. */
export function stagedName({ before, after }: FileNames, mark: string): string {
  return posix.join(posix.dirname((after ?? before)?.name ?? ""), `.holdfast-${mark}.tmp`);
}

/** Writes a file's new bytes, if it has any, and gives their path. */
export function stage(folder: Folder, file: FileChange, mark: string): string | undefined {
  const { before, after, link, mode } = file;
  if (!after || before?.bytes.equals(after.bytes)) return undefined;
  const path = folder.path(stagedName(file, mark));
  if (link) {
    symlinkSync(after.bytes, path);
    return path;
  }
  const old = before && lstatSync(folder.path(before.name), { throwIfNoEntry: false });
  if (before && !old?.isFile()) throw new Conflict(before.name);
  // A rename would replace a file that the user made read-only.
  if (before) accessSync(folder.path(before.name), constants.W_OK);
  writeSynced(path, after.bytes, old ?? { mode });
  return path;
}

export function swap(folder: Folder, { before, after, link }: FileChange, staged: string | undefined): void {
  if (before && !after) remove(folder.path(before.name));
  if (before && after && before.name !== after.name) rename(folder.path(before.name), folder.path(after.name));
  if (after && staged) (before || link ? rename : publish)(staged, folder.path(after.name));
}

export function removeEmptyFolders(folder: Folder, names: readonly string[]): void {
  for (const name of names.toSorted().reverse()) if (folder.isDirect(name)) removeIfEmpty(folder.path(name));
}

/** Why a file could not be changed, if the user can mend it. Completes "because …". */
export function explainFailure(error: unknown, file: FileNames | undefined): string | undefined {
  const name = (file?.before ?? file?.after)?.name;
  if (name && isInUse(error)) return `${name} is in use by another program`;
  const cause = explainSystemError(error);
  return cause && name ? `${name} cannot be written: ${cause}` : cause;
}
