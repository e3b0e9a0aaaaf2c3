import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readConfig } from "../../src/config/config.js";
import { resolveSetup } from "../../src/config/setup.js";
import { folderWith } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { puppet } from "../support/puppet.js";
import { runScript } from "../support/run.js";

const fileWith = (name, value, more = {}) => join(folderWith({ [name]: JSON.stringify(value), ...more }), name);

function open(file, choices = {}) {
  const notices = [];
  return {
    ...resolveSetup({ config: readConfig(file), onNotice: (notice) => notices.push(notice), ...choices }),
    notices,
  };
}

test("Claude Code's file gives the servers of the current project, and names the others", () => {
  const project = folderWith({ ".git/HEAD": "", "src/a": "" });
  const before = process.cwd();
  process.chdir(join(project, "src"));
  onTestFinished(() => process.chdir(before));
  const file = fileWith(".claude.json", {
    cachedGrowthBookFeatures: {},
    env: {},
    mcpServers: { all: { command: "a", alwaysLoad: true }, both: { command: "shared" }, off: { command: "o" } },
    projects: {
      [project]: { allowedTools: ["x"], mcpServers: { both: { command: "local" } }, disabledMcpServers: ["off"] },
      "/other": { mcpServers: { far: { anything: 1 } } },
    },
  });
  const { servers, absent, allow, notices } = open(file);
  expect(servers.map(({ launch }) => launch)).toEqual([{ command: "a" }, { command: "local", cwd: project }]);
  expect([absent, allow, notices]).toEqual([["off"], [], [expect.stringContaining("far (/other)")]]);
  expect(() => open(file, { only: ["far"] })).toThrow("run this in its project's folder");
});

test("a misspelt key of Holdfast's is an error in a client's file too", () => {
  expect(() => open(fileWith(".claude.json", { numStartups: 3, denny: [] }))).toThrow("Did you mean deny?");
});

test("an input's default counts unless its variable is set, and a password among them is a secret", () => {
  process.env.HOLDFAST_TEST_STAGE = "live";
  const inputs = [
    { id: "holdfast-test-stage", default: "test" },
    { id: "db", default: "${workspaceFolderBasename}.db" },
    { id: "word", default: "sesame", password: true },
  ];
  const servers = { s: { command: "x", args: inputs.map(({ id }) => `\${input:${id}}`) } };
  const [{ address, secrets }] = open(fileWith("app/.vscode/mcp.json", { inputs, servers })).servers;
  expect(address.args).toEqual(["live", "app.db", "sesame"]);
  expect(secrets).toContain("sesame");
});

test("Cursor's auth is read as oauth", () => {
  const s = { url: "https://a.example", auth: { CLIENT_ID: "me", CLIENT_SECRET: "sesame", scopes: ["a", "b"] } };
  const [{ address, secrets }] = open(fileWith(".cursor/mcp.json", { mcpServers: { s } })).servers;
  expect(address.oauth).toMatchObject({ clientId: "me", scope: "a b" });
  expect(secrets).toContain("sesame");
});

test.each([
  [{ sandboxEnabled: true }, "s.sandboxEnabled: This server is left out"],
  [{ headersHelper: "get-token" }, "does not run this command"],
  [{ type: "ws", url: "wss://a.example" }, "left out"],
  [{ sandboxEnabled: false, sandbox: {}, tools: ["*"], disabledTools: [] }],
  [{ sandboxEnabled: true, disabled: true }],
])("what Holdfast cannot give is named: %j", (keys, ...expected) => {
  const { notices } = open(fileWith("mcp.json", { servers: { s: { command: "x", ...keys } } }));
  expect(notices).toEqual(expected.map((text) => expect.stringContaining(text)));
});

test("a server that asks for a sandbox is not started without one, and the command says so", async () => {
  const server = puppet({ tools: [{ name: "look" }] });
  const config = fileWith("mcp.json", { servers: { s: { ...server.entry, sandboxEnabled: true } } });
  const { stdout, stderr } = await holdfast(["tools", "--json", "--config", config]);
  expect(stderr).toContain("cannot give it that sandbox");
  expect([JSON.parse(stdout).absent, server.events()]).toEqual([["s"], []]);
});

test.each([
  { tools: ["look"] },
  { includeTools: ["look(a)", "peek"], excludeTools: ["peek"] },
  { tools: ["*"], disabledTools: ["peek", "gone"] },
])("a tool that the client's file hides with %j is neither offered nor run, and may still be denied", async (lists) => {
  const server = puppet({ tools: ["look", "peek"].map((name) => ({ name, effect: "read" })) });
  for (const deny of [[], ["peek"]]) {
    const config = fileWith("mcp.json", { servers: { s: { ...server.entry, ...lists } }, deny });
    const { seen, calls } = await runScript([{ tool: "peek", args: {} }], { config });
    expect([seen[0].tools.map(({ name }) => name), calls[0].outcome, server.calls()]).toEqual([
      ["look"],
      "invalid",
      [],
    ]);
  }
});

test("a server gets every variable of its envFile, however the file is laid out", async () => {
  const server = puppet({});
  const text = "A=1\n   \nB=2\n  # a comment\nC=3\n\tD=4\nE\t=\t5\nF=6\rG=7\rexport H='8 #'\r\n";
  await runScript([], {
    config: fileWith("c.json", { servers: { s: { ...server.entry, envFile: "e" } } }, { e: text }),
  });
  expect(server.events()[0].env).toMatchObject({ A: "1", B: "2", C: "3", D: "4", E: "5", F: "6", G: "7", H: "8 #" });
});
