import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listSections } from "../../src/review/sections.js";
import { findProtected } from "../../src/workspace/protected.js";
import { call } from "../drafts/jobs.js";
import { filesIn, folderWith } from "../support/files.js";
import { reviewed } from "../support/review.js";
import { runScript } from "../support/run.js";

const allow = ["rename_in_notes", "move_note"];
const rename = (kind, from, to) => call("rename_in_notes", { kind, from, to });

function vault() {
  const notes = folderWith({ "Setup/rules.json": "{}", "Setup/about.md": "x", "clip.json": "{}", "a.md": "a" });
  return { notes, config: join(notes, "Setup/rules.json"), allow };
}

test.each([
  ["moves the config", rename("attachment", "rules.json", "old.json"), "config"],
  ["moves the config's folder", rename("folder", "setup", "old"), "config"],
  ["makes a file the pins", rename("attachment", "clip.json", "Setup/Holdfast.Lock.json"), "pins"],
  ["makes a file a config for later", rename("attachment", "clip.json", "work/HOLDFAST.json"), "config"],
])("no rule covers a rename that %s", async (_, turn, what) => {
  const options = vault();
  const before = filesIn(options.notes);
  const { calls } = await runScript([turn, rename("attachment", "clip.json", "kept.json")], options);
  expect(calls.map(({ gate }) => gate.verdict)).toEqual(["refused", "allowed"]);
  expect(calls[0].gate.reason).toContain(`Holdfast's own ${what}`);
  expect(filesIn(options.notes)).toEqual({ ...before, "clip.json": undefined, "kept.json": "{}" });
});

test("a config that is a link protects the file that it leads to", async () => {
  const options = vault();
  const config = join(folderWith(), "linked.json");
  symlinkSync(options.config, config);
  const { verdicts } = await runScript([rename("folder", "Setup", "old")], { ...options, config });
  expect(verdicts).toEqual(["refused"]);
});

test("a change to the config that waits behind a draft is its own question, though a rule covers it", async () => {
  const options = vault();
  const turns = [call("add_note", { title: "New" }), rename("folder", "Setup", "old")];
  const { run } = await runScript(turns, { ...options, ask: "draft" });
  const kinds = new Set();
  await reviewed(run, (item, review) => {
    for (const { kind } of listSections(review)) kinds.add(kind);
    return item.ownFile ? "reject" : "accept";
  });
  expect([...kinds]).toEqual(["changes", "own_file"]);
  expect(Object.keys(filesIn(options.notes))).toEqual(expect.arrayContaining(["New.md", "Setup/rules.json"]));
});

test("a change that has come to touch one of those files since its verdict is not made", async () => {
  const notes = folderWith({ "AGENTS.md": "Be brief.\n", "a.md": "", "b.md": "" });
  const ask = () => {
    writeFileSync(join(notes, "AGENTS.md"), "[[a]]\n");
    return true;
  };
  const turn = [call("delete_note", { name: "b.md" }), call("move_note", { name: "a.md", to: "c.md" })];
  const { calls } = await runScript([turn], { notes, allow, ask });
  expect(calls[1].result.error).toContain("Holdfast's own instructions");
  expect(filesIn(notes)).toMatchObject({ "AGENTS.md": "[[a]]\n", "a.md": "" });
});

test("a protected name covers itself and what is in it, and no name that only starts alike", () => {
  const files = { "own/traces": "traces folder", "/holdfast.json": "config" };
  const names = ["Own/Traces/a.jsonl", "own/traces2/a", "a/own/traces", "a/holdfast.json", "my-holdfast.json"];
  expect(names.map((name) => findProtected([name], files))).toEqual([
    "traces folder",
    undefined,
    undefined,
    "config",
    undefined,
  ]);
});
