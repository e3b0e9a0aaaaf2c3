// What a server for open models leaves in the text when it does not know the model's format.

import { describe, expect, test } from "vitest";
import { isTextCall } from "../../src/models/providers/text-calls.js";
import { ThinkTags } from "../../src/models/providers/think-tags.js";
import { connect } from "./connect.js";
import { converse, getToolName } from "./conversation.js";

const tools = [getToolName("read_note", { name: { type: "string" } })];
const READ = [{ name: "read_note", args: { name: "a" } }];
const CALL = '{"name": "read_note", "arguments": {"name": "a"}}';

/** A turn that arrives in pieces of `size`: what was streamed before its end, all that was, and its answer. */
function play(text: string, size: number, { tags = new ThinkTags(), isCut = false } = {}) {
  let shown = "";
  const reader = tags.startTurn((delta) => {
    shown += delta;
  });
  for (let at = 0; at < text.length; at += size) reader.addText(text.slice(at, at + size));
  const early = shown;
  const answer = reader.end(isCut)?.answer ?? text;
  return { early, shown, answer };
}

function afterTurn(text: string) {
  const tags = new ThinkTags();
  play(text, 1, { tags });
  return tags;
}

test.for([
  "<think>\nHm.\n</think>\n\n",
  "\n<think></think>",
  "[THINK]Hm.[/THINK]",
  `<think>${"Hm. ".repeat(40)}Is \`</think>\` a tag?</think> `,
  `${"The template opened it. ".repeat(9)}\n</think>\n\n`,
  "So did this one.</think>",
  "And this.[/THINK]",
  "<think> the user asks.\n</think>\n",
])("only the answer is streamed, wherever the chunks end: %j", (reasoning) => {
  const answer = "It is Sunday.\n</think>\nStill the answer.";
  for (const size of [1, 2, 3, 7, 999]) {
    expect(play(reasoning + answer, size)).toEqual({ early: answer, shown: answer, answer });
  }
});

test.for([
  "Qwen writes <think>first</think> and then answers.",
  "Qwen writes <think>\nfirst\n</think>\nAnd then answers.",
  "It ends with </think>\nand goes on.",
  "It ends with `</think>`, or with '</think>'.",
  "Like this:\n```\nHm.\n</think>\n```\nSee?",
  "<think> and </think> enclose the reasoning.",
  "<think>…</think> holds the reasoning.",
  "</think> closes it.",
  "<thin",
  "[TODO] Buy milk.",
])("an answer that quotes a tag stays whole: %j", (text) => {
  for (const size of [1, 3, 999]) {
    for (const tags of [new ThinkTags(), afterTurn("Hi.")]) {
      expect(play(text, size, { tags })).toMatchObject({ shown: text, answer: text });
    }
  }
});

test("text is held back only while the template may have opened the tag", () => {
  const streams = (tags) => play("Hi there.", 1, { tags }).early !== "";
  const before = ["Hi.", "", "<think>Hm.</think>Hi.", "Hm.</think>Hi."].map(afterTurn);
  expect([new ThinkTags(), ...before].map(streams)).toEqual([false, true, true, true, false]);
  expect(play("<think>Hm.</think>Hi.", 1, { tags: afterTurn("Hi.") }).shown).toBe("Hi.");
  expect(play("Hm, and", 1, { tags: afterTurn("Hm.</think>Hi."), isCut: true })).toMatchObject({ shown: "" });
});

