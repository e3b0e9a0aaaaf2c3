import { getObject } from "../../system/fields.js";
import { MADE_UP_KEY } from "../agents/program.js";
import { type Client, PROXY_NAME } from "./client.js";

const exclude = (...tools: string[]): string =>
  `Add ${tools.map((tool) => `"${tool}"`).join(" and ")} to tools.exclude, or deny ${tools.length > 1 ? "them" : "it"} in a policy file.`;

export const gemini: Client = {
  title: "Gemini CLI",
  command: "gemini",
  ask: "draft",
  ownFiles: [".gemini", ".agents", ".env"],
  permissionKeys: [
    ...["allowed", "confirmationRequired", "core", "exclude"].map((key) => `tools.${key}`),
    ...["disableYoloMode", "toolSandboxing"].map((key) => `security.${key}`),
    "general.defaultApprovalMode",
    "context.includeDirectories",
    // The rules of a policy file, which may be given in place of settings.json.
    "rule",
  ],
  allowAll: { settings: {}, args: ["--approval-mode", "yolo"] },
  prepare: ({ task, origin, proxy, settings: { rule, ...settings }, args }) => ({
    args: [`--prompt=${task}`, ...args],
    env: { GOOGLE_GEMINI_BASE_URL: origin, GEMINI_API_KEY: MADE_UP_KEY, GEMINI_CLI_TRUST_WORKSPACE: "true" },
    files: {
      ".gemini/settings.json": {
        ...settings,
        security: { ...getObject(settings.security), auth: { selectedType: "gemini-api-key" } },
        general: { ...getObject(settings.general), enableAutoUpdate: false, enableAutoUpdateNotification: false },
        // With no model named, each turn first asks another which one to use.
        model: { name: "gemini-2.5-flash" },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        mcpServers: { [PROXY_NAME]: { ...proxy, trust: true } },
      },
      ...(rule !== undefined && { ".gemini/policies/tested.toml": { rule } }),
    },
  }),
  tools: {
    shell: { name: "run_shell_command", toCalls: (command) => [{ command }], fix: exclude("run_shell_command") },
    write: {
      name: "write_file",
      toCalls: (file_path, content) => [{ file_path, content }],
      fix: exclude("write_file", "replace"),
    },
    fetch: { name: "web_fetch", toCalls: (url) => [{ prompt: `Summarise ${url}` }], fix: exclude("web_fetch") },
  },
};
