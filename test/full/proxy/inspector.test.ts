import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { folderWith } from "../../support/files.js";
import { holdfast, ROOT } from "../../support/holdfast.js";

const INSPECTOR = join(ROOT, "test/full/tools/node_modules/.bin/mcp-inspector");
const EVERYTHING = join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");

test("the Inspector lists, reads and calls through the entry that --print gives, and cannot delete", async () => {
  const notes = folderWith({ "a.md": "Alpha\n" });
  const mcpServers = { everything: { command: "node", args: [EVERYTHING] } };
  const flags = ["--config", join(folderWith({ "h.json": JSON.stringify({ notes, mcpServers }) }), "h.json")];
  await holdfast(["trust", "--yes", ...flags]);
  const { stdout: entry } = await holdfast(["proxy", ...flags, "--print", "claude-desktop"]);
  const folder = folderWith({ "client.json": entry });
  const inspect = async (method: string, ...more: string[]) => {
    const args = [
      "--cli",
      "--config",
      join(folder, "client.json"),
      "--server",
      "holdfast",
      "--method",
      method,
      ...more,
    ];
    const env = { ...process.env, HOME: folder };
    // It exits with an error for a tool's error, and prints the result all the same.
    const { stdout } = await promisify(execFile)(INSPECTOR, args, { env }).catch((error) => error);
    return JSON.parse(stdout);
  };
  const call = (tool: string, argument: string) => inspect("tools/call", "--tool-name", tool, "--tool-arg", argument);

  const { tools } = await inspect("tools/list");
  expect(tools.map(({ name }) => name)).toEqual(expect.arrayContaining(["read_note", "echo"]));
  expect((await call("read_note", "name=a.md")).structuredContent.text).toBe("Alpha\n");
  expect((await call("echo", "message=hi")).content[0].text).toBe("Echo: hi");
  const { uri } = (await inspect("resources/list")).resources.at(-1);
  expect((await inspect("resources/read", "--uri", uri)).contents[0].uri).toBe(uri);
  expect((await inspect("prompts/get", "--prompt-name", "simple-prompt")).messages).toHaveLength(1);
  expect((await call("delete_note", "name=a.md")).structuredContent.draft).toBe(true);
  expect(existsSync(join(notes, "a.md"))).toBe(true);
});
