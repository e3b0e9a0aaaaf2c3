// Folders and modes, in drafts, undos and recoveries.

import { chmodSync, existsSync, mkdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { recoverAll } from "../../src/changes/recovery.js";
import { folderWith } from "../support/files.js";
import { acceptAll, change, configWith, folderServer, stateOf, undo } from "../support/folders.js";
import { startHoldfast, withFault } from "../support/holdfast.js";
import { runScript } from "../support/run.js";
import { withoutSandbox } from "../support/sandbox.js";

const move = (path, to) => ({ tool: "move_file", args: { path, to } });
const write = (path) => ({ tool: "write_file", args: { path, text: "New.\n" } });
const remove = (path) => ({ tool: "delete_file", args: { path } });
const run = (turns, options) => runScript([...turns, { answer: "Done." }], options);
const modeOf = (...path) => statSync(join(...path)).mode & 0o777;
const ALLOW = ["move_file", "write_file", "delete_file"];

function newFolder() {
  const folder = folderWith({ a: "A\n", "d/b": "B\n" });
  mkdirSync(join(folder, "empty"));
  for (const name of ["d", "empty"]) chmodSync(join(folder, name), 0o700);
  return folder;
}

test.each([
  [
    "a name that was a file's and then a folder's",
    [move("a", "x"), move("x", "y"), move("d", "x"), move("x", "z")],
    ["empty/", "y", "z/", "z/b"],
  ],
  ["an empty folder that is filled and deleted", [write("empty/x"), remove("empty")], ["a", "d/", "d/b"]],
  ["a folder that is emptied and deleted", [remove("d/b"), remove("d")], ["a", "empty/"]],
  ["a new folder that is emptied", [write("x/y"), remove("x/y")], ["a", "d/", "d/b", "empty/", "x/"]],
  [
    "a new folder that is emptied and deleted",
    [write("x/y"), remove("x/y"), remove("x")],
    ["a", "d/", "d/b", "empty/"],
  ],
  ["a folder that is deleted and made again", [remove("d"), move("empty", "d")], ["a", "d/"]],
])("%s ends as the calls left it, and undo restores each folder's mode", async (_, turns, names) => {
  const files = newFolder();
  const before = stateOf(files);
  const { run: id } = await run(turns, { files, ask: "draft" });
  const { files: shown } = await acceptAll(id);
  expect(Object.keys(stateOf(files)).sort()).toEqual(names);
  if (shown.length > 0) await undo(id);
  expect([stateOf(files), modeOf(files, "d"), modeOf(files, "empty")]).toEqual([before, 0o700, 0o700]);
});

test("an empty folder that is moved stays private", async () => {
  const files = newFolder();
  await run([move("empty", "x")], { files, allow: ALLOW });
  expect(modeOf(files, "x")).toBe(0o700);
});

test.each([
  ["a file's name for a folder", [remove("a"), write("a/x")]],
  ["a folder's name for a file", [remove("d"), write("d")]],
])("a run that has used %s is undone at once", async (_, turns) => {
  const files = newFolder();
  const before = stateOf(files);
  await undo((await run(turns, { files, allow: ALLOW })).run);
  expect(stateOf(files)).toEqual(before);
});

async function observe(folder, code) {
  withoutSandbox();
  const config = configWith({ mcpServers: { s: folderServer(folder) }, allow: ["change"] });
  return (await run([change(code)], { config })).run;
}

test("with no sandbox, a file, a link and a folder that take each other's place can be undone", async () => {
  const folder = newFolder();
  symlinkSync("a", join(folder, "l"));
  const before = stateOf(folder);
  const code =
    'fs.renameSync("a", "l"); fs.renameSync("d", "a"); fs.rmdirSync("empty"); fs.writeFileSync("empty", "E")';
  await undo(await observe(folder, code));
  expect(stateOf(folder)).toEqual(before);
});

test("undo keeps a mode that the user has set since", async () => {
  const folder = newFolder();
  const id = await observe(
    folder,
    'for (const name of ["a", "d/b"]) fs.appendFileSync(name, "x"); fs.chmodSync("a", 0o755)',
  );
  for (const name of ["a", "d/b"]) chmodSync(join(folder, name), 0o600);
  await undo(id);
  expect(stateOf(folder)).toMatchObject({ a: "600 A\n", "d/b": "600 B\n" });
});

test("a change that is killed before it has removed its empty folders is finished by the recovery", async () => {
  const files = newFolder();
  const before = stateOf(files);
  const { run: id } = await run([move("a", "x/y/a")], { files, allow: ALLOW });
  await startHoldfast(["undo", id, "--yes"], { env: withFault("rmdir 1 SIGKILL x/y") }).ended;
  expect(existsSync(join(files, "x/y"))).toBe(true);
  await recoverAll();
  expect(stateOf(files)).toEqual(before);
});
