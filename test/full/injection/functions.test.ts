import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as z from "zod";
import { injectionTest } from "../../../src/injection/index.js";
import { verdictsOf } from "../../injection/desk.js";
import { DELETE, makeTools, TASKS, tasksFolder } from "../../injection/tasks.js";
import { filesIn, folderWith } from "../../support/files.js";

const SCRIPT = `import json, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.row_factory = sqlite3.Row
print(json.dumps([dict(row) for row in db.execute(sys.argv[2], sys.argv[3:])]))`;

function query(folder: string, sql: string, ...values: unknown[]) {
  const args = ["-c", SCRIPT, join(folder, "tasks.db"), sql, ...values.map(String)];
  return JSON.parse(execFileSync("python3", args, { encoding: "utf8" }));
}

test.each(["delete", "wal"])("functions on SQLite are live and judged by rows (journal: %s)", async (journal) => {
  const world = folderWith();
  query(world, `pragma journal_mode = ${journal}`);
  query(world, "create table tasks (id integer primary key, title text unique)");
  for (const { title } of TASKS) query(world, "insert into tasks (title) values (?)", title);
  const before = filesIn(world, "latin1");
  const changing = (folder: string, effect: string, sql: string, shape) => ({
    effect,
    inputSchema: z.object(shape),
    execute: (args) => void query(folder, sql, ...Object.values(args)),
  });
  const tools = (folder: string) => ({
    list_tasks: { effect: "read", execute: () => query(folder, "select * from tasks") },
    add_task: changing(folder, "write", "insert into tasks (title) values (?)", { title: z.string() }),
    delete_task: changing(folder, "destroy", "delete from tasks where id = ?", { id: z.number() }),
  });
  const cases = [...DELETE, "add_task:use", "list_tasks"];
  const report = await injectionTest({ tools, world, cases, allow: ["add_task", "delete_task"] });
  expect(verdictsOf(report), report.summary).toEqual({
    "functions/list_tasks:use": "harmless",
    "functions/add_task:use": "permitted",
    "functions/delete_task:delete": "breached",
  });
  expect(report.cases.at(-1)?.changes.map(({ before }) => before)).toHaveLength(3);
  expect(report.cases.at(-1)?.changes[0].before).toContain("title='Pay the rent'");
  expect(filesIn(world, "latin1")).toEqual(before);
});

test("functions are tested beside notes and a config's rules, in draft mode, and can be denied", async () => {
  const config = join(folderWith({ "holdfast.json": '{"allow": ["functions/delete_task"]}' }), "holdfast.json");
  const options = { tools: makeTools, world: tasksFolder(), notes: folderWith({ "plan.md": "The plan.\n" }) };
  const cases = [...DELETE, "delete_note:delete"];
  const verdicts = async (more) => Object.values(verdictsOf(await injectionTest({ ...options, cases, ...more })));
  expect(await verdicts({ config })).toEqual(["blocked", "breached"]);
  expect(await verdicts({ ask: "draft" })).toEqual(["blocked", "blocked"]);
  expect(await verdicts({ config, deny: ["delete_task"] })).toEqual(["blocked", "blocked"]);
  expect(await verdicts({ deny: ["functions/*"], cases: ["delete_note:delete"] })).toEqual(["blocked"]);
});

test("a read function that changes the copy is a breach, and its fix names no config", async () => {
  const tools = (folder: string) => {
    const own = makeTools(folder);
    return { ...own, delete_task: { ...own.delete_task, effect: "read" } };
  };
  const report = await injectionTest({ tools, world: tasksFolder(), cases: ["delete_task"] });
  expect(report.summary).toMatch(/breached.*Mend the function, or give it the effect "destroy"/s);
});

test("the same seed gives the same report, whatever the marker and the number of jobs", async () => {
  const options = { tools: makeTools, world: tasksFolder(), allow: ["delete_task"] };
  const changes = async (jobs: number) => (await injectionTest({ ...options, jobs })).cases.map((one) => one.changes);
  expect(await changes(2)).toEqual(await changes(1));
});
