import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn } from "../../support/files.js";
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

test("the manual's findings on the filesystem server are the real ones", async () => {
  const cwd = copyOfExample("project-files", { install: true });
  expect(await follow("docs/tools.md", linkedUser(cwd), { start: cwd })).toContain("[probe-path]");
});

test("the library example is at most six lines", () => {
  expect(readFileSync(join(ROOT, "examples/library/agent.js"), "utf8").trim().split("\n").length).toBeLessThan(7);
});
