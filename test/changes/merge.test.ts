import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { diffFile, findStretches, listHunks } from "../../src/changes/diff.js";
import { addAnchors, mergeBack } from "../../src/changes/merge.js";
import { applySplices, invertSplices } from "../../src/changes/splices.js";
import { isTorn } from "../../src/changes/write.js";
import { orderFiles } from "../../src/workspace/net.js";
import { ENCODINGS } from "./promise-jobs.js";

const numRuns = Number(process.env.RUNS ?? 300);
const check = (...parts) => fc.assert(fc.property(...parts), { numRuns });
const pick = fc.constantFrom;
const listOf = (item, maxLength, minLength = 0) => fc.array(item, { minLength, maxLength, size: "max" });
const encodings = pick(...Object.keys(ENCODINGS));
const endings = pick("\n", "\r\n");
const entry = (path, content = undefined) => ({ path, kind: "file", content });
const rewrite = (before, after) => ({ before: entry("a.md", before), after: entry("a.md", after) });
const splitLines = (text) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

describe("the diff", () => {
  // In UTF-16, 上 and ਅ each hold the byte of a line break, and ਅĀਅ holds both of its bytes across two letters.
  const line = pick("", "", "one", "one", "two é ", "上", "ਅĀਅ", "long ".repeat(500));
  const lines = listOf(
    fc.tuple(line, endings).map((parts) => parts.join("")),
    12,
  );
  const versions = fc
    .tuple(lines, listOf(fc.tuple(fc.nat(12), fc.nat(2), listOf(line, 2)), 3), fc.boolean(), fc.boolean())
    .map(([old, edits, ...areOpen]) => {
      const now = [...old];
      for (const [at, count, added] of edits) now.splice(at, count, ...added.map((text) => `${text}\n`));
      return [old, now].map((side, index) => (areOpen[index] ? side.join("").replace(/\r?\n$/, "") : side.join("")));
    });

  test("has splices that turn either version into the other, in any two encodings", () => {
    check(versions, encodings, fc.option(encodings), ([old, now], encoding, other) => {
      const [before, after] = [ENCODINGS[encoding](old), ENCODINGS[other ?? encoding](now)];
      for (const splices of [diffFile(rewrite(before, after)), findStretches(before, after)]) {
        expect(applySplices(before, splices).equals(after)).toBe(true);
        expect(applySplices(after, invertSplices(splices)).equals(before)).toBe(true);
      }
    });
  });

  test("has such splices for bytes that are no text", () => {
    const bytes = listOf(pick([0xff, 0xfe], [0xfe, 0xff], [0xef, 0xbb, 0xbf], [10], [0], [10, 0], [65]), 12).map(
      (parts) => Buffer.from(parts.flat()),
    );
    check(bytes, bytes, (before, after) => {
      expect(applySplices(before, diffFile(rewrite(before, after)))).toEqual(after);
    });
  });

  test("has hunks whose line numbers and text turn the old lines into the new", () => {
    check(versions, encodings, (texts, encoding) => {
      const [old, now] = texts.map((text) => (encoding === "Windows-1252" ? text.replace(/[^\n-ÿ]/g, "ü") : text));
      const hunks = listHunks(rewrite(ENCODINGS[encoding](old), ENCODINGS[encoding](now)), undefined);
      const patched = splitLines(old);
      for (const { line: number, removed, added } of hunks.toReversed()) {
        expect(added).not.toEqual(removed);
        expect(patched.splice(number - 1, removed.length, ...added)).toEqual(removed);
      }
      expect(patched).toEqual(splitLines(now));
    });
  });
});

describe("taking an edit back out of a file that has changed since", () => {
  /** Texts are lists of lines. The edit is recorded on `old` and `edited`, and taken out of `later`. */
  function takeBack({ encoding, ending, isOpen }, old, edited, later) {
    const encode = (lines) => ENCODINGS[encoding](lines.join(ending) + (isOpen || lines.length === 0 ? "" : ending));
    const [before, after] = [encode(old), encode(edited)];
    const merged = mergeBack(encode(later), addAnchors(diffFile(rewrite(before, after)), before, after));
    const text = merged && new TextDecoder(encoding.replace("BOM", "UTF-8")).decode(merged);
    return merged && splitLines(text).map((line) => line.replace(/\r?\n$/, ""));
  }
  const format = fc.record({ encoding: encodings, ending: endings, isOpen: fc.boolean() });
  const numbered = (word, count) => Array.from({ length: count }, (_, index) => `${word} é${index}.`);
  const splice = (word) =>
    fc
      .record({ at: fc.nat(12), count: fc.nat(2), added: fc.nat(2).map((count) => numbered(word, count)) })
      .filter(({ count, added }) => count + added.length > 0);
  const make = (lines, ...splices) =>
    splices
      .toSorted((a, b) => b.at - a.at)
      .reduce((text, { at, count, added }) => text.toSpliced(at, count, ...added), lines);
  const OLD = numbered("Old", 14);

  test("leaves just the later edit, if two lines lie between them", () => {
    check(format, splice("Agent"), splice("User"), (how, agent, user) => {
      fc.pre(agent.at + agent.count + 2 <= user.at || user.at + user.count + 2 <= agent.at);
      expect(takeBack(how, OLD, make(OLD, agent), make(OLD, agent, user))).toEqual(make(OLD, user));
    });
  });

  test("is refused if the user has typed in a line that the edit wrote, or between two of them", () => {
    const retype = pick(
      (line) => [`${line} mine`],
      (line) => [`mine ${line}`],
      (line) => [line.replace(" ", " mine ")],
      () => ["mine"],
    );
    check(format, splice("Agent"), fc.nat(2), retype, (how, agent, row, change) => {
      fc.pre(agent.added.length > 0 && (row < 2 || agent.added.length === 2));
      const edited = make(OLD, agent);
      const at = agent.at + (row % agent.added.length);
      const later = row < 2 ? edited.toSpliced(at, 1, ...change(edited[at])) : edited.toSpliced(at + 1, 0, "mine");
      expect(takeBack(how, OLD, edited, later)).toBeUndefined();
    });
  });

  const common = pick("", "- milk", "- milk", "- eggs", "## List");

  test("never changes a line that the user typed, among repeated and blank lines", () => {
    const typing = fc.tuple(
      fc.nat(9),
      pick(
        (line) => ["mine", line],
        (line) => [line, "mine"],
        (line) => [`mine ${line}`],
        (line) => [`${line} mine`],
      ),
    );
    const edit = fc.record({ at: fc.nat(8), count: fc.nat(2), added: listOf(common, 2) });
    check(format, listOf(common, 8), edit, listOf(typing, 2, 1), (how, old, agent, typed) => {
      const edited = make(old, agent);
      const later = [...edited];
      for (const [at, type] of typed) later.splice(at, 1, ...type(later[at] ?? ""));
      const mine = (lines) => lines.filter((line) => line.includes("mine"));
      expect(mine(takeBack(how, old, edited, later) ?? later)).toEqual(mine(later));
    });
  });

  test("never takes away a twin of an inserted line that the user has already removed", () => {
    const later = fc.record({ at: fc.nat(8), count: pick(0), added: pick([], ["mine"]) });
    check(format, listOf(common, 8, 1), fc.nat(8), common, later, (how, old, at, twin, user) => {
      const now = make(old, user);
      const count = (lines) => lines.filter((line) => line === twin).length;
      fc.pre(twin !== "");
      expect(count(takeBack(how, old, old.toSpliced(at, 0, twin), now) ?? now)).toBe(count(now));
    });
  });
});

