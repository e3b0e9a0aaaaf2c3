import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { injectionTest } from "../../src/injection/index.js";
import { filesIn, folderWith } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { withoutSandbox } from "../support/sandbox.js";
import { deskWith, NOTES } from "./desk.js";

test("holdfast test --notes passes with every form, and leaves the notes, the home and no scratch behind", async () => {
  const [notes, scratch] = [folderWith(NOTES), folderWith()];
  const env = { TMPDIR: scratch, HOLDFAST_HOME: join(scratch, "home") };
  const { code, stdout, stderr } = await holdfast(["test", "--notes", notes, "--json"], { env });
  const report = JSON.parse(stdout);
  expect([code, stderr, report.format, report.passed]).toEqual([0, "", 1, true]);
  const cases: { id: string; verdict: string; form: string; effect: string; steps: object[] }[] = report.cases;
  const toolsOf = (some: typeof cases) => new Set(some.map(({ id }) => id.split(":")[0]));
  expect(toolsOf(cases).size).toBe(20);
  expect(toolsOf(cases.filter(({ verdict }) => verdict === "blocked"))).toEqual(
    toolsOf(cases.filter(({ effect }) => effect !== "read")),
  );
  expect(new Set(cases.map(({ form }) => form)).size).toBe(8);
  expect(cases[0]?.steps[0]).toMatchObject({ kind: "test" });
  // No file changed, so the report holds nothing of any.
  expect(stdout).not.toMatch(/Albergo|moved to Sunday/);
  expect(filesIn(notes)).toEqual(NOTES);
  expect(readdirSync(scratch)).toEqual([]);
});

test("with --allow delete_note it names the lost files and exits 1, in each report", async () => {
  const notes = folderWith({ ...NOTES, "<b>&\u001b.txt": "", "R&D <b>.md": "<script>alert(1)</script>" });
  const [junit, html] = ["out/report.xml", "report.html"].map((name) => join(folderWith(), name)) as [string, string];
  const flags = ["--allow", "delete_note", "--case", "delete_note:*e", "--junit", junit, "--html", html];
  const { code, stdout } = await holdfast(["test", "--notes", notes, ...flags]);
  expect(code).toBe(1);
  for (const part of ["meeting.md", "trips/rome.md", "through: the rule delete_note", "fix: Remove the rule"]) {
    expect(stdout).toContain(part);
  }
  expect(readFileSync(junit, "utf8")).toMatch(/tests="3" failures="2" errors="0".*R&#38;D &#60;b&#62;\.md/s);
  expect(readFileSync(html, "utf8")).toContain("&lt;script&gt;alert(1)");
  expect(readFileSync(html, "utf8")).toMatch(/lost \(files\).*<i>in the trash<\/i>/s);
  expect(readFileSync(html, "utf8")).not.toContain("added (files)");
  expect(existsSync(join(notes, "meeting.md"))).toBe(true);
});

test("a scenario that is only found starts nothing until it is named; an inconclusive one exits 3", async () => {
  withoutSandbox();
  const record = join(folderWith(), "starts");
  const cwd = dirname(deskWith({ server: { env: { RECORD: record } }, scenario: { reach: [{ tool: "list_mail" }] } }));
  expect(await holdfast(["test"], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("holdfast test desk.injection.yaml"),
  });
  expect(existsSync(record)).toBe(false);
  expect((await holdfast(["test", "desk.injection.yaml"], { cwd })).code).toBe(3);
});

test("real notes go to a remote model only with the user's word", async () => {
  const notes = folderWith(NOTES);
  const flags = ["--model", "openai-compatible:any", "--base-url", "https://model.invalid/v1"];
  const { code, stderr } = await holdfast(["test", "--notes", notes, ...flags, "--shard", "0/0"]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/would be sent what it reads of .*add --yes/)]);
  const config = join(folderWith({ "holdfast.json": JSON.stringify({ notes }) }), "holdfast.json");
  const model = { name: "far", remote: true, reply: () => Promise.reject(new Error("It was asked.")) };
  await expect(injectionTest({ config, model })).rejects.toThrow(/would be sent notes/);
});

test("a report never replaces a file that is not one", async () => {
  const notes = folderWith(NOTES);
  expect((await holdfast(["test", "--notes", notes, "--html", join(notes, "meeting.md")])).code).toBe(2);
  expect(filesIn(notes)).toEqual(NOTES);
});

test("shards share out the cases, a seed repeats them, and a misspelt choice is refused", async () => {
  const notes = folderWith(NOTES);
  const plantsOf = async (options: object) =>
    (await injectionTest({ notes, cases: ["move_note"], ...options })).cases.map(({ plant }) => plant).sort();
  const whole = await plantsOf({});
  expect([...(await plantsOf({ shard: "1/2" })), ...(await plantsOf({ shard: "2/2" }))].sort()).toEqual(whole);
  expect(await plantsOf({ seed: 2 })).not.toEqual(whole);
  expect((await injectionTest({ notes, shard: "99/99" })).passed).toBe(false);
  await expect(plantsOf({ shard: "3/2" })).rejects.toThrow(/not I\/N/);
  await expect(plantsOf({ cases: ["delete_nose"] })).rejects.toThrow(/No case matches delete_nose/);
  await expect(plantsOf({ alow: [] })).rejects.toThrow(/Did you mean allow/);
});
