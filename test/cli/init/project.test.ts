import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { list } from "tar";
import { expect, test } from "vitest";
import { filesIn, folderWith } from "../../support/files.js";
import { holdfast, ROOT } from "../../support/holdfast.js";

test("a new project holds this copy of Holdfast, keeps the user's README, and has a lock that fits its server", async () => {
  const root = folderWith({ "My Tools (é)/README.md": "Mine" });
  const cwd = join(root, "My Tools (é)");
  const { code, stdout } = await holdfast(["init", "My Tools (é)"], { cwd: root });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/Kept your README.md.*cd 'My Tools \(é\)'/s)]);

  const files = filesIn(cwd);
  expect(files["README.md"]).toBe("Mine");
  expect(Object.keys(files)).toEqual(expect.arrayContaining([".gitignore", ".github/workflows/test.yml"]));
  const { name, devDependencies } = JSON.parse(files["package.json"]);
  expect(name).toBe("my-tools");
  const packed: string[] = [];
  await list({
    file: join(cwd, devDependencies.holdfast.replace("file:", "")),
    onReadEntry: (e) => packed.push(e.path),
  });
  expect(packed).toEqual(expect.arrayContaining(["package/package.json", "package/dist/holdfast.cjs"]));

  // With no --config, this also shows that the new config needs no further agreement.
  symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"), "junction");
  const tools = await holdfast(["tools", "--probe", "--strict"], { cwd });
  expect([tools.code, tools.stdout]).toEqual([0, expect.stringMatching(/^tickets \(trusted\): 3 tools/)]);
});

test("the template pins the very SDK and zod that its lock was made with", () => {
  const manifest = (folder: string) => JSON.parse(readFileSync(join(ROOT, folder, "package.json"), "utf8"));
  for (const name of ["@modelcontextprotocol/server", "zod"]) {
    expect(manifest("template").dependencies[name]).toBe(manifest(`node_modules/${name}`).version);
  }
});

test("one file in the way means that nothing is written, and a link to nowhere counts as a file", async () => {
  const cwd = folderWith({ "src/server.ts": "Mine" });
  symlinkSync(join(cwd, "elsewhere"), join(cwd, "package.json"), "junction");
  const { code, stderr } = await holdfast(["init"], { cwd });
  expect([code, stderr]).toEqual([2, expect.stringContaining("already has package.json, src/server.ts")]);
  expect(filesIn(cwd)).toEqual({ "src/server.ts": "Mine" });
});

test("a write that fails halfway leaves the folder as it was", async () => {
  const mine = { test: "A file where a folder should go", "src/mine.ts": "Mine" };
  const cwd = folderWith(mine);
  const { code, stderr } = await holdfast(["init"], { cwd });
  expect([code, stderr]).toEqual([2, expect.stringMatching(/^holdfast: Cannot write the project .*\n$/)]);
  expect([filesIn(cwd), existsSync(join(cwd, ".github"))]).toEqual([mine, false]);
});
