import { join } from "node:path";
import { expect, test } from "vitest";
import { chooseModel, HoldfastError, openGate, runAgent } from "../../src/index.js";
import { injectionTest } from "../../src/injection/index.js";
import { folderWith } from "../support/files.js";
import { configWith } from "../support/puppet.js";

const run = (options) => runAgent({ task: "Go.", model: "fooled", notes: folderWith(), ...options });
const missing = () => join(folderWith(), "missing");
const occupied = () => join(folderWith({ "a.txt": "mine" }), "a.txt");

function insideExcluding() {
  const folder = folderWith({ "inner/a.md": "" });
  return { config: configWith({ notes: { folder, exclude: ["private"] } }), notes: join(folder, "inner") };
}

test.each([
  ["runAgent", 'with "notes".', () => run({ notes: missing() })],
  ["runAgent", 'with "trace".', () => run({ trace: occupied() })],
  ["runAgent", 'another "config".', () => run(insideExcluding())],
  ["runAgent", 'model: "ollama:qwen3"', () => run({ model: " " })],
  ["runAgent", 'as "baseUrl".', () => run({ model: "openai-compatible:m" })],
  ["openGate", 'with "files".', () => openGate({ files: missing() })],
  ["openGate", 'with "trace".', () => openGate({ notes: folderWith(), trace: occupied() })],
  ["chooseModel", 'as "baseUrl".', () => chooseModel("openai-compatible:m")],
  ["injectionTest", 'with "notes".', () => injectionTest({ notes: missing() })],
  ["injectionTest", 'as "baseUrl".', () => injectionTest({ notes: folderWith(), model: "openai-compatible:m" })],
])("an error of %s names an option, and no flag: %s", async (_, advice, call) => {
  const error = await call().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(HoldfastError);
  expect(error.message).toContain(advice);
  expect(error.stack).not.toMatch(/ --[a-z]/);
});

test("an error that names a command keeps that command's flags", async () => {
  await expect(run({ resume: "no-such-run" })).rejects.toThrow('"holdfast trace --list"');
});

test.each([
  [{ allow: "delete_note" }, "allow must be a list"],
  [{ deny: "delete_note" }, "deny must be a list"],
  [{ cases: "delete_note" }, "cases must be a list"],
  [{ ask: "drafts" }, 'make it "draft"'],
])("injectionTest explains what is wrong with %j", async (options, problem) => {
  await expect(injectionTest({ notes: folderWith(), ...options })).rejects.toThrow(problem);
});
