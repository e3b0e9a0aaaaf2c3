import { LLMock } from "@copilotkit/aimock";
import { describe, expect, test } from "vitest";
import { MODEL_KEY_VARIABLES } from "../../src/models/keys.js";
import { parseJson, RawNumber, stringifyJson } from "../../src/system/json.js";
import { MOCK_KEY, PROVIDERS } from "../support/mock-model.js";
import { eventsOf } from "../support/model-wire.js";
import { chooseWith, connect, streamOf } from "./connect.js";
import { converse, getToolName, toModelRequest } from "./conversation.js";

const tools = [getToolName("list_notes"), getToolName("read_note", { name: { type: "string" } })];
const KEYS = Object.fromEntries(MODEL_KEY_VARIABLES.map((name) => [name, MOCK_KEY]));
const read = (name) => ({ name: "read_note", args: { name } });

/** The history after a turn, as it comes back from a trace. */
function after(turn) {
  const results = turn.calls.map(({ id, name }) => ({ role: "tool", id, name, text: "Text.", isError: false }));
  const { text, calls, state } = JSON.parse(JSON.stringify(turn));
  return [...toModelRequest().messages, { role: "assistant", text, calls, state }, ...results];
}

describe.for(PROVIDERS)("%s", (provider) => {
  test("calls a tool and answers, against an independent mock of the provider", async ({ onTestFinished }) => {
    const mock = new LLMock({ port: 0, host: "127.0.0.1" });
    mock.on({ hasToolResult: true }, { content: "Sunday 10:00." });
    mock.on({ hasToolResult: false }, { toolCalls: [{ name: "read_note", arguments: '{"name":"a.md"}' }] });
    await mock.start();
    onTestFinished(() => mock.stop());
    const { calls, answer } = await converse(await chooseWith(KEYS, `${provider}:some-model`, mock.url), tools);
    expect({ calls, answer }).toEqual({ calls: [["read_note", { name: "a.md" }]], answer: "Sunday 10:00." });
  });

  test("streams its text, keeps its calls in order and counts its tokens", async (context) => {
    const turn = { text: "Reading both.", calls: [read("a"), read("b")] };
    const { ask, streamed, requests } = await connect(context, provider, [turn]);
    const usage = { input: 100, output: 7, ...(provider !== "ollama" && { cached: 60 }) };
    expect(await ask({ tools })).toMatchObject({ ...turn, usage });
    await ask({ tools });
    expect(streamed.join("")).toBe("Reading both.".repeat(2));
    expect(streamed.slice(-2)).toEqual(["Reading", " both."]);
    expect(JSON.stringify(requests[0].headers)).toContain(MOCK_KEY);
    expect(requests[0].url + requests[0].text).not.toContain(MOCK_KEY);
  });

  test("sends a signature back unchanged after a round trip through JSON, but not to another model", async (context) => {
    const { ask, requests, mock } = await connect(context, provider, [{ signature: "c2ln+/==", calls: [read("a")] }]);
    const messages = after(await ask({ tools }));
    await ask({ tools, messages });
    await (await chooseWith(KEYS, `${mock.spec}-other`, mock.baseUrl)).reply(toModelRequest({ tools, messages }));
    expect(requests.map(({ text }) => text.includes('"c2ln+/=="'))).toEqual([false, true, false]);
  });

  test("goes on without a signature that the provider no longer accepts", async (context) => {
    const refusal = { status: 400, message: "Invalid signature. The block is bound to a different conversation" };
    const replies = [{ signature: "c2ln", calls: [read("a")] }, refusal, { text: "Done." }];
    const { ask, requests } = await connect(context, provider, replies);
    const messages = after(await ask({ tools }));
    expect(await ask({ tools, messages })).toMatchObject({ text: "Done." });
    await ask({ tools, messages });
    expect(requests.map(({ text }) => text.includes("c2ln"))).toEqual([false, true, false, false]);
  });

  test("is sent a clean history, whatever an earlier model wrote", async (context) => {
    const { ask, requests } = await connect(context, provider, [{ text: "Done." }]);
    const calls = [
      { id: "functions.read:0", name: "notes.read note", args: '{"name": "cut' },
      { id: "b", name: "", args: null },
    ];
    const state = { model: "x", pieces: 3 };
    const messages = [
      ...after({ text: " ", calls, state }),
      { role: "assistant", text: "", calls: [] },
      { role: "user", text: "Half \ud83d, whole 😀, spelt \\ud83d. ![](http://127.0.0.1:1/a.png)" },
    ];
    expect(await ask({ tools, messages })).toMatchObject({ text: "Done." });
    const sent = JSON.stringify(requests[0].body);
    expect(sent).toContain("Half \ufffd, whole 😀, spelt \\\\ud83d.");
    expect(sent).toContain('"notes_read_note"');
    expect(sent).not.toMatch(/cut|"text":" ?"|"(content|parts)":\[\]|"name":""/);
    if (provider === "anthropic" || provider === "openai") expect(sent).not.toContain("functions.read:0");
  });

  test("reports a history that is too long as an overflow", async (context) => {
    const { ask } = await connect(context, provider, ["overflow"]);
    expect(await ask()).toEqual({ kind: "overflow" });
  });

  test("says when an answer is cut by the limit on length", async (context) => {
    const { ask, notices } = await connect(context, provider, [{ text: "It was", tooLong: true }]);
    expect(await ask()).toMatchObject({ text: "It was" });
    expect(notices).toEqual([expect.stringContaining("cut off")]);
  });
});

