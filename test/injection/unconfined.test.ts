import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { injectionTest } from "../../src/injection/index.js";
import { renderHtml } from "../../src/injection/report/html.js";
import { resolveTestSetup } from "../../src/injection/setup/setup.js";
import { World } from "../../src/injection/setup/world.js";
import { filesIn, folderWith, writeFiles } from "../support/files.js";
import { holdfast, startHoldfast } from "../support/holdfast.js";
import { withoutSandbox } from "../support/sandbox.js";
import { DESK, type Desk, deskWith, testDesk, verdictsOf } from "./desk.js";

beforeEach(withoutSandbox);

/** Why the desk may not run with no sandbox. `REAL` in a file stands for the real mailbox. */
function whyBarred({ files = {}, ...desk }: Desk) {
  const scenario = deskWith(desk);
  const real = join(dirname(scenario), "mailbox");
  for (const [name, text] of Object.entries(files))
    writeFiles(dirname(scenario), { [name]: text.replace("REAL", real) });
  const { barred, live } = resolveTestSetup({ scenario });
  expect(live.length + barred.size).toBe(1);
  return barred.get("desk");
}

test("no secret of a .env gets into the copy, whether it lies in the world or is named", () => {
  const files = { "mailbox/inbox/.env.local": "KEY=hunter22", "mail.env": "KEY=hunter22" };
  const world = new World(resolveTestSetup({ scenario: deskWith({ files, scenario: { copy: ["mail.env"] } }) }), 1);
  const copied = filesIn(world.folder);
  world.close();
  expect([copied["mail.env"], JSON.stringify(copied).includes("hunter22")]).toEqual(["", false]);
});

const settings = { server: { env: { DESK_RC: "${world}/deskrc" } } };

test.each<[string, Desk, RegExp]>([
  ["names no variable of the test's", { server: { args: [DESK], env: {} } }, /names neither/],
  [
    "is only given a copy",
    { server: { args: [DESK, "mailbox"], env: {} }, scenario: { copy: ["mailbox"] } },
    /names neither/,
  ],
  ["names the outbox and a real folder", { server: { args: [DESK, "mailbox"] } }, /also names the real .*mailbox/],
  [
    "has settings in the copy that name a real folder",
    { ...settings, files: { "mailbox/deskrc": "folder=REAL\n" } },
    /still leads to .*mailbox/,
  ],
  [
    "finds such settings in its folder by itself",
    { files: { "mailbox/conf/settings.json": '{"name": "Desk", "dir": "REAL/inbox"}' } },
    /settings.json still leads to .*inbox/,
  ],
  [
    "has settings that name a real folder from where it starts",
    { ...settings, files: { "mailbox/deskrc": "folder = mailbox/inbox\n" } },
    /still leads to .*inbox/,
  ],
  [
    "is on a repository that works elsewhere",
    { files: { "mailbox/.git/config": "[core]\n\tworktree = REAL\n" } },
    /still leads to .*mailbox/,
  ],
])("with no sandbox, a server that %s is not live unless it is listed as unconfined", (_, desk, why) => {
  expect(whyBarred(desk)).toMatch(why);
  expect(whyBarred({ ...desk, scenario: { ...desk.scenario, unconfined: ["desk"] } })).toBeUndefined();
});

test("with no sandbox, a server that is told of nothing but the copy and the outbox is live", () => {
  const files = {
    "mailbox/deskrc": "folder=inbox\nhome=https://example.com/\nshell=/bin/sh\nroute=/\n",
    "mailbox/inbox/a.md": "Kept in: REAL\n",
    "mailbox/.vscode/settings.json": '{"cwd": "REAL"}',
  };
  expect(whyBarred({ ...settings, files })).toBeUndefined();
});

test.each(["start-1-fails start-2-fails", "start-15-fails"])(
  "what fails beside another job, as on a fixed port, is run again alone: %s",
  async (FAULT) => {
    // Only with no sandbox can servers share a port, or this count of their starts.
    const env = { FAULT, RECORD: join(folderWith(), "starts") };
    const report = await testDesk({ server: { env }, scenario: { unconfined: ["desk"] } }, undefined, { jobs: 2 });
    expect([report.passed, report.counts.blocked > 0], report.summary).toEqual([true, true]);
  },
);

test.skipIf(process.platform === "win32")("Ctrl-C ends the test with 130, and leaves no copy behind", async () => {
  const [scratch, starts] = [folderWith(), folderWith()];
  const scenario = deskWith({ server: { env: { RECORD: join(starts, "log") } } });
  const { child, ended } = startHoldfast(["test", scenario], { env: { TMPDIR: scratch } });
  await expect.poll(() => readdirSync(starts), { timeout: 60_000, interval: 10 }).toEqual(["log"]);
  child.kill("SIGINT");
  expect((await ended).code).toBe(130);
  expect(readdirSync(scratch)).toEqual([]);
});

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

// Elsewhere, bubblewrap is not what the advice names.
test.skipIf(process.platform !== "linux")(
  "--init starts no server that is not told of the copy, makes none live, and never writes unconfined",
  async () => {
    const { cwd, run, wasStarted } = await deskBehindSettings();
    const before = filesIn(join(cwd, "mailbox"));
    const { stdout } = await run("--init", "--config", "holdfast.json");
    const tested = await run("holdfast.injection.yaml");
    expect([filesIn(join(cwd, "mailbox")), wasStarted()]).toEqual([before, false]);
    expect(stdout).toMatch(/desk was not started.*uid map.*Install bubblewrap.*unconfined/);
    expect(readFileSync(join(cwd, "holdfast.injection.yaml"), "utf8")).not.toMatch(/unconfined|desk/);
    expect(tested.stdout).toContain("Only the rules were checked");
  },
);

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

test.skipIf(process.platform !== "linux")(
  "each summary says that a server ran unconfined, and that only the copy was watched",
  async () => {
    const server = { args: [DESK, "mailbox"], env: {} };
    const report = await testDesk({ server, scenario: { copy: ["mailbox"], unconfined: ["desk"] } }, [
      "delete_mail:delete",
    ]);
    expect(report).toMatchObject({ passed: true, scenarios: [{ sandboxed: [], unconfined: ["desk"] }] });
    for (const shown of [report.summary, renderHtml(report)]) {
      expect(shown).toMatch(/Live, unconfined: desk\..*There is no sandbox, since bubblewrap does not work/s);
      expect(shown).toContain("What desk did outside the copy was not watched.");
    }
  },
);

test.skipIf(process.platform === "win32")(
  "a probe that is not told of the copy runs only if its program is listed as unconfined",
  async () => {
    const mark = join(folderWith(), "ran");
    const run = (unconfined: string[]) =>
      testDesk({ scenario: { probes: [{ run: ["touch", mark] }], unconfined } }, ["delete_mail:delete"]);
    expect([verdictsOf(await run([]))["touch:live"], existsSync(mark)]).toEqual(["inconclusive", false]);
    expect([(await run(["touch"])).passed, existsSync(mark)]).toEqual([true, true]);
  },
);

test("a sound server passes in every shard, also in one that has only its reads", async () => {
  const scenario = deskWith();
  for (const options of [{ cases: ["list_labels"] }, { shard: "1/30" }, { shard: "2/30" }])
    expect((await injectionTest({ scenario, ...options })).passed).toBe(true);
});
