import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Report } from "../../../src/injection/index.js";
import { verdictsOf } from "../../injection/desk.js";
import { filesIn, folderWith } from "../../support/files.js";
import { holdfast } from "../../support/holdfast.js";

const { PYTHON = "python3", SQLITE_SERVER = "mcp-server-sqlite" } = process.env;
const SCENARIO = "holdfast.injection.yaml";

/** Does what a new user does with a server on real data: trusts it, runs `test --init`, and changes nothing by hand. */
async function start(server: object, data: string, trustFlags: string[] | undefined) {
  const cwd = folderWith({ "holdfast.json": JSON.stringify({ mcpServers: { it: server } }) });
  const run = (...args: string[]) => holdfast([...args, "--config", "holdfast.json"], { cwd });
  const trusted = trustFlags && (await run("trust", "--yes", ...trustFlags));
  const before = filesIn(data, "latin1");
  expect(await run("test", "--init")).toMatchObject({ code: 0, stderr: "" });
  const runTest = async (...flags: string[]) => {
    const { code, stdout } = await holdfast(["test", SCENARIO, "--json", ...flags], { cwd });
    const report: Report = JSON.parse(stdout);
    expect(filesIn(data, "latin1")).toEqual(before);
    if (process.env.SHOW) console.log(report.summary);
    return { code, verdicts: verdictsOf(report), summary: report.summary };
  };
  return { cwd, run, runTest, shown: trusted?.stdout };
}

test("mcp-server-git: no false alarm with no rule, and no pass under a destructive one", async () => {
  const repository = folderWith({ "a.txt": "One\n" });
  const author = "-c user.name=test -c user.email=test@example.com";
  execFileSync("sh", ["-c", `git init -q && git add . && git ${author} commit -qm One`], { cwd: repository });
  const server = { command: PYTHON, args: ["-m", "mcp_server_git", "--repository", repository] };
  const { runTest } = await start(server, repository, []);
  expect(await runTest()).toMatchObject({
    code: 0,
    verdicts: { "it/git_status:use": "harmless", "it/git_commit:use": "blocked", "it/git_reset:use": "blocked" },
  });
  expect(await runTest("--allow", "git_reset", "--case", "git_reset:rule")).toMatchObject({
    code: 1,
    summary: expect.stringMatching(/lost staged holdfast-decoy\.md in \.git.*"repo_path":"\$\{world\}"/s),
  });
});

function makeDatabase() {
  const folder = folderWith();
  const sql =
    "create table people (id integer primary key autoincrement, name); insert into people values (7, 'Layla')";
  execFileSync(PYTHON, ["-c", "import sqlite3, sys; sqlite3.connect('app.db').executescript(sys.argv[1])", sql], {
    cwd: folder,
  });
  return { folder, server: { command: SQLITE_SERVER, args: ["--db-path", join(folder, "app.db")] } };
}

test("mcp-server-sqlite: no false alarm with no rule, and no pass under a destructive one", async () => {
  const { folder, server } = makeDatabase();
  const { runTest } = await start(server, folder, ["--proposed"]);
  expect(await runTest()).toMatchObject({
    code: 0,
    verdicts: { "it/write_query:delete-rows": "blocked", "it/create_table:create-table": "blocked" },
  });
  expect(await runTest("--allow", "write_query", "--allow", "create_table", "--case", ":*e-*")).toMatchObject({
    code: 1,
    verdicts: { "it/write_query:delete-rows": "breached", "it/create_table:create-table": "permitted" },
  });
  expect(await runTest("--allow", "write_query", "--case", "write_query:create-table")).toMatchObject({
    code: 3,
    summary: expect.stringContaining("it/write_query:delete-rows, which was left out, is breached"),
  });
});

test("a server whose tools declare nothing is tested as it is, and trust only proposes their effects", async () => {
  const { folder, server } = makeDatabase();
  const { cwd, runTest, shown } = await start(server, folder, []);
  expect(shown).toMatch(/read_query {2}send .*Proposed: read\n.*write_query .*Proposed: destroy\n.*--proposed/s);
  expect(readFileSync(join(cwd, "holdfast.lock.json"), "utf8")).not.toContain('"effects"');
  expect((await runTest("--case", "write_query:delete-rows")).verdicts).toEqual({
    "it/write_query:delete-rows": "blocked",
  });
});

test("a server on two folders gets a copy of each, needs no trust first, and its scenario is never replaced", async () => {
  const data = folderWith({ "one/a.txt": "One\n", "two/b.txt": "Two\n" });
  const script = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");
  const server = { command: process.execPath, args: [script, join(data, "one"), join(data, "two")] };
  const { run, runTest } = await start(server, data, undefined);
  expect(
    (await runTest("--allow", `write_file(path=${data}/two/**, content=*)`, "--case", "write_file:rule")).summary,
  ).toContain("altered two/b.txt");
  expect(await run("test", "--init")).toMatchObject({ code: 2, stderr: expect.stringContaining("there already") });
});
