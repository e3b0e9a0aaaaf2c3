// Kills that fall while another program works for Holdfast. test/crash/folders.ts has those at its own disk calls.

import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { recoverAll } from "../../../src/changes/recovery.js";
import { userFolder } from "../../../src/system/home.js";
import { listDescendants } from "../../../src/system/process.js";
import { filesIn, folderWith, scriptOf } from "../../support/files.js";
import { acceptAll, change, configWith, folderServer, look, stateOf, undo } from "../../support/folders.js";
import { startHoldfast, withFault } from "../../support/holdfast.js";
import { runScript } from "../../support/run.js";

const PATIENTLY = { timeout: 60_000, interval: 20 };
const DONE = { answer: "Done." };
const isAlive = (pid) => existsSync(`/proc/${pid}`) && !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));

test("a kill during a sandboxed call leaves the folder untouched and no process, and the next run removes the mirror", async () => {
  const folder = folderWith({ "a.txt": "A" });
  const [before, config] = [stateOf(folder), configWith({ mcpServers: { s: folderServer(folder) } })];
  const work = change(`fs.rmSync("a.txt");
    require("child_process").spawn("sleep", ["600"], { detached: true });
    fs.writeFileSync("started", "");
    await new Promise(() => setInterval(() => {}, 1000));`);
  const args = ["run", "Go.", "--config", config, "--allow", "change", "--model", scriptOf(work, DONE)];
  const { child, ended } = startHoldfast(args);
  const mirrors = join(userFolder("state"), "mirrors");
  const listMirrors = () => (existsSync(mirrors) ? readdirSync(mirrors) : []);
  await expect
    .poll(() => listMirrors().some((name) => existsSync(join(mirrors, name, "started"))), PATIENTLY)
    .toBe(true);
  const started = listDescendants(child.pid);
  expect(started.length).toBeGreaterThan(2);
  child.kill("SIGKILL");
  await expect.poll(() => started.filter(isAlive), PATIENTLY).toEqual([]);
  await ended;
  expect([stateOf(folder), listMirrors().length]).toEqual([before, 1]);
  const { calls } = await runScript([look('return fs.readdirSync(".")'), DONE], { config });
  expect([calls[0].result, listMirrors()]).toEqual(['["a.txt"]', []]);
});

test("a kill while SQLite writes a database loses no row, and the undo can be made again", async () => {
  const folder = folderWith();
  const [file, next] = ["shop.db", "next"].map((name) => join(folder, name));
  const sql = (path, query) => {
    const script = "import sqlite3, sys\nwith sqlite3.connect(sys.argv[1]) as db: print(*db.execute(sys.argv[2]))";
    return execFileSync(process.env.PYTHON ?? "python3", ["-c", script, path, query], { encoding: "utf8" }).trim();
  };
  // More than SQLite's cache holds, so that it writes to the file before it commits.
  const rows = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000) select";
  for (const [price, path] of [file, next].entries())
    sql(path, `create table items as ${rows} ${price} as price, printf('%.3000c', 'x') as text from n`);
  const total = () => sql(file, "select count(*), sum(price) from items");
  const config = configWith({ mcpServers: { s: folderServer(folder) } });
  const { run } = await runScript([change('fs.copyFileSync("next", "shop.db")'), DONE], { config, ask: "draft" });
  await acceptAll(run);
  const { mtimeMs } = statSync(file);
  const { child, ended } = startHoldfast(["undo", run, "--yes"]);
  for (const deadline = Date.now() + PATIENTLY.timeout; statSync(file).mtimeMs === mtimeMs && Date.now() < deadline; );
  const started = listDescendants(child.pid);
  child.kill("SIGKILL");
  await ended;
  await expect.poll(() => started.filter(isAlive), PATIENTLY).toEqual([]);
  const { recovered, notices } = await recoverAll();
  expect(notices).toEqual([]);
  if (recovered[0]?.outcome === "taken back") await undo(run);
  expect([total(), sql(file, "pragma integrity_check")]).toEqual(["(2000, 0)", "('ok',)"]);
  expect(readdirSync(folder)).toEqual(["next", "shop.db"]);
});

test.runIf(existsSync("/dev/shm"))(
  "a kill while a deleted file is copied back from another disk leaves no part of it",
  async () => {
    const { HOLDFAST_HOME } = process.env;
    process.env.HOLDFAST_HOME = mkdtempSync("/dev/shm/holdfast-test-");
    onTestFinished(() => {
      rmSync(process.env.HOLDFAST_HOME, { recursive: true });
      process.env.HOLDFAST_HOME = HOLDFAST_HOME;
    });
    const files = folderWith({ "a.txt": "A" });
    const turn = { tool: "delete_file", args: { path: "a.txt" } };
    const { run } = await runScript([turn, DONE], { files, allow: ["delete_file"] });
    await startHoldfast(["undo", run, "--yes"], { env: withFault("rename 1 SIGKILL .holdfast-copy") }).ended;
    await recoverAll();
    expect(Object.keys(filesIn(files)).filter((name) => name !== "a.txt")).toEqual([]);
  },
);
