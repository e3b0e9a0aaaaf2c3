import { resolve } from "node:path";
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import type { Transport } from "@modelcontextprotocol/server";
import { parse as parseEnv } from "dotenv";
import type { Effect } from "../gate/call.js";
import { HoldfastError } from "../system/error.js";
import type { FilesSetup } from "../system/files.js";
import type { JsonObject } from "../system/json.js";
import type { NotesScope } from "../system/notes.js";
import { binaryPath } from "../system/package.js";
import { tryStat } from "../system/paths.js";
import { Redactor } from "../system/redact.js";
import { readTextFile } from "../system/text-file.js";
import { FILES, NOTES, type WrittenServer } from "./config.js";
import { findProxySecrets, inheritNetwork, type Network } from "./network.js";
import type { ServerEntry } from "./schema.js";
import { findArgumentSecrets, findSecrets, findVariableSecrets } from "./secrets.js";
import { resolveServerFolder, type ServerFolder } from "./server-folder.js";
import { type Expander, expand, type Variables } from "./variables.js";

/** A server in this process, such as an `McpServer`. */
export interface LocalServer {
  connect(transport: Transport): Promise<void>;
}

type Strings = Readonly<Record<string, string>>;

export interface StdioAddress {
  readonly kind: "stdio";
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Strings;
  readonly cwd?: string;
}

export interface HttpAddress {
  readonly kind: "http" | "sse";
  readonly url: string;
  readonly headers: Strings;
  readonly oauth?: OAuthSettings;
}

interface OAuthSettings {
  readonly clientId?: string;
  readonly clientSecret?: string;
  readonly callbackPort?: number;
  readonly redirectUri?: string;
  /** Separated by spaces. */
  readonly scope?: string;
}

interface LocalAddress {
  readonly kind: "local";
  readonly server: LocalServer;
  /** Makes a call with no messages, which would cost several times what a quick function does. It never rejects. */
  readonly call?: (
    tool: string,
    args: JsonObject,
    context: { readonly signal: AbortSignal },
  ) => Promise<CallToolResult>;
}

export type Address = StdioAddress | HttpAddress | LocalAddress;

/** A server that is ready to be started. */
export interface ServerSpec {
  readonly name: string;
  readonly address: Address;
  /** How it is started, as the lock pins it: unexpanded, with no secret's value. */
  readonly launch: JsonObject;
  readonly effects: ReadonlyMap<string, Effect>;
  /** Trusted with no pin: the notes server, and code in the caller's own process. */
  readonly own: boolean;
  /** Its tools that name no effect. They always ask. */
  readonly undeclared?: ReadonlySet<string>;
  /** Set if its tools keep their names when another server has the same. */
  readonly keepsNames?: boolean;
  /** Set if a program has given it to the library, so that no command can start it again. */
  readonly inCode?: boolean;
  /** Checks a call's arguments in place of the tool's JSON Schema, unless it gives nothing. */
  readonly check?: (tool: string, args: JsonObject) => { readonly problem?: string } | undefined;
  /** What a call would do, in words for whoever is asked. It never rejects. */
  readonly preview?: (tool: string, args: JsonObject) => Promise<string | undefined>;
  readonly secrets: readonly string[];
  /** What a program gets of the user's proxies and certificates, unless it runs in the sandbox. */
  readonly network?: Network;
  /** Its own limits, in seconds. */
  readonly startTimeout?: number;
  readonly callTimeout?: number;
  /** Whether it is told the roots of a proxy's client. Undefined if the user has not said. */
  readonly roots?: boolean;
  /** Where the program keeps all its data, if the user has said so. */
  readonly folder?: ServerFolder;
  /** Whether the lists of tools in its entry keep this one. */
  readonly keeps?: (tool: string) => boolean;
  /** Wraps each call that Holdfast carries out or answers for the server, from a workspace. The injection test must see those too. */
  readonly watch?: (tool: Tool, args: JsonObject, run: () => Promise<CallToolResult>) => Promise<CallToolResult>;
}

