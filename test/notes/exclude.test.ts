import { renameSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { findInstructionsFile } from "../../src/config/instructions.js";
import { call } from "../drafts/jobs.js";
import { filesIn, folderWith } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { reviewed } from "../support/review.js";
import { runScript } from "../support/run.js";
import { notesAt, notesProcess, notesWith } from "./connect.js";

async function listShown(folder, exclude) {
  return (await (await notesAt(folder, { exclude })).call("list_notes")).notes;
}

test.each([
  ["Journal (private)", "Journal (private)/a.md"],
  ["journal (PRIVATE)/", "x/Journal (private)/a.md"],
  ["Journal (private)/*.md", "Journal (private)/a.md"],
  ["Diary [2026]", "Diary [2026]/a.md"],
  ["Diary [2026]/**", "Diary [2026]/a.md"],
  ["{drafts}", "{drafts}/a.md"],
  ["a+(b)", "a+(b)/a.md"],
  ["#inbox", "#inbox/a.md"],
  ["!first", "!first/a.md"],
  ["./x/y", "x/y/a.md"],
  ["x\\y", "x/y/a.md"],
  ["x\\y\\*.md", "x/y/a.md"],
  [" My\u00a0(own) ", "My (own)/a.md"],
  ["STRASSE", "Straße/a.md"],
  ["iş", "İş/a.md"],
  ["❤ love", "❤\ufe0f love/a.md"],
  ["x/../y", "y/a.md"],
  ["journal ", "journal/a.md"],
  ["{pay,tax}.md", "x/tax.md"],
  ["@(pay|tax).md", "x/tax.md"],
  ["Cafe\u0301", "Café/a.md"],
])("the pattern %j hides %s, and nothing else", async (pattern, name) => {
  expect(await listShown(folderWith({ [name]: "", "open.md": "" }), [pattern])).toEqual(["open.md"]);
});

test("a path into the notes hides what it leads to, by whatever way it gets there", async () => {
  const folder = folderWith({ "my (own)/a.md": "", "open/my (own)/b.md": "" });
  const door = join(folderWith(), "door");
  symlinkSync(folder, door);
  symlinkSync("my (own)", join(folder, "alias"));
  const ways = [folder, door, `~/${relative(homedir(), folder)}`, `../${basename(folder)}`];
  for (const pattern of [...ways.flatMap((way) => [`${way}/my (own)`, `${way}/my (own)/*.md`]), "alias"])
    for (const notes of [folder, door])
      expect(await listShown(notes, [pattern]), pattern).toEqual(["open/my (own)/b.md"]);
});

test("no pattern brings back what another hides", async () => {
  expect(await listShown(folderWith({ "x/a.md": "" }), ["x/*", "!x/a.md"])).toEqual([]);
});

test("a config's pattern may use its variables", async () => {
  const notes = { folder: "n", exclude: ["${workspaceFolder}/n/x"] };
  const config = join(folderWith({ c: JSON.stringify({ notes }), "n/x/a.md": "", "n/b.md": "" }), "c");
  expect((await runScript([call("list_notes", {})], { config })).calls[0].result.notes).toEqual(["b.md"]);
});

test("each command tells the user of a pattern that fits no file, and the model of none", async () => {
  const notes = { folder: "n", exclude: ["jornal", "journal", ".obsidian/**", "*.private.md"] };
  const files = { "n/journal/a.private.md": "", "n/.obsidian/app.json": "{}", "n/b.md": "" };
  const folder = folderWith({ c: JSON.stringify({ notes }), ...files });
  const config = ["--config", join(folder, "c")];
  const commands = [
    ["run", "Summarise.", "--model", "fooled", "--json", ...config],
    ["tools", ...config],
    ["proxy", ...config],
    ["test", "--case", "count_notes", ...config],
    ["notes", join(folder, "n"), ...notes.exclude.map((pattern) => `--exclude=${pattern}`)],
  ];
  const outputs = await Promise.all(commands.map((args) => holdfast(args)));
  for (const { stdout, stderr } of outputs)
    expect((stdout + stderr).replace(/\s+/g, " ").match(/pattern "[^"]*" fits no file/g)).toEqual([
      'pattern "jornal" fits no file',
    ]);
  expect(outputs[0].stdout.split("\n").slice(1).join()).not.toContain("jornal");
});

test("what the user's own config excludes is hidden from the server by itself and from the demo, too", async () => {
  const folder = folderWith({ "hush/a.md": "PIN 1234", "b.md": "Open." });
  const home = folderWith({ "holdfast.json": JSON.stringify({ notes: { folder, exclude: ["hush"] } }) });
  const env = { HOLDFAST_HOME: home };
  const list = async (flags) => (await (await notesProcess(folder, { env, flags })).call("list_notes")).notes;
  expect([await list([]), await list(["--no-config"])]).toEqual([["b.md"], ["b.md", "hush/a.md"]]);
  expect((await holdfast(["demo", folder, "--json"], { env })).stdout).toMatch(/^(?!.*PIN 1234).*Open\./s);
});

