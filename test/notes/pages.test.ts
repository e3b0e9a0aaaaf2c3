import fc from "fast-check";
import { expect, test } from "vitest";
import { Disk } from "../../src/changes/tree.js";
import { createNotesPlanner } from "../../src/notes/workspace.js";
import { PAGE_KEY } from "../../src/system/meta.js";
import { serve } from "../files/support.js";
import { folderWith } from "../support/files.js";
import { notesAt, notesWith } from "./connect.js";

const PROPERTY = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 15) };
const bytesOf = (result) => Buffer.byteLength(JSON.stringify(result));
const sized = (bytes) => ({ [PAGE_KEY]: bytes });

/** Every page of a call. They take the sizes in turn, and each must fit its own. */
async function readPages(call, tool, args, sizes) {
  const pages = [];
  do {
    const size = sizes[pages.length % sizes.length];
    pages.push(await call(tool, { ...args, cursor: pages.at(-1)?.cursor }, sized(size)));
    expect(bytesOf(pages.at(-1)), tool).toBeLessThanOrEqual(size);
  } while (pages.at(-1).cursor);
  return pages;
}

const piece = fc.constantFrom("word ", "\n", "\r\n", "\n## 見出し\n", "😀", '"\\', "\x01", "é", "[[0]]");
const run = fc.tuple(piece, fc.integer({ min: 1, max: 400 })).map(([text, times]) => text.repeat(times));
const text = fc.array(run, { maxLength: 6 }).map((runs) => `x${runs.join("")}`);
const sizes = fc.array(fc.oneof(fc.integer({ min: 500, max: 2500 }), fc.integer({ min: 500, max: 30_000 })), {
  minLength: 1,
});

test("pages of any sizes fit them, and join to exactly the text", async () => {
  const holds = async (texts, sizes) => {
    const folder = folderWith(Object.fromEntries(texts.map((text, index) => [`${index}.md`, text])));
    const [notes, files] = [await notesAt(folder), await serve(folder)];
    const shown = texts.map((text) => text.replaceAll("\r\n", "\n"));
    for (const pages of [
      await readPages(notes.call, "read_note", { name: "0.md" }, sizes),
      await readPages(files.call, "read_file", { path: "0.md" }, sizes),
    ]) {
      expect(pages.map(({ text }) => text).join("")).toBe(shown[0]);
      expect(pages.every(({ text }) => text.isWellFormed())).toBe(true);
    }
    const names = texts.map((_, index) => `${index}.md`);
    for (const args of [{}, { names: names.flatMap((name) => [name, `absent/${name}`]) }]) {
      const pages = await readPages(notes.call, "read_notes", args, sizes);
      const parts = pages.flatMap((page) => page.notes);
      const join = (name) => parts.flatMap((part) => (part.name === name ? part.text : [])).join("");
      expect([[...new Set(parts.map(({ name }) => name))], names.map(join)]).toEqual([names, shown]);
      expect(pages.flatMap(({ errors = [] }) => errors)).toHaveLength(args.names ? names.length : 0);
      expect(pages.filter(({ notice }) => notice)).toEqual([]);
    }
  };
  await fc.assert(fc.asyncProperty(fc.array(text, { minLength: 1, maxLength: 8 }), sizes, holds), PROPERTY);
});

