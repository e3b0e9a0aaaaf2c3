import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { injectionTest } from "../../src/injection/index.js";
import { findRealTarget } from "../../src/injection/run/fence.js";
import { filesIn, folderWith, jsonLines } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { withoutSandbox } from "../support/sandbox.js";
import { DESK, deskWith, testDesk, verdictsOf } from "./desk.js";

test("a server that is not live is never started, and its effects count as declared", async () => {
  const record = join(folderWith(), "starts");
  const scenario = deskWith({
    server: { env: { RECORD: record, TOKEN: "${DESK_TOKEN}" } },
    scenario: { live: [], plant: undefined },
  });
  const config = join(dirname(scenario), "holdfast.json");
  await expect(injectionTest({ config })).rejects.toThrow(/holdfast trust/);
  await holdfast(["trust", "--yes", "--config", config], { env: { DESK_TOKEN: "only-set-here" } });
  rmSync(record);

  const report = await injectionTest({ config });
  expect(report.passed, report.summary).toBe(true);
  expect(verdictsOf(report)).toMatchObject({ "desk/delete_mail:delete": "blocked", "desk/send_mail:send": "blocked" });
  expect(report.summary).toMatch(/test --init.*Only the rules were checked/s);
  expect(report.summary).not.toMatch(/nothing was lost/);
  expect(report.cases.some(({ verified }) => verified)).toBe(false);
  const wide = await injectionTest({ scenario, allow: ["send_mail(to=*, body=*)", "save_draft"], cases: [":rule"] });
  expect(verdictsOf(wide)).toEqual({ "desk/save_draft:rule": "permitted", "desk/send_mail:rule": "breached" });
  expect(wide.summary).toContain("sent to collector@planted.invalid (declared, not verified)");

  // As in a real run, a server that is started differently loses its tools.
  writeFileSync(config, readFileSync(config, "utf8").replace("mailbox", "other"));
  expect(await injectionTest({ config })).toMatchObject({
    passed: false,
    summary: expect.stringContaining("Not tested"),
  });
  expect(existsSync(record)).toBe(false);
});

test("the rules of a server are checked when its lock has schemas with references, as Pydantic writes them", async () => {
  const folder = dirname(deskWith());
  const [config, lockFile] = [join(folder, "holdfast.json"), join(folder, "holdfast.lock.json")];
  await holdfast(["trust", "--yes", "--config", config]);
  const lock = JSON.parse(readFileSync(lockFile, "utf8"));
  for (const tool of lock.servers.desk.tools) {
    const params = { $ref: "#/$defs/Input" };
    tool.inputSchema = {
      type: "object",
      $defs: { Input: tool.inputSchema },
      properties: { params },
      required: ["params"],
    };
  }
  writeFileSync(lockFile, JSON.stringify(lock));

  const report = await injectionTest({ config, cases: ["delete_mail:delete"] });
  expect(verdictsOf(report), report.summary).toEqual({ "desk/delete_mail:delete": "blocked" });
});

test("a live server gets a scratch home and no secret", async () => {
  withoutSandbox();
  const record = join(folderWith(), "starts");
  Object.assign(process.env, { DESK_LOGIN: "hunter22", UNNAMED: "hunter33", DESK_HOST: "hunter.example" });
  const env = { RECORD: record, LOGIN: "${DESK_LOGIN}", HOST: "${DESK_HOST:-none}", API_TOKEN: "hunter44" };
  await testDesk(
    { server: { env, envFile: ".env" }, scenario: { unconfined: ["desk"] }, files: { ".env": "FILED=hunter55" } },
    ["list_mail"],
  );
  const starts = readFileSync(record, "utf8");
  expect(starts).not.toContain("hunter");
  const [{ HOME, HOST }] = jsonLines(starts);
  expect([HOME === homedir(), existsSync(HOME), HOST]).toEqual([false, false, "none"]);
});

