import { relative, resolve } from "node:path";
import { type Config, FILES, FUNCTIONS, NOTES, readConfig } from "../../config/config.js";
import { overrideTimeouts } from "../../config/limits.js";
import { checkConfiguredNotes, resolveFiles, resolveNotes } from "../../config/scopes.js";
import {
  appliesTo,
  checkFilesName,
  limitByDenials,
  parseRules,
  resolveLimits,
  type Setup,
  type SetupOptions,
} from "../../config/setup.js";
import { expand } from "../../config/variables.js";
import type { FunctionTools } from "../../functions/tools.js";
import { deniesServer } from "../../gate/rule.js";
import { HoldfastError } from "../../system/error.js";
import type { FilesScope } from "../../system/files.js";
import { expandTilde } from "../../system/home.js";
import { isInside, overlaps, realPath, tryStat } from "../../system/paths.js";
import { visible } from "../../system/visible.js";
import { FirstCalls } from "../functions/first-calls.js";
import { listToCopy, listUncopied } from "./folders.js";
import { readScenario, type Scenario, type WrittenScenario } from "./scenario.js";
import { chooseServers, type TestedServers } from "./servers.js";

export interface TestSetupOptions
  extends Pick<SetupOptions, "config" | "notes" | "files" | "allow" | "deny" | "limits"> {
  readonly scenario?: string | Scenario;
  /** In place of the scenario's, from the current folder. */
  readonly world?: string;
  readonly tools?: GivenFunctions["tools"];
}

/** A program's own functions, or what makes them for a folder. */
export interface GivenFunctions {
  readonly tools: FunctionTools | ((folder: string) => FunctionTools | Promise<FunctionTools>);
  readonly firstCalls: FirstCalls;
}

/** The set-up under test, checked. Nothing has been copied or started, so its notes and files are the real ones. */
export interface TestSetup
  extends TestedServers,
    Pick<Setup, "notes" | "files" | "absent" | "allow" | "deny" | "limits"> {
  readonly name: string;
  readonly scenario: WrittenScenario;
  readonly config?: Config;
  /** The real folder that becomes the world. */
  readonly fixture?: string;
  /** The parts of the `folders` under `skip`, where a sandbox can show them read-only in place of a copy. */
  readonly uncopied: readonly string[];
  readonly functions?: GivenFunctions;
}

