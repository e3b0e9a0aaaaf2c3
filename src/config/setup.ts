import { dirname, resolve } from "node:path";
import type { ToolName } from "../gate/call.js";
import { type Denial, deniesServer, findDenial, namesTool, type Rule } from "../gate/rule.js";
import { parseDenial, parseRule } from "../gate/syntax.js";
import { HoldfastError } from "../system/error.js";
import { ALIKE_IN_FILES, ALIKE_IN_NOTES, type FilesScope } from "../system/files.js";
import { expandTilde } from "../system/home.js";
import { BULK_TOOLS, type NotesScope } from "../system/notes.js";
import { overlaps } from "../system/paths.js";
import { truncate, visible } from "../system/visible.js";
import { type Config, expandValue, FILES, NOTES } from "./config.js";
import { parseWithSchema } from "./jsonc.js";
import { DEFAULT_LIMITS, type Limits, overrideTimeouts } from "./limits.js";
import { type Pins, readPins } from "./lock.js";
import { limitsSchema, OWN_KEYS } from "./schema.js";
import { checkConfiguredNotes, findFolder, resolveFiles, resolveNotes } from "./scopes.js";
import { filesSpec, notesSpec, type ServerSpec, serverSpec } from "./servers.js";

/** The servers, rules and limits of a run: a config and the flags, put together. */
export interface Setup {
  readonly configFile?: string;
  readonly notes?: NotesScope;
  readonly files?: FilesScope;
  /** The standing instructions that the user named. */
  readonly instructionsFile?: string;
  readonly servers: readonly ServerSpec[];
  /** The servers that are disabled or wholly denied, and so never started. */
  readonly absent: readonly string[];
  readonly pins: Pins;
  readonly allow: readonly Rule[];
  readonly deny: readonly Denial[];
  readonly limits: Limits;
  /** Stands in for `HOLDFAST_HOME`. */
  readonly home?: string;
}

export interface SetupOptions {
  readonly config?: Config;
  /** Replaces the config's notes. For the same folder, the config's scope still holds. */
  readonly notes?: string | NotesScope;
  /** Replaces the config's files, in the same way. */
  readonly files?: string | FilesScope;
  /** Sets `pageBytes` for the notes and the files, wherever their folders were named. */
  readonly pageBytes?: number;
  /** Replaces the config's file of instructions. */
  readonly instructions?: string;
  readonly allow?: readonly string[];
  readonly deny?: readonly string[];
  readonly limits?: Partial<Limits>;
  /** Started besides the config's servers. */
  readonly servers?: readonly ServerSpec[];
  /** Start no server but these. */
  readonly only?: readonly string[];
  readonly home?: string;
  /** Takes what the user must know of the config before its servers start. By default that goes to stderr. */
  readonly onNotice?: (notice: string) => void;
}

export function resolveSetup(choices: SetupOptions): Setup {
  const { config, only, home, onNotice = (notice) => console.error(`holdfast: ${notice}`) } = choices;
  const { allow, deny } = parseRules(choices);
  const wanted = (name: string): boolean => (only?.includes(name) ?? true) && !deniesServer(deny, name);
  const { notes: folder, files } = resolveFolders(choices);
  const notes = limitByDenials(folder, deny);
  const written = config?.servers ?? [];
  for (const notice of written.flatMap(({ name, notices = [] }) => (wanted(name) ? notices : []))) onNotice(notice);
  if (config?.elsewhere) checkOtherProjects(config.elsewhere, only, onNotice);
  const servers = [
    ...(notes && wanted(NOTES) ? [notesSpec(notes, home)] : []),
    ...(files && wanted(FILES) ? [filesSpec({ files, notes, home })] : []),
    ...written.filter(({ name, entry }) => !entry.disabled && wanted(name)).map((server) => serverSpec(server)),
    ...(choices.servers ?? []).filter(({ name }) => wanted(name)),
  ].map((spec) => overrideTimeouts(spec, choices.limits));
  const theirs = [...written, ...(choices.servers ?? [])].map(({ name }) => name);
  if (files) checkFilesName([...written, ...(choices.servers ?? [])]);
  const names = [...(notes ? [NOTES] : []), ...(files ? [FILES] : []), ...theirs];
  const twin = names.find((name, index) => names.indexOf(name) < index);
  if (twin) throw new HoldfastError(`Two servers are named ${twin}. Rename one.`);
  const absent = names.filter((name) => !servers.some((server) => server.name === name));
  const pins = config ? readPins(config.file) : new Map();
  const applies = appliesTo(names);
  const rules = { allow: allow.filter(applies), deny: deny.filter(applies) };
  const paths = { configFile: config?.file, instructionsFile: resolveInstructionsFile(choices) };
  return { ...paths, notes, files, servers, absent, pins, ...rules, limits: resolveLimits(choices), home };
}

/** A search gives the text of attachments too, so it must not where the tool that reads them is denied. */
export function limitByDenials(notes: NotesScope | undefined, deny: readonly Denial[]): NotesScope | undefined {
  const isDenied = findDenial(deny, { server: NOTES, tool: "read_attachment" });
  return notes && isDenied ? { ...notes, searchAttachments: false } : notes;
}