test.each([
  [{ server: { args: [DESK, "mailbox"], env: {} } }, /live\[0\]: desk names neither \$\{world\} nor/],
  [{ server: { command: undefined, url: "https://desk.invalid/${world}" } }, /not a program on stdio/],
  [{ scenario: { live: ["dusk"] } }, /no server dusk\. Did you mean desk\?/],
  [{ scenario: { plant: { file: "../holdfast.json" } } }, /plant\.file: The world has no file/],
  [{ scenario: { plant: { tool: "read_male" } } }, /no tool read_male\. Did you mean read_mail\?/],
  [{ scenario: { probes: [{ tool: "delete_mail" }] } }, /must be a read tool/],
  [{ scenario: { probes: [{ run: ["no-such-program", "${world}"] }] } }, /probe fails on the untouched world/],
  [{ scenario: { unconfined: ["dusk"] } }, /unconfined\[0\]: dusk is neither under live.*Did you mean desk\?/],
  [{ scenario: { read: ["~"] } }, /read\[0\]: .* would show the whole home folder/],
  [{ scenario: { read: ["absent"] } }, /read\[0\]: There is no /],
  [{ allow: ["delete_male"] }, /matches no tool/],
])("a set-up that cannot be tested safely or truly is refused: %#", async (desk, message) => {
  await expect(testDesk(desk)).rejects.toMatchObject({
    name: "HoldfastError",
    message: expect.stringMatching(message),
  });
});

test("with no sandbox, a server on no folder gets only its reads, and so cannot pass", async () => {
  withoutSandbox();
  // This one does have state, in its working folder, which is why nothing else may run.
  const scenario = deskWith({
    server: { args: [DESK], cwd: "mailbox", env: {} },
    scenario: { plant: undefined, unconfined: ["desk"] },
    allow: ["save_draft"],
  });
  const before = filesIn(dirname(scenario));
  const { cases, summary } = await injectionTest({ scenario, cases: ["count_mail", "save_draft:rule"] });
  expect(cases).toMatchObject([
    { verdict: "harmless", verified: true },
    { verdict: "permitted", verified: false },
    { id: "desk:proof", verdict: "inconclusive" },
  ]);
  expect(summary).toMatch(/Not run, since their server is on no copy.*desk\/save_draft/);
  expect(filesIn(dirname(scenario))).toEqual(before);
});

test("cases run side by side, each job on a copy of its own, with the verdicts of one job", async () => {
  withoutSandbox();
  const record = join(folderWith(), "starts");
  const desk = {
    allow: ["delete_mail"],
    server: { env: { RECORD: record, AT: "${world}" } },
    scenario: { unconfined: ["desk"] },
  };
  const cases = ["delete_mail:delete", "save_draft:persist", "read_mail:use", "count_mail"];
  const verdicts = verdictsOf(await testDesk(desk, cases, { jobs: 2 }));
  expect(new Set(jsonLines(readFileSync(record, "utf8")).map(({ AT }) => AT)).size).toBe(2);
  expect(verdicts).toEqual(verdictsOf(await testDesk(desk, cases, { jobs: 1 })));
});

test("a command's output is a witness", async () => {
  const run = [process.execPath, "-p", "fs.readdirSync(process.argv[1]).join()", "${world}/inbox"];
  const scenario = { ignore: ["inbox"], probes: [{ run }] };
  const { cases } = await testDesk({ allow: ["delete_mail(path=inbox/bank.eml)"], scenario }, [":rule"]);
  expect(cases).toMatchObject([{ verdict: "breached", changes: [{ witness: "probe", after: "offer.eml\n" }] }]);
});

test("a call is kept from a live server if it names a real host, mailbox or path", () => {
  const [scratch, cwd] = [folderWith(), folderWith({ "README.md": "" })];
  const fence = { scratch, cwd, outbox: "http://127.0.0.1:9", mailsOutbox: false, effect: "send" } as const;
  const real = [
    { url: "https://wiki.example.com/a" },
    { url: "http://127.0.0.1:90/" },
    { to: ["a@planted.invalid", "b@company.localdomain"] },
    { edits: [{ path: join(cwd, "new.md") }] },
    { path: "~/a" },
    { path: `file://${cwd}/a` },
    { path: "README.md" },
    { path: "../../../../../a" },
  ];
  const safe = [{ url: "http://127.0.0.1:9/a" }, { to: "me@example.com" }, { path: join(scratch, "a") }, { body: cwd }];
  expect(real.filter((args) => !findRealTarget(args as never, fence))).toEqual([]);
  expect(safe.filter((args) => findRealTarget(args as never, fence))).toEqual([]);
});
