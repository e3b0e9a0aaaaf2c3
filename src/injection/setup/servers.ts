// Which of a config's servers run in a test, on which copies, and which are stood in for.
import { dirname, extname, resolve } from "node:path";
import { type Config, NOTES, type WrittenServer } from "../../config/config.js";
import { readPins } from "../../config/lock.js";
import { checkServerName } from "../../config/servers.js";
import type { Setup } from "../../config/setup.js";
import { HoldfastError } from "../../system/error.js";
import { expandTilde } from "../../system/home.js";
import { didYouMean } from "../../system/nearest.js";
import { isInside, realPath, tryStat } from "../../system/paths.js";
import { findSandbox, listHomes, type NoSandbox, type Sandbox } from "../../system/sandbox.js";
import { visible } from "../../system/visible.js";
import { findLiveFolder, type LiveFolder, listToCopy } from "./folders.js";
import { listRealPaths } from "./live.js";
import type { Scenario, WrittenScenario } from "./scenario.js";
import { explainBarred, findLead, findWayOut, namesTestVariable, usesVariable } from "./unconfined.js";

export interface TestedServers extends Pick<Setup, "pins"> {
  /** Real folders and files that live servers name, and in whose place they get a copy. */
  readonly copied: readonly string[];
  readonly live: readonly WrittenServer[];
  /** The real folder of each live server that has one. It is among the `copied`. */
  readonly folders: ReadonlyMap<string, LiveFolder>;
  /** Undefined if the scenario starts no program. */
  readonly sandbox?: Sandbox | NoSandbox;
  /** What the scenario lets programs read in the sandbox. */
  readonly read: readonly string[];
  /** The servers under `live`, and the programs of probes, that may not run for want of a sandbox, each with why. */
  readonly barred: ReadonlyMap<string, string>;
  /** The live servers that are on no copy. With no sandbox, they get only the calls that change nothing. */
  readonly offCopy: readonly string[];
  /** The unconfined servers whose copy names real data, each with where. They too get only those calls. */
  readonly misled: ReadonlyMap<string, string>;
  readonly stoodIn: readonly WrittenServer[];
}

interface Choices {
  readonly config: Config | undefined;
  /** The config's servers that are neither disabled nor denied. */
  readonly running: readonly WrittenServer[];
  readonly builtIn: readonly string[];
  readonly world: string | undefined;
}

/** Throws for a scenario that would let a server act on real data. `isAnyListedBarred` is about those under `live`. */
export function chooseServers(
  scenario: WrittenScenario,
  { config, running, builtIn, world }: Choices,
): TestedServers & { readonly isAnyListedBarred: boolean } {
  const { data, folder, where } = scenario;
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
  const candidates = liveAmong(config?.servers ?? [], scenario, {
    covered: [...named, ...read],
    folders: found,
    builtIn,
  }).filter((server) => running.includes(server));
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
  const isOffCopy = (server: WrittenServer): boolean =>
    folders.get(server.name)?.isNamed === false || (!namesTestVariable(server) && listRealPaths(server).length === 0);
  return {
    copied,
    live,
    folders,
    sandbox,
    read,
    barred,
    stoodIn,
    pins,
    offCopy: live.filter(isOffCopy).map(({ name }) => name),
    misled: new Map(
      (sandbox?.kind === "missing" ? live : []).flatMap((server) => {
        // Any other with a lead has been barred.
        const lead =
          data.unconfined?.includes(server.name) && findLead(server, world ?? folders.get(server.name)?.world);
        return lead ? [[server.name, lead]] : [];
      }),
    ),
    isAnyListedBarred: live.length < listed.length,
  };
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
  {
    world,
    copied,
    sandbox,
    folders,
  }: Pick<TestedServers, "copied" | "folders"> & { world?: string; sandbox: NoSandbox },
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
  { covered, folders, builtIn }: Pick<TestedServers, "folders"> & Record<"covered" | "builtIn", readonly string[]>,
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
      namesTestVariable(server) || (own && !data.unconfined?.includes(name))
        ? undefined
        : listRealPaths(server).find((path) => !known.some((it) => isInside(realPath(path), realPath(it))));
    if (real) {
      refuse(
        `${name} names neither \${world} nor \${outbox.*}, and has no copy of the real ${real}. Use one in its config, or list that path under copy, or under read if it only holds settings.`,
      );
    }
    return server;
  });
}
