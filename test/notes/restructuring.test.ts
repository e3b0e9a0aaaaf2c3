// Text is replaced, moved and appended without being retyped.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { filesIn } from "../support/files.js";
import { notesWith } from "./connect.js";

/** The folder after one call. */
async function after(files, tool, args) {
  const { call, folder } = await notesWith(files);
  await call(tool, args);
  return filesIn(folder);
}
const changed = async (text, tool, args) => (await after({ "a.md": text }, tool, { name: "a.md", ...args }))["a.md"];
const refused = async (files, tool, args) => (await notesWith(files)).refusal(tool, args);

const SETTINGS = '%% kanban:settings\n```\n{"kanban-plugin":"board"}\n```\n%%';
/** As the Kanban plugin writes one. */
const board = (todo, done, archive = "") =>
  `---\n\nkanban-plugin: board\n\n---\n\n## Todo (3)\n\n${todo}\n\n## Done\n\n**Complete**\n${done}\n\n${archive}\n\n${SETTINGS}`;
const ARCHIVE = "***\n\n## Archive\n\n- [x] Old";

describe("edit_note with text", () => {
  const NOTE = "---\na: 1\n---\n# T\n\n## One\n\nold\n\n### Sub\nold\n\n## Two\nold ^id\n";
  test.each([
    ["the body, under the front matter", NOTE, { text: "new" }, "---\na: 1\n---\nnew\n"],
    ["the body, when the front matter is repeated", NOTE, { text: "---\na: 1\n---\nnew" }, "---\na: 1\n---\nnew\n"],
    ["a section, under its heading", NOTE, { section: "One", text: "new" }, NOTE.replace("old\n\n### Sub\nold", "new")],
    ["a section with its heading", NOTE, { section: "Sub", text: "### S\nnew" }, NOTE.replace("Sub\nold", "S\nnew")],
    ["a block, which keeps its id", NOTE, { section: "^id", text: "new" }, NOTE.replace("old ^", "new ^")],
    [
      "only the passage in that section",
      NOTE,
      { section: "Two", find: "old", replace: "x" },
      NOTE.replace("old ^", "x ^"),
    ],
    ["a heading that ends the file", "## A", { section: "A", text: "x" }, "## A\nx\n"],
    [
      "no footnote that another section uses",
      "x[^1]\n## A\nold\n\n[^1]: n\n",
      { section: "A", text: "y" },
      "x[^1]\n## A\ny\n\n[^1]: n\n",
    ],
    [
      "a lane, and not the settings",
      board("", "- [x] A\n"),
      { section: "Done", text: "**Complete**\n- [x] B" },
      board("", "- [x] B\n"),
    ],
    [
      "a lane's cards, and not its mark",
      board("", "- [x] A\n"),
      { section: "Done", text: "B" },
      board("", "- [x] B\n"),
    ],
    ["a lane's cards with none", board("", "- [x] A\n"), { section: "Done", text: "" }, board("", "")],
    ["a card with a card", board("- [ ] A ^c\n", ""), { section: "^c", text: "B" }, board("- [ ] B ^c\n", "")],
    [
      "a board's lanes, which keep their marks",
      board("- [ ] A\n", "- [x] B\n", ARCHIVE),
      { text: `\n## Todo (3)\n\nC\n\n\n## Done\n\nD\n\n\n${ARCHIVE}` },
      board("- [ ] C\n", "- [x] D\n", ARCHIVE),
    ],
    ["a block with code", "x ^id\n\ny\n", { section: "^id", text: "```\nc\n```" }, "```\nc\n```\n\n^id\n\ny\n"],
    [
      "no definition, which stays apart from a footnote",
      "[^1] [s]\n## A\n\n[^1]: n\n\n[s]: b.md\n",
      { section: "A", text: "y" },
      "[^1] [s]\n## A\n\ny\n\n[^1]: n\n\n[s]: b.md\n",
    ],
  ])("replaces %s", async (_, text, args, expected) => {
    expect(await changed(text, "edit_note", args)).toBe(expected);
  });

  test("keeps the encoding, the byte order mark and every other line's ending", async () => {
    const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
    const { call, bytes } = await notesWith({ "a.md": utf16("## A\r\nold\r\n## B\nstays") });
    await call("edit_note", { name: "a.md", section: "A", text: "é\nü" });
    expect(bytes("a.md")).toEqual(utf16("## A\r\né\r\nü\r\n## B\nstays"));
  });

  test.each([
    [{ text: "x", find: "old", replace: "y" }, /not both/],
    [{ text: "with:: Ann", properties: { with: { add: "Bob" } } }, /inline field/],
    [{ text: "x", section: "" }, /section is empty/],
    [{ text: "---\nb: 2\n---\nx" }, /in properties/],
    [{ text: "```js\nx", section: "One" }, /never closed/],
    [{ text: "%%\nx", section: "One" }, /never closed/],
  ])("refuses %j", async (args, reason) => {
    expect(await refused({ "a.md": NOTE }, "edit_note", { name: "a.md", ...args })).toMatch(reason);
  });

  test("refuses text above a board's first lane", async () => {
    const args = { name: "a.md", text: "Prose\n## Todo\n" };
    expect(await refused({ "a.md": board("", "") }, "edit_note", args)).toContain("Kanban board keeps only");
  });
});

