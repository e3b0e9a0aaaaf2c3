// npm run test:crash:folders [-- STRIDE]: kills the review and the undo of a change to any folder, at each of its disk
// calls in turn. docs/durability.md has the method.
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { recoverAll } from "../../src/changes/recovery.js";
import { applyUndo, planUndo } from "../../src/changes/undo.js";
import { findSandbox } from "../../src/system/sandbox.js";
import { canReadDatabases, listRows, readDatabase } from "../../src/system/sqlite.js";
import { Dice, expectSame, newFolder } from "../support/folder-jobs.js";
import { change, configWith, folderServer, stateOf } from "../support/folders.js";
import { BINARY, withFault } from "../support/holdfast.js";
import { reviewed } from "../support/review.js";
import { runScript } from "../support/run.js";
import { REVIEWER } from "./victims.js";

const STRIDE = Number(process.argv[2] ?? 1);
const DISK_CALLS = "rename,unlink,mkdir,rmdir,write,ftruncate,copyFile,symlink,chmod,fchmod";
const OTHER_DISK = process.env.OTHER_DISK ?? "/dev/shm";

const dice = new Dice(process.env.SEED ?? "1");
const scratches = [tmpdir(), OTHER_DISK]
  .filter(fs.existsSync)
  .map((path) => fs.realpathSync(fs.mkdtempSync(join(path, "holdfast-crash-"))));
process.env.TMPDIR = scratches[0];
delete process.env.NODE_EXTRA_CA_CERTS;
const reviewer = REVIEWER.replace(".tmp.js", "-folders.tmp.js");
process.on("exit", () => {
  for (const path of [...scratches, reviewer]) fs.rmSync(path, { recursive: true, force: true });
});

const call = (tool, args) => ({ tool, args });
const sql = (file, script) =>
  spawnSync(process.env.PYTHON ?? "python3", [
    "-c",
    "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])",
    file,
    script,
  ]);

/** Each gives the options and the calls of a run on the folder. */
const JOBS = {
  files: (folder) => [
    { files: folder },
    call("delete_file", { path: "p.bin" }),
    call("move_file", { path: "d", to: "g/d" }),
    call("edit_file", { path: "g/d/a.txt", find: "middle", replace: "the centre of " }),
    call("delete_file", { path: "f" }),
    call("delete_file", { path: "a.txt" }),
    call("write_file", { path: "a.txt", text: "A fresh start.\n" }),
    call("delete_file", { path: "e" }),
  ],
  mirror: (folder) => [
    { config: configWith({ mcpServers: { s: folderServer(folder) } }) },
    change(
      'fs.writeFileSync("p.bin", Buffer.from("\\0\\xfe a longer picture", "latin1")); fs.chmodSync("a.txt", 0o755)',
    ),
    change(
      'fs.rmSync("d/p.bin"); fs.renameSync("d/s", "s"); fs.mkdirSync("g/h", { recursive: true }); fs.rmdirSync("d/f")',
    ),
    change(
      'fs.rmSync("l"); fs.symlinkSync("a.txt", "l"); fs.writeFileSync("b.txt", "B\\n"); fs.chmodSync("b.txt", 0o644)',
    ),
    change('fs.rmSync("e", { recursive: true }); fs.writeFileSync("new", "New.\\n"); fs.chmodSync("new", 0o664)'),
  ],
  database: (folder) => {
    sql(join(folder, "shop.db"), "create table items (price); insert into items values (1), (2);");
    fs.copyFileSync(join(folder, "shop.db"), join(folder, "next"));
    sql(join(folder, "next"), "update items set price = price * 10;");
    return [
      { config: configWith({ mcpServers: { s: folderServer(folder) } }) },
      change('fs.appendFileSync("a.txt", "More.\\n")'),
      change('fs.renameSync("next", "shop.db")'),
    ];
  },
};