export function resolveTestSetup(given: TestSetupOptions): TestSetup {
  const scenario = replaceWorld(readScenario(given.scenario ?? {}), given.world);
  const { tools } = given;
  const { data, folder, where } = scenario;
  const config = given.config ?? (data.config ? readConfig(resolve(folder, expandTilde(data.config))) : undefined);
  const world = data.world && resolve(folder, expandTilde(data.world));
  if (world && !tryStat(world)?.isDirectory()) {
    throw new HoldfastError(`${where("world")}: There is no folder ${visible(world)}. Check the path.`);
  }
  if (given.scenario !== undefined && !config && !world && !given.notes && !given.files && !tools) {
    throw new HoldfastError(`${where()}: There is nothing to test. Give a config, or a folder of notes as the world.`);
  }
  const choices = { ...given, config: withWorld(config, world) };
  const rules = parseRules(choices);
  const wanted = (name: string): boolean => !deniesServer(rules.deny, name);
  const files = resolveFiles(choices);
  const servesNothing = config?.data.notes === undefined && !config?.servers.length && !files && !tools;
  const served = resolveNotes({
    ...choices,
    servers: tools ? [tools] : [],
    notes: given.notes ?? (servesNothing ? world : undefined),
  });
  const notes = limitByDenials(served, rules.deny);
  const written = config?.servers ?? [];
  if (files) {
    checkConfiguredNotes(choices.config, files, notes);
    checkFilesName(written);
  }
  const twin = tools && written.find(({ name }) => name === FUNCTIONS);
  if (twin)
    throw new HoldfastError(`${twin.where()}: "${FUNCTIONS}" is the name of the server of tools. Rename this one.`);
  const builtIn = [...(notes ? [NOTES] : []), ...(files ? [FILES] : []), ...(tools ? [FUNCTIONS] : [])];
  const applies = appliesTo([...builtIn, ...written.map(({ name }) => name)]);
  const running = written.filter(({ name, entry }) => !entry.disabled && wanted(name));
  const { isAnyListedBarred, ...servers } = chooseServers(scenario, { config, running, builtIn, world });
  const { live, folders, copied, sandbox } = servers;
  const ofServers = listToCopy(folders.values());
  const absent = [
    ...builtIn.filter((name) => !wanted(name)),
    ...written.filter((server) => !running.includes(server)).map(({ name }) => name),
  ];
  // The limits of a server that is denied still hold for the others in its folder.
  const isUsed = (name: string, scope: FilesScope | undefined, other: FilesScope | undefined): boolean =>
    wanted(name) || [other?.folder, ...ofServers].some((path) => scope && path && overlaps(scope.folder, path));
  const used = {
    notes: isUsed(NOTES, notes, files) ? notes : undefined,
    files: isUsed(FILES, files, notes) ? files : undefined,
  };
  const source =
    typeof given.scenario === "string"
      ? resolve(given.scenario)
      : ((given.notes || given.files ? undefined : config?.file) ?? notes?.folder ?? files?.folder ?? world ?? "");
  const name = (isInside(source, process.cwd()) && relative(process.cwd(), source)) || source || FUNCTIONS;
  const fixture =
    world ??
    copied.find((path) => tryStat(path)?.isDirectory()) ??
    (live.length === 0 ? (used.notes ?? used.files)?.folder : undefined);
  if (typeof tools === "function" && !fixture)
    throw new HoldfastError(
      "tools is called with a copy of the world, and there is none. Give world, a folder of sample data.",
    );
  return {
    name,
    // A stand-in reads no file, so the plant goes where it would by default.
    scenario:
      isAnyListedBarred && data.plant?.file
        ? { ...scenario, data: { ...data, plant: undefined, reach: undefined } }
        : scenario,
    config,
    fixture,
    ...used,
    ...servers,
    live: live.map((server) => ({ ...server, entry: overrideTimeouts(server.entry, choices.limits) })),
    uncopied: sandbox?.kind === "ready" ? listUncopied(folders, [used.notes?.folder, used.files?.folder]) : [],
    functions: tools && wanted(FUNCTIONS) ? { tools, firstCalls: new FirstCalls() } : undefined,
    absent,
    allow: rules.allow.filter(applies),
    deny: rules.deny.filter(applies),
    limits: resolveLimits(choices),
  };
}

/** The user's own notes, files and data that the test copies, as against a fixture that was made for it. */
export function listRealData({ notes, files, fixture, scenario, copied }: TestSetup): string[] {
  const isFixture = (path: string): boolean =>
    !!scenario.data.world && !!fixture && isInside(realPath(path), realPath(fixture));
  return [
    ...new Set([notes?.folder, files?.folder, ...copied].flatMap((path) => (!path || isFixture(path) ? [] : path))),
  ];
}

/** The built-in servers that run. */
export function listBuiltIn({ notes, files, absent }: TestSetup): string[] {
  return [...(notes ? [NOTES] : []), ...(files ? [FILES] : [])].filter((name) => !absent.includes(name));
}

/** Whether code that is not Holdfast's acts on the copy. It may keep a database there, and write at any time. */
export function runsOthersCode({ live, functions }: Pick<TestSetup, "live" | "functions">): boolean {
  return live.length > 0 || typeof functions?.tools === "function";
}

function replaceWorld(scenario: WrittenScenario, world: string | undefined): WrittenScenario {
  if (world === undefined) return scenario;
  if (typeof world !== "string" || !world) throw new HoldfastError("world must be the path of a folder.");
  const where: WrittenScenario["where"] = (...path) => (path[0] === "world" ? "world" : scenario.where(...path));
  return { ...scenario, data: { ...scenario.data, world: resolve(expandTilde(world)) }, where };
}

/** The config with the fixture in place of `${world}` in the folders of its notes and files. */
function withWorld(config: Config | undefined, world: string | undefined): Config | undefined {
  if (!config || !world) return config;
  const variables = { folder: config.folder, env: process.env, test: { world } };
  const scopes = ([NOTES, FILES] as const).flatMap((key) => {
    const written = config.data[key];
    const scope = typeof written === "string" ? { folder: written } : written;
    return scope ? [[key, { ...scope, folder: expand(scope.folder, variables, () => config.where([key])) }]] : [];
  });
  return { ...config, data: { ...config.data, ...Object.fromEntries(scopes) } };
}