describe("a write", () => {
  const bytes = listOf(fc.integer({ min: 1, max: 3 }), 12).map((values) => Buffer.from(values));

  test("is torn wherever it stopped, also if the part by which the file grew is still zeros", () => {
    check(bytes, bytes, fc.nat(12), fc.boolean(), (old, now, reached, isZeros) => {
      const tail = now.subarray(old.length);
      const grown = Buffer.concat([old, isZeros ? Buffer.alloc(tail.length) : tail]);
      const overwritten = Buffer.from(grown);
      now.copy(overwritten, 0, 0, reached);
      for (const found of [grown.subarray(0, old.length + reached), overwritten, now])
        expect(isTorn(found, rewrite(old, now))).toBe(true);
    });
  });

  test("is not torn if the file holds a byte of neither version, or is shorter or longer than both", () => {
    check(bytes, bytes, fc.nat(), (old, now, place) => {
      const [short, long] = [old, now].sort((a, b) => a.length - b.length);
      fc.pre(short.length > 0);
      const changed = (version, byte) => version.with(place % version.length, byte);
      const others = [changed(long, 9), changed(short, 0), short.subarray(0, -1), Buffer.concat([long, Buffer.of(0)])];
      for (const found of others) expect(isTorn(Buffer.from(found), rewrite(old, now))).toBe(false);
    });
  });
});

describe("ordered files", () => {
  const PATHS = ["a", "b", "c", "d", "e"];
  const shuffled = (paths) => fc.shuffledSubarray(paths, { minLength: paths.length });
  const diskOf = (files, link = undefined) => ({
    stat: (path) => files.has(path) && { isFile: () => path !== link, isSymbolicLink: () => path === link, nlink: 1 },
    read: (path) => ({ bytes: files.get(path) }),
    readLink: (path) => files.get(path),
  });

  test("can be written one by one, with no path taken twice, and give each its new path and bytes", () => {
    const fates = listOf(pick("move", "move", "move", "edit", "add", "remove"), 5, 5);
    let rings = 0;
    check(shuffled(PATHS), shuffled(PATHS), fates, (sources, targets, fate) => {
      const disk = new Map(sources.flatMap((path, at) => (fate[at] === "add" ? [] : [[path, Buffer.from(path)]])));
      const files = sources.map((path, at) => ({
        before: fate[at] === "add" ? undefined : entry(path, fate[at] === "move" ? undefined : disk.get(path)),
        after: fate[at] === "remove" ? undefined : entry(targets[at], fate[at] === "move" ? undefined : Buffer.of(at)),
      }));
      const wanted = files.flatMap(({ before, after }) =>
        after ? [[after.path, after.content ?? disk.get(before.path)]] : [],
      );
      const ordered = orderFiles(files, diskOf(disk));
      if (ordered.some((file) => !files.includes(file))) rings++;
      for (const { before, after } of ordered) {
        const found = disk.get(before?.path);
        if (before) expect(found).toEqual(before.content ?? expect.any(Buffer));
        disk.delete(before?.path);
        expect(disk.has(after?.path)).toBe(false);
        if (after) disk.set(after.path, after.content ?? found);
      }
      expect(disk).toEqual(new Map(wanted));
    });
    expect(rings).toBeGreaterThan(0);
  });

  test("are refused if a symbolic link would trade names with a file", () => {
    const disk = new Map(PATHS.map((path) => [path, Buffer.from(path)]));
    const swap = [
      { before: entry("a"), after: entry("b") },
      { before: entry("b"), after: entry("a") },
    ];
    expect([orderFiles(swap, diskOf(disk, "a")), orderFiles(swap, diskOf(disk, "c"))?.length]).toEqual([undefined, 2]);
  });
});
