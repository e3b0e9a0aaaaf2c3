// Runs a built release through each scene, and stores what it left for releases.test.ts:
//   npx tsx test/surface/record-release.ts COMMIT PATH/dist/holdfast.cjs
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { dialog, killedAfter } from "../support/dialog.js";
import { filesIn, scriptOf, writeFiles } from "../support/files.js";
import { withFault } from "../support/holdfast.js";
import { DEAD, FIXTURES, moved, NOTES, PLACE, writeBytes } from "./releases.js";

const [release, binary] = [process.argv[2], resolve(process.argv[3])];
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "holdfast-record-")));
const [root, notes] = [join(scratch, "scene"), join(scratch, "scene/notes")];
Object.assign(process.env, { TMPDIR: scratch, HOLDFAST_HOME: join(root, "home"), TZ: "UTC" });

const holdfast = (args) => spawnSync(process.execPath, [binary, ...args], { cwd: scratch, encoding: "utf8" });
/** The first release has no drafts, and neither `edit_notes` nor `rename_in_notes`. */
const hasDrafts = holdfast(["run", "--help"]).stdout.includes("draft");

function run(task, calls, flags) {
  const model = scriptOf(...calls.filter(Boolean), { answer: "Done." });
  const { stdout, stderr } = holdfast(["run", task, "--notes", notes, "--model", model, "--json", ...flags]);
  assert(stdout && !stdout.includes('"outcome"'), stdout + stderr);
  return JSON.parse(stdout.split("\n")[0]).run;
}

const review = (id, answer, env = {}) => dialog(["review", id], answer, { binary, cwd: root, env });
const allowing = (calls) => calls.filter(Boolean).flatMap(({ tool }) => ["--allow", tool]);

function addMail() {
  copyFileSync(join(FIXTURES, "mail.cjs"), join(root, "mail.cjs"));
  const mail = { command: "node", args: ["mail.cjs"], cwd: ".." };
  writeFiles(root, { "home/holdfast.json": `${JSON.stringify({ mcpServers: { mail } })}\n` });
  assert.equal(holdfast(["trust", "--yes"]).status, 0);
}

const call = (tool, args) => ({ tool, args });
const append = (name, text) => call("append_note", { name, text });
const edit = (name, find, replace) => call("edit_note", { name, find, replace });
const READ = call("read_note", { name: "Plan.md" });
const ADD = call("add_note", { title: "Lisbon", body: "12 to 15 May." });
const MOVE = call("move_note", { name: "Garden.md", to: "Projects/Beds.md" });
const DELETE = call("delete_note", { name: "Old.md" });
const POST = call("post", { text: "Hello." });
const BULK = call("edit_notes", { folder: "Books", properties: { status: "read" } });
const LATER = ["--ask", "later"];

const SCENES = {
  draft() {
    addMail();
    const calls = [
      ADD,
      append("Lisbon.md", "Book a room."),
      append("Plan.md", "Tell the team."),
      append("Plan.md", "Order a cake."),
      append("today", "Planned."),
      edit("Log.md", "Day 60: nothing new.", "Day 60: rain."),
      MOVE,
      BULK,
      append("Windows.md", "Tea"),
      POST,
      DELETE,
    ];
    run("Draft.", calls, ["--ask", "draft", "--allow", "append_note(name=Windows.md, ...)"]);
  },
  later() {
    addMail();
    const edits = [append("Plan.md", "Tell the team."), edit("Wide.md", "Köln", "Zürich")];
    run("Hold.", [READ, ADD, ...edits, MOVE, POST, DELETE], LATER);
  },
  async claimed() {
    addMail();
    const first = (_shown, index) => (index === 0 ? "y" : "s");
    const die = async (id, env) => assert.equal((await review(id, first, env)).code, null);
    await die(run("Send.", [READ, POST, DELETE], LATER), killedAfter({ file: join(root, "sent") }));
    await die(run("Made.", [READ, append("Index.md", "And more.")], LATER), withFault('write 1 SIGKILL "review":'));
    if (!hasDrafts) return;
    const unmade = run("Unmade.", [READ, append("Plan.md", "Tell the team."), DELETE], LATER);
    await die(unmade, withFault("mkdir 1 SIGKILL .holdfast-lock"));
  },
  async history() {
    const calls = [
      ADD,
      edit("Log.md", "Day 60: nothing new.", "Day 60: rain."),
      edit("Log.md", "Day 7: nothing new.\n", ""),
      MOVE,
      DELETE,
      edit("Wide.md", "Köln", "Zürich"),
      append("Windows.md", "Tea"),
      hasDrafts && call("rename_in_notes", { kind: "attachment", from: "cover.png", to: "Art/emma.png" }),
      hasDrafts && call("rename_in_notes", { kind: "folder", from: "Books", to: "Library" }),
    ];
    run("Change.", calls, allowing(calls));
    const held = [READ, append("Plan.md", "Tell the team."), call("add_note", { title: "Rome", body: "In June." })];
    const { code, screen } = await review(run("Review.", held, ["--ask", hasDrafts ? "draft" : "later"]));
    assert.equal(code, 0, screen);
    const regret = [call("add_note", { title: "Boat", body: "Buy one." })];
    assert.equal(holdfast(["undo", run("Regret.", regret, allowing(regret)), "--yes"]).status, 0);
  },
  "killed-midway": () => killMove({ file: join(notes, "Index.md"), text: "Beds" }),
  "killed-late": () => killMove({ file: join(notes, "Year.md"), text: "Beds" }),
  async "killed-review"() {
    const id = run("Draft.", [append("Plan.md", "Tell the team."), MOVE], ["--ask", "draft"]);
    assert.equal(
      (await review(id, undefined, killedAfter({ file: join(notes, "Index.md"), text: "Beds" }))).code,
      null,
    );
  },
};

/** Through a client of its own, since a run does not pass its environment on to the notes server. */
async function killMove(point) {
  const env = { ...process.env, ...killedAfter(point) };
  const client = new Client({ name: "recorder", version: "1" });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [binary, "notes", notes], env }));
  await assert.rejects(client.callTool({ name: MOVE.tool, arguments: MOVE.args, _meta: { "holdfast/run": "move" } }));
}

/** Leaves out what names this machine: its paths, its host name's hash and its process ids. */
function anonymous(files) {
  const entries = Object.entries(moved(files, root, PLACE))
    .filter(([name]) => /^(home|notes)\/|^sent$/.test(name) && !name.startsWith("home/cache/"))
    .map(([name, text]) => [
      name.replace(/(?<=held\/.+\.)\d+$/, DEAD).replace(/(?<=lock\/)\d+-[\da-f]{8}/, `${DEAD}-00000000`),
      (name.endsWith(".open") ? text.replace(/^\d+/, DEAD) : text).replace(/(?<=script:)[^"]+\//, `${PLACE}/`),
    ]);
  assert(!JSON.stringify(entries).includes(scratch));
  return Object.fromEntries(entries);
}

try {
  for (const [name, play] of Object.entries(SCENES)) {
    if (!hasDrafts && ["draft", "killed-review"].includes(name)) continue;
    for (const folder of [root, join(FIXTURES, release, name)]) rmSync(folder, { recursive: true, force: true });
    writeBytes(notes, NOTES);
    await play();
    writeBytes(join(FIXTURES, release, name), anonymous(filesIn(root, "latin1")));
  }
} finally {
  rmSync(scratch, { recursive: true });
}