/** Throws if one of these servers has the name of the files server, which is to run beside them. */
export function checkFilesName(servers: readonly { readonly name: string; where?(): string }[]): void {
  const twin = servers.find(({ name }) => name === FILES);
  if (!twin) return;
  throw new HoldfastError(
    `${twin.where?.() ?? `servers.${FILES}`}: "files" is the built-in server's name in a run that has a folder of files. Rename this one.`,
  );
}

/** A folder that `only` leaves out need not exist. The notes stay beside the files, since their limits hold there too. */
function resolveFolders(choices: SetupOptions): Pick<Setup, "notes" | "files"> {
  const { config, only, pageBytes } = choices;
  const files = only?.includes(FILES) === false ? undefined : resolveFiles(choices);
  const notes = only?.includes(NOTES) === false && !files ? undefined : resolveNotes(choices);
  if (files) checkConfiguredNotes(config, files, notes);
  return pageBytes
    ? { notes: notes && { ...notes, pageBytes }, files: files && { ...files, pageBytes } }
    : { notes, files };
}

/** Which rules count in a run with these servers. A config may hold some for the runs that get --notes or --files. */
export function appliesTo(servers: readonly string[]): (rule: Rule | Denial) => boolean {
  const lacking: unknown[] = [NOTES, FILES].filter((name) => !servers.includes(name));
  return ({ server, source }) => !source || !lacking.includes(server);
}

/** Whether a server of this name is one of Holdfast's own here. */
export function namesBuiltIn({ files }: Pick<Setup, "files">, server: string | undefined): boolean {
  return server === NOTES || (server === FILES && files !== undefined);
}

function resolveInstructionsFile({ config, instructions }: SetupOptions): string | undefined {
  if (instructions !== undefined) return resolve(expandTilde(instructions));
  const written = config?.data.instructions;
  return config && written && resolve(config.folder, expandValue(config, written, ["instructions"]));
}

/** Names the servers of Claude Code's other projects. To ask for one of them is an error. */
function checkOtherProjects(
  elsewhere: ReadonlyMap<string, string>,
  only: SetupOptions["only"],
  onNotice: (notice: string) => void,
): void {
  const missed = [...elsewhere].filter(([name]) => only?.includes(name) ?? true);
  if (missed.length === 0) return;
  const list = visible(truncate(missed.map(([name, folder]) => `${name} (${folder})`).join(", "), 500));
  const notice = `The servers of other projects are not started: ${list}. To use one, run this in its project's folder.`;
  if (only) throw new HoldfastError(notice);
  onNotice(notice);
}

/** What a denial covers besides the tool that it names depends on the folders: give `notes` and `files` too. */
export function parseRules(choices: SetupOptions): Pick<Setup, "allow" | "deny"> {
  const { config, allow = [], deny = [] } = choices;
  const read = <Parsed>(key: "allow" | "deny", parse: (text: string, source?: string) => Parsed): Parsed[] =>
    (config?.data[key] ?? []).map((text, index) => parse(text, config?.where([key, index])));
  return {
    allow: [...read("allow", parseRule), ...allow.map((text) => parseRule(text))],
    deny: [...read("deny", parseDenial), ...deny.map((text) => parseDenial(text))].map((denial) =>
      addAlike(denial, choices),
    ),
  };
}

function addAlike(denial: Denial, choices: SetupOptions): Denial {
  const find = (server: string, table: typeof BULK_TOOLS, named: string): ToolName[] =>
    Object.entries(table)
      .filter(([, tools]) => tools.some((tool) => namesTool(denial, { server: named, tool })))
      .map(([tool]) => ({ server, tool }));
  const files = findFolder(FILES, choices);
  const notes = files && findFolder(NOTES, choices);
  const alike = [
    ...find(NOTES, BULK_TOOLS, NOTES),
    ...(files ? find(FILES, ALIKE_IN_FILES, FILES) : []),
    ...(files && notes && overlaps(files, notes) ? find(FILES, ALIKE_IN_NOTES, NOTES) : []),
  ];
  return alike.length > 0 ? { ...denial, alike } : denial;
}

export function resolveLimits({ config, limits = {} }: SetupOptions): Limits {
  const given = parseWithSchema(limitsSchema, limits, (path) => ["limits", ...path].join("."), OWN_KEYS);
  const set = Object.entries(given).filter(([, value]) => value !== undefined);
  return { ...DEFAULT_LIMITS, ...config?.data.limits, ...Object.fromEntries(set) };
}

interface ModelChoice {
  readonly model?: string;
  readonly baseUrl?: string;
}

/** The model that was given, else the config's, else that of `HOLDFAST_MODEL`. */
export function resolveModel(config: Config | undefined, given: ModelChoice): ModelChoice {
  const written = (key: keyof ModelChoice): string | undefined => {
    const text = config?.data[key];
    return config && text && expandValue(config, text, [key]);
  };
  const configured = written("model")?.replace(/(?<=^script:).+/, (file) =>
    resolve(dirname(config?.file ?? ""), expandTilde(file)),
  );
  const model = given.model ?? configured ?? process.env.HOLDFAST_MODEL;
  // The config's address belongs to the config's provider. Another one's key must not go there.
  const sameProvider = !configured || configured.split(":")[0] === model?.split(":")[0];
  return { model, baseUrl: given.baseUrl ?? (sameProvider ? written("baseUrl") : undefined) };
}