/** With the folders' modes, and a database as its rows. A killed process may leave empty files in the lock. */
function describe(folder: string) {
  const entries = Object.entries(stateOf(folder)).filter(([name]) => !name.startsWith(".holdfast-lock/"));
  const toValue = (path, value) =>
    value === "folder" ? fs.statSync(path).mode : path.endsWith(".db") ? listRows(readDatabase(path)) : value;
  return Object.fromEntries(entries.map(([name, value]) => [name, toValue(join(folder, name), value)]));
}

/** Gives the way back to how the folders are now. */
function save(folders: readonly string[]) {
  const copy = (from, to) => {
    fs.rmSync(to, { recursive: true, force: true });
    fs.cpSync(from, to, { recursive: true, verbatimSymlinks: true });
  };
  for (const folder of folders) copy(folder, `${folder}-saved`);
  return () => folders.map((folder) => copy(`${folder}-saved`, folder));
}

let undos = 0;
const undo = (run: string) => applyUndo(planUndo(run), `undo-${++undos}`);

/** After each kill the folder must be wholly as before or wholly as after, and the work must be possible to finish. */
async function killEverywhere(name: string, { folder, args, from, to, finish, thenUndo }) {
  const restore = save([folder, process.env.HOLDFAST_HOME]);
  const row = { name, kills: 0, "taken back": 0, kept: 0, faults: 0 };
  for (let at = dice.times(1, STRIDE, () => {}).length; ; at += STRIDE) {
    restore();
    const env = { ...process.env, ...withFault(`${DISK_CALLS} ${at} SIGKILL`), TEAR: dice.pick(["0.3", "0.8"]) };
    if (spawnSync(process.execPath, args, { env }).signal !== "SIGKILL") break;
    row.kills++;
    try {
      expectSame("The recovery leaves no notice", (await recoverAll()).notices, []);
      const found = describe(folder);
      const distance = (state) => Object.keys({ ...state, ...found }).filter((one) => state[one] !== found[one]).length;
      const isKept = distance(to) < distance(from);
      row[isKept ? "kept" : "taken back"]++;
      expectSame("Nothing is half made", found, isKept ? to : from);
      await finish();
      expectSame("The work can be finished", describe(folder), to);
      if (!thenUndo) continue;
      await thenUndo();
      expectSame("It can then be undone", describe(folder), from);
    } catch ({ message }) {
      row.faults++;
      console.log(`${name}, killed at ${at}: ${message}`);
    }
  }
  restore();
  await finish();
  return row;
}

const entryPoints = [REVIEWER.replace(".tmp.js", ".ts")];
await build({ entryPoints, outfile: reviewer, bundle: true, platform: "node", format: "esm", packages: "external" });

const rows = [];
const hasSandbox = findSandbox().kind === "ready";
const can = { files: true, mirror: hasSandbox, database: hasSandbox && canReadDatabases() };
for (const [job, prepare] of Object.entries(JOBS)) {
  if (!can[job]) console.log(`The job "${job}" is left out: it needs bubblewrap, and a database needs Python too.`);
  for (const [index, scratch] of can[job] ? scratches.slice(0, job === "database" ? 1 : 2).entries() : []) {
    process.env.HOLDFAST_HOME = fs.mkdtempSync(join(scratch, "home-"));
    const [folder, name] = [newFolder(), index > 0 ? `${job}, two disks` : job];
    const [options, ...calls] = prepare(folder);
    const before = describe(folder);
    const { run } = await runScript([...calls, { answer: "Done." }], { ...options, ask: "draft" });
    const restore = save([folder, process.env.HOLDFAST_HOME]);
    await reviewed(run);
    const after = describe(folder);
    restore();
    const review = { args: [reviewer, run], finish: () => reviewed(run), thenUndo: () => undo(run) };
    rows.push(await killEverywhere(`review: ${name}`, { folder, from: before, to: after, ...review }));
    const undoing = { args: [BINARY, "undo", run, "--yes"], finish: () => undo(run), thenUndo: undefined };
    rows.push(await killEverywhere(`undo: ${name}`, { folder, from: after, to: before, ...undoing }));
  }
}
console.table(rows);
process.exitCode = Number(rows.some(({ faults }) => faults > 0));
