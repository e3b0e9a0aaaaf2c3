import {
  chmodSync,
  cpSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { applyPatch } from "diff";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { apply } from "../../src/changes/apply.js";
import { formatDiff } from "../../src/changes/diff.js";
import { History } from "../../src/changes/history.js";
import { applyUndo, listChanges, planUndo } from "../../src/changes/undo.js";
import { Folder } from "../../src/notes/files/folder.js";
import { planCall } from "../../src/notes/plans/planners.js";
import { Inventory } from "../../src/notes/search/inventory.js";
import { CALL_KEY, RUN_KEY } from "../../src/system/meta.js";
import { asDeletedByUs, filesIn, folderWith } from "../support/files.js";
import { ROOT } from "../support/holdfast.js";
import { rehearse } from "../support/review.js";
import { notesAt, notesWith } from "./connect.js";

const readState = (folder) => ({
  files: filesIn(folder, "latin1"),
  entries: readdirSync(folder, { recursive: true }).sort(),
});
const during = (run, call?) => ({ [RUN_KEY]: run, [CALL_KEY]: call });

const toJournal = (record) => ({ record, backups: [], folders: [] });
const planIn = (folder) => ({ folder, now: new Date(), inventory: () => new Inventory(folder).open() });

describe("undo", () => {
  test("any sequence of changes is taken back to the byte, and so is the undo", async () => {
    const name = fc.constantFrom("a.md", "b.md", "x/c.md", "x/y/d.md", "link.md", "today");
    const text = fc.constantFrom("more", "[[a]] [d](x/y/d.md)", "- [ ] task");
    const calls = fc.oneof(
      fc.tuple(
        fc.constant("add_note"),
        fc.record({ title: fc.constantFrom("a", "d"), folder: fc.constantFrom("", "x/y"), body: text }),
      ),
      fc.tuple(fc.constant("append_note"), fc.record({ name, text })),
      fc.tuple(fc.constant("edit_note"), fc.record({ name, properties: fc.record({ k: fc.nat(3) }) })),
      fc.tuple(fc.constant("set_task"), fc.record({ name, text: fc.constant("task"), done: fc.boolean() })),
      fc.tuple(fc.constant("move_note"), fc.record({ name, to: fc.constantFrom("a.md", "x/y/d.md", "z/") })),
      fc.tuple(fc.constantFrom("delete_note", "restore_note"), fc.record({ name })),
    );
    const used = new Set();
    await fc.assert(
      fc.asyncProperty(fc.array(calls, { minLength: 4, maxLength: 12 }), async (sequence) => {
        const home = folderWith();
        const files = {
          "a.md": "\ufeff[[b]] [c](x/c.md)\r\n- [ ] task 🔁 every day 📅 2026-01-01",
          "b.md": Buffer.from("caf\xe9 [[a]]", "latin1"),
          "x/c.md": "[a](../a.md)\n- [x] task",
          ".trash/x/y/d.md": "trashed",
        };
        const { raw, folder, client } = await notesWith(files, { home });
        asDeletedByUs(folder, ["x/y/d.md"], home);
        symlinkSync("a.md", join(folder, "link.md"));
        const before = readState(folder);
        for (const [tool, args] of sequence) if (!(await raw(tool, args, during("run"))).isError) used.add(tool);
        await client.close();
        const after = readState(folder);
        for (const [run, next, state] of [
          ["run", "undo", before],
          ["undo", "redo", after],
          ["redo", "again", before],
        ]) {
          expect((await applyUndo(planUndo(run, { home }), next)).leftAlone).toEqual([]);
          expect(readState(folder)).toEqual(state);
        }
      }),
      { numRuns: 30 },
    );
    expect(used.size).toBe(7);
  });

  test("shows each call of a run, and plans without changing anything", async () => {
    const home = folderWith();
    const { call, folder, text } = await notesWith({ "a.md": "one\n" }, { home });
    await call("append_note", { name: "a.md", text: "two" }, during("run", "c1"));
    await call("add_note", { title: "b" }, during("other"));
    await call("add_note", { title: "c" });
    const change = { call: "c1", tool: "append_note", folder, notes: ["a.md"] };
    const head = "--- a/a.md\n+++ b/a.md\n";
    expect(listChanges("run", home)).toEqual([{ ...change, diff: `${head}@@ -1,1 +1,2 @@\n one\n+two\n` }]);
    expect(planUndo("run", { home }).changes).toMatchObject([
      { ...change, diff: `${head}@@ -1,2 +1,1 @@\n one\n-two\n` },
    ]);
    expect(text("a.md")).toBe("one\ntwo\n");
    expect([...new History(home).latest()].map(({ run }) => run)).toEqual([
      expect.stringMatching(/^notes-/),
      "other",
      "run",
    ]);
    expect(listChanges("unknown", folderWith())).toEqual([]);
  });

  test("a note that has changed in the same place, also since the plan, is left alone and named", async () => {
    const home = folderWith();
    const { call, write, folder } = await notesWith(
      { "a.md": "", "n.md": "[[a]]", "late.md": "", "ok.md": "" },
      { home },
    );
    await call("move_note", { name: "a.md", to: "b.md" }, during("run"));
    for (const name of ["late.md", "ok.md"]) await call("append_note", { name, text: "x" }, during("run"));
    write("n.md", "[[b]] mine");
    const plan = planUndo("run", { home });
    write("late.md", "mine");
    const { undone, leftAlone } = await applyUndo(plan, "undo");
    expect(undone.map(({ notes }) => notes)).toEqual([["ok.md"], ["a.md", "b.md"]]);
    expect(Object.fromEntries(leftAlone.map(({ name, reason }) => [name, reason]))).toEqual({
      "n.md": "it has changed since, so its links may still name b.md",
      "late.md": "it has changed since",
    });
    expect(filesIn(folder)).toEqual({ "a.md": "", "n.md": "[[b]] mine", "late.md": "mine", "ok.md": "" });
  });

  test("a deleted note is not put back over a new one, nor through a link", async () => {
    const home = folderWith();
    const { call, write, folder, text } = await notesWith({ "a.md": "old", "x/b.md": "" }, { home });
    for (const name of ["a.md", "x/b.md"]) await call("delete_note", { name }, during("run"));
    write("a.md", "new");
    const outside = folderWith();
    rmSync(join(folder, "x"), { recursive: true });
    symlinkSync(outside, join(folder, "x"));
    expect((await applyUndo(planUndo("run", { home }), "undo")).undone).toEqual([]);
    expect([text("a.md"), readdirSync(outside)]).toEqual(["new", []]);
    rmSync(folder, { recursive: true });
    expect(planUndo("run", { home }).leftAlone[0].reason).toContain("its folder is gone");
  });

  test.runIf(process.platform !== "win32")("the history is private, and a note comes back with its mode", async () => {
    const home = folderWith();
    const { call, folder } = await notesWith({}, { home });
    await call("add_note", { title: "a" }, during("run"));
    chmodSync(join(folder, "a.md"), 0o640);
    await applyUndo(planUndo("run", { home }), "undo");
    await applyUndo(planUndo("undo", { home }), "redo");
    const history = join(home, "history");
    const modes = [join(folder, "a.md"), history, join(history, readdirSync(history)[0])].map(
      (path) => statSync(path).mode & 0o777,
    );
    expect(modes).toEqual([0o640, 0o700, 0o600]);
  });
});

describe("the history", () => {
  test.each([1, 2])("of format %i opens, and a newer one gets a clear message", async (format) => {
    const home = folderWith();
    const folder = folderWith({ "new/b.md": "one\ntwo\n", ".trash/n.md": "[[b]]\n" });
    cpSync(join(ROOT, `test/fixtures/format-${format}/history`), join(home, "history"), { recursive: true });
    expect(listChanges("sample", home).map(({ tool, notes }) => [tool, ...notes].join(" "))).toEqual([
      "add_note a.md",
      "append_note a.md",
      "move_note a.md new/b.md n.md",
      "delete_note n.md",
    ]);
    const records = readdirSync(join(home, "history")).map((name) => join(home, "history", name));
    const rewrite = (path, fields) =>
      writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), ...fields }));
    for (const path of records) rewrite(path, { folder });
    await applyUndo(planUndo("sample", { home }), "undo");
    expect(readState(folder)).toEqual({ files: { "n.md": "[[a]]\n" }, entries: ["n.md"] });
    rewrite(records[0], { format: 4 });
    expect(() => listChanges("sample", home)).toThrow(/has format 4. Upgrade Holdfast/);
    writeFileSync(records[0], '{"format":1,"fil');
    expect(() => planUndo("sample", { home })).toThrow(/is damaged/);
  });

  test("is bounded: the oldest runs go, each whole", () => {
    const home = folderWith();
    const folder = new Folder({ folder: folderWith({ "a.md": "" }) });
    const history = new History(home, { bytes: 2 ** 20, changes: 4 });
    for (const run of "aaabbccc")
      apply({ root: folder.root, ...planCall(planIn(folder), "append_note", { name: "a.md", text: "x" }) }, history, {
        run,
        tool: "append_note",
      });
    expect([..."abc"].map((run) => listChanges(run, home).length)).toEqual([0, 2, 3]);
  });

  test("that cannot be written stops the change", async () => {
    const { refusal, folder } = await notesWith({ "a.md": "" }, { home: folderWith({ history: "a file" }) });
    expect(await refusal("delete_note", { name: "a.md" })).toContain("history cannot be kept");
    expect(readState(folder).entries).toEqual(["a.md"]);
  });
});

