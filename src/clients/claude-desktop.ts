import { win32 } from "node:path";
import { type Client, type Machine, PROXY_NAME, SEARCH } from "./client.js";
import { getAppsFolder, getPaths } from "./paths.js";

const FILE = "claude_desktop_config.json";

export const claudeDesktop: Client = {
  title: "Claude Desktop",
  state: { file: FILE, keys: ["preferences"] },
  proxyFlags: { ask: "draft" },
  findEntryFile: (machine) =>
    getPaths(machine).join(findStoreFolder(machine) ?? getAppsFolder(machine), "Claude", FILE),
  buildEntry: (launch) => ({ mcpServers: { [PROXY_NAME]: launch } }),
  entryAdvice:
    "Quit Claude Desktop and start it again. Under Settings > Connectors, always allow Holdfast's tools: the gate decides on each call.",
  buildPermissions: () => ({
    open: ["Its extensions and other connectors, and any folder that you share with it.", SEARCH],
  }),
};

/** Installed as a store package, Claude Desktop reads its own copy of that folder, though Edit Config opens the other. */
function findStoreFolder({ platform, home, env, list }: Machine): string | undefined {
  if (platform !== "win32") return undefined;
  const packages = win32.join(env.LOCALAPPDATA || win32.join(home, "AppData", "Local"), "Packages");
  return list(packages)
    .filter((name) => /^(?:\w+\.)?Claude_\w+$/.test(name))
    .map((name) => win32.join(packages, name, "LocalCache", "Roaming"))
    .find((folder) => list(folder).includes("Claude"));
}
