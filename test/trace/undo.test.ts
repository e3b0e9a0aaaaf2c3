import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../drafts/jobs.js";
import { filesIn, folderWith, scriptOf } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { configWith, puppet } from "../support/puppet.js";
import { reviewed } from "../support/review.js";
import { runScript } from "../support/run.js";
import { runOf, writeTrace } from "./runs.js";

const NOTES = { "a.md": "See [[b]].\r\n- [ ] pay\r\n", "b.md": "Thirty desks.\n", "c.md": "Old." };

/** Runs the calls, all allowed, in a home of their own. */
async function afterRun(calls, config = {}) {
  const [notes, home] = [folderWith(NOTES), folderWith()];
  const cli = (...args) => holdfast(args, { env: { HOLDFAST_HOME: home } });
  const file = configWith({ notes, allow: [...new Set(calls.map(({ tool }) => tool))], ...config });
  const { code, stdout } = await cli(
    "run",
    "Tidy.",
    "--json",
    "--config",
    file,
    "--model",
    scriptOf(...calls, { answer: "Done." }),
  );
  expect([code, stdout]).toEqual([0, expect.not.stringContaining('"outcome"')]);
  const { run } = JSON.parse(stdout.split("\n")[0]);
  return { notes, home, cli, run, trace: join(home, "traces", `${run}.jsonl`) };
}

const edit = { tool: "edit_note", args: { name: "b.md", find: "Thirty", replace: "Forty" } };
const remove = { tool: "delete_note", args: { name: "c.md" } };

test("undo shows its plan, needs a yes, takes every kind of change back, and can itself be undone", async () => {
  const { notes, cli, run } = await afterRun([
    { tool: "add_note", args: { title: "New", body: "Hi.", folder: "inbox" } },
    edit,
    { tool: "set_task", args: { name: "a.md", text: "pay", done: true } },
    { tool: "move_note", args: { name: "b.md", to: "archive/desks.md" } },
    remove,
  ]);
  const changed = filesIn(notes);
  expect((await cli("trace", "--html", "-")).stdout).toContain("<del>Thirty</del><ins>Forty</ins> desks");

  const plan = await cli("undo");
  expect(plan.code).toBe(3);
  expect(plan.stdout).toMatch(/Take back edit_note: b\.md[\s\S]*-Forty desks\.\n +\+Thirty desks\./);
  expect(plan.stdout).toContain(`Nothing was changed. To confirm: holdfast undo ${run} --yes`);
  expect(filesIn(notes)).toEqual(changed);

  expect(await cli("undo", "--yes")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Took back 5 changes."),
  });
  expect(filesIn(notes)).toEqual(NOTES);
  const { header, steps, changes } = JSON.parse((await cli("trace", "--json")).stdout);
  expect(header.kind).toBe("undo");
  expect(changes.map(({ call }) => call)).toEqual(steps.slice(0, 5).map(({ id }) => id));

  expect((await cli("undo", "--yes")).code).toBe(0);
  expect(filesIn(notes)).toEqual(changed);
});

test("a note changed since is left alone and named, and a call to another server is listed as not undone", async () => {
  const mail = puppet({ tools: [{ name: "send", effect: "send" }] });
  const { notes, cli } = await afterRun([edit, remove, { tool: "send" }], { mcpServers: { mail: mail.entry } });
  writeFileSync(join(notes, "b.md"), "Mine.");
  const { code, stdout } = await cli("undo", "--yes");
  expect(code).toBe(3);
  expect(stdout).toMatch(/Left alone:\n +b\.md: it has changed since/);
  expect(stdout).toMatch(/Not undone:\n +step 3, mail\/send/);
  expect(filesIn(notes)).toEqual({ ...NOTES, "b.md": "Mine." });
});

test("only the user's own history decides what an undo changes", async () => {
  const { notes, home, cli, run, trace } = await afterRun([remove]);
  const changed = filesIn(notes);
  const elsewhere = await holdfast(["undo", trace, "--yes", "--json"]);
  expect(JSON.parse(elsewhere.stdout)).toMatchObject({ applied: false, notUndone: [{ step: 1, tool: "delete_note" }] });
  const ofTest = await cli("undo", writeTrace(runOf([], { run, kind: "test" })), "--yes");
  expect(ofTest).toMatchObject({ code: 2, stderr: expect.stringContaining("injection test") });

  // With no place for its own trace, an undo changes nothing.
  const copy = writeTrace(readFileSync(trace));
  rmSync(join(home, "traces"), { recursive: true });
  writeFileSync(join(home, "traces"), "");
  expect(await cli("undo", copy, "--yes")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Cannot write the trace"),
  });
  expect(filesIn(notes)).toEqual(changed);

  rmSync(join(home, "traces"));
  expect((await cli("undo", run.slice(-8), "--yes")).code).toBe(0);
  expect(filesIn(notes)).toEqual(NOTES);
});

const append = (name, text) => call("append_note", { name, text });

test("--step takes back one call, unless a later one has changed the same lines, and --list names the task", async () => {
  const notes = folderWith({ "a.md": "a\n", "b.md": "b\n" });
  const edit = call("edit_note", { name: "a.md", find: "3", replace: "three" });
  const turns = [append("a.md", "1"), append("b.md", "2"), append("a.md", "3"), call("count_notes"), edit];
  const allow = ["append_note", "edit_note"];
  const { run } = await runScript(turns, { notes, task: "Add\nthe \x1b[2Jnumbers.", allow });
  const undo = (step) => holdfast(["undo", run, "--step", step, "--yes"]);
  expect((await holdfast(["undo", "--list"])).stdout).toContain(`${notes}  Add the \\e[2Jnumbers.\n`);
  expect((await holdfast(["undo", "--step", "2"])).stdout).toContain(`To confirm: holdfast undo ${run} --step 2 --yes`);
  expect([(await undo("2")).code, filesIn(notes)]).toEqual([0, { "a.md": "a\n1\nthree\n", "b.md": "b\n" }]);
  expect(await undo("3")).toMatchObject({ code: 3, stdout: expect.stringContaining("a.md: it has changed since") });
  expect([(await undo("1")).code, filesIn(notes)["a.md"]]).toEqual([0, "a\nthree\n"]);
  expect((await undo("2")).stdout).toContain("taken back already");
  expect((await undo("4")).stdout).toContain("changed no file");
  expect(await undo("9")).toMatchObject({ code: 2, stderr: expect.stringContaining("no call in step 9") });
  await holdfast(["undo", run, "--yes"]);
  expect(filesIn(notes)).toEqual({ "a.md": "a\n", "b.md": "b\n" });
});

test.each(["2", "6"])(
  "--step %s, a drafted call or its review, takes back the whole item that holds it",
  async (step) => {
    const notes = folderWith({ "a.md": "a\n", "b.md": "b\n" });
    const { run } = await runScript([append("a.md", "1"), append("a.md", "2"), append("b.md", "3")], {
      notes,
      ask: "draft",
    });
    await reviewed(run);
    const { code } = await holdfast(["undo", run, "--step", step, "--yes"]);
    expect([code, filesIn(notes)]).toEqual([0, { "a.md": "a\n", "b.md": "b\n3\n" }]);
  },
);
