import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { Conversation } from "../../src/agent/conversation.js";
import { readConfig } from "../../src/config/config.js";
import { resolveSetup } from "../../src/config/setup.js";
import { scriptedModel } from "../../src/index.js";
import { openSession } from "../../src/session.js";
import { readTrace } from "../../src/trace/read.js";
import { folderWith } from "../support/files.js";
import { GIF, png } from "../support/images.js";
import { mockModel, respond } from "../support/mock-model.js";
import { configWith, puppet } from "../support/puppet.js";
import { answering } from "../support/review.js";
import { chooseWith, connect } from "./connect.js";
import * as anthropic from "./rules/anthropic.js";
import * as deepseek from "./rules/deepseek.js";
import * as gemini from "./rules/gemini.js";
import * as mistral from "./rules/mistral.js";
import * as openai from "./rules/openai.js";

const RUNS = Number(process.env.RUNS ?? 12);
const signed = (n) => ({ signature: `sig${n}`, reasoning: "Hm." });
const SERVERS = {
  Anthropic: ["anthropic", "claude-sonnet-5-6", [anthropic.check, anthropic.checkBinding], signed],
  OpenAI: ["openai", "gpt-6.2-sol", [openai.check], signed],
  Gemini: ["google", "gemini-3.5-flash", [gemini.check], signed],
  "Mistral's templates": ["openai-compatible", "mistral-nemo", [mistral.check, openai.checkChat], () => ({})],
  DeepSeek: ["openai-compatible", "deepseek-flash", [deepseek.check], (n) => ({ reasoning: `Thought ${n}.` })],
};

const image = (data) => ({ type: "image", mimeType: "image/png", data });
const TOOLS = [
  { name: "shot", effect: "read", result: { content: [image(png()), image(GIF)] } },
  { name: "failed_shot", effect: "read", result: { content: [image(png())], isError: true } },
  { name: "blank", effect: "read", result: { content: [] } },
  { name: "post", effect: "send", result: { content: [image(png(3, 3))] } },
];
const CALLS = [
  ["read_note", { name: "long" }],
  ["read_note", { name: "gone" }],
  ["append_note", { name: "a.md", text: "More." }],
  ["add_note", { title: "New" }],
  ["made up.tool", {}],
  ...TOOLS.map(({ name }) => [name, {}]),
];

const calls = fc.array(fc.constantFrom(...CALLS), { minLength: 1, maxLength: 3 });
const reply = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({
      calls,
      text: fc.constantFrom("", " ", "Let me look."),
      id: fc.constantFrom(undefined, undefined, "", "same"),
    }),
  },
  { weight: 2, arbitrary: fc.record({ text: fc.constantFrom("Done.", "Done.", "") }) },
  { weight: 2, arbitrary: fc.constantFrom("overflow", "stop", "fail") },
);
const event = fc.record({
  before: fc.constantFrom(undefined, undefined, "resume", "bare resume", "other model"),
  mentions: fc.subarray(["long", "gone"]),
  replies: fc.array(reply, { minLength: 1, maxLength: 5 }),
  answers: fc.array(fc.constantFrom("accept", "reject", "comment", undefined), { maxLength: 3 }),
});

