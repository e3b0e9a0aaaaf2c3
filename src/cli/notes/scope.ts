import { existsSync } from "node:fs";
import { readConfig } from "../../config/config.js";
import { type Hidden, resolveHidden } from "../../config/scopes.js";
import { userConfigFile } from "../../system/home.js";

/** For the commands that take no config: what they hide, and what the user's own config hides of these notes. */
export function addOwnHidden(folder: string, given: Hidden = {}): Hidden {
  return existsSync(userConfigFile()) ? resolveHidden(readConfig(userConfigFile()), { ...given, folder }) : given;
}
