// How far an interrupted change got, as the folder shows it now. The user may have worked there since.

import { existsSync } from "node:fs";
import { posix } from "node:path";
import { tryListEntries } from "../../system/paths.js";
import { type FileChange, type FileState, inspect, isRespelling, isTrashed } from "./change.js";
import type { Folder } from "./folder.js";
import { type ChangeRecord, type FileVersion, isVersion, type RecordedFile, rebuild } from "./record.js";
import { STAGED_NAME, stagedName } from "./staging.js";

/** `halfway` is a file that was renamed but not rewritten, or the reverse. */
type Side = "before" | "after" | "halfway" | "unknown";

export type Progress =
  /** It holds bytes that the change knows, so it can be brought to either side. */
  | { readonly kind: "intact"; readonly side: Side; readonly now?: FileState; readonly change: FileChange }
  /** Somebody has edited, moved or removed it, so it stays on the side where it was then. */
  | { readonly kind: "edited"; readonly side: Side };

export interface StagedFile {
  readonly name: string;
  readonly index: number;
  readonly isWayBack: boolean;
}

/** The staged files of a change, in hidden folders too: the user may have moved its folder to the trash. */
export function findStaged(folder: Folder, change: string, parent = ""): StagedFile[] {
  const entries = tryListEntries(folder.path(parent));
  return entries.flatMap((entry) => {
    const name = posix.join(parent, entry.name);
    if (entry.isDirectory()) return entry.name === ".git" ? [] : findStaged(folder, change, name);
    const [, id, index, back] = STAGED_NAME.exec(entry.name) ?? [];
    return id === change ? [{ name, index: Number(index), isWayBack: back !== undefined }] : [];
  });
}

/** The record with the names that its files have now. A staged file that moved shows where its folder went. */
export function followRenames(folder: Folder, record: ChangeRecord, staged: readonly StagedFile[]): ChangeRecord {
  const renamed = new Map<string, string>();
  for (const { name, index, isWayBack } of staged) {
    const file = record.files[index];
    if (!file || isWayBack) continue;
    const [from, to] = [posix.dirname(stagedName(file, "")), posix.dirname(name)];
    if (from !== to && !existsSync(folder.path(from)) && folder.isDirect(to) && !isTrashed(name)) renamed.set(from, to);
  }
  const follow = (version?: FileVersion): FileVersion | undefined => {
    const parent = version && renamed.get(posix.dirname(version.name));
    return parent ? { ...version, name: posix.join(parent, posix.basename(version.name)) } : version;
  };
  const files = record.files.map((file) => ({ ...file, before: follow(file.before), after: follow(file.after) }));
  return { ...record, folder: folder.root, files };
}

/**
 * An edited file cannot tell its side by its bytes. A staged file that still waits for it can; and so can its
 * neighbours, since the files that are swapped are always the first ones.
 */
export function readProgress(
  folder: Folder,
  files: readonly RecordedFile[],
  staged: readonly StagedFile[],
): Progress[] {
  const waiting = new Map(staged.map(({ index, isWayBack }) => [index, isWayBack ? "after" : "before"] as const));
  const found = files.map((file, index) =>
    isRename(file) ? inspectRename(folder, file, waiting.get(index)) : inspectInPlace(folder, file),
  );
  const lastSwapped = found.findLastIndex(({ side }) => side === "after");
  const firstUnswapped = found.findIndex(({ side }) => side === "before");
  return found.map((progress, index) => {
    if (progress.side !== "unknown") return progress;
    const isLater = firstUnswapped >= 0 && index > firstUnswapped;
    const byOrder = isLater === index < lastSwapped ? "unknown" : isLater ? "before" : "after";
    const byStaged = isRename(files[index]) ? undefined : waiting.get(index);
    return { kind: "edited", side: byStaged ?? byOrder };
  });
}

export function isRename(file?: RecordedFile): file is RecordedFile & { before: FileVersion; after: FileVersion } {
  return file?.before !== undefined && file.after !== undefined && file.before.name !== file.after.name;
}

function inspectInPlace(folder: Folder, file: RecordedFile): Progress {
  const name = (file.before ?? file.after)?.name ?? "";
  const found = inspect(folder, name);
  for (const side of ["before", "after"] as const) {
    const version = file[side];
    if (!version && found === "absent") return { kind: "intact", side, change: rebuild(file, side) };
    if (version && isVersion(found, version, file.link))
      return { kind: "intact", side, now: { name, bytes: found.bytes }, change: rebuild(file, side, found.bytes) };
  }
  return { kind: "edited", side: "unknown" };
}

function inspectRename(
  folder: Folder,
  file: RecordedFile & { before: FileVersion; after: FileVersion },
  bytesSide: Side | undefined,
): Progress {
  const sides = ["before", "after"] as const;
  const places = sides.flatMap((side) => {
    const { name } = file[side];
    const found = inspect(folder, name);
    if (found === "absent" || isRespelling(folder, name, file[side === "before" ? "after" : "before"].name)) return [];
    const holds = [side, ...sides].find((version) => isVersion(found, file[version], file.link));
    return [{ side, name, found, holds }];
  });
  // With both names taken, one of the files is the user's, and the change's own cannot move.
  const [place, other] = places.length === 1 ? places : places.filter(({ holds }) => holds);
  if (!place || other) return { kind: "edited", side: "unknown" };
  const { name, found, holds } = place;
  const side = (holds ?? bytesSide ?? place.side) === place.side ? place.side : "halfway";
  if (!holds || typeof found === "string" || places.length > 1) return { kind: "edited", side };
  return { kind: "intact", side, now: { name, bytes: found.bytes }, change: rebuild(file, holds, found.bytes) };
}
