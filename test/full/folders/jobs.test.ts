// Other people's servers, each on a mirror in the sandbox.

import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { filesIn, folderWith } from "../../support/files.js";
import { acceptAll, configWith, DOWNLOADS, PROJECT, stateOf, undo, withDownloads } from "../../support/folders.js";
import { ROOT } from "../../support/holdfast.js";
import { runScript } from "../../support/run.js";

const { PYTHON = "python3", SQLITE_SERVER = "mcp-server-sqlite" } = process.env;
const call = (tool, args) => ({ tool, args });
const draft = (turns, config, more = {}) =>
  runScript([...turns, { answer: "Done." }], { config: configWith(config), ask: "draft", maxSteps: 200, ...more });
const official = (name) => join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);
const filesystem = (folder) => ({ command: process.execPath, args: [official("filesystem"), folder], folder });
const sql = (file, script) =>
  execFileSync(PYTHON, ["-c", `import sqlite3, sys\ndb = sqlite3.connect(sys.argv[1])\n${script}\ndb.commit()`, file], {
    encoding: "utf8",
  });

test("the filesystem server refactors five files with one answer, and a dropped line is seen", async () => {
  const folder = folderWith(PROJECT);
  const before = stateOf(folder);
  const writes = Object.entries(PROJECT).map(([name, text]) =>
    call("write_file", {
      path: join(folder, name),
      content: text.replace("getUser", "loadUser").replace("// Module 2\r\n", ""),
    }),
  );
  const read = call("read_text_file", { path: join(folder, "src/m5.js") });
  const { run, calls } = await draft([writes, read], { mcpServers: { fs: filesystem(folder) } });
  expect(calls.at(-1)).toMatchObject({
    result: { content: expect.stringContaining("loadUser") },
    gate: { verdict: "allowed" },
  });
  expect(stateOf(folder)).toEqual(before);
  const { questions, files } = await acceptAll(run);
  expect(questions).toEqual(["changes"]);
  expect(files.flatMap(({ lost }) => lost)).toEqual(["// Module 2"]);
  expect(filesIn(folder)["src/m1.js"]).toContain("loadUser");
  await undo(run);
  expect(stateOf(folder)).toEqual(before);
});

test("the filesystem server sorts thirty downloads with one answer", async () => {
  const folder = withDownloads();
  const before = stateOf(folder);
  const folders = [...new Set(DOWNLOADS.map(({ kind }) => kind))].map((kind) =>
    call("create_directory", { path: join(folder, kind) }),
  );
  const moves = DOWNLOADS.map(({ name, kind }) =>
    call("move_file", { source: join(folder, name), destination: join(folder, kind, name) }),
  );
  const turns = [
    call("create_directory", { path: join(folder, "Text") }),
    ...folders,
    moves.slice(0, 20),
    ...moves.slice(20),
    call("list_directory", { path: folder }),
  ];
  const { run, calls } = await draft(turns, { mcpServers: { fs: filesystem(folder) } });
  expect(calls.at(-1).result.content).toBe("[DIR] Documents\n[DIR] Pictures\n[DIR] Text");
  const { questions, files } = await acceptAll(run);
  expect([questions, files.filter(({ kind }) => kind === "move").length]).toEqual([["changes"], 30]);
  expect(readdirSync(folder)).toEqual(["Documents", "Pictures", "Text"]);
  await undo(run);
  expect(stateOf(folder)).toEqual(before);
});

test("the memory server's additions are drafted, read back, applied and undone", async () => {
  const folder = folderWith();
  const env = { MEMORY_FILE_PATH: join(folder, "memory.jsonl") };
  const memory = { command: process.execPath, args: [official("memory")], env, folder };
  const create = (name) =>
    call("create_entities", { entities: [{ name, entityType: "plant", observations: ["Green"] }] });
  const { run, calls } = await draft([create("Fern"), create("Ivy"), call("read_graph", {})], {
    mcpServers: { memory },
  });
  expect(calls.at(-1).result.entities.map(({ name }) => name)).toEqual(["Fern", "Ivy"]);
  expect(calls.map(({ gate }) => gate.effect)).toEqual(["write", "destroy", "read"]);
  expect(filesIn(folder)).toEqual({});
  expect((await acceptAll(run)).questions).toEqual(["changes"]);
  expect(filesIn(folder)["memory.jsonl"]).toMatch(/Fern.*Ivy/s);
  await undo(run);
  expect(filesIn(folder)).toEqual({});
});

