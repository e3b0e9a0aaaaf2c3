import { homedir } from "node:os";
import { delimiter, isAbsolute, resolve } from "node:path";
import type { Config } from "../../config/config.js";
import type { Setup } from "../../config/setup.js";
import { HoldfastError } from "../../system/error.js";
import { expandTilde } from "../../system/home.js";
import { collectStrings } from "../../system/json.js";
import { binaryPath } from "../../system/package.js";
import { visible } from "../../system/visible.js";
import { buildEntry, type ClientName, type Launch } from "./clients.js";
import type { ProxyFlags } from "./flags.js";

/** Prints the JSON on stdout, and what to do with it on stderr. It writes no file. */
export function printEntry(client: ClientName, flags: ProxyFlags, setup: Setup, config: Config | undefined): void {
  if (flags.trace) {
    throw new HoldfastError("A client may start several proxies, and they cannot share a trace. Leave out --trace.");
  }
  const machine = { platform: process.platform, home: homedir(), env: process.env };
  const { json, file, advice } = buildEntry(client, buildLaunch(flags, setup), machine);
  const variables = listVariables(config);
  const steps = [
    `Merge this into ${file}`,
    advice,
    "Take any server that is now behind the proxy out of that file, or the client can still reach it ungated.",
    ...(variables.length > 0
      ? [
          `Your config uses ${variables.join(", ")}. A desktop app may not get your shell's variables: add them to "env".`,
        ]
      : []),
  ];
  process.stdout.write(`${JSON.stringify(json, null, 2)}\n`);
  process.stderr.write(`\n${steps.map(visible).join("\n")}\n`);
}

/** A desktop app starts in no particular folder, and with little of the shell's environment. */
function buildLaunch(flags: ProxyFlags, { configFile, notes, servers }: Setup): Launch {
  const given = {
    "--config": configFile,
    "--notes": flags.notes === undefined ? undefined : notes?.folder,
    "--allow": flags.allow,
    "--deny": flags.deny,
    "--ask": flags.ask,
    "--ask-timeout": flags.askTimeout,
    "--start-timeout": flags.startTimeout,
    "--call-timeout": flags.callTimeout,
  };
  const args = Object.entries(given).flatMap(([flag, values]) =>
    [values ?? []].flat().flatMap((value) => [flag, String(value)]),
  );
  // Without these the proxy would keep its held calls and traces where `holdfast review` does not look.
  const { HOLDFAST_HOME, PATH = "" } = process.env;
  const env: Record<string, string> = HOLDFAST_HOME ? { HOLDFAST_HOME: resolve(expandTilde(HOLDFAST_HOME)) } : {};
  for (const name of HOLDFAST_HOME ? [] : ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"]) {
    if (process.env[name]) env[name] = process.env[name];
  }
  if (servers.some(({ own, address }) => !own && address.kind === "stdio")) {
    const folders = PATH.split(delimiter).filter((folder) => isAbsolute(folder) && !folder.includes("node_modules"));
    env.PATH = [...new Set(folders)].join(delimiter);
  }
  return {
    command: process.execPath,
    args: [binaryPath(), "proxy", ...args],
    ...(Object.keys(env).length > 0 && { env }),
  };
}

/** The names of the variables that the servers and the notes take from this environment. Never their values. */
function listVariables(config: Config | undefined): string[] {
  const texts = collectStrings([config?.data.notes, config?.servers.map(({ entry }) => entry)]);
  const names = texts.flatMap((text) => [...text.matchAll(/\$\{(?:env:)?(\w+)/g)].map(([, name = ""]) => name));
  return [...new Set(names)].filter((name) => process.env[name] !== undefined && !["HOME", "PATH"].includes(name));
}
