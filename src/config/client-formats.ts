// Codex, Gemini CLI and opencode each list their servers in a shape of their own. This reads them as entries of ours.

import { basename, dirname } from "node:path";
import * as z from "zod";
import { isObject } from "../system/json.js";
import { didYouMean } from "../system/nearest.js";
import { type Checked, type KeyPath, parseWithSchema } from "./jsonc.js";
import { type ServerEntry, serverShape } from "./schema.js";
import { isToml } from "./toml.js";

type Where = (path: KeyPath) => string;
type Fields = Readonly<Record<string, unknown>>;

interface ClientFormat {
  readonly title: string;
  /** The key that holds its servers. */
  readonly key: string;
  /** Keys that Holdfast has no use for are left out, as the client's releases keep adding more. */
  toEntry(server: unknown, where: Where): ServerEntry;
  /** Whether the file switches a server off elsewhere than in its entry. */
  isOff?(name: string, file: Fields): boolean;
}

const { command, args, env, cwd, url, headers, oauth, effects, roots } = serverShape;
const names = z.array(z.string()).optional();
const enabled = z.boolean().default(true);

const codexSchema = z.object({
  ...{ command, args, env, cwd, url, effects, roots, enabled, enabled_tools: names, disabled_tools: names },
  env_vars: z.array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)])).default([]),
  bearer_token_env_var: z.string().optional(),
  http_headers: headers,
  env_http_headers: headers,
  http_headers_helper: z.unknown().optional(),
  scopes: names,
});

const codex: ClientFormat = {
  title: "Codex",
  key: "mcp_servers",
  toEntry(server, where) {
    const { enabled, env_vars, bearer_token_env_var, http_headers, env_http_headers, scopes, ...rest } =
      parseWithSchema(codexSchema, server, where);
    const { enabled_tools, disabled_tools, http_headers_helper, ...same } = rest;
    // To Codex it is no error if one of these variables is not set.
    const ifSet = (pairs: readonly (readonly [key: string, name: string])[]): Record<string, string> =>
      Object.fromEntries(pairs.map(([key, name]) => [key, `\${${name}:-}`]));
    const foreign = { enabled_tools, disabled_tools, http_headers_helper };
    return {
      ...same,
      ...foreign,
      env: { ...ifSet(env_vars.map((name) => [name, name])), ...same.env },
      headers: {
        ...http_headers,
        ...ifSet(Object.entries(env_http_headers ?? {})),
        ...(bearer_token_env_var && { Authorization: `Bearer \${${bearer_token_env_var}}` }),
      },
      oauth: scopes && { scopes },
      disabled: !enabled,
    };
  },
};

const geminiSchema = z.object({ ...serverShape, httpUrl: url, includeTools: names, excludeTools: names });

const gemini: ClientFormat = {
  title: "Gemini CLI",
  key: "mcpServers",
  toEntry(server, where) {
    const { httpUrl, ...entry } = parseWithSchema(geminiSchema, server, where);
    // It also takes $NAME, and leaves that as it is if there is no such variable.
    const translate = (text: string): string => text.replace(/\$\{[^}]*\}+|\$([A-Za-z_]\w*)/g, toVariable);
    const toVariable = (whole: string, name?: string): string => (name ? `\${${name}:-${whole}}` : whole);
    return mapStrings(httpUrl ? { ...entry, type: "http", url: httpUrl } : entry, translate);
  },
  isOff(name, { mcp }) {
    const { allowed, excluded } = isObject(mcp) ? mcp : ({} as Fields);
    const isUnlisted = Array.isArray(allowed) && allowed.length > 0 && !allowed.includes(name);
    return isUnlisted || (Array.isArray(excluded) && excluded.includes(name));
  },
};

const opencodeSchema = z.object({
  ...{ cwd, url, headers, oauth, effects, roots, enabled, environment: env },
  command: z.array(z.string()).min(1).optional(),
});

const opencode: ClientFormat = {
  title: "opencode",
  key: "mcp",
  toEntry(server, where) {
    const {
      command: [command, ...args] = [],
      environment,
      enabled,
      ...same
    } = parseWithSchema(opencodeSchema, server, where);
    const oauth = isObject(same.oauth) ? { scopes: same.oauth.scope as string | undefined, ...same.oauth } : same.oauth;
    const entry = { ...same, ...(command && { command, args }), env: environment, oauth, disabled: !enabled };
    return mapStrings(entry, (text) => text.replace(/(?<!\$)\{((?:env|file):[^{}]+)\}/g, "$${$1}"));
  },
};

/** The client whose file this is, by its name or its `$schema`. Undefined for a file in Holdfast's own shape. */
export function findClientFormat(file: string, value: unknown): ClientFormat | undefined {
  if (isToml(file)) return codex;
  const schema = String(isObject(value) && value.$schema);
  if (/^opencode\.jsonc?$/.test(basename(file)) || schema.includes("opencode.ai")) return opencode;
  const isGemini = basename(file) === "settings.json" && [".gemini", "gemini-cli"].includes(basename(dirname(file)));
  return isGemini || schema.includes("gemini-cli") ? gemini : undefined;
}

/** Each server's name and entry. */
export function readClientServers(format: ClientFormat, { data, where }: Checked<unknown>): [string, ServerEntry][] {
  const { key, toEntry, isOff } = format;
  const file = parseWithSchema(
    z.looseObject({ [key]: z.record(z.string().min(1), z.unknown()).optional() }),
    data,
    where,
  );
  return Object.entries(file[key] ?? {}).map(([name, server]) => {
    const entry = toEntry(server, (path) => where([key, name, ...path]));
    return [name, isOff?.(name, file) ? { ...entry, disabled: true } : entry];
  });
}

/** What in such a file can only be meant for Holdfast, a misspelt `deny` too. Its `model` is the client's. */
export function keepOwnKeys(value: unknown): unknown {
  const isOwn = (key: string): boolean =>
    ["notes", "allow", "ask", "limits"].includes(key) || (key !== "env" && didYouMean(key, ["deny"]) !== "");
  return isObject(value) ? Object.fromEntries(Object.entries(value).filter(([key]) => isOwn(key))) : value;
}

function mapStrings<Value>(value: Value, change: (text: string) => string): Value {
  return JSON.parse(JSON.stringify(value), (_key, item) => (typeof item === "string" ? change(item) : item));
}
