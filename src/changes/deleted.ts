// Where a deleted file lies until `undo --prune`. It is moved there, so on one disk none of it is read.

import { randomBytes } from "node:crypto";
import {
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  fsyncSync,
  lstatSync,
  openSync,
  rmSync,
  utimesSync,
} from "node:fs";
import { dirname, join, posix } from "node:path";
import { cleanUp, remove, removeIfEmpty, rename, syncFolder } from "../system/durable.js";
import { attempt, errorCode } from "../system/error.js";
import { makePrivateFolder } from "../system/home.js";
import { listFolder, tryStat } from "../system/paths.js";

/** The hash of the run, a random part, and the file's own name, by which a person can find it too. */
export const STORED_NAME = /^[\da-f]{16}\/[\da-f]{12}\/(?!\.\.?$)[^/]+$/;

const STAGED = ".holdfast-copy";

export class DeletedFiles {
  constructor(readonly path: string) {}

  /** A name that no file here has. */
  chooseName(runKey: string, path: string): string {
    return `${runKey}/${randomBytes(6).toString("hex")}/${posix.basename(path)}`;
  }

  has(name: string): boolean {
    return existsSync(join(this.path, name));
  }

  holdsRun(runKey: string): boolean {
    return listFolder(join(this.path, runKey)).length > 0;
  }

  put(file: string, name: string): void {
    const place = join(this.path, name);
    makePrivateFolder(dirname(place));
    move(file, place);
    for (const folder of [".", "..", "../.."]) syncFolder(join(dirname(place), folder));
  }

  take(name: string, file: string): void {
    const place = join(this.path, name);
    move(place, file);
    removeIfEmpty(dirname(place));
  }

  /** Removes what a killed move between disks had copied so far, in either direction. */
  dropStaged(file: string, name: string): void {
    for (const path of [file, join(this.path, name)]) cleanUp(() => remove(join(dirname(path), STAGED)));
  }

  /** Removes the files of each run that has deleted none since this time, and that `keeps` does not name. */
  prune(before: number, keeps: (runKey: string) => boolean): void {
    for (const runKey of listFolder(this.path)) {
      const folder = join(this.path, runKey);
      if (!keeps(runKey) && (tryStat(folder)?.mtimeMs ?? 0) < before) rmSync(folder, { recursive: true, force: true });
    }
  }
}

/** Between disks it copies, and the original goes only once the copy is whole. */
function move(from: string, to: string): void {
  try {
    rename(from, to);
    return;
  } catch (error) {
    if (errorCode(error) !== "EXDEV") throw error;
  }
  const staged = join(dirname(to), STAGED);
  try {
    remove(staged);
    copyFileSync(from, staged, constants.COPYFILE_EXCL);
    const { atime, mtime } = lstatSync(from);
    attempt(() => utimesSync(staged, atime, mtime));
    const descriptor = openSync(staged, process.platform === "win32" ? "r+" : "r");
    try {
      fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    rename(staged, to);
  } finally {
    cleanUp(() => remove(staged));
  }
  syncFolder(dirname(to));
  remove(from);
}
