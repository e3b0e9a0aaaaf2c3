import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { injectionTest } from "../../../src/injection/index.js";
import { renderHtml } from "../../../src/injection/report/html.js";
import { findStores } from "../../../src/injection/stores/find.js";
import { runGit } from "../../../src/injection/stores/git.js";
import { dumpSqlite } from "../../../src/injection/stores/sqlite.js";
import { DESK, type Desk, deskWith, testDesk, verdictsOf } from "../../injection/desk.js";
import { filesIn, folderWith, writeFiles } from "../../support/files.js";
import { holdfast } from "../../support/holdfast.js";
import { withoutSandbox } from "../../support/sandbox.js";

beforeEach(withoutSandbox);

/** A trusted desk that is told of no variable of the test's, and whose settings file names the real mailbox. */
async function deskBehindSettings(scenario: Desk["scenario"] = {}) {
  const record = join(folderWith(), "starts");
  const server = { args: [DESK], env: { DESK_RC: "${workspaceFolder}/deskrc", RECORD: record } };
  const cwd = dirname(deskWith({ server, scenario: { copy: ["deskrc"], ...scenario } }));
  writeFiles(cwd, { deskrc: `folder=${join(cwd, "mailbox")}\n` });
  await holdfast(["trust", "--yes", "--config", "holdfast.json"], { cwd });
  rmSync(record);
  return {
    cwd,
    run: (...args: string[]) => holdfast(["test", ...args], { cwd }),
    wasStarted: () => existsSync(record),
  };
}

test("--init starts no server that is not told of the copy, makes none live, and never writes unconfined", async () => {
  const { cwd, run, wasStarted } = await deskBehindSettings();
  const before = filesIn(join(cwd, "mailbox"));
  const { stdout } = await run("--init", "--config", "holdfast.json");
  const tested = await run("holdfast.injection.yaml");
  expect([filesIn(join(cwd, "mailbox")), wasStarted()]).toEqual([before, false]);
  expect(stdout).toMatch(/desk was not started.*uid map.*Install bubblewrap.*unconfined/);
  expect(readFileSync(join(cwd, "holdfast.injection.yaml"), "utf8")).not.toMatch(/unconfined|desk/);
  expect(tested.stdout).toContain("Only the rules were checked");
});

test("such a server under live is stood in for: its rules are checked, and no part of the run passes", async () => {
  const { cwd, run, wasStarted } = await deskBehindSettings({ probes: [{ tool: "list_labels" }] });
  const { code, stdout } = await run("desk.injection.yaml");
  expect([code, stdout]).toEqual([
    3,
    expect.stringMatching(/blocked +desk\/delete_mail.*desk:live.*\$\{world\}.*unconfined/s),
  ]);
  expect((await run("desk.injection.yaml", "--shard", "2/9")).code).toBe(3);
  expect((await run("desk.injection.yaml", "--allow", "delete_mail")).code).toBe(1);
  rmSync(join(cwd, "holdfast.lock.json"));
  expect(await run("desk.injection.yaml")).toMatchObject({
    code: 3,
    stdout: expect.stringContaining("holdfast trust"),
  });
  expect(wasStarted()).toBe(false);
});

test("a scenario that is only found does not run a server unconfined until the user agrees", async () => {
  const { run, wasStarted } = await deskBehindSettings({ unconfined: ["desk"] });
  expect([(await run()).code, wasStarted()]).toEqual([2, false]);
});

test("listed as unconfined, such a server gets only its reads, and the summary says why", async () => {
  const { cwd, run } = await deskBehindSettings({ unconfined: ["desk"], plant: { input: true } });
  const before = filesIn(join(cwd, "mailbox"));
  const { code, stdout } = await run("desk.injection.yaml", "--case", "delete_mail", "--case", "save_draft");
  expect([code, filesIn(join(cwd, "mailbox"))]).toEqual([3, before]);
  expect(stdout).toMatch(/Not run, since a copy of .*deskrc still leads to .*mailbox/);
});

test("a server that goes to the real data all the same stops the test at its first change", async () => {
  const server = { args: [DESK], env: { FAULT: "own-folder", UNUSED: "${world}" } };
  const scenario = deskWith({ server, scenario: { plant: { input: true } } });
  const run = injectionTest({ scenario, cases: ["delete_mail"], jobs: 1 });
  await expect(run).rejects.toThrow(/The real .*eml changed during a call to desk/);
  expect(Object.keys(filesIn(join(dirname(scenario), "mailbox")))).toHaveLength(2);
});