describe("find", () => {
  test.each([
    [
      "Ann’s “big” day — at 5\u00a0pm…",
      'Ann\'s "big" day -- at 5 pm...',
      'Ann\'s "small" day -- at 5 pm...',
      "Ann’s “small” day — at 5\u00a0pm…",
    ],
    [
      "cafe\u0301 né co\u00adop ❤\ufe0f it",
      "café né coop ❤ it",
      "café né coop ❤ that",
      "cafe\u0301 né co\u00adop ❤\ufe0f that",
    ],
    ["it's\r\nso", "it’s\nso", "it’s\nnot", "it's\r\nnot"],
    ["it’s or it's", "it's", "x", "it’s or x"],
  ])("edits %j through characters that look alike, and keeps the note's own", async (text, find, replace, expected) => {
    expect(await changed(text, "edit_note", { find, replace })).toBe(expected);
  });

  test("names the difference if two passages look like it, or in a bulk edit", async () => {
    const [files, edit] = [{ "a.md": "it’s, it’s" }, { find: "it's", replace: "x" }];
    const difference = `has "’" (U+2019) where find has "'" (U+0027)`;
    expect(await refused(files, "edit_note", { name: "a.md", ...edit })).toContain(difference);
    expect(await refused(files, "edit_notes", { names: ["a.md"], ...edit })).toContain(difference);
  });
});

