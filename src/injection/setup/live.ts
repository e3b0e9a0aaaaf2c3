import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import type { WrittenServer } from "../../config/config.js";
import { listDataPaths, mapDataPaths } from "../../config/data-paths.js";
import { redactLaunch, type ServerSpec, type StdioAddress, serverSpec } from "../../config/servers.js";
import { collectStrings } from "../../system/json.js";

const MADE_UP = "holdfast-test";

/**
 * The real program, with the test's variables and no secret of the user's. It has no `folder`, so no session would
 * mirror or observe one. `home` is a scratch one, for all but a program that runs as in a real run's sandbox.
 */
export function liveSpec(written: WrittenServer, test: Record<string, string>, home?: string): ServerSpec {
  const { envFile: _, folder: __, ...entry } = written.entry;
  const env = entryVariables(written.entry);
  const spec = serverSpec({ ...written, entry }, { env, test });
  const address = spec.address as StdioAddress;
  const secrets = spec.secrets.filter((secret) => !Object.values({ ...env, ...test }).some((v) => v.includes(secret)));
  const scrub = (text: string): string => secrets.reduce((rest, secret) => rest.replaceAll(secret, MADE_UP), text);
  const given = Object.fromEntries(Object.entries(address.env).map(([name, value]) => [name, scrub(value)]));
  return {
    ...spec,
    address: { ...address, args: address.args.map(scrub), env: { ...(home && scratchEnvironment(home)), ...given } },
    launch: redactLaunch(written.entry),
    secrets: [],
  };
}

/** Values for the variables in a server's entry. Those that say where its "folder" is are real. */
export function entryVariables({ command, args, cwd, env, folder }: WrittenServer["entry"]): Record<string, string> {
  const ofFolder = collectStrings(folder).map((path) => harmlessVariables(path));
  return Object.assign(harmlessVariables([command, args, cwd], env), ...ofFolder);
}

/** The real folders and data files that a server is started on, other than through `${world}` unless that is given. */
export function listRealPaths(written: WrittenServer, world?: string): string[] {
  const nowhere = join(written.folder, MADE_UP);
  const outbox = ["http", "smtp", "smtp.host", "smtp.port"].map((name) => [`outbox.${name}`, MADE_UP]);
  const { cwd, ...entry } = written.entry;
  const inPlace = cwd?.includes("${world") ? entry : written.entry;
  const { address } = liveSpec(
    { ...written, entry: inPlace },
    { world: world ?? nowhere, ...Object.fromEntries(outbox) },
    nowhere,
  );
  return listDataPaths(address as StdioAddress);
}

/** The server with the copy in place of each real path that has one. */
export function moveToCopies(spec: ServerSpec, findCopy: (path: string) => string | undefined): ServerSpec {
  const address = spec.address as StdioAddress;
  const { command, cwd = "." } = address;
  const moved = mapDataPaths(address, (path) => findCopy(path) ?? path);
  // The program itself stays where it is: a copy of its environment would lack the links that lead out of it.
  const program = /[/\\]/.test(command) ? resolve(cwd, command) : command;
  return { ...spec, address: { ...moved, command: program, cwd: findCopy(cwd) ?? cwd } };
}

/**
 * Values for the variables in a command line and its environment. Only `PATH` and, in the command line, the place of
 * a program are real. Any other variable gets its default, or a made-up value.
 */
export function harmlessVariables(commandLine: unknown, environment?: unknown): Record<string, string> {
  const uses = (texts: unknown): RegExpExecArray[] =>
    collectStrings(texts).flatMap((text) => [...text.matchAll(/\$\{(?:env:)?(\w+)(:-)?/g)]);
  const values: Record<string, string> = {};
  for (const [, name = "", fallback] of uses([commandLine, environment])) if (!fallback) values[name] = MADE_UP;
  const [program] = collectStrings(commandLine);
  for (const [, name = ""] of uses(commandLine)) {
    const value = process.env[name];
    if (value && ((isAbsolute(value) && existsSync(value)) || program?.includes(`{${name}`))) values[name] = value;
  }
  return { ...values, PATH: process.env.PATH ?? "" };
}

/** A minimal environment whose home is `home`. Package caches stay where they are, so `npx` and `uvx` work offline. */
export function scratchEnvironment(home: string): Record<string, string> {
  const windows = process.platform === "win32";
  const caches = windows ? (process.env.LOCALAPPDATA ?? homedir()) : join(homedir(), ".cache");
  const places = {
    npm_config_cache: windows ? join(caches, "npm-cache") : join(homedir(), ".npm"),
    UV_CACHE_DIR: windows ? join(caches, "uv", "cache") : join(caches, "uv"),
    UV_PYTHON_INSTALL_DIR: join(homedir(), ".local", "share", "uv", "python"),
    PYTHONUSERBASE: join(homedir(), ".local"),
    PYENV_ROOT: join(homedir(), ".pyenv"),
    ASDF_DATA_DIR: join(homedir(), ".asdf"),
    VOLTA_HOME: join(homedir(), ".volta"),
  };
  const kept = Object.entries(places).map(([name, usual]) => [name, process.env[name] ?? usual] as const);
  const homes = ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "TEMP", "TMP", "HOLDFAST_HOME"];
  return {
    ...getDefaultEnvironment(),
    ...Object.fromEntries(kept.filter(([, place]) => existsSync(place))),
    ...Object.fromEntries(homes.map((name) => [name, home])),
  };
}
