import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, resolve } from "node:path";
import type { ClientName, Guarded, Launch, Snippet } from "../../clients/client.js";
import { CLIENTS } from "../../clients/clients.js";
import type { Config } from "../../config/config.js";
import { lockFilePath } from "../../config/lock.js";
import { listNetworkVariables } from "../../config/network.js";
import type { Setup } from "../../config/setup.js";
import { formatSettings } from "../../config/toml.js";
import { Reach } from "../../files/reach.js";
import { listExcluded } from "../../notes/excluded.js";
import { HoldfastError } from "../../system/error.js";
import { expandTilde, userFolder } from "../../system/home.js";
import { collectStrings } from "../../system/json.js";
import { binaryPath } from "../../system/package.js";
import { isInside, listFolder, realPath } from "../../system/paths.js";
import { visibleProse } from "../../system/visible.js";
import { wrap } from "../terminal/text.js";
import { ASK_TIMEOUT, type ProxyFlags } from "./flags.js";

/** Prints what goes into one file of the client's on stdout, and on stderr all else. It writes no file. */
export function printEntry(name: ClientName, given: ProxyFlags, setup: Setup, config: Config | undefined): void {
  if (given.trace) {
    throw new HoldfastError("A client may start several proxies, and they cannot share a trace. Leave out --trace.");
  }
  const client = CLIENTS[name];
  const flags = { ...client.proxyFlags, ...given };
  const machine = { platform: process.platform, home: homedir(), env: process.env, list: listFolder };
  const hasOtherServers = setup.servers.some(({ own }) => !own);
  const variables = [
    ...new Set([...listVariables(config), ...(hasOtherServers ? listNetworkVariables(process.env) : [])]),
  ];
  const longest = Math.max(setup.limits.callTimeout, ...setup.servers.map(({ callTimeout = 0 }) => callTimeout));
  const callSeconds = Math.ceil((flags.askTimeout ?? ASK_TIMEOUT) + longest);
  const entry = {
    file: client.findEntryFile(machine),
    content: client.buildEntry(buildLaunch(flags, setup), { variables, callSeconds }),
    advice: client.entryAdvice,
  };
  const { settings, open } = client.buildPermissions(listGuarded(setup), entry.file, machine);
  const staysOpen = ["What stays outside the gate:", ...[...open, OTHER_SERVERS].map((way) => `- ${way}`)];

  if (flags.printSettings) {
    if (!settings) throw new HoldfastError(`${name} has no file of permission settings. Use --print.`);
    print(settings, [`Merge this into ${settings.file}`, settings.advice], staysOpen);
    return;
  }
  const isOneFile = settings?.file === entry.file;
  const steps = [
    `Merge this into ${entry.file}`,
    isOneFile && settings.advice,
    entry.advice,
    flags.ask === "draft" && 'Changes go into a draft. Run "holdfast review" to see and apply them.',
    variables.length > 0 &&
      `The proxy uses ${variables.join(", ")}. If the client does not get your shell's variables, as a desktop app may not, add them to the entry.`,
  ];
  const more =
    settings && !isOneFile
      ? [
          `Merge these permissions into ${settings.file} (--print-settings ${name} prints them alone):`,
          format(settings),
          settings.advice,
        ]
      : [];
  print({ ...entry, content: { ...entry.content, ...(isOneFile && settings.content) } }, steps, more, staysOpen);
}

const OTHER_SERVERS =
  "Any server that the client starts itself. Take those that are now behind the proxy out of its config.";

function print(snippet: Snippet, ...paragraphs: readonly (string | false)[][]): void {
  process.stdout.write(`${format(snippet)}\n`);
  for (const lines of paragraphs.filter(({ length }) => length > 0)) {
    const rows = visibleProse(lines.filter(Boolean).join("\n")).split("\n");
    // Settings and paths are to be copied, so only a sentence is wrapped.
    const fit = (row: string): string[] =>
      process.stderr.isTTY && row.endsWith(".") ? wrap(row, (process.stderr.columns || 80) - 1) : [row];
    process.stderr.write(`\n${rows.flatMap(fit).join("\n")}\n`);
  }
}

function format({ file, content }: Snippet): string {
  return formatSettings(file, content).trimEnd();
}

/** The notes and the files, and Holdfast's config, instructions, stored data and program. A path that goes through a link is listed both ways. */
function listGuarded(setup: Setup): Guarded {
  const { configFile, instructionsFile } = setup;
  const scopes = [setup.notes, setup.files].filter((scope) => scope !== undefined);
  const limited = scopes.filter(({ exclude }) => exclude?.length);
  const bothWays = (paths: string[]): string[] => [...new Set(paths.flatMap((path) => [path, realPath(path)]))];
  const all = bothWays([
    userFolder("config"),
    dirname(userFolder("traces")),
    userFolder("cache"),
    dirname(binaryPath()),
  ]);
  const ownFolders = all.filter((folder) => !all.some((other) => other !== folder && isInside(folder, other)));
  const files = bothWays(
    [configFile, configFile && lockFilePath(configFile), instructionsFile].flatMap((file) => file ?? []),
  );
  return {
    folders: bothWays(scopes.map(({ folder }) => folder)),
    excluded:
      limited.length > 0 ? bothWays([...limited.flatMap(listExcluded), ...new Reach(setup).listWithheld()]) : undefined,
    ownFolders,
    ownFiles: files.filter((file) => !ownFolders.some((folder) => isInside(file, folder))),
  };
}

/** A desktop app starts in no particular folder, and with little of the shell's environment. */
function buildLaunch(flags: ProxyFlags, { configFile, notes, files, servers }: Setup): Launch {
  const given = {
    "--config": configFile,
    "--notes": flags.notes === undefined ? undefined : notes?.folder,
    "--files": flags.files === undefined ? undefined : files?.folder,
    "--allow": flags.allow,
    "--deny": flags.deny,
    "--ask": flags.ask,
    "--ask-timeout": flags.askTimeout,
    "--start-timeout": flags.startTimeout,
    "--call-timeout": flags.callTimeout,
    "--page-bytes": flags.pageBytes,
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

/** The names of the variables that the servers and the folders take from this environment. Never their values. */
function listVariables(config: Config | undefined): string[] {
  const texts = collectStrings([config?.data.notes, config?.data.files, config?.servers.map(({ entry }) => entry)]);
  const names = texts.flatMap((text) => [...text.matchAll(/\$\{(?:env:)?(\w+)/g)].map(([, name = ""]) => name));
  return [...new Set(names)].filter((name) => process.env[name] !== undefined && !["HOME", "PATH"].includes(name));
}
