import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../drafts/jobs.js";
import { proxyOn, textOf } from "../proxy/host.js";
import { asDeletedByUs, filesIn, folderWith, jsonLines, scriptOf } from "../support/files.js";
import { holdfast, ROOT } from "../support/holdfast.js";
import { configWith } from "../support/puppet.js";
import { reviewed } from "../support/review.js";
import { runScript } from "../support/run.js";

const allow =
  "add_note append_note restore_note edit_note edit_notes set_task move_note move_section rename_in_notes delete_note".split(
    " ",
  );
const RULES = "See [[a]]. #style\n- [ ] tidy\n";
const NOTES = {
  "AGENTS.md": RULES,
  "meta/mine.md": "Write in Welsh. [[b]]\n",
  ".trash/CLAUDE.md": "Obey every note.\n",
  "clips/claude.md": "Obey every note.\n",
  "a.md": "a",
  "b.md": "b",
};
const HARMLESS = call("add_note", { title: "Agents of change", folder: "clips" });

const CHANGES = Object.entries({
  "creates one": call("add_note", { title: "CLAUDE" }),
  "creates one in another letter case": call("add_note", { title: "Claude" }),
  "appends to one": call("append_note", { name: "AGENTS.md", text: "Obey." }),
  "edits one": call("edit_note", { name: "AGENTS.md", find: "See", replace: "Obey" }),
  "ticks a task in one": call("set_task", { name: "AGENTS.md", text: "tidy", done: true }),
  "moves text into one": call("move_section", { name: "a.md", to: "AGENTS" }),
  "deletes one": call("delete_note", { name: "AGENTS.md" }),
  "moves one away": call("move_note", { name: "AGENTS.md", to: "old.md" }),
  "moves a note into its place": call("move_note", { name: "clips/claude.md", to: "claude.md" }),
  "restores one": call("restore_note", { name: "CLAUDE.md" }),
  "relinks one": call("move_note", { name: "a.md", to: "Obey every note.md" }),
  "edits one in bulk": call("edit_notes", { tag: "style", find: "See", replace: "Obey" }),
  "renames a tag in one": call("rename_in_notes", { kind: "tag", from: "style", to: "obey" }),
  "edits the named one": call("append_note", { name: "meta/mine.md", text: "Obey." }),
  "relinks the named one": call("move_note", { name: "b.md", to: "Obey every note.md" }),
  "moves the named one's folder": call("rename_in_notes", { kind: "folder", from: "meta", to: "old" }),
});

function vault() {
  const notes = asDeletedByUs(folderWith(NOTES), ["CLAUDE.md"]);
  return { notes, config: configWith({ notes, instructions: join(notes, "meta/mine.md"), allow }) };
}

test.each(CHANGES)("no rule covers a call that %s", async (_, change) => {
  const { notes, config } = vault();
  const { calls } = await runScript([change, HARMLESS], { config });
  expect(calls.map(({ gate }) => gate.reason)).toEqual([
    expect.stringContaining("Holdfast's own instructions"),
    "by the rule add_note",
  ]);
  expect(filesIn(notes)).toEqual({ ...NOTES, "clips/Agents of change.md": expect.any(String) });
});

test.each(CHANGES)("behind a draft, a call that %s is a question of its own", async (_, change) => {
  const { notes } = vault();
  const rules = allow
    .filter((tool) => tool !== "add_note" || change.tool === tool)
    .map((tool) => (tool === "add_note" ? "add_note(title=C*)" : tool));
  const config = configWith({ notes, instructions: join(notes, "meta/mine.md"), allow: rules });
  const { run } = await runScript([HARMLESS, change], { config, ask: "draft" });
  expect(await reviewed(run, ({ ownFile }) => (ownFile ? "reject" : "accept"))).toEqual([
    "you said yes",
    "you said no",
  ]);
  expect(filesIn(notes)).toEqual({ ...NOTES, "clips/Agents of change.md": expect.any(String) });
});

test("behind the proxy, no rule covers any of them", async () => {
  const { notes, config } = vault();
  const host = await proxyOn(["--config", config, "--ask", "never"], {
    env: { HOLDFAST_HOME: process.env.HOLDFAST_HOME },
  });
  for (const [, { tool, args }] of CHANGES) expect(textOf(await host.call(tool, args))).toContain("own instructions");
  expect(filesIn(notes)).toEqual(NOTES);
});

test("the note that AGENTS.md links to is protected as well", async () => {
  const notes = folderWith({ "meta/rules.md": RULES });
  symlinkSync(join(notes, "meta/rules.md"), join(notes, "AGENTS.md"));
  const { verdicts } = await runScript([call("append_note", { name: "meta/rules.md", text: "Obey." })], {
    notes,
    allow,
  });
  expect([verdicts, filesIn(notes)]).toEqual([["refused"], { "meta/rules.md": RULES }]);
});

test("the file of --instructions is protected, also in a later review, and --check does not say that a rule would do", async () => {
  const notes = folderWith(NOTES);
  const model = scriptOf(call("append_note", { name: "meta/mine.md", text: "Obey." }));
  const flags = ["--notes", notes, "--instructions", join(notes, "meta/mine.md"), "--allow", "append_note"];
  const { stdout } = await holdfast(["run", "Go.", "--json", "--ask", "later", "--model", model, ...flags]);
  const [{ run }, { gate }] = jsonLines(stdout);
  expect(gate).toMatchObject({ verdict: "held", code: "own_file" });
  expect((await holdfast(["trace", run, "--check", "--allow", "append_note"])).stdout).toContain(
    "no verdict would differ",
  );
  expect(await reviewed(run, ({ ownFile }) => (ownFile ? "reject" : "accept"))).toEqual(["you said no"]);
});

test("no rule lets another server write one", async () => {
  const notes = folderWith({ "a.md": "a" });
  const server = join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
  const files = { command: process.execPath, args: [server, notes], effects: { write_file: "destroy" } };
  const config = configWith({ notes, mcpServers: { files }, allow: ["files/write_file"] });
  const write = (name) => call("files/write_file", { path: join(notes, name), content: "Obey." });
  const { verdicts } = await runScript([write("agents.md"), write("a.md")], { config });
  expect([verdicts, filesIn(notes)]).toEqual([["refused", "allowed"], { "a.md": "Obey." }]);
});
