import { describe, expect, test } from "vitest";
import * as anthropic from "./anthropic.js";
import * as deepseek from "./deepseek.js";
import * as gemini from "./gemini.js";
import * as mistral from "./mistral.js";
import * as openai from "./openai.js";

const ID = "abcdefghi";
const say = (role, content, more = {}) => ({ role, content, ...more });
const user = say("user", "Hi");
const answer = say("assistant", "Done");
const reply = { text: "", calls: [{ id: ID, name: "f", args: {} }], reasoning: "Hm", signature: "sig" };
const earlier = [{ request: { messages: [user] }, reply }];
const chat = (...messages) => ({ messages });

/** Every good request passes, and every rule has a request that breaks it. */
function table(check, rules, good, bad, history = earlier) {
  test.each(good.map((body, i) => [i, body]))("good request %i", (_, body) => expect(check(body, history)).toEqual([]));
  test.each(Object.keys({ ...rules, ...bad }))("%s", (name) => expect(check(bad[name], history)).toContain(name));
}

describe("Anthropic", () => {
  const text = (text, more = {}) => ({ type: "text", text, ...more });
  const thought = (more = {}) => ({ type: "thinking", thinking: "Hm", signature: "sig", ...more });
  const use = (id = ID) => ({ type: "tool_use", id, name: "f", input: {} });
  const result = (more = {}) => ({ type: "tool_result", tool_use_id: ID, content: "ok", ...more });
  const round = (said = [thought(), use()], got = [result()]) => chat(user, say("assistant", said), say("user", got));
  const image = (data, type = "png") => ({
    type: "image",
    source: { type: "base64", media_type: `image/${type}`, data },
  });
  const header = (hex, type) => image(Buffer.from(hex, "hex").toString("base64"), type);
  const png = (side) => header(`89504e470d0a1a0a0000000d4948445200000001${side.toString(16).padStart(8, "0")}`, "png");
  const show = (block, count = 1) => chat(say("user", Array(count).fill(block)));
  const cached = { cache_control: { type: "ephemeral" } };

  table(
    anthropic.check,
    anthropic.RULES,
    [
      round(undefined, [result({ content: [png(8000)] }), text("More")]),
      { ...round([use()]), system: "Changed, which voids the thinking" },
      chat(user, user),
      show(png(2000), 100),
      show(text("a", cached), 4),
    ],
    {
      "first role": chat(answer, user),
      prefill: chat(user, answer),
      "system placement": chat(user, answer, say("system", "a"), user),
      "empty message": chat(say("user", [])),
      "blank text": show(text(" ")),
      "call without result": round(undefined, [text("a")]),
      "result without call": show(result()),
      "results not first": round(undefined, [text("a"), result()]),
      "repeated result": round(undefined, [result(), result()]),
      "repeated id": round([use(), use()]),
      "id pattern": round([use("a.b")]),
      "tool name": { ...chat(user), tools: [{ name: "a.b" }] },
      "empty error": round(undefined, [result({ is_error: true, content: "" })]),
      "error not text": round(undefined, [result({ is_error: true, content: [png(1)] })]),
      "unknown signature": round([thought({ signature: "other" }), use()]),
      "thinking edited": round([thought({ thinking: "Oh" }), use()]),
      "thinking dropped": round([use()]),
      "thinking not first": { ...round([text("a"), thought(), use()]), thinking: { type: "enabled" } },
      "thinking last": round([thought()], [text("a")]),
      "cache count": { ...show(text("a", cached), 4), ...cached },
      "cached thinking": round([thought(cached), use()]),
      "image type": show(image("AAAA", "bmp")),
      "image mislabelled": show(image(png(1).source.data, "gif")),
      "image size": show(image("A".repeat(5 * 2 ** 20 + 4))),
      "image count": show(png(1), 101),
      "image dimensions": show(png(2001), 21),
      "request size": show(text("a".repeat(32e6))),
    },
  );

  test.each([
    ["gif", "474946383961411f0100"],
    ["jpeg", "ffd8ffe000040000ffc00011081f410001"],
    ["webp", "524946460000000057454250565038580a00000000000000401f00000000"],
    ["webp", "5249464600000000574542505650384c000000002f401f0000"],
    ["webp", "52494646000000005745425056503820000000000000009d012a411f0100"],
  ])("a side of 8001 pixels in a %s", (type, hex) => {
    expect(anthropic.check(show(header(hex, type)))).toEqual(["image dimensions"]);
  });

  describe("binding", () => {
    const steps = (...signatures) =>
      chat(
        user,
        ...signatures.flatMap((it) => [
          say("assistant", [...(it ? [thought({ signature: it })] : []), text("a")]),
          user,
        ]),
      );
    const history = ["a", "b", "c"].map((signature, i, all) => ({
      request: steps(...all.slice(0, i)),
      reply: { ...reply, signature },
    }));
    const opening = (first) => chat(first, ...steps("a").messages.slice(1));
    const dropping = { block_binding: { prefix_mismatch_behavior: "drop_block" } };
    table(
      anthropic.checkBinding,
      {},
      [
        steps("a", "b", "c"),
        steps("", "b", "c"),
        steps("a", "b", ""),
        opening(say("user", [text("Hi ", cached)])),
        { ...steps("a"), system: "New", thinking: dropping },
      ],
      {
        "system changed before thinking": { ...steps("a"), system: "New" },
        "tools changed before thinking": { ...steps("a"), tools: [{ name: "f" }] },
        "messages changed before thinking": opening(say("user", "Hello")),
        "gap in thinking": steps("a", "", "c"),
      },
      history,
    );
  });
});