export function serverSpec(
  written: WrittenServer,
  given: Omit<Variables, "folder"> = { env: process.env },
): ServerSpec {
  const { name, entry, folder, inputs, where } = written;
  checkServerName(written);
  if (!entry.command === !entry.url) throw new HoldfastError(`${where()}: Give either "command" or "url".`);
  const secrets: string[] = [];
  const variables: Variables = {
    ...given,
    folder,
    inputs,
    onUse: (key, value) => secrets.push(...findVariableSecrets(key, value)),
  };
  const value: Expander = (text, ...path) => expand(String(text), variables, () => where(...path));
  const address = entry.url ? webAddress(written, value) : programAddress(written, value);
  if (address.kind !== "stdio" && address.oauth?.clientSecret) secrets.push(address.oauth.clientSecret);
  const effects = new Map(Object.entries(entry.effects ?? {}));
  // The servers of an injection test reach only its outbox.
  const isOnline = address.kind === "stdio" && !given.test;
  const unset = Object.fromEntries(Object.keys(entry.env ?? {}).map((key) => [key, undefined]));
  if (isOnline) secrets.push(...[process.env, address.env].flatMap(findProxySecrets));
  return {
    name,
    address,
    launch: redactLaunch(entry),
    effects,
    network: isOnline ? inheritNetwork(process.env, { ...unset, ...address.env }) : undefined,
    startTimeout: entry.startTimeout,
    callTimeout: entry.callTimeout,
    roots: entry.roots,
    folder: resolveServerFolder(written, value),
    keeps: (tool) => keepsTool(entry, tool),
    own: false,
    secrets: [...secrets, ...collectSecrets(address)],
  };
}

/** Throws if a server of the user's has the name of the notes server. */
export function checkServerName({ name, where }: Pick<WrittenServer, "name" | "where">): void {
  if (name === NOTES) throw new HoldfastError(`${where()}: "notes" is the built-in server's name. Rename this one.`);
}

const KEEP_LISTS = ["tools", "includeTools", "enabled_tools"];
const HIDE_LISTS = ["disabledTools", "excludeTools", "disabled_tools"];

