// A copy of a settings file still names the real places, and a server that reads it goes there.
import { existsSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { isData } from "../../config/data-paths.js";
import { tryListEntries, tryReadText, tryStat } from "../../system/paths.js";
import { isSystem } from "../../system/sandbox.js";

/** A real place that a settings file names. */
export interface Lead {
  readonly file: string;
  readonly target: string;
}

const MAX_SETTINGS_BYTES = 2 ** 16;
const MAX_DEPTH = 2;
const SETTINGS_NAME = /\.(?:json[c5]?|ya?ml|toml|ini|conf|cfg|properties)$|^[^.]*(?:config|settings)$|^\.?\w*rc$/i;
/** Those of a project's own tools. They name its folders, and no server takes its data from there. */
const OF_TOOLS =
  /^(?:\.(?!config$)\w+|node_modules)\/$|^(?:package(?:-lock)?|[jt]sconfig.*)\.json$|^(?:pyproject|Cargo)\.toml$/;
/** The whole value of a setting, in INI, YAML, TOML or JSON. */
const VALUE = /[=:][ \t]*["']?((?:[A-Za-z]:[\\/])?[^\r\n"'#=:]+)/g;

/** The leads of a file, or of the settings files near the top of a folder. A relative path is taken from `cwd`. */
export function readLeads(path: string, cwd: string | undefined): Lead[] {
  if (!tryStat(path)?.isDirectory()) return readSettings(path, cwd);
  const git = join(path, ".git");
  const elsewhere = existsSync(join(git, "commondir"))
    ? "another repository"
    : /^\s*worktree\s*=\s*(.+)$/im.exec(tryReadText(join(git, "config")))?.[1];
  const inSettings = listSettings(path, MAX_DEPTH).flatMap((file) => readSettings(file, cwd));
  return [
    ...(elsewhere ? [{ file: git, target: elsewhere }] : []),
    ...inSettings.filter(({ target }) => isData(target)),
  ];
}

function listSettings(folder: string, depth: number): string[] {
  return tryListEntries(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (OF_TOOLS.test(entry.isDirectory() ? `${entry.name}/` : entry.name)) return [];
    if (entry.isDirectory()) return depth > 0 ? listSettings(path, depth - 1) : [];
    return SETTINGS_NAME.test(entry.name) ? path : [];
  });
}

function readSettings(file: string, cwd: string | undefined): Lead[] {
  const stats = tryStat(file);
  if (!stats?.isFile() || stats.size > MAX_SETTINGS_BYTES || file.endsWith(".jsonl")) return [];
  const values = new Set([...tryReadText(file).matchAll(VALUE)].map(([, value = ""]) => value.trim()));
  const targets = [...values].flatMap((value) => {
    if (isAbsolute(value)) return /^\/(?:\/|$)/.test(value) ? [] : value;
    return value && cwd && isData(resolve(cwd, value)) ? resolve(cwd, value) : [];
  });
  return targets.filter((target) => !isSystem(target) && existsSync(target)).map((target) => ({ file, target }));
}