describe("OpenAI Responses", () => {
  const input = (...items) => ({ store: false, input: [user, ...items] });
  const thought = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "sig" };
  const call = { type: "function_call", id: "fc_1", call_id: ID, name: "f", arguments: "{}" };
  const output = { type: "function_call_output", call_id: ID, output: "ok" };
  const image = (image_url) => [{ type: "input_image", image_url }];
  table(
    openai.check,
    openai.RULES,
    [
      input(thought, call, { ...output, output: image("data:image/png;base64,AA") }),
      input({ ...call, id: null }, output),
    ],
    {
      "call without output": input(call),
      "output without call": input(output, call),
      "call_id length": input({ ...call, call_id: "a".repeat(65) }),
      "arguments not a string": input({ ...call, arguments: {} }),
      "output size": input(call, { ...output, output: "a".repeat(10_485_761) }),
      "tool name": { ...input(), tools: [{ type: "function", name: "a.b" }] },
      "item id prefix": input({ ...call, id: "msg_1" }),
      "repeated item": input(call, call),
      "not stored": input({ type: "item_reference", id: "msg_1" }),
      "reasoning without summary": input({ ...thought, summary: null }, answer),
      "unknown encrypted content": input({ ...thought, encrypted_content: "other" }, answer),
      "reasoning without follower": input(thought, user),
      "call without reasoning": input(call, output),
      "part type": input(say("assistant", image("data:image/png;base64,AA"))),
      "image type": input(say("user", image("data:image/bmp;base64,AA"))),
      "image size": input(say("user", image("a".repeat(20_971_521)))),
    },
  );
});

