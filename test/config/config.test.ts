import { readFileSync, statSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readConfig } from "../../src/config/config.js";
import { addRule } from "../../src/config/edit.js";
import { serverSpec } from "../../src/config/servers.js";
import { resolveModel, resolveSetup } from "../../src/config/setup.js";
import { covers } from "../../src/gate/rule.js";
import { HoldfastError } from "../../src/system/error.js";
import { resolveTrust } from "../../src/toolbox/trust.js";
import { folderWith } from "../support/files.js";
import { ROOT } from "../support/holdfast.js";

const fileWith = (content, name = "holdfast.json", more = {}) => join(folderWith({ [name]: content, ...more }), name);
const specOf = (entry, env = {}) =>
  serverSpec(readConfig(fileWith(JSON.stringify({ mcpServers: { s: entry } }))).servers[0], { env });

test("a config and a lock of format 1 open whole", () => {
  const folder = join(ROOT, "test/fixtures/format-1");
  const config = readConfig(join(folder, "holdfast.json"));
  const { notes, servers, absent, pins, allow, limits } = resolveSetup({ config });
  expect(resolveModel(config, {})).toEqual({ model: "openai-compatible:local", baseUrl: "http://127.0.0.1:8080/v1" });
  expect([notes, absent]).toEqual([{ folder, readOnly: true, exclude: ["journal/**"] }, ["wiki"]]);
  expect(servers[1].address).toMatchObject({ command: "node", args: ["mail.js", "mailbox"], cwd: folder });
  expect(limits).toMatchObject({ maxSteps: 12, callTimeout: 2.5 });
  expect(
    covers(allow[0], { server: "mail", tool: "send_mail", args: { to: "a@example.com", subject: "Hi", body: "" } }),
  ).toBe(true);
  const pin = pins.get("mail");
  expect(
    pin.tools.map((tool) => resolveTrust({ spec: servers[1], instructions: pin.instructions }, tool, pin)),
  ).toMatchObject([
    { trusted: true, effect: "read" },
    { trusted: true, effect: "send" },
  ]);
});

test("a file written for VS Code is read as it is", () => {
  const text = `\ufeff{\r\n// mine\r\n"inputs": [], "servers": {"s": {"type": "stdio", "command": "~/bin/s", "envFile": "\${workspaceFolder}/.env",
    "args": ["\${workspaceFolder}", "\${userHome}", "\${env:A}", "\${B:-\${A}!}", 8080,], "env": {"GONE": null, "N": 1}, "dev": {}},},}`;
  const config = readConfig(fileWith(text, ".vscode/mcp.json", { ".env": 'KEY="from a file"\r\n' }));
  const project = join(config.file, "../..");
  expect(serverSpec(config.servers[0], { env: { A: "${B}" } }).address).toEqual({
    kind: "stdio",
    command: `${homedir()}/bin/s`,
    args: [project, homedir(), "${B}", "${B}!", "8080"],
    env: { KEY: "from a file", N: "1" },
    cwd: project,
  });
});

test.each([
  ['{\n"denny": []}', ":2: denny: Unknown key. Did you mean deny?"],
  ['{"deny": ["a"],\n"deny": []}', ':2: The key "deny" stands twice'],
  ['{"allow": [\n"a"\n"b"]}', ":3: Comma expected"],
  ['{"allow": [\n"a",\n"b(x"]}', ":3: allow[1]: Cannot read the rule"],
  ['{"notes": {"folder": ".",\n"readonly": true}}', ":2: notes.readonly: Unknown key. Did you mean readOnly?"],
  ['{"notes":\n\n"nowhere"}', ":1: notes: There is no notes folder"],
  ['{"mcpServers": {"s": {"command": "x",\n"effects": {"a": "reed"}}}}', ":2: mcpServers.s.effects.a: expected one of"],
  ['{"mcpServers": {\n"s": {}}}', ':2: mcpServers.s: Give either "command" or "url"'],
  ['{"mcpServers": {"notes": {"command": "x"}}}', "is the built-in server's name"],
  [
    '{"mcpServers": {"mail": {"command": "x",\n"env": {"T": "${UNSET_TOKEN}"}}}}',
    ":2: mcpServers.mail.env.T: ${UNSET_TOKEN} is not set",
  ],
  ['{"servers": {"s": {"url": "https://a.example", "headers": {"A": "b\\r\\nC: d"}}}}', "A header must be one line"],
  ["```json\n{}\n```", ":1: Invalid symbol at ```json"],
  ['{"format": 2}', "Upgrade Holdfast"],
  ["[]", ":1: expected object"],
])("a mistake is reported with its file, line and key: %j", (text, message) => {
  const file = fileWith(text);
  expect(() => resolveSetup({ config: readConfig(file) })).toThrow(message);
  expect(() => resolveSetup({ config: readConfig(file) })).toThrow(file);
});

