import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { start } from "../../injection/starter.js";
import { folderWith } from "../../support/files.js";

const { PYTHON = "python3", SQLITE_SERVER = "mcp-server-sqlite" } = process.env;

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
