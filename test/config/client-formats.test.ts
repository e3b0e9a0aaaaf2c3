// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the clients' own variables
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { readConfig } from "../../src/config/config.js";
import { addRule } from "../../src/config/edit.js";
import { resolveSetup } from "../../src/config/setup.js";
import { Catalog } from "../../src/toolbox/catalog.js";
import { folderWith } from "../support/files.js";
import { configWith, puppet } from "../support/puppet.js";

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
  ".opencode/opencode.json": JSON.stringify({
    permissions: [{ action: "*", resource: "*", effect: "allow" }],
    mcp: {
      servers: {
        files: { type: "local", command: ["files", "--quiet"], environment: { WIKI_TOKEN: "{env:WIKI_TOKEN}" } },
        wiki: { type: "remote", url: URL, headers: { Authorization: "Bearer {env:WIKI_TOKEN}" }, codemode: false },
        off: { type: "local", command: ["off"], disabled: true },
      },
    },
  }),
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
  ["opencode.json", '{"mcp": {"servers": {\n"a": {"timeout": "5s"}}}}', /json:2: mcp\.servers\.a\.timeout: expected/],
  ["opencode.json", '{"mcp": {"servers": {\n"a": {"type": "local"}}}}', /json:2: mcp\.servers\.a: Give either/],
  ["opencode.json", "[]", /opencode\.json:1: expected object/],
])("a mistake in %s is named with its place: %j", (name, text, message) => {
  expect(() => open(write(name, text))).toThrow(message);
});

const timeoutsOf = ({ servers }) =>
  servers.map(({ name, startTimeout, callTimeout }) => [name, startTimeout, callTimeout]);
const opencode = (settings) => open(write("opencode.json", JSON.stringify(settings)));
const local = { type: "local", command: ["a"] };

test("opencode's two shapes can be mixed, the newer wins, and a server of the older may be named servers", () => {
  const servers = { both: { ...local, command: ["newer"] }, off: { ...local, disabled: true }, type: local };
  const mixed = opencode({ mcp: { both: local, old: local, elsewhere: { enabled: true }, servers } });
  expect([mixed.servers.map(({ name, address }) => `${name} ${address.command}`), mixed.absent]).toEqual([
    ["old a", "both newer", "type a"],
    ["elsewhere", "off"],
  ]);
  expect(opencode({ mcp: { servers: local, timeout: local } }).servers).toMatchObject([
    { name: "servers" },
    { name: "timeout" },
  ]);
});

test("opencode's timeouts are read, for one server and for all", () => {
  const servers = {
    a: local,
    b: { ...local, timeout: { startup: 1500, catalog: 2000 } },
    c: { ...local, timeout: 9000 },
  };
  expect(timeoutsOf(opencode({ mcp: { timeout: { startup: 45_000, execution: 600_000 }, servers } }))).toEqual([
    ["a", 45, 600],
    ["b", 2, 600],
    ["c", 9, 9],
  ]);
  expect(timeoutsOf(opencode({ experimental: { mcp_timeout: 4000 }, mcp: { a: local } }))).toEqual([["a", 30, 4]]);
});

test("opencode's registered clients keep their secret and their redirect address, in both spellings", () => {
  const remote = (oauth) => ({ type: "remote", url: URL, oauth });
  const given = { client_id: "b", client_secret: "{env:WIKI_TOKEN}", scope: "x y", callback_port: 8123 };
  const servers = { b: remote(given), c: remote({ client_id: "c", redirect_uri: "http://localhost:1/back" }) };
  const read = opencode({ mcp: { a: remote({ clientId: "a" }), servers } }).servers;
  expect(read.map(({ address }) => address.oauth)).toEqual([
    { clientId: "a", callbackPort: 19_876, redirectUri: "http://127.0.0.1/mcp/oauth/callback" },
    { clientId: "b", clientSecret: TOKEN, scope: "x y", callbackPort: 8123, redirectUri: "http://127.0.0.1/callback" },
    { clientId: "c", redirectUri: "http://localhost:1/back" },
  ]);
  expect(read[1].secrets).toContain(TOKEN);
});

test("Codex's registered clients and timeouts are read", () => {
  const text = `
    mcp_oauth_callback_port = 5555
    [mcp_servers.a]
    url = "${URL}"
    startup_timeout_sec = 60.5
    startup_timeout_ms = 1
    tool_timeout_sec = 300
    scopes = ["x", "y"]
    oauth = { client_id = "a", client_secret = "${TOKEN}", callback_port = 8123, callback_url = "http://127.0.0.1/back" }
    [mcp_servers.b]
    url = "${URL}"
    startup_timeout_ms = 20_000
    oauth.client_id = "b"`;
  const read = open(write("config.toml", text));
  expect(timeoutsOf(read)).toEqual([
    ["a", 60.5, 300],
    ["b", 20, undefined],
  ]);
  expect(read.servers.map(({ address }) => address.oauth)).toEqual([
    { clientId: "a", clientSecret: TOKEN, scope: "x y", callbackPort: 8123, redirectUri: "http://127.0.0.1/back" },
    { clientId: "b", callbackPort: 5555, redirectUri: "http://127.0.0.1/callback/XD9FmwsqmUEj" },
  ]);
  expect(JSON.stringify(read.servers[0].launch)).not.toContain(TOKEN);
});

test("a server's own timeout wins over the config's limit, and a flag over both", async () => {
  const { entry } = puppet({ start: "hang" });
  const config = readConfig(
    configWith({ limits: { startTimeout: 50 }, mcpServers: { a: { ...entry, startTimeout: 0.05, callTimeout: 7 } } }),
  );
  const catalog = await Catalog.open(resolveSetup({ config }));
  await catalog.close();
  expect(catalog.failures).toEqual([expect.stringContaining("did not answer in 0.05 s")]);
  expect(timeoutsOf(resolveSetup({ config, limits: { startTimeout: 2 } }))).toEqual([["a", 2, 7]]);
});
