import { posix } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { similarRule } from "../../src/approvals/suggest.js";
import { applyUndo, planUndo } from "../../src/changes/undo.js";
import { listSections } from "../../src/review/sections.js";
import { RUN_KEY } from "../../src/system/meta.js";
import { call, SEEN, UNSEEN } from "../drafts/jobs.js";
import { filesIn, folderWith, writeFiles } from "../support/files.js";
import { reviewed } from "../support/review.js";
import { runScript } from "../support/run.js";
import { notesWith } from "./connect.js";

describe("edit_notes", () => {
  test("edits the notes that are named, or those that the filters find", async () => {
    const { call, folder } = await notesWith({ "a.md": "old old #x\r\n", "b.md": "old\n", "c.md": "none #x\n" });
    expect(await call("edit_notes", { tag: "x", find: "old", replace: "new" })).toEqual({
      changed: 1,
      names: ["a.md"],
    });
    await call("edit_notes", { names: ["b.md", "b.md"], properties: { rating: 7 } });
    expect(filesIn(folder)).toEqual({
      "a.md": "new new #x\r\n",
      "b.md": "---\nrating: 7\n---\nold\n",
      "c.md": "none #x\n",
    });
  });

  test.each([
    [{}, "Give names, or a filter"],
    [{ names: [], query: " ", tag: "#", folder: "", where: {} }, "Give names, or a filter"],
    [{ folder: "." }, "folder"],
    [{ names: ["a.md"], tag: "x" }, "not both"],
    [{ names: ["a.md", "gone.md"] }, "gone.md"],
    [{ tag: "x" }, "In broken.md"],
  ])("with %j is refused, and changes nothing", async (args, why) => {
    const files = { "a.md": "#x", "broken.md": "---\na: [\n---\n#x" };
    const { refusal, folder } = await notesWith(files);
    expect([await refusal("edit_notes", { ...args, properties: { done: true } }), filesIn(folder)]).toEqual([
      expect.stringContaining(why),
      files,
    ]);
  });
});

