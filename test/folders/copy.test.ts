import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { Disk } from "../../src/changes/tree.js";
import { Copy, toSnapshot } from "../../src/workspace/mirror/copy.js";
import { MOST } from "../../src/workspace/mirror/folder.js";
import { listDiffering, listTree } from "../../src/workspace/mirror/listing.js";
import { folderWith } from "../support/files.js";
import { stateOf } from "../support/folders.js";

const list = (tree: Disk) => listTree(tree, { hides: () => false, most: MOST });

afterEach(() => vi.useRealTimers());

/** The files of a new copy that must be compared by their bytes. The clock moves by `ms` between a.txt and b.txt. */
function listDoubted({ isShared, ms }) {
  const disk = new Disk(folderWith({ "a.txt": "A", "b.txt": "B" }));
  const copy = Object.assign(new Copy(folderWith({})), { isShared });
  vi.useFakeTimers({ toFake: ["Date"] });
  const slow = Object.assign(new Disk(disk.root), {
    locate(name: string) {
      if (name === "b.txt") vi.advanceTimersByTime(ms);
      return disk.locate(name);
    },
  });
  copy.update(toSnapshot(slow, list(disk)), ["a.txt", "b.txt"]);
  return listDiffering(copy.own, list(new Disk(copy.path)));
}

test("a copied file's stamp is trusted only once a tick has passed in which no other program could write", () => {
  expect(listDoubted({ isShared: false, ms: 0 })).toEqual(["a.txt", "b.txt"]);
  vi.useRealTimers();
  expect(listDoubted({ isShared: false, ms: 60_000 })).toEqual([]);
  vi.useRealTimers();
  if (process.platform === "linux") expect(listDoubted({ isShared: true, ms: 60_000 })).toEqual(["a.txt"]);
});

test("a copy keeps small, empty and large files as they are, and passes over one that has gone since the listing", () => {
  const disk = new Disk(folderWith({ "a/small": "A", empty: "", large: Buffer.alloc(2 ** 19, "L"), gone: "G" }));
  const [copy, source] = [new Copy(folderWith({})), toSnapshot(disk, list(disk))];
  rmSync(disk.path("gone"));
  copy.update(source, copy.listOutdated(source));
  expect(stateOf(copy.path)).toEqual(stateOf(disk.root));
  expect([...source.listing.leftOut]).toEqual([]);
});

test("a small file that has become a link since the listing is left out, and the link is not followed", () => {
  const disk = new Disk(folderWith({ "a.txt": "Plain." }));
  const [copy, source] = [new Copy(folderWith({})), toSnapshot(disk, list(disk))];
  rmSync(disk.path("a.txt"));
  symlinkSync(join(folderWith({ key: "Secret" }), "key"), disk.path("a.txt"));
  copy.update(source, copy.listOutdated(source));
  expect([stateOf(copy.path), [...source.listing.leftOut.keys()]]).toEqual([{}, ["a.txt"]]);
});
