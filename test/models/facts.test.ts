import { once } from "node:events";
import { expect, test } from "vitest";
import { runAgent } from "../../src/index.js";
import { folderWith } from "../support/files.js";
import { MOCK_KEY, mockModel, respond } from "../support/mock-model.js";
import { connect } from "./connect.js";

const HI = { text: "Hi." };
const CLAUDE_PATH = "/v1/models/claude-sonnet-5-6";
const CLAUDE = { max_input_tokens: 900_000, max_tokens: 77_000, capabilities: { image_input: { supported: true } } };
const listing = (entry) => ({ "/v1/models": { data: [{ id: "other", context_length: 1 }, entry] } });
const listed = (fields) => listing({ id: "mock", ...fields });
const factsOf = ({ contextTokens, takesImages, refusesOverflow }) => [contextTokens, takesImages, !!refusesOverflow];
const UNKNOWN = [undefined, undefined, false];

test.for([
  ["Anthropic", "anthropic", { [CLAUDE_PATH]: CLAUDE }, [900_000, true, true]],
  ["Google", "google", { "/v1beta/models/gemini-3.8-flash": { inputTokenLimit: 7000 } }, [7000, undefined, true]],
  ["vLLM", "openai-compatible", listed({ owned_by: "vllm", max_model_len: 7000 }), [7000, undefined, true]],
  [
    "llama.cpp, under any name",
    "openai-compatible",
    {
      "/v1/models": {
        models: [{ model: "a.gguf", capabilities: ["completion"] }],
        data: [{ id: "a.gguf", owned_by: "llamacpp", meta: { n_ctx: 7000, n_ctx_train: 9000 } }],
      },
    },
    [7000, false, true],
  ],
  [
    "OpenRouter",
    "openai-compatible",
    listed({ context_length: 7000, architecture: { input_modalities: ["text"] } }),
    [7000, false, false],
  ],
  [
    "Mistral, by an alias",
    "openai-compatible",
    listing({ aliases: ["mock"], owned_by: "mistralai", max_context_length: 7000, capabilities: { vision: true } }),
    [7000, true, true],
  ],
  ["Groq", "openai-compatible", listed({ context_window: 7000 }), [7000, undefined, false]],
  ["a list without the model", "openai-compatible", listing(null), UNKNOWN],
  ["a list with nonsense", "openai-compatible", listed({ context_length: 0, max_model_len: "9" }), UNKNOWN],
  ["a gateway without the route", "anthropic", {}, UNKNOWN],
  ["a broken answer", "anthropic", { [CLAUDE_PATH]: (response) => response.end("{") }, UNKNOWN],
  ["a lost connection", "anthropic", { [CLAUDE_PATH]: (response) => response.destroy() }, UNKNOWN],
])("the model's facts are just those of %s, asked for once", async ([, provider, pages, facts], context) => {
  const { ask, mock, model, notices } = await connect(context, provider, [HI]);
  Object.assign(mock.pages, pages);
  expect(await ask()).toMatchObject(HI);
  expect(factsOf(model)).toEqual(facts);
  await ask();
  expect([mock.lookups.length, notices]).toEqual([1, []]);
  expect(JSON.stringify(mock.lookups[0].headers)).toContain(MOCK_KEY);
});

test("LM Studio's context is that of the instance which the first turn loads", async (context) => {
  const entry = { key: "mock", max_context_length: 9000, capabilities: { vision: true }, loaded_instances: [] };
  const load = (response) => {
    entry.loaded_instances.push({ id: "mock", config: { context_length: 4096 } });
    respond("openai-compatible", HI, response, 1);
  };
  const { ask, mock, model } = await connect(context, "openai-compatible", [load]);
  Object.assign(mock.pages, listed({ owned_by: "organization_owner" }), { "/api/v1/models": { models: [entry] } });
  await ask();
  expect(factsOf(model)).toEqual([4096, true, false]);
});

test.for([
  [["completion", "vision"], true],
  [["completion"], false],
  [undefined, undefined],
])("Ollama's capabilities %j tell whether the model takes images", async ([capabilities, takesImages], context) => {
  const { ask, mock, model } = await connect(context, "ollama", [HI]);
  mock.ollama.capabilities = capabilities;
  await ask();
  expect(model.takesImages).toBe(takesImages);
});

test("Claude may write as much as Anthropic says, and no other request sets a limit", async (context) => {
  const { ask, mock, requests } = await connect(context, "anthropic", [HI]);
  mock.pages[CLAUDE_PATH] = CLAUDE;
  await ask();
  expect(requests[0].body.max_tokens).toBe(77_000);
  for (const provider of ["openai", "google", "openai-compatible"]) {
    const other = await connect(context, provider, [HI]);
    await other.ask();
    expect(other.requests[0].text).not.toMatch(/max\w*tokens/i);
  }
});

test.for([
  ["anthropic", { [CLAUDE_PATH]: CLAUDE }, /answer\. It may help/],
  ["anthropic", {}, /answer\. That limit is Holdfast's default/],
  ["openai-compatible", {}, /answer\. Raise the server's limit/],
  ["openai-compatible", listed({ max_model_len: 107 }), undefined],
])("%s: a reply that is cut short names whose limit it met", async ([provider, pages, message], context) => {
  const { ask, mock } = await connect(context, provider, [{ signature: "c2ln", tooLong: true }]);
  Object.assign(mock.pages, pages);
  expect(await ask()).toMatchObject(message ? { message: expect.stringMatching(message) } : { kind: "overflow" });
});

test("a lookup that hangs does not hold up the turn, and ends with it", async (context) => {
  const { ask, mock } = await connect(context, "anthropic", [HI]);
  let closed: Promise<unknown> | undefined;
  mock.pages[CLAUDE_PATH] = (response) => {
    closed = once(response, "close");
  };
  expect(await ask()).toMatchObject(HI);
  await closed;
});

test("a lookup that failed with its turn is made again", async (context) => {
  const { ask, mock, model } = await connect(context, "anthropic", [{ status: 403 }, HI]);
  await ask();
  mock.pages[CLAUDE_PATH] = CLAUDE;
  await ask();
  expect(model.contextTokens).toBe(900_000);
});

test("a lookup follows no redirect, which would take the key along", async (context) => {
  const other = await mockModel("anthropic", [HI]);
  const { ask, mock } = await connect(context, "anthropic", [HI]);
  mock.pages[CLAUDE_PATH] = (response) => response.writeHead(307, { location: other.baseUrl }).end();
  expect([(await ask()).text, other.lookups]).toEqual(["Hi.", []]);
});

test.for([
  ["kept where nothing is known", "anthropic", {}, undefined, false],
  ["kept until a provider refuses them", "anthropic", { [CLAUDE_PATH]: { max_input_tokens: 800 } }, undefined, false],
  ["dropped for --context-tokens all the same", "anthropic", { [CLAUDE_PATH]: CLAUDE }, 800, true],
  ["dropped for a server that may cut them", "openai-compatible", listed({ context_length: 800 }), undefined, true],
])("old results are %s", async ([, provider, pages, contextTokens, isDropped], context) => {
  const notes = folderWith({ "a.md": "lengthy ".repeat(1500), "b.md": "lengthy ".repeat(1500) });
  const reads = ["a", "b"].map((name) => ({ calls: [{ name: "read_note", args: { name } }] }));
  const { mock, model, requests } = await connect(context, provider, [...reads, HI]);
  Object.assign(mock.pages, pages);
  expect(await runAgent({ task: "Read.", model, notes, contextTokens })).toMatchObject({ answer: "Hi." });
  expect(requests[2].text.includes("removed to make room")).toBe(isDropped);
});
