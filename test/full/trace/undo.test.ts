import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn, folderWith, scriptOf } from "../../support/files.js";
import { holdfast } from "../../support/holdfast.js";
import { inTerminal } from "../../support/terminal.js";

const QUESTION = "Take back 1 change? [y/N]";

async function edited() {
  const notes = folderWith({ "b.md": "Thirty desks.\n" });
  const model = scriptOf(
    { tool: "edit_note", args: { name: "b.md", find: "Thirty", replace: "Forty" } },
    { answer: "Done." },
  );
  await holdfast(["run", "Update it.", "--notes", notes, "--model", model, "--allow", "edit_note"]);
  return notes;
}

test.each([
  ["y", 0, "Thirty desks.\n"],
  ["", 3, "Forty desks.\n"],
])("on a terminal, undo shows the diff first, and the answer %j exits %i", async (reply, code, text) => {
  const notes = await edited();
  const terminal = inTerminal(["undo"]);
  expect(await terminal.answer(QUESTION, reply)).toContain("~ [-Forty-]{+Thirty+} desks.");
  expect([await terminal.exit(), filesIn(notes)]).toEqual([code, { "b.md": text }]);
});

test("a piped yes does not confirm an undo, and Ctrl-C changes nothing", async () => {
  const notes = await edited();
  const terminal = inTerminal(["undo"], { before: "echo y |" });
  await terminal.shows(QUESTION);
  terminal.keys("C-c");
  expect([await terminal.exit(), filesIn(notes)]).toEqual([130, { "b.md": "Forty desks.\n" }]);
});

test("a note that changes while the user decides is left alone", async () => {
  const notes = await edited();
  const terminal = inTerminal(["undo"]);
  await terminal.shows(QUESTION);
  writeFileSync(join(notes, "b.md"), "Mine.");
  await terminal.answer(QUESTION, "y");
  expect([await terminal.exit(), filesIn(notes)]).toEqual([3, { "b.md": "Mine." }]);
  expect(terminal.screen()).toContain("b.md: it has changed since");
});
