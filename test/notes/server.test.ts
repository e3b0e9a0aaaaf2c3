import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join, sep } from "node:path";
import fc from "fast-check";
import { encode } from "gpt-tokenizer";
import { describe, expect, test, vi } from "vitest";
import { Folder } from "../../src/notes/files/folder.js";
import { Refusal } from "../../src/system/refusal.js";
import { filesIn, folderWith, jsonLines } from "../support/files.js";
import { BINARY, holdfast } from "../support/holdfast.js";
import { notesAt, notesProcess, notesWith } from "./connect.js";

const READS = [
  "list_notes",
  "read_note",
  "read_notes",
  "read_attachment",
  "search_notes",
  "describe_notes",
  "count_notes",
  "list_tags",
  "list_tasks",
  "list_links",
];
const WRITES = ["add_note", "append_note", "restore_note"];
const DESTROYS = ["edit_note", "edit_notes", "set_task", "move_note", "move_section", "rename_in_notes", "delete_note"];

/** Every call that takes a note's name. */
const callsOn = (name) => [
  ["read_note", { name }],
  ["append_note", { name, text: "x" }],
  ["restore_note", { name }],
  ["edit_note", { name, properties: { a: 1 } }],
  ["edit_notes", { names: [name], properties: { a: 1 } }],
  ["rename_in_notes", { kind: "heading", name, from: "a", to: "b" }],

  ["set_task", { name, text: "task", done: true }],
  ["move_note", { name, to: "moved.md" }],
  ["move_note", { name: "a.md", to: name }],
  ["move_section", { name, to: "moved.md" }],
  ["delete_note", { name }],
  ["delete_note", { id: name }],
];

describe("the tool list", () => {
  test("has these tools, each with true annotations", async () => {
    const { tools } = await notesWith();
    expect(tools.map(({ name }) => name)).toEqual([...READS, ...WRITES, ...DESTROYS]);
    for (const { name, annotations } of tools) {
      const hints = { readOnlyHint: READS.includes(name), destructiveHint: DESTROYS.includes(name) };
      expect(annotations).toMatchObject({ ...hints, openWorldHint: false });
    }
  });

  test("says of each tool what it does, when to use it and what comes back", async () => {
    const { tools } = await notesWith();
    for (const { title, description, inputSchema, outputSchema } of tools) {
      expect(title).toMatch(/\w/);
      expect(description).toMatch(/^[A-Z].+\. Use .+\. Returns .+\.$/);
      expect([inputSchema.additionalProperties, outputSchema.additionalProperties]).toEqual([false, false]);
      for (const argument of Object.values(inputSchema.properties)) expect(argument.description).toMatch(/\w/);
    }
    expect(tools.at(-1).description).toContain("only when the user explicitly asked to delete that note");
  });

  test("costs at most 2,600 tokens", async () => {
    const { tools } = await notesWith();
    const offered = tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
    expect(encode(JSON.stringify(offered)).length).toBeLessThanOrEqual(2600);
  });
});

describe("errors", () => {
  test("a misspelt argument is named, with the expected ones", async () => {
    const { refusal } = await notesWith();
    expect(await refusal("search_notes", { qeury: "a" })).toMatch(
      /no argument "qeury".*arguments are query, also, match, tag/,
    );
    expect(await refusal("read_note", { path: "a.md" })).toMatch(/name is missing.*no argument "path"/);
    expect(await refusal("list_notes", { limit: "5" })).toMatch(/limit must be a whole number from 1/);
    expect(await refusal("count_notes", { a: 1 })).toContain("It takes no arguments.");
  });

  test.each([
    ['{"rating": {"~": 7}}', /: where\["rating"\] must be an object with some of < <= [^;]*$/],
    ['{"__proto__": "x"}', /: where must be free of the key "__proto__"/],
  ])("the filter %s is refused, and not dropped", async (where, message) => {
    const { refusal } = await notesWith({ "a.md": "a" });
    expect(await refusal("edit_notes", { where: JSON.parse(where), query: "a", find: "a", replace: "b" })).toMatch(
      message,
    );
  });

  test("a missing note gets the real message from every tool", async () => {
    const { refusal } = await notesWith();
    for (const [tool, args] of callsOn("a.md").filter(([tool]) => tool !== "restore_note"))
      expect(await refusal(tool, args)).toBe("No note with id a.md. Call search_notes to find the note.");
  });

  test("an unexpected error is generic, with its detail on stderr alone", async () => {
    const { refusal, folder } = await notesWith({ "sub/a.md": "" });
    const log = vi.spyOn(console, "error").mockImplementation(() => {});
    rmSync(folder, { recursive: true });
    symlinkSync(folder, folder);
    const message = await refusal("delete_note", { name: "sub/a.md" });
    expect(message).toMatch(/^The notes server met an unexpected error/);
    expect(message).not.toContain(folder);
    expect(String(log.mock.calls[0])).toContain("ELOOP");
    log.mockRestore();
  });
});

