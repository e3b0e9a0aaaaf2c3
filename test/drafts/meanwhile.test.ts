// What happens to a draft when calls are repeated, come side by side, or the folder changes beneath it.
import { linkSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { resolveSetup } from "../../src/config/setup.js";
import { listHeldCalls } from "../../src/review/held.js";
import { listSections } from "../../src/review/sections.js";
import { openSession } from "../../src/session.js";
import { filesIn, folderWith } from "../support/files.js";
import { reviewed } from "../support/review.js";
import { call } from "./jobs.js";

/** A run whose turns the test makes one by one. `answers` are the user's, in order; then nobody answers. */
async function startRun(files, { ask = "draft", answers = [], allow = [], exclude = [] } = {}) {
  const folder = folderWith(files);
  const session = await openSession(resolveSetup({ notes: { folder, exclude }, allow }));
  onTestFinished(() => session.close());
  const approver = async (questions) => questions.map(() => ({ choice: answers.shift() ?? "later" }));
  const toolbox = session.startRun({ task: "Go.", model: "test", exposed: true }, { ask, approver });
  const make = async ({ tool, args }, signal = new AbortController().signal) =>
    (await toolbox.runTurn([{ name: tool, args }], { signal }))[0].line;
  const listHeld = () => listHeldCalls(toolbox.trace.run).map(({ held }) => held.question.tool);
  return { folder, make, listHeld, run: toolbox.trace.run, read: () => filesIn(folder) };
}

const append = (name, text) => call("append_note", { name, text });
const move = (name, to) => call("move_note", { name, to });

describe("a call that is held for want of an answer, and made again", () => {
  const save = append("Keep.md", "The code is 7.");
  const remove = call("delete_note", { name: "Mail.md" });
  const files = { "Keep.md": "", "Mail.md": "The code is 7.\n" };
  const start = async (...answers) => {
    const run = await startRun(files, { ask: "now", answers: ["later", ...answers], allow: ["delete_note"] });
    for (const one of [save, remove]) await run.make(one);
    return run;
  };

  test("is asked about again, and applied once", async () => {
    const { make, read, listHeld } = await start("yes");
    expect((await make(save)).gate.verdict).toBe("approved");
    expect([read()["Keep.md"], listHeld()]).toEqual(["The code is 7.\n", ["delete_note"]]);
  });

  test("is known again under a loose name", async () => {
    const { make, read, listHeld } = await startRun(files, { ask: "now", answers: ["later", "yes"] });
    const edit = call("edit_note", { name: "mail", find: "7", replace: "8" });
    await make(edit);
    expect((await make(edit)).gate.verdict).toBe("approved");
    expect([read()["Mail.md"], listHeld()]).toEqual(["The code is 8.\n", []]);
  });

  test.each(["no", "later", "none"])("stays ahead of what waits behind it after the answer %s", async (answer) => {
    const { make, read, listHeld, run } = await start(answer);
    await make(save);
    expect(listHeld()).toEqual(["append_note", "delete_note"]);
    expect((await make(call("read_note", { name: "Keep.md" }))).result.text).toBe("The code is 7.\n");
    await reviewed(run, () => undefined);
    expect(read()).toEqual(files);
  });

  test("keeps a rule from running what waits behind it, if it then fails", async () => {
    const { folder, make, read, run } = await start("yes");
    writeFileSync(join(folder, ".holdfast-lock"), "");
    expect((await make(save)).outcome).toBe("failed");
    rmSync(join(folder, ".holdfast-lock"));
    expect([await reviewed(run, () => undefined), read()]).toEqual([["waiting"], files]);
  });

  test("counts as a new call once another has built on it", async () => {
    const { make, read, run } = await startRun({ "a.md": "Lamp: off\n" }, { ask: "now" });
    const turn = (find, replace) => call("edit_note", { name: "a.md", find, replace });
    for (const one of [turn("off", "on"), turn("on", "off"), turn("off", "on")]) await make(one);
    await reviewed(run);
    expect(read()).toEqual({ "a.md": "Lamp: on\n" });
  });
});

test("an allowed change waits behind one that came just before it, on another request", async () => {
  const { make, read } = await startRun({ "a.md": "A.\n", "b.md": "B.\n" }, { ask: "later", allow: ["delete_note"] });
  const first = make(append("a.md", "B."));
  const lines = await Promise.all([first, make(call("delete_note", { name: "b.md" }))]);
  const [held, allowed] = lines.sort((a, b) => a.step - b.step).map(({ tool, gate }) => `${tool} ${gate.verdict}`);
  expect([held, allowed]).not.toEqual(["append_note held", "delete_note allowed"]);
  expect("b.md" in read()).toBe(lines.every(({ gate }) => gate.verdict === "held"));
});

describe("while a draft waits, the model", () => {
  const readNote = call("read_note", { name: "a.md" });

  test("reads what the user has added to a drafted note", async () => {
    const { folder, make } = await startRun({ "a.md": "One.\n" });
    await make(append("a.md", "Drafted."));
    writeFileSync(join(folder, "a.md"), "Mine.\nOne.\n");
    await setTimeout(1);
    expect((await make(readNote)).result.text).toBe("Mine.\nOne.\nDrafted.\n");
  });

  test("cannot read a drafted note that the user has since hidden", async () => {
    const { folder, make } = await startRun({ "a.md": "PIN 1234\n", "private/b.md": "" }, { exclude: ["private"] });
    await make(append("a.md", "Drafted."));
    renameSync(join(folder, "a.md"), join(folder, "private/a.md"));
    await setTimeout(1);
    const lines = [await make(readNote), await make(call("search_notes", { query: "PIN" }))];
    expect(JSON.stringify(lines)).not.toContain("1234");
  });

  test("is told if the folder is gone, and can go on once it is back", async () => {
    const { folder, make } = await startRun({});
    rmSync(folder, { recursive: true });
    expect((await make(call("add_note", { title: "a" }))).outcome).toBe("failed");
    mkdirSync(folder);
    expect((await make(call("add_note", { title: "a" }))).draft).toBe(true);
  });

  test("cannot put a folder in the place of a note that it deletes", async () => {
    const { folder, make } = await startRun({ "a.md": "" });
    await make(call("delete_note", { name: "a.md" }));
    const { result } = await make(call("add_note", { title: "b", folder: "a.md" }));
    expect(result.error).toContain("would have the name of a file");
    expect(result.error).not.toContain(folder);
  });

  test("is refused more once the draft holds 256 MB", async () => {
    const { make, run, listHeld } = await startRun({ "a.md": "" });
    await make(append("a.md", "One."));
    const [{ file, held }] = listHeldCalls(run);
    writeFileSync(file, JSON.stringify(held) + " ".repeat(256 * 2 ** 20));
    await reviewed(run, () => ({ choice: "comment", comment: "More." }));
    expect((await make(append("a.md", "Two."))).gate.reason).toContain("256 MB");
    expect(listHeld()).toHaveLength(1);
    rmSync(file);
  });
});

test("notes do not trade names if that would change a file that is linked to one of them", async () => {
  const { folder, make, read, run } = await startRun({ "a.md": "A.\n", "b.md": "B.\n" });
  linkSync(join(folder, "a.md"), join(folder, "twin.md"));
  for (const one of [move("a.md", "t.md"), move("b.md", "a.md"), move("t.md", "b.md")]) await make(one);
  expect((await reviewed(run))[0]).toContain("hard links");
  expect(read()).toEqual({ "a.md": "A.\n", "b.md": "B.\n", "twin.md": "A.\n" });
});

test("notes that trade names keep what was typed in one while the user was asked", async () => {
  const { folder, make, read, run } = await startRun({ "a.md": "A.\n", "b.md": "B.\n" });
  for (const one of [move("a.md", "t.md"), move("b.md", "a.md"), move("t.md", "b.md")]) await make(one);
  await reviewed(run, () => writeFileSync(join(folder, "a.md"), "A.\nTyped.\n") ?? "accept");
  expect(read()).toEqual({ "a.md": "B.\n", "b.md": "A.\nTyped.\n" });
});

test("a remote image that was to move gets its own question once its removal is rejected", async () => {
  const image = "![](https://example.invalid/a.png)";
  const { make, read, run } = await startRun({ "a.md": `${image}\n`, "b.md": "" }, { allow: ["append_note"] });
  await make(call("add_note", { title: "First" }));
  await make(append("b.md", image));
  await make(call("delete_note", { name: "a.md" }));
  const kinds = new Set();
  await reviewed(run, ({ changes: [{ kind, name }] }, review) => {
    for (const section of listSections(review)) kinds.add(section.kind);
    return kind === "delete" ? "reject" : name === "b.md" ? undefined : "accept";
  });
  expect([kinds.has("active"), read()["b.md"]]).toEqual([true, ""]);
});
