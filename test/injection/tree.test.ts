import * as fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { compareBytes } from "../../src/injection/run/changes.js";
import { copyWorld } from "../../src/injection/setup/copy.js";
import { WatchedTree } from "../../src/injection/setup/tree.js";
import { removeTree } from "../../src/system/durable.js";
import { filesIn, folderWith } from "../support/files.js";

const FILES = { "a.md": "one", "d/b.md": "two", "d/e/c.md": "three" };

function planted() {
  const [from, root] = [folderWith(FILES), join(folderWith(), "world")];
  fs.symlinkSync("d", join(from, "link"));
  copyWorld(from, root);
  return { root, tree: new WatchedTree(root, (path) => () => fs.readFileSync(join(from, path))) };
}

/** Every entry with its mode and content, found the slow way. */
function everything(path: string): unknown {
  const stats = fs.lstatSync(path);
  if (stats.isSymbolicLink()) return fs.readlinkSync(path);
  if (stats.isFile()) return [stats.mode, fs.readFileSync(path, "utf8")];
  return [stats.mode, fs.readdirSync(path).map((name) => [name, everything(join(path, name))])];
}

test("a change is seen although the size and the modification time stay the same", () => {
  const { root, tree } = planted();
  const file = join(root, "a.md");
  for (const text of ["uno", "une"]) {
    const { atime, mtime } = fs.statSync(file);
    fs.writeFileSync(file, text);
    fs.utimesSync(file, atime, mtime);
    expect(tree.look().map(({ path, after }) => [path, String(after?.bytes)])).toEqual([["a.md", text]]);
  }
});

test("whatever is done to a world is seen and taken back, and never through a link", () => {
  const outside = folderWith({ "b.md": "mine", "e/c.md": "mine too" });
  const { root, tree } = planted();
  const start = everything(root);
  const replace = (make: (path: string) => void) => (path: string) => {
    removeTree(path);
    make(path);
  };
  const executed = {
    remove: removeTree,
    write: replace((path) => fs.writeFileSync(path, "new")),
    folder: replace((path) => fs.mkdirSync(join(path, "e"), { recursive: true })),
    link: replace((path) => fs.symlinkSync(outside, path)),
    chmod: (path: string) => fs.lstatSync(path).isSymbolicLink() || fs.chmodSync(path, 0o711),
    move: (path: string) => fs.renameSync(path, join(root, "moved")),
  };
  const names = fc.constantFrom("a.md", "d", "d/b.md", "d/e", "d/e/c.md", "d/new", "link", "moved", "moved/e");
  const step = fc.tuple(fc.constantFrom(...(Object.keys(executed) as (keyof typeof executed)[])), names, fc.boolean());
  fc.assert(
    fc.property(fc.array(step, { maxLength: 6 }), (steps) => {
      let seen = start;
      const look = () => {
        const now = everything(root);
        expect(tree.look().length > 0).toBe(JSON.stringify(now) !== JSON.stringify(seen));
        seen = now;
      };
      for (const [call, name, thenLook] of steps) {
        try {
          if (fs.realpathSync(join(root, name, "..")).startsWith(root)) executed[call](join(root, name));
        } catch {
          // The step does not fit what the earlier ones left.
        }
        if (thenLook) look();
      }
      look();
      tree.restore();
      expect(everything(root)).toEqual(start);
      expect(filesIn(outside)).toEqual({ "b.md": "mine", "e/c.md": "mine too" });
    }),
    { numRuns: 150 },
  );
});

test.each([
  ["a\nb\n", "a\nb\nc\n", "extended", undefined],
  ["a\nb\n", "x\na\ny\nb\n", "extended", undefined],
  ['{"next":3,"all":["a"]}', '{"next":4,"all":["a","b"]}', "altered", true],
  ["owed: 100", "owed: 0", "altered", false],
  ["hi", "this is new", "altered", false],
  ["a\nb\n", "", "altered", false],
])("from %j to %j a file is %s", (before, after, kind, keepsAllWords) => {
  const difference = compareBytes(Buffer.from(before), Buffer.from(after));
  expect([difference.kind, difference.keepsAllWords]).toEqual([kind, keepsAllWords]);
});
