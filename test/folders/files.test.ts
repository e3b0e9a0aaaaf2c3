import {
  appendFileSync,
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { History } from "../../src/changes/history.js";
import { filesIn, folderWith } from "../support/files.js";
import {
  acceptAll,
  configWith,
  DOWNLOADS,
  PICTURE,
  PROJECT,
  stateOf,
  undo,
  withDownloads,
} from "../support/folders.js";
import { holdfast } from "../support/holdfast.js";
import { runScript } from "../support/run.js";

const call = (tool, args) => ({ tool, args });
const draft = (turns, options) => runScript([...turns, { answer: "Done." }], { ask: "draft", ...options });

test("five files are refactored with one answer, the model reads its work, and undo restores every byte", async () => {
  const files = folderWith(PROJECT);
  const before = stateOf(files);
  const edits = Object.keys(PROJECT).map((path) => call("edit_file", { path, find: "getUser", replace: "loadUser" }));
  const { run, calls } = await draft([edits, call("search_files", { query: "loadUser" })], { files });
  expect(JSON.stringify(calls.at(-1).result).match(/m\d\.js/g)).toHaveLength(5);
  expect(stateOf(files)).toEqual(before);
  expect((await acceptAll(run)).questions).toEqual(["changes"]);
  expect(filesIn(files)["src/m3.js"]).toBe(PROJECT["src/m3.js"].replace("getUser", "loadUser"));
  await undo(run);
  expect(stateOf(files)).toEqual(before);
});

test("thirty downloads are sorted with two answers, one of them for the deletes, and stay the same files", async () => {
  const files = withDownloads();
  const [before, [old, ...kept]] = [stateOf(files), DOWNLOADS];
  const inode = statSync(join(files, old.name)).ino;
  const moves = kept.map(({ name, kind }) => call("move_file", { path: name, to: `${kind}/${name}` }));
  const { run, calls } = await draft([moves, call("delete_file", { path: old.name }), call("list_files", {})], {
    files,
  });
  expect(JSON.stringify(calls.at(-1).result)).toContain("Pictures/photo 1.png");
  expect(JSON.stringify(calls.at(-1).result)).not.toContain(old.name);
  expect((await acceptAll(run)).questions).toEqual(["changes", "deletes"]);
  expect(readdirSync(files)).toEqual(["Documents", "Pictures", "Text"]);
  await undo(run);
  expect(stateOf(files)).toEqual(before);
  expect(statSync(join(files, old.name)).ino).toBe(inode);
});

test("a whole folder is moved or deleted with its modes and its empty folders, and comes back so", async () => {
  const files = folderWith({ "a/run.bin": PICTURE, "a/b/c.txt": "c\n", "old/x.txt": "x\n" });
  for (const name of ["a/empty", "old/empty"]) mkdirSync(join(files, name));
  chmodSync(join(files, "old/x.txt"), 0o600);
  const before = stateOf(files);
  const turns = [
    call("move_file", { path: "a", to: "z" }),
    call("delete_file", { path: "old" }),
    call("list_files", {}),
  ];
  const { run, calls } = await draft(turns, { files });
  expect(JSON.stringify(calls.at(-1).result)).not.toMatch(/"a\/|"old/);
  await acceptAll(run);
  expect(Object.keys(stateOf(files)).sort()).toEqual(["z/", "z/b/", "z/b/c.txt", "z/empty/", "z/run.bin"]);
  const redo = /holdfast undo (\S+)/.exec(await undo(run))[1];
  expect(stateOf(files)).toEqual(before);
  await undo(redo);
  expect(readdirSync(files)).toEqual(["z"]);
});

test("to move a folder that holds an empty one is no delete", async () => {
  const files = folderWith({ "a/b.txt": "b" });
  mkdirSync(join(files, "a/empty"));
  const { run } = await draft([call("move_file", { path: "a", to: "z" })], { files });
  expect((await acceptAll(run)).questions).toEqual(["changes"]);
});

test("a deleted file outlives the history's cap, until undo --prune", async () => {
  const files = folderWith({ "a.png": PICTURE });
  const { run } = await runScript([call("delete_file", { path: "a.png" }), { answer: "Done." }], {
    files,
    allow: ["delete_file"],
  });
  const history = new History(undefined, { bytes: 1, changes: 0 });
  history.evictOldest();
  const [{ before }] = history.of(run)[0].files;
  expect(history.deleted.has(before.stored)).toBe(true);
  history.prune(Date.now() + 1000, new Set());
  expect(history.deleted.has(before.stored)).toBe(false);
});

test("a held write does not overwrite a line that the user has added since", async () => {
  const files = folderWith({ "a.txt": "one\ntwo\n" });
  const { run } = await draft([call("write_file", { path: "a.txt", text: "one\n2\n" })], { files });
  appendFileSync(join(files, "a.txt"), "mine\n");
  expect((await acceptAll(run)).questions).toEqual(["conflict"]);
  expect(filesIn(files)["a.txt"]).toBe("one\ntwo\nmine\n");
});

test.each([
  ["are the files' folder", ""],
  ["lie in the files' folder", "vault/"],
])("notes that %s share one draft with them", async (_, prefix) => {
  const files = folderWith({ [`${prefix}a.md`]: "# A\n", [`${prefix}old.md`]: "Old.\n" });
  const [notes, before] = [join(files, prefix), stateOf(files)];
  const turns = [
    call("write_file", { path: `${prefix}b.md`, text: "See [[a]].\n" }),
    call("move_note", { name: "a.md", to: "c.md" }),
    call("delete_note", { name: "old.md" }),
    call("read_file", { path: `${prefix}b.md` }),
  ];
  const { run, calls } = await draft(turns, { files, notes });
  expect(calls.at(-1).result.text).toBe("See [[c]].\n");
  expect((await acceptAll(run)).questions).toEqual(["changes", "deletes"]);
  expect(filesIn(notes)).toEqual({ "b.md": "See [[c]].\n", "c.md": "# A\n", ".trash/old.md": "Old.\n" });
  const restored = await draft([call("restore_note", { name: "old.md" })], { notes });
  expect(restored.calls[0].result).toMatchObject({ name: "old.md" });
  await undo(run);
  expect(stateOf(files)).toEqual(before);
});

test("two folders are one review, in which each name says whose it is", async () => {
  const top = folderWith({ "notes/a.md": "A\n", "work/a.md": "A\n" });
  const turn = [call("append_note", { name: "a.md", text: "B" }), call("write_file", { path: "a.md", text: "A\nC\n" })];
  const { run } = await draft([turn], { notes: join(top, "notes"), files: join(top, "work") });
  const { questions, files } = await acceptAll(run);
  expect([questions, files.map(({ name }) => name)]).toEqual([["changes"], ["notes/a.md", "work/a.md"]]);
  expect(filesIn(top)["work/a.md"]).toBe("A\nC\n");
  await undo(run);
  expect(filesIn(top)).toEqual({ "notes/a.md": "A\n", "work/a.md": "A\n" });
});

test.each([
  ["a manifest", call("write_file", { path: "package.json", text: "{}" }), "active_content"],
  ["a script", call("write_file", { path: "go", text: "#!/bin/sh\n" }), "active_content"],
  ["an executable", call("edit_file", { path: "tool", find: "a", replace: "b" }), "active_content"],
  ["text that a move turns into Markdown", call("move_file", { path: "pixel.txt", to: "pixel.md" }), "active_content"],
  [
    "a page that a move puts among the notes",
    call("move_file", { path: "a.html", to: "notes/a.html" }),
    "active_content",
  ],
  ["a config", call("write_file", { path: "holdfast.json", text: "{}" }), "own_file"],
  ["source code", call("write_file", { path: "b.html", text: "<p>" }), "rule"],
])("under a rule, %s gets the verdict that its files call for", async (_, turn, code) => {
  const files = folderWith({
    tool: "a\n",
    "pixel.txt": "![](https://example.com/p)\n",
    "a.html": "<p>",
    "notes/n.md": "",
  });
  chmodSync(join(files, "tool"), 0o755);
  const { calls } = await draft([turn], { files, notes: join(files, "notes"), allow: [turn.tool] });
  expect(calls[0].gate.code).toBe(code);
});

test("a file that the config excludes after the call is not changed by the review", async () => {
  const files = folderWith({ "a.txt": "one\n" });
  const config = configWith({ files });
  const { run } = await draft([call("delete_file", { path: "a.txt" })], { config });
  writeFileSync(config, JSON.stringify({ files: { folder: files, exclude: ["a.txt"] } }));
  expect((await acceptAll(run)).questions).toEqual(["conflict"]);
  expect(existsSync(join(files, "a.txt"))).toBe(true);
});

test("review lists a draft of files without a terminal", async () => {
  const files = folderWith({ "a.png": PICTURE, "b.txt": "one\ntwo\n" });
  const turn = [
    call("delete_file", { path: "a.png" }),
    call("edit_file", { path: "b.txt", find: "two", replace: "2" }),
  ];
  await draft([turn], { files });
  const { stdout } = await holdfast(["review", "--files", files]);
  expect(stdout).toContain("1 file edited, 1 deleted");
  expect(stdout).toContain("a.png (10 bytes)");
});

test("a database that is in use is named before the yes, and holds up nothing else", async () => {
  const files = folderWith({ "a.db": "SQLite format 3\0".padEnd(512, "\0"), "a.db-wal": "frames", "b.txt": "b" });
  const moves = ["a.db", "b.txt"].map((path) => call("move_file", { path, to: `old/${path}` }));
  const { items } = await acceptAll((await draft([moves], { files })).run);
  expect(items[0].conflict).toContain("a.db is a database that is in use");
  expect(Object.keys(filesIn(files)).sort()).toEqual(["a.db", "a.db-wal", "old/b.txt"]);
});

test("a review says that a relative link which moves without its target would lead elsewhere", async () => {
  const files = folderWith({ "a.txt": "a", "d/b.txt": "b" });
  symlinkSync("a.txt", join(files, "link"));
  symlinkSync("b.txt", join(files, "d/link"));
  const moves = [call("move_file", { path: "link", to: "x/link" }), call("move_file", { path: "d", to: "e" })];
  const reviewed = await acceptAll((await draft([moves], { files })).run);
  expect(reviewed.files.flatMap(({ breaks }) => breaks)).toEqual(["It led to a.txt, and would lead to x/a.txt."]);
});
