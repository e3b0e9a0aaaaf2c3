import { expect, test, vi } from "vitest";
import { runAgent } from "../../src/index.js";
import { resolveEndpoint } from "../../src/models/endpoint.js";
import { folderWith } from "../support/files.js";
import { mockModel } from "../support/mock-model.js";
import { chooseWith, connect } from "./connect.js";
import { converse, getToolName, toModelRequest } from "./conversation.js";

const HI = { text: "Hi." };

test.for([
  ["the default", {}, undefined, 16_384],
  ["the model's maximum, if that is less", { maximum: 8192 }, undefined, 8192],
  ["the server's, if that is more", { serverDefault: 65_536 }, undefined, 65_536],
  ["the server's, though another client has loaded less", { serverDefault: 65_536, loaded: 20_000 }, undefined, 65_536],
  ["the Modelfile's, if that is more", { modelfile: 40_000 }, undefined, 40_000],
  ["the default, if the Modelfile's is less", { modelfile: 2048 }, undefined, 16_384],
  ["what the user asks for", { serverDefault: 65_536 }, 6000, 6000],
  ["the maximum, if the user asks for more", { maximum: 8192 }, 9000, 8192],
])("the context is %s", async ([, state, contextTokens, expected], context) => {
  const { ask, mock, model, requests } = await connect(context, "ollama", [HI]);
  Object.assign(mock.ollama, state);
  await ask({ contextTokens });
  expect(model.contextTokens).toBe(expected);
  expect(requests[0].body).toMatchObject({ truncate: false, shift: false });
  expect(requests[0].body.options, "no sampling setting").toEqual({ num_ctx: expected });
});

test("later turns and later runs do not load the model again", async (context) => {
  const { ask, mock } = await connect(context, "ollama", [HI]);
  await ask();
  const { loads } = mock.ollama;
  await ask();
  await (await chooseWith({}, mock.spec, mock.baseUrl)).reply(toModelRequest());
  expect([mock.requests.length, mock.ollama.loads]).toEqual([3, loads]);
});

test("thinking, calls and results go back in Ollama's own fields", async (context) => {
  const turn = { signature: "Let me see.\n", calls: [{ id: "c1", name: "read_note", args: { name: "a" } }] };
  const { model, requests } = await connect(context, "ollama", [turn, HI]);
  await converse(model, [getToolName("read_note")]);
  const call = { id: "c1", function: { name: "read_note", arguments: { name: "a" } } };
  expect(requests[1].body.messages.slice(2)).toEqual([
    { role: "assistant", content: "", thinking: "Let me see.\n", tool_calls: [call] },
    { role: "tool", content: expect.stringContaining("{}"), tool_name: "read_note", tool_call_id: "c1" },
  ]);
});

test.for([
  [4096, ["END-a", "END-b", "END-c"], 0],
  [2500, ["removed to make room", "END-c"], 1],
])(
  "with a maximum of %i tokens, the question and all that fits reach the model",
  async ([maximum, kept, overflows], context) => {
    const names = ["a", "b", "c"];
    const notes = folderWith(
      Object.fromEntries(names.map((name) => [`${name}.md`, `${"so ".repeat(700)}END-${name}`])),
    );
    const reads = names.map((name) => ({ calls: [{ name: "read_note", args: { name } }] }));
    const { mock, model, requests } = await connect(context, "ollama", [...reads, HI]);
    mock.ollama.maximum = maximum;
    expect(await runAgent({ task: "Which is oldest?", model, notes })).toMatchObject({ answer: "Hi." });
    expect(requests[3].text).toMatch(new RegExp(["Which is oldest", ...kept].join(".*")));
    expect(mock.ollama.overflows).toBe(overflows);
  },
);

test.for([
  ["a long history", [16_000, 383], { kind: "overflow" }],
  ["long thinking", [3000, 13_383], { message: expect.stringMatching(/output limit.*--context-tokens/) }],
])("a context that %s fills during the turn is told apart", async ([, usage, expected], context) => {
  const { ask } = await connect(context, "ollama", [{ signature: "Hm.", tooLong: true, usage }]);
  expect(await ask()).toMatchObject(expected);
});

test.for([
  [404, "model 'mock' not found", /^ollama:mock is not installed\. Run: ollama pull mock$/],
  [400, "registry.ollama.ai/library/mock:latest does not support tools", /^ollama:mock cannot call tools\. Choose/],
  [500, "model requires more system memory (9 GiB) than is available (4 GiB)", /Lower --context-tokens/],
])("%i %s gets one line that says what to do", async ([status, message, line], context) => {
  const { ask, notices, requests } = await connect(context, "ollama", [{ status, message }]);
  expect([(await ask()).message, notices, requests.length]).toEqual([expect.stringMatching(line), [], 1]);
});

test("an error in the middle of a stream is tried again", async (context) => {
  const broken = (response) => response.end('{"message":{"content":"It"}}\n{"error":"runner stopped. Retry in 1ms"}\n');
  const { ask, notices } = await connect(context, "ollama", [broken, HI]);
  expect([(await ask()).text, notices]).toEqual(["Hi.", [expect.stringContaining("runner stopped")]]);
});

test.for([
  ["", "/api/chat"],
  ["/v1/", "/api/chat"],
  ["/v1/chat/completions", "/api/chat"],
  ["/api/chat", "/api/chat"],
  ["/ollama/v1", "/ollama/api/chat"],
])("the base URL HOST%s leads to %s", async ([path, url]) => {
  const mock = await mockModel("ollama", [HI]);
  await (await chooseWith({ OLLAMA_HOST: "127.0.0.1:1" }, mock.spec, mock.baseUrl + path)).reply(toModelRequest());
  expect(mock.requests.map((request) => request.url)).toEqual([url]);
});

test("a gateway that passes on only /v1 gets advice that works", async () => {
  const mock = await mockModel("openai-compatible", [HI]);
  const ask = async (spec) => (await chooseWith({}, spec, `${mock.baseUrl}/v1`)).reply(toModelRequest());
  const { message } = await ask("ollama:mock");
  expect(message).toMatch(/answered 404 at \/api\/chat/);
  expect(await ask(/--model (\S+)$/.exec(message)[1])).toMatchObject(HI);
});

test("OLLAMA_HOST is where the request goes", async () => {
  const mock = await mockModel("ollama", [HI]);
  const model = await chooseWith({ OLLAMA_HOST: new URL(mock.baseUrl).host }, mock.spec);
  expect(await model.reply(toModelRequest())).toMatchObject(HI);
});

test.for([
  ["", "http://127.0.0.1:11434", false],
  ["0.0.0.0", "http://127.0.0.1:11434", false],
  [":8080", "http://127.0.0.1:8080", false],
  ["::1", "http://[::1]:11434", false],
  [' "box.invalid" ', "http://box.invalid:11434", true],
  ["http://box.invalid", "http://box.invalid", true],
  ["https://box.invalid:8443/ollama/", "https://box.invalid:8443/ollama", true],
  ["ollama.com", "https://ollama.com", true],
])("OLLAMA_HOST=%s is read as Ollama reads it", ([value, address, remote], { onTestFinished }) => {
  vi.stubEnv("OLLAMA_HOST", value);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(resolveEndpoint("ollama", "mock", undefined)).toMatchObject({ url: { href: `${address}/v1` }, remote });
});
