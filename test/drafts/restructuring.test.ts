// Moved text and loose names, on their way through the gate, a draft and its review.
import { describe, expect, test } from "vitest";
import { similarRule } from "../../src/approvals/suggest.js";
import { listSections } from "../../src/review/sections.js";
import { vaultWith } from "../changes/vault.js";
import { filesIn, folderWith, writeFiles } from "../support/files.js";
import { reviewed } from "../support/review.js";
import { runScript } from "../support/run.js";
import { call } from "./jobs.js";

const move = (name, section, to) => call("move_section", { name, ...(section && { section }), to });

/** Drafts the calls and accepts them. Gives what the review showed. */
async function draft(notes, turns, meanwhile = () => {}) {
  const { run } = await runScript(turns, { notes, ask: "draft" });
  meanwhile();
  const shown = { kinds: [], files: [] };
  await reviewed(run, (item, review) => {
    shown.kinds = listSections(review).map(({ kind }) => kind);
    shown.files.push(...(item.changes ?? []));
    return item.conflict ? "reject" : "accept";
  });
  return shown;
}

describe("move_section", () => {
  const HOUSE = {
    "House.md":
      "Ours.\n\n## Roof\nThe tiles are loose. ![](https://x.example/r.png)\n\n## Garden\nThe hedge needs cutting, `= this.due`.\n",
    "Jobs.md": "See [[House#Roof]].\n",
    "Map.canvas": '{"nodes":[{"type":"file","file":"House.md","subpath":"#Garden"}]}',
  };
  const SPLIT = [move("House", "Roof", "Roof"), move("House", "Garden", "Garden")];

  test("splits a note in three with two calls, reviewed as moved text that is neither lost nor newly active", async () => {
    const notes = folderWith(HOUSE);
    const { kinds, files } = await draft(notes, SPLIT);
    expect(kinds).toEqual(["changes"]);
    expect(files.flatMap(({ lost, breaks }) => [...lost, ...breaks])).toEqual([]);
    expect(files.find(({ name }) => name === "House.md").movedOut).toHaveLength(4);
    expect(filesIn(notes)).toMatchObject({ "House.md": "Ours.\n", "Jobs.md": "See [[Roof#Roof]].\n" });
  });

  test("is undone whole", async () => {
    const vault = vaultWith(HOUSE);
    const run = await vault.make(...SPLIT);
    expect(Object.keys(vault.read())).toHaveLength(5);
    await vault.undo(run);
    expect(vault.read()).toEqual(HOUSE);
  });

  test("asks, though a rule covers it, when the move lets code out of a fence", async () => {
    const notes = folderWith({ "a.md": "```\n![](https://x.example/p.png)\n```\n", "b.md": "```\n" });
    const { calls } = await runScript([move("a.md", undefined, "b.md")], { notes, allow: ["move_section"] });
    expect(calls[0].gate.verdict).toBe("refused");
  });

  test.each(["edit_note", "move_note", "add_note", "append_note", "set_task"])("is denied with %s", async (tool) => {
    const notes = folderWith(HOUSE);
    await runScript(SPLIT, { notes, allow: ["move_section"], deny: [tool] });
    expect(filesIn(notes)).toEqual(HOUSE);
  });

  test("is bound by a rule to the notes that it really touches", async () => {
    const notes = folderWith({
      "inbox/a.md": "## A\n## B\n",
      "pay.md": "---\naliases: [inbox/x, out/x.md]\n---\n## A\n",
    });
    const turns = [
      move("inbox/x", "A", "out/n.md"),
      move("inbox/a.md", "A", "pay.md#/out/n.md"),
      move("inbox/a", "B", "out/n"),
    ];
    const allow = ["move_section(name=inbox/**, section=*, to=**out/*.md, ...)"];
    expect((await runScript(turns, { notes, allow })).verdicts).toEqual(["refused", "refused", "allowed"]);
  });

  test("has a rule suggested that keeps its destination", () => {
    const args = { name: "inbox/a.md", section: "A", to: "b.md", under: "B" };
    expect(similarRule({ server: "notes", tool: "move_section", effect: "destroy", args })).toBe(
      'notes/move_section(name=inbox/*.md, section=*, to="b.md", under=*)',
    );
  });
});

