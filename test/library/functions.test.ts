import { createAnthropic } from "@ai-sdk/anthropic";
import { MockLanguageModelV3 } from "ai/test";
import { expect, test } from "vitest";
import * as z from "zod";
import { openGate, runAgent } from "../../src/index.js";
import { camera, png } from "../support/images.js";
import { mockModel } from "../support/mock-model.js";
import { puppet } from "../support/puppet.js";
import { runScript } from "../support/run.js";
import { gateOn, taskList } from "./tasks.js";

const DELETE = { tool: "delete_task", args: { id: 1 } };

test("functions go through the gate of our loop, with their schema's defaults, a preview and the instructions", async () => {
  const { tasks, tools } = taskList();
  const asked = [];
  const ask = (request) => void asked.push(request);
  const turns = [{ tool: "add_task", args: { title: "Sow" } }, { tool: "list_tasks" }, DELETE];
  const { verdicts, seen } = await runScript(turns, { tools, ask, instructions: "Be brief." });
  expect([verdicts, [...tasks.values()].at(-1), tasks.has(1)]).toEqual([
    ["allowed", "allowed", "refused"],
    "inbox: Sow",
    true,
  ]);
  expect(asked).toMatchObject([
    { server: "functions", preview: "Pay the rent", warning: expect.stringContaining("Call delete_task on 1") },
  ]);
  expect(seen[0].system).toMatch(/Be brief\.$/);
});

test("a function with no effect always asks, whatever the rules", async () => {
  const ran = [];
  const { calls } = await runScript([{ tool: "mystery" }], {
    tools: { mystery: { execute: () => ran.push(1) } },
    allow: ["mystery"],
  });
  expect([ran, calls[0].gate.reason, calls[0].gate.needs]).toEqual([
    [],
    expect.stringContaining("declares no effect"),
    undefined,
  ]);
});

const circle = {};
circle.self = circle;

test.each([
  ["throws", () => Promise.reject(new Error("no disk")), /^it failed: no disk$/],
  ["throws something odd", () => Promise.reject(Object.assign(Object.create(null), { code: 7 })), /failed: .*code: 7/],
  ["hangs", () => new Promise(() => {}), /outcome is unknown.*did not answer in 0.05 s/],
  ["returns too much", () => "x".repeat(5e7), /has run, but it returned over 100,000 characters/],
  ["returns too many", () => Array(5e6).fill(1), /has run, but it returned over/],
  ["returns a circle", () => circle, /not JSON: Converting circular/],
  ["returns a Map", () => ({ all: new Map([[1, 2]]) }), /not JSON: "all" is of the type Map/],
  ["returns a BigInt", () => 1n, /not JSON: it is of the type BigInt/],
  ["returns NaN", () => [NaN], /not JSON: "0" is NaN/],
])("a function that %s is a failed call, and the gate goes on", async (what, execute, message) => {
  const tools = { it: { effect: "read", execute }, fine: { effect: "read", execute: () => [new Date(0), undefined] } };
  const { call } = await gateOn({ tools, callTimeout: what === "hangs" ? 0.05 : 60 });
  expect((await call("it")).error).toMatch(message);
  expect(await call("fine")).toEqual(["1970-01-01T00:00:00.000Z", null]);
});

test("a function gets a copy of its arguments, only once its schema has passed them, and a signal when it is late", async () => {
  let signal;
  const inputSchema = z.object({ tags: z.array(z.string()).refine((tags) => tags.length > 0, "Give a tag") });
  const execute = ({ tags }, context) => {
    tags.push("mine");
    signal = context.signal;
    return new Promise(() => {});
  };
  const { call } = await gateOn({ tools: { tag: { effect: "read", inputSchema, execute } }, callTimeout: 0.05 });
  expect([await call("tag", { tags: [] }), signal]).toEqual([
    { error: expect.stringContaining("Not run. tags: Give a tag") },
    undefined,
  ]);
  await call("tag", { tags: ["a"] });
  await expect.poll(() => signal.aborted).toBe(true);
});

test("the function's own schema says what is valid, before anyone is asked, and a question names its defaults", async () => {
  const inputSchema = z.object({
    code: z
      .string()
      .regex(/^[a-z]+$/i)
      .refine((code) => code !== "no"),
    to: z.string().default("all"),
  });
  const asked = [];
  const ask = ({ preview }) => asked.push(preview) > 0;
  const { call } = await gateOn({ tools: { post: { effect: "send", inputSchema, execute: (args) => args } }, ask });
  expect([await call("post", { code: "AB" }), await call("post", { code: "no" })]).toEqual([
    { code: "AB", to: "all" },
    { error: expect.any(String) },
  ]);
  expect(asked).toEqual(['With the defaults {"to":"all"}.']);
});

test("a held call whose default is worked out anew can be approved later, and an onStep that throws hides no result", async () => {
  const inputSchema = z.object({ key: z.string().default(() => crypto.randomUUID()) });
  const tools = { pay: { effect: "send", inputSchema, execute: () => "paid" } };
  const { run } = await runScript([{ tool: "pay" }], { tools, ask: "draft" });
  const { gate, call } = await gateOn({ tools, resume: run, allow: ["pay"], onStep: () => JSON.parse("") });
  expect([(await gate.review(() => true)).steps[0].result, await call("pay")]).toEqual(["paid", "paid"]);
});

