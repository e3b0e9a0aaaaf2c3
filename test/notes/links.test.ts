import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findBreaks } from "../../src/notes/breaks.js";
import { Folder } from "../../src/notes/files/folder.js";
import { folderWith } from "../support/files.js";
import { notesWith } from "./connect.js";

const canvas = (...nodes) => JSON.stringify({ nodes, edges: [] });

describe("a canvas", () => {
  const files = {
    "Plan.canvas": canvas({ type: "file", file: "x/a.md" }, { type: "text", text: "See [[b#Costs]], not `[[c]]`." }),
    "Hush.canvas": canvas({ type: "file", file: "c.md" }),
    "x/a.md": "",
    "b.md": "",
    "c.md": "",
  };

  test("is a backlink of the notes that its cards show or link to, as it is now", async () => {
    const { call, write } = await notesWith(files);
    expect((await call("read_note", { name: "x/a.md" })).backlinks).toEqual(["Plan.canvas"]);
    expect((await call("list_links", { kind: "in", name: "b" })).links).toEqual([{ from: "Plan.canvas", to: "b.md" }]);
    expect((await call("list_links", { kind: "out", name: "Plan.canvas" })).total).toBe(2);
    expect((await call("list_links", { kind: "orphans" })).notes).toEqual([]);
    write("Hush.canvas", "{");
    expect(await call("list_links", { kind: "orphans" })).toMatchObject({
      notes: ["c.md"],
      skipped: ["Hush.canvas: it is not a valid canvas"],
    });
  });

  test("keeps a group's background when that picture is renamed", async () => {
    const group = (background) => canvas({ type: "group", background });
    const { call, text } = await notesWith({ "a.canvas": group("x/sky.png"), "x/sky.png": "" });
    await call("rename_in_notes", { kind: "attachment", from: "sky.png", to: "sea.png" });
    expect(text("a.canvas")).toBe(group("x/sea.png"));
  });

  test("has each card follow its own section, whatever stands between its fields", async () => {
    const cards = (file) =>
      canvas(
        { file, id: "}", style: { shape: "{" }, subpath: "#Gone" },
        { file: "b.md" },
        { subpath: "#Kept", file: "b.md" },
      );
    const { call, text } = await notesWith({ "a.canvas": cards("b.md"), "b.md": "# Kept\n# Gone\nx\n" });
    await call("move_section", { name: "b.md", section: "Gone", to: "c.md" });
    expect(text("a.canvas")).toBe(cards("c.md"));
  });

  test("that is excluded reveals nothing", async () => {
    const { call } = await notesWith(files, { exclude: ["Hush.canvas"] });
    expect((await call("read_note", { name: "c.md" })).backlinks).toEqual([]);
    expect((await call("list_links", { kind: "orphans" })).notes).toEqual(["c.md"]);
  });
});

describe("a link to a heading or a block", () => {
  const h = "# Step 1: Setup\nPlug in. ^Ok\n## What now?\n# ✅ Done\n# C++\n![[p.pdf]]^pic\n";

  test("is broken if the note lacks it, and comes as it is written", async () => {
    const sound = "[[h#Step 1 Setup#what now]] ![[h#^ok]] [s](h.md#step-1-setup) [[h#^pic]] [[h#]] [[p.pdf#page=2]]";
    const { call } = await notesWith({
      "h.md": h,
      "p.pdf": "",
      "a.md": `${sound} [[h#Gone|x]] [[h#Gone]] ![[h#^gone]] [[h#Done]] [[h#C++#What now]] [me](#No%20such) [[no#A|b]]`,
    });
    const { links } = await call("list_links", { kind: "broken" });
    expect(Object.fromEntries(links.map(({ to, written }) => [to, written]))).toEqual({
      "h#Gone": ["[[h#Gone|x]]", "[[h#Gone]]"],
      "h#^gone": ["![[h#^gone]]"],
      "h#Done": ["[[h#Done]]"],
      "h#C++#What now": ["[[h#C++#What now]]"],
      "#No such": ["[me](#No%20such)"],
      no: ["[[no#A|b]]"],
    });
  });

  test("breaks and mends as the note that it leads to changes", async () => {
    const { call, write } = await notesWith({ "h.md": "", "a.md": "[[h#New]]" });
    const count = async () => (await call("list_links", { kind: "broken" })).total;
    expect(await count()).toBe(1);
    write("h.md", "# New\n");
    expect(await count()).toBe(0);
    write("h.md", "# Old\n");
    expect(await count()).toBe(1);
  });

  test("is named by an edit that takes its block away, in whichever case it spells the id", async () => {
    const { call } = await notesWith({ "h.md": h, "a.md": "[[h#^ok]]" });
    expect((await call("edit_note", { name: "h.md", find: " ^Ok", replace: "" })).notice).toContain("in a.md");
  });

  test("is dead to a review just if list_links has it as broken", () => {
    const content = Buffer.from("[[h#^ok]] [s](h.md#step-1-setup) [t](h.md#top) [[h#^frame=a]] [[h#Done]]");
    const disk = new Folder({ folder: folderWith({ "h.md": h }) });
    expect(findBreaks(disk, [{ after: { path: "a.md", kind: "file", content } }])).toEqual([
      ["It links to “h#Done”, which does not exist."],
    ]);
  });

  test("names where text moves to, also with an alias", async () => {
    const { call, text } = await notesWith({ "a.md": "- milk\n", "b.md": "# Shop\n" });
    await call("move_section", { name: "a.md", section: "milk", to: "[[b#Shop|the list]]" });
    expect(text("b.md")).toBe("# Shop\n\n- milk\n");
  });

  test("tells nothing of an excluded note's headings", async () => {
    const { call } = await notesWith({ "h.md": h, "a.md": "[[h#C++]] [[h#Gone]]" }, { exclude: ["h.md"] });
    expect((await call("list_links", { kind: "broken" })).links.map(({ to }) => to)).toEqual(["h"]);
  });

  test("is read and renamed without the heading's punctuation", async () => {
    const { call, text, refusal } = await notesWith({ "h.md": h, "a.md": "[[h#Step 1 Setup]]" });
    expect((await call("read_note", { name: "[[h#Step 1 Setup#What now]]" })).text).toBe("## What now?\n");
    expect(await refusal("read_note", { name: "h.md", section: "C#" })).toContain("no heading");
    await call("rename_in_notes", { kind: "heading", name: "h.md", from: "Step 1 Setup", to: "Start" });
    expect(text("a.md")).toBe("[[h#Start]]");
  });
});

test("a folder that is linked in from outside is named as skipped, unless it is excluded", async () => {
  const { call, folder } = await notesWith({ "own/a.md": "", ".hush/b.md": "" }, { exclude: ["Hush/", ".hush"] });
  const outside = folderWith({ "c.md": "" });
  const links = { Shared: outside, Hush: outside, door: ".hush", alias: "own", gone: "nowhere" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(folder, name));
  for (const tool of ["search_notes", "list_notes", "describe_notes"])
    expect((await call(tool)).skipped).toEqual([expect.stringMatching(/^Shared: it is a link to a folder outside/)]);
});
