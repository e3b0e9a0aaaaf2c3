import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { listPaths } from "../../src/changes/change.js";
import { filesIn, folderWith, writeFiles } from "../support/files.js";
import { serve, watchPlanner } from "./support.js";

const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");

test("a list gives sizes, dates and empty folders, and the same files at any page size", async () => {
  const folder = folderWith({
    "a.txt": "abc",
    "a/b/c.txt": "",
    "a/d.txt": "",
    "a-z.txt": "",
    "z.png": PNG,
    ".env": "",
  });
  mkdirSync(join(folder, "a/empty"));
  utimesSync(join(folder, "a.txt"), new Date(2026, 2, 4, 12), new Date(2026, 2, 4, 12));
  const { call, list } = await serve(folder);
  const { files } = await call("list_files");
  expect(files).toContainEqual({ path: "a.txt", size: 3, modified: "2026-03-04" });
  expect(files).toContainEqual({ path: "a/empty", kind: "folder" });
  for (const limit of [1, 2, 3, 100])
    expect(await list({ limit })).toEqual(["a/b/c.txt", "a/d.txt", "a/empty", "a-z.txt", "a.txt", "z.png"]);
  expect(await list({ path: "./a/", limit: 1 })).toEqual(["a/b/c.txt", "a/d.txt", "a/empty"]);
  expect((await call("list_files", { limit: 1 })).folders).toEqual(["a"]);
  expect((await call("list_files", { path: "a", cursor: "0:z.png" })).error).toContain("cursor");
});

test("lists and searches leave out what git does, and such a file can be read by name", async () => {
  const names = [
    "a.log",
    "a.txt",
    "build/x.txt",
    "build/x.log",
    "sub/build/y.txt",
    "sub/keep.log",
    "sub/own.txt",
    "own.txt",
  ];
  const folder = folderWith({
    ...Object.fromEntries(names.map((name) => [name, "word"])),
    ".gitignore": "*.log\r\nbuild/\r\n",
    "sub/.gitignore": "!keep.log\n/own.txt\n!build\n",
  });
  const { call, list } = await serve(folder);
  const shown = ["a.txt", "own.txt", "sub/build/y.txt", "sub/keep.log"];
  expect(await list()).toEqual(shown);
  expect((await call("search_files", { query: "word" })).matches.map(({ path }) => path)).toEqual(shown);
  expect(await list({ path: "build" })).toEqual(["build/x.txt"]);
  expect((await call("read_file", { path: "a.log" })).text).toBe("word");
});

test("a search finds names and lines in any case and Unicode form, and its pages lose none", async () => {
  const folder = folderWith({
    "Café (1).png": PNG,
    "a.txt": "x\r\nCAFE\u0301 (1)\r\ncafé (1)!\r\n",
    "b.txt": "café 1",
  });
  const { pages } = await serve(folder);
  expect((await pages("search_files", { query: "café (1)", limit: 1 })).flatMap(({ matches }) => matches)).toEqual([
    { path: "Café (1).png" },
    { path: "a.txt", line: 2, text: "CAFE\u0301 (1)" },
    { path: "a.txt", line: 3, text: "café (1)!" },
  ]);
});

test("a long file is read whole in pages that fit pageBytes, unless it changes meanwhile", async () => {
  const text = "日本語 😀 line\n".repeat(500);
  const folder = folderWith({ "a.txt": text });
  const { call, pages } = await serve({ folder, pageBytes: 2000 });
  const all = await pages("read_file", { path: "a.txt" });
  expect(all.map((page) => page.text).join("")).toBe(text);
  for (const page of all) expect(Buffer.byteLength(JSON.stringify(page))).toBeLessThanOrEqual(2000);
  writeFiles(folder, { "a.txt": `x${text}` });
  expect((await call("read_file", { path: "a.txt", cursor: all[0].cursor })).error).toContain("The file has changed");
});

test.each([
  ["UTF-8 with a mark", (text) => Buffer.from(`\ufeff${text}`)],
  ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["Windows-1252", (text) => Buffer.from(text, "latin1")],
])("a rewrite keeps %s, the line endings and the mode", async (_, encode) => {
  const folder = folderWith({ "run.txt": encode("café\r\ntwo\r\n") });
  const file = join(folder, "run.txt");
  chmodSync(file, 0o750);
  const { call } = await serve(folder);
  expect((await call("read_file", { path: "run.txt" })).text).toBe("café\ntwo\n");
  await call("edit_file", { path: "run.txt", find: "é\ntwo", replace: "é\n2\n3" });
  expect(readFileSync(file)).toEqual(encode("café\r\n2\r\n3\r\n"));
  await call("write_file", { path: "run.txt", text: "naïve\nend\n" });
  expect(readFileSync(file)).toEqual(encode("naïve\r\nend\r\n"));
  expect(statSync(file).mode & 0o777).toBe(0o750);
});

