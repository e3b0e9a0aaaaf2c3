import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { findFields } from "../../src/notes/markdown/inline-fields.js";
import { setProperties } from "../../src/notes/markdown/set-properties.js";
import { Refusal } from "../../src/system/refusal.js";
import { notesWith } from "./connect.js";

const PROPERTY = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 300) };
const read = (text) => findFields(text).map(({ key, values }) => [key, ...values]);

describe("inline fields", () => {
  const PROJECTS = {
    "Shed.md": "# Shed\nstatus:: active\nReady by [due:: 2027-03-01].\n- [ ] Paint [due:: 2027-01-02]\n",
    "Roof.md": "> - **Status**:: active\n\n(due:: 2027-01-05)\n",
    "Pond.md": "---\nstatus: active\n---\n",
    "Wall.md": "status:: done\n```\nstatus:: active\n```\n",
  };

  test("projects are found by one, sorted by another, and described", async () => {
    const { call } = await notesWith(PROJECTS);
    const { notes } = await call("search_notes", { where: { status: "active" }, sort_by: "due", show: ["due"] });
    expect(notes.map(({ name, properties }) => [name, properties.due])).toEqual([
      ["Roof.md", "2027-01-05"],
      ["Shed.md", "2027-03-01"],
      ["Pond.md", undefined],
    ]);
    expect(Object.values((await call("describe_notes")).properties)).toEqual(["4, e.g. active", "2, e.g. 2027-01-05"]);
  });

  test("are set and renamed where they stand, in many notes at once", async () => {
    const { call, text } = await notesWith(PROJECTS);
    await call("edit_notes", { where: { status: "active" }, properties: { status: "held" } });
    await call("rename_in_notes", { kind: "property", from: "status", to: "stage" });
    expect(Object.keys(PROJECTS).map(text)).toEqual([
      PROJECTS["Shed.md"].replace("status:: active", "stage:: held"),
      "> - **stage**:: held\n\n(due:: 2027-01-05)\n",
      "---\nstage: held\n---\n",
      "stage:: done\n```\nstatus:: active\n```\n",
    ]);
  });

  test.each([
    ["a:: 1\nb:: 2", "b", "has both"],
    ["---\na: 1\n---\nb:: 2", "b", "has both"],
    ["- [ ] x [a:: 1] [b:: 2]", "b", "has both"],
    ["a:: 1", "b.c", "cannot be the name"],
  ])("in %j, a is not renamed to %s", async (note, to, why) => {
    const { refusal } = await notesWith({ "n.md": note });
    expect(await refusal("rename_in_notes", { kind: "property", from: "a", to })).toContain(why);
  });

  test.each([
    ["Due Date::2027-01-05", [["Due Date", "2027-01-05"]]],
    ["with:: [[Ann]], [[Bo|B, C]]", [["with", "[[Ann]]", "[[Bo|B, C]]"]]],
    ["genre:: jazz, blues", [["genre", "jazz, blues"]]],
    ["price:: 1,000", [["price", "1,000"]]],
    ["See [**by**:: [[Ann]] (b:: c)].", [["by", "[[Ann]] (b:: c)"]]],
    ["1. __a__:: `x` ^id", [["a", "`x`"]]],
    ["In C++, std::vector grows. `a:: b` and [`c`:: d]", []],
    ["[std::vector](a/std::vector) [[C#std::map]]", []],
    ["| a:: b | c |", []],
    ["- [ ] a:: b", []],
  ])("%j is read as %j", (text, fields) => expect(read(text)).toEqual(fields));

  test.each([
    ["a::\r\nb", "x", "a:: x\r\nb"],
    ["**a::** old ^id", "x", "**a::** x ^id"],
    ["%% **a:: old** %%", "x", "%% **a:: x** %%"],
    ["a:: [[Ann]]", ["[[Ann]]", "Bo, Jr"], 'a:: [[Ann]], "Bo, Jr"'],
    ["| [a:: x] |\n|-|", "b|c", "| [a:: b\\|c] |\n|-|"],
    ["> h | i\n> -|-\n> j | (a:: x)", "[[A|b]]", "> h | i\n> -|-\n> j | (a:: [[A\\|b]])"],
    ["| [a:: x] |\n|-|", "[[A\\|b]]", "| [a:: [[A\\|b]]] |\n|-|"],
    ["| h |\n|-|\n\n[a:: x]", "b|c", "| h |\n|-|\n\n[a:: b|c]"],
    ["a:: 1, 2", "[3, 4]", "a:: 3, 4"],
    ["- [ ] t [a:: 1]", 2, "- [ ] t [a:: 2]"],
    ["---\na: 1\n---\n- [ ] t [a:: 1]", 2, "---\na: 2\n---\n- [ ] t [a:: 1]"],
    ["---\na: 1\n---\nx\n- **a**:: 1\n[a:: 2] [a:: 3]\nIt [a:: 4] is.", null, "---\n---\nx\nIt is."],
  ])("in %j, a is set to %j", (text, a, after) => expect(setProperties(text, { a })).toBe(after));

  test.each([
    ["- [ ] x [a:: 1]\n- [ ] y [a:: 2]", 3, "on 2 tasks, on lines 1, 2. Use find and replace"],
    ["- [ ] x [a:: 1]\n- [ ] y [a:: 2]", null, "on 2 tasks"],
    ["---\na: 1\n---\na:: 2", 3, "in the front matter and on line 4"],
    ["[a:: x]", "y] [b:: z", "would not read as that"],
    ["a:: x", "y\nz", "on one line"],
    ["a:: 2027-01-05", "soon", "holds a date"],
  ])("in %j, a is not set to %j", (text, a, why) => expect(() => setProperties(text, { a })).toThrow(why));

  test("a new note's property fills its template's field, and leaves its tasks alone", async () => {
    const { call, text } = await notesWith({ "Templates/Job.md": "status::\n- [ ] Start [due:: 2027-01-01]\n" });
    await call("add_note", { title: "a", template: "Job", properties: { status: "new", due: "2027-02-02" } });
    expect(text("a.md")).toBe("---\ndue: 2027-02-02\n---\nstatus:: new\n- [ ] Start [due:: 2027-01-01]\n");
  });

  test("give a task its dates", async () => {
    const { call } = await notesWith({
      "a.md":
        "- [x] a [due:: 2027-01-05] (completion:: 2027-01-02)\n- [x] b [Due :: [[2027-01-06]]] [completed:: 2027-01-03]",
    });
    expect((await call("list_tasks", { due_before: "2027-01-07", done_after: "2027-01-02" })).total).toBe(2);
  });

  const lead = fc.constantFrom("", "- ", "> ", "> 1. ", "## ");
  const form = fc.constantFrom("K:: V", "K::V", "**K**:: V", "x [K:: V] y", "(K::V)", "[ K :: V ]");
  const value = fc.constantFrom("open", "two words", "[[A|b]]", "é (x)", "http://a.example/b");
  const notes = fc.tuple(
    fc.array(fc.tuple(lead, form, value), { minLength: 1, maxLength: 5 }),
    fc.constantFrom("\n", "\r\n", "\n```\nk0:: code\n```\n"),
  );
  const write = ([lines, between]) =>
    lines.map(([start, shape, text], at) => start + shape.replace("K", `k${at}`).replace("V", text)).join(between);
  const noise = fc.string({
    unit: fc.constantFrom(...'[]()`*_\\",^| \n\ra1', "::", "k0", "%%", "- ", "[ ] ", "[k0:: ", "k0:: "),
    maxLength: 14,
  });

  test("whatever their form, are read as written, and setting one changes its value alone", () => {
    fc.assert(
      fc.property(notes, value, ([lines, between], k0) => {
        const text = write([lines, between]);
        expect(read(text)).toEqual(lines.map((line, at) => [`k${at}`, line[2]]));
        expect(setProperties(text, { k0 })).toBe(write([lines.with(0, lines[0].with(2, k0)), between]));
      }),
      PROPERTY,
    );
  });

  test("in any text, a value is refused or reads back, and the other fields stay", () => {
    fc.assert(
      fc.property(fc.oneof(notes.map(write), noise), fc.option(fc.array(noise, { maxLength: 2 })), (text, k0) => {
        const split = (all) => [true, false].map((is) => all.filter(([key]) => (key === "k0") === is));
        const [own, others] = split(read(text));
        if (own.length !== 1) return;
        let after: string;
        try {
          after = setProperties(text, { k0 });
        } catch (error) {
          return void expect(error).toBeInstanceOf(Refusal);
        }
        expect(split(read(after))).toEqual([k0 ? [["k0", ...k0.filter(Boolean)]] : [], others]);
      }),
      PROPERTY,
    );
  });
});

