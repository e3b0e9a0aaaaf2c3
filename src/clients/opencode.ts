import { basename } from "node:path";
import * as z from "zod";
import { isObject } from "../system/json.js";
import { APPROVED, PROXY_NAME, type TestedClient } from "./client.js";
import { getPaths, listPatterns } from "./paths.js";
import { mapStrings, type ServerEntry, serverShape } from "./server-entry.js";

const ask = (permission: string): string => `Set permission.${permission} to "ask" or "deny".`;

const { env, cwd, url, headers, oauth, effects, roots } = serverShape;
const serverSchema = z.object({
  ...{ cwd, url, headers, oauth, effects, roots, enabled: z.boolean().default(true), environment: env },
  command: z.array(z.string()).min(1).optional(),
});

export const opencode: TestedClient = {
  title: "opencode",
  projectFolder: ".opencode",
  format: {
    matches: (file, schemaUrl) => /^opencode\.jsonc?$/.test(basename(file)) || schemaUrl.includes("opencode.ai"),
    key: "mcp",
    server: serverSchema.transform(toEntry),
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
    ownFiles: [".opencode", "opencode.json", "opencode.jsonc", ".claude", ".agents", ".env"],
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

function toEntry(server: z.infer<typeof serverSchema>): ServerEntry {
  const { command: [command, ...args] = [], environment, enabled, ...same } = server;
  const oauth = isObject(same.oauth) ? { scopes: same.oauth.scope as string | undefined, ...same.oauth } : same.oauth;
  const entry = { ...same, ...(command && { command, args }), env: environment, oauth, disabled: !enabled };
  return mapStrings(entry, (text) => text.replace(/(?<!\$)\{((?:env|file):[^{}]+)\}/g, "$${$1}"));
}