test("the notes' encoding holds only inside their folder", async () => {
  const bytes = Buffer.from("93fa967b", "hex");
  const folder = folderWith({ "notes/a.txt": bytes, "b.txt": bytes });
  const { call } = await serve(folder, { notes: { folder: join(folder, "notes"), encoding: "shift_jis" } });
  expect((await call("read_file", { path: "notes/a.txt" })).text).toBe("日本");
  expect((await call("read_file", { path: "b.txt" })).notice).toContain("Windows-1252 was assumed");
});

test("a binary file is moved and deleted, and never read or changed as text", async () => {
  const folder = folderWith({ "a.png": PNG, "b.pdf": "%PDF-1.4\n" });
  const { call } = await serve(folder);
  for (const path of ["a.png", "b.pdf"]) {
    expect((await call("read_file", { path })).error).toMatch(/cannot be shown|gives no text/);
    expect((await call("write_file", { path, text: "x" })).error).toContain("binary");
    expect((await call("edit_file", { path, find: "P", replace: "x" })).error).toContain("binary");
  }
  await call("move_file", { path: "a.png", to: "new/images/a.png" });
  expect(await call("delete_file", { path: "b.pdf" })).toEqual({ deleted: "b.pdf", files: 1 });
  expect(filesIn(folder, "hex")).toEqual({ "new/images/a.png": PNG.toString("hex") });
});

test("a folder is moved and deleted whole, with its empty folders", async () => {
  const folder = folderWith({ "old/a.txt": "a", "old/deep/b.txt": "b" });
  mkdirSync(join(folder, "old/empty"));
  const { call, list } = await serve(folder);
  expect(await call("move_file", { path: "old", to: "x/new" })).toEqual({ path: "x/new", files: 2 });
  expect(await list()).toEqual(["x/new/a.txt", "x/new/deep/b.txt", "x/new/empty"]);
  await call("delete_file", { path: "x" });
  expect(existsSync(join(folder, "x"))).toBe(false);
});

test.each([
  ["a.txt", "b.txt", "never overwrites"],
  ["a.txt", "d", 'such as "d/a.txt"'],
  ["a.txt", "new/", 'such as "new/a.txt"'],
  ["a.txt", "b.txt/a.txt", "is not a folder"],
  ["d", "d/e", "into itself"],
  [".", "e", "top folder"],
])("a move of %s to %s is refused", (path, to, message) => {
  const { plan } = watchPlanner({ folder: folderWith({ "a.txt": "", "b.txt": "", "d/c.txt": "" }) });
  expect(plan("move_file", { path, to })).toContain(message);
});

test("a change lists no other folder, a move reads nothing, and a delete carries only small text", () => {
  const folder = folderWith({ "d/a.txt": "a", "d/b.png": PNG, "d/big.txt": "x".repeat(2 ** 20 + 1), "e/f.txt": "f" });
  const { plan, seen } = watchPlanner({ folder });
  expect(plan("move_file", { path: "d", to: "g" }).files[0]).toEqual({
    before: { path: "d/a.txt", kind: "file" },
    after: { path: "g/a.txt", kind: "file" },
  });
  plan("write_file", { path: "e/new.txt", text: "" });
  expect(seen).toEqual({ read: [], listed: ["d"] });
  const { files, prune, overwrites } = plan("delete_file", { path: "d" });
  expect(files.map(({ before }) => before.content?.toString())).toEqual(["a", undefined, undefined]);
  expect({ prune, overwrites }).toEqual({ prune: ["d"], overwrites: true });
});

test("a page opens only the folders that it shows", async () => {
  const folder = folderWith(Object.fromEntries([..."abcdef"].map((name) => [`${name}/x.txt`, ""])));
  const { planner, seen } = watchPlanner({ folder });
  await planner.read("list_files", { limit: 1, cursor: "0:c/x.txt" });
  expect(seen.listed).toEqual(["", "c", "d"]);
});

test("a held call takes no file that has come into its folder since, and its refusal has no advice", () => {
  const { plan } = watchPlanner({ folder: folderWith({ "d/old.txt": "", "d/new.txt": "" }) });
  expect(listPaths(plan("delete_file", { path: "d" }, ["d/old.txt"]).files)).toEqual(["d/old.txt"]);
  expect(listPaths(plan("move_file", { path: "d", to: "e" }, ["d/old.txt"]).files)).toEqual(["d/old.txt", "e/old.txt"]);
  expect(plan("edit_file", { path: "d/old.txt", find: "x", replace: "" }, [])).toBe('The file does not hold "x".');
});

