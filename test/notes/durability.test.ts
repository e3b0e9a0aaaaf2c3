import { appendFileSync, readdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { History } from "../../src/changes/history.js";
import { RUN_KEY } from "../../src/system/meta.js";
import { listFiles } from "../../src/system/paths.js";
import { filesIn, folderWith } from "../support/files.js";
import { holdfast, withFault } from "../support/holdfast.js";
import { notesAt, notesProcess } from "./connect.js";

const RUN = { [RUN_KEY]: "run" };
const linked = (name, prefix = "") => ({
  [name]: "# Target\n",
  ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((n) => [`${prefix}n${n}.md`, `See [[${name.slice(0, -3)}]].\n`])),
});

/** A folder and a home of its own, in which a move was stopped after its third file. */
async function interruptedMove(signal = "SIGKILL") {
  const [folder, home] = [folderWith(linked("old.md", "sub/")), folderWith()];
  const env = { HOLDFAST_HOME: home };
  const { call } = await notesProcess(folder, { env: { ...env, ...withFault(`futimes 4 ${signal}`) } });
  await call("move_note", { name: "old.md", to: "new.md" }, RUN).catch(() => {});
  return { folder, home, run: (...args) => holdfast(args, { env }) };
}

describe("the history", () => {
  test("of appends to a large note costs about what they added, and takes them all back", async () => {
    const files = { "plan.md": "a\n", "big.md": "A line of some length, many times over.\n".repeat(25_000) };
    const [folder, home] = [folderWith(files), folderWith()];
    const { call } = await notesProcess(folder, { env: { HOLDFAST_HOME: home } });
    await call("edit_note", { name: "plan.md", find: "a", replace: "b" }, RUN);
    for (let line = 0; line < 10; line++) await call("append_note", { name: "big.md", text: `Line ${line}` }, RUN);
    expect(listFiles(home).reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThan(20_000);
    expect((await holdfast(["undo", "run", "--yes"], { env: { HOLDFAST_HOME: home } })).code).toBe(0);
    expect(filesIn(folder)).toEqual(files);
  });

  test("that was partly removed to make room gives an undo that says so, and exits 3", async () => {
    const [folder, home] = [folderWith({ "plan.md": "a\n", "log.md": "" }), folderWith()];
    const { call } = await notesAt(folder, { home });
    await call("edit_note", { name: "plan.md", find: "a", replace: "b" }, RUN);
    await call("append_note", { name: "log.md", text: "x" }, RUN);
    new History(home, { bytes: 2 ** 20, changes: 1 }).evictOldest();
    const { code, stdout } = await holdfast(["undo", "run", "--yes"], { env: { HOLDFAST_HOME: home } });
    expect([code, filesIn(folder)]).toEqual([3, { "plan.md": "b\n", "log.md": "" }]);
    expect(stdout).toContain("plan.md: its history was removed to make room");
  });
});

describe.skipIf(process.platform === "win32")("after a kill in the middle of a move", () => {
  test.each([["undo", "--list"], ["review"], ["trace", "--list"]])(
    "%s first makes the links whole",
    async (...args) => {
      const { folder, run } = await interruptedMove();
      expect(Object.keys(filesIn(folder))).toContain("new.md");
      expect((await run(...args)).stderr).toContain("was interrupted, and has been taken back");
      expect(filesIn(folder)).toEqual(linked("old.md", "sub/"));
    },
  );

  test("an edit to a relinked note is kept, and the move is finished", async () => {
    const { folder, run } = await interruptedMove();
    const relinked = Object.entries(filesIn(folder)).find(
      ([name, text]) => name.endsWith(".md") && text === "See [[new]].\n",
    )[0];
    appendFileSync(join(folder, relinked), "Mine.\n");
    await run("undo", "--list");
    expect(filesIn(folder)).toEqual({ ...linked("new.md", "sub/"), [relinked]: "See [[new]].\nMine.\n" });
  });

  test("the links are made whole in a folder that was renamed", async () => {
    const { folder, run } = await interruptedMove();
    renameSync(join(folder, "sub"), join(folder, "other"));
    await run("undo", "--list");
    expect(filesIn(folder)).toEqual(linked("old.md", "other/"));
  });

  test("a vault that was renamed is named in a notice, and settled when it is next served", async () => {
    const { folder, home, run } = await interruptedMove();
    renameSync(folder, `${folder}-moved`);
    expect((await run("trace", "--list")).stderr).toMatch(/links may be dead.*sub\/n1\.md/);
    await (await notesAt(`${folder}-moved`, { home })).call("count_notes");
    expect(filesIn(`${folder}-moved`)).toEqual(linked("old.md", "sub/"));
  });

  test.each(["SIGTERM", "SIGINT"])("by %s, nothing is left unfinished", async (signal) => {
    const { folder } = await interruptedMove(signal);
    expect(filesIn(folder)).toEqual(linked("new.md", "sub/"));
  });
});

describe.skipIf(process.platform === "win32")("a write that a kill has torn", () => {
  const [OLD, NEW] = ["Short.", "A good deal longer."].map((start) => `${start}\nThe rest of the note stays.\n`);

  /** The journal takes the first two writes. The note grows by the third, and is overwritten by the fourth. */
  async function tornEdit(fault = "write 4 SIGKILL") {
    const [folder, home] = [folderWith({ "a.md": OLD }), folderWith()];
    const env = { HOLDFAST_HOME: home };
    const { call } = await notesProcess(folder, { env: { ...env, ...withFault(fault), TEAR: "0.5" } });
    const error = await call("edit_note", { name: "a.md", find: "Short.", replace: "A good deal longer." }).catch(
      String,
    );
    return { folder, error, recover: () => holdfast(["undo", "--list", "--json"], { env }) };
  }

  test.each([3, 4])("is mended by the next command: write %i", async (count) => {
    const { folder, recover } = await tornEdit(`write ${count} SIGKILL`);
    expect([OLD, NEW]).not.toContain(filesIn(folder)["a.md"]);
    await recover();
    expect(filesIn(folder)).toEqual({ "a.md": OLD });
  });

  test("is left alone once somebody has edited it, and both versions are kept and named", async () => {
    const { folder, recover } = await tornEdit();
    appendFileSync(join(folder, "a.md"), "Mine.\n");
    const edited = filesIn(folder)["a.md"];
    const [{ notes, kept }] = JSON.parse((await recover()).stdout).notices;
    expect([notes, filesIn(folder)]).toEqual([["a.md"], { "a.md": edited }]);
    expect(filesIn(kept)).toEqual({ "before/a.md": OLD, "after/a.md": NEW });
  });

  test.each([3, 4])("is mended at once if the disk is full: write %i", async (count) => {
    const { folder, error } = await tornEdit(`write ${count} ENOSPC`);
    expect([error, filesIn(folder)]).toEqual([expect.stringContaining("the disk is full"), { "a.md": OLD }]);
  });
});

test.skipIf(process.platform === "win32")("an undo that was killed goes on when it is repeated", async () => {
  const [folder, home] = [folderWith({ "log.md": "Start\n" }), folderWith()];
  const { call } = await notesAt(folder, { home });
  for (let line = 0; line < 8; line++) await call("append_note", { name: "log.md", text: `Line ${line}` }, RUN);
  const env = { HOLDFAST_HOME: home };
  await holdfast(["undo", "--yes"], { env: { ...env, ...withFault("ftruncate 4 SIGKILL") } });
  expect(filesIn(folder)["log.md"]).toContain("Line 4");
  expect((await holdfast(["undo", "--yes"], { env })).code).toBe(0);
  expect(filesIn(folder)).toEqual({ "log.md": "Start\n" });
});

test.each([
  "unlink,rm 1 EBUSY .holdfast-lock",
  "unlink,rm 2 EBUSY .holdfast-lock",
  "rmdir 1 EBUSY .holdfast-lock",
  "open 2 EBUSY log.md",
])("a file that is busy for a moment fails no change, and holds up no other: %s", async (fault) => {
  const folder = folderWith({ "log.md": "" });
  const { call } = await notesProcess(folder, { env: withFault(fault) });
  for (const text of ["a", "b"]) await call("append_note", { name: "log.md", text });
  expect([filesIn(folder), readdirSync(folder)]).toEqual([{ "log.md": "a\nb\n" }, ["log.md"]]);
});