test.for([
  `<tool_call>\n${CALL}\n</tool_call>`,
  `I will look.\n<tool_call>\n{"name": "made_up", "argu`,
  `<tool_call>${CALL}</tool_call>\nThe note says Sunday.`,
  "<tool_call>read_note\n<arg_key>name</arg_key>",
  "<tool_call>\n<function=read_note>\n<parameter=name>\na\n</parameter>\n</function>\n</tool_call>",
  '<function=read_note>{"name": "a"}</function>',
  '<minimax:tool_call>\n<invoke name="read_note">\n</invoke>\n</minimax:tool_call>',
  `[TOOL_CALLS] [${CALL}]`,
  'I will look.[TOOL_CALLS]read_note[ARGS]{"name": "a"}',
  "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read_note\n```json\n{}\n```<｜tool▁call▁end｜>",
  '<｜DSML｜function_calls>\n<｜DSML｜invoke name="read_note">',
  '<|python_tag|>{"name": "read_note", "parameters": {}}',
  "<|tool_call>call:read_note{}<tool_call|>",
  '<|channel|>commentary to=functions.read_note <|message|>{"name": "a"}',
  '[read_note(name="a")]',
  CALL,
  `Here it goes:\n[${CALL}, ${CALL}]`,
  `\`\`\`json\n${CALL}\n\`\`\``,
])("this is a call: %j", (text) => {
  expect(isTextCall(text, ["read_note"])).toBe(true);
});

test.for([
  "Qwen puts calls between <tool_call> and </tool_call>",
  "<tool_call></tool_call> is Qwen's, and [TOOL_CALLS] is Mistral's (says your note)",
  `Your note has <tool_call>${CALL}</tool_call> in it.`,
  `Your note has \`<tool_call>${CALL}\` (odd)`,
  `Your note says:\n> <tool_call>${CALL}</tool_call>`,
  `Your note says:\n\`\`\`\n<tool_call>\n${CALL}\n</tool_call>\n\`\`\``,
  `A call looks like this:\n\`\`\`json\n${CALL}\n\`\`\``,
  '{"name": "Ada", "arguments": ["cost"]}',
  '{"name": "read_note", "description": "Reads.", "parameters": {}}',
  "print(end=1)",
])("this is an answer: %j", (text) => {
  expect(isTextCall(text, ["read_note"])).toBe(false);
});

describe.for(["ollama", "openai-compatible"])("%s", (provider) => {
  test("reasoning in the text is not shown, and goes back in the text between both tags", async (context) => {
    const turns = ["<think>\nOne.\n</think>\n\nLooking.", "Two.\n</think>\n", "[THINK]Three."];
    const replies = [...turns.map((text) => ({ text, calls: READ })), { text: "Four.\n</think>\n\nSunday." }];
    const { model, requests, ask, streamed } = await connect(context, provider, replies);
    expect(await converse(model, tools)).toMatchObject({ answer: "Sunday.", calls: { length: 3 } });
    const sent = requests[3].body.messages.filter(({ role }) => role === "assistant");
    expect(sent.map(({ role, tool_calls, ...rest }) => rest)).toEqual(
      [turns[0], `<think>\n${turns[1]}`, `${turns[2]}[/THINK]`].map((content) => ({ content })),
    );
    await ask();
    expect(streamed.join("")).toBe("Sunday.");
  });

  test.for([
    [{ text: "<think>\nHm, and" }, /inside its reasoning/],
    [{ text: "<think>\nHm, and", tooLong: true }, /output limit/],
    [{ text: `<think>\nHm.\n<tool_call>\n${CALL}\n</tool_call>` }, /as plain text/],
    [
      { text: `<think>Hm.</think>${CALL}` },
      provider === "ollama" ? /plain text.*update Ollama/ : /plain text.*--jinja/,
    ],
  ])("%j is no answer, and the message says why", async ([reply, message], context) => {
    const { ask, requests } = await connect(context, provider, [reply]);
    expect(await ask({ tools })).toEqual({ kind: "failed", message: expect.stringMatching(message) });
    expect(requests).toHaveLength(1);
  });

  test("a call in the text is not made beside a real one", async (context) => {
    const { ask } = await connect(context, provider, [{ text: `<tool_call>${CALL}</tool_call>`, calls: READ }]);
    expect((await ask({ tools })).calls).toHaveLength(1);
  });
});

test("after reasoning in a field of its own, even the first answer streams", async (context) => {
  const { ask, streamed } = await connect(context, "ollama", [{ signature: "Hm.", text: "On Sunday." }]);
  await ask();
  expect(streamed).toEqual(["On", " Sunday."]);
});
