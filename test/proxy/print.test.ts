// That the clients obey these settings is for test/clients to show.
import { realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { claudeCode } from "../../src/clients/claude-code.js";
import { filesIn, folderWith } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { deskWith, hostOn } from "./host.js";

const CLIENTS = ["claude-desktop", "claude-code", "cursor", "vscode", "codex", "gemini", "opencode"];
const notes = realpathSync(folderWith({ "a.md": "A\n" }));

async function print(client: string, flags: string[] = [], env = {}) {
  const { code, stdout, stderr } = await holdfast(["proxy", "--notes", notes, ...flags, "--print", client], { env });
  expect(code).toBe(0);
  const content = client === "codex" ? parse(stdout) : JSON.parse(stdout);
  const entry = (content.mcpServers ?? content.servers ?? content.mcp_servers ?? content.mcp).holdfast;
  return { stdout, stderr, content, entry, args: entry.args ?? entry.command.slice(1) };
}

test.each(CLIENTS)(
  "the entry for %s starts the proxy, drafts if it cannot ask, and says what stays open",
  async (client) => {
    const { args, stderr } = await print(client);
    const result = await (await hostOn(args)).call("delete_note", { name: "a.md" });
    expect(args.join(" ").includes("--ask draft")).toBe(["claude-desktop", "gemini", "opencode"].includes(client));
    // This host cannot ask, so the other entries hold the call too.
    expect([result.structuredContent.draft, filesIn(notes)]).toEqual([true, { "a.md": "A\n" }]);
    expect(stderr).toMatch(/What stays outside the gate:\n- /);
  },
);

test.each([
  ["claude-desktop", "mcpServers"],
  ["claude-code", "mcpServers"],
  ["cursor", "mcpServers"],
  ["vscode", "servers"],
])("stdout for %s is one JSON object with nothing but %s", async (client, key) => {
  expect(Object.keys((await print(client)).content)).toEqual([key]);
});

test("the user's own flags win over a client's", async () => {
  expect((await print("gemini", ["--ask", "never"])).args.join(" ")).toMatch(/--ask never$/);
  expect((await print("codex", ["--page-bytes", "500"])).args.join(" ")).toMatch(/--page-bytes 500$/);
});

test("a client that withholds variables is given their names, and never their values", async () => {
  const flags = deskWith({ mcpServers: { a: { command: "a", env: { KEY: ["$", "{MY_KEY}"].join("") } } } }).flags;
  const [codex, gemini] = await Promise.all(
    ["codex", "gemini"].map((name) =>
      print(name, flags, { MY_KEY: "a-5ecret", HTTPS_PROXY: "ann:a-5ecret@proxy.test" }),
    ),
  );
  expect(codex.entry.env_vars).toEqual(expect.arrayContaining(["MY_KEY", "HTTPS_PROXY"]));
  expect(gemini.entry.env.MY_KEY).toBe(["$", "{MY_KEY}"].join(""));
  expect(JSON.stringify([codex, gemini])).not.toContain("a-5ecret");
});

test.each(["claude-code", "vscode", "codex", "gemini", "opencode"])(
  "the settings for %s name the notes by both of their paths, the config, its lock and the stored data",
  async (client) => {
    const [link, home, desk] = [join(folderWith(), "link"), folderWith(), deskWith()];
    symlinkSync(notes, link);
    const args = ["proxy", "--notes", link, ...desk.flags];
    const env = { HOLDFAST_HOME: home };
    const { stdout: settings } = await holdfast([...args, "--print-settings", client], { env });
    for (const path of [notes, link, home, desk.flags[1], join(desk.folder, "holdfast.lock.json")]) {
      expect(settings.replaceAll("\\", "")).toContain(path);
    }
    const { stdout, stderr } = await holdfast([...args, "--print", client], { env });
    expect(stdout + stderr).toContain(link);
  },
);

test("a Windows path is written as Claude Code matches it, with its brackets as text", () => {
  const machine = { platform: "win32", home: "C:\\Users\\a", env: {}, list: () => [] } as const;
  const guarded = { folders: ["D:\\My [old] notes"], ownFolders: [], ownFiles: [] };
  expect(claudeCode.buildPermissions(guarded, "", machine).settings).toMatchObject({
    file: "C:\\Users\\a\\.claude\\settings.json",
    content: { permissions: { deny: ["Read(//d/My \\[old\\] notes/**)", "Edit(//d/My \\[old\\] notes/**)"] } },
  });
});
