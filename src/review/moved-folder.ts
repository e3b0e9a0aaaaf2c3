import { isAbsolute, join, relative } from "node:path";
import { identifyFolder, isInside, tryStat } from "../system/paths.js";
import type { HeldFile } from "./held.js";

/**
 * The held call as it is for `folder`, if its own folder is gone and has become that one. A folder that has moved to
 * another disk cannot be told again, so that takes the user's word: `isNamed` says that they have named the run.
 */
export function followFolder(file: HeldFile, folder: string, isNamed: boolean): HeldFile {
  const { notes, files, config, folderId } = file.held;
  if (!notes || tryStat(notes.folder)) return file;
  if (folderId && !isNamed && folderId !== identifyFolder(folder)) return file;
  const follow = (path: string): string =>
    isAbsolute(path) && isInside(path, notes.folder) ? join(folder, relative(notes.folder, path)) : path;
  const scope = { ...notes, folder, exclude: notes.exclude?.map(follow) };
  return {
    ...file,
    held: {
      ...file.held,
      notes: scope,
      files: files && { ...files, folder: follow(files.folder) },
      config: config && follow(config),
    },
  };
}
