// Paths on the machine that a client runs on.

import { type PlatformPath, posix, win32 } from "node:path";
import type { Guarded, Machine } from "./client.js";

export function getPaths({ platform }: Machine): PlatformPath {
  return platform === "win32" ? win32 : posix;
}

/** Where desktop apps keep their settings. */
export function getAppsFolder({ platform, home, env }: Machine): string {
  if (platform === "win32") return env.APPDATA || win32.join(home, "AppData", "Roaming");
  if (platform === "darwin") return posix.join(home, "Library", "Application Support");
  return env.XDG_CONFIG_HOME || posix.join(home, ".config");
}

/** Every guarded path as a pattern. `toPattern` gets it with `/` between its parts; `inside` follows that of a folder. */
export function listPatterns(
  { folders, ownFolders, ownFiles }: Guarded,
  { platform }: Machine,
  toPattern: (path: string) => string,
  inside: string,
): string[] {
  const convert = (path: string): string => toPattern(platform === "win32" ? path.replaceAll("\\", "/") : path);
  return [...[...folders, ...ownFolders].map((folder) => convert(folder) + inside), ...ownFiles.map(convert)];
}
