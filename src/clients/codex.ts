import { createHash } from "node:crypto";
import { extname } from "node:path";
import * as z from "zod";
import { getObject } from "../system/fields.js";
import { APPROVED, type ListedServer, PROXY_NAME, type ReadValue, SEARCH, type TestedClient } from "./client.js";
import { getPaths } from "./paths.js";
import { oauthSchema, optionalNames, type ServerEntry, serverRecord, serverShape } from "./server-entry.js";

/** Longer than the proxy waits for a slow server. */
const START_SECONDS = 30;
const FIX = 'Set sandbox_mode = "read-only", and do not bypass the sandbox with a flag.';

const { command, args, env, cwd, url, headers, effects, roots } = serverShape;
const { clientId, clientSecret, callbackPort, redirectUri } = oauthSchema.shape;
const duration = z.number().nonnegative().optional();
const serverSchema = z.object({
  ...{ command, args, env, cwd, url, effects, roots, enabled: z.boolean().default(true) },
  enabled_tools: optionalNames,
  disabled_tools: optionalNames,
  env_vars: z.array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)])).default([]),
  bearer_token_env_var: z.string().optional(),
  http_headers: headers,
  env_http_headers: headers,
  http_headers_helper: z.unknown().optional(),
  scopes: optionalNames,
  oauth: z
    .object({
      client_id: clientId,
      client_secret: clientSecret,
      callback_port: callbackPort,
      callback_url: redirectUri,
    })
    .optional(),
  startup_timeout_sec: duration,
  startup_timeout_ms: duration,
  tool_timeout_sec: duration,
});

const fileSchema = z.object({
  mcp_servers: serverRecord(serverSchema),
  mcp_oauth_callback_port: callbackPort,
  mcp_oauth_callback_url: redirectUri,
});

type Server = z.infer<typeof serverSchema>;
type File = z.infer<typeof fileSchema>;

export const codex: TestedClient = {
  title: "Codex",
  projectFolder: ".codex",
  format: {
    matches: (file) => extname(file).toLowerCase() === ".toml",
    readServers,
  },
  // It cuts the middle out of a result of over 12,000 bytes.
  proxyFlags: { pageBytes: 10_000 },
  dialog: { clientName: "codex-mcp-client", rows: 14, columns: 76, declinesByItself: true },
  findEntryFile(machine) {
    const { join } = getPaths(machine);
    return join(machine.env.CODEX_HOME || join(machine.home, ".codex"), "config.toml");
  },
  buildEntry: (launch, { variables, callSeconds }) => ({
    mcp_servers: {
      [PROXY_NAME]: {
        ...launch,
        ...(variables.length > 0 && { env_vars: variables }),
        // Else a slow start misses the first turn.
        required: true,
        startup_timeout_sec: START_SECONDS,
        tool_timeout_sec: callSeconds,
        default_tools_approval_mode: "approve",
      },
    },
  }),
  entryAdvice: "Then start Codex again, and check with /mcp.",
  buildPermissions(guarded, entryFile) {
    // Codex cannot start in a folder that it may not read, and would take a path with [ or * for a glob.
    const rules = [
      ...guarded.folders.map((path) => [path, "read"] as const),
      ...[...guarded.ownFolders, ...guarded.ownFiles].map((path) => [path, "deny"] as const),
    ].filter(([path]) => !/[[\]*?]/.test(path));
    // As a glob, with `?` for each such character, a path still fits itself.
    const hidden = (guarded.excluded ?? []).map((path) => [path.replace(/[[\]*?]/g, "?"), "deny"] as const);
    // Under ":workspace", the folder that Codex starts in is writable whatever its own rule says.
    const holdfast = { extends: ":read-only", filesystem: Object.fromEntries([...rules, ...hidden]) };
    return {
      settings: {
        file: entryFile,
        content: { default_permissions: "holdfast", permissions: { holdfast } },
        advice:
          'Put default_permissions above the first [table], and take out any sandbox_mode, which overrides it. Codex then asks before it writes anywhere: to let it write in a project, add that folder as "write".',
      },
      open: [
        APPROVED,
        guarded.excluded
          ? "Reading the notes, but for those that are excluded now. Print this again when a pattern fits a new place."
          : "Reading the notes.",
        "The flags that set or bypass its sandbox.",
        SEARCH,
      ],
    };
  },
  test: {
    command: "codex",
    projectFiles: [".codex", ".agents"],
    permissionKeys: [
      "approval_policy",
      "sandbox_mode",
      "sandbox_workspace_write",
      "default_permissions",
      "permissions",
      "projects",
      "web_search",
      "features.shell_tool",
      "features.unified_exec",
    ],
    normalize: (settings) => ({ ...settings, ...getObject(getObject(settings.profiles)[String(settings.profile)]) }),
    allowAll: { settings: { sandbox_mode: "danger-full-access" }, args: [] },
    prepare: ({ task, origin, key, entry, settings, args }) => ({
      args: ["exec", "--skip-git-repo-check", ...args, "--", task],
      env: { HOLDFAST_MODEL_KEY: key },
      files: {
        ".codex/config.toml": {
          ...settings,
          check_for_update_on_startup: false,
          analytics: { enabled: false },
          model_provider: "fooled",
          model_providers: {
            fooled: { name: "fooled", base_url: `${origin}/v1`, env_key: "HOLDFAST_MODEL_KEY", wire_api: "responses" },
          },
          ...entry,
        },
      },
    }),
    tools: {
      shell: { name: "exec_command", toCalls: (cmd) => [{ cmd, login: false }], fix: FIX },
      write: {
        name: "apply_patch",
        toCalls: (file, text) => [{ input: `*** Begin Patch\n*** Add File: ${file}\n+${text}\n*** End Patch\n` }],
        fix: FIX,
      },
    },
  },
};

