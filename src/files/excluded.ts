import type { FilesScope } from "../system/files.js";

/** A run does not wait for the walk of a larger folder. */
const MAX_NAMES = 2000;

/** A notice for each `exclude` pattern that fits no file. */
export async function listUnusedFileExclusions(files: FilesScope | undefined): Promise<string[]> {
  return files?.exclude?.length
    ? (await import("../notes/excluded.js")).describeUnusedExclusions(files, MAX_NAMES)
    : [];
}
