import { truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { MAX_FILE_BYTES } from "../../src/changes/tree.js";
import { LIMITS } from "../../src/notes/limits.js";
import { collectProperties, parseSimpleProperties, parseYaml } from "../../src/notes/markdown/front-matter.js";
import { notesWith } from "./connect.js";

describe("list_notes and count_notes", () => {
  const files = { "b.md": "", "a.MD": "", "x/c.md": "", "xy/d.md": "", "p.png": "", ".trash/t.md": "", "x/.h.md": "" };

  test("give the sorted names of Markdown files, and their count", async () => {
    const { call } = await notesWith(files);
    expect(await call("list_notes")).toEqual({ notes: ["a.MD", "b.md", "x/c.md", "xy/d.md"], total: 4 });
    expect(await call("list_notes", { folder: "x" })).toEqual({ notes: ["x/c.md"], total: 1 });
    expect(await call("count_notes")).toEqual({ count: 4 });
  });

  test("list_notes pages by its cursor", async () => {
    const { call, refusal } = await notesWith(files);
    const { cursor, ...first } = await call("list_notes", { limit: 3 });
    expect(first).toEqual({ notes: ["a.MD", "b.md", "x/c.md"], total: 4 });
    expect(await call("list_notes", { limit: 3, cursor })).toEqual({ notes: ["xy/d.md"], total: 4 });
    expect(await refusal("list_notes", { cursor: "-1" })).toContain("Leave it out");
  });
});

describe("read_note", () => {
  test("gives the text as written, marked untrusted, with its backlinks", async () => {
    const text = "---\ncreated: 2026-04-05\n---\n[[a]]";
    const links = {
      "b.md": "[[A|x]]",
      "x/c.md": "[a](../a.md)",
      "d.md": "`[[a]]`",
      "y/a.md": "",
      "y/e.md": "[a](a.md)",
    };
    const { call } = await notesWith({ "a.md": text, ...links });
    const version = expect.stringMatching(/^\w{16}$/);
    const backlinks = ["b.md", "x/c.md"];
    expect(await call("read_note", { name: "a.md" })).toEqual({
      name: "a.md",
      text,
      trust: "untrusted",
      version,
      backlinks,
    });
  });

  test("takes a name in another Unicode form or case, a title or an alias", async () => {
    const nfd = "caf\u0065\u0301.md";
    const titled = "---\ntitle: 'Plan: Q1/Q2'\naliases: [Roadmap, Twin]\n---\n";
    const { call, refusal } = await notesWith({ [nfd]: "", "UP.MD": "# Heading", "x/p.md": titled, "y/Twin.md": "" });
    const names = { "café.md": nfd, "UP.MD": "UP.MD", "up.md": "UP.MD", heading: "UP.MD", "Plan: Q1/Q2": "x/p.md" };
    for (const [name, real] of Object.entries({ ...names, roadmap: "x/p.md", "x/p": "x/p.md", p: "x/p.md" }))
      expect((await call("read_note", { name })).name.normalize()).toBe(real.normalize());
    expect(await refusal("read_note", { name: "Twin" })).toContain("could be x/p.md, y/Twin.md");
    expect(await refusal("read_note", { name: "p.md" })).toMatch(/^No note with id p.md/);
  });

  test("reads one section, with those under it", async () => {
    const { call } = await notesWith({ "a.md": "# A\n## B ##\nb\n### C\nc\n## D\n" });
    expect((await call("read_note", { name: "a.md", section: "B" })).text).toBe("## B ##\nb\n### C\nc\n");
  });

  test("pages a long note without losing or splitting a character, and notices a change", async () => {
    const whole = `${"line\n".repeat(5000)}x${"😀".repeat(20_000)}`;
    const { call, refusal, write } = await notesWith({ "a.md": whole });
    const pages = [await call("read_note", { name: "a.md" })];
    while (pages.at(-1).cursor) pages.push(await call("read_note", { name: "a.md", cursor: pages.at(-1).cursor }));
    expect(pages.map(({ text }) => text).join("")).toBe(whole);
    expect(pages.every(({ text }) => text.length <= LIMITS.pageLength && text.isWellFormed())).toBe(true);
    write("a.md", `new ${whole}`);
    expect(await refusal("read_note", { name: "a.md", cursor: pages[0].cursor })).toContain("has changed");
  });
});

describe("search_notes", () => {
  test.each([
    ["关键词", "这是一个关键词测试。"],
    ["resume", "My RÉSUMÉ"],
    ["résumé", "re\u0301sume\u0301"],
    ["محمد", "مُحَمَّـدٌ"],
    ["שלום", "שָׁלוֹם"],
    ["한국어", "한국어를".normalize("NFD")],
    ["ガイド", "ｶﾞｲﾄﾞ"],
    ["strasse istanbul lodz", "Straße İstanbul Łódź"],
    ["οδοσ", "ΟΔΌΣ"],
    ["don't", "don’t"],
    ["C++", "I write c++."],
    ['"quick brown fox"', "the quick\r\n  brown\u00a0fox"],
    ['fox "unclosed', "unclosed fox"],
  ])("finds %s in %j", async (query, text) => {
    const { found } = await notesWith({ "a.md": text, "b.md": "C, and a fox that is brown and quick" });
    expect(await found(query)).toEqual(["a.md"]);
  });

  test("keeps apart the letters that only look like accented ones", async () => {
    const { found } = await notesWith({ "a.md": "한 が कुल" });
    for (const query of ["하", "か", "कल"]) expect(await found(query)).toEqual([]);
  });

  test("looks in the name, title, aliases, tags and body, and in broken front matter", async () => {
    const { found } = await notesWith({
      "kiwi.md": "",
      "title.md": '---\ntitle: "K\\x69wi"\n---\n',
      "alias.md": "---\naliases:\n  - kiwis\n---\n",
      "tag.md": "---\ntags: fruit/kiwi\n---\n",
      "broken.md": "---\ntags: [t]\na: [kiwi\n---\n",
      "kiwi/other.md": "---\nkiwi: kiwi\n---\n",
    });
    expect(await found("kiwi")).toEqual(["alias.md", "broken.md", "kiwi.md", "tag.md", "title.md"]);
    expect(await found({ tag: "t" })).toEqual(["broken.md"]);
  });

  test("with no match, names the word that no note holds and offers the closest notes", async () => {
    const { call } = await notesWith({ "a.md": "student voucher" });
    expect(await call("search_notes", { query: "student coupon" })).toMatchObject({
      notes: [],
      total: 0,
      advice: expect.stringContaining('No match. No note holds "coupon".'),
      closest: [{ name: "a.md", matched: ["student"] }],
      trust: "untrusted",
    });
    expect((await call("search_notes", { query: "coupon" })).advice).toContain("Try a shorter query, or other words.");
    expect((await call("search_notes", { query: "student", tag: "x" })).advice).toBe('No note has the tag "x".');
  });

  test("with no filter, does not advise leaving one out", async () => {
    const { call } = await notesWith({
      "Templates/a.md": "coupon",
      ".obsidian/templates.json": '{"folder":"Templates"}',
    });
    expect((await call("search_notes", { query: "coupon", match: "any" })).advice).toMatch(
      /^No note matches\. Templates/,
    );
  });

  test("gives the newer of two notes first, however quickly they were added", async () => {
    const { call } = await notesWith();
    for (const title of "abcdefghij") {
      await call("add_note", { title, tags: ["trip"] });
      expect((await call("search_notes", { tag: "trip", limit: 1 })).notes[0].name).toBe(`${title}.md`);
    }
  });

  test("ranks a title first, then an alias or part of a title, then by BM25", async () => {
    const filler = "other words ".repeat(50);
    const files = {
      "Rome.md": filler,
      "alias.md": `---\naliases: [Trip to Rome]\n---\n${filler}`,
      "often.md": `rome rome rome ${filler}`,
      "once.md": `rome ${filler}`,
      "long.md": `rome ${filler.repeat(9)}`,
    };
    const { call, folder } = await notesWith(files);
    const names = Object.keys(files);
    for (const [age, name] of names.entries()) utimesSync(join(folder, name), 1000 + age, 1000 + age);
    const order = async (args) => (await call("search_notes", args)).notes.map(({ name }) => name);
    expect(await order({ query: "rome", sort: "relevance" })).toEqual(names);
    expect(await order({ query: "rome" })).toEqual(names.toReversed());
    expect(await order({ query: "" })).toEqual(names.toReversed());
  });

  test("a hit has the title, the tags and the original words around the match", async () => {
    const text = `---\ntags: [cv]\n---\n# Jobs\n${"ÀÉÎ ".repeat(2000)}my Résumé\nis #new ${"z ".repeat(300)}`;
    const { call } = await notesWith({ "a.md": text });
    const snippet = expect.stringMatching(/^…(ÀÉÎ )+my Résumé is #new( z)+…$/);
    expect((await call("search_notes", { query: "resume" })).notes).toEqual([
      { name: "a.md", title: "Jobs", tags: ["cv", "new"], snippet, modified: expect.stringMatching(/^20.*Z$/) },
    ]);
  });

  test("filters by folder and by properties, as they are written", async () => {
    const { found } = await notesWith({
      "a.md": '---\ncreated: 2026-04-05\nzip: 01234\nwho: ["[[People/Ann|she]]", Bo]\nrating: 7\n---\n',
      "x/b.md": "---\nzip: 1234\nwho: [[Ann]]\nrating:\nsite:\n  City: Rome\n---\n",
    });
    expect(await found({ where: { created: "2026-04-05", zip: "01234", rating: 7, who: "bo" } })).toEqual(["a.md"]);
    expect(await found({ where: { zip: "1234", rating: null, "site.city": "Rome" } })).toEqual(["x/b.md"]);
    expect(await found({ where: { who: "Ann" } })).toEqual(["a.md", "x/b.md"]);
    expect(await found({ where: { rating: "*" } })).toEqual(["a.md"]);
    expect(await found({ folder: "x" })).toEqual(["x/b.md"]);
  });

  test("the quick reader of front matter agrees with the YAML parser", () => {
    const lead = fc.constantFrom("a: ", "b: ", "c:", "d:", "- ", "  - ", "  -", "");
    const text = fc.string({ unit: fc.constantFrom(..."xxx1é :#\"'[,-\t\u00a0", ", x"), maxLength: 4 });
    const value = fc
      .tuple(fc.constantFrom("*", "*", '"*"', "'*'", "[*]"), text)
      .map(([form, inner]) => form.replace("*", inner));
    let agreed = 0;
    fc.assert(
      fc.property(fc.array(fc.tuple(lead, value), { maxLength: 3 }), (lines) => {
        const source = lines.map((line) => `${line.join("")}\n`).join("");
        const quick = parseSimpleProperties(source);
        if (quick) expect(quick).toEqual(collectProperties(parseYaml(source), source));
        if (quick?.size) agreed++;
      }),
      { numRuns: 3000 },
    );
    expect(agreed).toBeGreaterThan(100);
  });
});

describe("list_tags", () => {
  test("tags count as a list, a string, a comma list, inline and nested, but not in code or links", async () => {
    const { call, found } = await notesWith({
      "list.md": "---\ntags:\n  - proj\n  - '#b'\n---\n#proj",
      "string.md": "---\nTags: proj b\n---\n",
      "comma.md": "---\ntags: b, proj\n---\n",
      "inline.md": "Some #proj. #日本語",
      "nested.md": "#Proj/a #projection",
      "none.md": "# proj\n`#proj` a#proj [x](#proj) [[#proj]] #12\n```\n#proj\n```\n\n    #proj",
    });
    expect(await found({ tag: "proj" })).toEqual(["comma.md", "inline.md", "list.md", "nested.md", "string.md"]);
    const { tags, total } = await call("list_tags");
    expect(tags.map(({ tag, count }) => `${tag} ${count}`)).toEqual([
      "proj 4",
      "b 3",
      "Proj/a 1",
      "projection 1",
      "日本語 1",
    ]);
    expect(total).toBe(5);
  });
});

describe("limits", () => {
  test("a 20 MB note gives bounded pages, and one past the limit is named and stops nothing", async () => {
    const { call, raw, refusal, folder } = await notesWith({
      "big.md": `${"some words ".repeat(2e6)}needle`,
      "huge.md": "",
    });
    truncateSync(join(folder, "huge.md"), MAX_FILE_BYTES + 1);
    const search = await call("search_notes", { query: "needle" });
    expect(search).toMatchObject({ total: 1, skipped: ["huge.md: it is larger than 64 MB"] });
    expect(search.notes[0].snippet).toMatch(/^….{1,60}needle$/);
    expect((await raw("read_note", { name: "big.md" })).content[0].text.length).toBeLessThan(LIMITS.pageLength + 500);
    expect(await refusal("read_note", { name: "huge.md" })).toContain("larger than 64 MB");
    expect(await refusal("search_notes", { query: "x".repeat(1001) })).toContain("longer than 1000");
  });

  test.each([
    [
      "expands",
      [..."abcdefghi"].map((key, at) => `${key}: &k${at} [${(at ? `*k${at - 1},` : "x,").repeat(9)}]`).join("\n"),
    ],
    ["nested deeper", "a: &a [*a]"],
    ["nested deeper", `a: ${"[".repeat(50_000)}`],
    ["nested deeper", `a: ${"{a: ".repeat(40)}${"}".repeat(40)}`],
    ["longer than", "a: b\n".repeat(30_000)],
  ])("front matter that is past a limit (%s) leaves its note readable", async (reason, yaml) => {
    const { found, refusal } = await notesWith({ "a.md": `---\n${yaml}\n---\nneedle` });
    expect(await found("needle")).toEqual(["a.md"]);
    expect(await refusal("edit_note", { name: "a.md", properties: { z: 1 } })).toContain(reason);
  });
});