describe("Gemini", () => {
  const turn = (role, ...parts) => ({ role, parts });
  const hi = turn("user", { text: "Hi" });
  const done = turn("model", { text: "Done" });
  const talk = (...contents) => ({ contents });
  const call = (thoughtSignature) => ({ functionCall: { id: ID, name: "f", args: {} }, thoughtSignature });
  const response = (more = {}) => ({ functionResponse: { id: ID, name: "f", response: {}, ...more } });
  const image = (type) => ({ inlineData: { mimeType: `image/${type}`, data: "AA" } });
  const round = (signature, ...parts) => talk(hi, turn("model", call(signature)), turn("user", ...parts));
  table(
    gemini.check,
    gemini.RULES,
    [
      round("sig", { text: "Note" }, response({ parts: [image("png")] })),
      round("skip_thought_signature_validator", response()),
      talk(...round(undefined, response()).contents, hi),
    ],
    {
      role: talk(turn("assistant", { text: "a" })),
      alternation: talk(hi, hi),
      "last role": talk(hi, done),
      "call placement": talk(hi, done, turn("model", call("sig"))),
      "response placement": talk(turn("user", response())),
      "response count": round("sig", response(), response()),
      "response mismatch": round("sig", response({ id: "other" })),
      "not an object": round("sig", response({ response: "ok" })),
      "part after response": round("sig", response(), { text: "a" }),
      "image beside response": round("sig", image("png"), response()),
      "no parts": talk(turn("user")),
      "empty text": talk(turn("user", { text: "" })),
      "missing signature": round(undefined, response()),
      "wrong signature": round("other", response()),
      "image type": talk(turn("user", image("gif"))),
      "response media type": round("sig", response({ parts: [image("heic")] })),
      "tool name": { ...talk(hi), tools: [{ functionDeclarations: [{ name: "1f" }] }] },
    },
  );
});

describe("Chat Completions", () => {
  const call = (id = ID) => ({ id, type: "function", function: { name: "f", arguments: "{}" } });
  const asks = (more = {}) => say("assistant", null, { tool_calls: [call()], ...more });
  const result = say("tool", "ok", { tool_call_id: ID });
  const image = (type) => [{ type: "image_url", image_url: { url: `data:image/${type};base64,AA` } }];
  const seeing = chat(say("user", image("png")), asks(), result, answer, user);
  const everywhere = {
    "result without call": chat(user, result),
    "tool name": { ...chat(user), tools: [{ function: { name: "a.b" } }] },
    "image role": chat(user, asks(), { ...result, content: image("png") }),
  };
  const likeOpenAI = {
    ...everywhere,
    "call without result": chat(user, asks(), user, result),
    "empty tool_calls": chat(user, asks({ tool_calls: [] }), user),
    "no content": chat(user, say("assistant", null), user),
    "image type": chat(say("user", image("bmp"))),
  };

  describe("OpenAI", () => {
    table(openai.checkChat, openai.CHAT_RULES, [seeing, chat(user, asks(), result, user)], {
      ...likeOpenAI,
      "id length": chat(user, asks({ tool_calls: [call("a".repeat(41))] })),
    });
  });

  describe("Mistral", () => {
    table(mistral.check, mistral.RULES, [seeing, chat(say("system", "a"), user, asks(), result, asks(), result)], {
      ...everywhere,
      alternation: chat(user, asks(), result, user),
      role: chat(user, say("system", "a")),
      "user after tool": chat(user, asks(), result, user),
      "last role": chat(user, answer),
      "result count": chat(user, asks(), answer, user),
      "repeated id": chat(user, asks({ tool_calls: [call(), call()] }), result, result),
      "id pattern": chat(user, asks({ tool_calls: [call("call_1234")] })),
      "content with calls": chat(user, asks({ content: "a" }), result),
      "empty assistant": chat(user, say("assistant", ""), user),
      "unknown field": chat(user, asks({ reasoning_content: "Hm" }), result),
    });
  });

  describe("DeepSeek", () => {
    const round = (reasoning_content, ...rest) => ({
      ...chat(user, asks({ reasoning_content }), result, ...rest),
      tools: [{ function: { name: "f" } }],
    });
    table(
      deepseek.check,
      deepseek.RULES,
      [round("Hm", user, user), { ...round(), thinking: { type: "disabled" } }, { ...seeing, model: "deepseek-flash" }],
      {
        ...likeOpenAI,
        "missing reasoning": round("Hm", answer, user),
        "empty reasoning": round(""),
        "reasoning changed": round("Oh"),
        "successive roles": { ...chat(user, user), model: "deepseek-reasoner" },
        role: chat(say("developer", "a"), user),
        "text-only model": { ...seeing, model: "deepseek-v4-pro" },
      },
    );
  });
});
