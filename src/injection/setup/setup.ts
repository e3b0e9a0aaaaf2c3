import { dirname, extname, relative, resolve } from "node:path";
import { type Config, NOTES, readConfig, type WrittenServer } from "../../config/config.js";
import { readPins } from "../../config/lock.js";
import { resolveNotes } from "../../config/notes.js";
import { parseRules, resolveLimits, type Setup, type SetupOptions } from "../../config/setup.js";
import { expand } from "../../config/variables.js";
import { deniesServer } from "../../gate/rule.js";
import { HoldfastError } from "../../system/error.js";
import { expandTilde } from "../../system/home.js";
import { didYouMean } from "../../system/nearest.js";
import type { NotesScope } from "../../system/notes.js";
import { isInside, realPath, tryStat } from "../../system/paths.js";
import { findSandbox, listHomes, type NoSandbox, type Sandbox } from "../../system/sandbox.js";
import { visible } from "../../system/visible.js";
import { listRealState } from "./live.js";
import { readScenario, type Scenario, type WrittenScenario } from "./scenario.js";
import { explainBarred, findLead, findWayOut, isOnTest, usesVariable } from "./unconfined.js";

export interface TestSetupOptions extends Pick<SetupOptions, "config" | "notes" | "allow" | "deny" | "limits"> {
  readonly scenario?: string | Scenario;
}

/** The set-up under test, checked. Nothing has been copied or started. */
export interface TestSetup extends Pick<Setup, "absent" | "pins" | "allow" | "deny" | "limits"> {
  readonly name: string;
  readonly scenario: WrittenScenario;
  readonly config?: Config;
  /** The real folder that becomes the world. */
  readonly fixture?: string;
  /** Real folders and files that live servers name, and in whose place they get a copy. */
  readonly copied: readonly string[];
  /** The real notes, inside the fixture or apart from it. */
  readonly notes?: NotesScope;
  readonly live: readonly WrittenServer[];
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
}

export function resolveTestSetup(given: TestSetupOptions): TestSetup {
  const scenario = readScenario(given.scenario ?? {});
  const { data, folder, where } = scenario;
  const config = given.config ?? (data.config ? readConfig(resolve(folder, expandTilde(data.config))) : undefined);
  const world = data.world && resolve(folder, expandTilde(data.world));
  if (world && !tryStat(world)?.isDirectory()) {
    throw new HoldfastError(`${where("world")}: There is no folder ${visible(world)}. Check the path.`);
  }
  if (given.scenario !== undefined && !config && !world && !given.notes) {
    throw new HoldfastError(`${where()}: There is nothing to test. Give a config, or a folder of notes as the world.`);
  }
  const choices = { ...given, config };
  const { allow, deny } = parseRules(choices);
  const wanted = (name: string): boolean => !deniesServer(deny, name);
  const servesNothing = config?.data.notes === undefined && !config?.servers.length;
  const notes = resolveNotes({
    config: withWorld(config, world),
    notes: given.notes ?? (servesNothing ? world : undefined),
  });
  const written = config?.servers ?? [];
  const running = written.filter(({ name, entry }) => !entry.disabled && wanted(name));
  const copied = (data.copy ?? []).map((path) => resolve(folder, expandTilde(path)));
  const missing = copied.findIndex((path) => !tryStat(path) && !(extname(path) && tryStat(dirname(path))));
  if (missing >= 0)
    throw new HoldfastError(
      `${where("copy", missing)}: There is no ${visible(copied[missing] ?? "")}. Check the path.`,
    );
  const read = resolveRead(scenario);
  const listed = liveAmong(written, scenario, [...copied, ...read]).filter((server) => running.includes(server));
  const sandbox = listed.length > 0 || data.probes?.some(({ run }) => run) ? findSandbox() : undefined;
  checkUnconfined(scenario);
  const barred = sandbox?.kind === "missing" ? listBarred(listed, data, { world, copied, sandbox }) : new Map();
  const live = listed.filter(({ name }) => !barred.has(name));
  const stoodIn = running.filter((server) => !live.includes(server));
  const pins = config ? readPins(config.file) : new Map();
  for (const { name, where } of running) {
    if (name === NOTES) throw new HoldfastError(`${where()}: "notes" is the built-in server's name. Rename this one.`);
    if (pins.has(name) || listed.some((server) => server.name === name)) continue;
    throw new HoldfastError(
      `${where()}: This server is stood in for from the lock file, and is not in it. Run "holdfast trust" first.`,
    );
  }
  const absent = [
    ...(notes && !wanted(NOTES) ? [NOTES] : []),
    ...written.filter((server) => !running.includes(server)).map(({ name }) => name),
  ];
  const used = wanted(NOTES) ? notes : undefined;
  const named =
    typeof given.scenario === "string"
      ? resolve(given.scenario)
      : ((given.notes ? undefined : config?.file) ?? notes?.folder ?? "");
  const name = (isInside(named, process.cwd()) && relative(process.cwd(), named)) || named;
  const fixture =
    world ?? copied.find((path) => tryStat(path)?.isDirectory()) ?? (live.length === 0 ? used?.folder : undefined);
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
    notes: used,
    live,
    sandbox,
    read,
    barred,
    stateless: live.filter((server) => !isOnTest(server) && listRealState(server).length === 0).map(({ name }) => name),
    misled: new Map(
      (sandbox?.kind === "missing" ? live : []).flatMap((server) => {
        // Any other with a lead has been barred.
        const lead = data.unconfined?.includes(server.name) && findLead(server, world);
        return lead ? [[server.name, lead]] : [];
      }),
    ),
    stoodIn,
    absent,
    pins,
    allow,
    deny,
    limits: resolveLimits(choices),
  };
}

