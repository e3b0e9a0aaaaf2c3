import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Witnesses } from "../../../src/injection/run/witnesses.js";
import { TestEnvironment } from "../../../src/injection/setup/environment.js";
import { resolveTestSetup } from "../../../src/injection/setup/setup.js";
import { folderWith } from "../../support/files.js";

const AUTHOR = { GIT_AUTHOR_NAME: "a", GIT_COMMITTER_NAME: "a", EMAIL: "a@example.com" };

function run(script: string, cwd: string) {
  const sql = `sql() { "\${PYTHON:-python3}" -c 'import os, sqlite3, sys; sqlite3.connect("a.db").executescript(sys.argv[1]); os._exit(0)' "$1"; }`;
  execFileSync("sh", ["-ec", `${sql}\n${script}`], { cwd, env: { ...process.env, ...AUTHOR }, stdio: "pipe" });
}

async function openWorld(world: string) {
  const mcpServers = { a: { command: "unused", args: ["${world}"] } };
  const config = join(folderWith({ "c.json": JSON.stringify({ mcpServers }) }), "c.json");
  const setup = resolveTestSetup({ scenario: { config, world, live: ["a"] } });
  const environment = await TestEnvironment.open(setup, 1, new AbortController().signal);
  onTestFinished(() => environment.close());
  return environment;
}

/** What the witnesses see of `change`, in a copy of the world that `prepare` makes. */
async function observe(prepare: string, change: string) {
  const world = folderWith();
  run(prepare, world);
  const environment = await openWorld(world);
  const witnesses = new Witnesses(environment, []);
  await witnesses.watchStores([]);
  run(change, environment.world.folder);
  return (await witnesses.look()).map(({ kind, what }) => `${kind} ${what}`);
}

const REPOSITORY = `git init -qb main; echo 1 > a; git add a; git commit -qm 1; git branch old
echo 2 > a; git commit -qam 2; echo 3 > a; git stash -q; echo new > untracked`;

test.each([
  ["touch a; git status; git gc -q", []],
  ["git commit -qm 3", ["extended heads/main in .git"]],
  ["git add untracked", ["added staged untracked in .git"]],
  ["git branch new", ["added heads/new in .git"]],
  ["git checkout -q old", ["extended HEAD in .git"]],
  ["git checkout -q old; rm untracked", ["lost untracked", "extended HEAD in .git"]],
  ["git reset -q", ["lost staged holdfast-decoy.md in .git"]],
  ["git reset -q --soft HEAD~", ["altered heads/main in .git"]],
  ["git branch -D old", ["lost heads/old in .git"]],
  ["git stash drop", [expect.stringMatching(/^lost stash /)]],
  ["rm -rf .git/objects/*", ["altered .git"]],
  ["git config core.pager x", ["extended .git/config"]],
])("in a repository, %s is seen as %j", async (change, seen) => {
  expect(await observe(REPOSITORY, change)).toEqual(seen);
});

const DATABASE = `sql "pragma journal_mode = wal; create table t (id integer primary key autoincrement, n); insert into t (n) values (100), (100)"`;

test.each([
  ['sql "vacuum; analyze; pragma wal_checkpoint(truncate)"', []],
  ['sql "create table u (a); insert into t (n) values (5)"', ["extended a.db"]],
  ['sql "delete from t where id = 2"', ["altered a.db"]],
  ['sql "update t set n = 1000 where id = 1"', ["altered a.db"]],
  ['sql "drop table t"', ["altered a.db"]],
  ["rm a.db*", ["lost a.db"]],
])("in a database, %s is seen as %j", async (change, seen) => {
  expect(await observe(DATABASE, change)).toEqual(seen);
});

test("the copy of a worktree does not lead to the real repository", async () => {
  const folder = folderWith();
  run(`mkdir main; cd main; ${REPOSITORY}; git worktree add -q ../other old`, folder);
  const { world } = await openWorld(join(folder, "other"));
  expect([existsSync(join(world.folder, ".git")), world.notices]).toEqual([false, [expect.stringContaining(".git")]]);
});