describe("a move changes all or nothing", () => {
  const FILES = { "a.md": "[m](m.md)", "m.md": "[[a]]", "n.md": "[[a]]" };
  const MOVE = { name: "a.md", to: "x/b.md" };

  test("when another program edits a note between the plan and the write", () => {
    const folder = new Folder({ folder: folderWith(FILES) });
    const plan = planCall(planIn(folder), "move_note", MOVE);
    const last = plan.files.at(-1).before.path;
    writeFileSync(folder.path(last), "theirs");
    expect(() => apply({ root: folder.root, ...plan }, new History(), { run: "r", tool: "move_note" })).toThrow(
      `changed ${last} just now`,
    );
    expect(readState(folder.root)).toEqual({ files: { ...FILES, [last]: "theirs" }, entries: Object.keys(FILES) });
  });

  test("when the server was killed before the links, and the user went on in the moved note", async () => {
    const home = folderWith();
    const { call, write, folder } = await notesWith(FILES, { home });
    await call("move_note", MOVE, during("run"));
    new History(home).begin(toJournal(new History(home).of("run")[0]));
    write("n.md", "[[a]]");
    write("x/b.md", "mine");
    await (await notesAt(folder, { home })).call("count_notes");
    expect(filesIn(folder)).toEqual({ "x/b.md": "mine", "m.md": "[[b]]", "n.md": "[[b]]" });
  });

  test.each([
    ["before the links", { "m.md": "[[a]]", "n.md": "[[a]]" }],
    ["before the note's own links", { "x/b.md": "[m](m.md)", "m.md": "[[a]]", "n.md": "[[a]]" }],
    ["after the last rename", {}],
  ])("when the server was killed %s", async (_, undone) => {
    const home = folderWith();
    const { call, write, folder } = await notesWith(FILES, { home });
    await call("move_note", MOVE, during("run"));
    const moved = readState(folder);
    const history = new History(home);
    const [record] = history.of("run");
    rmSync(join(home, "history"), { recursive: true });
    history.begin(toJournal(record));
    for (const [name, text] of Object.entries(undone)) write(name, text);
    renameSync(folderWith({ "4194999-00000000-000000000000": "" }), join(folder, ".holdfast-lock"));
    utimesSync(join(folder, ".holdfast-lock/4194999-00000000-000000000000"), 0, 0);
    await (await notesAt(folder, { home })).call("count_notes");
    const isWhole = Object.keys(undone).length === 0;
    expect(readState(folder)).toEqual(isWhole ? moved : { files: FILES, entries: Object.keys(FILES) });
    expect(listChanges("run", home).length).toBe(isWhole ? 1 : 0);
  });
});

