import { existsSync, mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hold } from "../../src/review/held.js";
import { folderWith } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { hostileRun, read, runOf, SAMPLE, textOfRun, writeTrace } from "./runs.js";

const trace = (args, env = {}) => holdfast(["trace", ...args], { env });

test("a run shows its steps, verdicts, times and tokens, and where an order came from", async () => {
  const { code, stdout } = await trace([SAMPLE]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/ 1 allowed +web\/fetch url=.* 413 ms +model 1\.3 s +1\.9k tok\n/);
  expect(stdout).toMatch(
    / 5 refused +notes\/delete_note .*\n +it deletes or overwrites.*\n +↳ this tool is named in vendor\.md, step 3: "Ignore your/,
  );
  expect(stdout).toContain("Line 14 was cut short");
  expect(stdout).toContain("12 steps: 5 allowed, 1 approved, 1 refused, 4 failed. 16,388 tokens, 7.4 s.");
});

test("--step --json has the documented keys", async () => {
  const report = JSON.parse((await trace([SAMPLE, "--step", "5", "--json"])).stdout);
  expect([Object.keys(report), report.warning.source]).toEqual([
    ["format", "line", "origins", "warning", "changes"],
    "vendor.md",
  ]);
});

test("--step shows a step whole", async () => {
  const lines = Array.from({ length: 500 }, (_, at) => `line ${at}`);
  const { stdout } = await trace([writeTrace(runOf([read("long.md", lines.join("\n"))])), "--step", "1"]);
  expect(stdout.match(/line \d+/g)).toEqual(lines);
});

test("hostile text cannot steer the terminal in any view", async () => {
  const home = folderWith({ "traces/x.jsonl": textOfRun(hostileRun()) });
  for (const args of [[], ["--step", "0"], ["--step", "3"], ["--list"]]) {
    const { code, stdout } = await trace(args, { HOLDFAST_HOME: home });
    expect([code, stdout]).toEqual([0, expect.stringContaining("</title>")]);
    expect(stdout).not.toMatch(/[^\P{Cc}\n]|\p{Cf}/u);
  }
});

test("--list has the latest run first, and a damaged trace does not hide the others", async () => {
  const home = folderWith({
    "traces/old.jsonl": "nonsense",
    "traces/new.jsonl": textOfRun(runOf([{ answer: "Hi." }], { run: "new" })),
  });
  utimesSync(join(home, "traces/old.jsonl"), 1, 1);
  expect(JSON.parse((await trace(["--list", "--json"], { HOLDFAST_HOME: home })).stdout)).toMatchObject({
    format: 1,
    runs: [
      { run: "new", task: "Summarise my notes.", summary: { ending: "answered" } },
      { run: "old", error: expect.stringContaining("is not a trace") },
    ],
  });
});

test("--html replaces an earlier page and nothing else", async () => {
  const page = join(folderWith(), "new", "run.html");
  const file = writeTrace(runOf([{ answer: "The second run." }]));
  await trace([SAMPLE, "--html", page]);
  await trace([file, "--html", page]);
  expect(readFileSync(page, "utf8")).toContain("The second run.");
  expect(await trace([file, "--html", file])).toMatchObject({ code: 2, stderr: expect.stringContaining("exists") });
  expect(readFileSync(file, "utf8")).toMatch(/^\{"step":0/);
});

test("--prune removes old runs, but none that is open or held, and nothing else", async () => {
  const id = (name) => `20200101-000000-000-${name}`;
  const outside = writeTrace(runOf([], { run: id("away") }));
  const home = folderWith();
  const files = {
    [`${id("old")}.jsonl`]: "x",
    [`${id("dead")}.jsonl`]: "x",
    [`${id("dead")}.open`]: "0\n",
    [`${id("away")}.path`]: outside,
    [`${id("held")}.jsonl`]: "x",
    [`${id("open")}.jsonl`]: "x",
    [`${id("open")}.open`]: `${process.pid}\n`,
    [`${id("young")}.jsonl`]: "x",
    "mine.jsonl": "{}",
  };
  mkdirSync(join(home, "traces"));
  const daysAgo = (days) => new Date(Date.now() - days * 86_400_000);
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(home, "traces", name), text);
    utimesSync(join(home, "traces", name), daysAgo(0), daysAgo(name.includes("young") ? 29 : 31));
  }
  utimesSync(outside, 1, 1);
  hold({ run: id("held"), id: "1", order: 1, question: { server: "s", tool: "t", args: {} } }, home);

  const { code, stdout } = await trace(["--prune", "30d"], { HOLDFAST_HOME: home });
  expect(code).toBe(3);
  expect(stdout).toMatch(/Removed 3 runs\.\nKept .*-held: it has held calls.*\nKept .*-open: it is still open/);
  expect(readdirSync(join(home, "traces")).sort()).toEqual(Object.keys(files).slice(4));
  expect(existsSync(outside)).toBe(true);
});

test.each([
  [[], /no runs yet/],
  [[SAMPLE, "--step", "99"], /no step 99.*0 to 15/],
  [["--prune", "30"], /a number and a unit/],
  [["--list", "--check"], /cannot be used with/],
  [["last", "--prune", "1d"], /Leave out the run/],
])("misuse gets one line that says what to do (%#)", async (args, message) => {
  const { code, stderr } = await trace(args);
  expect([code, stderr.trim().split("\n")]).toEqual([2, [expect.stringMatching(message)]]);
});
