import { utimesSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { encode } from "gpt-tokenizer";
import { describe, expect, test } from "vitest";
import { notesWith } from "./connect.js";

const VAULT = {
  "Publish.md": "# Publish\nPublishing puts your notes on the web, where anyone can read them online.\n",
  "Sync.md": "# 同期\n同期を設定すると、端末の間でノートが共有されます。\n",
  "Garten.md": "Die Tomatenpflanzen brauchen täglich Wasser.\n",
  "References/Alien.md": '---\ndirector: "[[Ridley Scott]]"\nrating: 9\nseen: 2026-03-01\n---\nIn space.\n',
  "References/Dune.md": "---\nrating: 10\naliases: [Arrakis]\n---\nSand.\n",
  "References/Cats.md": "---\nrating: 2\n---\nA musical.\n",
};
const namesOf = (hits) => hits.map(({ name }) => name);

describe("a question in a person's words", () => {
  test.each([
    ["How do I publish my notes online?", "Publish.md"],
    ["同期の設定方法", "Sync.md"],
    ["Wie oft gieße ich meine Tomaten?", "Garten.md"],
    ["the film about Arrakis", "References/Dune.md"],
    ["Ridley Scott", "References/Alien.md"],
  ])("%s finds %s: first with any, and as closest without", async (query, name) => {
    const { call } = await notesWith(VAULT);
    const [any, all] = [await call("search_notes", { query, match: "any" }), await call("search_notes", { query })];
    expect([any.notes[0].name, all.total, all.closest[0].name]).toEqual([name, 0, name]);
  });

  test("gets the best passage, the words that matched, and those that no note holds", async () => {
    const filler = "Nothing of interest stands in this line.\n".repeat(40);
    const { call } = await notesWith({ "a.md": `Heating.\n${filler}The boiler was serviced in May.\n${filler}` });
    const { notes, advice } = await call("search_notes", {
      query: "when was the boiler serviced by Zed",
      match: "any",
    });
    expect(notes).toMatchObject([
      { snippet: expect.stringContaining("boiler was serviced in May"), matched: ["boiler", "serviced"] },
    ]);
    expect(advice).toBe('No note holds "Zed".');
  });

  test("that is a note's title puts that note first", async () => {
    const { call } = await notesWith({ "Tax return.md": "Later.", "log.md": "tax return ".repeat(30) });
    expect((await call("search_notes", { query: "tax return", match: "any" })).notes[0].name).toBe("Tax return.md");
  });

  test("leaves out templates and Obsidian's excluded files, unless the folder names them", async () => {
    const { found } = await notesWith({
      ".obsidian/app.json": '{"userIgnoreFilters": ["Old/"]}',
      ".obsidian/templates.json": '{"folder": "Forms"}',
      ...Object.fromEntries(["Old/a.md", "Forms/b.md", "c.md"].map((name) => [name, "otter"])),
    });
    const ask = (folder?) => found({ query: "otter", match: "any", folder });
    expect([await ask(), await ask("Old"), await ask("Forms")]).toEqual([["c.md"], ["Old/a.md"], ["Forms/b.md"]]);
    expect(await found("otter")).toHaveLength(3);
  });
});

test.each([
  [{ query: "Ridley Scott" }, 'the property "director"'],
  [{ where: { rating: ">=7" } }, '{"rating":{">=":7}}'],
  [{ folder: "Refrences" }, "References"],
  [{ where: { ratng: 9 } }, "rating"],
])("a search for %j that finds nothing says what to do", async (args, advice) => {
  const { call } = await notesWith(VAULT);
  expect(await call("search_notes", args)).toMatchObject({ total: 0, advice: expect.stringContaining(advice) });
});

test("an unknown note gets the nearest names, and no call to list them all", async () => {
  const { refusal } = await notesWith(VAULT);
  for (const [tool, args] of [["read_note"], ["delete_note"], ["append_note", { text: "x" }]]) {
    const message = await refusal(tool, { name: "References/Alein.md", ...args });
    expect([message.includes("References/Alien.md"), message.includes("list_notes")]).toEqual([true, false]);
  }
});

test("properties compare and sort as numbers, and a hit shows those asked for", async () => {
  const { call } = await notesWith(VAULT);
  const { notes } = await call("search_notes", {
    where: { rating: { ">=": 7 } },
    sort_by: "-rating",
    show: ["rating"],
  });
  expect(notes).toMatchObject([
    { name: "References/Dune.md", properties: { rating: 10 } },
    { name: "References/Alien.md", properties: { rating: 9 } },
  ]);
});

test("what changed in a week is found by the local day", async () => {
  const { found, folder, refusal } = await notesWith({ "a.md": "", "b.md": "", "c.md": "" });
  const times = { "a.md": new Date(2026, 2, 1, 23, 59), "b.md": new Date(2026, 2, 2), "c.md": new Date(2026, 2, 9) };
  for (const [name, time] of Object.entries(times)) utimesSync(join(folder, name), time, time);
  expect(await found({ modified_after: "2026-03-02", modified_before: "2026-03-09" })).toEqual(["b.md"]);
  expect(await refusal("search_notes", { modified_after: "last week" })).toContain("YYYY-MM-DD");
});

test("filters and sorting agree with a naive reference", async () => {
  const day = fc
    .integer({ min: 0, max: 40 })
    .map((days) => new Date(Date.UTC(2025, 11, 10 + days)).toISOString().slice(0, 10));
  const kinds = {
    n: fc.integer({ min: -20, max: 120 }).map((n) => n / 2),
    d: day,
    w: fc.constantFrom("ab", "abc", "b", "ca"),
  };
  const properties = fc.record({ ...kinds, l: fc.array(kinds.n, { maxLength: 3 }) }, { requiredKeys: [] });
  const all = fc.sample(properties, { numRuns: 60, seed: 1 });
  const toYaml = (values) =>
    Object.entries(values).map(([key, value]) => `${key}: ${Array.isArray(value) ? `[${value}]` : value}\n`);
  const { call } = await notesWith(
    Object.fromEntries(all.map((values, index) => [`${index}.md`, `---\n${toYaml(values).join("")}---\n`])),
  );
  const holds = {
    "<": (items, limit) => items.some((item) => item < limit),
    "<=": (items, limit) => items.some((item) => item <= limit),
    ">": (items, limit) => items.some((item) => item > limit),
    ">=": (items, limit) => items.some((item) => item >= limit),
    "!=": (items, limit) => !items.includes(limit),
    contains: (items, limit) => items.some((item) => String(item).includes(String(limit))),
  };
  const condition = fc
    .constantFrom("n", "d", "w", "l")
    .chain((key) => fc.tuple(fc.constant(key), fc.constantFrom(...Object.keys(holds)), kinds[key] ?? kinds.n));
  const conditions = fc.uniqueArray(condition, { minLength: 1, maxLength: 2, selector: ([key]) => key });
  const property = fc.asyncProperty(conditions, fc.constantFrom("n", "d", "w"), async (chosen, key) => {
    const where = Object.fromEntries(chosen.map(([name, operator, limit]) => [name, { [operator]: limit }]));
    const found = namesOf((await call("search_notes", { where, sort_by: `-${key}`, limit: 99 })).notes);
    const expected = all.flatMap((values, index) =>
      chosen.every(([name, operator, limit]) => holds[operator]([values[name] ?? []].flat(), limit))
        ? `${index}.md`
        : [],
    );
    expect(found.toSorted()).toEqual(expected.sort());
    const values = found.map((name) => all[Number.parseInt(name, 10)][key]);
    expect(values).toEqual(values.toSorted((a, b) => Number(a < b) - Number(a > b)));
  });
  await fc.assert(property, { numRuns: 100 });
});

describe("describe_notes", () => {
  test("tells the folders, tags, properties, templates and Obsidian's settings", async () => {
    const { call } = await notesWith({
      ...VAULT,
      ".obsidian/app.json":
        '{"userIgnoreFilters": ["References/"], "newFileLocation": "folder", "newFileFolderPath": "Inbox"}',
      ".obsidian/templates.json": '{"folder": "Forms"}',
      ".obsidian/daily-notes.json": '{"folder": "Days", "format": "DD.MM.YYYY"}',
      "Forms/Film.md": "#film",
    });
    expect(await call("describe_notes")).toMatchObject({
      folders: { References: 3, Forms: 1 },
      tags: { film: 1 },
      properties: { rating: expect.stringMatching(/^3, /) },
      templates: ["Film"],
      template_folder: "Forms",
      new_note_folder: "Inbox",
      daily_notes: "Days/DD.MM.YYYY.md",
      ignored: ["References/"],
    });
  });

  test.each([
    ["words", "abcdefghijklmnopqrstuvwxyz"],
    ["codes", "aZ3xQ9_kW7"],
    ["rare ideographs", "龘靐齉爩灪𠀀𪚥"],
  ])("stays under 1,500 tokens in a vault whose names are %s", async (_, letters) => {
    const words = fc.sample(fc.string({ unit: fc.constantFrom(...letters), minLength: 6, maxLength: 14 }), {
      numRuns: 150,
      seed: 1,
    });
    const notes = words.flatMap((word) => [
      [`${word}/a.md`, `---\nk${word}: ${word}\n---\n#t${word}`],
      [`Templates/${word}.md`, ""],
    ]);
    const { raw } = await notesWith(Object.fromEntries(notes));
    const [{ text }] = (await raw("describe_notes")).content;
    expect(text).toContain("Left out");
    expect(encode(text).length).toBeLessThanOrEqual(1500);
  });
});

test("list_links gives links in and out, the broken ones and the orphans", async () => {
  const { call } = await notesWith({
    "a.md": "[[b]] [[gone]] ![](pic.png) [web](https://example.com) `[[code]]`",
    "b.md": "[[b]] [up](a.md#top)",
    "alone.md": "[[alone]] [[b|B]]",
    "pic.png": "",
  });
  const list = async (kind, name?) =>
    (await call("list_links", { kind, name })).links.map(({ from, to }) => `${from} ${to}`);
  expect(await list("in", "b")).toEqual(["a.md b.md", "alone.md b.md"]);
  expect((await list("out", "a")).sort()).toEqual(["a.md b.md", "a.md gone", "a.md pic.png"]);
  expect([await list("broken"), await list("in", "pic.png")]).toEqual([["a.md gone"], ["a.md pic.png"]]);
  expect(await call("list_links", { kind: "orphans" })).toMatchObject({ notes: ["alone.md"], total: 1 });
  expect((await call("list_notes", { attachments: true })).notes).toEqual(["pic.png"]);
});

test("read_note takes a link, a heading or a block, and a long note comes with its outline", async () => {
  const { call } = await notesWith({
    "work/Plan.md": "# Plan\nFirst. ^k7\n\n## Costs\nHigh.\n",
    "C# basics.md": "Sharp.",
    "long.md": `# One\n${"text\n".repeat(5000)}## Two\n`,
  });
  const read = async (name) => (await call("read_note", { name })).text.trim();
  expect([await read("[[Plan#Costs|what it costs]]"), await read("Plan#^k7"), await read("C# basics")]).toEqual([
    "## Costs\nHigh.",
    "First. ^k7",
    "Sharp.",
  ]);
  expect((await call("read_note", { name: "long" })).outline).toEqual(["# One", "## Two"]);
});

test("no tool reveals an excluded file", async () => {
  const files = {
    ".obsidian/app.json": '{"userIgnoreFilters": ["Hush/"]}',
    ".obsidian/templates.json": '{"folder": "Hush"}',
    "Hush/diary.md": "---\nhushkey: hushword\n---\n#hushtag otter [[a]] [[hushlink]]",
    "Hush/photo.png": "",
    "a.md": "otter",
  };
  const { raw } = await notesWith(files, { exclude: ["Hush"] });
  const calls = [
    ["describe_notes"],
    ["list_notes", { attachments: true }],
    ["list_notes", { folder: "Hus" }],
    ["list_links", { kind: "in", name: "a" }],
    ["list_links", { kind: "broken" }],
    ["list_links", { kind: "orphans" }],
    ["search_notes", { query: "otter", match: "any" }],
    ["search_notes", { query: "otter sand" }],
    ["search_notes", { tag: "ushtag" }],
    ["search_notes", { where: { ushkey: 1 } }],
    ["read_note", { name: "[[diary]]" }],
    ["add_note", { title: "b", template: "diary" }],
    ["edit_notes", { query: "otter", properties: { seen: true } }],
    ["rename_in_notes", { kind: "attachment", from: "photo.png", to: "b.png" }],
  ];
  for (const [tool, args] of calls) expect((await raw(tool, args)).content[0].text, tool).not.toMatch(/hush/i);
});

test("a second phrasing finds the note that has other words, with or without match", async () => {
  const { call, refusal } = await notesWith({
    ...VAULT,
    "Garage.md": "They changed the cambelt.\n",
    "Car.md": "A car.",
  });
  const search = (args) => call("search_notes", { query: "car repair", also: "mechanic cambelt brakes", ...args });
  for (const args of [{}, { match: "any" }])
    expect(namesOf((await search(args)).notes).sort()).toEqual(["Car.md", "Garage.md"]);
  expect((await search({ query: undefined })).notes).toMatchObject([{ snippet: expect.stringContaining("cambelt") }]);
  expect(namesOf((await search({ match: "all", query: "car", also: "changed cambelt" })).notes)).toEqual([
    "Car.md",
    "Garage.md",
  ]);
  expect(await refusal("search_notes", { query: "car", also: "x".repeat(1001) })).toContain("longer than");
});
