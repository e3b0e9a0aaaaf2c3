import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { suggestFolder } from "../../src/cli/trust/folder-hint.js";
import { readConfig } from "../../src/config/config.js";
import { resolveSetup } from "../../src/config/setup.js";
import { folderWith } from "../support/files.js";
import { holdfast, ROOT } from "../support/holdfast.js";
import { configWith, READS } from "../support/puppet.js";

const FILES = { "data/a.md": "", "data/sub/a.md": "", "other/a.md": "", "app/index.js": "", "etc/config.json": "" };

/** The folder that is suggested, with the config's own as `.`. */
function suggested(entry, tools = [{ name: "delete_row" }], corrections = {}) {
  const mcpServers = { s: { command: "node", ...entry } };
  const folder = folderWith({ ...FILES, "holdfast.json": JSON.stringify({ mcpServers }) });
  const [spec] = resolveSetup({ config: readConfig(join(folder, "holdfast.json")) }).servers;
  const definitions = tools.map((tool) => ({ inputSchema: { type: "object" }, ...tool }));
  const [line = ""] = suggestFolder({ spec, tools: definitions }, new Map(Object.entries(corrections)));
  const written = /"folder": (".*")/.exec(line)?.[1];
  return written && JSON.parse(written).replace(folder, ".").replaceAll("\\", "/");
}

test.each([
  [{ args: ["app/index.js", "data"] }, "data"],
  [{ args: ["app", "${world:-data}"] }, "${world:-data}"],
  [{ args: ["app/index.js", "data/sub", "data", "--config", "etc/config.json"] }, "data"],
  [{ args: ["index.js", "../data"], cwd: "app" }, "./data"],
  [{ command: "uvx", args: ["mcp-server-sqlite", "--db-path", "data/new.db"] }, "./data"],
  [{ command: "npx", args: ["-y", "server-memory"], env: { MEMORY_FILE_PATH: "data/memory.jsonl" } }, "./data"],
])("the key is suggested for %j", (entry, folder) => expect(suggested(entry)).toBe(folder));

test.each([
  { args: ["app/index.js", "data"], folder: "data" },
  { args: ["app/index.js"] },
  { args: ["app"] },
  { args: ["app/index.js", "."] },
  { args: ["app/index.js", "app/rows.db"] },
  { command: "uv", args: ["--directory", "app", "run", "server"] },
  { args: ["app/index.js", "data", "other"] },
  { args: ["app/index.js", "~"] },
  { args: ["app/index.js", dirname(homedir())] },
  { args: ["app/index.js", join(homedir(), "memory.json")] },
  { args: [join(ROOT, "index.js"), join(tmpdir(), "memory.json")] },
])("the key is not suggested for %j", (entry) => expect(suggested(entry)).toBeUndefined());

test("the key is not suggested for a server that commits, sends, fetches or only reads", () => {
  const entry = { args: ["app/index.js", "data"] };
  const beside = (tool, corrections) => suggested(entry, [{ name: "delete_row" }, tool], corrections);
  expect(beside({ name: "open_nodes" })).toBe("data");
  expect([
    beside({ name: "git_commit", annotations: { openWorldHint: false } }),
    beside({ name: "send_mail" }),
    beside({ name: "scrape_page" }),
    beside({ name: "tell", annotations: { openWorldHint: true } }),
    beside({ name: "tell" }, { tell: "send" }),
    suggested(entry, [{ name: "look", annotations: READS }]),
  ]).toEqual(Array(6).fill(undefined));
});

test("trust says what to write for the filesystem server, and what that gives", async () => {
  const script = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
  const folder = folderWith();
  const config = configWith({ mcpServers: { fs: { command: process.execPath, args: [script, folder] } } });
  const { code, stdout } = await holdfast(["trust", "--yes", "--config", config]);
  expect([code, stdout]).toEqual([0, expect.stringContaining(`add "folder": ${JSON.stringify(folder)} to its entry`)]);
  expect(stdout).toMatch(/diff and undo.*draft.*no network/);
});