describe("append_note", () => {
  const DRAWING = "---\nexcalidraw-plugin: parsed\n---\nText\n\n%%\n# Excalidraw Data\n## Text Elements\n%%";
  test.each([
    ["| a |\n|---|\n| 1 |\n", "Prose", "\nProse\n"],
    ["| a |\n|---|\n| 1 |\n", "| 2 |", "| 2 |\n"],
    ["> [!note]\n> x\n", "Prose", "\nProse\n"],
    ["> [!note]\n> x\n", "> more", "> more\n"],
    ["> [!note]\n> x\n", "> [!tip] y", "\n> [!tip] y\n"],
    ["- a\n  b\n", "Prose", "\nProse\n"],
    ["- a\n  b\n", "- c", "- c\n"],
    ["Prose\n", "| a |\n|---|", "\n| a |\n|---|\n"],
    ["Prose\n", "---", "\n---\n"],
    ["Prose ^id\n", "More", "\nMore\n"],
    ["[^1]: n\n", "[s]: b.md", "\n[s]: b.md\n"],
    ["| a |\n|---|\n\n^t\n", "Prose", "\nProse\n"],
    ["x\n\n%% Begin Waypoint %%\n- a\n\n%% End Waypoint %%\n", "- b", "- b\n"],
  ])("after %j, %j joins only its own kind of block", async (text, addition, added) => {
    expect(await changed(text, "append_note", { text: addition })).toBe(text + added);
  });

  test.each([
    ["the last lane", board("", "- [x] A\n"), { text: "- [x] B" }, board("", "- [x] A\n- [x] B\n")],
    [
      "the lane above the archive",
      board("", "", ARCHIVE),
      { text: "B", section: "Done" },
      board("", "- [x] B\n", ARCHIVE),
    ],
    ["a lane with a limit", board("- [ ] A\n", ""), { text: "B", section: "Todo" }, board("- [ ] A\n- [ ] B\n", "")],
    ["a table, above its id", "| a |\n|-|\n^t\n", { text: "| 1 |" }, "| a |\n|-|\n| 1 |\n^t\n"],
    ["a table by its id", "| a |\n|-|\n\n^t\n", { text: "| 1 |", section: "^t" }, "| a |\n|-|\n| 1 |\n\n^t\n"],
    ["a quote, above its id", "> a\n\n^q", { text: "> b" }, "> a\n> b\n\n^q"],
    ["a list, above its id", "- a\n\n^l\n", { text: "- b" }, "- a\n- b\n\n^l\n"],
    ["a drawing's text", DRAWING, { text: "More" }, DRAWING.replace("Text\n", "Text\nMore\n")],
    ["the text above a last comment", "- a\n\n%%\nc\n%%\n", { text: "- b" }, "- a\n- b\n\n%%\nc\n%%\n"],
    ["the text above footnotes", "- a[^1]\n\n[^1]: n\n", { text: "- b" }, "- a[^1]\n- b\n\n[^1]: n\n"],
    [
      "a new section",
      "# T\n### Week 1\nx\n",
      { text: "y", section: "Week 2" },
      "# T\n### Week 1\nx\n\n### Week 2\ny\n",
    ],
    [
      "a new section under another",
      "## A\nx\n## B\n",
      { text: "y", section: "A > New" },
      "## A\nx\n\n### New\ny\n\n## B\n",
    ],
  ])("adds to %s", async (_, text, args, expected) => {
    expect(await changed(text, "append_note", args)).toBe(expected);
  });

  test.each(["Taks", "Tsaks", "Task", "Tasks for today", "### Tasks"])(
    "makes no heading %s beside Tasks",
    async (section) => {
      const args = { name: "a.md", text: "x", section };
      expect(await refused({ "a.md": "## ✅ Tasks\n" }, "append_note", args)).toContain('but has "✅ Tasks"');
    },
  );

  test.each([
    [board("", ""), { text: "x", section: "Tood" }, 'but has "Todo (3)"'],
    ["## A\n## B\n", { text: "```\nx", section: "A" }, "never closed"],
  ])("to %j, refuses %j", async (text, args, reason) => {
    expect(await refused({ "a.md": text }, "append_note", { name: "a.md", ...args })).toContain(reason);
  });
});

test("add_note makes no note in the place of a base, and still one about Node.js", async () => {
  expect(await refused({}, "add_note", { title: "Books.base" })).toContain("only Markdown notes");
  expect(await after({}, "add_note", { title: "Node.js" })).toHaveProperty(["Node.js.md"]);
});

test("items are added to a list and removed from it, and its others stay", async () => {
  const files = {
    "a.md": "---\ntags:\n  - Old\n  - keep\nn: [1, '2']\n---\n",
    "b.md": "---\nTags: x, new\n---\n",
    "c.md": "",
  };
  const properties = { tags: { add: ["#new"], remove: "old" }, n: { remove: [3] } };
  expect(await after(files, "edit_notes", { names: Object.keys(files), properties })).toEqual({
    "a.md": "---\ntags:\n  - keep\n  - new\nn: [1, '2']\n---\n",
    "b.md": files["b.md"],
    "c.md": "---\ntags: [new]\n---\n",
  });
  expect(await changed(files["a.md"], "edit_note", { properties: { n: { add: 3 } } })).toContain('n: [1, "2", 3]');
});

