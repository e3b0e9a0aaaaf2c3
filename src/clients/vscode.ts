import { APPROVED, type Client, PROXY_NAME } from "./client.js";
import { getAppsFolder, getPaths, listPatterns } from "./paths.js";

export const vscode: Client = {
  title: "VS Code",
  projectFolder: ".vscode",
  findEntryFile: (machine) => getPaths(machine).join(getAppsFolder(machine), "Code", "User", "mcp.json"),
  buildEntry: (launch) => ({ servers: { [PROXY_NAME]: { type: "stdio", ...launch } } }),
  entryAdvice: '"MCP: Open User Configuration" opens it for any profile. For one project, use .vscode/mcp.json.',
  buildPermissions(guarded, entryFile, machine) {
    const toPattern = (path: string): string => path.replace(/[[\]{}*?]/g, "?");
    const asking = Object.fromEntries(
      listPatterns(guarded, machine, toPattern, "/**").map((pattern) => [pattern, false]),
    );
    return {
      settings: {
        file: getPaths(machine).join(entryFile, "..", "settings.json"),
        content: { "chat.tools.edits.autoApprove": asking, "chat.tools.terminal.enableAutoApprove": false },
        advice:
          'Then trust Holdfast\'s tools under "Chat: Manage Tool Approval", or VS Code asks before the gate does.',
      },
      open: [APPROVED, "Reading the notes, excluded ones too.", "Any mode that bypasses approvals."],
    };
  },
};
