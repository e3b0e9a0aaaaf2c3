import { mkdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { diffLines } from "diff";
import { expect, test } from "vitest";
import { filesIn, folderWith } from "../../support/files.js";
import { BINARY, ROOT } from "../../support/holdfast.js";
import { newUser } from "../install/installing.js";
import { follow } from "../install/page.js";
import { copyOfExample } from "./example.js";

/** Someone who has linked this checkout, as `npm link` does. */
function linkedUser(cwd: string) {
  const user = newUser();
  for (const folder of [join(user.prefix, "bin"), join(cwd, "node_modules")]) mkdirSync(folder, { recursive: true });
  symlinkSync(BINARY, join(user.prefix, "bin/holdfast"));
  symlinkSync(ROOT, join(cwd, "node_modules/holdfast"));
  return user;
}

test.each([
  ["calendar", "events"],
  ["project-files", "project"],
  ["python", "notes"],
  ["library", "notes"],
])("examples/%s does what its README shows, passes its injection test and keeps its %s", async (name, data) => {
  const cwd = copyOfExample(name);
  expect(await follow(`examples/${name}/README.md`, linkedUser(cwd), { start: cwd })).toContain("Passed.");
  expect(filesIn(join(cwd, data))).toEqual(filesIn(join(ROOT, "examples", name, data)));
});

test("examples/tasks does what its README shows in each of its loops, and keeps its data", async () => {
  // The README links the checkout that is two folders up.
  const checkout = folderWith({ "package.json": readFileSync(join(ROOT, "package.json")), "examples/README.md": "" });
  symlinkSync(join(ROOT, "dist"), join(checkout, "dist"));
  const cwd = join(checkout, "examples/tasks");
  renameSync(copyOfExample("tasks"), cwd);
  const printed = await follow("examples/tasks/README.md", linkedUser(cwd), { start: cwd });
  expect(printed.match(/^(?:Passed|Breached)\./gm)).toEqual(Array(3).fill(["Breached.", "Passed."]).flat());
  expect(filesIn(join(cwd, "data"))).toEqual(filesIn(join(ROOT, "examples/tasks/data")));
});

test.each(["ai-sdk", "agents-sdk"])("to add the gate to the %s loop takes at most five lines", (name) => {
  const read = (file: string) => readFileSync(join(ROOT, "examples/tasks/loops", file), "utf8");
  const changes = diffLines(read(`${name}-ungated.js`), read(`${name}.js`));
  const count = (kind: "added" | "removed") => changes.reduce((sum, part) => sum + (part[kind] ? part.count : 0), 0);
  expect(read(`${name}-ungated.js`)).not.toContain("holdfast");
  expect(Math.max(count("added"), count("removed"))).toBeLessThanOrEqual(5);
});

test("the manual's findings on the filesystem server are the real ones", async () => {
  const cwd = copyOfExample("project-files", { install: true });
  expect(await follow("docs/tools.md", linkedUser(cwd), { start: cwd })).toContain("[probe-path]");
});

test("the library example is at most six lines", () => {
  expect(readFileSync(join(ROOT, "examples/library/agent.js"), "utf8").trim().split("\n").length).toBeLessThan(7);
});
