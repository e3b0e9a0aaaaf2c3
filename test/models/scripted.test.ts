import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { chooseModel } from "../../src/models/choose.js";
import { readScript } from "../../src/models/script-file.js";
import { scriptedModel } from "../../src/models/scripted.js";
import { HoldfastError } from "../../src/system/error.js";
import { folderWith, scriptOf } from "../support/files.js";
import { converse, getToolName } from "./conversation.js";

const TOOLS = [
  getToolName("list_notes"),
  getToolName("send", {}, { server: "mail", name: "mail_send" }),
  getToolName("send", {}, { server: "chat", name: "chat_send" }),
];
const writeTrace = (content) => join(folderWith({ "s.jsonl": content }), "s.jsonl");

test("a script plays single calls, calls asked for together and the answer, under their wire names", async () => {
  const spec = scriptOf({ tool: "list_notes" }, [{ tool: "mail/send", args: { to: "a" } }, { tool: "send" }], {
    answer: "Done.",
  });
  const { calls, answer, messages } = await converse(await chooseModel(spec), TOOLS);
  expect(calls).toEqual([
    ["list_notes", {}],
    ["mail_send", { to: "a" }],
    ["send", {}],
  ]);
  expect(answer).toBe("Done.");
  expect(messages.filter(({ role }) => role === "assistant")).toHaveLength(3);
});

test("a script goes on where a resumed history left off, and starts afresh on another script's history", async () => {
  const turns = [{ tool: "list_notes" }, { tool: "mail/send" }, { answer: "Done." }];
  const { messages } = await converse(scriptedModel(turns), TOOLS);
  const resume = async (script) =>
    (await converse(scriptedModel(script), TOOLS, undefined, messages.slice(0, 3))).calls;
  expect(await resume(turns)).toEqual([["mail_send", {}]]);
  expect(await resume([{ tool: "chat/send" }])).toEqual([["chat_send", {}]]);
});

test("a trace is a script: turns stay together, reviews are skipped, and a cut last line is left out", () => {
  const lines = [
    { step: 0, format: 1, task: "Go." },
    { step: 1, turn: 1, server: "notes", tool: "a", args: {} },
    { step: 2, turn: 1, server: "notes", tool: "b", args: { n: 1 } },
    { step: 2, turn: 1, server: "notes", tool: "b", args: { n: 1 }, result: {} },
    { step: 3, answer: "One." },
    { step: 4, review: 2, server: "notes", tool: "b", args: {} },
    { step: 5, task: "More." },
    { step: 6, answer: "Two." },
  ];
  expect(readScript(writeTrace(`${lines.map((line) => JSON.stringify(line)).join("\n")}\n{"step":7,"to`))).toEqual([
    [
      { tool: "notes/a", args: {} },
      { tool: "notes/b", args: { n: 1 } },
    ],
    { answer: "One." },
    { answer: "Two." },
  ]);
});

test("a script saved with a BOM, CRLF, blank lines or as UTF-16 reads like a clean one", () => {
  const text = '\ufeff{"tool":"a"}\r\n\r\n {"answer":"é"} \r\n';
  for (const bytes of [Buffer.from(text), Buffer.from(text, "utf16le")]) {
    expect(readScript(writeTrace(bytes))).toEqual([{ tool: "a" }, { answer: "é" }]);
  }
});

test.each([
  ['{"tool":"a"}\n{"tool":', /s\.jsonl, line 2: this is not valid JSON/],
  ['{"tool":"a","arg":{}}', /line 1: unexpected key "arg"/],
  ['\n{"answer":3}', /line 2: "answer" must be text/],
  ["[]", /line 1: the list of calls is empty/],
  ['{"step":0,"format":2}', /format 2.*Update Holdfast/],
  ["", /is empty/],
])("a broken script is named with its line: %s", (content, message) => {
  expect(() => readScript(writeTrace(content))).toThrow(message);
});

test("any file is either a script or one clear line", () => {
  const file = (values) => writeTrace(values.map((value) => JSON.stringify(value)).join("\n"));
  const line = fc.dictionary(fc.constantFrom("step", "tool", "args", "answer", "turn"), fc.jsonValue({ maxDepth: 1 }));
  fc.assert(
    fc.property(fc.array(fc.oneof(line, fc.jsonValue()), { maxLength: 3 }), (values) => {
      try {
        readScript(file(values));
      } catch (error) {
        expect(error).toBeInstanceOf(HoldfastError);
        expect(error.message).not.toContain("\n");
      }
    }),
  );
});