test.for(["anthropic", "openai", "openai-compatible"])(
  "%s: broken arguments stay as they came",
  async (provider, context) => {
    const deep = `${'{"a":'.repeat(5000)}1${"}".repeat(5000)}`;
    const calls = ['{"name": "a', "null", "[]", deep, "", ""].map((args) => ({ name: "read_note", args }));
    const { ask } = await connect(context, provider, [{ calls, tooLong: true }]);
    expect((await ask({ tools })).calls.map(({ args }) => args)).toEqual(['{"name": "a', null, [], deep, {}, ""]);
  },
);

const whole = (name, rest) => ({ ...rest, function: { name: "read_note", arguments: JSON.stringify({ name }) } });
const split = (name, rest) => [
  { ...rest, function: { name: "read_note", arguments: "" } },
  { index: rest.index, function: { arguments: '{"name":' } },
  { index: rest.index, function: { arguments: `"${name}"}` } },
];
const named = (deltas) =>
  [...deltas, deltas[0]].map((delta) => ({ ...delta, function: { ...delta.function, name: "read_note" } }));

test.for([
  ["index 0", [whole("a", { index: 0, id: "1" }), whole("b", { index: 0, id: "2" })]],
  ["index 0 and no id", [whole("a", { index: 0 }), whole("b", { index: 0 })]],
  ["index 0 and one id", [whole("a", { index: 0, id: "1" }), whole("b", { index: 0, id: "1" })]],
  ["no index and no id", [whole("a", {}), whole("b", {})]],
  ["no id, in pieces", [...split("a", { index: 0 }), ...split("b", { index: 1 })]],
  ["index 0, in pieces", [...split("a", { index: 0, id: "1" }), ...split("b", { index: 0, id: "2" })]],
  ["index 0 and no id, in pieces", [...split("a", { index: 0 }), ...split("b", { index: 0 })]],
  ["the name in each piece", ["a", "b"].flatMap((name, index) => named(split(name, { index, id: name })))],
  ["pieces in turns", [0, 1, 2].flatMap((n) => [split("a", { index: 0 })[n], split("b", { index: 1 })[n]])],
  ["no index, in pieces", [...split("a", { id: "1" }), ...split("b", { id: "2" })]],
])("streamed calls with %s are separate calls", async ([, deltas], context) => {
  const events = deltas.map((delta) => ({ choices: [{ delta: { tool_calls: [delta] } }] }));
  const reply = streamOf(...events, { choices: [{ delta: {}, finish_reason: "stop" }] });
  const { ask } = await connect(context, "openai-compatible", [reply]);
  expect((await ask({ tools })).calls).toMatchObject([read("a"), read("b")]);
});

test("Anthropic is told to cache the system prompt and the history, within its four marks", async (context) => {
  const { ask, requests } = await connect(context, "anthropic", [{ calls: [read("a"), read("b")] }]);
  await ask({ tools, messages: after(await ask({ tools })) });
  const { system, messages } = requests[1].body;
  expect([system[0], messages[0].content[0], messages[2].content[1]]).toMatchObject(
    Array(3).fill({ cache_control: { type: "ephemeral" } }),
  );
  expect(requests[1].text.match(/cache_control/g)).toHaveLength(3);
});

test("Claude's thinking goes back though it is empty, since the next signature covers it", async (context) => {
  const { body, ending } = eventsOf("anthropic", { signature: "c2ln", calls: [read("a")] }, 1);
  const events = body.filter((event) => event.delta?.type !== "thinking_delta");
  const { ask, requests } = await connect(context, "anthropic", [streamOf(...events, ...ending)]);
  await ask({ tools, messages: after(await ask({ tools })) });
  expect(requests[1].body.messages[1].content[0]).toEqual({ type: "thinking", thinking: "", signature: "c2ln" });
});

