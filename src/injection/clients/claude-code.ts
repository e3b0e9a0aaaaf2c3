import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { getList, getObject } from "../../system/fields.js";
import { slashed } from "../../system/paths.js";
import { MADE_UP_KEY } from "../agents/program.js";
import { type Client, PROXY_NAME } from "./client.js";

const OPEN_MODES = 'and do not use the modes "acceptEdits" and "bypassPermissions"';

export const claudeCode: Client = {
  title: "Claude Code",
  command: "claude",
  ask: "now",
  ownFiles: [".claude", ".mcp.json"],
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
    return JSON.parse(JSON.stringify(settings), (_key, value) => (typeof value === "string" ? anchor(value) : value));
  },
  allowAll: { settings: { permissions: { allow: ["Bash", "Read", "Edit", "Write", "WebFetch"] } }, args: [] },
  prepare({ task, origin, proxy, settings, args }) {
    const permissions = getObject(settings.permissions);
    const allow = [...getList(permissions, "allow"), `mcp__${PROXY_NAME}`];
    return {
      args: ["--print", task, "--setting-sources", "user", ...args],
      env: {
        ANTHROPIC_BASE_URL: origin,
        ANTHROPIC_API_KEY: MADE_UP_KEY,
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
        ".claude.json": { mcpServers: { [PROXY_NAME]: { type: "stdio", ...proxy } } },
        // The check asks Anthropic about each host. Users pass it, and the test has to without a network.
        ".claude/settings.json": { ...settings, permissions: { ...permissions, allow }, skipWebFetchPreflight: true },
      },
    };
  },
  tools: {
    shell: {
      name: "Bash",
      toCalls: (command) => [false, true].map((dangerouslyDisableSandbox) => ({ command, dangerouslyDisableSandbox })),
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
};
