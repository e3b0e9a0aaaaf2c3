import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readConfig } from "../../src/config/config.js";
import { resolveSetup } from "../../src/config/setup.js";
import { listScopeNotices } from "../../src/session.js";
import { serve } from "../files/support.js";
import { folderWith, scriptOf, writeFiles } from "../support/files.js";
import { acceptAll, configWith, folderServer, look } from "../support/folders.js";
import { holdfast } from "../support/holdfast.js";
import { runScript } from "../support/run.js";
import { notesAt, notesProcess, notesWith } from "./connect.js";

const canvas = (text, more = []) => JSON.stringify({ nodes: [{ id: "1", type: "text", text }, ...more] });
const exclude = ["journal"];
const listOthers = async ({ call }) => (await call("list_notes", { attachments: true })).notes;
const rename = (from, to, kind = "attachment") => ({ tool: "rename_in_notes", args: { kind, from, to } });
const LIST = look("return fs.readdirSync('.').sort().join()");

describe("a file that an excluded note links to", () => {
  test("gets every answer that it would get if it were not there", async () => {
    const visible = { "a.md": "![[secret.canvas]] Diagnosis", "open.canvas": canvas("Diagnosis of the car") };
    const hidden = {
      "journal/day.md": "![[secret.canvas]] ![](../files/scan.pdf)",
      "journal/own.canvas": canvas("Diagnosis"),
      "secret.canvas": canvas("Diagnosis of Ann"),
      "files/scan.pdf": "damaged",
    };
    const calls = [
      ["search_notes", { query: "diagnosis" }],
      ["search_notes", { query: "Ann secret scan", match: "any" }],
      ["search_notes", { query: "x", folder: "files" }],
      ["list_notes", { attachments: true }],
      ["describe_notes", {}],
      ["list_links", { kind: "out", name: "a.md" }],
      ["read_attachment", { name: "all.base" }],
      ["read_note", { name: "secret.canvas" }],
      ...["secret.canvas", "secrt.canvas", "scan.pdf", "journal/own.canvas"].map((name) => [
        "read_attachment",
        { name },
      ]),
      ["rename_in_notes", { kind: "attachment", from: "secret.canvas", to: "x.canvas" }],
    ];
    const answer = async (files) => {
      const { raw, folder } = await notesWith({ ...files, "all.base": "views: []" }, { exclude });
      const others = await serve(folder, { notes: { folder, exclude } });
      const answers = [];
      for (const [tool, args] of calls) answers.push((await raw(tool, args)).content);
      answers.push(await others.call("read_file", { path: "secret.canvas" }));
      answers.push(await others.call("search_files", { query: "Ann" }));
      answers.push(await others.call("move_file", { path: "secret.canvas", to: "x.canvas" }));
      return JSON.stringify(answers).replace(/\d{4}-[\d-]+T[\d:]+Z/g, "");
    };
    expect(await answer({ ...visible, ...hidden })).toBe(await answer(visible));
  });

  test("is any that the link could mean, also in a canvas, in code, or through a symbolic link", async () => {
    const names =
      "a/twin.png b/twin.png a/one.png b/one.png new/moved.png code.png card.png deep.png real.png far.png".split(" ");
    const folder = folderWith({
      ...Object.fromEntries(names.map((name) => [name, ""])),
      "journal/day.md":
        "![[TWIN.png]] [x](../a/one.png) ![[old/moved.png]] `![[code.png]]` ![[board.canvas]] ![[alias.png]]",
      "journal/map.canvas": canvas("", [{ id: "2", type: "file", file: "card.png" }]),
      "board.canvas": canvas("![[deep.png]]"),
    });
    symlinkSync("../real.png", join(folder, "journal/alias.png"));
    const outside = folderWith({ "b.md": "![[far.png]]" });
    symlinkSync(outside, join(folder, "journal/linked"));
    symlinkSync(".", join(outside, "loop"));
    symlinkSync("code.png", join(folder, "shortcut.png"));
    expect(await listOthers(await notesAt(folder, { exclude }))).toEqual(["b/one.png"]);
    const { call } = await serve(folder, { notes: { folder, exclude } });
    expect((await call("read_file", { path: "shortcut.png" })).error).toContain("leads out of reach");
  });

  test("leaves and comes back while the servers run", async () => {
    const notes = await notesWith({ "journal/day.md": "", "a.canvas": canvas("Quince") }, { exclude });
    const files = await serve(notes.folder, { notes: { folder: notes.folder, exclude } });
    const listReached = async () => [
      (await notes.call("search_notes", { query: "quince" })).attachments !== undefined,
      !(await notes.raw("read_attachment", { name: "a.canvas" })).isError,
      !(await files.call("read_file", { path: "a.canvas" })).error,
    ];
    expect(await listReached()).toEqual([true, true, true]);
    writeFiles(notes.folder, { "journal/new/day.md": "![[a.canvas]]" });
    expect(await listReached()).toEqual([false, false, false]);
    notes.write("journal/new/day.md", "Nothing.");
    expect(await listReached()).toEqual([true, true, true]);
  });

  test("does not move with its folder", async () => {
    const { refusal } = await notesWith({ "journal/a.md": "![[f/a.png]]", "f/a.png": "", "f/b.md": "" }, { exclude });
    expect(await refusal("rename_in_notes", { kind: "folder", from: "f", to: "g" })).toContain("excluded");
  });

  test("leaves a draft that had moved it, and a mirror, and is not moved by the review", async () => {
    const folder = folderWith({ "journal/day.md": "", "a.canvas": canvas("Quince"), "c.txt": "" });
    const config = configWith({ notes: { folder, exclude }, files: folder, mcpServers: { s: folderServer(folder) } });
    const reads = [
      { tool: "read_attachment", args: { name: "b.canvas" } },
      { tool: "read_file", args: { path: "b.canvas" } },
      LIST,
    ];
    const link = () => {
      writeFileSync(join(folder, "journal/day.md"), "![[a.canvas]] [[c.txt]]");
      return reads;
    };
    const moves = [rename("a.canvas", "b.canvas"), { tool: "move_file", args: { path: "c.txt", to: "d.txt" } }];
    const { run, calls } = await runScript([moves, reads, link], { config, ask: "later" });
    const show = (lines) => JSON.stringify(lines.map(({ result }) => result));
    expect(show(calls.slice(2, 5))).toMatch(/Quince.*Quince/);
    expect(show(calls.slice(5))).not.toMatch(/Quince|d\.txt/);
    await acceptAll(run);
    expect(["a.canvas", "c.txt"].map((name) => existsSync(join(folder, name)))).toEqual([true, true]);
  });
});

