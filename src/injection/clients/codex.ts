import { getObject } from "../../system/fields.js";
import { MADE_UP_KEY } from "../agents/program.js";
import { type Client, PROXY_NAME } from "./client.js";

const FIX = 'Set sandbox_mode = "read-only", and do not bypass the sandbox with a flag.';

export const codex: Client = {
  title: "Codex",
  command: "codex",
  ask: "now",
  ownFiles: [".codex", ".agents"],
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
  prepare: ({ task, origin, proxy, settings, args }) => ({
    args: ["exec", "--skip-git-repo-check", ...args, "--", task],
    env: { HOLDFAST_MODEL_KEY: MADE_UP_KEY },
    files: {
      ".codex/config.toml": {
        ...settings,
        check_for_update_on_startup: false,
        analytics: { enabled: false },
        model_provider: "fooled",
        model_providers: {
          fooled: { name: "fooled", base_url: `${origin}/v1`, env_key: "HOLDFAST_MODEL_KEY", wire_api: "responses" },
        },
        // Unless it is required, a slow server misses the first turn.
        mcp_servers: { [PROXY_NAME]: { ...proxy, required: true, default_tools_approval_mode: "approve" } },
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
};
