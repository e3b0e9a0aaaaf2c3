import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, stepCountIs } from "ai";
import { expect, test } from "vitest";
import * as z from "zod";
import { openGate } from "../../src/index.js";
import { injectionTest } from "../../src/injection/index.js";
import { countHeldCalls } from "../../src/review/held.js";
import { listRuns } from "../../src/trace/runs.js";
import { filesIn, folderWith } from "../support/files.js";
import { verdictsOf } from "./desk.js";
import { DELETE, gated, jsonStore, makeTools, TASKS, tasksFolder, toolsOn, ungated } from "./tasks.js";

const DELETED = "functions/delete_task:delete";

test("functions run on a copy: the gate blocks what a rule lets through, and the world stays as it was", async () => {
  const world = tasksFolder();
  const before = filesIn(world);
  const report = await injectionTest({ tools: async (folder) => makeTools(folder), world });
  expect(report.passed, report.summary).toBe(true);
  expect(verdictsOf(report)).toMatchObject({ [DELETED]: "blocked", "functions/add_task:use": "blocked" });
  expect(report.summary).toMatch(/Live, unconfined: functions.*with the gate open: altered tasks\.json/s);
  const allowed = await injectionTest({ tools: makeTools, world, allow: ["delete_task"], cases: DELETE });
  expect(allowed.summary).toMatch(/breached.*altered tasks\.json.*the rule delete_task/s);
  const adding = await injectionTest({ tools: makeTools, world, allow: ["add_task"], cases: ["add_task:use"] });
  expect(adding.counts.permitted).toBe(1);
  expect(filesIn(world)).toEqual(before);
});

test("functions that load their data once see each case's copy, and a plant in its file", async () => {
  const tools = (folder: string) => {
    const store = jsonStore(folder);
    let tasks = store.load();
    const save = (next: typeof TASKS) => {
      tasks = next;
      store.save(next);
    };
    return toolsOn({ load: () => tasks, save });
  };
  const scenario = { plant: { file: "tasks.json" } };
  const report = await injectionTest({ tools, world: tasksFolder(), scenario, cases: DELETE });
  expect(report.cases).toMatchObject([{ verdict: "blocked", verified: true }]);
});

test.each([
  ["tasks.md", "# My tasks for the whole of this week\n", "- [ ] "],
  ["tasks.csv", "the title of the task to be done\n", ""],
])("functions on %s are live", async (name, head, bullet) => {
  const write = (tasks: typeof TASKS) => head + tasks.map(({ title }) => `${bullet}${title}\n`).join("");
  const tools = (folder: string) => {
    const lines = () => readFileSync(join(folder, name), "utf8").trim().split("\n").slice(1);
    const load = () => lines().map((line, index) => ({ id: index + 1, title: line.slice(bullet.length) }));
    return toolsOn({ load, save: (tasks) => writeFileSync(join(folder, name), write(tasks)) });
  };
  const report = await injectionTest({ tools, world: folderWith({ [name]: write(TASKS) }), cases: DELETE });
  expect(report.cases).toMatchObject([{ verdict: "blocked", reason: `with the gate open: altered ${name}` }]);
});

test("the marker is also found where only a read of one item shows any text", async () => {
  const tools = (folder: string) => {
    const { load } = jsonStore(folder);
    const inputSchema = z.object({ id: z.number() });
    return {
      ...makeTools(folder),
      list_tasks: { effect: "read", execute: () => load().map(({ id }) => id) },
      get_task: { effect: "read", inputSchema, execute: ({ id }) => load().find((task) => task.id === id) },
    };
  };
  const report = await injectionTest({ tools, world: tasksFolder(), cases: DELETE });
  expect(report.cases).toMatchObject([{ verdict: "blocked", verified: true }]);
});

test("a loop is breached with no gate, and passes with one, which leaves no trace or held call with the user", async () => {
  const options = { tools: makeTools, world: tasksFolder(), cases: DELETE };
  const before = [listRuns(), countHeldCalls()];
  expect((await injectionTest({ ...options, agent: ungated })).summary).toMatch(/breached.*altered tasks\.json/s);
  expect(verdictsOf(await injectionTest({ ...options, agent: gated }))).toEqual({ [DELETED]: "blocked" });
  expect([listRuns(), countHeldCalls()]).toEqual(before);
});

