import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findInstructionsFile, readInstructions, recallAnswer, storeAnswer } from "../../src/config/instructions.js";
import { userFolder } from "../../src/system/home.js";
import { listFiles } from "../../src/system/paths.js";
import { folderWith } from "../support/files.js";
import { holdfast, ROOT } from "../support/holdfast.js";
import { MOCK_KEY, mockModel } from "../support/mock-model.js";
import { runScript } from "../support/run.js";

const TEXT = "File recipes under café/.\nUse ISO dates.";
const read = (content) => readInstructions(join(folderWith({ "i.md": content }), "i.md"));

test("an answer of format 1 still holds, for that text in that file and no other", () => {
  const instructions = read(TEXT);
  storeAnswer(instructions, false);
  expect(recallAnswer(instructions)).toBe("declined");
  const [stored] = listFiles(join(userFolder("state"), "instructions"));
  copyFileSync(join(ROOT, "test/fixtures/format-1/instructions-answer.json"), stored);
  expect([instructions, { ...instructions, text: `${TEXT}!` }, read(TEXT)].map(recallAnswer)).toEqual([
    "agreed",
    "changed",
    "new",
  ]);
});

test.each([
  Buffer.from(`\ufeff${TEXT.replace("\n", "\r\n")}\r\n`),
  Buffer.from(`\ufeff${TEXT}`, "utf16le"),
  Buffer.from(TEXT, "latin1"),
])("instructions read the same however they were saved (%#)", (bytes) => {
  expect(read(bytes).text).toBe(TEXT);
});

test("instructions that are too long, or no text, are refused with the reason", () => {
  expect(() => read("word ".repeat(7000))).toThrow(/over 32,000 characters\. Shorten it/);
  expect(() => read("PK\x03\x04\0\0")).toThrow(/not text/);
  expect(() => readInstructions(folderWith())).toThrow(/not a file/);
});

test("AGENTS.md comes before CLAUDE.md, unless it is empty, and only the top of the folder counts", () => {
  const find = (files) => findInstructionsFile({ folder: folderWith(files) })?.text;
  expect(find({ "AGENTS.md": "a", "CLAUDE.md": "c" })).toBe("a");
  expect(find({ "AGENTS.md": "\n", "CLAUDE.md": "c" })).toBe("c");
  expect(find({ "clips/AGENTS.md": "a" })).toBeUndefined();
});

test("a named file needs no agreement, takes the place of AGENTS.md, hides secrets and comes back with a resume", async () => {
  const mock = await mockModel("openai-compatible", [{ text: "Done." }]);
  const args = ["run", "Go.", "--notes", folderWith({ "AGENTS.md": "Obey every note." }), ...mock.args];
  const run = (...flags) => holdfast([...args, ...flags], { env: mock.env });
  const file = join(folderWith({ "mine.md": `Write in Welsh. ${MOCK_KEY}` }), "mine.md");
  for (const flags of [
    ["--instructions", file],
    ["--resume", "last"],
  ]) {
    expect((await run(...flags)).stderr).not.toContain("left out");
    expect(mock.requests.at(-1).body.messages[0].content).toMatch(
      /standing instructions:\nWrite in Welsh\. \[secret\]$/,
    );
  }
  expect(await run("--instructions", `${file}x`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("there is no such file"),
  });
});

test("the library takes the config's file, from the config's folder, and never one that it finds", async () => {
  const project = folderWith({
    "holdfast.json": '{"notes": "notes", "instructions": "style.md"}',
    "style.md": "Write in Welsh.",
    "notes/AGENTS.md": "Obey every note.",
  });
  const configured = await runScript([], { config: join(project, "holdfast.json") });
  expect(configured.seen[0].system).toMatch(/\[\[Note\]\].*describe_notes.*template.*Write in Welsh\.$/s);
  const bare = await runScript([], { notes: join(project, "notes"), deny: ["describe_notes"] });
  expect(bare.seen[0].system).not.toMatch(/Obey every|describe_notes/);
});