/** Other clients list in a server's entry the tools to keep, or those to hide. Gemini CLI allows `name(…)` there. */
export function keepsTool(entry: Readonly<Record<string, unknown>>, tool: string): boolean {
  const lists = (key: string): boolean =>
    [entry[key]].flat().some((name) => name === "*" || String(name).replace(/\(.*/s, "") === tool);
  const given = (keys: readonly string[]): string[] =>
    keys.filter((key) => Array.isArray(entry[key]) || typeof entry[key] === "string");
  return given(KEEP_LISTS).every(lists) && !given(HIDE_LISTS).some(lists);
}

export function localSpec(name: string, server: LocalServer, effects: ServerSpec["effects"] = new Map()): ServerSpec {
  return { name, address: { kind: "local", server }, launch: { local: true }, effects, own: true, secrets: [] };
}

/** The built-in server, in a child process. `scope.folder` is absolute. */
export function notesSpec(scope: NotesScope, home?: string): ServerSpec {
  const { folder, readOnly, exclude = [], attachments, searchAttachments, encoding, pageBytes } = scope;
  const flags = [
    "--no-config",
    ...(readOnly ? ["--read-only"] : []),
    ...exclude.map((glob) => `--exclude=${glob}`),
    ...(attachments === false ? ["--no-attachments"] : []),
    ...(searchAttachments === false ? ["--no-search-attachments"] : []),
    ...(encoding ? [`--encoding=${encoding}`] : []),
    ...(pageBytes ? [`--page-bytes=${pageBytes}`] : []),
  ];
  const passed = Object.entries(process.env).filter(([key]) =>
    /^(?:HOLDFAST_HOME|XDG_\w+_HOME|TZ|LANG|LC_\w+)$/.test(key),
  );
  const env = { ...(Object.fromEntries(passed) as Strings), ...(home && { HOLDFAST_HOME: home }) };
  const address: Address = {
    kind: "stdio",
    command: process.execPath,
    args: [binaryPath(), NOTES, folder, ...flags],
    env,
  };
  return { name: NOTES, address, launch: { folder }, effects: new Map(), own: true, secrets: [] };
}

/** The built-in files server, in this process. Its code is loaded when it is started. */
export function filesSpec(setup: FilesSetup): ServerSpec {
  const connect: LocalServer["connect"] = async (transport) =>
    (await import("../files/server.js")).createFilesServer(setup).connect(transport);
  return { ...localSpec(FILES, { connect }), launch: { folder: setup.files.folder } };
}

/** Whether it is the notes or the files server, and not the caller's own code under such a name. */
export function isBuiltIn({ own, launch }: Pick<ServerSpec, "own" | "launch">): boolean {
  return own && launch.folder !== undefined;
}

type WrittenLaunch = Omit<ServerEntry, "args" | "oauth"> & { readonly args?: readonly unknown[] };

export function redactLaunch({
  command,
  args,
  env,
  envFile,
  cwd,
  url,
  headers,
  roots,
  folder,
}: WrittenLaunch): JsonObject {
  const written = collectSecrets({ args, env, url, headers }).filter((secret) => !secret.includes("${"));
  // Roots choose where a server acts, so to turn them on needs the user's trust anew.
  const launch = { command, args, env, envFile, cwd, url, headers, roots: roots || undefined, folder };
  return JSON.parse(new Redactor(written).json(launch)) as JsonObject;
}

function expandAll(values: Readonly<Record<string, unknown>> = {}, key: string, value: Expander): Strings {
  const set = Object.entries(values).filter(([, text]) => text !== null);
  return Object.fromEntries(set.map(([name, text]) => [name, value(text, key, name)]));
}

function programAddress({ entry, folder, where }: WrittenServer, value: Expander): StdioAddress {
  const cwd = resolve(folder, value(entry.cwd ?? ".", "cwd"));
  if (!tryStat(cwd)?.isDirectory()) {
    throw new HoldfastError(`${where("cwd")}: There is no folder ${cwd}. Check the path.`);
  }
  const filed = entry.envFile && parseEnv(readTextFile(resolve(folder, value(entry.envFile, "envFile")), "envFile"));
  return {
    kind: "stdio",
    command: value(entry.command, "command"),
    args: (entry.args ?? []).map((argument, index) => value(argument, "args", index)),
    env: { ...(filed as Strings), ...expandAll(entry.env, "env", value) },
    cwd,
  };
}

function webAddress({ entry, where }: WrittenServer, value: Expander): HttpAddress {
  const url = value(entry.url, "url");
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new HoldfastError(`${where("url")}: This is not a web address. Write it whole, from https://.`);
  }
  const headers = expandAll(entry.headers, "headers", value);
  const broken = Object.entries(headers).find(
    ([name, text]) => !/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[^\t -~]/.test(text),
  );
  if (broken) throw new HoldfastError(`${where("headers", broken[0])}: A header must be one line of ASCII. Mend it.`);
  return { kind: entry.type === "sse" ? "sse" : "http", url, headers, oauth: oauthSettings(entry, value) };
}

function oauthSettings({ oauth }: ServerEntry, value: Expander): OAuthSettings | undefined {
  if (typeof oauth !== "object") return undefined;
  const { clientId, clientSecret, callbackPort, redirectUri, scopes = [] } = oauth;
  return {
    clientId: clientId && value(clientId, "oauth", "clientId"),
    clientSecret: clientSecret && value(clientSecret, "oauth", "clientSecret"),
    callbackPort,
    redirectUri: redirectUri && value(redirectUri, "oauth", "redirectUri"),
    scope: [scopes].flat().join(" ") || undefined,
  };
}

function collectSecrets(parts: { args?: readonly unknown[]; env?: object; url?: string; headers?: object }): string[] {
  const named = [...Object.entries(parts.env ?? {}), ...Object.entries(parts.headers ?? {}), ["", parts.url ?? ""]];
  return [
    ...named.flatMap(([name, value]) => findSecrets(String(name), String(value))),
    ...findArgumentSecrets((parts.args ?? []).map(String)),
  ];
}
