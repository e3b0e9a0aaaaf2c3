import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import type { WrittenServer } from "../../config/config.js";
import { redactLaunch, type ServerSpec, type StdioAddress, serverSpec } from "../../config/servers.js";
import { collectStrings } from "../../system/json.js";

const MADE_UP = "holdfast-test";

/** The real program, with the test's variables, a scratch home and no secret of the user's. */
export function liveSpec(written: WrittenServer, test: Record<string, string>, home: string): ServerSpec {
  const { envFile: _, ...entry } = written.entry;
  const env = harmlessVariables([entry.command, entry.args, entry.cwd], entry.env);
  const spec = serverSpec({ ...written, entry }, { env, test });
  const address = spec.address as StdioAddress;
  const secrets = spec.secrets.filter((secret) => !Object.values({ ...env, ...test }).some((v) => v.includes(secret)));
  const scrub = (text: string): string => secrets.reduce((rest, secret) => rest.replaceAll(secret, MADE_UP), text);
  const given = Object.fromEntries(Object.entries(address.env).map(([name, value]) => [name, scrub(value)]));
  return {
    ...spec,
    address: { ...address, args: address.args.map(scrub), env: { ...scratchEnvironment(home), ...given } },
    launch: redactLaunch(written.entry),
    secrets: [],
  };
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