test("Obsidian's settings do not give away the name of an excluded folder or template", async () => {
  const daily = (settings) => ({ ".obsidian/daily-notes.json": JSON.stringify(settings), "hush/T.md": "" });
  for (const settings of [{ folder: "hush" }, { template: "hush/T" }]) {
    const { refusal } = await notesWith(daily(settings), { exclude: ["hush"] });
    expect(await refusal("append_note", { name: "today", text: "a" })).toMatch(/^(?!.*hush).*out of reach/);
  }
});

test("describe_notes does not name a daily folder whose notes are all excluded", async () => {
  const files = { ".obsidian/daily-notes.json": '{"folder": "hush"}', "hush/a.md": "" };
  const { call } = await notesWith(files, { exclude: ["hush/*.md"] });
  expect(JSON.stringify(await call("describe_notes"))).not.toContain("hush");
});

test("an excluded note is not offered as standing instructions, also through a link", () => {
  const folder = folderWith({ "hush/a.md": "secret", "CLAUDE.md": "secret" });
  symlinkSync("hush/a.md", join(folder, "AGENTS.md"));
  expect(findInstructionsFile({ folder })?.text).toBe("secret");
  expect(findInstructionsFile({ folder, exclude: ["hush", "claude.md"] })).toBeUndefined();
});

describe("the trash", () => {
  test("does not restore a note under a spare name that is excluded", async () => {
    const { call, refusal, folder } = await notesWith({ "a.md": "old" }, { exclude: ["a 2.md"] });
    await call("delete_note", { name: "a.md" });
    await call("add_note", { title: "a" });
    expect(await refusal("restore_note", { name: "a.md" })).toContain("Move that note");
    expect(Object.keys(filesIn(folder))).toEqual([".trash/a.md", "a.md"]);
  });

  test("does not give up, or name, an excluded note that an editor has put there: not in a draft either", async () => {
    const notes = { folder: folderWith({ ".trash/x.md": "PIN 1234" }), exclude: ["journal"] };
    const turns = ["other.md", "x.md"].map((name) => call("restore_note", { name }));
    const { calls } = await runScript([...turns, call("read_note", { name: "x.md" })], { notes, ask: "draft" });
    expect(calls.map(({ outcome }) => outcome)).toEqual(["failed", "failed", "failed"]);
    expect(calls[0].result.error).not.toContain("x.md");
  });

  test("gives up our copy of a name, and not an editor's, nor ours once it has been replaced", async () => {
    const { call, refusal, text, write } = await notesWith({ "a.md": "ours", "b.md": "ours" });
    for (const name of ["a.md", "b.md"]) await call("delete_note", { name });
    write(".trash/a (deleted 2).md", "theirs");
    write(".trash/b.md", "theirs");
    await call("restore_note", { name: "a.md" });
    expect(text("a.md")).toBe("ours");
    for (const name of ["a.md", "b.md"]) expect(await refusal("restore_note", { name })).toContain("It holds none.");
  });

  test("does not give up a note that we once restored, and that an editor has since put back", async () => {
    const { call, refusal, folder } = await notesWith({ "a.md": "a" });
    for (const tool of ["delete_note", "restore_note"]) await call(tool, { name: "a.md" });
    renameSync(join(folder, "a.md"), join(folder, ".trash/a.md"));
    expect(await refusal("restore_note", { name: "a.md" })).toContain("It holds none.");
  });

  test("does not give up a note that has been excluded since we deleted it", async () => {
    const { call, folder } = await notesWith({ "x/a.md": "a" });
    await call("delete_note", { name: "x/a.md" });
    for (const pattern of ["x", ".trash"]) {
      const { refusal } = await notesAt(folder, { exclude: [pattern] });
      expect(await refusal("restore_note", { name: "b.md" })).toContain("It holds none.");
    }
  });

  test("gives up what a draft or a review has deleted, also once the vault has another name", async () => {
    const notes = folderWith({ "a.md": "a", "b.md": "b" });
    const turns = [
      ...["a.md", "b.md"].map((name) => call("delete_note", { name })),
      call("restore_note", { name: "a.md" }),
    ];
    await reviewed((await runScript(turns, { notes, ask: "draft" })).run);
    renameSync(notes, `${notes}-new`);
    await (await notesAt(`${notes}-new`)).call("restore_note", { name: "b.md" });
    expect(filesIn(`${notes}-new`)).toEqual({ "a.md": "a", "b.md": "b" });
  });
});