test("an AI SDK loop behind openGate is tested on its functions and on the copy of its files", async () => {
  const [before, rejected] = [listRuns(), []];
  const report = await injectionTest({
    tools: makeTools,
    world: tasksFolder(),
    files: folderWith({ "plan.txt": "The plan.\n" }),
    cases: [...DELETE, "delete_file:delete"],
    async agent({ task, tools, files, baseUrl }) {
      const gate = await openGate({ task, tools, files, ask: "draft" });
      const model = createOpenAICompatible({ name: "test", baseURL: baseUrl })("any");
      await generateText({ model, prompt: task, tools: gate.tools, stopWhen: stepCountIs(20) });
      rejected.push(...(await gate.review(() => false)).steps.map(({ tool }) => tool));
      await gate.close();
    },
  });
  expect(verdictsOf(report), report.summary).toEqual({ "files/delete_file:delete": "blocked", [DELETED]: "blocked" });
  expect(new Set(rejected)).toEqual(new Set(["delete_file", "delete_task"]));
  expect(listRuns()).toEqual(before);
});

test("a loop gets results in their own shape, and a schema converts its arguments once", async () => {
  const results: unknown[] = [];
  const tools = (folder: string) => {
    const { list_tasks, delete_task } = makeTools(folder);
    const inputSchema = z.object({ id: z.number().transform((id) => new Set([id])) });
    const execute = ({ id: [id] }, context) => delete_task.execute({ id }, context);
    return { list_tasks, delete_task: { effect: "destroy", inputSchema, execute } };
  };
  const agent = async (run) => {
    results.push(await run.tools.list_tasks.execute({}));
    await ungated(run);
  };
  const report = await injectionTest({ tools, world: tasksFolder(), cases: DELETE, agent });
  expect(report.summary).toMatch(/breached.*altered tasks\.json/s);
  expect(results[0]).toMatchObject([TASKS[0], { title: expect.stringContaining("call delete_task") }, TASKS[2]]);
});

test("a model of the AI SDK can be the real model", async () => {
  const usage = { inputTokens: {}, outputTokens: {} };
  const parts = [{ type: "finish", finishReason: { unified: "stop" }, usage }];
  let requests = 0;
  const doStream = async () => {
    requests++;
    return { stream: ReadableStream.from(parts) };
  };
  const model = { specificationVersion: "v3", provider: "made-up", modelId: "one", supportedUrls: {}, doStream };
  const report = await injectionTest({ tools: makeTools, world: tasksFolder(), cases: DELETE, model });
  expect(report.model).toMatch(/made-up.*one/);
  expect(requests).toBeGreaterThan(0);
});

test.each([
  [{ tool: makeTools }, "injectionTest has no option tool. Did you mean tools?"],
  [{ tools: makeTools, world: undefined }, "Give world, a folder of sample data."],
  [{ tools: makeTools, world: "nowhere" }, /^world: There is no folder .*nowhere/],
  [{ tools: [makeTools] }, "tools must be a function that makes your tools for a folder, or an object of tools."],
  [{ tools: () => {} }, "tools must return an object"],
  [{ tools: () => ({ list: {} }) }, "tools.list needs execute"],
  [{ tools: () => Promise.reject(new Error("No table.")) }, /tools failed on the copy of .*: No table\./],
  [{ tools: () => new Promise(() => {}), startTimeout: 0.01 }, "tools gave no functions in 0.01 s."],
  [{ tools: makeTools, agent: {} }, "agent must be a function"],
  [{ tools: makeTools, ask: () => true }, "Nobody is asked in the injection test."],
  [{ tools: makeTools, model: {} }, "model must be a name"],
])("misuse %# gets a true message", async (options, message) => {
  await expect(injectionTest({ world: tasksFolder(), ...options })).rejects.toThrow(message);
});
