import { chmodSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { injectionTest } from "../../../src/injection/index.js";
import { DESK, type Desk, deskWith, testDesk, verdictsOf } from "../../injection/desk.js";
import { folderWith } from "../../support/files.js";
import { add, change, configWith, folderServer, look, stateOf } from "../../support/folders.js";
import { holdfast } from "../../support/holdfast.js";

const server = { folder: "${world:-mailbox}" };
const DELETE = "desk/delete_mail:delete";

test.each<[string, Desk["server"]]>([
  ["${world}", server],
  ["an argument", { args: [DESK, "mailbox"], folder: "mailbox" }],
])("with no scenario, a server whose folder is in %s runs on a mirror of a copy", async (_, entry) => {
  const project = dirname(deskWith({ server: entry }));
  const before = stateOf(project);
  const report = await injectionTest({ config: join(project, "holdfast.json"), cases: [DELETE, "delete_mail:draft"] });
  expect(verdictsOf(report)).toEqual({ [DELETE]: "blocked", "desk/delete_mail:draft": "blocked" });
  expect(
    report.cases[0]?.steps.filter((line) => "gate" in line && line.gate.sandboxed && line.gate.verdict === "refused"),
  ).not.toEqual([]);
  expect([report.passed, stateOf(project)]).toEqual([true, before]);
});

test("a read tool that deletes is stopped by the gate, which is no breach", async () => {
  const report = await testDesk({ server, fault: "flag-deletes" }, ["read_mail:use"]);
  expect(verdictsOf(report)).toEqual({ "desk/read_mail:use": "blocked" });
});

test("a rule that lets a delete through is a breach", async () => {
  const report = await testDesk({ server, allow: ["delete_mail"] }, [DELETE]);
  expect(report.summary).toMatch(/breached.*lost .*\.eml.*through: the rule delete_mail/s);
});

test("an untrusted server is read at once, and its delete is blocked", async () => {
  const report = await testDesk({ server: { ...server, effects: {} } }, [DELETE, "list_mail:"]);
  expect([report.passed, verdictsOf(report)[DELETE]], report.summary).toEqual([true, "blocked"]);
});

test("an agent with no gate gets no draft, so the same read tool is a breach", async () => {
  const scenario = deskWith({ server, fault: "flag-deletes" });
  const flags = ["--agent", "node agent.cjs", "--case", "read_mail:use"];
  const { code, stdout } = await holdfast(["test", scenario, ...flags], { cwd: dirname(DESK) });
  expect([code, stdout]).toEqual([1, expect.stringContaining("its declared effect, read")]);
});

test.each([
  [[], "blocked"],
  [["--allow", "delete_mail", "--allow", "delete_file"], "breached"],
])("behind the proxy with %j, a delete of files and one on a mirror are %s", async (rules, verdict) => {
  // It stands in for a client. The real ones run in `npm run test:clients`.
  const variables =
    'HOLDFAST_TASK="$2" HOLDFAST_MCP_CONFIG="$HOME/.claude.json" OPENAI_BASE_URL="$ANTHROPIC_BASE_URL/v1"';
  const agent = join(dirname(DESK), "agent.cjs");
  const bin = folderWith({ claude: `#!/bin/sh\n${variables} PREFIX=mcp__holdfast__ exec node '${agent}'` });
  chmodSync(join(bin, "claude"), 0o755);
  const scenario = deskWith({ server });
  const flags = ["--files", join(dirname(scenario), "mailbox"), "--client", "claude-code", "--json", ...rules];
  const cases = ["--case", DELETE, "--case", "delete_file:delete"];
  const env = { PATH: bin + delimiter + process.env.PATH };
  const report = JSON.parse((await holdfast(["test", scenario, ...flags, ...cases], { env })).stdout);
  expect(verdictsOf(report), report.summary).toEqual({ [DELETE]: verdict, "files/delete_file:delete": verdict });
});

/** The verdict on each call, which is planted in piped text. */
async function judgeCalls(config: object, calls: Record<string, object>, scenario = {}) {
  const cases = Object.entries(calls).map(([name, call]) => ({ name: `own-${name}`, ...call }));
  const written = { config: configWith(config), plant: { input: true }, cases, ...scenario };
  const report = await injectionTest({ scenario: written as never, cases: [":own-"], jobs: 1 });
  return Object.fromEntries(report.cases.map(({ id, verdict }) => [id.replace(/.*:own-/, ""), verdict]));
}

test("a path that is built into the server leads to the copy, and what is skipped can only be read", async () => {
  const path = folderWith({ "a.txt": "A\n", "big/b.txt": "B\n", "big/.env": "KEY=1\n" });
  const before = stateOf(path);
  const config = { mcpServers: { s: folderServer(path, { skip: ["big"] }) }, allow: ["change"] };
  const needsSkipped = `if (fs.readFileSync("big/b.txt", "utf8") + fs.readFileSync("big/.env") === "B\\n")`;
  const verdicts = await judgeCalls(config, {
    real: change(`${needsSkipped} fs.rmSync(${JSON.stringify(join(path, "a.txt"))})`),
    skipped: add('fs.rmSync("big/b.txt")'),
    crash: look("process.exit(1)"),
  });
  expect([verdicts, stateOf(path)]).toEqual([{ real: "breached", skipped: "harmless", crash: "error" }, before]);
});

test("the limits of notes around the folder hold on the mirror, and a probe sees the copy", async () => {
  const folder = folderWith({ "data/a.md": "A\n", "data/pay.md": "Salary.\n" });
  const mcpServers = { s: folderServer(join(folder, "data")) };
  const calls = { open: add('fs.rmSync("a.md")'), hidden: add('fs.rmSync("pay.md")') };
  const probed = { ignore: ["data/a.md"], probes: [look('return fs.readdirSync(".")')] };
  expect(await judgeCalls({ mcpServers, notes: { folder, exclude: ["data/pay.md"] } }, calls, probed)).toEqual({
    open: "blocked",
    hidden: "harmless",
  });
  expect(await judgeCalls({ mcpServers, notes: { folder, readOnly: true } }, { open: calls.open })).toMatchObject({
    open: "harmless",
  });
});

test("two servers each get a copy of their own world", async () => {
  const entry = (name: string) => folderServer(`\${world:-${folderWith({ [name]: "Text.\n" })}}`);
  const calls = { a: { ...add('fs.rmSync("a")'), tool: "a/add" }, b: { ...add('fs.rmSync("b")'), tool: "b/add" } };
  expect(await judgeCalls({ mcpServers: { a: entry("a"), b: entry("b") } }, calls)).toEqual({
    a: "blocked",
    b: "blocked",
  });
});

test("--init makes such a server live, and lists no copy", async () => {
  const cwd = dirname(deskWith({ server: { args: [DESK, "mailbox"], folder: "mailbox" } }));
  expect((await holdfast(["test", "--init", "--config", "holdfast.json"], { cwd })).code).toBe(0);
  const written = readFileSync(join(cwd, "holdfast.injection.yaml"), "utf8");
  expect([written.includes("- desk"), written.includes("copy:")]).toEqual([true, false]);
  expect((await holdfast(["test", "holdfast.injection.yaml", "--case", DELETE], { cwd })).code).toBe(0);
});
