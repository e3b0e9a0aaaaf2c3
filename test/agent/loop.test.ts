import { expect, test } from "vitest";
import { runAgent } from "../../src/index.js";
import { configWith, puppet } from "../support/puppet.js";
import { runScript, traceIn } from "../support/run.js";

const look = (n) => ({ tool: "look", args: { n } });
const serving = (more = {}) => ({ s: puppet({ tools: [{ name: "look", effect: "read", ...more }] }).entry });
const turn = (calls, more = {}) => ({ kind: "turn", text: "", calls, ...more });

test("the step limit holds inside a turn, and a resume goes on with the history that the model had", async () => {
  const servers = serving();
  const first = await runScript([look(1), [look(2), look(3)], { answer: "No." }], { servers, maxSteps: 2 });
  expect(first.calls.map(({ outcome }) => outcome)).toEqual([undefined, undefined, "not_run"]);
  expect([first.stopped, first.message]).toEqual(["steps", expect.stringContaining("--max-steps")]);

  const second = await runScript([look(4), { answer: "Yes." }], { servers, task: undefined, resume: first.run });
  expect([second.run, second.answer]).toEqual([first.run, "Yes."]);
  expect(second.seen[0].messages.slice(0, 3)).toEqual(first.seen[1].messages);
  expect(second.seen[0].messages.map(({ role }) => role).join(" ")).toBe("user assistant tool assistant tool tool");
  expect(traceIn(first.trace).map(({ step }) => step)).toEqual([0, 1, 2, 3, 4, 5, 6]);
  await expect(runScript([], { servers, task: undefined, resume: first.run })).rejects.toThrow("has its answer");
});

test("a resume keeps the caps that were used, and grants no typed URL again", async () => {
  const tools = [
    { name: "post", effect: "send" },
    { name: "get", effect: "fetch" },
  ];
  const options = { config: configWith({ mcpServers: { s: puppet({ tools }).entry }, allow: ["post x2"] }) };
  const first = await runScript([{ tool: "post" }], { ...options, task: "Get https://a.example/x" });
  const turns = [{ tool: "get", args: { url: "https://a.example/x" } }, { tool: "post" }, { tool: "post" }];
  expect((await runScript(turns, { ...options, resume: first.trace })).verdicts).toEqual([
    "refused",
    "allowed",
    "refused",
  ]);
});

test("the token limit ends a run, and names its option", async () => {
  const reply = async ({ messages }) =>
    turn([{ id: "", name: "look", args: { n: messages.length } }], { usage: { input: 400, output: 100 } });
  const { stopped, message, steps } = await runAgent({
    task: "Go.",
    model: { name: "own", reply },
    servers: serving(),
    maxTokens: 1000,
  });
  expect([stopped, message, steps.length]).toEqual(["tokens", expect.stringContaining("--max-tokens"), 3]);
});

test("calls with no id, or the same id, are kept apart", async () => {
  const calls = ["", "", "x", "x", "hf_1"].map((id, n) => ({ id, name: "look", args: { n } }));
  const reply = async ({ messages }) => turn(messages.length === 1 ? calls : []);
  const { steps } = await runAgent({ task: "Go.", model: { name: "own", reply }, servers: serving() });
  expect(new Set(steps.flatMap(({ id }) => id ?? [])).size).toBe(5);
});

test("near the context limit old results make way, the model is told, and the trace keeps them", async () => {
  const servers = serving({ text: "word ".repeat(600) });
  const { seen, calls } = await runScript([1, 2, 3, 4, 5, 6].map(look), { servers, contextTokens: 4000 });
  const results = seen.at(-1).messages.filter(({ role }) => role === "tool");
  expect(results[0].text).toContain("removed to make room");
  expect(results.at(-1).text).toContain("word ".repeat(600));
  for (const { messages } of seen) expect(messages.map(({ text }) => text).join("").length).toBeLessThan(4000 * 3);
  expect(calls[0].result).toHaveLength(3000);
});