describe("rename_in_notes", () => {
  test.each([
    [
      { kind: "tag", from: "#proj", to: "work" },
      "---\ntags: [Proj, project]\n---\n#proj/a #projx `#proj` a#proj",
      "---\ntags: [work, project]\n---\n#work/a #projx `#proj` a#proj",
    ],
    [
      { kind: "property", from: "due", to: "by" },
      "---\nDue:  1 # why\nn: {due: 2}\n---\ndue: 3",
      "---\nby:  1 # why\nn: {due: 2}\n---\ndue: 3",
    ],
    [
      { kind: "heading", name: "a.md", from: "Old plan", to: "New: idea" },
      "## Old plan\n[[#Old plan]] [[a#Old plan|x]] [y](#old-plan) [[b#Old plan]]",
      "## New: idea\n[[#New: idea]] [[a#New: idea|x]] [y](#new-idea) [[b#Old plan]]",
    ],
  ])("%j changes the name alone", async (args, before, after) => {
    const { call, text } = await notesWith({ "a.md": before, "b.md": "## Old plan" });
    expect([(await call("rename_in_notes", args)).changed, text("a.md")]).toEqual([1, after]);
  });

  test.each([
    [{ kind: "folder", from: "work", to: "job" }, "excluded"],
    [{ kind: "folder", from: "open", to: "hush" }, "excluded"],
    [{ kind: "attachment", from: "pic.png", to: "hush/pic.png" }, "excluded"],
    [{ kind: "attachment", from: "pic.png", to: "pic.md" }, "keeps the file's type"],
    [{ kind: "attachment", from: "pic.png", to: "../pic.png" }, "cannot be a file's name"],
    [{ kind: "attachment", from: "pic.png", to: ".obsidian/pic.png" }, "cannot be a file's name"],
    [{ kind: "folder", from: "open", to: "other" }, "exists already"],
    [{ kind: "folder", from: "open", to: "open/in" }, "lies in"],
    [{ kind: "tag", from: "x", to: "y", name: "open/a.md" }, "Give name for a heading"],
  ])("%j is refused, and changes nothing", async (args, why) => {
    const files = { "work/a.md": "", "work/secret.md": "", "open/a.md": "#x", "other/a.md": "", "pic.png": "" };
    const { refusal, folder } = await notesWith(files, { exclude: ["work/secret.md", "hush"] });
    expect([await refusal("rename_in_notes", args), filesIn(folder)]).toEqual([expect.stringContaining(why), files]);
  });

  test("after any rename every link leads where it led, no other byte has changed, and one undo restores all", async () => {
    const FILES = ["a/one.md", "a/b/two.md", "a/pic.png", "c/one.md", "c/my pic.png", "top.md"];
    const styles = {
      wiki: (_, to) => `[[${to.replace(/\.md$/, "")}§]]`,
      relative: (from, to) => `[t](${encodeURI(posix.relative(posix.dirname(from), to))}§)`,
      short: (_, to) => `![[${posix.basename(to)}§|t]]`,
    };
    const link = fc.tuple(
      fc.constantFrom(...Object.keys(styles)),
      fc.constantFrom(...FILES),
      fc.constantFrom("", "#Part"),
    );
    const links = fc.array(fc.array(link, { maxLength: 4 }), { minLength: FILES.length, maxLength: FILES.length });
    const rename = fc.oneof(
      fc.record({
        kind: fc.constant("folder"),
        from: fc.constantFrom("a", "a/b", "c"),
        to: fc.constantFrom("z", "y/x (1)"),
      }),
      fc.record({
        kind: fc.constant("attachment"),
        from: fc.constantFrom("a/pic.png", "c/my pic.png"),
        to: fc.constantFrom("z/pic.png", "z/new one.png"),
      }),
      fc.record({
        kind: fc.constant("heading"),
        name: fc.constantFrom("a/one.md", "top.md"),
        from: fc.constant("Part"),
        to: fc.constant("Piece"),
      }),
    );
    let runs = 0;
    const property = fc.asyncProperty(links, rename, async (chosen, args) => {
      const write = (name, index) =>
        chosen[index].map(([style, to, part]) => `> ${styles[style](name, to).replace("§", part)}\r\n`).join("");
      const before = Object.fromEntries(
        FILES.map((name, index) => [
          name,
          name.endsWith(".md") ? `\ufeff# Part\r\n\`[[a/one]]\`\r\n${write(name, index)}` : "png",
        ]),
      );
      const { call, folder } = await notesWith(before);
      const moved = (name) =>
        args.kind === "heading"
          ? name
          : `${name}/`.startsWith(`${args.from}/`)
            ? args.to + name.slice(args.from.length)
            : name;
      const listTargets = async (name) => (await call("list_links", { kind: "out", name })).links.map(({ to }) => to);
      const notes = FILES.filter((name) => name.endsWith(".md"));
      const led = await Promise.all(notes.map(listTargets));
      const run = `rename-${runs++}`;
      await call("rename_in_notes", { ...args }, { [RUN_KEY]: run });
      const after = filesIn(folder);
      const leads = await Promise.all(notes.map(moved).map(listTargets));
      expect(leads.map((targets) => targets.sort())).toEqual(led.map((targets) => targets.map(moved).sort()));
      const outsideLinks = (text) => text.replace(/(?<=> !?\[\[)[^|\]]+|(?<=\]\().+(?=\))|(?<=^\ufeff# )\w+/g, "");
      expect(Object.keys(after).sort()).toEqual(FILES.map(moved).sort());
      for (const name of FILES) expect(outsideLinks(after[moved(name)])).toBe(outsideLinks(before[name]));
      for (const name of args.kind === "heading" ? notes : []) {
        for (const [, path, part] of after[name].matchAll(/> \[\[(.+)#(\w+)\]\]/g))
          expect(part).toBe(`${path}.md` === args.name ? "Piece" : "Part");
      }
      await applyUndo(planUndo(run), `undo-${run}`);
      expect(filesIn(folder)).toEqual(before);
    });
    await fc.assert(property, { numRuns: Number(process.env.RUNS ?? 25) });
  });

  test("a renamed tag is found in the same notes, and renaming it back restores every byte", async () => {
    const piece = fc.constantFrom(
      "#old",
      "#old/sub",
      "#older",
      "`#old`",
      "x#old",
      "\n```\n#old\n```\n",
      "[[a#old]]",
      "**#old**",
      "\r\n",
    );
    const head = fc.constantFrom("", "---\ntags: old, b\n---\n", "---\ntags:\n  - '#old/x'\nnote: old\n---\n");
    const note = fc.tuple(head, fc.array(piece)).map(([start, pieces]) => start + pieces.join(" "));
    const files = Object.fromEntries(
      fc.sample(note, { numRuns: 80, seed: 1 }).map((text, index) => [`${index}.md`, text]),
    );
    const { call, found, folder } = await notesWith(files);
    const tagged = await found({ tag: "old" });
    expect((await call("rename_in_notes", { kind: "tag", from: "old", to: "né/w" })).changed).toBe(tagged.length);
    expect([await found({ tag: "né/w" }), await found({ tag: "old" })]).toEqual([tagged, []]);
    await call("rename_in_notes", { kind: "tag", from: "né/w", to: "old" });
    expect(filesIn(folder)).toEqual(files);
  });
});

describe("behind the gate", () => {
  const bulk = [
    call("edit_notes", { query: "x", properties: { a: 1 } }),
    call("rename_in_notes", { kind: "tag", from: "x", to: "y" }),
  ];

  test("a bulk edit is one question, with no rule on offer", async () => {
    const notes = folderWith(UNSEEN);
    const asked = [];
    await runScript([call("edit_notes", { names: Object.keys(UNSEEN), properties: { status: "seen" } })], {
      notes,
      ask: (question) => asked.push(question) > 0,
    });
    expect([asked.length, filesIn(notes)]).toEqual([1, SEEN]);
    expect(bulk.map((one) => similarRule({ ...one, server: "notes", effect: "destroy" }))).toEqual([
      undefined,
      undefined,
    ]);
  });

  test.each(["edit_note", "move_note"])("denying %s denies both bulk tools", async (denied) => {
    const { verdicts } = await runScript(bulk, {
      notes: folderWith({ "a.md": "#x" }),
      deny: [denied],
      ask: () => true,
    });
    expect(verdicts).toEqual(["refused", "refused"]);
  });

  test("read-only notes have neither", async () => {
    const { tools } = await notesWith({}, { readOnly: true });
    expect(tools.filter(({ name }) => /edit|rename/.test(name))).toEqual([]);
  });

  test("in a draft they stack, and take no note that turned up after the call", async () => {
    const notes = folderWith({ "in/a.md": "#x ![[p.png]]\n", "in/p.png": "" });
    const turns = [
      ...bulk,
      call("rename_in_notes", { kind: "folder", from: "in", to: "out" }),
      call("search_notes", { tag: "y" }),
    ];
    const { run, calls } = await runScript(turns, { notes, ask: "draft" });
    expect([calls[3].result.notes[0].name, Object.keys(filesIn(notes))]).toEqual(["out/a.md", ["in/a.md", "in/p.png"]]);
    writeFiles(notes, { "in/late.md": "#x" });
    const kinds = new Set();
    await reviewed(
      run,
      (_, review) =>
        kinds.add(
          listSections(review)
            .map(({ kind }) => kind)
            .join(),
        ) && "accept",
    );
    expect([[...kinds], filesIn(notes)]).toEqual([
      ["changes"],
      { "in/late.md": "#x", "out/a.md": "---\na: 1\n---\n#y ![[p.png]]\n", "out/p.png": "" },
    ]);
  });
});