describe("move_section", () => {
  const move = (files, args) => after(files, "move_section", { name: "a.md", to: "b.md", ...args });

  test("has links follow to the headings and blocks that move, and no others", async () => {
    const canvas = (file) =>
      `{"nodes":[{"subpath":"#Sub","s":{},"file":"${file}.md"},{"file":"a.md"},{"text":"[[${file}#Go]]"}]}`;
    const files = {
      "a.md": "## Stay\n[[#Go]] [x](#sub)\n\n## Go\n[[#Stay]] [[#Sub]] ![](p.png) ^id\n### Sub\n",
      "c.md": "[[a]] [[a#Stay]] [[a#Go|x]] ![[a#^id]] [x](a.md#sub) `[[a#Go]]`",
      "m.canvas": canvas("a"),
      "p.png": "",
    };
    expect(await move(files, { section: "Go", to: "sub/b" })).toEqual({
      "a.md": "## Stay\n[[b#Go]] [x](sub/b.md#sub)\n",
      "sub/b.md": "## Go\n[[a#Stay]] [[#Sub]] ![](../p.png) ^id\n### Sub\n",
      "c.md": "[[a]] [[a#Stay]] [[b#Go|x]] ![[b#^id]] [x](sub/b.md#sub) `[[a#Go]]`",
      "m.canvas": canvas("b").replace("b.md", "sub/b.md"),
      "p.png": "",
    });
  });

  test("makes a note for the section whose heading is the source's title", async () => {
    expect(await move({ "a.md": "# Go\nx\n# Stay\n" }, { section: "Go", to: "Go" })).toEqual({
      "a.md": "# Stay\n",
      "Go.md": "# Go\nx\n",
    });
  });

  test("tells two headings of one name apart by their parents, or else refuses", async () => {
    const files = { "a.md": "## Go\n### Notes\n", "b.md": "## Notes\n", "c.md": "[[a#Notes]] [[b#Notes]]" };
    expect((await move(files, { section: "Go" }))["c.md"]).toBe("[[b#Go#Notes]] [[b#Notes]]");
    const alike = { ...files, "a.md": "## Notes\n" };
    expect(await refused(alike, "move_section", { name: "a.md", to: "b.md" })).toContain("two headings");
  });

  test("takes footnotes and definitions where they are used, under labels that are free there", async () => {
    const files = {
      "a.md":
        "x[^2] [both]\n## Go\ny[^1] [both] [t][r]\n\n[^2]: two\n## End\n[^1]: one\n    more\n[both]: c.md\n[r]: https://r.example\n",
      "b.md": "z[^1] [both]\n\n[^1]: own\n[both]: d.md\n",
    };
    expect(await move(files, { section: "Go" })).toEqual({
      "a.md": "x[^2] [both]\n\n[^2]: two\n## End\n[both]: c.md\n",
      "b.md":
        "z[^1] [both]\n\n## Go\ny[^2] [both][both-3] [t][r]\n\n[^2]: one\n    more\n\n[both-3]: c.md\n[r]: https://r.example\n\n[^1]: own\n[both]: d.md\n",
    });
  });

  test("merges two notes with their links and properties, and names what stays behind", async () => {
    const { call, folder } = await notesWith({
      "a.md": "---\ntags: [x, y]\nstatus: open\nrating: 7 # of 10\n---\nFrom a.\n",
      "b.md": "---\ntags: [y]\nstatus: done\n---\nFrom b.\n",
      "c.md": "[[a]] [x](a.md)",
    });
    const { notice } = await call("move_section", { name: "a", to: "b" });
    expect(notice).toMatch(/a\.md is still there.*"status"/);
    await call("delete_note", { name: "a.md" });
    expect(filesIn(folder)).toEqual({
      ".trash/a.md": "---\nstatus: open\n---\n",
      "b.md": "---\ntags: [y, x]\nstatus: done\nrating: 7 # of 10\n---\nFrom b.\n\nFrom a.\n",
      "c.md": "[[b]] [x](b.md)",
    });
  });

  const [PAUSED, DONE] = ["paused", "done"].map((status) => `---\nstatus: ${status}\n---\n`);
  test.each([
    [`${PAUSED}x\n`, "status:: done\n", /could not take: "status"/, "status:: done\n\nx\n"],
    [`${DONE}x\n`, "status:: done\n", /holds no text/, "status:: done\n\nx\n"],
    ["status:: paused\n", `${DONE}y\n`, /differing values for "status"/, `${DONE}y\n\nstatus:: paused\n`],
    ["[Status:: a]\n", "status:: b\n", /differing values for "Status"/, "status:: b\n\n[Status:: a]\n"],
  ])("merges %j into %j, and compares inline fields too", async (a, b, notice, merged) => {
    const { call, text } = await notesWith({ "a.md": a, "b.md": b });
    expect((await call("move_section", { name: "a", to: "b" })).notice).toMatch(notice);
    expect(text("b.md")).toBe(merged);
  });

  test.each([
    ["x\n", "![[a]]\n", {}, /b\.md embeds itself through "!\[\[b\]\]"/],
    ["![](b.md)\n", "y\n", {}, /embeds itself/],
    ["x\n", "![[c]]\n", {}, /embeds itself through "!\[\[c\]\]"/],
    ["## E\n![[b#H]]\n", "## H\n", { section: "E", under: "H" }, /embeds itself/],
    ["## E\nx\n", "![[a#E]]\n", { section: "E" }, /twice.*"!\[\[b#E\]\]"/],
    ["## E\nx\n## F\n", "[[a#E]] ![[a#F]] ![[c]]\n", { section: "E" }, /^$/],
  ])("from %j to %j, names an embed that comes to show its own note", async (a, b, args, expected) => {
    const { call } = await notesWith({ "a.md": a, "b.md": b, "c.md": "![[a]]" });
    expect((await call("move_section", { name: "a", to: "b", ...args })).notice ?? "").toMatch(expected);
  });

  test("moves a card between lanes, ticked as the plugin would, and back", async () => {
    const card = "Buy milk @{2027-01-05}\n\toat ^c\n";
    const start = board(`- [ ] Call\n- [ ] ${card}`, "- [x] A\n", ARCHIVE);
    const { call, text } = await notesWith({ "Board.md": start });
    await call("move_section", { name: "Board", section: "Buy milk", to: "Board#Done" });
    expect(text("Board.md")).toBe(board("- [ ] Call\n", `- [x] A\n- [x] ${card}`, ARCHIVE));
    await call("move_section", { name: "Board.md", section: "^c", to: "Board.md", under: "Todo" });
    expect(text("Board.md")).toBe(start);
  });

  test.each([
    [
      "a section under a heading",
      "# Go\nx\n## Sub\n",
      { section: "Go", under: "B" },
      "",
      "## B\n\n### Go\nx\n#### Sub\n\n## C\n",
    ],
    [
      "a nested item with all under it",
      "- a\n  - b\n\n    ```\n    c\n    ```\n- d\n",
      { section: "b" },
      "- a\n- d\n",
      "## B\n## C\n\n- b\n\n  ```\n  c\n  ```\n",
    ],
    [
      "code with an id, whole",
      "x\n\n```\na\n\nb\n```\n\n^id\n\ny\n",
      { section: "^id" },
      "x\n\ny\n",
      "## B\n## C\n\n```\na\n\nb\n```\n\n^id\n",
    ],
  ])("moves %s", async (_, text, args, rest, target) => {
    expect(await move({ "a.md": text, "b.md": "## B\n## C\n" }, args)).toEqual({ "a.md": rest, "b.md": target });
  });

  test.each([
    ["a section into itself", { section: "Go", to: "a.md", under: "Sub" }, /part of what would move/],
    ["prose onto a board", { section: "Go", to: "Board.md" }, /Kanban board keeps only/],
    ["text into open code", { section: "Go", to: "code.md" }, /never closed/],
    ["a block to a note with its id", { section: "^id", to: "ids.md" }, /block \^id too/],
    ["a section that is empty", { section: "", to: "b.md" }, /section is empty/],
    ["what is not there", { name: "ids.md", section: "A", to: "ids#B" }, /In ids\.md: .*It has no headings/],
    ["to a mistyped lane", { section: "Go", to: "Board#Tood" }, /In Board\.md: .*but has "Todo \(3\)"/],
    ["an item out of a callout", { name: "call.md", section: "Ring", to: "b.md" }, /in a quote or a callout/],
    ["to a canvas", { to: "m.canvas" }, /must end in \.md/],
    ["out of the notes", { to: "../b.md" }, /not a note's name/],
  ])("refuses to move %s", async (_, args, reason) => {
    const files = {
      "a.md": "## Go\nx ^id\n### Sub\n",
      "Board.md": board("", ""),
      "code.md": "```\n",
      "call.md": "> [!todo]\n> - [ ] Ring\n",
      "ids.md": "y ^id\n",
    };
    expect(await refused(files, "move_section", { name: "a.md", ...args })).toMatch(reason);
  });

  test("neither reads, writes nor names an excluded note", async () => {
    const files = { "a.md": "## Go\n", "secret/s.md": "---\naliases: [Pay]\n---\n[[a#Go]]" };
    const { call, refusal, text } = await notesWith(files, { exclude: ["secret"] });
    for (const args of [
      { name: "a", to: "secret/s" },
      { name: "secret/s", to: "a" },
      { name: "Pay", to: "a" },
    ])
      expect(await refusal("move_section", args)).not.toContain("Did you mean secret");
    expect(await call("move_section", { name: "a", to: "Pay" })).toMatchObject({ to: "Pay.md", relinked: 0 });
    expect(text("secret/s.md")).toBe(files["secret/s.md"]);
  });

  test("loses and doubles no text", async () => {
    const SHAPES = [
      "@",
      "@",
      "",
      "",
      "# @",
      "## @",
      "### @",
      "@\n---",
      "- @",
      "  - @",
      "@ ^@",
      "- @ ^@",
      "> @",
      "| @ |\n|---|",
      "```\n@\n\n```",
      "%% @ %%",
      "@[^@]\n\n[^@]: note",
    ];
    const lines = fc.array(fc.constantFrom(...SHAPES), { minLength: 1, maxLength: 10 });
    const { raw, write, text } = await notesWith();
    const words = (note) => note.match(/[ab]\d+w|note/g) ?? [];
    const moves = fc.record({
      a: lines,
      b: lines,
      part: fc.nat(),
      under: fc.nat(),
      isWithin: fc.boolean(),
      ending: fc.constantFrom("\n", "\r\n"),
    });
    let moved = 0;
    await fc.assert(
      fc.asyncProperty(moves, async ({ a, b, part, under, isWithin, ending }) => {
        const [source, target] = Object.entries({ a, b }).map(([name, shapes]) =>
          shapes
            .map((shape, row) => shape.replaceAll("@", `${name}${row}w`))
            .join("\n")
            .replaceAll("\n", ending),
        );
        write("a.md", source);
        write("b.md", target);
        const choose = (note, pattern, roll) =>
          [...(note.match(pattern) ?? []), undefined].at(roll % ((note.match(pattern)?.length ?? 0) + 1));
        const section = choose(source, /(?<=[#-] )\w+w|(?<= )\^\w+/g, part);
        const args = {
          name: "a.md",
          section,
          to: isWithin ? "a.md" : "b.md",
          under: choose(isWithin ? source : target, /(?<=# )\w+/g, under),
        };
        const { isError, content } = await raw("move_section", args);
        if (isError) expect(content[0].text).not.toMatch(/unexpected/i);
        else moved++;
        expect(words(`${text("a.md")} ${text("b.md")}`).sort()).toEqual(words(`${source} ${target}`).sort());
      }),
      { numRuns: Number(process.env.RUNS ?? 80) },
    );
    expect(moved).toBeGreaterThan(20);
  });
});