test("a preview that fails leaves the question to be asked", async () => {
  const tools = {
    drop: { effect: "destroy", execute: () => "gone", preview: () => Promise.reject(new Error("no row")) },
  };
  const { call } = await gateOn({ tools, ask: ({ preview }) => preview === "There is no preview: no row" });
  expect(await call("drop")).toBe("gone");
});

const execute = () => "";
test.each([
  [runAgent, { instruction: "" }, "runAgent has no option instruction. Did you mean instructions?"],
  [runAgent, { mcpServers: {} }, /no option mcpServers\. It takes task, /],
  [runAgent, { model: createAnthropic({ apiKey: "k" }) }, /^model must be a name/],
  [runAgent, { model: { specificationVersion: "v1" } }, "has the specification v1"],
  [openGate, { maxSteps: 3 }, "openGate has no option maxSteps"],
  [openGate, { tools: [] }, "tools must be an object"],
  [openGate, { tools: { a: execute } }, "tools.a must be an object"],
  [openGate, { tools: { a: {} } }, "tools.a needs execute"],
  [openGate, { tools: { a: { execute, effect: "delete" } } }, "tools.a.effect is delete. Make it one of read,"],
  [openGate, { tools: { a: { execute, efect: "read" } } }, "Did you mean effect?"],
  [openGate, { tools: { a: { execute, parameters: {} } } }, "Call that inputSchema"],
  [openGate, { tools: { a: { execute, inputSchema: z.string() } } }, "must describe an object"],
  [openGate, { tools: { a: { execute, inputSchema: { id: z.number() } } } }, "must describe an object"],
  [
    openGate,
    { tools: { a: { execute, inputSchema: z.object({ at: z.date() }) } } },
    "cannot be written as JSON Schema",
  ],
  [openGate, { tools: { a: { execute } }, allow: ["b"] }, "matches no tool"],
  [openGate, { tools: { a: { execute, schema: {} } } }, "Call that inputSchema"],
  [openGate, { tools: { a: { execute, effect: "read", needsApproval: true } } }, "has needsApproval"],
  [openGate, { tools: {}, deny: "a" }, "deny must be a list"],
  [openGate, { tools: {}, signal: new AbortController() }, "must be an AbortSignal"],
  [openGate, { tools: {}, signal: AbortSignal.abort() }, "aborted"],
  [openGate, { resume: "last" }, "Give resume the whole of gate.run"],
])("misuse gets a true message: %#", async (open, options, message) => {
  await expect(open({ task: "Go.", ...options })).rejects.toThrow(message);
});

test("a provider's model of the AI SDK streams, is asked again when busy, and gets its reasoning back", async () => {
  const replies = [{ status: 529 }, { calls: [{ name: "list_tasks" }], signature: "sig" }, { text: "Two tasks." }];
  const mock = await mockModel("anthropic", replies);
  const model = createAnthropic({ apiKey: "k", baseURL: mock.baseUrl })("claude-sonnet-5-6");
  const texts = [];
  const { answer } = await runAgent({
    task: "Go.",
    model,
    tools: taskList().tools,
    onText: (text) => texts.push(text),
  });
  expect([answer, texts]).toEqual(["Two tasks.", ["Two", " tasks."]]);
  expect(mock.requests[2].text).toMatch(/"signature":"sig".*Pay the rent/);
});

test.each([
  ["v2", "tool-calls", { inputTokens: 5, outputTokens: 1 }, { type: "file", data: png() }],
  [
    "v3",
    { unified: "tool-calls" },
    { inputTokens: { total: 5 }, outputTokens: { total: 1 } },
    { type: "file", data: png() },
  ],
  [
    "v4",
    { unified: "tool-calls" },
    { inputTokens: { total: 5 }, outputTokens: { total: 1 } },
    { type: "file", data: { type: "data", data: png() } },
  ],
])(
  "a model of the specification %s that only generates calls tools and sees images",
  async (specificationVersion, finishReason, usage, image) => {
    const contents = [
      [{ type: "tool-call", toolCallId: "a", toolName: "shot", input: "{}" }],
      [{ type: "text", text: "Grey." }],
    ];
    const model = new MockLanguageModelV3({
      doGenerate: async () => ({ content: contents.shift(), finishReason, usage, warnings: [] }),
    });
    const servers = { s: puppet({ tools: [camera("shot", png())] }).entry };
    const { answer, steps } = await runAgent({
      task: "Go.",
      model: Object.assign(model, { specificationVersion }),
      servers,
    });
    expect([answer, steps[0].usage]).toEqual(["Grey.", { input: 5, output: 1 }]);
    expect(model.doGenerateCalls[1].prompt.at(-1).content[1]).toMatchObject(image);
  },
);

test("a model of the AI SDK that cannot send is not asked again", async () => {
  const { stopped, message } = await runAgent({
    task: "Go.",
    model: createAnthropic({ baseURL: "http://127.0.0.1:1" })("claude"),
    tools: {},
  });
  expect([stopped, message]).toEqual(["model", expect.stringMatching(/API key is missing(?!.*Tried)/)]);
});
