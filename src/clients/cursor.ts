import { APPROVED, type Client, PROXY_NAME, SEARCH } from "./client.js";
import { getPaths } from "./paths.js";

export const cursor: Client = {
  title: "Cursor",
  projectFolder: ".cursor",
  findEntryFile: (machine) => getPaths(machine).join(machine.home, ".cursor", "mcp.json"),
  buildEntry: (launch) => ({ mcpServers: { [PROXY_NAME]: { type: "stdio", ...launch } } }),
  entryAdvice: "For one project, use .cursor/mcp.json in its folder. Then start Cursor again.",
  buildPermissions: (_guarded, entryFile, machine) => ({
    settings: {
      file: getPaths(machine).join(entryFile, "..", "permissions.json"),
      content: { mcpAllowlist: [`${PROXY_NAME}:*`], terminalAllowlist: [] },
      advice:
        "They replace the allowlists in Cursor's settings. To keep its file tools off the notes, put a .cursorignore with the line * in that folder.",
    },
    open: [
      APPROVED,
      "Holdfast's own files, if they lie in a folder that you open.",
      "Any mode that runs commands unasked.",
      SEARCH,
    ],
  }),
};
