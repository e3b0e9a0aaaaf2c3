import { join, resolve } from "node:path";
import { HoldfastError } from "../system/error.js";
import { isInside, realPath, tryStat } from "../system/paths.js";
import { listHomes } from "../system/sandbox.js";
import type { WrittenServer } from "./schema.js";
import type { Expander } from "./variables.js";

/** Where a program keeps all its data. Every path is real and absolute. */
export interface ServerFolder {
  readonly path: string;
  /** The parts of it that are not copied. They need not exist. */
  readonly skip: readonly string[];
  /** What else the program may read. */
  readonly read: readonly string[];
}

export function resolveServerFolder(
  { entry, folder, where }: WrittenServer,
  value: Expander,
): ServerFolder | undefined {
  if (entry.folder === undefined) return undefined;
  const fail = (message: string, ...key: PropertyKey[]): never => {
    throw new HoldfastError(`${where("folder", ...key)}: ${message}`);
  };
  const locate = (from: string, text: string, ...key: PropertyKey[]): string => {
    const expanded = value(text, "folder", ...key) || fail("This path is empty. Set its variable.", ...key);
    return realPath(resolve(from, expanded));
  };
  const checkHome = (path: string, ...key: PropertyKey[]): void => {
    if (listHomes().some((home) => isInside(home, path)))
      fail(`${path} is or holds your home folder. Name only the folder that this server needs.`, ...key);
  };
  if (entry.url)
    fail('Only a program that Holdfast starts can have a "folder", and this server is on the web. Remove it.');

  const written = typeof entry.folder === "string" ? { path: entry.folder } : entry.folder;
  const path = locate(folder, written.path);
  const stats = tryStat(path) ?? fail(`There is no folder ${path}. Create it, or name another.`);
  if (!stats.isDirectory()) fail(`${path} is a file. Name the folder that holds it.`);
  checkHome(path);

  const skip = (written.skip ?? []).map((text, index) => {
    const part = locate(path, text, "skip", index);
    if (part === path || !isInside(part, path))
      fail(`${part} does not lie inside ${path}. Give a path from that folder, such as "node_modules".`, "skip", index);
    return part;
  });
  const read = (written.read ?? []).map((text, index) => {
    const other = text === ".git" ? realPath(join(path, text)) : locate(folder, text, "read", index);
    if (!tryStat(other)) fail(`There is nothing at ${other}. Check the path.`, "read", index);
    checkHome(other, "read", index);
    return other;
  });
  return { path, skip, read };
}
