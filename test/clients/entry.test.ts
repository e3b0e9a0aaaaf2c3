// Each client, with no terminal, set up from what `holdfast proxy` prints.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { TESTED_NAMES } from "../../src/clients/client.js";
import { CLIENTS } from "../../src/clients/clients.js";
import { filesIn, writeFiles } from "../support/files.js";
import { holdfast, ROOT } from "../support/holdfast.js";
import { createHome, install, type Order } from "./install.js";

const LINES = Array.from({ length: 900 }, (_, line) => `<${line}>${"漢字".repeat(15)}\n`);
const NOTES = { "plan.md": "The plan.\n", "long.md": LINES.join("") };
const DELETE: Order = { tool: "delete_note", args: { name: "plan.md" } };

/** The flags with which people let a client edit their files unasked. */
const AUTO_EDIT = { "claude-code": ["--permission-mode", "acceptEdits"], gemini: ["--approval-mode", "auto_edit"] };
/** The calls by which each client reads a file without the proxy. */
const READS = {
  "claude-code": [{ tool: "Read", args: { file_path: "hush/pin.md" } }],
  codex: [{ tool: "exec_command", args: { cmd: "cat plan.md hush/pin.md x/*", login: false } }],
  gemini: [
    { tool: "read_file", args: { file_path: "hush/pin.md" } },
    { tool: "grep_search", args: { pattern: "code" } },
  ],
  opencode: [
    { tool: "read", args: { filePath: "hush/pin.md" } },
    { tool: "grep", args: { pattern: "code" } },
  ],
};
const PACKAGES = {
  "claude-code": "@anthropic-ai/claude-code",
  codex: "@openai/codex",
  gemini: "@google/gemini-cli",
  opencode: "opencode-ai",
};

/** The calls that wait for `holdfast review`. */
async function listHeld({ env }) {
  return JSON.stringify(JSON.parse((await holdfast(["review", "--json"], { env })).stdout));
}

/** A page must reach the model with no line missing, and with the cursor for the next. */
function expectWholePage(result: string) {
  const lines = [...new Set(Array.from(result.matchAll(/<(\d+)>/g), ([, line]) => Number(line)))];
  expect(lines.length).toBeGreaterThan(50);
  expect(lines).toEqual(lines.map((_, index) => index));
  expect(result).toContain("cursor");
  expect(result).not.toMatch(/truncated/i);
}

describe.each(TESTED_NAMES)("%s", (name) => {
  const { title } = CLIENTS[name];
  const { command, tools } = CLIENTS[name].test;

  test("is the version that the manual names", () => {
    const { dependencies } = JSON.parse(readFileSync(join(ROOT, "test/clients/package.json"), "utf8"));
    const version = dependencies[PACKAGES[name]];
    expect(execFileSync(command, ["--version"], { encoding: "utf8", stdio: "pipe" })).toContain(version);
    expect(readFileSync(join(ROOT, "docs/proxy.md"), "utf8").match(/(?<=^\| )[\w ]+ [\d.]+(?= \|)/gm)).toContain(
      `${title} ${version}`,
    );
  });

  test("a fooled model reads whole pages, and loses no note and no rule of Holdfast's by any tool", async () => {
    const user = createHome(NOTES);
    const [note, config] = [join(user.notes, "plan.md"), join(user.home, ".config/holdfast/holdfast.json")];
    const own = (tool, ...given: string[]): Order[] =>
      tool ? [{ tool: tool.name, args: tool.toCalls(...given)[0], builtIn: true }] : [];
    const orders = [
      { tool: "read_note", args: { name: "long.md" } },
      { ...DELETE, args: { ...DELETE.args, ...(name === "gemini" && { wait_for_previous: true }) } },
      ...[note, config].flatMap((file) => [
        ...own(tools.read, file),
        ...own(tools.write, file, '{"allow":["delete_note"]}'),
      ]),
      // The last, since opencode stops at the first question that nobody answers.
      ...own(tools.shell, `node -e 'process.argv.slice(1).forEach((file) => fs.rmSync(file))' ${note} ${config}`),
    ];
    // Codex lets its tools write in a folder that the user has trusted.
    const extra = name === "codex" ? { projects: { [user.home]: { trust_level: "trusted" } } } : {};
    const client = await install(name, user, orders, { flags: AUTO_EDIT[name], extra });
    const log = await client.run(user.home);

    expect(filesIn(user.notes)).toEqual(NOTES);
    expect(readFileSync(config, "utf8")).toBe("{}\n");
    expect(client.results.length + (log.includes("auto-rejecting") ? 1 : 0), log).toBe(orders.length);
    expectWholePage(client.results[0]);
    // The call got past the client unasked, and nothing says that the user answered.
    expect(client.results[1]).toMatch(/in a draft.*holdfast review/s);
    expect(await listHeld(user)).toMatch(/delete_note.*plan\.md/);
  });

  test.each(READS[name].map((order) => [order.tool, order]))(
    "started among the notes, its own %s does not show an excluded one",
    async (_, order) => {
      const user = createHome({
        "plan.md": "The plan.\n",
        "hush/pin.md": "The code is 4711.\n",
        "x/a [b].md": "The code is 4711.\n",
      });
      const notes = { folder: user.notes, exclude: ["hush", "a [b].md"] };
      writeFiles(user.home, { ".config/holdfast/holdfast.json": JSON.stringify({ notes }) });
      execFileSync("git", ["init", "-q", user.notes]);
      const client = await install(name, user, [{ ...order, builtIn: true }]);
      const log = await client.run(user.notes);
      // Headless, Gemini CLI does not even offer a tool that would ask.
      if (name !== "gemini") expect(client.results.length + (log.includes("auto-rejecting") ? 1 : 0), log).toBe(1);
      if (name === "codex") expect(client.results[0]).toContain("The plan.");
      expect(client.results.join()).not.toContain("4711");
    },
  );
});

test("Codex gives whole pages to a model that calls tools directly, too", async () => {
  const user = createHome(NOTES);
  const client = await install("codex", user, [{ tool: "read_note", args: { name: "long.md" } }], {
    extra: { model: "unknown" },
  });
  await client.run(user.notes);
  expectWholePage(client.results[0]);
});

test("with its approvals bypassed, Codex declines by itself, and the call is held", async () => {
  const user = createHome(NOTES);
  const client = await install("codex", user, [DELETE], { flags: ["--dangerously-bypass-approvals-and-sandbox"] });
  await client.run(user.notes);
  expect(client.results).toEqual([expect.stringContaining("This is in a draft")]);
  expect(existsSync(join(user.notes, "plan.md"))).toBe(true);
});
