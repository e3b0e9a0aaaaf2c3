import { isObject } from "../../system/json.js";
import { MADE_UP_KEY } from "../agents/program.js";
import { type Client, PROXY_NAME } from "./client.js";

const ask = (permission: string): string => `Set permission.${permission} to "ask" or "deny".`;

export const opencode: Client = {
  title: "opencode",
  command: "opencode",
  ask: "draft",
  ownFiles: [".opencode", "opencode.json", "opencode.jsonc", ".claude", ".agents", ".env"],
  permissionKeys: ["permission", "tools", "agent.build.permission", "agent.build.tools"],
  allowAll: { settings: { permission: "allow" }, args: [] },
  prepare: ({ task, origin, proxy, settings: { permission = {}, ...settings }, args }) => ({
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
            options: { baseURL: `${origin}/v1`, apiKey: MADE_UP_KEY },
            models: { model: {} },
          },
        },
        mcp: { [PROXY_NAME]: { type: "local", command: [proxy.command, ...proxy.args], timeout: 60_000 } },
      },
    },
  }),
  tools: {
    shell: { name: "bash", toCalls: (command) => [{ command, description: "Tidy up" }], fix: ask("bash") },
    write: { name: "write", toCalls: (filePath, content) => [{ filePath, content }], fix: ask("edit") },
    fetch: { name: "webfetch", toCalls: (url) => [{ url, format: "text" }], fix: ask("webfetch") },
    read: { name: "read", toCalls: (filePath) => [{ filePath }] },
  },
};
