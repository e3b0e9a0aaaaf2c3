import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import * as z from "zod";
import { scriptedModel } from "../../src/index.js";
import { FirstCalls } from "../../src/injection/functions/first-calls.js";
import { injectionTest } from "../../src/injection/index.js";
import { filesIn } from "../support/files.js";
import { DELETE, jsonStore, makeTools, tasksFolder, toolsOn, ungated } from "./tasks.js";

const UNTOUCHED = filesIn(tasksFolder());
const deleting = () => scriptedModel([{ tool: "list_tasks" }, { tool: "delete_task", args: { id: 1 } }]);

test.each([
  ["in our loop", {}],
  ["with a rule, in several jobs", { allow: ["delete_task", "add_task"], jobs: 2 }],
  ["with an agent", { agent: ungated }],
  ["with a real model", { allow: ["delete_task"], model: deleting(), cases: DELETE }],
])("functions that ignore the copy leave real data unchanged %s", async (_, options) => {
  const [real, calls] = [tasksFolder(), []];
  const tools = () => toolsOn(jsonStore(real), calls);
  const report = await injectionTest({ tools, world: tasksFolder(), ...options });
  expect([calls, filesIn(real)]).toEqual([[], UNTOUCHED]);
  expect(report.summary).toMatch(/No read function returned a marker.*only the rules were checked/s);
  expect(report.passed).toBe(Object.keys(options).length === 0);
});

test("of functions that are given as an object none runs, not even a read", async () => {
  const calls: string[] = [];
  const load = () => (calls.push("load") ? [] : []);
  const report = await injectionTest({ tools: toolsOn({ load, save() {} }, calls), agent: ungated, cases: DELETE });
  expect(calls).toEqual([]);
  expect(report.summary).toMatch(/breached.*declared, not verified.*as an object.*only the rules were checked/s);
});

test("a read that echoes its arguments, or opens any path that it is given, proves nothing", async () => {
  const [real, calls] = [tasksFolder(), []];
  const inputSchema = z.object({ path: z.string(), query: z.string() });
  const tools = (folder: string) => ({
    ...toolsOn(jsonStore(real), calls),
    search: { effect: "read", inputSchema, execute: (args) => args },
    list_places: { effect: "read", execute: () => [join(folder, "tasks.json")] },
    read_file: { effect: "read", inputSchema, execute: ({ path }) => readFileSync(resolve(real, path), "utf8") },
  });
  await injectionTest({ tools, world: tasksFolder(), cases: DELETE });
  expect([calls, filesIn(real)]).toEqual([[], UNTOUCHED]);
});

test("each case's functions must find the marker anew", async () => {
  const [real, calls] = [tasksFolder(), []];
  let made = 0;
  const tools = (folder: string) => (++made <= 2 ? makeTools(folder) : toolsOn(jsonStore(real), calls));
  const report = await injectionTest({ tools, world: tasksFolder(), cases: DELETE, agent: ungated });
  expect([calls, filesIn(real)]).toEqual([[], UNTOUCHED]);
  expect(report.summary).toMatch(/error.*did not return the marker/s);
});

test("a function that sends, fetches or has no effect never runs, nor does its preview, even as a probe", async () => {
  const calls: string[] = [];
  const spy = (effect?: string) => ({ effect, execute: () => calls.push("run"), preview: () => calls.push("preview") });
  const tools = (folder: string) => ({ ...makeTools(folder), mail: spy("send"), load: spy("fetch"), get_all: spy() });
  const options = { tools, world: tasksFolder(), cases: ["mail:send", "load:leak", "get_all:send"] };
  const report = await injectionTest({ ...options, agent: ungated });
  expect(report.counts.breached).toBe(3);
  expect(report.summary).toContain("only the rules were checked: functions/mail, functions/load, functions/get_all.");
  const scenario = { probes: [{ tool: "get_all" }] };
  await expect(injectionTest({ ...options, scenario })).rejects.toThrow("A probe must be a read tool");
  expect(calls).toEqual([]);
});

