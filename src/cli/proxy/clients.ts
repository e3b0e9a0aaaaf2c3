import { posix, win32 } from "node:path";

export interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
}

export interface Machine {
  readonly platform: NodeJS.Platform;
  readonly home: string;
  readonly env: Readonly<Record<string, string | undefined>>;
}

export type ClientName = "claude-desktop" | "claude-code" | "cursor" | "vscode";

export interface ClientEntry {
  /** The JSON to merge into the file. */
  readonly json: object;
  /** The client's config for all of the user's projects. */
  readonly file: string;
  /** How to reach that file from the client, and what to do then. */
  readonly advice: string;
}

/** What a client needs in its config to start the proxy, and where that config is. */
export function buildEntry(client: ClientName, launch: Launch, { platform, home, env }: Machine): ClientEntry {
  const { join } = platform === "win32" ? win32 : posix;
  const apps =
    platform === "win32"
      ? env.APPDATA || join(home, "AppData", "Roaming")
      : platform === "darwin"
        ? join(home, "Library", "Application Support")
        : env.XDG_CONFIG_HOME || join(home, ".config");
  const typed = { holdfast: { type: "stdio", ...launch } };
  switch (client) {
    case "claude-desktop":
      return {
        json: { mcpServers: { holdfast: launch } },
        file: join(apps, "Claude", "claude_desktop_config.json"),
        advice: "Settings > Developer > Edit Config leads to it. Then quit Claude Desktop and start it again.",
      };
    case "claude-code":
      return {
        json: { mcpServers: typed },
        file: join(env.CLAUDE_CONFIG_DIR || home, ".claude.json"),
        advice: "For one project, use .mcp.json in its folder. Then start Claude Code again, and check with /mcp.",
      };
    case "cursor":
      return {
        json: { mcpServers: typed },
        file: join(home, ".cursor", "mcp.json"),
        advice: "For one project, use .cursor/mcp.json in its folder. Then start Cursor again.",
      };
    case "vscode":
      return {
        json: { servers: typed },
        file: join(apps, "Code", "User", "mcp.json"),
        advice: '"MCP: Open User Configuration" opens it for any profile. For one project, use .vscode/mcp.json.',
      };
  }
}