describe("names", () => {
  test("no tool reaches outside the folder, into a dot-folder or to another kind of file", async () => {
    const task = "- [ ] task secret\n";
    const outer = folderWith({ "secret.md": task, "in/a.md": "", "in/.git/x.md": task, "in/key.txt": task });
    const folder = join(outer, "in");
    symlinkSync(join(outer, "secret.md"), join(folder, "out.md"));
    symlinkSync(outer, join(folder, "up"));
    symlinkSync("key.txt", join(folder, "key.md"));
    symlinkSync(".git/x.md", join(folder, "git.md"));
    symlinkSync(join(outer, "new.md"), join(folder, "dangling.md"));
    const before = filesIn(outer);
    const { refusal, call, found } = await notesAt(folder);
    const names = ["../secret.md", "../../.ssh/id_rsa", join(outer, "secret.md"), ".git/x.md", "key.txt", "a.md\0"];
    names.push(
      "..\\secret.md",
      "C:/secret.md",
      "out.md",
      "up/secret.md",
      "up/new.md",
      "key.md",
      "git.md",
      "dangling.md",
      "",
    );
    for (const name of names)
      for (const [tool, args] of callsOn(name))
        expect(await refusal(tool, args), `${tool} ${name}`).toMatch(/not a note's name/);
    for (const where of ["..", "up", ".git", outer]) await refusal("add_note", { title: "new", folder: where });
    expect((await call("list_notes")).notes).toEqual(["a.md"]);
    expect(await found("secret")).toEqual([]);
    expect(filesIn(outer)).toEqual(before);
  });

  test("whatever the name, it is refused or leads to a Markdown file inside", () => {
    const outer = folderWith({ "out.md": "", "in/a/b.md": "" });
    symlinkSync(outer, join(outer, "in/up"));
    symlinkSync("a", join(outer, "in/alias"));
    const folder = new Folder({ folder: join(outer, "in") });
    const part = fc.constantFrom(
      "..",
      ".",
      "/",
      "/",
      "\\",
      "a",
      "up",
      "in",
      "alias",
      "out.md",
      "b.md",
      ".md",
      "\0",
      "~",
      "é",
    );
    fc.assert(
      fc.property(fc.array(fc.oneof(part, part, fc.string({ unit: "binary", maxLength: 2 }))), (parts) => {
        try {
          const { target } = folder.locate(`${parts.join("")}.md`);
          expect(join(folder.root, target).startsWith(folder.root + sep)).toBe(true);
          expect(target).not.toMatch(/(^|\/)\.|^up\/|^alias\//);
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
        }
      }),
      { numRuns: 2000 },
    );
  });

  test("a trash or a lock that is a link to the outside is not written through", async () => {
    const outside = folderWith({ "b.md": "theirs" });
    const { folder, refusal } = await notesWith({ "a.md": "ours" });
    symlinkSync(outside, join(folder, ".trash"));
    expect(await refusal("delete_note", { name: "a.md" })).toMatch(/link stands where/);
    expect(await refusal("restore_note", { name: "b.md" })).toMatch(/link stands where/);
    symlinkSync(outside, join(folder, ".holdfast-lock"));
    expect(await refusal("append_note", { name: "a.md", text: "x" })).toMatch(/in the way/);
    expect(filesIn(outside)).toEqual({ "b.md": "theirs" });
  });
});

describe("holdfast notes", () => {
  test.each([
    ["2025-11-25", {}],
    ["2026-07-28", { versionNegotiation: { mode: { pin: "2026-07-28" } } }],
  ])("serves a client of revision %s", async (revision, client) => {
    const notes = await notesProcess(folderWith({ "a.md": "hello" }), { client });
    expect(notes.client.getNegotiatedProtocolVersion()).toBe(revision);
    await notes.call("append_note", { name: "a.md", text: "there" });
    expect(await notes.found("there")).toEqual(["a.md"]);
  });

  test("--read-only neither lists nor runs the changing tools", async () => {
    const { tools, raw, folder } = await notesProcess(folderWith({ "a.md": "x" }), { flags: ["--read-only"] });
    expect(tools.map(({ name }) => name)).toEqual(READS);
    await expect(raw("delete_note", { name: "a.md" })).rejects.toThrow(/not found/);
    expect(filesIn(folder)).toEqual({ "a.md": "x" });
  });

  test("--exclude hides notes from every tool", async () => {
    const secret = "---\naliases: [Diary]\n---\nsecret #private [[a]]\n- [ ] task\n";
    const files = { "a.md": "", "journal/j.md": secret, "x/pay.md": secret, ".trash/x/pay (deleted 2).md": secret };
    const folder = folderWith(files);
    symlinkSync("journal/j.md", join(folder, "link.md"));
    symlinkSync("journal", join(folder, "door"));
    const flags = ["--exclude", "journal/**", "--exclude", "pay.md"];
    const { call, refusal, found } = await notesProcess(folder, { flags });
    expect((await call("list_notes")).notes).toEqual(["a.md"]);
    expect(await call("count_notes")).toEqual({ count: 1 });
    expect(await found("secret")).toEqual([]);
    expect((await call("list_tags")).tags).toEqual([]);
    expect((await call("list_tasks")).tasks).toEqual([]);
    expect((await call("read_note", { name: "a.md" })).backlinks).toEqual([]);
    for (const name of ["journal/j.md", "JOURNAL/j.md", "door/j.md", "link.md", "x/pay.md", "journal/absent.md"])
      for (const [tool, args] of callsOn(name)) expect(await refusal(tool, args)).toMatch(/^No note with id/);
    expect(await refusal("read_note", { name: "Diary" })).toMatch(/^No note with id/);
    expect(await refusal("restore_note", { name: "x/pay (deleted 2).md" })).toMatch(/It holds none/);
    await refusal("add_note", { title: "new", folder: "journal" });
    await call("move_note", { name: "a.md", to: "b.md" });
    expect(filesIn(folder)).toEqual({ ...files, "a.md": undefined, "b.md": "" });
  });

  test("exits when standard input closes, though it watches and indexes", async () => {
    const folder = folderWith({ "large.md": "word ".repeat(600_000) });
    const child = spawn(process.execPath, [BINARY, "notes", folder], { stdio: ["pipe", "pipe", "inherit"] });
    const params = { name: "search_notes", arguments: { query: "word" } };
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params })}\n`);
    expect(String((await once(child.stdout, "data"))[0])).toContain("large.md");
    child.stdin.end();
    expect(await once(child, "exit")).toEqual([0, null]);
  });

  test("answers the requests that were piped to it before it exits", async () => {
    const params = { name: "search_notes", arguments: {} };
    const input = [1, 2, 3]
      .map((id) => `${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params })}\n`)
      .join("");
    const { code, stdout } = await holdfast(["notes", folderWith({ "a.md": "" })], { input });
    expect([code, jsonLines(stdout).map(({ result }) => result.structuredContent.total)]).toEqual([0, [1, 1, 1]]);
  });

  test("a missing folder gets one line and exit code 2", async () => {
    const { code, stderr } = await holdfast(["notes", join(folderWith(), "absent")]);
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringMatching(/^holdfast: .*no such folder.*\n$/) });
  });
});

describe("createNotesServer", () => {
  test("reading and searching write nothing into the folder, and a small one needs no cache", async () => {
    const home = join(folderWith(), "home");
    const { call, folder } = await notesWith({ "a.md": "- [ ] x #t" }, { home });
    for (const tool of READS.filter((name) => name !== "read_attachment"))
      await call(tool, { read_note: { name: "a.md" }, list_links: { kind: "orphans" } }[tool]);
    expect(readdirSync(folder)).toEqual(["a.md"]);
    expect(existsSync(home)).toBe(false);
  });

  test.runIf(process.platform === "linux")("closing it releases its watchers", async () => {
    const watches = () =>
      readdirSync("/proc/self/fdinfo").reduce((sum, fd) => {
        try {
          return sum + readFileSync(`/proc/self/fdinfo/${fd}`, "utf8").split("inotify wd").length - 1;
        } catch {
          return sum;
        }
      }, 0);
    const { call, client, folder } = await notesWith({ "a.md": "" });
    mkdirSync(join(folder, "sub"));
    const before = watches();
    await call("search_notes");
    await client.close();
    await expect.poll(watches).toBe(before);
  });
});
