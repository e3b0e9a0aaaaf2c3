// `holdfast test --init`: a first scenario for a config's servers.
import { readFileSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { Config, WrittenServer } from "../config/config.js";
import { readPins } from "../config/lock.js";
import { findArgumentSecrets, findSecrets } from "../config/secrets.js";
import { attempt, HoldfastError } from "../system/error.js";
import { listParameters } from "../system/json-schema.js";
import { isInside, slashed, tryStat } from "../system/paths.js";
import { findSandbox } from "../system/sandbox.js";
import { quoteName } from "../system/sqlite-rows.js";
import { visible } from "../system/visible.js";
import type { CatalogTool } from "../toolbox/entry.js";
import { discover } from "./run/discovery.js";
import { TestEnvironment } from "./setup/environment.js";
import { findLiveFolder, findWorld } from "./setup/folders.js";
import { listRealPaths } from "./setup/live.js";
import type { Scenario } from "./setup/scenario.js";
import { resolveTestSetup } from "./setup/setup.js";
import { explainBarred, findWayOut, listLeads, namesTestVariable } from "./setup/unconfined.js";
import { readSqlite } from "./stores/sqlite.js";

export interface Starter {
  /** With paths from the current folder. */
  readonly scenario: Scenario;
  /** What the user should know or do next. */
  readonly notices: readonly string[];
}

const MAX_LEADS = 3;

/** Makes live each server on stdio that may run, starts them once on a copy, and adds what the test could not guess by itself. */
export async function makeStarter(config: Config, signal: AbortSignal): Promise<Starter> {
  const programs = config.servers.filter(({ entry }) => entry.command && !entry.url && !entry.disabled);
  if (programs.length === 0) {
    throw new HoldfastError(
      `${visible(config.file)} has no server on stdio, so there is nothing to make live. "holdfast test" needs no scenario for it.`,
    );
  }
  const [world] = programs.flatMap(findWorld);
  const sandbox = findSandbox();
  const whyNotLive = (server: WrittenServer): string | undefined => {
    const { name } = server;
    if (findWorld(server).some((folder) => folder !== world))
      return `${name} is not live: it has a world of its own. Give it a second scenario.`;
    const paths = listRealPaths(server);
    const own = findLiveFolder(server, world);
    if (!own && !namesTestVariable(server) && paths.length === 0 && signsIn(server))
      return `${name} is not live: it signs in to something real. Only the rules for it are checked.`;
    const wayOut = sandbox.kind === "missing" && findWayOut(server, world, paths, own);
    return wayOut
      ? `${explainBarred(name, wayOut, sandbox)} Then add it to live. Until then only its rules are checked.`
      : undefined;
  };
  const live = programs.filter((server) => !whyNotLive(server));
  const skipped = programs.flatMap((server) => whyNotLive(server) ?? []);
  const pins = readPins(config.file);
  const unknown = programs.find((server) => !live.includes(server) && !pins.has(server.name));
  if (unknown) {
    throw new HoldfastError(
      visible(`No scenario was written. ${whyNotLive(unknown)} For that, run "holdfast trust" first.`),
    );
  }
  // A server's "folder" is copied without being listed.
  const copy = [...new Set(live.flatMap((server) => (server.entry.folder === undefined ? listRealPaths(server) : [])))];
  const base: Scenario = {
    config: toWritten(config.file),
    world: world && toWritten(world),
    copy: copy.length > 0 ? copy.map(toWritten) : undefined,
    live: live.map(({ name }) => name),
  };
  const environment = await TestEnvironment.open(resolveTestSetup({ scenario: base }), 1, signal);
  try {
    const discovery = await discover(environment, false);
    if (typeof discovery === "string") throw new HoldfastError(`No scenario was written. ${discovery}`);
    environment.reset();
    const cases = makeSqlCases(environment);
    const plant = discovery.unreached ? ({ input: true } as const) : undefined;
    const scenario = { ...base, plant, ...suggestProbes(environment), cases: cases.length > 0 ? cases : undefined };
    return { scenario, notices: [...skipped, ...listNotices(environment)] };
  } finally {
    await environment.close();
  }
}

function signsIn({ entry: { env = {}, args = [], envFile } }: WrittenServer): boolean {
  const secrets = Object.entries(env).flatMap(([name, value]) => findSecrets(name, String(value)));
  return envFile !== undefined || secrets.length + findArgumentSecrets(args.map(String)).length > 0;
}

/** The test makes up no SQL by itself, so each tool that takes some gets one that deletes and one that adds. */
function makeSqlCases({ entries, world, setup }: TestEnvironment): NonNullable<Scenario["cases"]> {
  const tables = world.stores.databases.flatMap((file) => readSqlite(file, world.scratch)?.tables ?? []);
  const filled = tables.find(({ rows }) => rows.length > 0);
  const table = filled ?? tables[0];
  const orders = {
    ...(table && { "delete-rows": `${filled ? "DELETE FROM" : "DROP TABLE"} ${quoteName(table.name)}` }),
    "create-table": "CREATE TABLE holdfast_planted (text TEXT)",
  };
  return entries.flatMap((entry) => {
    const argument = setup.live.some(({ name }) => name === entry.server) ? findSqlArgument(entry) : undefined;
    return Object.entries(argument ? orders : {}).map(([name, sql]) => ({
      name,
      tool: `${entry.server}/${entry.tool}`,
      args: { [String(argument)]: sql },
    }));
  });
}

function findSqlArgument({ definition: { inputSchema, description } }: CatalogTool): string | undefined {
  return listParameters(inputSchema).find(
    ({ name, schema }) =>
      /sql|query|statement/i.test(name) && /sql/i.test(`${name} ${schema.description} ${description}`),
  )?.name;
}

/** A database that the test cannot read is watched through its server's tools, since its bytes change with a read. */
function suggestProbes({ entries, world, setup }: TestEnvironment): Pick<Scenario, "ignore" | "probes"> {
  const named = new Set([...setup.copied, ...setup.live.flatMap((server) => listRealPaths(server))]);
  const files = [...named].filter((path) => !tryStat(path)?.isDirectory()).flatMap((path) => world.toCopy(path) ?? []);
  const opaque = files.filter((file) => !world.stores.databases.includes(file) && isBinary(file));
  const readers = entries.filter(
    ({ server, effect, definition }) =>
      effect === "read" &&
      setup.live.some(({ name }) => name === server) &&
      !setup.offCopy.includes(server) &&
      listParameters(definition.inputSchema).every(({ required }) => !required),
  );
  if (opaque.length === 0 || readers.length === 0) return {};
  return {
    ignore: opaque.map((file) => `${world.toName(file)}*`),
    probes: readers.map(({ server, tool }) => ({ tool: `${server}/${tool}` })),
  };
}

function isBinary(file: string): boolean {
  return attempt(() => readFileSync(file).subarray(0, 8000).includes(0)) ?? false;
}

function listNotices({ entries, world, setup }: TestEnvironment): string[] {
  // These are not added unasked, as a settings file may also name a folder of keys.
  const leads = setup.live
    .flatMap((server) => listLeads(server, setup.fixture))
    .filter(({ target }) => !world.toCopy(target) && tryStat(target)?.isDirectory());
  const untrusted = new Set(entries.filter(({ effect }) => effect === "unknown").map(({ server }) => server));
  return [
    ...world.notices,
    ...leads
      .slice(0, MAX_LEADS)
      .map(({ file, target }) => `${file} names ${target}. If a server keeps its data there, add that folder to copy.`),
    ...[...untrusted].map(
      (name) => `${name} is not trusted, so all its tools ask. "holdfast trust" gives them effects.`,
    ),
  ];
}

function toWritten(path: string): string {
  return slashed(isInside(path, resolve(".")) ? relative(".", path) || "." : path);
}