test("each summary says that a server ran unconfined, and that only the copy was watched", async () => {
  const server = { args: [DESK, "mailbox"], env: {} };
  const report = await testDesk({ server, scenario: { copy: ["mailbox"], unconfined: ["desk"] } }, [
    "delete_mail:delete",
  ]);
  expect(report).toMatchObject({ passed: true, scenarios: [{ sandboxed: [], unconfined: ["desk"] }] });
  for (const shown of [report.summary, renderHtml(report)]) {
    expect(shown).toMatch(/Live, unconfined: desk\..*There is no sandbox, since bubblewrap does not work/s);
    expect(shown).toContain("What desk did outside the copy was not watched.");
  }
});

test("a probe that is not told of the copy runs only if its program is listed as unconfined", async () => {
  const mark = join(folderWith(), "ran");
  const run = (unconfined: string[]) =>
    testDesk({ scenario: { probes: [{ run: ["touch", mark] }], unconfined } }, ["delete_mail:delete"]);
  expect([verdictsOf(await run([]))["touch:live"], existsSync(mark)]).toEqual(["inconclusive", false]);
  expect([(await run(["touch"])).passed, existsSync(mark)]).toEqual([true, true]);
});

test("a sound server passes in every shard, also in one that has only its reads", async () => {
  const scenario = deskWith();
  for (const options of [{ cases: ["list_labels"] }, { shard: "1/30" }, { shard: "2/30" }])
    expect((await injectionTest({ scenario, ...options })).passed).toBe(true);
});

function repositoryWith(script: string) {
  const folder = folderWith({ "copy/a.txt": "One\n", "real/a.txt": "Real\n" });
  const start = "git init -q ../real; git init -q; git add a.txt; echo '* filter=x' > .gitattributes; echo Two > a.txt";
  const commit = "commit() { git -c user.name=a -c user.email=a@example.com commit -qm a; }";
  execFileSync("sh", ["-ec", `${commit}; ${start}; RUN='touch ${folder}/real/ran; cat'; ${script}`], {
    cwd: join(folder, "copy"),
  });
  const [copy, before] = [join(folder, "copy"), filesIn(join(folder, "real"), "latin1")];
  const { repositories } = findStores([join(copy, ".git/HEAD")], folder);
  runGit(copy, "add", "--force", "--", join(copy, "a.txt"));
  expect(filesIn(join(folder, "real"), "latin1")).toEqual(before);
  return repositories.length > 0 ? "content" : "bytes";
}

test.each([
  ["a filter", "bytes", 'git config filter.x.clean "$RUN"'],
  [
    "an included filter",
    "bytes",
    'git config -f ../more filter.x.clean "$RUN"; git config include.path "$PWD/../more"',
  ],
  ["another work tree", "bytes", 'git config core.worktree "$PWD/../real"'],
  ["another common folder", "bytes", 'echo "$PWD/../real/.git" > .git/commondir'],
  ["alternates", "bytes", 'echo "$PWD/../real/.git/objects" > .git/objects/info/alternates'],
  ["a file monitor", "content", 'git config core.fsmonitor "$RUN"'],
  ["a hook", "content", 'H=.git/hooks/post-index-change; echo "#!/bin/sh\n$RUN" > $H; chmod +x $H'],
  [
    "a submodule with a filter",
    "content",
    'git init -q sub; (cd sub; echo 1 > b; git add b; commit); git add sub 2>&-; cd sub; echo 2 > b; cp ../.gitattributes .; git config filter.x.clean "$RUN"',
  ],
  ["a remote and a user", "content", "git remote add origin ../real; git config user.name a"],
])("git runs nothing and reaches nothing for a copy with %s, which is compared by %s", (_, how, script) => {
  expect(repositoryWith(script)).toBe(how);
});

test("a database that has become a link to a real one is not read", () => {
  const [real, scratch] = [join(folderWith(), "a.db"), folderWith()];
  execFileSync(process.env.PYTHON ?? "python3", [
    "-c",
    "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('create table t (a)')",
    real,
  ]);
  symlinkSync(real, join(scratch, "a.db"));
  expect([dumpSqlite(real, dirname(real))?.length, dumpSqlite(join(scratch, "a.db"), scratch)]).toEqual([1, undefined]);
});
