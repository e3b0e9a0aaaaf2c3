import { chmodSync, lstatSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { setProperties } from "../../src/notes/markdown/set-properties.js";
import { filesIn, folderWith } from "../support/files.js";
import { notesProcess, notesWith } from "./connect.js";

const FRAGILE = `---
zip: 01234
id: 12345678901234567890
date: 2026-03-16 # the day
created: {{date}}
who: "[[Ann]]"
# a comment
status:   draft # for now
---
Body
`;
const utf16 = (text) => Buffer.from(text, "utf16le");
const SAVED_AS = {
  CRLF: (text) => Buffer.from(text.replaceAll("\n", "\r\n")),
  CR: (text) => Buffer.from(text.replaceAll("\n", "\r")),
  "UTF-8 with a BOM": (text) => Buffer.from(`\ufeff${text}`),
  "UTF-16 LE": (text) => utf16(`\ufeff${text}`),
  "UTF-16 BE with CRLF": (text) => utf16(`\ufeff${text.replaceAll("\n", "\r\n")}`).swap16(),
  "Windows-1252": (text) => Buffer.from(text.replaceAll("€", "\x80"), "latin1"),
};

describe("add_note", () => {
  test("returns the id and the title, and never overwrites", async () => {
    const { call, refusal, folder } = await notesWith();
    const added = await call("add_note", { title: "Rome", body: "first", folder: "trips/2026" });
    expect(added).toEqual({ id: "trips/2026/Rome.md", title: "Rome" });
    for (const title of ["Rome", "rome", "Rome.md"])
      expect(await refusal("add_note", { title, body: "second", folder: "trips/2026/" })).toContain("append_note");
    expect(filesIn(folder)).toEqual({ "trips/2026/Rome.md": "first" });
  });

  test("makes one block of the body's front matter and the tags", async () => {
    const { call, text } = await notesWith();
    await call("add_note", { title: "a", body: "---\nzip: 007\ntags: old\n---\nText", tags: ["#new", "Old"] });
    expect(text("a.md")).toBe("---\nzip: 007\ntags: [old, new]\n---\nText");
  });

  test.each([
    ["a: b?#[x]", "a b x.md"],
    ["CON", "CON_.md"],
    ["nul.txt", "nul_.txt.md"],
    ["../../up. ", "up.md"],
    ["???", "Untitled.md"],
    ["字".repeat(300), `${"字".repeat(66)}.md`],
  ])("gives the title %s a legal, linkable name, and keeps the title", async (title, id) => {
    const { call } = await notesWith();
    expect((await call("add_note", { title })).id).toBe(id);
    expect((await call("search_notes")).notes[0].title).toBe(title.trim());
  });

  test("refuses an empty title and a tag that could not be found again", async () => {
    const { refusal, folder } = await notesWith();
    expect(await refusal("add_note", { title: " " })).toContain("title is empty");
    expect(await refusal("add_note", { title: "a", tags: ["two words"] })).toContain("is not a tag");
    expect(readdirSync(folder)).toEqual([]);
  });
});

describe("append_note", () => {
  const TEAM = "# Team\n\n### People\nAnn\n\n```\n## B\n```\n\n### Places\nRome\n\n# Other\n## People\nBo";

  test.each([
    ["a", "a\nnew\n"],
    ["", "new\n"],
    [FRAGILE, `${FRAGILE}new\n`],
    ["---\na: [\n---\n", "---\na: [\n---\nnew\n"],
  ])("starts on a new line and changes nothing else: %j", async (before, after) => {
    const { call, text } = await notesWith({ "a.md": before });
    await call("append_note", { name: "a.md", text: "new" });
    expect(text("a.md")).toBe(after);
  });

  test.each([
    ["### People", "```\n\n### Places", "```\nnew\n\n### Places"],
    ["Team > People", "```\n\n### Places", "```\nnew\n\n### Places"],
    ["places", "Rome\n", "Rome\nnew\n"],
    ["Team", "Rome\n", "Rome\nnew\n"],
    ["Other > People", "Bo", "Bo\nnew\n"],
  ])("adds at the end of the section %s, which only a real heading ends", async (section, old, now) => {
    const { call, text } = await notesWith({ "a.md": TEAM });
    await call("append_note", { name: "a.md", text: "new", section });
    expect(text("a.md")).toBe(TEAM.replace(old, now));
  });

  test("an unknown parent or an ambiguous heading lists the real ones", async () => {
    const { refusal } = await notesWith({ "a.md": TEAM });
    const under = (section) => refusal("append_note", { name: "a.md", text: "x", section });
    expect(await under("B > C")).toContain('are "Team", "Team > People", "Team > Places", "Other", "Other > People".');
    expect(await under("People")).toContain('2 headings match "People": "Team > People", "Other > People"');
  });

  test("knows underlined headings, and keeps the next one a heading", async () => {
    const { call, text } = await notesWith({ "a.md": "## A\nB\n---\nb\n" });
    await call("append_note", { name: "a.md", text: "a", section: "A" });
    await call("append_note", { name: "a.md", text: "c", section: "B" });
    expect(text("a.md")).toBe("## A\na\n\nB\n---\nb\nc\n");
  });

  test("40 at once give 40 lines, in order", async () => {
    const { call, text } = await notesWith({ "a.md": "" });
    const lines = Array.from({ length: 40 }, (_, index) => `${index}\n`);
    await Promise.all(lines.map((line) => call("append_note", { name: "a.md", text: line })));
    expect(text("a.md")).toBe(lines.join(""));
  });

  test("two servers with 20 each give 40 lines, though their homes differ", async () => {
    const folder = folderWith({ "a.md": "" });
    const servers = await Promise.all([0, 1].map(() => notesProcess(folder, { env: { HOLDFAST_HOME: folderWith() } })));
    const lines = Array.from({ length: 40 }, (_, index) => `line ${index}`);
    await Promise.all(lines.map((text, index) => servers[index % 2].call("append_note", { name: "a.md", text })));
    expect(servers[0].text("a.md").trim().split("\n").sort()).toEqual(lines.sort());
    expect(readdirSync(folder)).toEqual(["a.md"]);
  });

  test("today is the local day's note, in the vault's format, from its template", async () => {
    const settings = { folder: "/Daily/", format: "YYYY/MM-MMMM/YYYY-MM-DD dddd", template: "Templates/Day" };
    const folder = folderWith({
      ".obsidian/daily-notes.json": `\ufeff${JSON.stringify(settings)}`,
      "Templates/Day.md": "# {{title}}\n{{date:Do MMM [week] W}}, {{time}}, after {{date-1d}}\n## Log\n\n## End\n",
      ".clock.cjs": `Date = class extends Date { constructor(...a) { super(...(a.length ? a : ["2026-02-01T09:38Z"])) } }`,
    });
    const env = { TZ: "Pacific/Honolulu", NODE_OPTIONS: `--require ${JSON.stringify(join(folder, ".clock.cjs"))}` };
    const { call, refusal } = await notesProcess(folder, { env });
    const name = "Daily/2026/01-January/2026-01-31 Saturday.md";
    expect(await refusal("read_note", { name: "today" })).toContain(`${name}, does not exist yet`);
    await call("append_note", { name: "today", text: "one", section: "Log" });
    await call("append_note", { name: "today", text: "two", section: "Log" });
    const text = "# 2026-01-31 Saturday\n31st Jan week 5, 23:38, after 2026-01-30\n## Log\none\ntwo\n\n## End\n";
    expect(await call("read_note", { name: "today" })).toMatchObject({ name, text });
  });

  test("writes through a link inside the folder, which stays a link", async () => {
    const { call, text, folder } = await notesWith({ "real/a.md": "a\n" });
    symlinkSync("real/a.md", join(folder, "link.md"));
    await call("append_note", { name: "link.md", text: "b" });
    expect(text("real/a.md")).toBe("a\nb\n");
    expect(lstatSync(join(folder, "link.md")).isSymbolicLink()).toBe(true);
  });
});

describe("edit_note", () => {
  test("setting a property changes only its own line", async () => {
    const { call, text } = await notesWith({ "a.md": FRAGILE });
    await call("edit_note", { name: "a.md", properties: { status: "done" } });
    expect(text("a.md")).toBe(FRAGILE.replace("draft", "done"));
  });

  test.each([
    ["Body", { a: 1 }, "---\na: 1\n---\nBody"],
    ["---\n---\n", { a: true }, "---\na: true\n---\n"],
    ["---\na:\nb: 1\n---\n", { a: "007" }, '---\na: "007"\nb: 1\n---\n'],
    ["---\na: # why\n---\n", { a: "x" }, "---\na: x # why\n---\n"],
    ["---\na:\n  - x\n  - y\nb: 1\n---\n", { a: ["z", "[[W]]"] }, '---\na:\n  - z\n  - "[[W]]"\nb: 1\n---\n'],
    ["---\na:\n- x\n\n# keep\nb: 1\n---\n", { a: "no" }, '---\na:\n- "no"\n\n# keep\nb: 1\n---\n'],
    ["---\na: |\n  x\n  y\nb: 1\n---\n", { a: "1\n---\n2" }, '---\na: "1\\n---\\n2"\nb: 1\n---\n'],
    ["---\na:\n  b: 1\nc: 2\n---\n", { a: null, d: ["x, y", 2] }, '---\nc: 2\nd: ["x, y", 2]\n---\n'],
    ["---\n  a: 1\n---\n", { "b: c": "2026-04-05" }, '---\n  a: 1\n  "b: c": 2026-04-05\n---\n'],
  ])("sets properties in %j", async (before, properties, after) => {
    const { call, text } = await notesWith({ "a.md": before });
    await call("edit_note", { name: "a.md", properties });
    expect(text("a.md")).toBe(after);
  });

  test("any value reads back as it was set, and every other line stays", () => {
    const string = fc.oneof(fc.string({ minLength: 1 }), fc.string({ unit: "binary", minLength: 1 }));
    const scalar = fc.oneof(string, fc.integer(), fc.boolean());
    const key = fc.constantFrom("zip", "who", "status", "new");
    fc.assert(
      fc.property(key, fc.oneof(scalar, fc.array(scalar)), (key, value) => {
        const type = { object: "list", string: "text", number: "number", boolean: "checkbox" }[typeof value];
        const after = setProperties(FRAGILE, { [key]: value }, { types: new Map([[key, type]]) });
        const others = (text) => text.split("\n").filter((line) => !line.startsWith(`${key}:`));
        expect(others(after)).toEqual(others(FRAGILE));
        expect(parse(after.slice(4, after.lastIndexOf("---\n")), { logLevel: "error" })[key]).toEqual(value);
      }),
      { numRuns: 200 },
    );
  });

  test("a property edit is refused, with the line, where YAML is broken or another value would change", async () => {
    const files = {
      "broken.md": "---\na: 1\nb: c: d\n---\n",
      "twice.md": "---\na: 1\nb: 2\na: 3\n---\n",
      "anchor.md": "---\na: &x 1\nb: *x\n---\n",
    };
    const { refusal, folder } = await notesWith(files);
    const set = (name) => refusal("edit_note", { name, properties: { a: 5 } });
    expect(await set("broken.md")).toContain("broken at line 3");
    expect(await set("twice.md")).toContain("broken at line 4");
    expect(await set("anchor.md")).toContain("without changing other properties");
    expect(filesIn(folder)).toEqual(files);
  });

  test.each(Object.keys(SAVED_AS))(
    "a note saved with %s reads right, and an edit keeps that and its mode",
    async (way) => {
      const before = "---\na: 1\n---\ncafé 5 €\nsecond\n";
      const { call, bytes, folder, found } = await notesWith({ "a.md": SAVED_AS[way](before) });
      chmodSync(join(folder, "a.md"), 0o600);
      expect((await call("read_note", { name: "a.md" })).text).toBe(before);
      expect(await found({ query: '"cafe 5 € second"', where: { a: 1 } })).toEqual(["a.md"]);
      await call("edit_note", { name: "a.md", find: "€\nsecond", replace: "€\nné\n2nd", properties: { b: 2 } });
      await call("append_note", { name: "a.md", text: "€" });
      expect(bytes("a.md")).toEqual(SAVED_AS[way]("---\na: 1\nb: 2\n---\ncafé 5 €\nné\n2nd\n€\n"));
      if (process.platform !== "win32") expect(statSync(join(folder, "a.md")).mode & 0o777).toBe(0o600);
    },
  );

  test("what the encoding cannot hold is refused, not replaced", async () => {
    const damaged = Buffer.concat([Buffer.from("\ufeffété à Noël "), Buffer.from([0xe2, 0x82])]);
    const { refusal, call, folder } = await notesWith({
      "a.md": Buffer.from("caf\xe9", "latin1"),
      "b.md": damaged,
      "c.md": "",
    });
    const before = filesIn(folder, "latin1");
    expect(await refusal("append_note", { name: "a.md", text: "é字" })).toContain('cannot hold "字"');
    expect((await call("read_note", { name: "b.md" })).text).toBe("été à Noël \ufffd");
    expect(await refusal("append_note", { name: "b.md", text: "x" })).toContain("damaged bytes");
    expect(await refusal("append_note", { name: "c.md", text: "\ud83d" })).toContain("surrogate");
    expect(filesIn(folder, "latin1")).toEqual(before);
  });

  test("all other bytes stay the same, whatever the line endings", async () => {
    const { call, write, text } = await notesWith();
    const filler = fc.string({
      unit: fc.constantFrom("a", " ", "\n", "\r\n", "\r", "é", "e\u0301", "😀", "$&", "---"),
    });
    const words = fc.string({ unit: fc.constantFrom("a", "$1", "$&", "😀", "😁", "\\") });
    await fc.assert(
      fc.asyncProperty(filler, filler, words, async (lead, tail, replace) => {
        write("a.md", `${lead}😀MARK${tail}`);
        await call("edit_note", { name: "a.md", find: "😀MARK", replace });
        expect(text("a.md")).toBe(lead + replace + tail);
      }),
      { numRuns: 60 },
    );
  });

  test("an old version is a conflict, and the outside edit stays", async () => {
    const { call, refusal, write, text } = await notesWith({ "a.md": "one" });
    const { version } = await call("read_note", { name: "a.md" });
    write("a.md", "one, from outside");
    expect(await refusal("edit_note", { name: "a.md", find: "one", replace: "1", version })).toMatch(/^Conflict/);
    expect(text("a.md")).toBe("one, from outside");
    const appended = await call("append_note", { name: "a.md", text: "two" });
    await call("edit_note", { name: "a.md", find: "one", replace: "1", version: appended.version });
  });

  test("find must match once", async () => {
    const { refusal } = await notesWith({ "a.md": "---\ntitle: T\n---\nx x aaa" });
    const edit = (args) => refusal("edit_note", { name: "a.md", ...args });
    expect(await edit({ find: "x", replace: "y" })).toContain("matches 2 times");
    expect(await edit({ find: "aa", replace: "y" })).toContain("matches 2 times");
    expect(await edit({ find: "z", replace: "y" })).toContain('does not hold "z"');
    expect(await edit({ find: "aaa" })).toContain("find and replace together");
    expect(await edit({})).toContain("or properties");
  });
});

describe("delete_note and restore_note", () => {
  test("a note goes to the trash by its name or its id, never both", async () => {
    const { call, refusal, folder } = await notesWith({ "a.md": "a", "x/b.md": "b" });
    expect(await refusal("delete_note", { name: "a.md", id: "x/b.md" })).toContain("not both");
    expect(await call("delete_note", { name: "a.md" })).toEqual({ deleted: "a.md" });
    expect(await call("delete_note", { id: "x/b.md" })).toEqual({ deleted: "x/b.md" });
    expect(filesIn(folder)).toEqual({ ".trash/a.md": "a", ".trash/x/b.md": "b" });
    expect(await refusal("restore_note", { name: "b.md" })).toContain("It holds a.md, x/b.md.");
  });

  test("two notes deleted under one name can both be restored", async () => {
    const { call, folder } = await notesWith();
    for (const body of ["first", "second"])
      await call("delete_note", { id: (await call("add_note", { title: "a", body })).id });
    expect(await call("restore_note", { name: "a.md" })).toEqual({ name: "a.md" });
    expect(await call("restore_note", { name: "a.md" })).toEqual({ name: "a 2.md" });
    expect(filesIn(folder)).toEqual({ "a.md": "second", "a 2.md": "first" });
  });

  test("deleting a link leaves the note that it leads to", async () => {
    const { call, folder, text } = await notesWith({ "a.md": "a" });
    symlinkSync("a.md", join(folder, "link.md"));
    await call("delete_note", { name: "link.md" });
    expect((await call("list_notes")).notes).toEqual(["a.md"]);
    await call("restore_note", { name: "link.md" });
    expect(text("link.md")).toBe("a");
  });
});
