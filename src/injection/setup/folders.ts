// Where the data of a server with "folder" really lies. The test copies that, and needs no scenario to say so.
import { resolve } from "node:path";
import type { WrittenServer } from "../../config/config.js";
import { resolveServerFolder, type ServerFolder } from "../../config/server-folder.js";
import { expand } from "../../config/variables.js";
import { HoldfastError } from "../../system/error.js";
import { collectStrings } from "../../system/json.js";
import { isInside, overlaps, realPath, tryStat } from "../../system/paths.js";
import { entryVariables, listRealPaths } from "./live.js";
import { namesVariable } from "./unconfined.js";

export interface LiveFolder extends ServerFolder {
  /** What `${world}` stands for in this server's entry, if no scenario says. */
  readonly world?: string;
  /** Whether the program's command line or environment names it. If not, only a sandbox can put a copy in its place. */
  readonly isNamed: boolean;
}

/** `given` is the scenario's world. Undefined for a server with no "folder". */
export function findLiveFolder(server: WrittenServer, given: string | undefined): LiveFolder | undefined {
  const { entry, folder, inputs, where } = server;
  if (entry.folder === undefined) return undefined;
  const world = given ? undefined : findWorld(server)[0];
  const variables = { folder, inputs, env: entryVariables(entry), test: given ? { world: given } : undefined };
  const found = resolveServerFolder(server, (text, ...key) => expand(String(text), variables, () => where(...key)));
  const isNamed =
    namesVariable(server, "world") ||
    listRealPaths(server).some((path) => found && isInside(realPath(path), found.path));
  return found && { ...found, world, isNamed };
}

/** The real folders that need a copy, each before those that it holds. */
export function listToCopy(folders: Iterable<LiveFolder>): string[] {
  const paths = [...new Set([...folders].flatMap(({ world, path }) => (world ? [world, path] : [path])))];
  return [...new Set(paths.flatMap((path) => [findOutermost(path, paths), path]))];
}

/** The folders under `skip` that no other server, nor one on the `others`, could change. */
export function listUncopied(
  folders: ReadonlyMap<string, LiveFolder>,
  others: readonly (string | undefined)[],
): string[] {
  const all = [...folders.values(), ...others.flatMap((path) => (path ? { path, skip: [] as string[] } : []))];
  const isSpared = (part: string): boolean =>
    all.every(({ path, skip }) => skip.includes(part) || !overlaps(path, part));
  return [...new Set(all.flatMap(({ skip }) => skip))].filter((part) => tryStat(part)?.isDirectory() && isSpared(part));
}

/** The outermost of the folders that holds this one, or else itself. */
export function findOutermost(path: string, folders: readonly (string | undefined)[]): string {
  const holds = (outer: string, inner: string): boolean =>
    realPath(outer) !== realPath(inner) && isInside(realPath(inner), realPath(outer));
  return folders.reduce<string>((found, other) => (other && holds(other, found) ? other : found), path);
}

/** The folder that `${world}` stands for in a real run. */
export function findWorld(server: WrittenServer): string[] {
  if (!namesVariable(server, "world")) return [];
  const { entry, folder, where } = server;
  const [use] = collectStrings(entry).flatMap((text) => text.match(/\$\{world:-(?:[^{}]|\{[^{}]*\})+\}/) ?? []);
  if (use) return [resolve(folder, expand(use, { folder, env: process.env }, where))];
  throw new HoldfastError(
    `${where()}: \${world} has no default, so there is no folder to copy. Write \${world:-FOLDER}.`,
  );
}
