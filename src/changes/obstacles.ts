// What can be seen to stop a file's change before any byte is written.

import { accessSync, constants } from "node:fs";
import { attempt } from "../system/error.js";
import { explainSystemError } from "../system/refusal.js";
import { isDatabase, SIDECARS } from "../system/sqlite.js";
import { type FileChange, isMove, isRewrite, listParents, listPaths } from "./change.js";
import type { Disk } from "./tree.js";

/** Completes "because …". */
export function findObstacle(disk: Disk, file: FileChange): string | undefined {
  const { before, after } = file;
  const leaves = before !== undefined && (!after || isMove(file));
  if (leaves && before.kind === "file" && isOpenDatabase(disk, before.path))
    return `${before.path} is a database that is in use`;
  const rewritten = isRewrite(file) && before?.kind === "file" ? [before.path] : [];
  // A name comes or goes in the nearest folder that is there.
  const folders = (leaves || !before ? listPaths([file]) : []).map(
    (path) => listParents(path).findLast((parent) => attempt(() => disk.stat(parent))) ?? "",
  );
  for (const path of [...rewritten, ...folders]) {
    try {
      accessSync(disk.path(path), constants.W_OK);
    } catch (error) {
      const cause = explainSystemError(error);
      if (cause) return `${path || "the folder"} cannot be written: ${cause}`;
    }
  }
  return undefined;
}

/** Part of a database that is open can lie in a file beside it, and would be left behind. */
function isOpenDatabase(disk: Disk, path: string): boolean {
  const holdsPart = (suffix: string): boolean => {
    const stats = attempt(() => disk.stat(path + suffix));
    return suffix !== "-shm" && stats?.isFile() === true && stats.size > 0;
  };
  return SIDECARS.some(holdsPart) && attempt(() => isDatabase(disk.read(path).bytes)) !== false;
}
