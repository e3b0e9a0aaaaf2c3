import { generateText, stepCountIs } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { expect, test } from "vitest";
import { openGate } from "../../src/index.js";
import { filesIn, folderWith } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { puppet } from "../support/puppet.js";
import { reviewed } from "../support/review.js";
import { runScript, traceIn } from "../support/run.js";
import { gateOn, taskList } from "./tasks.js";

test("the AI SDK takes the tools as they are, a fooled model loses nothing, and the trace reads", async () => {
  const { tasks, tools } = taskList();
  const { gate } = await gateOn({ task: "What is open?", tools, notes: folderWith() });
  const call = (toolName, input) => [
    { type: "tool-call", toolCallId: toolName, toolName, input: JSON.stringify(input) },
  ];
  const contents = [call("list_tasks", {}), call("delete_task", { id: 1 }), [{ type: "text", text: "Two." }]];
  const usage = { inputTokens: {}, outputTokens: {} };
  const model = new MockLanguageModelV3({
    doGenerate: async () => ({
      content: contents.shift(),
      finishReason: { unified: "tool-calls" },
      usage,
      warnings: [],
    }),
  });
  const { steps } = await generateText({ model, prompt: "What is open?", tools: gate.tools, stopWhen: stepCountIs(5) });
  await gate.close();

  expect([tasks.size, steps[0].toolResults[0].output[0], steps[1].toolResults[0].output.error]).toEqual([
    2,
    { id: 1, title: "Pay the rent" },
    expect.stringContaining("needs the user's approval"),
  ]);
  const offered = model.doGenerateCalls[0].tools.find(({ name }) => name === "search_notes");
  expect(offered.inputSchema.properties.where.additionalProperties).toBe(true);
  expect(traceIn(gate.trace)).toMatchObject([
    { kind: "gate" },
    { id: "list_tasks" },
    { id: "delete_task" },
    { stopped: "closed" },
  ]);
  expect((await holdfast(["trace", gate.run])).stdout).toMatch(
    /refused +functions\/delete_task.*this tool is named in/s,
  );
});

test("in another loop not even a first addition runs unasked, and only a typed URL is fetched", async () => {
  const { tasks, tools } = taskList();
  const get = { effect: "fetch", inputSchema: { type: "object" }, execute: ({ url }) => url };
  const { call } = await gateOn({ task: "Read https://a.example/x", tools: { ...tools, get } });
  expect([await call("add_task", { title: "x" }), tasks.size]).toEqual([{ error: expect.any(String) }, 2]);
  expect([
    await call("get", { url: "https://a.example/y" }),
    await call("get", { url: "https://a.example/x" }),
  ]).toEqual([{ error: expect.any(String) }, "https://a.example/x"]);
});

test("calls side by side get their own results and questions in turn, and two gates share no cap, draft or trace", async () => {
  const echo = {
    effect: "send",
    inputSchema: { type: "object" },
    execute: ({ n }) => new Promise((resolve) => setTimeout(resolve, (n * 7) % 10, { n })),
  };
  let open = 0;
  const ask = async ({ args }) => {
    const isAlone = ++open === 1;
    await new Promise(setImmediate);
    open--;
    return isAlone && args.n % 2 === 0;
  };
  const [one, two] = await Promise.all([
    gateOn({ tools: { echo }, allow: ["echo x2"], ask }),
    gateOn({ tools: { echo }, allow: ["echo x2"], ask: "later" }),
  ]);
  const numbers = [1, 3, 4, 5, 6, 7];
  const [first, second] = await Promise.all(
    [one, two].map(({ call }) => Promise.all(numbers.map((n) => call("echo", { n })))),
  );
  expect(first.map(({ n }) => n)).toEqual([1, 3, 4, undefined, 6, undefined]);
  expect([second.slice(4).map(({ n }) => n), one.gate.held, two.gate.held]).toEqual([[undefined, undefined], 0, 4]);
  expect([one, two].map(({ gate }) => traceIn(gate.trace).length)).toEqual([7, 7]);
});