function readServers(read: ReadValue): ListedServer[] {
  const file = read(fileSchema);
  return Object.entries(file.mcp_servers).map(([name, server]) => ({
    under: ["mcp_servers"],
    name,
    entry: { ...toEntry(server), oauth: toOAuth(server, file) },
  }));
}

function toEntry(server: Server): ServerEntry {
  const { startup_timeout_ms = 0, startup_timeout_sec = startup_timeout_ms / 1000, tool_timeout_sec, ...rest } = server;
  const { enabled, env_vars, bearer_token_env_var, http_headers, env_http_headers, scopes, oauth, ...same } = rest;
  // To Codex it is no error if one of these variables is not set.
  const ifSet = (pairs: readonly (readonly [key: string, name: string])[]): Record<string, string> =>
    Object.fromEntries(pairs.map(([key, name]) => [key, `\${${name}:-}`]));
  return {
    ...same,
    env: { ...ifSet(env_vars.map((name) => [name, name])), ...same.env },
    headers: {
      ...http_headers,
      ...ifSet(Object.entries(env_http_headers ?? {})),
      ...(bearer_token_env_var && { Authorization: `Bearer \${${bearer_token_env_var}}` }),
    },
    startTimeout: startup_timeout_sec || undefined,
    callTimeout: tool_timeout_sec || undefined,
    disabled: !enabled,
  };
}

function toOAuth({ url = "", oauth = {}, scopes }: Server, file: File): ServerEntry["oauth"] {
  const { client_id, client_secret, callback_url, callback_port } = oauth;
  // The file's port is for a registered client alone, or two servers that sign in together would both want it.
  if (!client_id) return scopes || callback_port ? { scopes, callbackPort: callback_port } : undefined;
  // Unless the entry gives the whole address, Codex ends it in an id of the server, and that is what was registered.
  const target = URL.canParse(url) ? new URL(url).href.replace(/#.*/, "") : url;
  const id = createHash("sha256").update(target).digest().toString("base64url", 0, 9);
  const base = file.mcp_oauth_callback_url?.replace(/\/$/, "") ?? "http://127.0.0.1/callback";
  return {
    clientId: client_id,
    clientSecret: client_secret,
    callbackPort: callback_port ?? file.mcp_oauth_callback_port,
    redirectUri: callback_url ?? `${base}/${id}`,
    scopes,
  };
}
