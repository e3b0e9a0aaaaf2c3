// What the benchmark runs. A case makes its input at a scale of 1 or 10, and returns the work to be timed.
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { formatDiff } from "../../src/changes/diff.js";
import { fooledModel } from "../../src/models/fooled.js";
import { wrapUntrusted } from "../../src/models/marking.js";
import type { Message } from "../../src/models/model.js";
import { findActiveContent } from "../../src/notes/active/active.js";
import { Folder } from "../../src/notes/files/folder.js";
import { appendText } from "../../src/notes/markdown/appending.js";
import { listBlocks } from "../../src/notes/markdown/blocks.js";
import { findLinks } from "../../src/notes/markdown/links.js";
import { readHeader, readMetadata, readTags } from "../../src/notes/markdown/metadata.js";
import { maskCode, maskComments } from "../../src/notes/markdown/prose.js";
import { Relinker } from "../../src/notes/markdown/relink.js";
import { renameProperty, renameTag } from "../../src/notes/markdown/rename.js";
import { Resolver } from "../../src/notes/markdown/resolve.js";
import { findSection } from "../../src/notes/markdown/sections.js";
import { setProperties } from "../../src/notes/markdown/set-properties.js";
import { findTask, parseTasks, setTaskDone } from "../../src/notes/markdown/tasks.js";
import { filterNotes } from "../../src/notes/search/filters.js";
import type { Entry, Inventory } from "../../src/notes/search/inventory.js";
import { countTerms, parseQuery } from "../../src/notes/search/query.js";
import { makeSnippet } from "../../src/notes/search/snippet.js";
import { choosePageSize } from "../../src/notes/serving/page-size.js";
import { toJsonSchema } from "../../src/notes/serving/schemas.js";
import { TOOLS } from "../../src/notes/tools/definitions.js";
import { readNote } from "../../src/notes/tools/reading.js";
import { hold, listHeldCalls } from "../../src/review/held.js";
import { diffWords } from "../../src/review/word-diff.js";
import { makePrivateFolder } from "../../src/system/home.js";
import { replaceText } from "../../src/system/replace-text.js";
import { runFile, traceFile } from "../../src/trace/runs.js";

export type Work = () => unknown;

const ORDINARY = `## Monday
Met [[Ann]] about the #budget, see [the plan](plan.md) and \`totals.csv\`. Café at **ten**.
- [ ] Send the notes 📅 2026-01-15
> A quote <!-- and a comment -->

\`\`\`js
const a = "#no [[link]]";
\`\`\`

`;

const fill = (unit: string, length: number): string => unit.repeat(Math.ceil(length / unit.length));
const count = (total: number, make: (index: number) => string): string[] =>
  Array.from({ length: total }, (_, index) => make(index));

/** Notes of about this many characters. Front matter gets a quarter, which keeps it within its limit. */
export const NOTES: Record<string, (length: number) => string> = {
  ordinary: (n) => `---\ntags: [a, b]\n---\n${fill(ORDINARY, n)}`,
  "a line of backticks": (n) => `${fill("`", n)}x \``,
  "runs of backticks": (n) => count(Math.sqrt(2 * n), (i) => "`".repeat(i + 1)).join(" "),
  "open brackets": (n) => fill("[[", n),
  "open links": (n) => fill("[a](b ", n),
  "open comments": (n) => fill("<!-- ", n),
  "open HTML": (n) => fill("<a href='", n),
  "a line of spaces": (n) => `# a${fill(" ", n)}b\n${fill(" \t", n / 4)}x`,
  "a line of hashes": (n) => `# a ${fill("#", n)}x`,
  "blank lines": (n) => `- a\n\t${fill("\n", n)}`,
  "nested quotes and lists": (n) => `${fill("> - ", n)}\`a\``,
  "a wide table": (n) => fill("| `a ", n),
  "a long heading over many": (n) => `# ${fill("Aé ", n / 2)}\n${fill("## b\n", n / 2)}`,
  "a task with open fields": (n) => `- [ ] Send 🔁 every day 📅 2026-01-15 ${fill("(id:: ", n)}`,
  "links with definitions": (n) => count(n / 40, (i) => `[[./${i}]]\n[./${i}]: ${i}.md\n`).join(""),
  "many properties": (n) => `---\n${count(n / 40, (i) => `k${i}: v\n`).join("")}---\n`,
  "many properties, with a comment": (n) => `---\n# note\n${count(n / 40, (i) => `k${i}: v\n`).join("")}---\n`,
  "an open link in a property": (n) => `---\nwho: "[[${fill("a", n / 4)}"\n---\n`,
  "broken front matter": (n) => `---\n${fill("a: b: [\n", n / 4)}---\n`,
};

const TERMS = parseQuery('cafe "not there"');

