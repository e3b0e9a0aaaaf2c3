import { existsSync } from "node:fs";
import { readConfig } from "../../config/config.js";
import { resolveExclusions } from "../../config/notes.js";
import { userConfigFile } from "../../system/home.js";

/** For the commands that take no config: the patterns, and those by which the user's own config hides these notes. */
export function addOwnExclusions(folder: string, exclude?: readonly string[]): readonly string[] | undefined {
  return existsSync(userConfigFile()) ? resolveExclusions(readConfig(userConfigFile()), { folder, exclude }) : exclude;
}
