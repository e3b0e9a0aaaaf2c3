import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../../drafts/jobs.js";
import { filesIn, folderWith, scriptOf } from "../../support/files.js";
import { holdfast } from "../../support/holdfast.js";
import { reviewed } from "../../support/review.js";
import { runScript } from "../../support/run.js";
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
  expect(await terminal.answer(QUESTION, reply)).toMatch(/-Forty desks\.\s+\+Thirty desks\./);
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

const append = (name, text) => call("append_note", { name, text });

test("--step takes back one call, unless a later one has changed its note, and --list names the task", async () => {
  const notes = folderWith({ "a.md": "a\n", "b.md": "b\n" });
  const turns = [append("a.md", "1"), append("b.md", "2"), append("a.md", "3"), call("count_notes")];
  const { run } = await runScript(turns, { notes, task: "Add\nthe \x1b[2Jnumbers.", allow: ["append_note"] });
  const undo = (step) => holdfast(["undo", run, "--step", step, "--yes"]);
  expect((await holdfast(["undo", "--list"])).stdout).toContain(`${notes}  Add the \\e[2Jnumbers.\n`);
  expect((await holdfast(["undo", "--step", "2"])).stdout).toContain(`To confirm: holdfast undo ${run} --step 2 --yes`);
  expect([(await undo("2")).code, filesIn(notes)]).toEqual([0, { "a.md": "a\n1\n3\n", "b.md": "b\n" }]);
  expect(await undo("1")).toMatchObject({ code: 3, stdout: expect.stringContaining("a.md: it has changed since") });
  expect((await undo("2")).stdout).toContain("taken back already");
  expect((await undo("4")).stdout).toContain("changed no note");
  expect(await undo("9")).toMatchObject({ code: 2, stderr: expect.stringContaining("no call in step 9") });
  await holdfast(["undo", run, "--yes"]);
  expect(filesIn(notes)).toEqual({ "a.md": "a\n", "b.md": "b\n" });
});

test.each(["2", "6"])(
  "--step %s, a drafted call or its review, takes back the whole item that holds it",
  async (step) => {
    const notes = folderWith({ "a.md": "a\n", "b.md": "b\n" });
    const { run } = await runScript([append("a.md", "1"), append("a.md", "2"), append("b.md", "3")], {
      notes,
      ask: "draft",
    });
    await reviewed(run);
    const { code } = await holdfast(["undo", run, "--step", step, "--yes"]);
    expect([code, filesIn(notes)]).toEqual([0, { "a.md": "a\n", "b.md": "b\n3\n" }]);
  },
);
