import {
  linkSync,
  mkdirSync,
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
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { Folder } from "../../src/notes/files/folder.js";
import { LIMITS } from "../../src/notes/limits.js";
import { buildIndex } from "../../src/notes/search/build-index.js";
import { cachePath, loadIndex, saveIndex } from "../../src/notes/search/cache.js";
import { Inventory } from "../../src/notes/search/inventory.js";
import { match, sortByRelevance } from "../../src/notes/search/match.js";
import { parseQuery } from "../../src/notes/search/query.js";
import { helpScan } from "../../src/notes/search/scan.js";
import { Watcher } from "../../src/notes/search/watcher.js";
import { choosePageSize } from "../../src/notes/serving/page-size.js";
import { parseSearch, searchNotes } from "../../src/notes/tools/searching.js";
import { folderWith } from "../support/files.js";
import { notesAt, notesProcess } from "./connect.js";

/** Builds the cache, once the notes are old enough to be stamped. */
async function indexed(path) {
  const folder = new Folder({ folder: path });
  await expect.poll(() => buildIndex(folder).stamps.some(Number.isNaN), { timeout: 10_000 }).toBe(false);
  saveIndex(cachePath(folder), buildIndex(folder));
  return folder;
}

async function inventoryOf(folder, home?) {
  const inventory = new Inventory(folder, home);
  onTestFinished(() => inventory.close());
  await inventory.refresh();
  return inventory;
}

describe("search_notes, with and without the index", () => {
  test("finds and ranks just what a naive search does", async () => {
    const units = [
      ..."abcABé 字键😀ﷺ+.-\n",
      "e\u0301",
      "한",
      "한".normalize("NFD"),
      "Ж",
      "  ",
      "بَ",
      "abc",
      "«",
      "ก",
      "ы",
    ];
    const words = (maxLength) => fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength, size: "max" });
    const bodies = fc.sample(words(150), 150).map((body) => `x${body}`);
    const folder = await indexed(folderWith(Object.fromEntries(bodies.map((body, at) => [`${at}.md`, body]))));
    const [withIndex, without] = [await inventoryOf(folder), await inventoryOf(folder, folderWith())];
    expect([withIndex.unindexed.length, without.unindexed.length]).toEqual([0, 150]);
    const plain = (text) =>
      text.normalize("NFKD").replace(/\p{M}/gu, "").normalize().toLowerCase().replace(/\s+/g, " ");
    const texts = bodies.map(plain);
    fc.assert(
      fc.property(fc.array(words(4), { minLength: 1, maxLength: 2 }), (phrases) => {
        const terms = parseQuery(phrases.map((phrase) => `"${phrase}"`).join(" "));
        const holds = (text) => phrases.every((phrase) => text.includes(plain(phrase).trim()));
        const expected = texts.flatMap((text, at) => (holds(text) ? `${at}.md` : [])).sort();
        for (const inventory of [withIndex, without])
          expect(
            match(inventory, terms)
              .entries.map(({ name }) => name)
              .sort(),
          ).toEqual(expected);
      }),
      { numRuns: 200 },
    );
    const ranked = [withIndex, without].map((inventory) => {
      const terms = parseQuery("abc 字");
      const matches = match(inventory, terms, true);
      return sortByRelevance(inventory, terms, matches, matches.entries).map(({ name }) => name);
    });
    expect(ranked[0].length).toBeGreaterThan(50);
    expect(ranked[0]).toEqual(ranked[1]);
    fc.assert(
      fc.property(words(12), (query) => {
        const args = { query, match: "any", limit: 30 } as const;
        const [a, b] = [withIndex, without].map((one) =>
          searchNotes(one, parseSearch(args), args, choosePageSize(undefined)),
        );
        expect(a).toEqual(b);
      }),
      { numRuns: 60 },
    );
  });

  test("an emoji is a word of a question", async () => {
    const folder = await indexed(folderWith({ "a.md": "party🦄", "b.md": "love ❤️", "c.md": "Where it is" }));
    for (const home of [undefined, folderWith()]) {
      const { call } = await notesAt(folder.root, { home });
      const find = async (query) => (await call("search_notes", { query, match: "any" })).notes.map(({ name }) => name);
      expect([await find("Where is 🦄?"), await find("boiler ❤️")]).toEqual([["a.md"], ["b.md"]]);
    }
  });

  test("tags, tasks, properties and backlinks come from the index as from the notes", async () => {
    const path = folderWith({ 'q"é.md': "---\naliases: [Q]\nk: v\n---\n- [ ] task #t", "b.md": '[[Q"É]]' });
    await indexed(path);
    const answers = async ({ call }) => [
      await call("list_tags"),
      await call("list_tasks"),
      await call("search_notes", { where: { k: "v" } }),
      await call("read_note", { name: "Q" }),
    ];
    const fromIndex = await answers(await notesAt(path));
    expect(fromIndex).toMatchObject([{ total: 1 }, { total: 1 }, { total: 1 }, { backlinks: ["b.md"] }]);
    expect(fromIndex).toEqual(await answers(await notesAt(path, { home: folderWith() })));
  });

  test("a word in 5,000 notes gives one bounded page; a thread then writes a private cache", async () => {
    const path = folderWith(
      Object.fromEntries(Array.from({ length: 5000 }, (_, at) => [`${at}.md`, `word [[${at + 1}]]`])),
    );
    const home = folderWith();
    const inProcess = await notesAt(path, { home });
    expect(await inProcess.call("read_note", { name: "1.md" })).toMatchObject({
      notice: expect.stringContaining("Backlinks"),
    });
    const { call, raw } = await notesProcess(path, { env: { HOLDFAST_HOME: home } });
    const { notes, total, cursor } = await call("search_notes", { query: "word" });
    expect([notes.length, total, cursor]).toEqual([10, 5000, expect.stringMatching(/^10\./)]);
    const cache = cachePath(new Folder({ folder: path }), home);
    await expect.poll(() => loadIndex(cache)?.metadataStarts.length, { timeout: 30_000 }).toBe(5001);
    if (process.platform !== "win32") expect(statSync(cache).mode & 0o777).toBe(0o600);
    const all = await raw("search_notes", { query: "word", limit: 5000 });
    expect(all.content[0].text.length).toBeLessThan(LIMITS.pageLength + 500);
    expect(all.structuredContent.total).toBe(5000);
    expect((await call("read_note", { name: "1.md" })).backlinks).toEqual(["0.md"]);
    expect(readdirSync(path).length).toBe(5000);
  });

  test("a helper thread's share of a scan has the counts of the notes that it could read", () => {
    const root = folderWith({ "a.md": "É e x", "b.md": "x" });
    const notes = ["a.md", "gone.md", "b.md"].map((name) => ({ name, target: name }));
    const cells = new Uint8Array(new SharedArrayBuffer(9));
    helpScan({ root, notes, written: ["e", "x"], most: 255, cells });
    expect([...cells]).toEqual([1, 2, 1, 0, 0, 0, 1, 0, 1]);
  });

  test("a cache that is damaged anywhere, or cut short, is not used", async () => {
    const cache = cachePath(await indexed(folderWith({ "a.md": "alpha beta" })));
    const good = readFileSync(cache);
    const flipped = (at) => good.map((byte, index) => (index === at ? byte ^ 1 : byte));
    expect(loadIndex(cache)).toBeDefined();
    for (const bad of [
      flipped(10),
      flipped(good.lastIndexOf("alpha")),
      flipped(good.length - 8),
      good.subarray(0, 900),
      "",
    ]) {
      writeFileSync(cache, bad);
      expect(loadIndex(cache)).toBeUndefined();
    }
  });
});

