// The folders and data files that a server's command line and environment name.
import { basename, dirname, resolve } from "node:path";
import { CODE, LAUNCHERS_FLAG } from "../system/installation.js";
import { tryStat } from "../system/paths.js";
import type { StdioAddress } from "./servers.js";

const DATA = /\.(?:db3?|sqlite3?|duckdb|jsonl?)$/i;
/** Variables and launchers' flags that say where code or credentials are, and not data. */
const OF_CODE =
  /^(?:(?:PYTHON|NODE_|CLASS|LD_LIBRARY_)?PATH|VIRTUAL_ENV|\w*HOME|SHELL|TMPDIR|TE?MP)$|CACHE|CERT|CREDENTIAL|^(?:UV|PYENV|ASDF|PYTHON)/i;
const LAUNCHER = /^(?:uvx?|npx?|npm|pnpm|yarn|bunx?|poetry|pipx|deno|cargo|go|dotnet)(?:\.\w+)?$/;

/** The address with each folder or data file that it names put through `move`. */
export function mapDataPaths(address: StdioAddress, move: (path: string) => string): StdioAddress {
  const { command, args, env, cwd = "." } = address;
  const map = (text: string): string => {
    const [, head = "", written = ""] = /^((?:--?[\w-]+=)?(?:sqlite:\/\/\/|file:(?:\/\/)?)?)(.*)$/s.exec(text) ?? [];
    const path = resolve(cwd, written);
    return written && mayHoldData(path) ? head + move(path) : text;
  };
  // A launcher's own flags end where the server's begin: at the first word after its subcommand.
  const words = args.flatMap((word, index) =>
    word.startsWith("-") || LAUNCHERS_FLAG.test(args[index - 1] ?? "") || word === "run" ? [] : index,
  );
  const serversStart = LAUNCHER.test(basename(command)) ? (words[0] ?? args.length) + 1 : 0;
  return {
    ...address,
    args: args.map((word, index) => (index < serversStart || args[index - 1] === "-m" ? word : map(word))),
    env: Object.fromEntries(
      Object.entries(env).map(([name, value]) => [name, OF_CODE.test(name) ? value : map(value)]),
    ),
  };
}

/** The folders and data files that a server's command line and environment name. */
export function listDataPaths(address: StdioAddress): string[] {
  const paths = new Set<string>();
  mapDataPaths(address, (path) => {
    paths.add(path);
    return path;
  });
  return [...paths];
}

/** Whether the path is a folder, or has the name of a data file. */
export function isData(path: string): boolean {
  return DATA.test(path) || tryStat(path)?.isDirectory() === true;
}

/** A database may not exist until its server first runs. */
function mayHoldData(path: string): boolean {
  const stats = tryStat(path);
  if (!stats) return DATA.test(path) && tryStat(dirname(path))?.isDirectory() === true;
  return stats.isDirectory() || (stats.isFile() && !CODE.test(path) && (DATA.test(path) || (stats.mode & 0o111) === 0));
}