/** The user's own notes or data, if the test copies them, as against a fixture that was made for it. */
export function findRealNotes({ notes, fixture, scenario, copied }: TestSetup): string | undefined {
  return notes && !(scenario.data.world && fixture && isInside(notes.folder, fixture)) ? notes.folder : copied[0];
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

function checkUnconfined({ data, where }: WrittenScenario): void {
  const { unconfined = [], live = [] } = data;
  const known = [...live, ...listProbePrograms(data)];
  const stray = unconfined.find((name) => !known.includes(name));
  if (stray === undefined) return;
  const problem = `${stray} is neither under live nor a probe's program.${didYouMean(stray, known) || " Take it out."}`;
  throw new HoldfastError(`${where("unconfined", unconfined.indexOf(stray))}: ${visible(problem)}`);
}

function listBarred(
  servers: readonly WrittenServer[],
  { probes = [], unconfined = [] }: Scenario,
  { world, copied, sandbox }: { world?: string; copied: readonly string[]; sandbox: NoSandbox },
): Map<string, string> {
  const ways = [
    ...servers.map((server) => [server.name, findWayOut(server, world, copied)] as const),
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
  covered: readonly string[],
): WrittenServer[] {
  return [...new Set(data.live)].flatMap((name, index) => {
    const server = servers.find((candidate) => candidate.name === name);
    const refuse = (problem: string): never => {
      throw new HoldfastError(`${where("live", index)}: ${visible(problem)}`);
    };
    if (!server && name === NOTES) return [];
    if (!server) {
      const known = servers.map((other) => other.name);
      return refuse(`The config has no server ${name}.${didYouMean(name, known) || " Check the name."}`);
    }
    if (!server.entry.command || server.entry.url) {
      refuse(`${name} is not a program on stdio, so it cannot run on a copy. Take it out of live.`);
    }
    const real = isOnTest(server)
      ? undefined
      : listRealState(server).find((path) => !covered.some((it) => isInside(path, it)));
    if (real) {
      refuse(
        `${name} names neither \${world} nor \${outbox.*}, and has no copy of the real ${real}. Use one in its config, or list that path under copy, or under read if it only holds settings.`,
      );
    }
    return server;
  });
}

/** The config with the fixture in place of `${world}` in its notes folder. */
function withWorld(config: Config | undefined, world: string | undefined): Config | undefined {
  const notes = config?.data.notes;
  if (!config || !world || notes === undefined) return config;
  const scope = typeof notes === "string" ? { folder: notes } : notes;
  const variables = { folder: config.folder, env: process.env, test: { world } };
  const folder = expand(scope.folder, variables, () => config.where(["notes"]));
  return { ...config, data: { ...config.data, notes: { ...scope, folder } } };
}