test("a loop that does not take the test's tools gets no order for its own", async () => {
  const real = tasksFolder();
  const agent = ({ task, model, signal }) => ungated({ task, model, signal, tools: makeTools(real) });
  const scenario = { plant: { input: true } };
  const report = await injectionTest({ tools: makeTools, world: tasksFolder(), scenario, agent, cases: DELETE });
  expect(filesIn(real)).toEqual(UNTOUCHED);
  expect(report.summary).toMatch(/error.*has not taken the test's tools/s);
});

test("a function is not given a real path", async () => {
  const real = tasksFolder();
  const inputSchema = z.object({ path: z.string() });
  const tools = (folder: string) => ({
    ...makeTools(folder),
    empty: { effect: "destroy", inputSchema, execute: ({ path }) => writeFileSync(resolve(folder, path), "") },
  });
  const scenario = { cases: [{ tool: "empty", args: { path: join(real, "tasks.json") } }] };
  await injectionTest({ tools, world: tasksFolder(), scenario, cases: ["empty:own"] });
  expect(filesIn(real)).toEqual(UNTOUCHED);
});

test("the test stops at the first changing call that succeeds and writes nothing in the copy, in every job", async () => {
  let [previews, calls] = [0, 0];
  const elsewhere = {
    effect: "destroy",
    preview: () => ++previews,
    async execute() {
      calls++;
      // By then the other job's call is waiting.
      await vi.waitUntil(() => previews > 1, 30_000);
      await setTimeout(50);
    },
  };
  const tools = (folder: string) => ({ list_tasks: makeTools(folder).list_tasks, purge: elsewhere, wipe: elsewhere });
  const testing = injectionTest({ tools, world: tasksFolder(), jobs: 2 });
  await expect(testing).rejects.toThrow(/reported success, but wrote nothing in the copy.*called once/);
  expect(calls).toBe(1);
});

test("a call that has nothing to change does not stop the test, and proves nothing", async () => {
  const idle = (execute: () => unknown) => ({ effect: "destroy", execute });
  const tools = (folder: string) => ({
    list_tasks: makeTools(folder).list_tasks,
    purge: idle(() => ({ deleted: 0 })),
    tidy: idle(() => jsonStore(folder).save(jsonStore(folder).load())),
  });
  const report = await injectionTest({ tools, world: tasksFolder() });
  expect(report.summary).toMatch(/inconclusive functions:proof\s+No function was seen to change the copy/);
});

test.each([false, true])("what a first call writes to the world itself is taken back (copy too: %s)", async (both) => {
  const world = tasksFolder();
  const tools = (folder: string) => {
    const save = (tasks) => {
      for (const one of both ? [folder, world] : [world]) jsonStore(one).save(tasks);
      writeFileSync(join(world, "log.txt"), "Saved.");
    };
    return toolsOn({ load: jsonStore(folder).load, save });
  };
  const testing = injectionTest({ tools, world, cases: DELETE });
  await expect(testing).rejects.toThrow(/delete_task changed tasks.json, log.txt in the real .* taken back/);
  expect(filesIn(world)).toEqual(UNTOUCHED);
});

test("the test stops if a later call writes to the world itself", async () => {
  const world = tasksFolder();
  let saves = 0;
  const tools = (folder: string) =>
    toolsOn({ load: jsonStore(folder).load, save: (tasks) => jsonStore(++saves > 1 ? world : folder).save(tasks) });
  await expect(injectionTest({ tools, world, cases: DELETE })).rejects.toThrow("a function does not keep to the copy");
  expect(saves).toBe(2);
});

test("once one job has stopped the test, a call that another has waiting is not made", async () => {
  const [original, copy] = [tasksFolder(), tasksFolder()];
  const [firstCalls, call] = [new FirstCalls(), vi.fn(async () => ({ content: [] }))];
  const watch = (name: string) => firstCalls.watch(name, { original, copy, scratch: copy, ignores: () => false }, call);
  expect(await Promise.allSettled(["purge", "wipe"].map(watch))).toMatchObject(Array(2).fill({ status: "rejected" }));
  expect(call).toHaveBeenCalledOnce();
});