test.each(["delete", "wal"])(
  "100 rows of a database in %s mode are shown as rows, applied and undone",
  async (mode) => {
    const folder = folderWith();
    const file = join(folder, "shop.db");
    sql(
      file,
      `db.execute("pragma journal_mode=${mode}")\ndb.execute("create table items (id integer primary key, name text, price real)")\ndb.executemany("insert into items values (?, ?, ?)", [(n, f"Item {n}", n) for n in range(1, 301)])`,
    );
    const dump = () => sql(file, 'print(*db.iterdump(), db.execute("pragma journal_mode").fetchone())');
    const before = dump();
    const sqlite = { command: SQLITE_SERVER, args: ["--db-path", file], folder };
    const turns = [
      call("write_query", { query: "update items set price = price + 0.5 where id <= 60" }),
      call("write_query", { query: "update items set price = price + 0.5 where id > 260" }),
      call("read_query", { query: "select sum(price) as total from items" }),
    ];
    const { run, calls } = await draft(turns, { mcpServers: { sqlite } });
    expect(calls.at(-1).result).toContain("45200");
    expect(dump()).toBe(before);
    const { questions, files } = await acceptAll(run);
    expect(questions).toEqual(["changes"]);
    const added = files[0].hunks.flatMap((hunk) => hunk.added);
    expect([added.length, added[0]]).toEqual([100, "items: id=1, name='Item 1', price=1.5\n"]);
    expect(files[0].lost).toEqual([]);
    expect(dump()).toContain("'Item 1',1.5");
    await undo(run);
    expect(dump()).toBe(before);
  },
);

test("a database that has changed since is neither overwritten by the draft nor by an undo", async () => {
  const folder = folderWith();
  const file = join(folder, "a.db");
  sql(file, 'db.execute("create table t (v)")');
  const mcpServers = { sqlite: { command: SQLITE_SERVER, args: ["--db-path", file], folder } };
  const insert = [call("write_query", { query: "insert into t values ('model')" })];
  const first = await draft(insert, { mcpServers });
  sql(file, `db.execute("insert into t values ('mine')")`);
  expect((await acceptAll(first.run)).questions).toEqual(["conflict"]);
  const second = await draft(insert, { mcpServers });
  await acceptAll(second.run);
  sql(file, `db.execute("insert into t values ('later')")`);
  await expect(undo(second.run)).rejects.toThrow("changed since");
  expect(sql(file, 'print(*[v for v, in db.execute("select v from t")])')).toBe("mine model later\n");
});

test("a sandboxed server sees what --files has drafted, and a commit that is held behind them runs after they are applied", async () => {
  const folder = folderWith({ "a.txt": "a\n" });
  const git = (...args) => execFileSync("git", ["-C", folder, ...args], { encoding: "utf8" });
  for (const args of [
    ["init", "-q"],
    ["config", "user.name", "Test"],
    ["config", "user.email", "test@example.com"],
  ])
    git(...args);
  const mcpServers = { fs: filesystem(folder), git: { command: PYTHON, args: ["-m", "mcp_server_git"] } };
  const turns = [
    call("files__write_file", { path: "b.txt", text: "From files.\n" }),
    call("read_text_file", { path: join(folder, "b.txt") }),
    call("fs__write_file", { path: join(folder, "c.txt"), content: "From the sandbox.\n" }),
    call("files__read_file", { path: "c.txt" }),
    call("git_add", { repo_path: folder, files: ["b.txt", "c.txt"] }),
    call("git_commit", { repo_path: folder, message: "Add two files" }),
  ];
  const { run, calls } = await draft(turns, { files: folder, mcpServers }, { ask: "later" });
  expect([calls[1].result, calls[3].result]).toMatchObject([
    { content: "From files.\n" },
    { text: "From the sandbox.\n" },
  ]);
  expect((await acceptAll(run)).questions).toEqual(["changes", "call", "call"]);
  expect(git("show", "HEAD:b.txt", "HEAD:c.txt")).toBe("From files.\nFrom the sandbox.\n");
});

test("a row that is deleted is named first, as lost", async () => {
  const folder = folderWith();
  const file = join(folder, "a.db");
  sql(
    file,
    'db.executescript("create table t (id integer primary key, v); insert into t values (1, 1), (2, 2), (3, 3)")',
  );
  const turns = ["delete from t where id = 2", "update t set v = 9 where id = 3"].map((query) =>
    call("write_query", { query }),
  );
  const { run } = await draft(turns, {
    mcpServers: { sqlite: { command: SQLITE_SERVER, args: ["--db-path", file], folder } },
  });
  expect((await acceptAll(run)).files[0].lost).toEqual(["t: id=2, v=2"]);
});
