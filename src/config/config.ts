import { basename, dirname, resolve } from "node:path";
import * as z from "zod";
import type { ListedServer } from "../clients/client.js";
import { findClient } from "../clients/clients.js";
import { HoldfastError } from "../system/error.js";
import { getText } from "../system/fields.js";
import { expandTilde } from "../system/home.js";
import {
  adaptServer,
  dropClientState,
  keepOwnKeys,
  readClientServers,
  readInputs,
  readProjects,
} from "./client-files.js";
import { type Checked, formatPlace, type KeyPath, parseWithSchema, readJsonc } from "./jsonc.js";
import { CONFIG_FORMAT, type ConfigData, configSchema, OWN_KEYS, type WrittenServer } from "./schema.js";
import { isToml, readToml } from "./toml.js";
import { expand } from "./variables.js";

/** The built-in servers' names. `files` is free for a user's server in a run that has no such folder. */
export const NOTES = "notes";
export const FILES = "files";
/** The server of the functions that a program gives the library as `tools`. */
export const FUNCTIONS = "functions";

export type { WrittenServer };

export interface Config extends Checked<ConfigData> {
  readonly file: string;
  /** The file's folder; for a file in a client's folder, such as `.vscode`, the project's. */
  readonly folder: string;
  readonly servers: readonly WrittenServer[];
  /** The servers that Claude Code's file has only for other projects than the current one, with such a project. */
  readonly elsewhere?: ReadonlyMap<string, string>;
  /** The client whose file this is, if it is in that client's own shape. Holdfast never edits such a file. */
  readonly client?: string;
}

/** Reads and checks a config. Starts nothing, and needs no variable to be set. */
export function readConfig(path: string): Config {
  const file = resolve(expandTilde(path));
  const parent = dirname(file);
  const folder = findClient(({ projectFolder }) => projectFolder === basename(parent)) ? dirname(parent) : parent;
  const { data: value, where } = readValue(file);
  const client = findClient(({ format }) => format?.matches(file, getText(value, "$schema")));
  const format = client?.format;
  const own = format ? keepOwnKeys(value) : dropClientState(file, value);
  const data: ConfigData = parseWithSchema(configSchema, own, where, OWN_KEYS);
  const inputs = readInputs(data);
  const toServer = ({ under, name, entry }: ListedServer): WrittenServer => ({
    name,
    entry,
    folder,
    inputs,
    where: (...inner) => where([...under, name, ...inner]),
  });
  const servers = format
    ? readClientServers(format, { data: value, where }).map(toServer)
    : (["mcpServers", "servers"] as const).flatMap((key) =>
        Object.entries(data[key] ?? {}).map(([name, entry]) => toServer({ under: [key], name, entry })),
      );
  const twin = servers.find(({ name }, index) => servers.findIndex((other) => other.name === name) < index);
  if (twin) throw new HoldfastError(`${twin.where()}: Two servers have this name. Rename one.`);
  const { servers: all, elsewhere } = readProjects({ data, where }, servers);
  return { file, folder, data, where, servers: all.map(adaptServer), elsewhere, client: client?.title };
}

function readValue(file: string): Checked<unknown> {
  if (isToml(file)) return { data: readToml(file, "config"), where: (path) => formatPlace(file, path) };
  return readJsonc(file, { what: "config", format: CONFIG_FORMAT, schema: z.unknown() });
}

/** A value outside the servers, with its variables expanded. */
export function expandValue(config: Config, text: string, path: KeyPath): string {
  return expand(text, { folder: config.folder, env: process.env }, () => config.where(path));
}
