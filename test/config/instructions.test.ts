import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findInstructionsFile, readInstructions, recallAnswer, storeAnswer } from "../../src/config/instructions.js";
import { userFolder } from "../../src/system/home.js";
import { listFiles } from "../../src/system/paths.js";
import { folderWith } from "../support/files.js";
import { ROOT } from "../support/holdfast.js";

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
