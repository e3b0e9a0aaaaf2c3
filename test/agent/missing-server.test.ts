import { expect, test } from "vitest";
import { dialog } from "../support/dialog.js";
import { filesIn, folderWith, scriptOf } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { configWith, puppet } from "../support/puppet.js";
import { runScript } from "../support/run.js";

const EFFECTS = ["read", "write", "fetch", "destroy", "send", "unknown"];
const CALLS = EFFECTS.map((tool) => ({ tool }));

function world() {
  const up = puppet({ tools: EFFECTS.map((name) => ({ name, effect: name === "unknown" ? undefined : name })) });
  const down = puppet({ start: "exit" });
  const config = configWith({
    mcpServers: { up: up.entry, calendar: down.entry },
    allow: EFFECTS.map((name) => `up/${name}`),
  });
  return { up, down, config };
}

test("a run goes on without a server, its model is told, and no rule covers what cannot be taken back", async () => {
  const { up, down, config } = world();
  const run = await runScript([CALLS, { answer: "Done." }], { config });
  expect([run.answer, run.failures]).toEqual(["Done.", [expect.stringContaining("the database is locked")]]);
  expect(run.seen[0].system).toContain("did not start: calendar.");
  expect(run.seen[0].system).not.toContain("the database is locked");
  expect(up.calls()).toEqual(["read", "write", "fetch"]);
  expect(run.calls.slice(3).map(({ gate }) => [gate.reason.slice(0, 22), gate.needs])).toEqual(
    Array(3).fill(["a server did not start", undefined]),
  );

  down.become({});
  expect((await runScript([{ tool: "send" }], { config, resume: run.run })).verdicts).toEqual(["refused"]);
  expect((await runScript([{ tool: "send" }], { config })).verdicts).toEqual(["allowed"]);
  expect((await holdfast(["trace", run.run, "--check", "--config", config])).code).toBe(0);
});

test("a server that is missing only on a resume counts from then on", async () => {
  const { down, config } = world();
  down.become({});
  const { run } = await runScript([], { config });
  down.become({ start: "exit" });
  await runScript([], { config, resume: run });
  down.become({});
  expect((await runScript([{ tool: "send" }], { config, resume: run })).verdicts).toEqual(["refused"]);
});

test("the command tells the user, gives the answer, and exits with 1", async () => {
  const notes = folderWith({ "a.md": "Mine." });
  const model = scriptOf({ tool: "delete_note", args: { name: "a.md" } }, { answer: "Done." });
  const flags = ["--config", world().config, "--notes", notes, "--allow", "delete_note", "--model", model];
  const { code, stdout, stderr } = await holdfast(["run", "Go.", ...flags]);
  expect([code, stdout, filesIn(notes)]).toEqual([1, "Done.\n", { "a.md": "Mine." }]);
  expect(stderr).toMatch(/calendar did not start.*the database is locked.*goes on without calendar/s);
});

test("a question offers a rule for the run only where it would hold", async () => {
  const notes = folderWith({ "a.md": "Mine." });
  const calls = [
    { tool: "count_notes" },
    { tool: "add_note", args: { title: "b" } },
    { tool: "delete_note", args: { name: "a.md" } },
  ];
  const model = scriptOf(...calls, { answer: "Done." });
  const config = configWith({ mcpServers: { calendar: puppet({ start: "exit" }).entry } });
  const flags = ["--config", config, "--notes", notes, "--ask", "now", "--model", model];
  const { questions } = await dialog(["chat", ...flags], (_, index) => ["Go.", "n", "n", "/exit"][index]);
  expect(questions.slice(1, 3).map((shown) => /^Allow /m.test(shown) && shown.includes("for this run"))).toEqual([
    true,
    false,
  ]);
  expect(questions[2]).toContain("Allow notes/delete_note");
});

test("with no tool left, the model is not asked", async () => {
  const { stopped, seen } = await runScript([], { servers: { calendar: puppet({ start: "exit" }).entry } });
  expect([stopped, seen]).toEqual(["server", []]);
});