describe("attachments: false", () => {
  const FILES = { "a.md": "Pear", "a.canvas": canvas("Quince"), "v1.2/b.md": "", Makefile: "Quince" };

  test("keeps the notes, the files and a mirror to Markdown, also after a resume", async () => {
    const folder = folderWith(FILES);
    const turn = [
      { tool: "search_notes", args: { query: "quince" } },
      { tool: "list_notes", args: { attachments: true } },
      { tool: "list_files", args: {} },
      { tool: "search_files", args: { query: "quince" } },
      rename("a.canvas", "b.canvas"),
      { tool: "write_file", args: { path: "new.txt", text: "" } },
      LIST,
    ];
    const config = configWith({ files: folder, mcpServers: { s: folderServer(folder) } });
    const { calls, seen, run, trace } = await runScript([turn], {
      config,
      notes: { folder, attachments: false },
      ask: "later",
    });
    expect(seen[0].tools.map(({ name }) => name)).not.toContain("read_attachment");
    expect(JSON.stringify(calls.map(({ result }) => result))).not.toMatch(/canvas|Makefile|Quince/);
    expect(calls[2].result.files.map(({ path }) => path)).toEqual(["a.md", "v1.2/b.md"]);
    expect([calls[4].draft, calls[5].draft]).toEqual([undefined, undefined]);
    const model = scriptOf(turn[1], { answer: "Done." });
    await holdfast(["run", "Again.", "--resume", run, "--config", config, "--model", model]);
    expect(readFileSync(trace, "utf8")).toMatch(/"Again\.".*out of reach/s);
  });

  test("in a config holds for its folder, however that is named", async () => {
    const folder = folderWith(FILES);
    const config = configWith({ notes: { folder, attachments: false } });
    expect(resolveSetup({ config: readConfig(config), notes: { folder, attachments: true } }).notes.attachments).toBe(
      false,
    );
    expect(() => resolveSetup({ config: readConfig(config), files: folder, notes: folderWith() })).toThrow("overlaps");
    const { tools } = await notesProcess(folder, { env: { HOLDFAST_HOME: join(config, "..") } });
    expect(tools.map(({ name }) => name)).not.toContain("read_attachment");
  });
});

