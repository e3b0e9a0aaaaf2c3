import { truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Disk, MAX_FILE_BYTES } from "../../src/changes/tree.js";
import { createNotesPlanner } from "../../src/notes/workspace.js";
import { PAGE_KEY } from "../../src/system/meta.js";
import { folderWith } from "../support/files.js";
import { runScript } from "../support/run.js";
import { notesWith } from "./connect.js";

const SMALL = { [PAGE_KEY]: 2000 };
const namesOf = ({ notes }) => notes.map(({ name }) => name);
const inbox = (count) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, n) => [`inbox/${n + 10}.md`, `#new ${"some words ".repeat(70)}`]),
  );

test("names mean what they do in read_note, and one that gives no text stops no other", async () => {
  const { call, folder } = await notesWith({
    "a.md": "# Alpha\r\n## Part\r\none\r\n## Rest\r\n",
    "x/b.md": "---\naliases: [Bee]\n---\n",
    "x/twin.md": "",
    "y/twin.md": "",
    ".cloud.md.icloud": "",
    "huge.md": "",
  });
  const { name: today } = await call("append_note", { name: "today", text: "now" });
  truncateSync(join(folder, "huge.md"), MAX_FILE_BYTES + 1);
  const names = ["twin", "bee", "cloud", "[[Alpha#Part]]", "huge.md", "a#Gone", "today", "x/twim.md", "../a.md", "bee"];
  expect(await call("read_notes", { names })).toEqual({
    notes: [
      { name: "x/b.md", text: "---\naliases: [Bee]\n---\n" },
      { name: "a.md", section: "Part", text: "## Part\none\n" },
      { name: today, text: "now\n" },
    ],
    errors: [
      /^"twin": .*could be x\/twin.md, y\/twin.md/,
      /^"cloud": .*not downloaded/,
      /^"huge.md": .*larger than 64 MB/,
      /^"a#Gone": .*no heading/,
      /^"x\/twim.md": .*Did you mean x\/twin.md/,
      /^"..\/a.md": .*not a note's name/,
    ].map((pattern) => expect.stringMatching(pattern)),
    total: 9,
    trust: "untrusted",
  });
});

test("filters find what a search does; with names they narrow those, and with neither all notes are read", async () => {
  const { call, found } = await notesWith({
    "a.md": "---\nrating: 8\n---\nRome #trip",
    "x/b.md": "Rome and Paris",
    "x/c.md": "Paris #trip/old",
  });
  for (const filters of [
    {},
    { query: "rome" },
    { query: '"and paris"' },
    { tag: "trip", folder: "X/" },
    { where: { rating: { ">": 7 } } },
    { modified_after: "2001-01-01", query: "paris" },
    { modified_before: "2001-01-01" },
  ])
    expect(namesOf(await call("read_notes", filters))).toEqual(await found(filters));
  expect(await call("read_notes", { names: ["c", "b"], tag: "trip" })).toMatchObject({
    notes: [{ name: "x/c.md" }],
    errors: ['"b": It does not match the filters.'],
  });
  expect(namesOf(await call("read_notes", { names: [], query: "", folder: "x" }))).toEqual(["x/b.md", "x/c.md"]);
  expect(await call("read_notes", { names: [] })).toMatchObject({
    notes: [],
    advice: expect.stringContaining("is empty"),
  });
  expect((await call("read_notes", { tag: "trap" })).advice).toContain("Did you mean trip");
});

test("an excluded note gets the answer of a missing one", async () => {
  const hidden = await notesWith({ "a.md": "word", "diary.md": "# Life\nword" }, { exclude: ["diary.md"] });
  const missing = await notesWith({ "a.md": "word" });
  const names = ["diary.md", "diary", "DIARY.md", "Life", "[[diary]]", "diary#Life", "diari.md"];
  for (const args of [{}, { query: "word" }, { query: "life" }, { names }, { names, query: "word" }])
    expect(await hidden.call("read_notes", args)).toEqual(await missing.call("read_notes", args));
});

test("60 short notes take at most four pages, which give the total and what remains", async () => {
  const { call } = await notesWith(inbox(60));
  const pages = [await call("read_notes", { folder: "inbox" })];
  while (pages.at(-1).cursor) pages.push(await call("read_notes", { folder: "inbox", cursor: pages.at(-1).cursor }));
  expect(pages.length).toBeLessThanOrEqual(4);
  expect(pages.flatMap(namesOf)).toEqual(Object.keys(inbox(60)));
  expect(pages[0]).toMatchObject({ total: 60, remaining: 60 - pages[0].notes.length });
});