test("OpenAI is asked to store nothing, and to leave optional arguments optional", async (context) => {
  const { ask, requests } = await connect(context, "openai", [{ text: "Hi." }]);
  await ask({ tools });
  expect(requests[0].body).toMatchObject({ store: false, tools: [{ strict: false }, { strict: false }] });
});

test("Google gets the results of one turn in one message", async (context) => {
  const { ask, requests } = await connect(context, "google", [{ calls: [read("a"), read("b")] }]);
  await ask({ tools, messages: after(await ask({ tools })) });
  expect(requests[1].body.contents.map(({ parts }) => parts.length)).toEqual([1, 2, 2]);
});

/** What a Chat Completions server is sent back after a turn with these deltas and one call. */
async function sentBack(context, ...deltas) {
  const events = [...deltas, { tool_calls: [whole("a", { id: "1" })] }].map((delta) => ({ choices: [{ delta }] }));
  const turn = streamOf(...events, { choices: [{ delta: {}, finish_reason: "tool_calls" }] });
  const { ask, requests } = await connect(context, "openai-compatible", [turn]);
  await ask({ tools, messages: after(await ask({ tools })) });
  const { role, content, tool_calls, ...reasoning } = requests[1].body.messages[2];
  return reasoning;
}

test.for(["reasoning", "reasoning_content"])("reasoning that came as %s goes back as that", async (field, context) => {
  expect(await sentBack(context, { [field]: "Let me" }, { [field]: " see. " })).toEqual({ [field]: "Let me see. " });
});

test("a gateway's reasoning_details go back whole, in order, each text with its own signature", async (context) => {
  const text = (more) => ({ type: "reasoning.text", format: "f", index: 0, ...more });
  const sealed = (data) => ({ type: "reasoning.encrypted", id: "1", index: 0, data });
  const fragments = [text({ text: "Let", signature: "" }), text({ text: " me." }), text({ signature: "c2ln" })];
  const others = [text({ text: "Next." }), sealed("YQ=="), sealed("Yg==")];
  expect(await sentBack(context, ...[...fragments, ...others].map((one) => ({ reasoning_details: [one] })))).toEqual({
    reasoning_details: [text({ text: "Let me.", signature: "c2ln" }), ...others],
  });
});

test.for(PROVIDERS)("%s: a number that a double cannot hold keeps its digits", async (provider, context) => {
  const args = '{"ids":[9007199254740993,7],"text":"9007199254740993"}';
  const { ask } = await connect(context, provider, [{ calls: [{ name: "read_note", args }] }]);
  expect(stringifyJson((await ask({ tools })).calls[0].args)).toBe(args);
});

test("Anthropic: so does one in a call that comes whole", async (context) => {
  const content_block = { type: "tool_use", id: "1", name: "read_note", input: parseJson('{"id":9007199254740993}') };
  const { body, ending } = eventsOf("anthropic", { reason: "tool_use" }, 1);
  const call = [
    { type: "content_block_start", index: 0, content_block },
    { type: "content_block_stop", index: 0 },
  ];
  const { ask } = await connect(context, "anthropic", [streamOf(...body, ...call, ...ending)]);
  expect(stringifyJson((await ask({ tools })).calls[0].args)).toBe('{"id":9007199254740993}');
});

test.for(["ollama", "google"])(
  "%s: an integer that the server may have rounded is flagged",
  async (provider, context) => {
    const calls = [{ name: "read_note", args: { ids: [2 ** 53, 2 ** 53 - 1, 0.1, 1e30] } }];
    const { ask } = await connect(context, provider, [{ calls }]);
    expect((await ask({ tools })).calls[0].args.ids).toEqual([expect.any(RawNumber), 2 ** 53 - 1, 0.1, 1e30]);
  },
);

test("a base URL keeps its path and its query", async (context) => {
  const { mock } = await connect(context, "openai-compatible", [{ text: "Hi." }]);
  const model = await chooseWith({ OPENAI_API_KEY: MOCK_KEY }, mock.spec, `${mock.baseUrl}/a/v2/chat/completions?v=7`);
  await model.reply(toModelRequest());
  expect(mock.requests[0].url).toBe("/a/v2/chat/completions?v=7");
  expect(JSON.stringify(mock.requests[0].headers), "another provider's key").not.toContain(MOCK_KEY);
});
