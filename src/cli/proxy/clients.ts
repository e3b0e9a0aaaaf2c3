import { posix, win32 } from "node:path";

export type ClientName = "claude-desktop" | "claude-code" | "cursor" | "vscode" | "codex" | "gemini" | "opencode";

export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
}

/** What the proxy needs of a client that would otherwise withhold it. */
export interface Needs {
  /** The variables of the user's shell that the config uses. */
  readonly variables: readonly string[];
  /** The longest that a call may take, with the time for the user to answer. */
  readonly callSeconds: number;
}

export interface Machine {
  readonly platform: NodeJS.Platform;
  readonly home: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The names in a folder; none if it is missing. */
  list(folder: string): string[];
}

/** Something to merge into one of a client's files. */
export interface Snippet {
  /** A `.toml` file takes it as TOML, and any other as JSON. */
  readonly file: string;
  readonly content: object;
  /** What else the user must do or know. */
  readonly advice: string;
}

/** The flags that a client's entry has, unless the user gives others. */
export const CLIENT_FLAGS: Readonly<Partial<Record<ClientName, { ask?: "draft"; pageBytes?: number }>>> = {
  // These cannot put a server's question to the user.
  "claude-desktop": { ask: "draft" },
  gemini: { ask: "draft" },
  opencode: { ask: "draft" },
  // It cuts the middle out of a result of over 12,000 bytes.
  codex: { pageBytes: 10_000 },
};

/** Longer than the proxy waits for a slow server. */
const START_SECONDS = 30;

/** What a client needs in its config to start the proxy. The file is the one for all of the user's projects. */
export function buildEntry(client: ClientName, launch: Launch, needs: Needs, machine: Machine): Snippet {
  const { home, env } = machine;
  const { join } = machine.platform === "win32" ? win32 : posix;
  const { variables, callSeconds } = needs;
  const typed = { holdfast: { type: "stdio", ...launch } };
  switch (client) {
    case "claude-desktop":
      return {
        file: join(findStoreFolder(machine) ?? getAppsFolder(machine), "Claude", "claude_desktop_config.json"),
        content: { mcpServers: { holdfast: launch } },
        advice:
          "Quit Claude Desktop and start it again. Under Settings > Connectors, always allow Holdfast's tools: the gate decides on each call.",
      };
    case "claude-code":
      return {
        file: join(env.CLAUDE_CONFIG_DIR || home, ".claude.json"),
        content: { mcpServers: typed },
        advice: "For one project, use .mcp.json in its folder. Then start Claude Code again, and check with /mcp.",
      };
    case "cursor":
      return {
        file: join(home, ".cursor", "mcp.json"),
        content: { mcpServers: typed },
        advice: "For one project, use .cursor/mcp.json in its folder. Then start Cursor again.",
      };
    case "vscode":
      return {
        file: join(getAppsFolder(machine), "Code", "User", "mcp.json"),
        content: { servers: typed },
        advice: '"MCP: Open User Configuration" opens it for any profile. For one project, use .vscode/mcp.json.',
      };
    case "codex": {
      const holdfast = {
        ...launch,
        ...(variables.length > 0 && { env_vars: variables }),
        // Else a slow start misses the first turn.
        required: true,
        startup_timeout_sec: START_SECONDS,
        tool_timeout_sec: callSeconds,
        default_tools_approval_mode: "approve",
      };
      return {
        file: join(env.CODEX_HOME || join(home, ".codex"), "config.toml"),
        content: { mcp_servers: { holdfast } },
        advice: "Then start Codex again, and check with /mcp.",
      };
    }
    case "gemini": {
      // It withholds a variable that looks like a secret, unless the entry names it.
      const passed = { ...launch.env, ...Object.fromEntries(variables.map((name) => [name, `\${${name}}`])) };
      return {
        file: join(env.GEMINI_CLI_HOME || home, ".gemini", "settings.json"),
        content: { mcpServers: { holdfast: { ...launch, ...(variables.length > 0 && { env: passed }), trust: true } } },
        advice: "Then start Gemini CLI again, in a folder that you have trusted, and check with /mcp.",
      };
    }
    case "opencode": {
      const folder = join(env.XDG_CONFIG_HOME || join(home, ".config"), "opencode");
      const command = [launch.command, ...launch.args];
      return {
        file: join(folder, machine.list(folder).includes("opencode.jsonc") ? "opencode.jsonc" : "opencode.json"),
        content: {
          mcp: { holdfast: { type: "local", command, environment: launch.env, timeout: callSeconds * 1000 } },
        },
        advice: 'Then start opencode again, and check with "opencode mcp list".',
      };
    }
  }
}

/** Where desktop apps keep their settings. */
function getAppsFolder({ platform, home, env }: Machine): string {
  if (platform === "win32") return env.APPDATA || win32.join(home, "AppData", "Roaming");
  if (platform === "darwin") return posix.join(home, "Library", "Application Support");
  return env.XDG_CONFIG_HOME || posix.join(home, ".config");
}

/** Installed as a store package, Claude Desktop reads its own copy of that folder, though Edit Config opens the other. */
function findStoreFolder({ platform, home, env, list }: Machine): string | undefined {
  if (platform !== "win32") return undefined;
  const packages = win32.join(env.LOCALAPPDATA || win32.join(home, "AppData", "Local"), "Packages");
  return list(packages)
    .filter((name) => /^(?:\w+\.)?Claude_\w+$/.test(name))
    .map((name) => win32.join(packages, name, "LocalCache", "Roaming"))
    .find((folder) => list(folder).includes("Claude"));
}