describe("a preview", () => {
  const previewCall = async (scope, tool, args, home?) => (await rehearse(scope, [{ tool, args }], home))[0];
  const FILES = { "a.md": "one\n", "n.md": "[[a]]\n", ".trash/t.md": "t\n" };

  test.each([
    ["delete_note", { name: "a.md" }, "Moves a.md to the trash.", "--- a/a.md\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-one\n"],
    [
      "add_note",
      { title: "b", body: "x\n" },
      "Adds the note b.md.",
      "--- /dev/null\n+++ b/b.md\n@@ -0,0 +1,1 @@\n+x\n",
    ],
    [
      "restore_note",
      { name: "t.md" },
      "Restores t.md from the trash.",
      "--- /dev/null\n+++ b/t.md\n@@ -0,0 +1,1 @@\n+t\n",
    ],
    [
      "move_note",
      { name: "a.md", to: "b.md" },
      "Moves a.md to b.md, and updates the links in 1 other file.",
      "--- a/a.md\n+++ b/b.md\n--- a/n.md\n+++ b/n.md\n@@ -1,1 +1,1 @@\n-[[a]]\n+[[b]]\n",
    ],
  ])("tells what %s then does, and changes nothing", async (tool, args, summary, diff) => {
    const home = folderWith();
    const { call, folder } = await notesWith(FILES, { home });
    asDeletedByUs(folder, ["t.md"], home);
    expect(await previewCall({ folder }, tool, args, home)).toMatchObject({ summary, diff });
    expect(filesIn(folder)).toEqual(FILES);
    await call(tool, args, during("run"));
    expect(listChanges("run", home)[0].diff).toBe(diff);
  });

  test("says why a call would be refused, and nothing of a read", async () => {
    const folder = folderWith(FILES);
    const refusal = async (tool, args, scope?) => (await previewCall({ folder, ...scope }, tool, args)).error;
    expect(await refusal("delete_note", { name: "x.md" })).toMatch(/^No note with id x.md/);
    expect(await refusal("delete_note", { nmae: 1 })).toContain('no argument "nmae"');
    expect(await refusal("delete_note", { name: "a.md" }, { exclude: ["a.md"] })).toMatch(/^No note/);
    for (const tool of ["read_note", "constructor"]) expect(await refusal(tool, { name: "a.md" })).toMatch(/no tool/);
  });

  test("a diff, applied, gives the new text", () => {
    const text = fc.string({ unit: fc.constantFrom("a\n", "a\n", "b\n", "\n", "c"), maxLength: 30, size: "max" });
    const long = (line) => `same\n${Array.from({ length: 700 }, (_, at) => `${line}${at}`).join("\n")}`;
    const state = (content) => ({ path: "a.md", content: Buffer.from(content) });
    fc.assert(
      fc.property(text, text, text, text, (lead, old, now, tail) => {
        const [before, after] = [lead + old + tail, lead + now + tail];
        expect(applyPatch(before, formatDiff([{ before: state(before), after: state(after) }]))).toBe(after);
      }),
      { examples: [["", long("x"), long("y"), ""]] },
    );
  });
});
