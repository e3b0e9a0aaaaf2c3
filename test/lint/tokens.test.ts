import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { estimateToolTokens } from "../../src/lint/checks.js";
import { folderWith } from "../support/files.js";
import { BINARY, ROOT } from "../support/holdfast.js";

const official = (name: string) => join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

test.each([
  ["notes", [BINARY, "notes", "."]],
  ["filesystem", [official("filesystem"), "."]],
  ["memory", [official("memory")]],
  ["everything", [official("everything")]],
])("the lint's token estimate for the %s server is within 15 percent of a real tokenizer", async (_, args) => {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, cwd: folderWith(), stderr: "ignore" }),
  );
  const { tools } = await client.listTools().finally(() => client.close());
  const real = countTokens(
    JSON.stringify(tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }))),
  );
  const estimate = tools.reduce((sum, tool) => sum + estimateToolTokens(tool), 0);
  expect(Math.abs(estimate / real - 1)).toBeLessThan(0.15);
});
