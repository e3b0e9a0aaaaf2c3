// Drafts for the tests of the review, and a user who answers from a list.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { dialog } from "../support/dialog.js";
import { filesIn, folderWith } from "../support/files.js";
import { runScript } from "../support/run.js";

export { append, call, edit } from "../changes/vault.js";

export const add = (title, body, folder = undefined) => ({ tool: "add_note", args: { title, body, folder } });
export const flat = (text) => text.replace(/\s+/g, " ");

/** An editor that runs this JavaScript on `text`. */
export function editorThat(expression) {
  const script = join(folderWith(), "editor.cjs");
  const source = `const fs = require("fs"), text = fs.readFileSync(process.argv[2], "utf8");`;
  writeFileSync(script, `${source} fs.writeFileSync(process.argv[2], ${expression});`);
  return { VISUAL: `"${process.execPath}" "${script}"` };
}

export async function drafted(files, calls, { exclude = undefined, ...options } = {}) {
  const notes = folderWith(files);
  const setup = { notes: { folder: notes, exclude }, ask: "draft", maxSteps: 1000, ...options };
  const { run, trace } = await runScript([...calls, { answer: "Done." }], setup);
  return {
    notes,
    run,
    trace,
    read: () => filesIn(notes),
    /** Gives the answers in order, and then skips. A function is called first, and gives the answer. */
    review: (answers = [], env = {}) =>
      dialog(["review", run], (_, index) => (answers[index]?.call ? answers[index]() : (answers[index] ?? "s")), {
        env,
      }),
  };
}

const section = (title, count) =>
  `## ${title}\n${Array.from({ length: count }, (_, n) => `- ${title} tip ${n + 1}: book ahead\n`).join("")}`;
const PARTS = ["Food", "Hotels", "Trains"].map((title) => [title, section(title, 8)]);
export const DROPPED = "- Hotels tip 5: book ahead";

/** One note goes into three, less one line. */
export const SPLIT = {
  files: { "Trip.md": `# Trip\n\n${PARTS.map(([, text]) => text).join("\n")}` },
  calls: PARTS.flatMap(([title, text]) => [
    add(title, text.replace(`${DROPPED}\n`, "")),
    { tool: "edit_note", args: { name: "Trip.md", find: text, replace: `See [[${title}]].\n` } },
  ]),
};

export const TASKS = Array.from({ length: 7 }, (_, n) => `- [ ] Chore number ${n + 1}`);
const day = (tasks) =>
  `# Day\n\nA long and quiet day, with much rain and little to say about it.\n\n${tasks.join("\n")}\n`;

/** Open tasks leave two old notes for today's. */
export const ROLL_OVER = {
  files: { "Mon.md": day(TASKS.slice(0, 4)), "Tue.md": day(TASKS.slice(4)) },
  calls: [
    { tool: "edit_note", args: { name: "Mon.md", find: `${TASKS.slice(0, 4).join("\n")}\n`, replace: "" } },
    { tool: "edit_note", args: { name: "Tue.md", find: `${TASKS.slice(4).join("\n")}\n`, replace: "" } },
    add("Today", `${TASKS.join("\n")}\n`),
  ],
};

/** One property on many notes, of which one had a value of its own. */
export function bulk(count) {
  const status = (n) => (n === 77 ? "status: lent to Ann\n" : n % 3 ? "status: open\n" : "");
  const note = (n) => `---\nyear: ${1900 + (n % 100)}\n${status(n)}---\n# Book ${n}\n\nA good one.\n`;
  return {
    files: Object.fromEntries(Array.from({ length: count }, (_, n) => [`Books/Book ${n}.md`, note(n)])),
    calls: [{ tool: "edit_notes", args: { folder: "Books", properties: { status: "done" } } }],
  };
}