test("any JSON, whole or cut, is either a config or a clear error", () => {
  const key = fc.constantFrom(
    "mcpServers",
    "allow",
    "deny",
    "notes",
    "command",
    "args",
    "env",
    "url",
    "folder",
    "__proto__",
    "s",
  );
  fc.assert(
    fc.property(
      fc.object({ key, values: [fc.string(), fc.integer(), fc.constant(null)] }),
      fc.nat(300),
      (value, length) => {
        try {
          expect(
            resolveSetup({ config: readConfig(fileWith(JSON.stringify(value).slice(0, length))), only: [] }).servers,
          ).toEqual([]);
        } catch (error) {
          expect(error).toBeInstanceOf(HoldfastError);
        }
      },
    ),
  );
});

test("secrets are known by their name, their shape or their coming from the environment, and paths are not secrets", () => {
  const entry = {
    command: "npx",
    args: ["-y", "some-long-package-name-v2-server", "--api-key", "in-a-flag", "--token=joined", "${FOLDER}"],
    env: {
      NODE_ENV: "production",
      PASSWORD: "hunter2",
      KEY_FILE: "/etc/key.pem",
      X: "${PRIVATE}",
      HOOK: "https://a.example/?sig=signed&page=100",
    },
  };
  const { secrets } = specOf(entry, { FOLDER: "/home/me/mailbox", PRIVATE: "kept elsewhere" });
  expect(new Set(secrets)).toEqual(new Set(["in-a-flag", "joined", "hunter2", "kept elsewhere", "signed"]));
});

test("--notes for the config's own folder keeps its scope, and the config's address stays with its provider", () => {
  const config = readConfig(
    fileWith('{"notes": {"folder": ".", "exclude": ["x"]}, "model": "ollama:a", "baseUrl": "http://b.example"}'),
  );
  expect(resolveSetup({ config, notes: config.folder }).notes.exclude).toEqual(["x"]);
  expect(["ollama:c", "openai:c"].map((model) => resolveModel(config, { model }).baseUrl)).toEqual([
    "http://b.example",
    undefined,
  ]);
});

test.each(["utf8", "utf16le"])("a saved rule keeps the comments, the line ends and the encoding: %s", (encoding) => {
  const text = '\ufeff{\r\n\t// top\r\n\t"allow": [\r\n\t\t"a", // why a\r\n\t],\r\n}\r\n';
  const file = fileWith(Buffer.from(text, encoding));
  const { mode } = statSync(file);
  addRule(file, 's/b(x="é")');
  addRule(file, 's/b(x="é")');
  expect(readFileSync(file, encoding)).toBe(text.replace('"a"', '"s/b(x=\\"é\\")",\r\n\t\t"a"'));
  expect(statSync(file).mode).toBe(mode);
});

test("the config's scope holds by whatever path its notes are reached", () => {
  const file = fileWith('{"notes": {"folder": "n", "readOnly": true, "exclude": ["a/x/**"]}}', "c.json", {
    "n/a/x/y.md": "",
  });
  const config = readConfig(file);
  symlinkSync(join(config.folder, "n"), join(config.folder, "link"));
  expect(resolveSetup({ config, notes: join(config.folder, "link") }).notes).toMatchObject({
    readOnly: true,
    exclude: ["a/x/**"],
  });
  for (const path of [".", "n/a"])
    expect(() => resolveSetup({ config, notes: join(config.folder, path) })).toThrow("overlaps");
});

test("a config's rule for the notes waits for a run that has notes", () => {
  const config = readConfig(fileWith('{"mcpServers": {"s": {"command": "x"}}, "allow": ["notes/set_task"]}'));
  expect([resolveSetup({ config }).allow.length, resolveSetup({ config, notes: config.folder }).allow.length]).toEqual([
    0, 1,
  ]);
});

test("what VS Code would ask for comes from a variable", () => {
  const entry = { url: "https://a.example", headers: { Authorization: "Bearer ${input:api-key}" } };
  expect(specOf(entry, { API_KEY: "sesame" }).address.headers).toEqual({ Authorization: "Bearer sesame" });
  expect(() => specOf(entry)).toThrow("Set API_KEY in the environment");
});