describe("an edit by another program shows in the next search", () => {
  test.each(["watched", "not watched"])("when the folder is %s", async (way) => {
    const path = folderWith({ "a.md": "old", "x/y/b.md": "old", "gone.md": "new", "hard.md": "old", "real.md": "old" });
    const at = (name) => join(path, name);
    const outside = join(folderWith(), "hard.md");
    linkSync(at("hard.md"), outside);
    symlinkSync("real.md", at("link.md"));
    utimesSync(at("a.md"), 1000, 1000);
    const inventory = await inventoryOf(await indexed(path));
    if (way === "not watched") inventory.close();
    const found = async () => {
      await inventory.refresh();
      return match(inventory, parseQuery("new"))
        .entries.map(({ name }) => name)
        .sort()
        .join(" ");
    };
    expect([await found(), inventory.unindexed.length]).toEqual(["gone.md", 0]);
    rmSync(at("gone.md"));
    writeFileSync(at("a.md"), "new");
    utimesSync(at("a.md"), 1000, 1000);
    expect(await found()).toBe("a.md");
    writeFileSync(at("a.md"), "old");
    renameSync(at("x"), at("z"));
    mkdirSync(at("x/y"), { recursive: true });
    expect(await found()).toBe("");
    writeFileSync(at("z/y/b.md"), "new");
    writeFileSync(at("x/y/c.md"), "new");
    expect(await found()).toBe("x/y/c.md z/y/b.md");
    for (const name of ["x", "z"]) rmSync(at(name), { recursive: true });
    writeFileSync(outside, "new");
    writeFileSync(at("real.md"), "new");
    expect(await found()).toBe("hard.md link.md real.md");
    rmSync(path, { recursive: true });
    mkdirSync(path);
    expect(await found()).toBe("");
    writeFileSync(at("again.md"), "new");
    expect(await found()).toBe("again.md");
  });

  test("when it was made while no server ran", async () => {
    const path = folderWith({ "a.md": "old" });
    utimesSync(join(path, "a.md"), 1000, 1000);
    await indexed(path);
    writeFileSync(join(path, "a.md"), "new");
    utimesSync(join(path, "a.md"), 1000, 1000);
    const { found } = await notesAt(path);
    expect([await found("new"), await found("old")]).toEqual([["a.md"], []]);
  });

  test("over stdio, with no pause between the edit and the search", async () => {
    const { found, write } = await notesProcess(folderWith());
    for (let round = 0; round < 30; round++) {
      write("a.md", `word${round}.`);
      expect(await found(`word${round}.`)).toEqual(["a.md"]);
    }
  });

  test("after so many events that some may have been dropped, the watcher is not believed", async () => {
    const path = folderWith();
    const watcher = new Watcher(new Folder({ folder: path }));
    onTestFinished(() => watcher.close());
    watcher.add("");
    for (let file = 0; file < 1000; file++) writeFileSync(join(path, `.${file}`), "");
    expect(await watcher.take()).toBeUndefined();
  });
});

test("a second list of tasks follows an edit, and a change to the Tasks plugin's marks", async () => {
  const settings = ".obsidian/plugins/obsidian-tasks-plugin/data.json";
  const path = folderWith({ "a.md": "- [!] one\n", [settings]: "{}" });
  const { call } = await notesAt(await indexed(path).then(({ root }) => root));
  const listOpen = async () => (await call("list_tasks")).tasks.map(({ text }) => text);
  expect(await listOpen()).toEqual(["one"]);
  const customStatuses = [{ symbol: "!", type: "DONE" }];
  writeFileSync(join(path, settings), JSON.stringify({ statusSettings: { customStatuses } }));
  expect(await listOpen()).toEqual([]);
  writeFileSync(join(path, "a.md"), "- [ ] two\n");
  expect(await listOpen()).toEqual(["two"]);
});
