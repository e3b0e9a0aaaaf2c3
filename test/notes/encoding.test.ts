import { readdirSync } from "node:fs";
import fc from "fast-check";
import iconv from "iconv-lite";
import { describe, expect, test, vi } from "vitest";
import { createNotesServer } from "../../src/notes/index.js";
import { folderWith } from "../support/files.js";
import { rehearse } from "../support/review.js";
import { notesAt, notesWith } from "./connect.js";

const NOTICE = /old\.md is not Unicode, so Windows-1252 was assumed\..*--encoding.*notes\.encoding/;
const raw = (text) => Buffer.from(text, "latin1");

describe.each([
  ["shift_jis", "会議", "予定表", "議事録"],
  ["gbk", "中文笔记", "会议", "计划"],
  ["windows-1251", "Встреча", "план", "итоги"],
])("a note in %s", (encoding, first, second, third) => {
  const saved = (text) => iconv.encode(text, encoding);
  const text = `# ${first}\n- [ ] call #${second}\n[[${second}]]\n`;
  const files = { "old.md": saved(text), [`${second}.md`]: `plain ${third}` };

  test("is read, found, changed and relinked in the folder's encoding, with no notice", async () => {
    const { call, found, bytes } = await notesWith(files, { encoding });
    const read = await call("read_note", { name: first });
    expect([read.text, read.notice]).toEqual([text, undefined]);
    expect(await found({ query: first, tag: second })).toEqual(["old.md"]);
    expect(await call("read_note", { name: second })).toMatchObject({ text: `plain ${third}`, backlinks: ["old.md"] });
    await call("append_note", { name: "old.md", text: third });
    await call("edit_note", { name: "old.md", find: first, replace: first + first });
    expect(await call("move_note", { name: `${second}.md`, to: `${third}.md` })).toEqual({
      name: `${third}.md`,
      relinked: 1,
    });
    expect(bytes("old.md")).toEqual(saved(`# ${first}${first}\n- [ ] call #${second}\n[[${third}]]\n\n${third}\n`));
  });

  test("is named in each result, refusal and preview that touches it, if no encoding is set", async () => {
    const { call, refusal, folder } = await notesWith(files);
    const name = "old.md";
    expect((await rehearse({ folder }, [{ tool: "append_note", args: { name, text: "x" } }]))[0].summary).toMatch(
      NOTICE,
    );
    expect(await refusal("append_note", { name, text: third })).toMatch(NOTICE);
    expect(await refusal("edit_note", { name, find: first, replace: "" })).toMatch(NOTICE);
    expect(await refusal("read_note", { name, section: first })).toMatch(NOTICE);
    expect((await call("search_notes", { query: "plain" })).notice).toBeUndefined();
    for (const [tool, args] of Object.entries({
      read_note: { name },
      search_notes: { query: second },
      list_tags: {},
      list_tasks: {},
      append_note: { name, text: "x" },
      edit_note: { name, find: "call", replace: "call" },
      set_task: { name, text: "call", done: true },
      move_note: { name: `${second}.md`, to: "new.md" },
      delete_note: { name },
      restore_note: { name },
    }))
      expect((await call(tool, args)).notice, tool).toMatch(NOTICE);
  });
});

test("the index and its cache follow the encoding, and remember where one was assumed", async () => {
  const others = Array.from({ length: 210 }, (_, number) => [`${number}.md`, "x"]);
  const folder = folderWith({ "old.md": iconv.encode("会議の予定", "shift_jis"), ...Object.fromEntries(others) });
  const home = folderWith({});
  const caches = () => readdirSync(home, { recursive: true }).filter((name) => `${name}`.endsWith(".index"));
  const search = async (encoding) =>
    (await notesAt(folder, { home, encoding })).call("search_notes", { query: "予定" });
  await Promise.all([search(undefined), search("shift_jis")]);
  await vi.waitFor(() => expect(caches()).toHaveLength(2), { timeout: 20_000 });
  expect(await search(undefined)).toMatchObject({ notes: [], notice: expect.stringMatching(NOTICE) });
  expect((await search("shift_jis")).notes).toMatchObject([{ name: "old.md", snippet: "会議の予定" }]);
});

