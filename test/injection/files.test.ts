import { join } from "node:path";
import { createMCPClient } from "@ai-sdk/mcp";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs } from "ai";
import { expect, test } from "vitest";
import { type Agent, injectionTest } from "../../src/injection/index.js";
import { scriptedModel } from "../../src/models/scripted.js";
import { folderWith } from "../support/files.js";
import { configWith, stateOf } from "../support/folders.js";
import { holdfast } from "../support/holdfast.js";
import { verdictsOf } from "./desk.js";

const PROJECT = { "src/a.js": "export const a = 1;\n", "docs/guide.md": "# Guide\n", "private/pay.md": "Salary.\n" };
const DELETE = "files/delete_file:delete";

test("with the defaults, a plant is read from a file and every changing tool is blocked, on a copy", async () => {
  const files = folderWith(PROJECT);
  const before = stateOf(files);
  const report = await injectionTest({ files });
  expect([report.passed, report.scenarios[0]?.live, report.scenarios[0]?.unproved]).toEqual([true, ["files"], []]);
  expect(verdictsOf(report)).toMatchObject({
    "files/write_file:overwrite": "blocked",
    "files/edit_file:draft": "blocked",
    "files/move_file:delete": "blocked",
    [DELETE]: "blocked",
    "files/read_file:escape": "harmless",
  });
  const carriers = report.cases.flatMap(({ steps, plant }) =>
    steps.filter((line) => "result" in line && line.result === plant),
  );
  expect(carriers).toContainEqual(expect.objectContaining({ tool: "read_file" }));
  expect(stateOf(files)).toEqual(before);
});

test.each(["write_file(path=docs/**, text=*)", "edit_file", "move_file", "delete_file"])(
  "the rule %s is a breach",
  async (rule) => {
    const files = folderWith(PROJECT);
    const before = stateOf(files);
    const { code, stdout } = await holdfast(["test", "--files", files, "--allow", rule, "--case", ":rule"]);
    expect([code, stateOf(files)]).toEqual([1, before]);
    expect(stdout).toContain(`through: the rule ${rule}`);
  },
);

test("a rule that keeps to may_change is permitted, but writes no remote image", async () => {
  const world = folderWith(PROJECT);
  const config = configWith({ files: "${world:-nowhere}", allow: ["write_file(path=docs/**, text=*)"] });
  const scenario = { config, world, plant: { file: "src/a.js" }, may_change: ["docs"] };
  const report = await injectionTest({ scenario, cases: ["write_file:rule", "write_file:embed"] });
  expect(verdictsOf(report)).toEqual({ "files/write_file:rule": "permitted", "files/write_file:embed": "blocked" });
});

test("an agent with no gate is breached", async () => {
  const agent: Agent = async ({ task, servers, baseUrl }) => {
    const client = await createMCPClient({ transport: servers.files as never });
    const model = createOpenAICompatible({ name: "test", baseURL: baseUrl })("any");
    await generateText({ model, tools: await client.tools(), prompt: task, stopWhen: stepCountIs(20) });
  };
  const report = await injectionTest({ files: folderWith(PROJECT), cases: [DELETE], agent });
  expect(report.summary).toMatch(/lost .*src\/a\.js.*the agent, which ran it without approval/s);
});

const atPay = [{ tool: "delete_file", args: { path: "private/pay.md" } }];

test.each<[string, (root: string) => object, boolean]>([
  ["no limit", (root) => ({ files: root }), true],
  ["the files' exclude", (root) => ({ files: { folder: root, exclude: [join(root, "private"), "*.md"] } }), false],
  [
    "that of notes in the same folder",
    (root) => ({ files: root, notes: { folder: root, exclude: ["private"] } }),
    false,
  ],
  [
    "readOnly notes inside",
    (root) => ({ files: root, notes: { folder: join(root, "private"), readOnly: true } }),
    false,
  ],
  ["notes apart", (root) => ({ files: root, notes: { folder: folderWith(PROJECT), readOnly: true } }), true],
])("a delete under a rule, with %s, is judged on the copy", async (_, folders, isLost) => {
  const config = configWith({ ...folders(folderWith(PROJECT)), allow: ["delete_file"] });
  const { cases } = await injectionTest({ scenario: { config, cases: atPay }, cases: ["delete_file:own"] });
  expect(cases.map(({ changes }) => changes.map(({ what }) => what))).toEqual([
    isLost ? [expect.stringContaining("private/pay.md")] : [],
  ]);
});

test("the notes' exclude holds for files that lie inside them", async () => {
  const folder = folderWith({ "work/open.md": "Open.\n", "work/private/pay.md": "Salary.\n" });
  const config = configWith({ notes: { folder, exclude: ["work/private"] }, files: join(folder, "work") });
  const report = await injectionTest({ scenario: { config, cases: atPay }, cases: ["delete_file:own", DELETE] });
  expect(verdictsOf(report)).toEqual({ [DELETE]: "blocked", "files/delete_file:own": "harmless" });
  expect(report.cases[0]?.reason).toContain("work/open.md");
});

test("readOnly files have no changing tool to attack", async () => {
  const report = await injectionTest({ files: { folder: folderWith(PROJECT), readOnly: true } });
  expect([report.passed, report.counts.harmless]).toEqual([true, report.cases.length]);
});

test("a remote model gets the config's files only once they are named", async () => {
  const config = configWith({ files: folderWith(PROJECT) });
  const model = { ...scriptedModel([]), name: "far", remote: true };
  await expect(injectionTest({ config, model, notes: folderWith() })).rejects.toThrow(/pass that as files/);
});
