import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import picomatch from "picomatch";
import { expect, test } from "vitest";
import { Exclusions } from "../../../src/system/exclusions.js";
import { notesAt } from "../../notes/connect.js";
import { filesIn, folderWith } from "../../support/files.js";

const RUNS = Number(process.env.RUNS ?? 150);
const PARTS = ["a", "ab", "B", "My (own)", "[x]", "a|b", "{c}", "é", "#t", "!n", "a+b", "x y", "$d", "^e"];
const part = fc.constantFrom(...PARTS);
const name = fc.array(part, { minLength: 1, maxLength: 3 }).map((parts) => `${parts.join("/")}.md`);
const wild = fc.constantFrom(
  "*",
  "**",
  "?",
  "??",
  "a*",
  "*b",
  "[a-b]",
  "[!a]*",
  "[[:upper:]]",
  "*(own)",
  "\\[x]",
  "\\#t",
  "*.md",
);
const pattern = fc
  .tuple(
    fc.constantFrom("", "", "", "/", "**/", "!"),
    fc.array(fc.oneof(part, wild), { minLength: 1, maxLength: 2 }),
    fc.constantFrom("", "", "/", ".md", "/**", " ", "/ "),
  )
  .map(([start, parts, end]) => start + parts.join("/") + end);
const patterns = fc.array(pattern, { minLength: 1, maxLength: 3 });

const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
const repository = folderWith();
execFileSync("git", ["init", "-q", repository], { env });

function listIgnored(folder, lines, names) {
  writeFileSync(join(repository, ".git/info/exclude"), `${lines.join("\n")}\n`);
  const args = [`--git-dir=${join(repository, ".git")}`, `--work-tree=${folder}`, "check-ignore", "--stdin", "-z"];
  const { stdout, status } = spawnSync("git", args, { cwd: folder, env, input: names.join("\0"), encoding: "utf8" });
  expect([0, 1]).toContain(status);
  return stdout.split("\0").filter(Boolean);
}

/** The calls that could show or change a note, by tool. A tool that is missing here fails the test. */
const callsOn = (note) => ({
  describe_notes: [{}],
  count_notes: [{}],
  list_tags: [{}],
  list_tasks: [{}],
  list_notes: [{}, { attachments: true }, { folder: note.replace(/\/?[^/]*$/, "") }],
  search_notes: [
    {},
    { query: "word" },
    { query: "word absent" },
    { query: "word", match: "any" },
    { where: { key: "*" }, show: ["key"] },
  ],
  list_links: [{ kind: "broken" }, { kind: "orphans" }, { kind: "in", name: "hub.md" }, { kind: "out", name: note }],
  read_note: [
    { name: note },
    { name: note.toUpperCase() },
    { name: `[[${note.slice(0, -3)}]]` },
    { name: "Alias" },
    { name: "hub.md" },
  ],
  read_attachment: [{ name: note }, { name: `![[${note.slice(0, -3)}]]` }],
  read_notes: [{}, { query: "word" }, { names: [note, note.toUpperCase(), `[[${note.slice(0, -3)}]]`, "Alias"] }],
  add_note: [{ title: "new", template: note }],
  append_note: [{ name: note, text: "more" }],
  edit_note: [{ name: note, find: "word", replace: "other" }],
  set_task: [{ name: note, text: "task", done: true }],
  edit_notes: [
    { names: [note], properties: { a: 1 } },
    { query: "word", properties: { b: 1 } },
  ],
  rename_in_notes: [
    { kind: "tag", from: "all", to: "every" },
    { kind: "property", from: "key", to: "lock" },
    { kind: "heading", name: note, from: "Part", to: "Piece" },
    { kind: "folder", from: note.split("/")[0], to: "elsewhere" },
  ],
  move_note: [
    { name: note, to: "moved.md" },
    { name: "hub.md", to: "centre.md" },
  ],
  move_section: [
    { name: note, to: "split.md" },
    { name: "Alias", to: "split.md" },
  ],
  delete_note: [{ name: note }],
  restore_note: [{ name: note }, { name: note.split("/").at(-1) }],
});

test("no tool shows or changes a note that git check-ignore would hide", async () => {
  let hiddenInAll = 0;
  const holds = async (names, exclude) => {
    const mark = (note) => `mark${names.indexOf(note)}z`;
    const text = (note) =>
      `---\nkey: ${mark(note)}\naliases: [Alias]\n---\n# ${mark(note)}\n## Part\nword #all #${mark(note)} [[hub]] [[${mark(note)}]]\n- [ ] task ${mark(note)}\n`;
    const files = Object.fromEntries(
      names.flatMap((note) => [note, `.trash/${note.split("/").at(-1)}`].map((place) => [place, text(note)])),
    );
    const folder = folderWith({ ...files, "hub.md": "" });
    const hidden = listIgnored(folder, exclude, names);
    hiddenInAll += hidden.length;
    const { raw, tools, call, client } = await notesAt(folder, { exclude });
    expect((await call("list_notes")).notes.filter((note) => hidden.includes(note))).toEqual([]);
    expect(Object.keys(callsOn("")).sort()).toEqual(tools.map((tool) => tool.name).sort());
    const results = [];
    for (const note of hidden.slice(0, 2))
      for (const [tool, all] of Object.entries(callsOn(note)))
        for (const args of all) results.push(await raw(tool, args));
    // A change may also have copied the text to where a tool can read it.
    for (const note of (await call("list_notes")).notes) results.push(await raw("read_note", { name: note }));
    const after = filesIn(folder);
    for (const note of hidden) {
      expect(JSON.stringify(results)).not.toContain(mark(note));
      expect(after[note]).toBe(text(note));
    }
    await client.close();
  };
  await fc.assert(fc.asyncProperty(fc.uniqueArray(name, { minLength: 12, maxLength: 20 }), patterns, holds), {
    numRuns: RUNS,
  });
  expect(hiddenInAll).toBeGreaterThan(RUNS);
});

test("on many more names, a pattern hides all that git would, and all that it would as a shell's glob", () => {
  const names = [...new Set(fc.sample(name, 600))];
  const folder = folderWith(Object.fromEntries(names.map((note) => [note, ""])));
  const holds = (line) => {
    const trimmed = line.replace(/\/+$/, "");
    const glob = trimmed.includes("/") ? trimmed.replace(/^\//, "") : `**/${trimmed}`;
    const asGlob = picomatch([glob, `${glob}/**`], { nocase: true, dot: true, nonegate: true });
    const exclusions = new Exclusions(folder, [line]);
    const hidden = [...listIgnored(folder, [line], names), ...names.filter((note) => asGlob(note))];
    expect(hidden.filter((note) => !exclusions.hides(note))).toEqual([]);
  };
  fc.assert(fc.property(pattern, holds), { numRuns: 5 * RUNS });
});