test.each([
  // Two codes for each of two characters, an unassigned byte, and a first byte with no second.
  ["shift_jis", ["\x87\x90", "\x81\xe0", "\xed\x40", "\xfa\x5c", "\xfd", "\x82 ", "\x82\xa0"]],
  ["gbk", ["\x80", "\xa2\xe3", "\xff", "\xd6\xd0", "\x81 "]],
  [undefined, ["\x81", "\x8d", "\x90", "\x9d", "\xfc"]],
])("changes keep the bytes that do not round-trip in %s", async (encoding, codes) => {
  const { call, write, bytes } = await notesWith({ "a.md": "" }, { encoding });
  const filler = fc.string({ unit: fc.constantFrom(...codes, " ", "z"), maxLength: 8 });
  await fc.assert(
    fc.asyncProperty(filler, filler, filler, async (a, b, c) => {
      const note = (link, word) => `\xff ${a} [[${link}]] ${b} ${word} [[${link}]] ${c}`;
      write("old.md", raw(note("a", "MARK")));
      await call("move_note", { name: "a.md", to: "longer.md" });
      expect(bytes("old.md")).toEqual(raw(note("longer", "MARK")));
      await call("move_note", { name: "longer.md", to: "a.md" });
      await call("edit_note", { name: "old.md", find: "MARK", replace: "x", properties: { k: 1 } });
      await call("append_note", { name: "old.md", text: "end" });
      expect(bytes("old.md")).toEqual(raw(`---\nk: 1\n---\n${note("a", "x")}\nend\n`));
    }),
    { numRuns: 6 },
  );
});

test("a change is refused if its text would join a stray byte, and read as another", async () => {
  const { refusal, bytes } = await notesWith({ "old.md": raw("\x89 x") }, { encoding: "shift_jis" });
  expect(await refusal("edit_note", { name: "old.md", find: " x", replace: "あ" })).toContain("damaged bytes");
  expect(bytes("old.md")).toEqual(raw("\x89 x"));
});

test("a daily note's template is read in the folder's encoding", async () => {
  const files = { ".obsidian/daily-notes.json": '{"template":"old"}', "old.md": iconv.encode("План\n", "cp1251") };
  const { call, text } = await notesWith(files, { encoding: "cp1251" });
  expect(text((await call("append_note", { name: "today", text: "x" })).name)).toBe("План\nx\n");
  expect((await (await notesWith(files)).call("append_note", { name: "today", text: "x" })).notice).toMatch(NOTICE);
});

test.each(["klingon", "", "base64", "utf-16", "constructor"])("the encoding %j is refused at the start", (encoding) => {
  expect(() => createNotesServer({ folder: folderWith({}), encoding })).toThrow(
    /Unknown encoding .* such as shift_jis/,
  );
});

test("a note with a cut letter says so: as damaged if it is marked as UTF-8, and else as not Unicode", async () => {
  const cut = Buffer.concat([Buffer.from("Noël "), raw("\xe2\x82\nend")]);
  const { call } = await notesWith({ "a.md": Buffer.concat([Buffer.from("\ufeff"), cut]), "old.md": cut });
  const notice = expect.stringContaining("UTF-8 with damaged bytes");
  expect(await call("read_note", { name: "a.md" })).toMatchObject({ text: "Noël \ufffd\nend", notice });
  expect((await call("read_note", { name: "old.md" })).notice).toMatch(NOTICE);
});

test("UTF-16 with no byte order mark is named as such, and is neither changed nor made", async () => {
  const unmarked = Buffer.from("![](https://a.invalid/a.png)", "utf16le");
  const { call, refusal, bytes } = await notesWith({ "a.md": unmarked, "b.md": "x" });
  expect((await call("read_note", { name: "a.md" })).notice).toContain("UTF-16 with no byte order mark");
  expect(await refusal("append_note", { name: "a.md", text: "x" })).toContain("save it again as UTF-8");
  await refusal("edit_note", { name: "b.md", find: "x", replace: unmarked.toString() });
  expect([bytes("a.md"), bytes("b.md")]).toEqual([unmarked, raw("x")]);
});