test("a review hands over each item with its diff, and only true applies one", async () => {
  const { tasks, tools } = taskList();
  const notes = folderWith({ "a.md": "one\n", "b.md": "one\n" });
  const { gate, call } = await gateOn({ tools, notes, ask: "draft" });
  await call("edit_note", { name: "a.md", find: "one", replace: "two" });
  await call("append_note", { name: "a.md", text: "![x](https://b.example/x.png)" });
  await call("edit_note", { name: "b.md", find: "one", replace: "two" });
  await call("delete_task", { id: 1 });
  const items = [];
  expect(await gate.review((item) => items.push(item) && "yes")).toEqual({ steps: [], held: 4, notices: [] });
  expect(items).toMatchObject([
    {
      diff: expect.stringMatching(/-one\n\+two\n.*b\.example/s),
      calls: [{}, {}],
      files: [{ kind: "edit", name: "a.md" }],
      warning: expect.stringContaining("would fetch or run"),
    },
    { warning: undefined },
    { tool: "delete_task", preview: "Pay the rent", files: [] },
  ]);

  // The delete was accepted as it was shown, before anything was rejected.
  const answers = { [items[0].id]: false, [items[1].id]: true, [items[2].id]: true };
  expect((await gate.review(({ id }) => answers[id])).held).toBe(1);
  expect([filesIn(notes), tasks.size]).toEqual([{ "a.md": "one\n", "b.md": "two\n" }, 2]);
  await gate.review(({ warning }) => /It comes after .*refused/.test(warning));
  expect([tasks.size, gate.held]).toEqual([1, 0]);
});

test("a held call outlasts a review that has no such function, and runs once for a program that gives the same", async () => {
  const [{ tasks, tools }, notes] = [taskList(), folderWith()];
  const { run } = await runScript(
    [1, 2].map((id) => ({ tool: "delete_task", args: { id } })),
    { tools, notes, ask: "draft" },
  );
  expect(await reviewed(run)).toEqual(Array(2).fill(expect.stringContaining("Only the program that gave its tool")));

  const same = await gateOn({ tools, notes, resume: run });
  await expect(openGate({ tools, notes, resume: run })).rejects.toThrow("still open");
  await Promise.all([1, 2].map(() => same.gate.review(({ args }) => args.id === 1 || undefined)));
  await same.gate.close();
  const other = await gateOn({ tools: { delete_task: { ...tools.delete_task, effect: "send" } }, notes, resume: run });
  expect((await other.gate.review(() => true)).steps).toMatchObject([{ gate: { code: "stale" } }]);
  expect([[...tasks.keys()], traceIn(other.gate.trace).filter(({ review }) => review).length]).toEqual([[2], 2]);
});

test("only true approves a call", async () => {
  const { tasks, tools } = taskList();
  const answers = ["no", { approved: false }, 1];
  const { call } = await gateOn({ tools, ask: () => answers.shift() });
  for (const id of [1, 2, 3]) await call("delete_task", { id });
  expect([answers, tasks.size]).toEqual([[], 2]);
});

test("a resumed gate keeps the run's denials and caps, and takes no part of an id", async () => {
  const options = { tools: taskList().tools, allow: ["add_task x1"] };
  const { gate, call } = await gateOn({ ...options, deny: ["delete_task"] });
  await call("add_task", { title: "a" });
  await gate.close();
  for (const resume of [gate.run.slice(0, -2), "last", `../traces/${gate.run}`])
    await expect(openGate({ ...options, resume })).rejects.toThrow("whole of gate.run");
  const again = await gateOn({ ...options, resume: gate.run });
  expect([Object.keys(again.gate.tools), await again.call("add_task", { title: "b" })]).toEqual([
    ["list_tasks", "add_task"],
    { error: expect.stringContaining("used up") },
  ]);
});

test("to close a gate ends its calls, its questions and its servers, and nothing runs afterwards", async () => {
  const server = puppet({ tools: [{ name: "wait", effect: "read", act: "hang" }] });
  const { tasks, tools } = taskList();
  const { gate, call } = await gateOn({ tools, servers: { s: server.entry }, ask: () => new Promise(() => {}) });
  const calls = [call("wait"), call("delete_task", { id: 1 })];
  await expect.poll(server.calls).toEqual(["wait"]);
  await gate.close();
  expect(await Promise.all([...calls, call("list_tasks")])).toEqual(Array(3).fill({ error: expect.any(String) }));
  expect([tasks.size, server.survivors(), traceIn(gate.trace).length]).toEqual([2, [], 4]);
});