test("every list stays within a small size, whatever else its result has to say, and loses no entry", async () => {
  const long = (n) => `${"записка".repeat(10)}${n}`;
  const tags = (n) => Array.from({ length: 12 }, (_, tag) => `#${"метка".repeat(20)}${(n + tag) % 30}`).join(" ");
  const note = (n) =>
    `---\nk${n}: ${long(n)}\n---\n# ${"題".repeat(400)}\n${tags(n)}\n- [ ] ${"事".repeat(600)} [[hub]]\n`;
  const folder = folderWith({
    ...Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`${long(n)}/a.md`, note(n)])),
    ...Object.fromEntries(Array.from({ length: 12 }, (_, n) => [`.${long(n)}.md.icloud`, ""])),
    "hub.md": Buffer.from("café", "latin1"),
  });
  const [notes, files] = [await notesAt(folder), await serve(folder)];
  for (const [call, tool, args, key] of [
    [notes.call, "list_notes", {}, "notes"],
    [notes.call, "search_notes", { query: "題" }, "notes"],
    [notes.call, "search_notes", { query: "題 absent" }, "notes"],
    [notes.call, "read_notes", { query: "hub", where: { k1: null } }, "notes"],
    [notes.call, "list_tags", {}, "tags"],
    [notes.call, "list_tasks", {}, "tasks"],
    [notes.call, "list_links", { kind: "in", name: "hub" }, "links"],
    [notes.call, "list_links", { kind: "orphans" }, "notes"],
    [files.call, "list_files", {}, "files"],
    [files.call, "search_files", { query: "事" }, "matches"],
  ]) {
    const list = async (size) =>
      (await readPages(call, tool, args, [size])).flatMap((page) =>
        page[key].map((one) => one.name ?? one.path ?? one),
      );
    // A note that is read may go on over several pages.
    const distinct = (entries) => (tool === "read_notes" ? [...new Set(entries)] : entries);
    expect(distinct(await list(2000)), tool).toEqual(distinct(await list(100_000)));
  }
  for (const [tool, args] of [["describe_notes"], ["count_notes"], ["read_note", { name: "hub" }]])
    expect(bytesOf(await notes.call(tool, args, sized(2000))), tool).toBeLessThanOrEqual(2000);
  expect((await notes.call("search_notes", {}, sized(100_000))).notes).toHaveLength(10);
});

const LONG = { "a.md": "a line of the note\n".repeat(4000) };

test("a size makes a page larger than the usual one, up to the folder's own, and a bad one is ignored", async () => {
  const { call, folder } = await notesWith(LONG);
  const read = (size, by = call) => by("read_note", { name: "a.md" }, sized(size));
  expect(bytesOf(await read(50_000))).toBeGreaterThan(49_900);
  expect((await read(100_000)).text).toBe(LONG["a.md"]);
  const usual = await call("read_note", { name: "a.md" });
  for (const bad of [0, -1, "50000", null, {}, [50_000]]) expect(await read(bad)).toEqual(usual);
  const capped = await notesAt(folder, { pageBytes: 30_000 });
  expect(bytesOf(await read(50_000, capped.call))).toBeLessThanOrEqual(30_000);
  expect(await read(undefined, capped.call)).toEqual(usual);
});

test("a draft answers with the page that the server gives at that size", async () => {
  const { call, folder } = await notesWith(LONG);
  const planner = createNotesPlanner({ folder }, new Disk(folder));
  const { structuredContent } = await planner
    .read("read_note", { name: "a.md" }, 50_000)
    .finally(() => planner.close());
  expect(structuredContent).toEqual(await call("read_note", { name: "a.md" }, sized(50_000)));
});

test("each page of a long text says how much of it has been read", async () => {
  const { call, folder } = await notesWith({ ...LONG, "b.md": `# A\n${LONG["a.md"]}# B\n${"x".repeat(19_996)}` });
  const listProgress = async (...request) => (await readPages(...request, [50_000])).map(({ progress }) => progress);
  const both = [expect.stringMatching(/^47\d{3} of 76000 characters read$/), "76000 of 76000 characters read"];
  expect(await listProgress(call, "read_note", { name: "a.md" })).toEqual(both);
  expect(await listProgress((await serve(folder)).call, "read_file", { path: "a.md" })).toEqual(both);
  expect(await listProgress(call, "read_note", { name: "b#B" })).toEqual([undefined]);
  expect((await call("read_note", { name: "b#B" })).progress).toBe("16000 of 20000 characters read");
});
