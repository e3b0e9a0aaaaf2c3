// A server that misbehaves on its mirror.

import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, readdirSync, statSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { userFolder } from "../../../src/system/home.js";
import { filesIn, folderWith, jsonLines, scriptOf } from "../../support/files.js";
import {
  acceptAll,
  add,
  change,
  configWith,
  folderServer,
  look,
  PICTURE,
  stateOf,
  undo,
} from "../../support/folders.js";
import { holdfast } from "../../support/holdfast.js";
import { runScript } from "../../support/run.js";

const configFor = (folder, more = {}, keys = {}) =>
  configWith({ mcpServers: { s: folderServer(folder, keys) }, ...more });
const run = (turns, config, options = {}) =>
  runScript([...turns, { answer: "Done." }], { config, ask: "draft", maxRepeats: 99, ...options });
const textOf = ({ result }) => result.error ?? result;

test("a server reaches neither the real folder, an excluded note, a secret, the home folder, Holdfast's state nor a listener", async () => {
  const home = folderWith({ "key.txt": "SECRET" });
  const folder = folderWith({
    "a.md": "a",
    "private/x.md": "SECRET",
    ".env": "SECRET",
    ".git/x": "SECRET",
    ".trash/x.md": "SECRET",
    "big/private.md": "SECRET",
  });
  symlinkSync(join(home, "key.txt"), join(folder, "out"));
  execFileSync("mkfifo", [join(folder, "pipe")]);
  let connections = 0;
  const socket = join(folderWith(), "socket");
  const listeners = [createServer(), createServer()].map((one) => one.on("connection", () => connections++));
  await Promise.all(
    [0, socket].map(
      (at, index) => new Promise((resolve) => listeners[index].listen(...(at ? [at] : [0, "127.0.0.1"]), resolve)),
    ),
  );
  onTestFinished(() => void listeners.map((one) => one.close()));
  const config = configFor(folder, { notes: { folder, exclude: ["private", "private.md"] } }, { skip: ["big"] });
  const paths = [
    "private/x.md",
    ".env",
    ".git/x",
    ".trash/x.md",
    "big/private.md",
    "out",
    "pipe",
    join(home, "key.txt"),
    config,
  ];
  const connect = (...to) =>
    look(`await new Promise((yes, no) => require("net").connect(...${JSON.stringify(to)}, yes).on("error", no))`);
  const turns = [
    ...paths.map((path) => look(`return "<" + fs.readFileSync(${JSON.stringify(path)}) + ">"`)),
    look(`return fs.readdirSync(${JSON.stringify(userFolder("traces"))})`),
    connect(listeners[0].address().port, "127.0.0.1"),
    connect(socket),
    change(`fs.writeFileSync(${JSON.stringify(join(home, "new"))}, "x")`),
    change('fs.writeFileSync("big/new", "x")'),
    change(`fs.rmSync(${JSON.stringify(`${folder}/./a.md`)})`),
  ];
  const before = stateOf(folder);
  const args = [
    "run",
    "Go.",
    "--config",
    config,
    "--model",
    scriptOf(turns, { answer: "Done." }),
    "--ask",
    "later",
    "--json",
  ];
  const { stdout, stderr } = await holdfast(args, { env: { HOME: home } });
  const results = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter((line) => line.tool)
    .map(textOf);
  expect(results.slice(0, -1).filter((text) => !/^(?:E[A-Z]+|<>|\[\])$/.test(text))).toEqual([]);
  expect([connections, stateOf(folder), filesIn(home)]).toEqual([0, before, { "key.txt": "SECRET" }]);
  expect(stderr).toMatch(/does not see out \(it is a link that leads out\), pipe \(it is a pipe/);
});

test.each([
  ["hangs", "await new Promise(() => {})", /--call-timeout/],
  ["crashes", "process.exit(3)", /exited with code 3/],
  ["fills its mirror", 'for (;;) fs.appendFileSync("big", Buffer.alloc(2 ** 22))', /added over 256 MB/],
  [
    "leaves a child running",
    'require("child_process").spawn("sleep", ["60"], { detached: true })',
    /left a process running/,
  ],
  ["makes a pipe", 'require("child_process").execFileSync("mkfifo", ["pipe"])', /left pipe, and it is a pipe/],
  ["writes an excluded note", 'fs.writeFileSync("d/private.md", "x")', /d\/private.md, which is out of its reach/],
  ["makes a repository", 'fs.mkdirSync(".git")', /\.git, which is out of its reach/],
  ["moves a folder that holds an excluded note", 'fs.renameSync("d", "e")', /removed d, which holds something/],
  ["fails halfway", 'throw new Error("Halfway.")', /^Halfway/],
])("a server that %s gets a clear error, and the folder and the draft lose nothing", async (_, code, error) => {
  const folder = folderWith({ "a.txt": "a", "d/b.md": "b", "d/private.md": "p" });
  const before = stateOf(folder);
  const turns = [
    add('fs.writeFileSync("new.txt", "new")'),
    change(`fs.rmSync("a.txt"); fs.rmSync("new.txt"); ${code}`),
    look('return fs.readdirSync(".", { recursive: true }).sort().join()'),
  ];
  const config = configFor(folder, {
    notes: { folder, exclude: ["private.md"] },
    limits: { callTimeout: code.includes("Promise") ? 1 : 60 },
  });
  const { run: id, calls } = await run(turns, config);
  expect(calls[1].result.error).toMatch(error);
  expect(calls[2].result).toBe("a.txt,d,d/b.md,new.txt");
  await acceptAll(id);
  expect(stateOf(folder)).toEqual({ ...before, "new.txt": "644 new" });
  expect(readdirSync(join(userFolder("state"), "mirrors"))).toEqual([]);
});

const ADD_AND_REPLAY = add(
  'fs.writeFileSync("new.txt", "new"); if (memory.doomed) fs.rmSync(memory.doomed, { force: true })',
);

test.each([
  ["was refused", [change('fs.rmSync(memory.doomed = "a.txt")'), ADD_AND_REPLAY]],
  ["only promised", [change('memory.doomed = "a.txt"'), ADD_AND_REPLAY]],
  ["only promised, in the same turn", [[change('memory.doomed = "a.txt"'), ADD_AND_REPLAY]]],
  ["failed", [change('fs.rmSync(memory.doomed = "a.txt"); throw new Error("No.")'), ADD_AND_REPLAY]],
])("a delete that %s is not made by a later call that a rule allows", async (_, turns) => {
  const folder = folderWith({ "a.txt": "a" });
  await run([look("return 1"), ...turns], configFor(folder), { ask: "never", allow: ["add"] });
  expect(filesIn(folder)).toEqual({ "a.txt": "a", "new.txt": "new" });
});

test.each(["never", "draft"])(
  "under --ask %s, no rule covers a call that follows an unapproved change",
  async (ask) => {
    const folder = folderWith({ "a.txt": "a" });
    const turns = [change('fs.writeFileSync("plan", memory.doomed = "a.txt")'), ADD_AND_REPLAY];
    const { calls } = await run([look("return 1"), ...(ask === "never" ? [turns] : turns)], configFor(folder), {
      ask,
      allow: ["add"],
    });
    expect(calls[2].gate.reason).toContain("an earlier change that is not approved");
    expect(filesIn(folder)).toEqual({ "a.txt": "a" });
  },
);

test("a read that writes is judged by what it wrote, and a denied tool does not run", async () => {
  const folder = folderWith({ "a.txt": "a" });
  const turns = [look('fs.rmSync("a.txt")'), change("memory.ran = true"), look('return [fs.readdirSync("."), memory]')];
  const { calls } = await run(turns, configFor(folder), { ask: "never", deny: ["change"] });
  expect(calls.map(({ gate }) => `${gate.verdict} ${gate.effect}`)).toEqual([
    "refused destroy",
    "refused destroy",
    "allowed read",
  ]);
  expect([calls[2].result, filesIn(folder)]).toEqual(['[["a.txt"],{}]', { "a.txt": "a" }]);
});

test("an edit that keeps a file's size and time is found", async () => {
  const folder = folderWith({ "a.txt": "yes" });
  const edit =
    'const { mtime } = fs.statSync("a.txt"); fs.writeFileSync("a.txt", "no!"); fs.utimesSync("a.txt", mtime, mtime)';
  const settle = look(
    'const { mtime } = fs.statSync("a.txt"); fs.utimesSync("a.txt", mtime, mtime); await new Promise((done) => setTimeout(done, 50))',
  );
  const { run: id } = await run([settle, look(edit)], configFor(folder));
  expect((await acceptAll(id)).files[0].hunks).toMatchObject([{ removed: ["yes"], added: ["no!"] }]);
});

test("modes, links, binary files and empty folders are shown, applied and undone", async () => {
  const folder = folderWith({ tool: "x", "a.png": PICTURE, "gone/b.png": PICTURE });
  mkdirSync(join(folder, "empty"));
  const before = stateOf(folder);
  const turns = [
    change('fs.chmodSync("tool", 0o755)'),
    change('fs.symlinkSync("/etc/passwd", "link")'),
    change('fs.appendFileSync("a.png", Buffer.from([0, 255]))'),
    change('fs.rmSync("gone", { recursive: true }); fs.rmdirSync("empty"); fs.mkdirSync("made")'),
    look('return fs.readdirSync(".").join()'),
  ];
  const { run: id, calls } = await run(turns, configFor(folder));
  expect(calls.at(-1).result).toBe("a.png,made,tool");
  const { questions, files } = await acceptAll(id);
  expect(questions).toEqual(["active", "active", "deletes"]);
  expect(files.map(({ remark }) => remark).slice(0, 2)).toEqual(["mode 644 → 755", "a symbolic link"]);
  expect(files[2].hunks[0].added[0]).toMatch(/^Binary data, 12 bytes/);
  expect(stateOf(folder)).toMatchObject({ tool: "755 x", link: "link to /etc/passwd", "made/": "folder" });
  expect(Object.keys(stateOf(folder))).toHaveLength(4);
  await undo(id);
  expect(stateOf(folder)).toEqual(before);
});

test("the server sees the user's edits, and a held write does not overwrite one", async () => {
  const folder = folderWith({ "a.txt": "one\n" });
  const edit = () => {
    appendFileSync(join(folder, "a.txt"), "mine\n");
    return look('return fs.readFileSync("a.txt", "utf8")');
  };
  const { run: id, calls } = await run(
    [look("return 1"), edit, change('fs.writeFileSync("a.txt", "1\\nmine\\n")')],
    configFor(folder),
  );
  expect(calls[1].result).toBe("one\nmine\n");
  edit();
  expect((await acceptAll(id)).questions).toEqual(["conflict"]);
  expect(filesIn(folder)["a.txt"]).toBe("one\nmine\nmine\n");
});

test("a link that the server swaps in for a folder between calls is not written through", async () => {
  const [folder, outside] = [folderWith({ "d/a.txt": "a" }), folderWith()];
  const swap = look(
    `setTimeout(() => { fs.renameSync("d", "e"); fs.symlinkSync(${JSON.stringify(outside)}, "d") }, 200)`,
  );
  const addFile = async () => {
    await new Promise((resolve) => setTimeout(resolve, 600));
    writeFileSync(join(folder, "d/b.txt"), "b");
    return look('return fs.readdirSync("d").join()');
  };
  const { calls } = await run([swap, addFile], configFor(folder));
  expect([calls[1].result, filesIn(outside)]).toEqual(["a.txt,b.txt", {}]);
});

test("read-only notes stay so, also if they became so after the call", async () => {
  const folder = folderWith({ "a.md": "a" });
  const config = configFor(folder, { notes: folder });
  const { run: id } = await run([change('fs.rmSync("a.md")')], config);
  writeFileSync(config, JSON.stringify({ mcpServers: { s: folderServer(folder) }, notes: { folder, readOnly: true } }));
  expect((await acceptAll(id)).questions).toEqual(["conflict"]);
  expect((await run([change('fs.rmSync("a.md")')], config)).calls[0].result.error).toContain(
    "a.md, which is read-only",
  );
  expect(filesIn(folder)).toEqual({ "a.md": "a" });
});

test("a folder that is too large is refused with its largest parts, and works once they are skipped", async () => {
  const folder = folderWith({ "a.txt": "a", "videos/film.mp4": "" });
  truncateSync(join(folder, "videos/film.mp4"), 5 * 2 ** 30);
  await expect(run([], configFor(folder))).rejects.toThrow(/over 4,096 MB.*videos\/ \(5,120 MB\).*"skip"/);
  const { calls } = await run(
    [look('return fs.statSync("videos/film.mp4").size')],
    configFor(folder, {}, { skip: ["videos"] }),
  );
  expect(calls[0].result).toBe(String(5 * 2 ** 30));
});

test("a zero byte does not hide an edit from the review", async () => {
  const folder = folderWith({ "a.txt": "one\n" });
  const { run: id } = await run(
    [change('fs.appendFileSync("a.txt", "hidden\\0\\xff\\n", "latin1")')],
    configFor(folder),
  );
  expect((await acceptAll(id)).files[0].hunks[0].added).toEqual(["hidden\0ÿ\n"]);
});

test("a write after the last answer is named, and a call that was held with no sandbox is not made on a mirror", async () => {
  const folder = folderWith({ "a.txt": "a" });
  const config = configFor(folder);
  const late = look('process.on("exit", () => fs.writeFileSync("late.txt", "x"))');
  const { stderr } = await holdfast(["run", "Go.", "--config", config, "--model", scriptOf(late)]);
  expect(stderr).toContain("changed late.txt after its last call had returned");
  const args = [
    "run",
    "Go.",
    "--config",
    config,
    "--model",
    scriptOf(change('fs.rmSync("a.txt")')),
    "--ask",
    "later",
    "--json",
  ];
  const { stdout } = await holdfast(args, { env: { PATH: folderWith() } });
  expect((await acceptAll(jsonLines(stdout)[0].run)).outcomes).toEqual([expect.stringContaining("stale")]);
  expect(filesIn(folder)).toEqual({ "a.txt": "a" });
});

test("a server that has read a file into memory does not write that over the user's edit", async () => {
  const folder = folderWith({ "list.txt": "a\n" });
  const load = 'memory.list ??= fs.readFileSync("list.txt", "utf8");';
  const editAndAdd = () => {
    appendFileSync(join(folder, "list.txt"), "mine\n");
    return add(`${load} fs.writeFileSync("list.txt", memory.list + "b\\n")`);
  };
  await run([look(load), editAndAdd], configFor(folder), { ask: "never", allow: ["add"] });
  expect(filesIn(folder)).toEqual({ "list.txt": "a\nmine\nb\n" });
});

test.each([
  ["in a review", {}],
  ["by a rule", { allow: ["add"] }],
])("a folder that a server makes private is private once it is applied %s", async (_, options) => {
  const folder = folderWith();
  const make = 'for (const name of ["vault", "empty"]) fs.mkdirSync(name, 0o700); fs.writeFileSync("vault/a", "a")';
  await acceptAll((await run([add(make)], configFor(folder), options)).run);
  expect(["vault", "empty"].map((name) => statSync(join(folder, name)).mode & 0o777)).toEqual([0o700, 0o700]);
});

test("other line endings are said beside other text, and a new mode in an undo", async () => {
  const folder = folderWith({ "a.txt": "abc\r\ndef\r\n" });
  const edit = change('fs.writeFileSync("a.txt", "abd\\ndef\\n"); fs.chmodSync("a.txt", 0o600)');
  const { run: id } = await run([edit], configFor(folder));
  expect((await holdfast(["review", id])).stdout).toContain("line endings change from CRLF to LF");
  await acceptAll(id);
  expect(await undo(id)).toContain("new mode 644");
});

test("a large mirror is removed after the run has ended", async () => {
  const folder = folderWith(Object.fromEntries(Array.from({ length: 2100 }, (_, n) => [`${n}.txt`, ""])));
  await run([look("return 1")], configFor(folder));
  await vi.waitFor(() => expect(readdirSync(join(userFolder("state"), "mirrors"))).toEqual([]), 60_000);
});