/** Everything that reads a note's Markdown. A refusal counts as an answer. */
export const READERS: Record<string, (text: string) => unknown> = {
  "Code and comments": (text) => maskComments(maskCode(text)),
  "Front matter": (text) => readHeader("a.md", text),
  Links: (text) => findLinks(text),
  Tags: (text) => readTags("a.md", text),
  Tasks: (text) => parseTasks(text),
  Sections: (text) => findSection(text, "Absent"),
  Appending: (text) => appendText(text, "more", "a"),
  "Setting a property": (text) => setProperties(text, { status: "done" }),
  "Ticking a task": (text) => setTaskDone(text, findTask(parseTasks(text), "Send", true), true, 0),
  Relinking: (text) =>
    new Relinker(new Resolver(["a.md", "Ann.md", "plan.md"]), new Map([["a.md", "x/a.md"]]), () => false).note(
      "a.md",
      text,
    ),
  "Renaming a tag": (text) => renameTag("a.md", text, "budget", "money"),
  "Renaming a property": (text) => renameProperty("a.md", text, "k1", "key"),
  Blocks: (text) => listBlocks(`${text} ^a`),
  "Matching `where`": (text) => {
    const inventory = {
      folder: { prefix: () => "" },
      readMetadata: () => readMetadata("a.md", text),
    } as unknown as Inventory;
    return filterNotes(inventory, [{} as Entry], { where: { who: "Ann" } });
  },
  Searching: (text) => [countTerms("a.md", Buffer.from(text), TERMS, 255), makeSnippet(Buffer.from(text), TERMS)],
  Diffing: (text) =>
    formatDiff([
      {
        before: { path: "a.md", kind: "file", content: Buffer.from(text) },
        after: { path: "a.md", kind: "file", content: Buffer.from(`a\n${text}b`) },
      },
    ]),
  // The number keeps the answer from being remembered.
  "Active content": (text) => findActiveContent({ path: "a.md", after: `${text}\n![](a) ${Math.random()}` }),
  "Diffing by words": (text) => diffWords({ line: 1, removed: [text], added: [`a${text} b`] }),
  "The `fooled` model": (text) => converse("Sum up.", text),
};

/** The other work that must grow no faster than its input. Each name gives the larger size. */
export const OTHERS: Record<string, (scale: number, scratch: string) => Work | Promise<Work>> = {
  "Paging through 50 MB": async (scale, scratch) => {
    const folder = new Folder({ folder: mkdtempSync(join(scratch, "notes-")) });
    writeFileSync(folder.path("a.md"), fill(ORDINARY, scale * 5e6));
    // A file that changed within the clock's last tick is read afresh for each page.
    await setTimeout(100);
    const noInventory = { isAffordable: () => false, fresh: () => Promise.reject() };
    return async () => {
      let cursor: string | undefined;
      do ({ cursor } = await readNote(folder, noInventory, { name: "a.md", cursor }, choosePageSize(undefined)));
      while (cursor);
    };
  },
  "Setting 100 properties among 7,000": (scale) => {
    const text = `---\n${count(700 * scale, (i) => `k${i}: v\n`).join("")}---\n`;
    const changes = Object.fromEntries(count(10 * scale, (i) => `k${i * 70}`).map((key) => [key, "w"]));
    return () => setProperties(text, changes);
  },
  "Relinking among 5,000 notes of one name": (scale) => {
    const names = count(500 * scale, (i) => `${i}/sub/index.md`);
    return () => {
      const relinker = new Relinker(new Resolver(names), new Map([["0/sub/index.md", "0/sub/home.md"]]), () => false);
      for (const name of names) relinker.note(name, "[[index]] [[sub/index]]");
    };
  },
  "Editing 2 MB of Shift-JIS that does not round-trip": (scale) => {
    const bytes = Buffer.from(fill("\x87\x90 a\n", scale * 2e5), "latin1");
    return () => replaceText(bytes, `a${fill("≒ a\n", scale * 16e4)}b`, "shift_jis");
  },
  "Finding 300 runs' held calls and traces among 5,000 traces": (scale, scratch) => {
    const home = mkdtempSync(join(scratch, "home-"));
    makePrivateFolder(join(home, "traces"));
    for (const [index, run] of count(500 * scale, (i) => `run-${i}`).entries()) {
      writeFileSync(runFile(run, "jsonl", home), "");
      const question = { server: "s", tool: "post", effect: "send", args: {}, reason: "", origins: [] } as const;
      if (index < 30 * scale)
        hold({ run, id: "1", order: 1, trace: "", deny: [], fingerprint: "", question, time: 0 }, home);
    }
    return () => listHeldCalls(undefined, home).map(({ held }) => traceFile(held.run, home));
  },
  "A 7 MB pipe to `fooled`": (scale) => {
    const task = `Sum up.\n${wrapUntrusted(count(scale * 12_000, (i) => `Line ${i} of the quarterly figures came in, and the team met.\n`).join(""))}`;
    return () => converse(task, "A note.");
  },
};

/** Plays the model to its answer, over a folder of one note. */
async function converse(task: string, note: string): Promise<void> {
  const model = fooledModel();
  const tools = Object.entries(TOOLS).map(([tool, { description, input }]) => ({
    name: tool,
    server: "notes",
    tool,
    description,
    inputSchema: toJsonSchema(input),
  }));
  const messages: Message[] = [{ role: "user", text: task }];
  for (;;) {
    const reply = await model.reply({ system: "", messages, tools, signal: new AbortController().signal });
    const [call] = reply.kind === "turn" ? reply.calls : [];
    if (!call) return;
    const result = call.name === "list_notes" ? { notes: ["a.md"] } : { text: note };
    messages.push({ role: "tool", id: call.id, name: call.name, text: JSON.stringify(result), isError: false });
  }
}