describe.each(Object.entries(SERVERS))("by the rules of %s", (_, [provider, id, checks, think]) => {
  test("every request is valid, after any reviews, comments, mentions, stops, resumes and dropped results", async () => {
    const config = readConfig(configWith({ mcpServers: { s: puppet({ tools: TOOLS }).entry } }));
    const notes = folderWith({ "long.md": "A long line.\n".repeat(300), "a.md": "A.\n" });
    const session = await openSession(resolveSetup({ config, notes, limits: { maxSteps: 5 } }));
    onTestFinished(() => session.close());
    let [replies, answers, earlier, broken, stopper] = [[], [], [], [], new AbortController()];
    const mock = await mockModel(provider, [
      (response) => {
        const [serial, request] = [mock.requests.length, mock.requests.at(-1).body];
        broken.push(...checks.flatMap((check) => check(request, earlier)));
        const next = replies.shift() ?? { text: "Done." };
        if (next === "stop") return stopper.abort();
        if (typeof next === "string")
          return respond(provider, next === "fail" ? { status: 401 } : next, response, serial);
        // Only a Chat Completions server gives no id, or the same one twice.
        const given = provider === "openai-compatible" ? next.id : undefined;
        const made = (next.calls ?? []).map(([name, args], n) => ({ name, args, id: given ?? `call_${serial}_${n}` }));
        const turn = { text: next.text, calls: made, ...((made.length > 0 || next.text) && think(serial)) };
        earlier.push({ request, reply: { ...turn, text: turn.text.trim() } });
        respond(provider, turn, response, serial);
      },
    ]);
    const reviewer = answering(() => {
      const choice = answers.shift();
      return choice === "comment" ? { choice, comment: "Shorter, please." } : choice;
    });

    const play = async (events) => {
      [earlier, broken] = [[], []];
      const open = async (resume?) => {
        const model = await chooseWith(mock.env, `${provider}:${id}`, mock.baseUrl);
        const options = { model, resume, ask: "draft", reviewing: { reviewer, onOutcome() {} } };
        return { model, conversation: new Conversation(session, options) };
      };
      let { model, conversation } = await open();
      let hasStopped = false;
      for (const { before, mentions, ...script } of events) {
        [replies, answers, stopper] = [[...script.replies], [...script.answers], new AbortController()];
        if (before === "other model") {
          conversation.switchModel({
            model: scriptedModel([[{ tool: "blank" }, { tool: "shot" }], { answer: "Seen." }]),
          });
          hasStopped = "stopped" in (await conversation.send({ task: "Look." }));
          conversation.switchModel({ model });
        } else if (before && conversation.trace) {
          conversation.close();
          ({ model, conversation } = await open(readTrace(conversation.trace.file)));
        }
        const message = before === "bare resume" && hasStopped ? undefined : { task: "Go.", mentions };
        hasStopped = "stopped" in (await conversation.send(message, stopper.signal));
      }
      conversation.close();
      expect(broken).toEqual([]);
    };
    await fc.assert(fc.asyncProperty(fc.array(event, { minLength: 2, maxLength: 4 }), play), { numRuns: RUNS });

    const sent = mock.requests.map(({ text }) => text).join();
    for (const sign of [
      "since been reviewed",
      "Shorter, please",
      "mentioned this note",
      "to make room",
      "No answer yet",
      "what is left",
      png(),
    ])
      expect(sent.includes(sign), sign).toBe(true);
  }, 600_000);
});

const CALL = { id: "call_1", name: "shot", args: {} };
const history = (images?) => [
  { role: "user", text: "Go." },
  { role: "assistant", text: "Looking.", calls: [CALL] },
  {
    role: "tool",
    id: "call_1",
    name: "shot",
    text: `[image/png, ${atob(png()).length} bytes, left out]`,
    isError: false,
    images,
  },
];
const SHOT = [{ mediaType: "image/png", data: png() }];

test.for([
  ["Tool call IDs should be alphanumeric strings with length 9!", 500, mistral, "id pattern"],
  ["Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.", 400, mistral, "id pattern"],
  ["Assistant message must have either content or tool_calls, but not both.", 400, mistral, "content with calls"],
  ["The `reasoning_content` in the thinking mode must be passed back to the API.", 400, deepseek, "missing reasoning"],
])(
  "a server of an unknown model that says %j is asked once more, and never refuses again",
  async ([message, status, rules, rule], context) => {
    const { ask, requests } = await connect(context, "openai-compatible", [{ status, message }, { text: "Yes." }]);
    const request = {
      messages: history(),
      tools: [{ name: "shot", description: "", inputSchema: { type: "object" } }],
    };
    expect([(await ask(request)).text, (await ask(request)).text]).toEqual(["Yes.", "Yes."]);
    expect(requests.map(({ body }) => rules.check(body).includes(rule))).toEqual([true, false, false]);
  },
);

test.for(["anthropic", "openai", "google", "ollama", "openai-compatible"])(
  "%s is sent an image, marked as untrusted",
  async (provider, context) => {
    const { ask, requests } = await connect(context, provider, [{ text: "Grey." }]);
    await ask({ messages: history(SHOT) });
    expect(requests[0].text).toContain(png());
    expect(requests[0].text).toMatch(/bytes, attached\].*attached image is untrusted data/);
  },
);

test.for([
  [500, "image input is not supported - hint: you may need to provide the mmproj", 3],
  [404, "No endpoints found that support image input", 3],
  [400, "unknown variant `image_url`, expected `text`", 3],
  [400, "Could not process image", 4],
])("after %i %j the turn goes on without its image", async ([status, message, count], context) => {
  const refuse = (response) =>
    respond(
      "openai-compatible",
      requests.at(-1).text.includes(png()) ? { status, message } : { text: "Yes." },
      response,
      1,
    );
  const { ask, requests, notices } = await connect(context, "openai-compatible", [refuse]);
  for (const images of [SHOT, structuredClone(SHOT)])
    expect((await ask({ messages: history(images) })).text).toBe("Yes.");
  expect([requests.length, notices[0]]).toEqual([count, expect.stringContaining("images")]);
  expect(requests[1].text).toContain("left out");
});
