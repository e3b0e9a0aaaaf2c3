import { resolve } from "node:path";
import { HoldfastError } from "../system/error.js";
import { expandTilde } from "../system/home.js";
import type { NotesScope } from "../system/notes.js";
import { isInside, realPath, tryStat } from "../system/paths.js";
import { type Config, expandValue } from "./config.js";

interface NotesChoices {
  readonly config?: Config;
  readonly notes?: string | NotesScope;
  readonly servers?: readonly unknown[];
}

/** The notes folder, absolute and known to exist. With no server at all it is `~/notes`. */
export function resolveNotes({ config, notes, servers = [] }: NotesChoices): NotesScope | undefined {
  const configured = configuredNotes(config);
  const fallback = configured || servers.length > 0 || config?.servers.length ? configured : { folder: "~/notes" };
  const scope = notes === undefined ? fallback : toScope(notes);
  if (!scope) return undefined;
  const folder = resolve(expandTilde(scope.folder));
  if (!scope.folder || !tryStat(folder)?.isDirectory()) {
    const where = scope === configured ? `${config?.where(["notes"])}: ` : "";
    const next = scope.folder && tryStat(folder) ? "That is a file: name its folder" : "Create it, or name another";
    throw new HoldfastError(`${where}There is no notes folder ${scope.folder && folder}. ${next} with --notes.`);
  }
  return configured && tryStat(configured.folder) ? within({ ...scope, folder }, configured) : { ...scope, folder };
}

/** Whether these notes are the very folder that the config names. */
export function isConfiguredFolder(config: Config | undefined, notes: NotesScope | undefined): boolean {
  const configured = configuredNotes(config);
  return configured !== undefined && notes !== undefined && realPath(configured.folder) === realPath(notes.folder);
}

function configuredNotes(config: Config | undefined): NotesScope | undefined {
  if (config?.data.notes === undefined) return undefined;
  const written = toScope(config.data.notes);
  const folder = resolve(config.folder, expandValue(config, written.folder, ["notes"]));
  const exclude = written.exclude?.map((pattern, index) =>
    pattern.includes("${") ? expandValue(config, pattern, ["notes", "exclude", index]) : pattern,
  );
  return { ...written, folder, exclude };
}

/** The config's scope holds for its notes, by whatever path they are reached. */
function within(scope: NotesScope, configured: NotesScope): NotesScope {
  const [mine, theirs] = [realPath(scope.folder), realPath(configured.folder)];
  if (!isInside(mine, theirs) && !isInside(theirs, mine)) return scope;
  if (mine !== theirs && configured.exclude?.length) {
    throw new HoldfastError(
      `${scope.folder} overlaps the config's notes, and its "exclude" would not fit there. Use ${configured.folder}, or another --config.`,
    );
  }
  const exclude = [...new Set([...(configured.exclude ?? []), ...(scope.exclude ?? [])])];
  return {
    folder: scope.folder,
    readOnly: configured.readOnly || scope.readOnly,
    exclude: exclude.length > 0 ? exclude : undefined,
    encoding: scope.encoding ?? configured.encoding,
    pageBytes: scope.pageBytes,
  };
}

function toScope(notes: string | NotesScope): NotesScope {
  return typeof notes === "string" ? { folder: notes } : notes;
}

/** The scope's patterns, with the config's if it names the same notes. */
export function resolveExclusions(config: Config, scope: NotesScope): NotesScope["exclude"] {
  const configured = configuredNotes(config);
  if (!configured?.exclude || !tryStat(configured.folder)) return scope.exclude;
  return within({ ...scope, folder: resolve(expandTilde(scope.folder)) }, configured).exclude;
}
