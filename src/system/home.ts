import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { realPath } from "./paths.js";

export const CONFIG_NAME = "holdfast.json";

const USER_FOLDERS = ["config", "traces", "held", "history", "state", "cache"] as const;

export type UserFolder = (typeof USER_FOLDERS)[number];

/** Where Holdfast keeps one kind of the user's data. `home` stands in for `HOLDFAST_HOME`. Creates nothing. */
export function userFolder(kind: UserFolder, home: string | undefined = process.env.HOLDFAST_HOME): string {
  if (home) return resolve(expandTilde(home), kind === "config" ? "." : kind);
  const { config, state, cache } = platformFolders();
  if (kind === "config") return config;
  return kind === "cache" ? cache : join(state, kind);
}

/** The real paths of all those folders. With `home`, the usual ones are still Holdfast's. */
export function listOwnFolders(home?: string): string[] {
  const folders = USER_FOLDERS.flatMap((kind) => [userFolder(kind, home), userFolder(kind)]);
  return [...new Set(folders)].map(realPath);
}

/** Creates a folder, and any missing parents, that only the user can enter. */
export function makePrivateFolder(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}

export function expandTilde(path: string): string {
  return /^~(?=$|[/\\])/.test(path) ? homedir() + path.slice(1) : path;
}

function platformFolders(): { config: string; state: string; cache: string } {
  const under = (variable: string, fallback: string): string => {
    const base = process.env[variable];
    return join(base && isAbsolute(base) ? base : join(homedir(), fallback), "holdfast");
  };
  if (process.platform === "win32") {
    const local = under("LOCALAPPDATA", "AppData/Local");
    return { config: under("APPDATA", "AppData/Roaming"), state: local, cache: join(local, "cache") };
  }
  return {
    config: under("XDG_CONFIG_HOME", ".config"),
    state: under("XDG_STATE_HOME", ".local/state"),
    cache: under("XDG_CACHE_HOME", ".cache"),
  };
}

export function userConfigFile(home?: string): string {
  return join(userFolder("config", home), CONFIG_NAME);
}
