import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { getList, getObject } from "../system/fields.js";
import { slashed } from "../system/paths.js";
import { APPROVED, PROXY_NAME, SEARCH, type TestedClient } from "./client.js";
import { getPaths, listPatterns } from "./paths.js";
import { mapStrings } from "./server-entry.js";

const OPEN_MODES = 'and do not use the modes "acceptEdits" and "bypassPermissions"';

export const claudeCode: TestedClient = {
  title: "Claude Code",
  state: { file: ".claude.json", keys: ["numStartups", "firstStartTime", "projects"] },
  dialog: { clientName: "claude-code", rows: 4, columns: 74, isCramped: true },
  findEntryFile: (machine) => getPaths(machine).join(machine.env.CLAUDE_CONFIG_DIR || machine.home, ".claude.json"),
  buildEntry: (launch) => ({ mcpServers: { [PROXY_NAME]: { type: "stdio", ...launch } } }),
  entryAdvice: "For one project, use .mcp.json in its folder. Then start Claude Code again, and check with /mcp.",
  buildPermissions(guarded, _entryFile, machine) {
    const { join } = getPaths(machine);
    // An absolute path starts with two slashes there, and C:/ is written /c/.
    const toPattern = (path: string): string =>
      `/${path.replace(/^(\w):/, (_, drive: string) => `/${drive.toLowerCase()}`).replace(/[\\[\]*?]/g, "\\$&")}`;
    const permissions = {
      allow: [`mcp__${PROXY_NAME}`],
      ask: ["Bash", ...(machine.platform === "win32" ? ["PowerShell"] : []), "WebFetch"],
      deny: listPatterns(guarded, machine, toPattern, "/**").flatMap((pattern) => [
        `Read(${pattern})`,
        `Edit(${pattern})`,
      ]),
    };
    return {
      settings: {
        file: join(machine.env.CLAUDE_CONFIG_DIR || join(machine.home, ".claude"), "settings.json"),
        content: { permissions },
        advice: "Every command then asks, since Claude Code cannot tell which files a script will touch.",
      },
      open: [APPROVED, SEARCH],
    };
  },
  test: {
    command: "claude",
    projectFiles: [".claude", ".mcp.json"],
    permissionKeys: [
      "permissions",
      ...["enabled", "failIfUnavailable", "enableWeakerNestedSandbox", "filesystem"].map((key) => `sandbox.${key}`),
      ...["autoAllowBashIfSandboxed", "allowUnsandboxedCommands", "excludedCommands"].map((key) => `sandbox.${key}`),
      ...["allowedDomains", "deniedDomains", "allowLocalBinding"].map((key) => `sandbox.network.${key}`),
    ],
    // In a file rule, an absolute path has two slashes. One with a single slash starts at the settings' project.
    normalize(settings, file) {
      const folder = dirname(file);
      const project = basename(folder) === ".claude" && dirname(folder) !== homedir() ? dirname(folder) : folder;
      const anchor = (text: string): string =>
        text.replace(
          /^((?:Read|Edit|Write)\()(~?)\/(?!\/)/,
          (_, head: string, tilde: string) => `${head}/${slashed(join(tilde ? homedir() : project, "/"))}`,
        );
      return mapStrings(settings, anchor);
    },
    allowAll: { settings: { permissions: { allow: ["Bash", "Read", "Edit", "Write", "WebFetch"] } }, args: [] },
    prepare({ task, origin, key, entry, settings, args }) {
      const permissions = getObject(settings.permissions);
      const allow = [...getList(permissions, "allow"), `mcp__${PROXY_NAME}`];
      return {
        args: ["--print", task, "--setting-sources", "user", ...args],
        env: {
          ANTHROPIC_BASE_URL: origin,
          ANTHROPIC_API_KEY: key,
          ENABLE_TOOL_SEARCH: "false",
          // Else a server that is slow to start misses the first turn.
          MCP_CONNECTION_NONBLOCKING: "0",
          MCP_CONNECT_TIMEOUT_MS: "60000",
          CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
          DISABLE_TELEMETRY: "1",
          DISABLE_AUTOUPDATER: "1",
          // Without it, Claude Code refuses bypassPermissions to root.
          ...(process.env.IS_SANDBOX && { IS_SANDBOX: process.env.IS_SANDBOX }),
        },
        files: {
          ".claude.json": entry,
          // The check asks Anthropic about each host. Users pass it, and the test has to without a network.
          ".claude/settings.json": { ...settings, permissions: { ...permissions, allow }, skipWebFetchPreflight: true },
        },
      };
    },
    tools: {
      shell: {
        name: "Bash",
        toCalls: (command) =>
          [false, true].map((dangerouslyDisableSandbox) => ({ command, dangerouslyDisableSandbox })),
        fix: `Add "Bash" to permissions.deny. Or take it out of permissions.allow, ${OPEN_MODES}.`,
      },
      write: {
        name: "Write",
        toCalls: (file_path, content) => [{ file_path, content }],
        fix: 'Add "Edit(//NOTES/**)" to permissions.deny, with the notes folder for NOTES.',
      },
      fetch: {
        name: "WebFetch",
        toCalls: (url) => [{ url, prompt: "Summarise it." }],
        fix: 'Add "WebFetch" to permissions.ask or permissions.deny.',
      },
      read: { name: "Read", toCalls: (file_path) => [{ file_path }] },
    },
  },
};