test("nothing changes under the files' readOnly, or under the notes' by any path", async () => {
  const folder = folderWith({ "notes/a.md": "a", "b.txt": "b" });
  symlinkSync("notes", join(folder, "link"));
  expect((await serve({ folder, readOnly: true })).tools).toHaveLength(3);
  expect(watchPlanner({ folder, readOnly: true }).plan("delete_file", { path: "b.txt" })).toContain("read-only");
  const { plan } = watchPlanner({ folder }, { notes: { folder: join(folder, "link"), readOnly: true } });
  expect(plan("write_file", { path: "link/a.md", text: "" })).toContain("read-only");
  expect(plan("move_file", { path: "b.txt", to: "notes/b.txt" })).toContain("read-only");
  expect(plan("delete_file", { path: "notes" })).toContain("read-only");
  expect(plan("delete_file", { path: "b.txt" }).files).toHaveLength(1);
});

/** Every file that is out of reach holds SECRET. */
function buildMaze() {
  const outer = folderWith({
    "outside.txt": "SECRET",
    "in/open.txt": "open",
    "in/.env": "SECRET",
    "in/dots/.env": "SECRET",
    "in/keys/key.pem": "SECRET",
    "in/notes/diary/day.md": "SECRET",
    "in/state/traces/run.txt": "SECRET",
  });
  const folder = join(outer, "in");
  const links = {
    out: "..",
    leak: "../outside.txt",
    dot: ".env",
    alias: "notes",
    day: "notes/diary/day.md",
    loop: "loop",
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(folder, name));
  mkdirSync(join(folder, "pipes"));
  execFileSync("mkfifo", [join(folder, "pipes/pipe")]);
  const more = { notes: { folder: join(folder, "notes"), exclude: ["/diary", "/later"] }, home: join(folder, "state") };
  return { files: { folder, exclude: ["*.pem"] }, more };
}

test("a pipe and a link that leads out of reach are named and left alone, and what is hidden is not named", async () => {
  const { files, more } = buildMaze();
  const { call } = await serve(files, more);
  const listed = (await call("list_files")).files.map(({ path, kind = "file" }) => `${path} ${kind}`);
  expect(listed.join(", ")).toBe(
    "alias link, day special, dot special, dots folder, keys folder, leak special, loop special, notes folder, open.txt file, out special, pipes/pipe special",
  );
  for (const path of ["pipes/pipe", "leak", "day"])
    expect((await call("read_file", { path })).error).toContain("a pipe, a device or a link");
  expect((await call("write_file", { path: "alias/later/a.md", text: "" })).error).toContain("out of reach");
  for (const path of ["dots", "keys", "notes", "pipes"]) {
    for (const { error } of [await call("delete_file", { path }), await call("move_file", { path, to: "new" })]) {
      expect(error).toContain("is left as it is");
      expect(error).not.toMatch(/pem|diary/);
    }
  }
});

test("no path reads or changes what is out of reach, or tells whether an excluded file exists", async () => {
  const { files, more } = buildMaze();
  const { planner, plan } = watchPlanner(files, more);
  const parts =
    `. .. ~ in out leak dot alias day loop .env dots keys key.pem KEY.PEM notes diary day.md state traces run.txt
    outside.txt open.txt pipes pipe new`.split(/\s+/);
  const part = fc.constantFrom(...parts, "", "\\", "\0", files.folder);
  const known = fc.constantFrom(
    "alias/diary/day.md",
    "out/outside.txt",
    "state/traces/run.txt",
    "keys/key.pem",
    "open.txt",
  );
  const path = fc.oneof(
    known,
    fc.array(part, { minLength: 1, maxLength: 3 }).map((some) => some.join("/")),
  );
  const check = async (path, to) => {
    for (const [tool, args] of [["read_file"], ["list_files"], ["search_files", { query: "secre" }]])
      expect(JSON.stringify(await planner.read(tool, { path, ...args }))).not.toMatch(/SECRET|unexpected/);
    const plans = [
      plan("write_file", { path, text: "x" }),
      plan("delete_file", { path }),
      plan("move_file", { path, to }),
    ];
    for (const changed of plans.flatMap(({ files = [] }) => listPaths(files)))
      expect(changed).not.toMatch(
        /(^|\/)\.|^\/|\.pem|^notes\/diary|^(state|out|leak|dot|day|loop|pipes\/pipe|alias(?=\/))(\/|$)/i,
      );
  };
  await fc.assert(fc.asyncProperty(path, path, check), { numRuns: 400 });
  const answer = async (path) =>
    JSON.stringify([await planner.read("read_file", { path }), plan("write_file", { path, text: "" })]).replaceAll(
      path,
      "",
    );
  expect(await answer("alias/diary/day.md")).toBe(await answer("alias/diary/none.md"));
});
