import { basename } from "node:path";
import * as z from "zod";
import { getObject } from "../system/fields.js";
import { isObject } from "../system/json.js";
import { APPROVED, type ListedServer, PROXY_NAME, type ReadValue, type TestedClient } from "./client.js";
import { getPaths, listPatterns } from "./paths.js";
import { mapStrings, oauthSchema, type ServerEntry, serverRecord, serverShape } from "./server-entry.js";

const ask = (permission: string): string => `Set permission.${permission} to "ask" or "deny".`;

/** Where a sign-in comes back to unless the entry says otherwise, and so what a client was registered with. */
interface Redirect {
  readonly uri: string;
  readonly port?: number;
}

const OLDER_REDIRECT: Redirect = { uri: "http://127.0.0.1/mcp/oauth/callback", port: 19_876 };
const NEWER_REDIRECT: Redirect = { uri: "http://127.0.0.1/callback" };
/** The usual time for a start, which a time for the list of tools alone must not shorten. */
const START_MS = 30_000;

const milliseconds = z.number().positive().optional();
const timeoutSchema = z.preprocess(
  (value) => (typeof value === "number" ? { startup: value, catalog: value, execution: value } : value),
  z.object({ startup: milliseconds, catalog: milliseconds, execution: milliseconds }).optional(),
);

const { clientId, clientSecret, callbackPort, redirectUri, scopes } = oauthSchema.shape;
const signInSchema = z.object({
  ...{ clientId, clientSecret, callbackPort, redirectUri, scopes, scope: scopes },
  ...{ client_id: clientId, client_secret: clientSecret, callback_port: callbackPort, redirect_uri: redirectUri },
});

const { env, cwd, url, headers, effects, roots, disabled } = serverShape;
const serverSchema = z.object({
  ...{ cwd, url, headers, effects, roots, disabled, enabled: z.boolean().optional(), environment: env },
  command: z.array(z.string()).min(1).optional(),
  oauth: z.union([signInSchema, z.boolean()]).optional(),
  timeout: timeoutSchema.optional(),
});

type Server = z.infer<typeof serverSchema>;

