// Reads another client's file as a config. A shape of one client's own is in its description; this adds what Claude
// Code, Cursor and VS Code put into the common shape.

import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as z from "zod";
import type { Format, ListedServer } from "../clients/client.js";
import { findClient } from "../clients/clients.js";
import { getField } from "../system/fields.js";
import { isObject } from "../system/json.js";
import { didYouMean } from "../system/nearest.js";
import { type Checked, parseWithSchema } from "./jsonc.js";
import {
  type ConfigData,
  OWN_KEYS,
  type ServerEntry,
  serverSchema,
  TOP_LEVEL_KEYS,
  type WrittenServer,
} from "./schema.js";
import type { InputDefault } from "./variables.js";

const projectSchema = z.object({
  mcpServers: z.record(z.string().min(1), serverSchema).default({}),
  disabledMcpServers: z.array(z.string()).default([]),
});

const cursorAuthSchema = z.object({
  CLIENT_ID: z.string(),
  CLIENT_SECRET: z.string().optional(),
  scopes: z.array(z.string()).optional(),
});

export function readClientServers(format: Format, { data, where }: Checked<unknown>): ListedServer[] {
  return format.readServers((schema, ...keys) =>
    parseWithSchema(schema, getField(data, ...keys), (path) => where([...keys, ...path])),
  );
}

/** What in a file of such a format can only be meant for Holdfast, a misspelt `deny` too. Its `model` is the client's. */
export function keepOwnKeys(value: unknown): unknown {
  const isOwn = (key: string): boolean =>
    ["notes", "files", "allow", "ask", "limits"].includes(key) || (key !== "env" && didYouMean(key, ["deny"]) !== "");
  return isObject(value) ? Object.fromEntries(Object.entries(value).filter(([key]) => isOwn(key))) : value;
}

/**
 * Claude's apps keep their state beside the servers, under keys that change with each release. Only what may be
 * meant for Holdfast is kept, and so checked: a misspelt `deny` must not pass.
 */
export function dropClientState(file: string, value: unknown): unknown {
  if (!isObject(value)) return value;
  const keeper = findClient(({ state }) => state?.file === basename(file) || state?.keys.some((key) => key in value));
  if (!keeper) return value;
  // Claude Code's `env` is two letters away from `deny`.
  const isRead = (key: string): boolean =>
    key === "projects" || key === "inputs" || (key !== "env" && didYouMean(key, TOP_LEVEL_KEYS) !== "");
  return Object.fromEntries(Object.entries(value).filter(([key]) => isRead(key)));
}

/** The defaults among VS Code's `inputs`. */
export function readInputs({ inputs }: ConfigData & { inputs?: unknown }): Map<string, InputDefault> {
  return new Map(
    (Array.isArray(inputs) ? inputs : [])
      .filter((input) => isObject(input) && typeof input.default === "string")
      .map((input) => [input.id, { value: input.default, password: input.password === true }]),
  );
}

/**
 * Applies Claude Code's `projects` as it does: the entry for the current folder, or for its Git repository, adds
 * servers, replaces those of the same name, and switches some off.
 */
export function readProjects(
  { data, where }: Checked<ConfigData & { projects?: unknown }>,
  shared: readonly WrittenServer[],
): { servers: readonly WrittenServer[]; elsewhere?: Map<string, string> } {
  if (!isObject(data.projects)) return { servers: shared };
  const projects = Object.entries(data.projects);
  const here = [process.cwd(), findRepository(process.cwd())];
  const [folder = "", project = {}] =
    here.flatMap((one) => projects.filter(([path]) => resolve(path) === one))[0] ?? [];
  const at = (path: readonly PropertyKey[]): string => where(["projects", folder, ...path]);
  const { mcpServers, disabledMcpServers } = parseWithSchema(projectSchema, project, at, OWN_KEYS);
  const local = Object.entries(mcpServers).map(
    ([name, entry]): WrittenServer => ({
      name,
      // The lock pins `cwd`, so trust in one project's `node server.js` is none in another's.
      entry: entry.command ? { cwd: folder, ...entry } : entry,
      folder: resolve(folder),
      where: (...inner) => at(["mcpServers", name, ...inner]),
    }),
  );
  const servers = [...shared.filter(({ name }) => !Object.hasOwn(mcpServers, name)), ...local].map((server) =>
    disabledMcpServers.includes(server.name) ? { ...server, entry: { ...server.entry, disabled: true } } : server,
  );
  const all = projects.flatMap(([path, other]) =>
    Object.keys((isObject(other) && other.mcpServers) || {}).map((name) => [name, path] as const),
  );
  return { servers, elsewhere: new Map(all.filter(([name]) => !servers.some((server) => server.name === name))) };
}

function findRepository(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : findRepository(dirname(folder));
}

/** Reads Cursor's `auth` as `oauth`, and names what the entry asks for that Holdfast cannot give. */
export function adaptServer(server: WrittenServer): WrittenServer {
  const entry: ServerEntry & Record<string, unknown> = { ...server.entry };
  if (entry.disabled) return server;
  const notices: string[] = [];
  const note = (key: string, text: string): void => void notices.push(`${server.where(key)}: ${text}`);
  if (entry.type === "ws" || /^(?:wss?|unix|pipe):/i.test(entry.url ?? "")) {
    note("url", "Holdfast reaches servers only over stdio and HTTP, so this one is left out.");
    return { ...server, entry: { ...entry, disabled: true }, notices };
  }
  if (entry.sandboxEnabled ?? entry.sandbox) {
    note(
      entry.sandboxEnabled ? "sandboxEnabled" : "sandbox",
      "This server is left out, because Holdfast cannot give it that sandbox. " +
        "Start it in a container or, to run it with all your access, copy its entry to Holdfast's config without this key.",
    );
    return { ...server, entry: { ...entry, disabled: true }, notices };
  }
  for (const key of ["headersHelper", "http_headers_helper"].filter((key) => entry[key])) {
    note(key, 'Holdfast does not run this command. Give the "headers" instead.');
  }
  const { data: auth } = cursorAuthSchema.safeParse(entry.auth);
  if (auth) entry.oauth ??= { clientId: auth.CLIENT_ID, clientSecret: auth.CLIENT_SECRET, scopes: auth.scopes };
  return { ...server, entry, notices };
}
