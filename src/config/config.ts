import { basename, dirname, join, resolve } from "node:path";
import { HoldfastError } from "../system/error.js";
import { expandTilde, userFolder } from "../system/home.js";
import { adaptServer, dropClientState, readInputs, readProjects } from "./client-files.js";
import { type Checked, type KeyPath, readJsonc } from "./jsonc.js";
import { CONFIG_FORMAT, type ConfigData, configSchema, OWN_KEYS, type WrittenServer } from "./schema.js";
import { expand } from "./variables.js";

export const CONFIG_NAME = "holdfast.json";
/** The built-in server's name. */
export const NOTES = "notes";

export type { WrittenServer };

export interface Config extends Checked<ConfigData> {
  readonly file: string;
  /** The file's folder; for a file in `.vscode` or `.cursor`, the project's. */
  readonly folder: string;
  readonly servers: readonly WrittenServer[];
  /** The servers that Claude Code's file has only for other projects than the current one, with such a project. */
  readonly elsewhere?: ReadonlyMap<string, string>;
}

export function userConfigFile(home?: string): string {
  return join(userFolder("config", home), CONFIG_NAME);
}

/** Reads and checks a config. Starts nothing, and needs no variable to be set. */
export function readConfig(path: string): Config {
  const file = resolve(expandTilde(path));
  const folder = [".vscode", ".cursor"].includes(basename(dirname(file))) ? dirname(dirname(file)) : dirname(file);
  const kind = { what: "config", format: CONFIG_FORMAT, schema: configSchema, knownKeys: OWN_KEYS };
  const { data, where } = readJsonc<ConfigData>(file, { ...kind, select: (value) => dropClientState(file, value) });
  const inputs = readInputs(data);
  const servers = (["mcpServers", "servers"] as const).flatMap((key) =>
    Object.entries(data[key] ?? {}).map(([name, entry]) => ({
      name,
      entry,
      folder,
      inputs,
      where: (...inner: PropertyKey[]) => where([key, name, ...inner]),
    })),
  );
  const twin = servers.find(({ name }, index) => servers.findIndex((other) => other.name === name) < index);
  if (twin) throw new HoldfastError(`${twin.where()}: Two servers have this name. Rename one.`);
  const project = readProjects({ data, where }, servers);
  return { file, folder, data, where, servers: project.servers.map(adaptServer), elsewhere: project.elsewhere };
}

/** A value outside the servers, with its variables expanded. */
export function expandValue(config: Config, text: string, path: KeyPath): string {
  return expand(text, { folder: config.folder, env: process.env }, () => config.where(path));
}