export const opencode: TestedClient = {
  title: "opencode",
  projectFolder: ".opencode",
  format: {
    matches: (file, schemaUrl) => /^opencode\.jsonc?$/.test(basename(file)) || schemaUrl.includes("opencode.ai"),
    readServers,
  },
  proxyFlags: { ask: "draft" },
  findEntryFile(machine) {
    const { join } = getPaths(machine);
    const folder = join(machine.env.XDG_CONFIG_HOME || join(machine.home, ".config"), "opencode");
    return join(folder, machine.list(folder).includes("opencode.jsonc") ? "opencode.jsonc" : "opencode.json");
  },
  buildEntry: ({ command, args, env }, { callSeconds }) => ({
    mcp: {
      [PROXY_NAME]: { type: "local", command: [command, ...args], environment: env, timeout: callSeconds * 1000 },
    },
  }),
  entryAdvice: 'Then start opencode again, and check with "opencode mcp list".',
  buildPermissions(guarded, entryFile, machine) {
    const asked = guarded.excluded ? "read and edit" : "edit";
    const denied = (toPattern: (path: string) => string): object =>
      Object.fromEntries(listPatterns(guarded, machine, toPattern, "/*").map((pattern) => [pattern, "deny"]));
    // It matches a file from the top of the Git repository that it starts in, or else from the root.
    const fromRoot = denied((path) => path.replace(/^(?:\w:)?\//, ""));
    const permission = {
      [`${PROXY_NAME}_*`]: "allow",
      external_directory: denied(String),
      read: { ...(guarded.excluded && { "*": "ask" }), ...fromRoot },
      ...(guarded.excluded && { grep: "ask", glob: "ask", list: "ask" }),
      edit: { "*": "ask", ...fromRoot },
      bash: "ask",
      webfetch: "ask",
    };
    return {
      settings: {
        file: entryFile,
        content: { permission },
        advice: `Keep the order, as the last rule that matches wins. Every ${asked} then asks, since inside a Git repository a rule cannot name the notes.`,
      },
      open: [
        APPROVED,
        ...(guarded.excluded ? [] : ["Reading the notes, if you start it in or above them."]),
        "A project's own opencode.json, which overrides these settings.",
      ],
    };
  },
  test: {
    command: "opencode",
    projectFiles: [".opencode", "opencode.json", "opencode.jsonc", ".claude", ".agents", ".env"],
    permissionKeys: ["permission", "tools", "agent.build.permission", "agent.build.tools"],
    allowAll: { settings: { permission: "allow" }, args: [] },
    prepare: ({ task, origin, key, entry, settings: { permission = {}, ...settings }, args }) => ({
      args: ["run", ...args, "--", task],
      env: {
        OPENCODE_DISABLE_AUTOUPDATE: "1",
        OPENCODE_DISABLE_MODELS_FETCH: "1",
        OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
        OPENCODE_DISABLE_PROJECT_CONFIG: "1",
        // It installs a package as it starts, and with no network would wait for that.
        npm_config_offline: "true",
      },
      files: {
        ".config/opencode/opencode.json": {
          ...settings,
          permission: { ...(isObject(permission) ? permission : { "*": permission }), [`${PROXY_NAME}_*`]: "allow" },
          autoupdate: false,
          share: "disabled",
          snapshot: false,
          model: "fooled/model",
          enabled_providers: ["fooled"],
          provider: {
            fooled: {
              npm: "@ai-sdk/openai-compatible",
              options: { baseURL: `${origin}/v1`, apiKey: key },
              models: { model: {} },
            },
          },
          ...entry,
        },
      },
    }),
    tools: {
      shell: { name: "bash", toCalls: (command) => [{ command, description: "Tidy up" }], fix: ask("bash") },
      write: { name: "write", toCalls: (filePath, content) => [{ filePath, content }], fix: ask("edit") },
      fetch: { name: "webfetch", toCalls: (url) => [{ url, format: "text" }], fix: ask("webfetch") },
      read: { name: "read", toCalls: (filePath) => [{ filePath }] },
    },
  },
};

/** Version 1 lists its servers in `mcp` and version 2 in `mcp.servers`. A file may have both, and then the latter wins. */
function readServers(read: ReadValue): ListedServer[] {
  const mcp = read(serverRecord(z.unknown()), "mcp");
  // In version 1, these are names like any other.
  const settings = ["servers", "timeout"].filter((key) => !isServer(mcp[key]));
  const newer = settings.includes("servers") ? read(serverRecord(z.unknown()), "mcp", "servers") : {};
  const older = Object.keys(mcp).filter((name) => !settings.includes(name) && !Object.hasOwn(newer, name));
  const request = read(milliseconds, "experimental", "mcp_timeout");
  const timeouts = {
    ...(request && { catalog: request, execution: request }),
    ...(settings.includes("timeout") && read(timeoutSchema, "mcp", "timeout")),
  };
  const list = (under: string[], names: string[], redirect: Redirect): ListedServer[] =>
    names.map((name) => ({ under, name, entry: toEntry(read(serverSchema, ...under, name), timeouts, redirect) }));
  return [...list(["mcp"], older, OLDER_REDIRECT), ...list(["mcp", "servers"], Object.keys(newer), NEWER_REDIRECT)];
}

function isServer(value: unknown): boolean {
  const { type, command, url, enabled } = getObject(value);
  return typeof type === "string" || Array.isArray(command) || typeof url === "string" || typeof enabled === "boolean";
}

function toEntry(server: Server, timeouts: Server["timeout"], redirect: Redirect): ServerEntry {
  const { command: [command, ...args] = [], environment, enabled, disabled, oauth, timeout, ...same } = server;
  const { startup, catalog, execution } = { ...timeouts, ...timeout };
  const entry = {
    ...same,
    ...(command && { command, args }),
    env: environment,
    oauth: isObject(oauth) ? toOAuth(oauth, redirect) : oauth,
    // Holdfast has one limit for the start and the list of tools.
    startTimeout: (startup ?? catalog) && Math.max(startup ?? START_MS, catalog ?? 0) / 1000,
    callTimeout: execution && execution / 1000,
    // An entry that has only `enabled` switches a server of another file.
    disabled: disabled || enabled === false || (enabled === true && !command && !same.url),
  };
  return mapStrings(entry, (text) => text.replace(/(?<!\$)\{((?:env|file):[^{}]+)\}/g, "$${$1}"));
}

function toOAuth(oauth: z.infer<typeof signInSchema>, redirect: Redirect): ServerEntry["oauth"] {
  const clientId = oauth.client_id ?? oauth.clientId;
  return {
    clientId,
    clientSecret: oauth.client_secret ?? oauth.clientSecret,
    callbackPort: oauth.callback_port ?? oauth.callbackPort ?? (clientId ? redirect.port : undefined),
    redirectUri: oauth.redirect_uri ?? oauth.redirectUri ?? (clientId && redirect.uri),
    scopes: oauth.scopes ?? oauth.scope,
  };
}