test("a model that drafts a move of each page's notes out of the folder gets every note once", async () => {
  const notes = folderWith(inbox(30));
  const first = await (await notesWith(inbox(30))).call("read_notes", { folder: "inbox" });
  const moves = namesOf(first).map((name) => ({ tool: "move_note", args: { name, to: "done/" } }));
  const read = (args) => ({ tool: "read_notes", args });
  const turns = [moves, read({ folder: "inbox", cursor: first.cursor }), read({ names: ["done/10.md"] })];
  const { calls } = await runScript(turns, { notes, ask: "draft" });
  const [second, moved] = calls.slice(-2).map(({ result }) => result);
  expect([...namesOf(first), ...namesOf(second)]).toEqual(Object.keys(inbox(30)));
  expect([second.notice, namesOf(moved)]).toEqual([undefined, ["done/10.md"]]);
});

test.each([
  ["come twice", "inbox/10.md", "later/"],
  ["be missed", "inbox/15.md", "early/"],
])("a page says so if a note that has moved would %s", async (_, name, to) => {
  const { call } = await notesWith(inbox(6));
  const { cursor } = await call("read_notes", { tag: "new" }, SMALL);
  await call("move_note", { name, to });
  expect((await call("read_notes", { tag: "new", cursor })).notice).toContain("may come twice, or not at all");
});

test("a note that changes while it is read in parts starts again, and the page says so", async () => {
  const { call, write } = await notesWith({ "a.md": "old\n".repeat(900), "b.md": "b" });
  const { cursor, notes, remaining } = await call("read_notes", {}, SMALL);
  expect([notes[0].progress, remaining]).toEqual([`${notes[0].text.length} of 3600 characters read`, 2]);
  write("a.md", "new\n".repeat(900));
  expect(await call("read_notes", { cursor })).toMatchObject({
    notes: [{ text: "new\n".repeat(900) }, { text: "b" }],
    notice: expect.stringContaining("starts again"),
  });
});

test.each(["search_notes", "list_notes"])("%s refuses a cursor that comes without its filters", async (tool) => {
  const { call, refusal } = await notesWith({ ...inbox(3), "a.md": "" });
  const { cursor } = await call(tool, { folder: "inbox", limit: 1 });
  expect(await refusal(tool, { cursor })).toContain("same arguments");
  expect((await call(tool, { folder: "inbox", limit: 5, cursor })).notes).toHaveLength(2);
});

test("the later pages of a ranked search go on in rank", async () => {
  const names = Array.from({ length: 60 }, (_, n) => `n${(n * 37) % 60}.md`);
  const { call } = await notesWith(
    Object.fromEntries(names.map((name, n) => [name, `kettle ${"filler ".repeat(n * 5)}`])),
  );
  const found = [];
  for (let cursor; found.length < 60; ) {
    const page = await call("search_notes", { query: "kettle", match: "any", cursor });
    found.push(...namesOf(page));
    cursor = page.cursor;
  }
  expect(found).toEqual(names);
});

test("a cursor is refused without its filters, where it would read on through other notes", async () => {
  const { call, refusal } = await notesWith({ ...inbox(6), "z.md": "" });
  const { cursor } = await call("read_notes", { folder: "inbox" }, SMALL);
  expect(await refusal("read_notes", { cursor })).toContain("Give the same ones");
  expect(await refusal("read_notes", { cursor: "2" })).toContain("Leave it out");
  expect((await call("read_notes", { folder: "inbox", tag: "", names: [], cursor })).notes).toHaveLength(4);
});

test("a page reads only its own notes, and the one that did not fit", async () => {
  const folder = folderWith(inbox(30));
  const opened = [];
  class Watched extends Disk {
    read(name) {
      opened.push(name);
      return super.read(name);
    }
  }
  const planner = createNotesPlanner({ folder }, new Watched(folder));
  await planner.read("read_notes", { folder: "inbox" }, 2000).finally(() => planner.close());
  expect(opened).toEqual(["inbox/10.md", "inbox/11.md", "inbox/12.md"]);
});

test.each(["read_note", "notes/search_notes", "list_notes"])("to deny %s denies read_notes", async (denial) => {
  const options = { notes: folderWith({ "a.md": "text" }), deny: [denial] };
  const { calls, seen } = await runScript([{ tool: "read_notes", args: {} }], options);
  expect([calls[0].gate.code, seen[0].tools.some(({ name }) => name === "read_notes")]).toEqual(["denied", false]);
});
