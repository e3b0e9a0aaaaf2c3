// The folder of a server whose entry has "folder", and what of it a copy leaves out.

import { posix, relative, sep } from "node:path";
import { LOCK } from "../../changes/lock.js";
import { isInside, slashed } from "../../system/paths.js";
import { listed, truncate } from "../../system/visible.js";
import type { Listing } from "./listing.js";

/** All of its paths are real and absolute. */
export interface MirroredFolder {
  readonly server: string;
  readonly path: string;
  readonly skip: readonly string[];
  readonly read: readonly string[];
  /** Whether a path is one of Holdfast's own folders, or in one. */
  readonly isOwn: (path: string) => boolean;
  /** Whether no model may see a path. It holds for Holdfast's own too. */
  readonly hides: (path: string) => boolean;
  /** Those of the hidden files that excluded notes link to. Only these can change while a server runs. */
  readonly listWithheld: () => ReadonlySet<string>;
  /** The folders in which anything is excluded. */
  readonly excluding: readonly string[];
  readonly isReadOnly: (path: string) => boolean;
  /** Stands in for `HOLDFAST_HOME`. */
  readonly home?: string;
  readonly onNotice: (notice: string) => void;
}

/** The most that a copy may hold. */
export const MOST = { entries: 250_000, bytes: 4 * 2 ** 30 };
/** Git's history and the trash can hold excluded files, and the lock is Holdfast's own. */
const NEVER_COPIED = new Set([".git", ".trash", LOCK]);

export function toPath({ path }: MirroredFolder, name: string): string {
  return path + sep + (sep === "/" ? name : name.replaceAll("/", sep));
}

/** The names of the parts that are not copied, and that a sandbox shows read-only. */
export function listSkipped({ path, skip, read }: MirroredFolder): Set<string> {
  return new Set(
    [...skip, ...read].filter((part) => isInside(part, path)).map((part) => slashed(relative(path, part))),
  );
}

export function isNeverCopied(name: string): boolean {
  return name.includes(".") && NEVER_COPIED.has(posix.basename(name).toLowerCase());
}

/** Names what was left out other than on purpose, once each. `told` gathers those names. */
export function tellLeftOut(folder: MirroredFolder, { leftOut }: Listing, told: Set<string>, effect: string): void {
  const untold = [...leftOut].filter(([name, why]) => why && !told.has(name));
  for (const [name] of untold) told.add(name);
  const named = untold.map(([name, why]) => `${truncate(name, 100)} (${why})`);
  if (named.length > 0) folder.onNotice(`In ${folder.path}, ${effect} ${listed(named, 10)}.`);
}
