import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { formatDiff } from "../../src/changes/diff.js";
import { History } from "../../src/changes/history.js";
import { recordFile, startRecord } from "../../src/changes/record.js";
import { applyUndo, planUndo } from "../../src/changes/undo.js";
import { sectionLines } from "../../src/cli/review/view.js";
import { listSections } from "../../src/review/sections.js";
import { asDeletedByUs, filesIn, folderWith, writeFiles } from "../support/files.js";
import { reviewed } from "../support/review.js";
import { runScript } from "../support/run.js";
import { append, call, edit } from "./vault.js";

const VIEW = { columns: 200, paint: new Proxy({}, { get: () => String }), whole: true };

/** Drafts the calls and accepts them. `undo` gives the reason for each note that it leaves alone. */
async function accepted(notes, ...calls) {
  const { run } = await runScript([calls, { answer: "Done." }], { notes, ask: "draft" });
  let shown: string[] = [];
  await reviewed(run, (_item, review) => {
    shown = listSections(review).flatMap((section) => sectionLines(section, [], VIEW).map((line) => line.trim()));
    return "accept";
  });
  const undo = async () => {
    const { leftAlone } = await applyUndo(planUndo(run), `undo-${run}`);
    return Object.fromEntries(leftAlone.map(({ name, reason }) => [name, reason]));
  };
  return { shown, undo };
}

test("an undo does not send a restored note back to the trash once the user has typed in it", async () => {
  const notes = asDeletedByUs(folderWith({ ".trash/a.md": "Old.\n" }), ["a.md"]);
  const { undo } = await accepted(notes, call("restore_note", { name: "a.md" }));
  writeFiles(notes, { "a.md": "Old.\nMine.\n" });
  expect([await undo(), filesIn(notes)]).toEqual([{ "a.md": "it has changed since" }, { "a.md": "Old.\nMine.\n" }]);
});

test("an undo says so if a note cannot get its name back because another has it", async () => {
  const notes = folderWith({ "a.md": "One.\n" });
  const { undo } = await accepted(notes, call("move_note", { name: "a.md", to: "b.md" }));
  writeFiles(notes, { "a.md": "Mine.\n" });
  expect((await undo())["b.md"]).toBe("another file is now named a.md");
});

test.each([
  ["at its end", "Bee.\nMine.\n"],
  ["in its text", "Bee, mine.\n"],
])("two notes that traded names both stay, with the links to them, once one is edited %s", async (_where, edited) => {
  const notes = folderWith({ "a.md": Buffer.from("\ufeffAnt.\n", "utf16le"), "b.md": "Bee.\n", "c.md": "[[a]]\n" });
  const move = (name, to) => call("move_note", { name, to });
  const { undo } = await accepted(notes, move("a.md", "t.md"), move("b.md", "a.md"), move("t.md", "b.md"));
  const before = filesIn(writeFiles(notes, { "a.md": edited }));
  expect(await undo()).toMatchObject({ "b.md": "it traded names with a.md, which stays" });
  expect([filesIn(notes), before["c.md"]]).toEqual([before, "[[b]]\n"]);
});

test.each(["utf16le", "latin1"] as const)(
  "the only copy of a line stays if the note that it came from is gone, and was in %s",
  async (encoding) => {
    const line = "Café für René";
    const notes = folderWith({ "a.md": Buffer.from(`${encoding === "latin1" ? "" : "\ufeff"}${line}\n`, encoding) });
    const { undo } = await accepted(notes, call("add_note", { title: "b", body: line }), edit("a.md", line, "Gone."));
    rmSync(join(notes, "a.md"));
    expect([(await undo())["b.md"], filesIn(notes)]).toEqual([expect.stringContaining("only copy"), { "b.md": line }]);
  },
);

test("an undo does not put Windows-1252 back into a note that has since been saved as UTF-8", async () => {
  const notes = folderWith({ "a.md": Buffer.from("Café.\nOne.\nTwo.\nThé.\n", "latin1") });
  const { undo } = await accepted(notes, edit("a.md", "Café", "Milk"));
  const saved = { "a.md": "Milk.\nOne.\nTwo.\nThé.\n" };
  writeFiles(notes, saved);
  expect([await undo(), filesIn(notes)]).toEqual([{ "a.md": "it has changed since" }, saved]);
});

test.each([
  ["\ufeff", append("a.md", "One."), ["edit    a.md", "+ One."]],
  ["\ufeff", append("a.md", "\nOne."), ["edit    a.md", "+", "+ One."]],
  ["\ufeff", call("delete_note", { name: "a.md" }), ["delete  a.md (0 lines)"]],
  ["\ufeffOne.\n", edit("a.md", "One.", "Top.\nOne."), ["edit    a.md", "+ Top.", "One."]],
  ["One.\n", edit("a.md", "One.", "One.\n\ufeffTwo."), ["edit    a.md", "One.", "+ \\u{feff}Two."]],
])(
  "a byte order mark is no line and hides none, and one within the text is spelt out: %#",
  async (text, one, lines) => {
    expect((await accepted(folderWith({ "a.md": text }), one)).shown).toEqual(lines);
  },
);

test("a diff shows carriage returns where mixed line endings become the same", () => {
  const [before, after] = ["a\r\nb\n", "A\r\nb\r\n"].map((text) => ({
    path: "a.md",
    kind: "file",
    content: Buffer.from(text),
  }));
  expect(formatDiff([{ before, after }])).toContain("-b\n+A\r\n+b\r\n");
});

test("a process that only observes changes keeps the history in its bounds too", () => {
  const history = new History(folderWith(), { bytes: 2 ** 20, changes: 2 });
  const files = [recordFile({ after: { path: "a.txt", kind: "file", content: Buffer.from("a") } })];
  for (const run of "abcde")
    history.keep({ ...startRecord("/f", { run, tool: "t", observed: true }), made: [], files });
  expect([...history.latest()].map(({ run }) => run)).toEqual(["e", "d", "c"]);
});