describe("a loose name", () => {
  const NOTES = {
    "home/House.md": "---\naliases: [Cottage]\n---\n## Roof\n- [ ] Mend\n",
    "x/Twin.md": "a",
    "y/Twin.md": "a",
  };
  const edit = (name) => call("edit_note", { name, find: "Mend", replace: "Mend soon" });

  test("is judged and recorded as the real one, by every tool that changes a note", async () => {
    const turns = [
      edit("House"),
      call("append_note", { name: "[[House#Roof]]", text: "- x" }),
      call("set_task", { name: "Cottage", text: "Mend soon", done: true }),
      call("edit_notes", { names: ["home/house"], properties: { a: 1 } }),
      call("rename_in_notes", { kind: "heading", name: "House", from: "Roof", to: "Top" }),
      call("move_note", { name: "house", to: "House.md" }),
    ];
    const allow = turns.map(({ tool, args }) => `${tool}(${args.names ? "names" : "name"}=home/*.md, ...)`);
    const { calls } = await runScript(turns, { notes: folderWith(NOTES), allow });
    expect(calls.map(({ args, gate, outcome }) => [args.name ?? args.names[0], gate.verdict, outcome])).toEqual(
      turns.map(() => ["home/House.md", "allowed", undefined]),
    );
  });

  test("stays today for a rule", async () => {
    const turns = [call("count_notes"), call("append_note", { name: "today", text: "x" })];
    const { calls } = await runScript(turns, { notes: folderWith(), allow: ["append_note(name=today, text=*)"] });
    expect([calls[1].gate.code, calls[1].args.name]).toEqual(["rule", "today"]);
  });

  test("keeps its note when the draft is planned again, though another now fits better", async () => {
    const notes = folderWith(NOTES);
    await draft(notes, [edit("House")], () => writeFiles(notes, { "House.md": "Mend" }));
    expect(filesIn(notes)).toMatchObject({ "House.md": "Mend", "home/House.md": expect.stringContaining("Mend soon") });
  });

  test("changes nothing if two notes fit, and never aims a delete", async () => {
    const notes = folderWith(NOTES);
    const turns = [
      call("edit_note", { name: "Twin", text: "b" }),
      ...["Cottage", "House"].map((name) => call("delete_note", { name })),
    ];
    const { calls } = await runScript(turns, { notes, allow: ["edit_note", "delete_note"] });
    expect(JSON.stringify(calls[0])).toContain("could be x/Twin.md, y/Twin.md");
    expect(filesIn(notes)).toEqual(NOTES);
  });
});

test("a replaced section never takes away what the user has written there since", async () => {
  const notes = folderWith({ "a.md": "## A\nold\n" });
  await draft(notes, [call("edit_note", { name: "a.md", section: "A", text: "new" })], () =>
    writeFiles(notes, { "a.md": "## A\nold\nmine\n" }),
  );
  expect(filesIn(notes)).toEqual({ "a.md": "## A\nold\nmine\n" });
});

test.each([
  [call("move_note", { name: "T/Day.md", to: "Day.md" }), /T\/Day\.md as the daily template, so “today” breaks/],
  [call("delete_note", { name: "T/Day.md" }), /“today” breaks/],
  [call("rename_in_notes", { kind: "folder", from: "Days", to: "Log" }), /Days as the folder for daily notes/],
])("the review says what a setting of Obsidian's no longer finds: %j", async (turn, sentence) => {
  const settings = { ".obsidian/daily-notes.json": '{"folder":"Days","template":"T/Day"}' };
  const { files } = await draft(folderWith({ ...settings, "T/Day.md": "x", "Days/2020-01-01.md": "y" }), [turn]);
  expect(files.flatMap(({ breaks }) => breaks).join()).toMatch(sentence);
});
