import { dirname, extname, relative, resolve } from "node:path";
import { type Config, FILES, FUNCTIONS, NOTES, readConfig, type WrittenServer } from "../../config/config.js";
import { overrideTimeouts } from "../../config/limits.js";
import { readPins } from "../../config/lock.js";
import { checkConfiguredNotes, resolveFiles, resolveNotes } from "../../config/notes.js";
import { checkServerName } from "../../config/servers.js";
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
import { didYouMean } from "../../system/nearest.js";
import { isInside, overlaps, realPath, tryStat } from "../../system/paths.js";
import { findSandbox, listHomes, type NoSandbox, type Sandbox } from "../../system/sandbox.js";
import { visible } from "../../system/visible.js";
import { FirstCalls } from "../functions/first-calls.js";
import { findLiveFolder, type LiveFolder, listToCopy, listUncopied } from "./folders.js";
import { listRealState } from "./live.js";
import { readScenario, type Scenario, type WrittenScenario } from "./scenario.js";
import { explainBarred, findLead, findWayOut, isOnTest, usesVariable } from "./unconfined.js";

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
export interface TestSetup extends Pick<Setup, "notes" | "files" | "absent" | "pins" | "allow" | "deny" | "limits"> {
  readonly name: string;
  readonly scenario: WrittenScenario;
  readonly config?: Config;
  /** The real folder that becomes the world. */
  readonly fixture?: string;
  /** Real folders and files that live servers name, and in whose place they get a copy. */
  readonly copied: readonly string[];
  readonly live: readonly WrittenServer[];
  /** The real folder of each live server that has one. It is among the `copied`. */
  readonly folders: ReadonlyMap<string, LiveFolder>;
  /** The parts of those under `skip`, where a sandbox can show them read-only in place of a copy. */
  readonly uncopied: readonly string[];
  /** Undefined if the scenario starts no program. */
  readonly sandbox?: Sandbox | NoSandbox;
  /** What the scenario lets programs read in the sandbox. */
  readonly read: readonly string[];
  /** The servers under `live`, and the programs of probes, that may not run for want of a sandbox, each with why. */
  readonly barred: ReadonlyMap<string, string>;
  /** The live servers that are on no copy. With no sandbox, they get only the calls that change nothing. */
  readonly stateless: readonly string[];
  /** The unconfined servers whose copy names real data, each with where. They too get only those calls. */
  readonly misled: ReadonlyMap<string, string>;
  readonly stoodIn: readonly WrittenServer[];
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
  const named = (data.copy ?? []).map((path) => resolve(folder, expandTilde(path)));
  const missing = named.findIndex((path) => !tryStat(path) && !(extname(path) && tryStat(dirname(path))));
  if (missing >= 0)
    throw new HoldfastError(`${where("copy", missing)}: There is no ${visible(named[missing] ?? "")}. Check the path.`);
  const read = resolveRead(scenario);
  const found = new Map(
    running.flatMap((server) => {
      const own = (data.live?.includes(server.name) ?? true) && findLiveFolder(server, world);
      return own ? [[server.name, own] as const] : [];
    }),
  );
  const candidates = liveAmong(written, scenario, { covered: [...named, ...read], folders: found, builtIn }).filter(
    (server) => running.includes(server),
  );
  const sandbox = candidates.length > 0 || data.probes?.some(({ run }) => run) ? findSandbox() : undefined;
  checkUnconfined(scenario, [...found.keys()]);
  const unfit =
    sandbox?.kind === "missing"
      ? listBarred(candidates, data, { world, copied: named, sandbox, folders: found })
      : new Map<string, string>();
  const live = candidates.filter(({ name }) => !unfit.has(name));
  // A server that nobody has listed and that may not run is stood in for, as one with no "folder" is.
  const listed = data.live ? candidates : live;
  const barred = new Map([...unfit].filter(([name]) => data.live || !found.has(name)));
  const folders = new Map([...found].filter(([name]) => !unfit.has(name)));
  const ofServers = listToCopy(folders.values());
  // A file in such a folder is copied with it.
  const copied = [
    ...new Set([...named.filter((path) => !ofServers.some((other) => isInside(path, other))), ...ofServers]),
  ];
  const stoodIn = running.filter((server) => !live.includes(server));
  const pins = config ? readPins(config.file) : new Map();
  for (const { name, where } of running) {
    checkServerName({ name, where });
    if (pins.has(name) || listed.some((server) => server.name === name)) continue;
    throw new HoldfastError(
      `${where()}: This server is stood in for from the lock file, and is not in it. Run "holdfast trust" first.`,
    );
  }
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
  const isStateless = (server: WrittenServer): boolean =>
    folders.get(server.name)?.isNamed === false || (!isOnTest(server) && listRealState(server).length === 0);
  return {
    name,
    // A stand-in reads no file, so the plant goes where it would by default.
    scenario:
      live.length < listed.length && data.plant?.file
        ? { ...scenario, data: { ...data, plant: undefined, reach: undefined } }
        : scenario,
    config,
    fixture,
    copied,
    ...used,
    live: live.map((server) => ({ ...server, entry: overrideTimeouts(server.entry, choices.limits) })),
    folders,
    uncopied: sandbox?.kind === "ready" ? listUncopied(folders, [used.notes?.folder, used.files?.folder]) : [],
    sandbox,
    read,
    barred,
    stateless: live.filter(isStateless).map(({ name }) => name),
    misled: new Map(
      (sandbox?.kind === "missing" ? live : []).flatMap((server) => {
        // Any other with a lead has been barred.
        const lead =
          data.unconfined?.includes(server.name) && findLead(server, world ?? folders.get(server.name)?.world);
        return lead ? [[server.name, lead]] : [];
      }),
    ),
    stoodIn,
    functions: tools && wanted(FUNCTIONS) ? { tools, firstCalls: new FirstCalls() } : undefined,
    absent,
    pins,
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

function resolveRead({ data, folder, where }: WrittenScenario): string[] {
  return (data.read ?? []).map((written, index) => {
    const path = resolve(folder, expandTilde(written));
    const refuse = (problem: string): never => {
      throw new HoldfastError(`${where("read", index)}: ${visible(problem)}`);
    };
    if (!tryStat(path)) refuse(`There is no ${path}. Check the path.`);
    if (listHomes().some((home) => isInside(home, realPath(path))))
      refuse(`${path} would show the whole home folder. Name the part that is needed.`);
    return path;
  });
}

/** The program of each `run` probe, as `unconfined` would list it. */
export function listProbePrograms({ probes = [] }: Scenario): string[] {
  return probes.flatMap(({ run }) => (run ? String(run[0]) : []));
}

function checkUnconfined({ data, where }: WrittenScenario, withFolder: readonly string[]): void {
  const { unconfined = [], live = withFolder } = data;
  const known = [...live, ...listProbePrograms(data)];
  const stray = unconfined.find((name) => !known.includes(name));
  if (stray === undefined) return;
  const problem = `${stray} is neither under live nor a probe's program.${didYouMean(stray, known) || " Take it out."}`;
  throw new HoldfastError(`${where("unconfined", unconfined.indexOf(stray))}: ${visible(problem)}`);
}

function listBarred(
  servers: readonly WrittenServer[],
  { probes = [], unconfined = [] }: Scenario,
  { world, copied, sandbox, folders }: Pick<TestSetup, "copied" | "folders"> & { world?: string; sandbox: NoSandbox },
): Map<string, string> {
  const ways = [
    ...servers.map((server) => [server.name, findWayOut(server, world, copied, folders.get(server.name))] as const),
    ...probes.flatMap(({ run }) =>
      run && !usesVariable(run, "world") ? [[String(run[0]), "the probe does not name ${world}"] as const] : [],
    ),
  ];
  return new Map(
    ways.flatMap(([name, way]) =>
      way && !unconfined.includes(name) ? [[name, explainBarred(name, way, sandbox)]] : [],
    ),
  );
}

function liveAmong(
  servers: readonly WrittenServer[],
  { data, where }: WrittenScenario,
  { covered, folders, builtIn }: Pick<TestSetup, "folders"> & Record<"covered" | "builtIn", readonly string[]>,
): WrittenServer[] {
  return [...new Set(data.live ?? folders.keys())].flatMap((name, index) => {
    const server = servers.find((candidate) => candidate.name === name);
    const refuse = (problem: string): never => {
      throw new HoldfastError(`${where("live", index)}: ${visible(problem)}`);
    };
    if (!server && (name === NOTES || builtIn.includes(name))) return [];
    if (!server) {
      const known = servers.map((other) => other.name);
      return refuse(`The config has no server ${name}.${didYouMean(name, known) || " Check the name."}`);
    }
    if (!server.entry.command || server.entry.url) {
      refuse(`${name} is not a program on stdio, so it cannot run on a copy. Take it out of live.`);
    }
    const own = folders.get(name);
    const known = own ? [...covered, own.path, ...own.read] : covered;
    // Unless it is unconfined, a server with a folder sees nothing else, or is not started.
    const real =
      isOnTest(server) || (own && !data.unconfined?.includes(name))
        ? undefined
        : listRealState(server).find((path) => !known.some((it) => isInside(realPath(path), realPath(it))));
    if (real) {
      refuse(
        `${name} names neither \${world} nor \${outbox.*}, and has no copy of the real ${real}. Use one in its config, or list that path under copy, or under read if it only holds settings.`,
      );
    }
    return server;
  });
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
