// The folders of the two built-in servers.

import { resolve } from "node:path";
import { HoldfastError } from "../system/error.js";
import type { FilesScope } from "../system/files.js";
import { expandTilde } from "../system/home.js";
import { hidesAny, type NotesScope } from "../system/notes.js";
import { overlaps, realPath, tryStat } from "../system/paths.js";
import { type Config, expandValue, FILES, NOTES } from "./config.js";

/** A built-in server's name, which is also its flag and its key in a config. */
type Key = typeof NOTES | typeof FILES;

interface FolderChoices {
  readonly config?: Config;
  readonly notes?: string | NotesScope;
  readonly files?: string | FilesScope;
  readonly servers?: readonly unknown[];
}

/** The notes folder, absolute and known to exist. With no server at all it is `~/notes`. */
export function resolveNotes({ config, notes, files, servers = [] }: FolderChoices): NotesScope | undefined {
  const named = notes ?? config?.data.notes ?? files ?? config?.data.files;
  const hasServer = named !== undefined || servers.length > 0 || Boolean(config?.servers.length);
  return resolveScope(NOTES, config, hasServer ? notes : "~/notes");
}

/** The folder of the files server, absolute and known to exist. */
export function resolveFiles({ config, files }: FolderChoices): FilesScope | undefined {
  return resolveScope(FILES, config, files);
}

/** The folder that was given, else the config's. It need not exist. */
export function findFolder(key: Key, choices: FolderChoices): string | undefined {
  const given = choices[key];
  return given === undefined ? readScope(key, choices.config)?.folder : resolve(expandTilde(toScope(given).folder));
}

/** Throws if the files would lay open the config's notes, in a run whose own notes do not carry their limits. */
export function checkConfiguredNotes(config: Config | undefined, files: FilesScope, notes?: NotesScope): void {
  const configured = readScope(NOTES, config);
  if (!configured || !(configured.readOnly || hidesAny(configured))) return;
  if (isConfiguredFolder(config, notes) || !overlaps(configured.folder, files.folder)) return;
  throw new HoldfastError(
    `${files.folder} overlaps the config's notes, whose limits would not hold beside other notes. Leave out --notes, or use another --config.`,
  );
}

function resolveScope(key: Key, config: Config | undefined, given?: string | NotesScope): NotesScope | undefined {
  const configured = readScope(key, config);
  const scope = given === undefined ? configured : toScope(given);
  if (!scope) return undefined;
  const folder = resolve(expandTilde(scope.folder));
  if (!scope.folder || !tryStat(folder)?.isDirectory()) {
    const where = scope === configured ? `${config?.where([key])}: ` : "";
    const next = scope.folder && tryStat(folder) ? "That is a file: name its folder" : "Create it, or name another";
    const what = key === NOTES ? "notes folder" : "folder";
    throw new HoldfastError(`${where}There is no ${what} ${scope.folder && folder}. ${next} with --${key}.`);
  }
  const found = { ...scope, folder };
  return configured && tryStat(configured.folder) ? within(key, found, configured) : found;
}

/** Whether this is the very folder that the config names for that server. */
export function isConfiguredFolder(
  config: Config | undefined,
  scope: FilesScope | undefined,
  key: Key = NOTES,
): boolean {
  const configured = readScope(key, config);
  return configured !== undefined && scope !== undefined && realPath(configured.folder) === realPath(scope.folder);
}

function readScope(key: Key, config: Config | undefined): NotesScope | undefined {
  const value = config?.data[key];
  if (!config || value === undefined) return undefined;
  const written = toScope(value);
  const folder = resolve(config.folder, expandValue(config, written.folder, [key]));
  const exclude = written.exclude?.map((pattern, index) =>
    pattern.includes("${") ? expandValue(config, pattern, [key, "exclude", index]) : pattern,
  );
  return { ...written, folder, exclude };
}

/** The config's scope holds for its folder, by whatever path that is reached. */
function within(key: Key, scope: NotesScope, configured: NotesScope): NotesScope {
  if (!overlaps(scope.folder, configured.folder)) return scope;
  if (realPath(scope.folder) !== realPath(configured.folder) && configured.exclude?.length) {
    throw new HoldfastError(
      `${scope.folder} overlaps the config's ${key}, and its "exclude" would not fit there. Use ${configured.folder}, or another --config.`,
    );
  }
  const exclude = [...new Set([...(configured.exclude ?? []), ...(scope.exclude ?? [])])];
  return {
    folder: scope.folder,
    readOnly: configured.readOnly || scope.readOnly,
    exclude: exclude.length > 0 ? exclude : undefined,
    attachments: configured.attachments === false ? false : scope.attachments,
    searchAttachments: scope.searchAttachments,
    encoding: scope.encoding ?? configured.encoding,
    pageBytes: scope.pageBytes,
  };
}

function toScope(scope: string | NotesScope): NotesScope {
  return typeof scope === "string" ? { folder: scope } : scope;
}

export type Hidden = Pick<NotesScope, "exclude" | "attachments">;

/** What the scope hides, with what the config does if it names the same notes. */
export function resolveHidden(config: Config, scope: NotesScope): Hidden {
  const configured = readScope(NOTES, config);
  const { exclude, attachments } =
    configured && tryStat(configured.folder)
      ? within(NOTES, { ...scope, folder: resolve(expandTilde(scope.folder)) }, configured)
      : scope;
  return { exclude, attachments };
}
