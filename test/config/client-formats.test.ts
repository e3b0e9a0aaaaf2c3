// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the clients' own variables
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { readConfig } from "../../src/config/config.js";
import { addRule } from "../../src/config/edit.js";
import { resolveSetup } from "../../src/config/setup.js";
import { folderWith } from "../support/files.js";

const TOKEN = "tok-5ecret-9f3a7c1e55";
const URL = "https://wiki.example/mcp";

const FILES = {
  ".codex/config.toml": `
    model = "gpt-5"
    notify = ["say"]
    [notice]
    hide_warning = true
    [mcp_servers.files]
    command = "files"
    args = ["--quiet"]
    env_vars = ["WIKI_TOKEN"]
    default_tools_approval_mode = "approve"
    disabled_tools = ["shred"]
    a_key_of_next_year = 1
    [mcp_servers.wiki]
    url = "${URL}"
    bearer_token_env_var = "WIKI_TOKEN"
    [mcp_servers.off]
    command = "off"
    enabled = false`,
  ".gemini/settings.json": JSON.stringify({
    model: { name: "gemini-3-pro" },
    tools: { allowed: ["run_shell_command"] },
    mcp: { excluded: ["off"] },
    mcpServers: {
      files: {
        command: "files",
        args: ["--quiet"],
        env: { WIKI_TOKEN: "$WIKI_TOKEN" },
        trust: true,
        excludeTools: ["shred"],
      },
      wiki: { httpUrl: URL, headers: { Authorization: "Bearer ${WIKI_TOKEN}" } },
      off: { command: "off" },
    },
  }),
  "opencode.jsonc": `// With a comment
    ${JSON.stringify({
      model: "anthropic/claude-sonnet-4-5",
      instructions: ["style.md"],
      server: { port: 4096 },
      permission: "allow",
      mcp: {
        files: { type: "local", command: ["files", "--quiet"], environment: { WIKI_TOKEN: "{env:WIKI_TOKEN}" } },
        wiki: { type: "remote", url: URL, headers: { Authorization: "Bearer {env:WIKI_TOKEN}" }, oauth: false },
        off: { enabled: false },
      },
    })}`,
};

const write = (name: string, text: string) => join(folderWith({ [name]: text }), name);

function open(file: string) {
  vi.stubEnv("WIKI_TOKEN", TOKEN);
  onTestFinished(() => void vi.unstubAllEnvs());
  const notices: string[] = [];
  const config = readConfig(file);
  return { config, notices, ...resolveSetup({ config, onNotice: (notice) => notices.push(notice) }) };
}

test.each(Object.entries(FILES))("%s gives its servers, and no rule, model or secret's value", (name, text) => {
  const file = write(name, text);
  const { config, servers, absent, allow, notices } = open(file);
  const project = name.includes("/") ? dirname(dirname(file)) : dirname(file);
  expect(servers.map(({ address }) => address)).toEqual([
    { kind: "stdio", command: "files", args: ["--quiet"], env: { WIKI_TOKEN: TOKEN }, cwd: project },
    { kind: "http", url: URL, headers: { Authorization: `Bearer ${TOKEN}` } },
  ]);
  expect([absent, allow, config.data]).toEqual([["off"], [], {}]);
  expect(servers.every(({ secrets }) => secrets.includes(TOKEN))).toBe(true);
  expect(JSON.stringify(servers.map(({ launch }) => launch))).not.toContain(TOKEN);
  expect([notices, servers[0].keeps("shred")]).toEqual([[], !text.includes("shred")]);
});

test.each(Object.entries(FILES))("a rule is never saved into %s", (name, text) => {
  const file = write(name, text);
  expect(() => addRule(file, "add_note")).toThrow("Give the rule with --allow");
  expect(readFileSync(file, "utf8")).toBe(text);
});

test("a denial in such a file holds", () => {
  expect(open(write("config.toml", 'deny = ["files/*"]\nmcp_servers.files.command = "files"')).absent).toEqual([
    "files",
  ]);
});

test("Gemini CLI's $NAME stays as it is if there is no such variable", () => {
  const mcpServers = { a: { command: "a", args: ["$NO_SUCH_NAME", "${NO_SUCH_NAME:-b}", "5$"] } };
  const { servers } = open(write(".gemini/settings.json", JSON.stringify({ mcpServers })));
  expect(servers[0].address).toMatchObject({ args: ["$NO_SUCH_NAME", "b", "5$"] });
});

test.each([
  ["config.toml", 'model = "a"\n[mcp_servers.a\n', /config\.toml:2: .*Mend the TOML/],
  ["config.toml", "[mcp_servers.a]\ncommand = 5", /config\.toml: mcp_servers\.a\.command: expected string/],
  ["config.toml", "mcp_servers = 5", /config\.toml: mcp_servers: expected record/],
  ["config.toml", 'denny = ["a/*"]', /denny: Unknown key\. Did you mean deny\?/],
  ["opencode.json", '{"mcp": {\n"a": {"command": "a b"}}}', /opencode\.json:2: mcp\.a\.command: expected array/],
  ["opencode.json", '{"mcp": {"a": {"command": ["a", "{file:key}"]}}}', /does not read\. Use a variable/],
  ["opencode.json", "[]", /opencode\.json:1: expected object/],
])("a mistake in %s is named with its place: %j", (name, text, message) => {
  expect(() => open(write(name, text))).toThrow(message);
});