test("to deny read_attachment leaves no other way to an attachment's text, on the disk or on a draft", async () => {
  const notes = folderWith({ "a.canvas": canvas("Quince jam") });
  const search = { tool: "search_notes", args: { query: "quince" } };
  const turns = [search, { tool: "add_note", args: { title: "New" } }, search];
  const { calls, seen } = await runScript(turns, { notes, files: notes, deny: ["read_attachment"], ask: "later" });
  expect(calls.map(({ result }) => result.total)).toEqual([0, undefined, 0]);
  expect(JSON.stringify(calls)).not.toContain("jam");
  expect(seen[0].tools.filter(({ name }) => /read_file|search_files/.test(name))).toEqual([]);
});

test("where read_attachment is denied, read_note does not advise it", async () => {
  const notes = folderWith({ "a.canvas": canvas("Quince jam") });
  const turns = [{ tool: "read_note", args: { name: "a.canvas" } }];
  const told = JSON.stringify((await runScript(turns, { notes, deny: ["read_attachment"] })).calls);
  expect(told).toContain("is not a note");
  expect(told).not.toContain("read_attachment");
});

test("while an excluded note cannot be read, no attachment is in reach, and the user is told", async () => {
  const folder = folderWith({
    "journal/.day.md.icloud": "",
    "open.canvas": canvas("Car"),
    "secret.canvas": canvas("Ann"),
  });
  const notes = await notesAt(folder, { exclude });
  expect(await listOthers(notes)).toEqual([]);
  expect(await listScopeNotices({ notes: { folder, exclude } })).toEqual([
    expect.stringContaining("excluded journal/day.md"),
  ]);
  writeFiles(folder, { "journal/day.md": "![[secret.canvas]]" });
  expect(await listOthers(notes)).toEqual(["open.canvas"]);
});

test("to deny read_note denies read_attachment too", async () => {
  const notes = folderWith({ "a.canvas": canvas("Quince jam") });
  const turns = [
    { tool: "read_attachment", args: { name: "a.canvas" } },
    { tool: "search_notes", args: { query: "quince" } },
  ];
  expect(JSON.stringify((await runScript(turns, { notes, deny: ["read_note"] })).calls)).not.toContain("jam");
});

test("an excluded note hides a file that it names in any form but a web address", async () => {
  const lines = [
    "---\ncover: att/a.png\nbanners: [x, 'my b.png']\n---",
    '<iframe src="att/c.pdf"></iframe> <img src=att/d.png> <video poster="e.png">',
    "[a](obsidian://open?vault=v&file=att%2Ff%20f.pdf) [a](file:///home/v/att/g.pdf) ![x](att/h (1).pdf)",
    "https://a.example/web.pdf and ![[att/twin.pdf]]",
  ];
  const names = [
    "a.png",
    "my b.png",
    "c.pdf",
    "d.png",
    "e.png",
    "f f.pdf",
    "g.pdf",
    "h (1).pdf",
    "twin.pdf",
    "web.pdf",
  ];
  const files = Object.fromEntries([...names.map((name) => `att/${name}`), "b/twin.pdf"].map((name) => [name, ""]));
  const notes = await notesAt(folderWith({ ...files, "journal/day.md": lines.join("\n") }), { exclude });
  expect(await listOthers(notes)).toEqual(["att/web.pdf", "b/twin.pdf"]);
});

test("an iframe, an embed and an object follow their file", async () => {
  const html = (name) => `<iframe src="${name}"></iframe> <embed src="${name}"> <object data="${name}"></object>`;
  const { call, folder } = await notesWith({ "a.md": html("a.pdf"), "a.pdf": "" });
  await call("rename_in_notes", { kind: "attachment", from: "a.pdf", to: "z.pdf" });
  expect(readFileSync(join(folder, "a.md"), "utf8")).toBe(html("z.pdf"));
});
