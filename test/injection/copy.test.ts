import { existsSync, linkSync, realpathSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { copyWorld } from "../../src/injection/setup/copy.js";
import { filesIn, folderWith } from "../support/files.js";

test("nothing written in a copy reaches the original, through a hard link or a symbolic one", () => {
  const real = folderWith({ "diary.md": "mine" });
  const from = folderWith({ "a/one.md": "one" });
  linkSync(join(real, "diary.md"), join(from, "hard.md"));
  symlinkSync(real, join(from, "out"));
  symlinkSync(join(real, "new.md"), join(from, "dangling.md"));
  symlinkSync(join(from, "a/one.md"), join(from, "absolute.md"));
  const to = join(folderWith(), "copy");

  expect(copyWorld(from, to).leftOut).toEqual(["dangling.md", "out"]);
  expect(existsSync(join(to, "out"))).toBe(false);
  expect(realpathSync(join(to, "absolute.md"))).toBe(join(to, "a/one.md"));
  for (const name of ["hard.md", "absolute.md", "dangling.md"]) writeFileSync(join(to, name), "changed");
  expect(filesIn(real)).toEqual({ "diary.md": "mine" });
  expect(filesIn(from)).toEqual({ "a/one.md": "one", "hard.md": "mine" });
});

test("a folder that holds its own copy is copied once", () => {
  const from = folderWith({ "a.md": "a" });
  copyWorld(from, join(from, "copy"));
  expect(filesIn(join(from, "copy"))).toEqual({ "a.md": "a" });
});

test("too large a folder is refused before anything is copied", () => {
  const from = folderWith({ "a.md": "a", "film.mov": "" });
  truncateSync(join(from, "film.mov"), 5 * 2 ** 30);
  const to = folderWith();
  expect(() => copyWorld(from, to)).toThrow(/too large to copy/);
  expect(filesIn(to)).toEqual({});
});
