// Everyday jobs, each in one call. With HOLDFAST_VAULTS they run on a copy of each real vault there.
import { cpSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { filesIn, folderWith, writeFiles } from "../support/files.js";
import { notesAt } from "./connect.js";

const VAULTS = process.env.HOLDFAST_VAULTS;
const real = VAULTS ? readdirSync(VAULTS, { withFileTypes: true }).filter((entry) => entry.isDirectory()) : [];

const film = (index) =>
  `---\ncategories:\n  - "[[Movies]]"\ngenre: ["[[${index % 2 ? "Sci-fi" : "Drama"}]]"]\nrating: ${index / 4}\n---\n#watched\n`;
const ADDED = {
  ...Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`Films/Film ${index + 1}.md`, film(index + 1)])),
  "Templates/Recipe card.md": "---\nserves:\n---\n# {{title}}\n",
  "House/Boiler.md": "## Service\nThe plumber serviced the heating in May. ![[valve.png]] [[Warranty card]]\n",
  "House/valve.png": "png",
  "Chores.md": "- [x] Bleed radiators ✅ 2036-03-04\n- [x] Sweep ✅ 2026-01-04\n[[House/Boiler#Service]]\n",
};

describe.each(VAULTS ? real.map(({ name }) => name) : ["made up"])("in the vault %s", (vault) => {
  async function open() {
    const folder = folderWith();
    if (VAULTS) cpSync(join(VAULTS, vault), folder, { recursive: true });
    return notesAt(writeFiles(folder, ADDED));
  }

  test("a vague question has its note on the first page", async () => {
    const { notes } = await (await open()).call("search_notes", {
      query: "when did someone last look at our heating?",
      match: "any",
    });
    expect(notes.map(({ name }) => name)).toContain("House/Boiler.md");
  });

  test("sci-fi films rated 7 or more come best first", async () => {
    const where = { categories: "Movies", genre: "Sci-fi", rating: { ">=": 7 } };
    const { notes } = await (await open()).call("search_notes", { where, sort_by: "-rating", show: ["rating"] });
    expect(notes.slice(0, 6).map(({ properties }) => properties.rating)).toEqual([9.75, 9.25, 8.75, 8.25, 7.75, 7.25]);
  });

  test("what changed last week, and the tasks done in it, are listed", async () => {
    const { found, call, folder } = await open();
    utimesSync(join(folder, "Chores.md"), new Date(2036, 2, 4), new Date(2036, 2, 4));
    expect(await found({ modified_after: "2036-03-01" })).toEqual(["Chores.md"]);
    expect((await call("list_tasks", { done_after: "2036-03-01" })).tasks).toMatchObject([
      { name: "Chores.md", line: 1 },
    ]);
  });

  test("broken links and orphans are listed", async () => {
    const { call } = await open();
    const { links } = await call("list_links", { kind: "broken", limit: 500 });
    expect(links).toContainEqual({ from: "House/Boiler.md", to: "Warranty card", written: ["[[Warranty card]]"] });
    const { notes } = await call("list_links", { kind: "orphans" });
    expect([notes.includes("Chores.md"), notes.includes("House/Boiler.md")]).toEqual([true, false]);
  });

  test.each([
    ["rename_in_notes", { kind: "tag", from: "watched", to: "seen" }, 40, "Films/Film 1.md", "#seen"],
    [
      "rename_in_notes",
      { kind: "heading", name: "House/Boiler.md", from: "Service", to: "Care" },
      2,
      "Chores.md",
      "Boiler#Care]]",
    ],
    ["rename_in_notes", { kind: "folder", from: "House", to: "Home" }, 3, "Chores.md", "[[Home/Boiler#"],
    ["rename_in_notes", { kind: "attachment", from: "valve.png", to: "tap.png" }, 2, "House/Boiler.md", "![[tap.png]]"],
    ["edit_notes", { folder: "Films", properties: { owned: true } }, 40, "Films/Film 40.md", "owned: true"],
  ])("%s %j changes %i files", async (tool, args, count, name, text) => {
    const { call, folder } = await open();
    const before = filesIn(folder);
    expect((await call(tool, args)).changed).toBe(count);
    const after = filesIn(folder);
    expect(Object.keys(after).filter((one) => after[one] !== before[one])).toHaveLength(count);
    expect(after[name]).toContain(text);
  });

  test("a note is made from a template", async () => {
    const { call, text } = await open();
    await call("add_note", { title: "Soup", template: "Recipe card", properties: { serves: 4 } });
    expect(text("Soup.md")).toBe("---\nserves: 4\n---\n# Soup\n");
  });
});
