import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn } from "../support/files.js";
import { notesWith } from "./connect.js";

const NOT_DOWNLOADED = "not downloaded from iCloud";

test("a note that iCloud has not downloaded is named as such, and nothing takes its name", async () => {
  const files = {
    "a.md": "a",
    "days/.Diary.md.icloud": "stub",
    ".cafe\u0301.md.icloud": "stub",
    ".obsidian/daily-notes.json": '{"folder":"days","format":"[Diary]"}',
  };
  const { refusal, folder } = await notesWith(files);
  for (const [tool, args] of [
    ["read_note", { name: "days/Diary.md" }],
    ["read_note", { name: "days/diary.md" }],
    ["read_note", { name: "Diary" }],
    ["read_note", { name: "caf\u00e9.md" }],
    ["append_note", { name: "today", text: "x" }],
    ["delete_note", { name: "days/Diary.md" }],
    ["add_note", { title: "Diary", folder: "days" }],
    ["add_note", { title: "DIARY", folder: "days" }],
    ["move_note", { name: "a.md", to: "days/diary.md" }],
  ])
    expect(await refusal(tool, args), JSON.stringify(args)).toContain(NOT_DOWNLOADED);
  expect(filesIn(folder)).toEqual(files);
});

test("a restored note gets another name than one that is not downloaded", async () => {
  const { call, write } = await notesWith({ "a.md": "old" });
  await call("delete_note", { name: "a.md" });
  write(".a.md.icloud", "stub");
  expect((await call("restore_note", { name: "a.md" })).name).toBe("a 2.md");
});

test("lists and searches name it from its eviction until its download, unless it is excluded", async () => {
  const { call, folder } = await notesWith({ "a.md": "word", ".secret.md.icloud": "" }, { exclude: ["secret.md"] });
  expect((await call("search_notes")).skipped).toBeUndefined();
  renameSync(join(folder, "a.md"), join(folder, ".a.md.icloud"));
  for (const tool of ["search_notes", "list_notes", "count_notes"])
    expect((await call(tool)).skipped).toEqual([`a.md: it is ${NOT_DOWNLOADED}`]);
  renameSync(join(folder, ".a.md.icloud"), join(folder, "a.md"));
  const result = await call("search_notes");
  expect([result.total, result.skipped]).toEqual([1, undefined]);
});

test("a move keeps the links to files that are not downloaded, and names the notes that it could not check", async () => {
  const files = { "a.md": "![](map.png)", "n.md": "[[plan]]", ".map.png.icloud": "", "work/.plan.md.icloud": "" };
  const { call, text } = await notesWith(files);
  expect((await call("move_note", { name: "a.md", to: "x/plan.md" })).skipped).toEqual([
    expect.stringMatching(/^work\/plan\.md: .*not downloaded/),
  ]);
  expect([text("x/plan.md"), text("n.md")]).toEqual(["![](../map.png)", "[[work/plan]]"]);
});

test("today's note is not guessed while its settings are not downloaded", async () => {
  const { refusal } = await notesWith({ ".obsidian/.daily-notes.json.icloud": "" });
  expect(await refusal("append_note", { name: "today", text: "x" })).toContain(NOT_DOWNLOADED);
});
