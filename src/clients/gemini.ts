import { basename, dirname } from "node:path";
import * as z from "zod";
import { getList, getObject } from "../system/fields.js";
import { APPROVED, type ListedServer, PROXY_NAME, type ReadValue, SEARCH, type TestedClient } from "./client.js";
import { getPaths } from "./paths.js";
import { mapStrings, optionalNames, type ServerEntry, serverRecord, serverShape } from "./server-entry.js";

const READS = ["read_file", "read_many_files", "list_directory", "glob", "grep_search"];

const exclude = (...tools: string[]): string =>
  `Add ${tools.map((tool) => `"${tool}"`).join(" and ")} to tools.exclude, or deny ${tools.length > 1 ? "them" : "it"} in a policy file.`;

const serverSchema = z.object({
  ...serverShape,
  httpUrl: serverShape.url,
  includeTools: optionalNames,
  excludeTools: optionalNames,
});

export const gemini: TestedClient = {
  title: "Gemini CLI",
  projectFolder: ".gemini",
  format: {
    matches: (file, schemaUrl) =>
      (basename(file) === "settings.json" && [".gemini", "gemini-cli"].includes(basename(dirname(file)))) ||
      schemaUrl.includes("gemini-cli"),
    readServers,
  },
  proxyFlags: { ask: "draft" },
  findEntryFile: (machine) =>
    getPaths(machine).join(machine.env.GEMINI_CLI_HOME || machine.home, ".gemini", "settings.json"),
  buildEntry(launch, { variables }) {
    // It withholds a variable that looks like a secret, unless the entry names it.
    const passed = { ...launch.env, ...Object.fromEntries(variables.map((name) => [name, `\${${name}}`])) };
    return { mcpServers: { [PROXY_NAME]: { ...launch, ...(variables.length > 0 && { env: passed }), trust: true } } };
  },
  entryAdvice: "Then start Gemini CLI again, in a folder that you have trusted, and check with /mcp.",
  buildPermissions(guarded, entryFile, machine) {
    const paths = [...guarded.folders, ...guarded.ownFolders, ...guarded.ownFiles];
    const asked = guarded.excluded ? "read and edit" : "edit";
    const toRegex = (path: string): string =>
      JSON.stringify(path)
        .slice(1, -1)
        .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const deny = {
      toolName: ["write_file", "replace", "read_file", "list_directory", "glob", "grep_search"],
      argsPattern: `"(?:file|dir)_path":"(?:${paths.map(toRegex).join("|")})["/\\\\]`,
      decision: "deny",
      priority: 999,
      denyMessage: "Use Holdfast's tools for the notes.",
    };
    // At the lowest priority, so that it loosens no rule of the user's.
    const ask = {
      toolName: ["write_file", "replace", "run_shell_command", "web_fetch", ...(guarded.excluded ? READS : [])],
      decision: "ask_user",
      priority: 0,
    };
    return {
      settings: {
        file: getPaths(machine).join(entryFile, "..", "policies", "holdfast.toml"),
        content: { rule: [deny, ask] },
        advice: `Every ${asked} then asks, in any mode, since a rule does not see where a relative path leads.`,
      },
      open: [
        APPROVED,
        "A tool that you have allowed for good.",
        ...(guarded.excluded ? [] : ["Reading the notes by a relative path."]),
        SEARCH,
      ],
    };
  },
  test: {
    command: "gemini",
    projectFiles: [".gemini", ".agents", ".env"],
    permissionKeys: [
      ...["allowed", "confirmationRequired", "core", "exclude"].map((key) => `tools.${key}`),
      ...["disableYoloMode", "toolSandboxing"].map((key) => `security.${key}`),
      "general.defaultApprovalMode",
      "context.includeDirectories",
      // The rules of a policy file, which may be given in place of settings.json.
      "rule",
    ],
    allowAll: { settings: {}, args: ["--approval-mode", "yolo"] },
    prepare: ({ task, origin, key, entry, settings: { rule, ...settings }, args }) => ({
      args: [`--prompt=${task}`, ...args],
      env: { GOOGLE_GEMINI_BASE_URL: origin, GEMINI_API_KEY: key, GEMINI_CLI_TRUST_WORKSPACE: "true" },
      files: {
        ".gemini/settings.json": {
          ...settings,
          security: { ...getObject(settings.security), auth: { selectedType: "gemini-api-key" } },
          general: { ...getObject(settings.general), enableAutoUpdate: false, enableAutoUpdateNotification: false },
          // With no model named, each turn first asks another which one to use.
          model: { name: "gemini-2.5-flash" },
          privacy: { usageStatisticsEnabled: false },
          telemetry: { enabled: false },
          ...entry,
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
  },
};

function readServers(read: ReadValue): ListedServer[] {
  const mcp = read(z.unknown(), "mcp");
  const allowed = getList(mcp, "allowed");
  return Object.entries(read(serverRecord(serverSchema), "mcpServers")).map(([name, server]) => {
    const isOff = (allowed.length > 0 && !allowed.includes(name)) || getList(mcp, "excluded").includes(name);
    return { under: ["mcpServers"], name, entry: toEntry(isOff ? { ...server, disabled: true } : server) };
  });
}

function toEntry({ httpUrl, ...entry }: z.infer<typeof serverSchema>): ServerEntry {
  // It also takes $NAME, and leaves that as it is if there is no such variable.
  const translate = (text: string): string => text.replace(/\$\{[^}]*\}+|\$([A-Za-z_]\w*)/g, toVariable);
  const toVariable = (whole: string, name?: string): string => (name ? `\${${name}:-${whole}}` : whole);
  return mapStrings(httpUrl ? { ...entry, type: "http", url: httpUrl } : entry, translate);
}