test("an overflow shortens the latest result until it fits, and ends the run only when nothing is left to remove", async () => {
  const within =
    (room) =>
    async ({ messages }) => {
      if (messages.length === 1) return turn([{ id: "a", name: "look", args: {} }]);
      return messages[2].text.length > room ? { kind: "overflow" } : turn([], { text: messages[2].text });
    };
  const servers = serving({ text: "word ".repeat(10_000) });
  const fitted = await runAgent({ task: "Go.", model: { name: "own", reply: within(5000) }, servers });
  expect(fitted.answer).toMatch(
    /^<untrusted_data>\nword [^<]+<\/untrusted_data>\n\[The rest of this result was removed[^<]+$/,
  );
  expect((await runAgent({ task: "Go.", model: { name: "own", reply: within(10) }, servers })).stopped).toBe("context");
});

test("a model that throws, or ignores an abort, is an ending and not an exception", async () => {
  const servers = serving();
  const broken = await runAgent({
    task: "Go.",
    model: { name: "own", reply: () => Promise.reject(new Error("broke")) },
    servers,
  });
  expect(traceIn(broken.trace).at(-1)).toEqual({ step: 1, stopped: "model", message: "broke" });
  const stopper = new AbortController();
  const deaf = { name: "own", reply: () => new Promise(() => stopper.abort()) };
  expect((await runAgent({ task: "Go.", model: deaf, servers, signal: stopper.signal })).stopped).toBe("interrupted");
});

test("an approval that comes after an abort runs nothing", async () => {
  const server = puppet({ tools: [{ name: "post", effect: "send" }] });
  const stopper = new AbortController();
  const ask = () => stopper.abort() ?? true;
  const { verdicts, stopped } = await runScript([{ tool: "post" }], {
    servers: { s: server.entry },
    ask,
    signal: stopper.signal,
  });
  expect([verdicts, stopped, server.calls()]).toEqual([["refused"], "interrupted", []]);
});

test("a secret in the model's address stays out of the trace", async () => {
  const { trace } = await runScript([], { servers: serving(), baseUrl: "https://a.example/v1?api-key=open-sesame" });
  expect(traceIn(trace)[0].baseUrl).toBe("https://a.example/v1?api-key=[secret]");
});

test("misuse throws, with the next step", async () => {
  await expect(runAgent({ task: "Go.", model: "fooled", denny: ["x"] })).rejects.toThrow(
    "no option denny. Did you mean deny?",
  );
  await expect(runAgent({ task: "Go.", model: "fooled", servers: serving(), maxSteps: 0 })).rejects.toThrow("maxSteps");
  await expect(runAgent({ input: "text", model: "fooled" })).rejects.toThrow("needs a task");
});

test("caps and all denials outlast each resume, even where a password is also a server's name", async () => {
  const { entry } = puppet({ tools: ["put", "drop", "look"].map((name) => ({ name, effect: "send" })) });
  const postgres = { ...entry, env: { PGPASSWORD: "postgres" } };
  const config = configWith({ mcpServers: { postgres }, allow: ["postgres/put x1"] });
  const { run } = await runScript([{ tool: "put" }], { config, deny: ["postgres/drop"] });
  await runScript([], { config, resume: run, deny: ["look"] });
  const { seen, calls } = await runScript([{ tool: "put", args: { n: 2 } }], { config, resume: run });
  expect([seen[0].tools.length, calls]).toMatchObject([1, [{ server: "postgres", gate: { verdict: "refused" } }]]);
  await expect(runScript([], { resume: run })).rejects.toThrow(`That run used the config ${config}`);
  await expect(runScript([], { servers: { postgres }, ask: "later" })).rejects.toThrow("only the servers of a config");
});

test("an overflow costs old results before the newest, and the newest share the room", async () => {
  const calls = (...ids) => turn(ids.map((id) => ({ id, name: "look", args: { id } })));
  const replies = [calls("a"), calls("b", "c"), { kind: "overflow" }, { kind: "overflow" }, turn([])];
  const sizes = [];
  const reply = async ({ messages }) => {
    sizes.push(messages.flatMap(({ role, text }) => (role === "tool" ? Math.round(text.length / 1000) : [])));
    return replies.shift();
  };
  await runAgent({ task: "Go.", model: { name: "own", reply }, servers: serving({ text: "word ".repeat(1600) }) });
  expect(sizes.slice(2)).toEqual([
    [8, 8, 8],
    [0, 8, 8],
    [0, 6, 6],
  ]);
});

test("results that fit beside large tools are kept whole", async () => {
  const text = "word ".repeat(500);
  const reply = async ({ messages }) =>
    messages.length > 1
      ? turn([], { text: messages[2].text })
      : turn([{ id: "a", name: "look", args: {} }], { usage: { input: 2800, output: 10 } });
  const model = { name: "own", contextTokens: 4096, reply };
  expect((await runAgent({ task: "Go.", model, servers: serving({ text }) })).answer).toContain(text);
});