describe("a value keeps its property's type", () => {
  const types = { ".obsidian/types.json": '{"types": {"Cast": "multitext", "year": "number", "phone": "text"}}' };

  test("as Obsidian and the vault declare it, in a new note too", async () => {
    const { call, text, refusal } = await notesWith({ ...types, "a.md": "", "b.md": "" });
    const properties = { tags: '["home","garden"]', cast: "Ford, H", year: "1977", phone: 123 };
    await call("edit_note", { name: "a.md", properties });
    await call("edit_notes", { names: ["b.md"], properties });
    await call("add_note", { title: "c", properties });
    const expected = '---\ntags: [home, garden]\ncast: ["Ford, H"]\nyear: 1977\nphone: "123"\n---\n';
    expect(["a.md", "b.md", "c.md"].map(text)).toEqual([expected, expected, expected]);
    expect(await refusal("add_note", { title: "d", properties: { year: "late" } })).toContain("holds a number");
  });

  test.each([
    ["tags: x", "#a, b", "tags: [a, b]"],
    ["aliases:", "Ann, Jr", 'aliases: ["Ann, Jr"]'],
    ["k:\n  - x", "[[A]], [[B]]", 'k:\n  - "[[A]]"\n  - "[[B]]"'],
    ["k: false", "True", "k: true"],
    ["k: 1", ["7.50"], "k: 7.5"],
    ['k: "1"', 2, 'k: "2"'],
    ["k: {{date}}", 2, "k: 2"],
  ])("as it stands: %j takes %j", (before, value, after) => {
    expect(setProperties(`---\n${before}\n---\n`, { [before.split(":")[0]]: value })).toBe(`---\n${after}\n---\n`);
  });

  test.each([
    ["tags: x", ["two words"]],
    ["k: [x]", '["a", "b"'],
    ["k: 1", "007"],
    ["k: true", "maybe"],
    ["k: 2027-01-05", "05/01/2027"],
    ["k: x", ["a", "b"]],
  ])("or is refused: %j does not take %j", (before, value) => {
    expect(() => setProperties(`---\n${before}\n---\n`, { [before.split(":")[0]]: value })).toThrow(/ Give /);
  });
});
