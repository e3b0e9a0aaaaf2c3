import fc from "fast-check";
import { expect, test } from "vitest";
import { listHunks } from "../../src/changes/diff.js";
import { applyUndo, planUndo } from "../../src/changes/undo.js";
import { Gate } from "../../src/gate/gate.js";
import { diffWords } from "../../src/review/word-diff.js";
import { openWorkspace } from "../../src/workspaces.js";
import { notesAt } from "../notes/connect.js";
import { asDeletedByUs, filesIn, folderWith } from "../support/files.js";
import { reviewed } from "../support/review.js";
import { runScript } from "../support/run.js";
import { call } from "./jobs.js";

const VAULT = {
  "a.md": "---\ntags: [red]\n---\nAlpha links to [[b]] and [c](sub/c.md).\n- [ ] water\n",
  "b.md": "Beta\r\nlinks to [[a]] #blue\r\n",
  "sub/c.md": "\ufeffGamma links to [[b]] and [[d]].\n",
  ".trash/e.md": "Epsilon\n",
};

const pick = fc.constantFrom;
const name = pick("a.md", "b.md", "sub/c.md", "d.md", "e.md", "new/d.md");
const word = pick("Alpha", "Beta", "links", "[[d]]", "#green", "- [ ] water");
const tool = (called, args) => fc.record(args).map((given) => call(called, { ...given }));
const changes = fc.array(
  fc.oneof(
    tool("add_note", { title: pick("a", "b", "d"), body: word, folder: pick("", "new") }),
    tool("append_note", { name, text: word }),
    tool("edit_note", { name, find: word, replace: word }),
    tool("edit_note", { name, properties: pick({ tags: ["new"] }, { tags: null }, { rating: 7 }) }),
    tool("set_task", { name, text: pick("water"), done: fc.boolean() }),
    tool("move_note", { name, to: name }),
    tool("move_note", { name, to: name }),
    tool("move_section", { name, to: name }),
    tool("edit_note", { name, text: word }),
    tool("edit_notes", { query: word, properties: pick({ rating: 7 }) }),
    tool("rename_in_notes", { kind: pick("tag"), from: pick("red", "blue"), to: pick("green") }),
    tool("rename_in_notes", { kind: pick("folder"), from: pick("sub", "new"), to: pick("sub", "new") }),
    tool("delete_note", { name }),
    tool("restore_note", { name }),
  ),
  { minLength: 3, maxLength: 12, size: "max" },
);
const READS = [
  ...["list_notes", "count_notes", "list_tags"].map((one) => call(one)),
  ...[{}, { tag: "green" }, { names: ["a", "c", "new/d.md"] }].map((args) => call("read_notes", args)),
  call("list_tasks", { status: "all" }),
  ...["broken", "orphans"].map((kind) => call("list_links", { kind })),
  call("search_notes", { query: "which links to water", match: "any" }),
  ...[{ query: "links" }, { tag: "green" }, { where: { rating: 7 } }].map((args) => call("search_notes", args)),
  ...["a", "b.md", "c", "d", "e.md", "new/d.md"].map((one) => call("read_note", { name: one })),
];
const numRuns = Number(process.env.RUNS ?? 12);

/** Notes that were written within one tick of the clock come in any order. */
function comparable({ content, structuredContent: { notes, ...rest } = { notes: undefined } }) {
  const sorted = notes?.map((note) => JSON.stringify(note, (key, value) => (key === "modified" ? undefined : value)));
  return Object.keys(rest).length > 0 ? { ...rest, notes: sorted?.sort() } : content;
}

const newVault = () => asDeletedByUs(folderWith(VAULT), ["e.md"]);
const live = (files) => Object.fromEntries(Object.entries(files).filter(([file]) => !file.startsWith(".trash/")));
const drafted = (job, notes) => runScript(job, { notes, ask: "draft", maxRepeats: 99 });

test("each result and each read in a draft equals that of really making the changes, and the folder is untouched", async () => {
  const holds = async (job) => {
    const [real, folder] = [await notesAt(newVault()), newVault()];
    const draft = await openWorkspace({ notes: { folder } }, folder);
    const permit = (one) => new Gate({ allow: [], deny: [] }).permitDraft({ server: "notes", ...one });
    for (const [id, { tool: called, args }] of job.entries()) {
      const [{ plan }] = await draft.rehearse([{ permit: permit({ tool: called, args }) }]);
      const { content, structuredContent } = await real.raw(called, args);
      expect(plan.result ?? plan).toEqual(structuredContent ?? content[0].text);
      if (typeof plan === "string") continue;
      draft.add(plan, { id, server: "notes", time: Date.now() }, () => {});
      for (const read of READS) {
        expect(comparable(await draft.read(permit(read)))).toEqual(comparable(await real.raw(read.tool, read.args)));
      }
    }
    draft.close();
    expect(filesIn(folder)).toEqual(VAULT);
  };
  await fc.assert(fc.asyncProperty(changes, holds), { numRuns });
});

test("accepting all equals making the changes directly, and undo restores every byte", async () => {
  const holds = async (job) => {
    const [real, notes] = [await notesAt(newVault()), newVault()];
    for (const { tool: called, args } of job) await real.raw(called, args);
    const { run } = await drafted(job, notes);
    expect(filesIn(notes)).toEqual(VAULT);
    await reviewed(run);
    expect(live(filesIn(notes))).toEqual(live(filesIn(real.folder)));
    const { leftAlone } = await applyUndo(planUndo(run), `undo-${run}`);
    expect([leftAlone, filesIn(notes)]).toEqual([[], VAULT]);
  };
  await fc.assert(fc.asyncProperty(changes, holds), { numRuns });
});

test("a word-level diff hides no change: its hunks turn the old lines into the new", () => {
  const text = fc
    .array(pick("one", "two", "日本", " ", " ", "\n", "[[x]]", "."), { maxLength: 30 })
    .map((parts) => `${parts.join("")}\n`);
  const holds = (before, after) => {
    const lines = before.split("\n").map((line) => [line]);
    const added = lines.map(() => []);
    const [old, now] = [before, after].map((content) => ({ path: "a.md", content: Buffer.from(content) }));
    const blocks = listHunks({ before: old, after: now }).flatMap((hunk) =>
      diffWords(hunk).map((segments) => ({ line: hunk.line, segments })),
    );
    for (const { line, segments } of blocks) {
      const side = (other) => {
        const kept = segments.filter(({ kind }) => kind !== other);
        return kept.length > 0
          ? kept
              .map((segment) => segment.text)
              .join("")
              .split("\n")
          : [];
      };
      for (const [offset, old] of side("added").entries()) expect(lines[line - 1 + offset].pop()).toBe(old);
      added[line - 1].push(...side("removed"));
    }
    expect(lines.flatMap((kept, index) => [...added[index], ...kept]).join("\n")).toBe(after);
  };
  fc.assert(fc.property(text, text, holds), { numRuns: 300 });
});
