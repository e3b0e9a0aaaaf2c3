import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { tryStat } from "../../system/paths.js";
import { GitStore, readStatus } from "./git.js";
import { dumpSqlite, isSqlite, SqliteStore } from "./sqlite.js";
import type { Store } from "./store.js";

/** The git repositories and SQLite databases among some files. */
export interface FoundStores {
  readonly repositories: readonly string[];
  readonly databases: readonly string[];
  /** Those that no program on this machine can read, or safely read. Their files are compared as any others are. */
  readonly unreadable: readonly string[];
}

export function findStores(files: readonly string[], scratch: string): FoundStores {
  const heads = files.filter((file) => basename(file) === "HEAD" && basename(dirname(file)) === ".git");
  const folders = heads
    .map((head) => dirname(dirname(head)))
    .filter((folder) => existsSync(join(folder, ".git", "objects")));
  const repositories = folders.filter((folder) => readStatus(folder) !== undefined);
  // A database is a whole number of pages, which spares opening nearly every other file.
  const candidates = files.filter((file) => (tryStat(file)?.size ?? 1) % 512 === 0 && isSqlite(file));
  const databases = candidates.filter((file) => dumpSqlite(file, scratch));
  const readable = [...repositories, ...databases];
  return {
    repositories,
    databases,
    unreadable: [...folders, ...candidates].filter((path) => !readable.includes(path)),
  };
}

export function openStores({ repositories, databases }: FoundStores, scratch: string): Store[] {
  return [
    ...repositories.map((folder) => new GitStore(folder)),
    ...databases.map((file) => new SqliteStore(file, scratch)),
  ];
}
