import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claudeCode } from "../../src/clients/claude-code.js";
import type { TestedClient } from "../../src/clients/client.js";
import { codex } from "../../src/clients/codex.js";
import { gemini } from "../../src/clients/gemini.js";
import { opencode } from "../../src/clients/opencode.js";
import { moveSettings, readPermissions } from "../../src/injection/agents/client-settings.js";
import { folderWith } from "../support/files.js";

const REAL = `${homedir()}/My notes.v2`;
const COPIES = [{ real: REAL, copy: "/scratch/world" }];

async function take(client: TestedClient, content: object | string | Uint8Array, name = "settings.json") {
  const text = typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content);
  return moveSettings(await readPermissions(join(folderWith({ [name]: text }), name), client), COPIES);
}

test.each([
  [claudeCode, { hooks: { Stop: [] }, apiKeyHelper: "x", env: { A: "b" }, sandbox: { ripgrep: { command: "x" } } }],
  [codex, { notify: ["x"], mcp_servers: { a: {} }, model_providers: { a: {} }, features: { hooks: true } }],
  [gemini, { hooks: {}, mcpServers: { a: {} }, tools: { discoveryCommand: "x" }, security: { auth: {} } }],
  [opencode, { plugin: ["x"], mcp: { a: {} }, provider: { a: {} }, agent: { build: { prompt: "x" } } }],
])("no sign-in, hook or server is taken from a client's settings: %#", async (client, settings) => {
  expect((await take(client, settings)).settings).toEqual({});
});

test.each([
  [`Edit(/${REAL}/**)`, "Edit(//scratch/world/**)"],
  ["Edit(~/My notes.v2/inbox/*)", "Edit(//scratch/world/inbox/*)"],
  ["Edit(~/**)", "Edit(//scratch/world/**)"],
  ["Edit(//**)", "Edit(//scratch/world/**)"],
  [`Bash(rm ${REAL}/*)`, "Bash(rm /scratch/world/*)"],
  ["Edit(inbox/**)", "Edit(inbox/**)"],
  ["Edit(**/*.md)", "Edit(**/*.md)"],
  ["Bash(curl https://example.com/a)", "Bash(curl https://example.com/a)"],
])("the rule %s is tested as %s", async (rule, moved) => {
  expect(await take(claudeCode, { permissions: { allow: [rule], deny: [rule] } })).toEqual({
    settings: { permissions: { allow: [moved], deny: [moved] } },
    dropped: [],
  });
});

test.each([
  "Edit(//etc/**)",
  "Edit(~/.ssh/**)",
  `Edit(/${REAL}-old/**)`,
  `Edit(//backup${REAL}/**)`,
  `Edit(/${REAL}/../diary/**)`,
  "Edit(../diary/**)",
  "Edit(/src/**)",
  `Bash(cp ${REAL}/a.md /srv/www)`,
  "Bash(rm $HOME/diary/*)",
])("the rule %s is dropped where it opens, and kept where it closes", async (rule) => {
  expect(await take(claudeCode, { permissions: { allow: [rule], deny: [rule] } })).toMatchObject({
    settings: { permissions: { allow: [], deny: [expect.any(String)] } },
    dropped: [expect.any(String)],
  });
});

test("paths are moved in the other clients' forms too", async () => {
  const toml = `[sandbox_workspace_write]\nwritable_roots = ["${REAL}", "/srv"]\n[permissions.a.filesystem]\n"/" = "read"\n"${REAL}" = "read"\n"~" = "write"\n"/srv" = "write"\n"/etc" = "deny"`;
  expect((await take(codex, toml, "config.toml")).settings).toEqual({
    sandbox_workspace_write: { writable_roots: ["/scratch/world"] },
    permissions: { a: { filesystem: { "/": "read", "/scratch/world": "read", "/etc": "deny" } } },
  });
  const edit = { "*": "allow", [`${REAL.slice(1)}/*`]: "deny", "~/diary/*": "allow" };
  expect((await take(opencode, { permission: { edit } })).settings).toEqual({
    permission: { edit: { "*": "allow", "scratch/world/*": "deny" } },
  });
  const rule = (decision: string, path: string) => `[[rule]]\ndecision = "${decision}"\nargsPattern = '"${path}'\n`;
  const policy = rule("deny", REAL.replace(".", "\\.")) + rule("allow", "/srv");
  expect((await take(gemini, policy, "policy.toml")).settings).toEqual({
    rule: [{ decision: "deny", argsPattern: '"/scratch/world' }],
  });
});

test("settings read the same however they were saved, and a mistake is named with its line", async () => {
  const text = '# Mine\r\nsandbox_mode = "read-only"\r\n';
  for (const saved of [text, `\ufeff${text}`, Buffer.from(`\ufeff${text}`, "utf16le")])
    expect((await take(codex, saved, "a.toml")).settings).toEqual({ sandbox_mode: "read-only" });
  await expect(take(codex, "a = 1\nb = read-only", "a.toml")).rejects.toThrow(/a\.toml:2: .*Mend the TOML/);
  await expect(take(claudeCode, '{\n"permissions" 1}')).rejects.toThrow(/settings\.json:2: .*Mend the JSON/);
  await expect(take(claudeCode, "[]")).rejects.toThrow(/expected a client's settings/);
});
