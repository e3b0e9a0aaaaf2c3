import { readFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { expect, test } from "vitest";
import { CLIENTS } from "../../src/clients/clients.js";
import { folderWith, jsonLines } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { deskWith, hostOn } from "./host.js";

const NEEDS = { variables: [], callSeconds: 420 };
const MACHINES = [
  { platform: "linux", home: "/home/a", env: {}, list: () => [] },
  { platform: "darwin", home: "/Users/a", env: {}, list: () => [] },
  { platform: "win32", home: "C:\\Users\\a", env: { APPDATA: "D:\\Roaming" }, list: () => [] },
] as const;

test.each([
  [
    "claude-desktop",
    "mcpServers",
    "/home/a/.config/Claude/claude_desktop_config.json",
    "/Users/a/Library/Application Support/Claude/claude_desktop_config.json",
    "D:\\Roaming\\Claude\\claude_desktop_config.json",
  ],
  ["claude-code", "mcpServers", "/home/a/.claude.json", "/Users/a/.claude.json", "C:\\Users\\a\\.claude.json"],
  ["cursor", "mcpServers", "/home/a/.cursor/mcp.json", "/Users/a/.cursor/mcp.json", "C:\\Users\\a\\.cursor\\mcp.json"],
  [
    "codex",
    "mcp_servers",
    "/home/a/.codex/config.toml",
    "/Users/a/.codex/config.toml",
    "C:\\Users\\a\\.codex\\config.toml",
  ],
  [
    "gemini",
    "mcpServers",
    "/home/a/.gemini/settings.json",
    "/Users/a/.gemini/settings.json",
    "C:\\Users\\a\\.gemini\\settings.json",
  ],
  [
    "vscode",
    "servers",
    "/home/a/.config/Code/User/mcp.json",
    "/Users/a/Library/Application Support/Code/User/mcp.json",
    "D:\\Roaming\\Code\\User\\mcp.json",
  ],
] as const)("the entry for %s stands under %s, in that client's file on each system", (client, key, ...files) => {
  const launch = { command: "node", args: ["proxy"] };
  expect(MACHINES.map(CLIENTS[client].findEntryFile)).toEqual(files);
  expect(CLIENTS[client].buildEntry(launch, NEEDS)).toMatchObject({ [key]: { holdfast: launch } });
});

test("the entry for Claude Desktop from the Windows store goes under Packages, if its folder is there", () => {
  const packages = "C:\\Users\\a\\AppData\\Local\\Packages";
  const roaming = `${packages}\\Claude_pzs8sxrjxfjjc\\LocalCache\\Roaming`;
  const fileWith = (folders: Record<string, string[]>) =>
    CLIENTS["claude-desktop"].findEntryFile({ ...MACHINES[2], list: (at) => folders[at] ?? [] });
  const installed = { [packages]: ["Calculator_8wekyb3d8bbwe", "Claude_old", "Claude_pzs8sxrjxfjjc"] };
  expect(fileWith({ ...installed, [roaming]: ["Claude"] })).toBe(`${roaming}\\Claude\\claude_desktop_config.json`);
  expect(fileWith(installed)).toBe("D:\\Roaming\\Claude\\claude_desktop_config.json");
});

test("a printed entry works from another folder with none of the shell's environment, and holds no secret", async () => {
  const desk = deskWith();
  const { mcpServers } = JSON.parse(readFileSync(desk.flags[1], "utf8"));
  mcpServers.desk.env.DESK_TOKEN = ["$", "{DESK_TOKEN:-none}"].join("");
  // As in a client's own file, once the entry is pasted in.
  mcpServers.holdfast = { command: "node", args: ["/opt/my tools/holdfast.cjs", "proxy"] };
  desk.put("holdfast.json", JSON.stringify({ mcpServers }));
  const flags = ["--config", "holdfast.json", "--deny", "crash", "--deny", '"prompts/get"', "--print", "cursor"];
  const env = { HOLDFAST_HOME: "home", DESK_TOKEN: "tok-from-the-shell-1234" };
  const { code, stdout, stderr } = await holdfast(["proxy", ...flags], { cwd: desk.folder, env });
  expect(code).toBe(0);
  expect(stderr).toMatch(/mcp\.json[\s\S]*uses DESK_TOKEN/);
  expect(stdout + stderr).not.toContain(env.DESK_TOKEN);

  const entry = JSON.parse(stdout).mcpServers.holdfast;
  expect([entry.command, isAbsolute(entry.args[0])]).toEqual([process.execPath, true]);
  expect(entry.env.HOLDFAST_HOME).toBe(join(desk.folder, "home"));
  const none = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));
  const host = await hostOn(entry.args, { cwd: folderWith(), env: { ...none, ...entry.env } });
  expect(await host.tools()).toEqual(expect.arrayContaining(["echo", "post"]));
  expect(await host.tools()).not.toContain("crash");
  expect((await host.client.listPrompts()).prompts).toEqual([]);
  expect(host.stderr).toBe("holdfast: The server holdfast is a Holdfast proxy, so it is left out.\n");
});

test("a script that pipes its requests in gets every answer, whatever else the input holds", async () => {
  const clientInfo = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "sh", version: "1" } };
  const [first, ...rest] = [
    { id: 1, method: "initialize", params: clientInfo },
    { id: 2, method: "tools/call" },
    { id: 3, method: "no/such" },
    { id: 4, method: "tools/call", params: { name: "count_notes", arguments: null } },
  ].map((message) => JSON.stringify({ jsonrpc: "2.0", ...message }));
  const input = [`\ufeff${first}`, "", "not JSON", '{"jsonrpc":"2.0","params":null}', ...rest].join("\r\n");
  const { code, stdout, stderr } = await holdfast(["proxy", "--notes", folderWith({ "a.md": "" })], { input });
  expect(code).toBe(0);
  expect(stderr.match(/not one JSON-RPC message/g)).toHaveLength(2);
  expect(jsonLines(stdout).sort((a, b) => a.id - b.id)).toMatchObject([
    { result: { serverInfo: { name: "holdfast" } } },
    { error: { code: -32602 } },
    { error: { code: -32601 } },
    { result: { structuredContent: { count: 1 } } },
  ]);
});

test("the current folder's config is never used, and a rule that fits no tool is an error before any host", async () => {
  const desk = deskWith();
  const flags = ["--notes", folderWith(), "--allow", "post"];
  const { code, stdout, stderr } = await holdfast(["proxy", ...flags], { cwd: desk.folder });
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toContain("The rule 'post' matches no tool");
  expect(desk.pid).toThrow("ENOENT");
});
