import { expect, test, vi } from "vitest";
import { call, INBOX, INBOX_JOB, INBOX_SORTED, PROPERTY_JOB, SEEN, UNSEEN } from "../../drafts/jobs.js";
import { filesIn, folderWith, scriptOf } from "../../support/files.js";
import { holdfast } from "../../support/holdfast.js";
import { configWith, puppet } from "../../support/puppet.js";
import { runScript, traceIn } from "../../support/run.js";
import { inTerminal } from "../../support/terminal.js";

const drafting = (job, notes, ...flags) =>
  inTerminal(["run", "Sort it.", "--notes", notes, "--model", scriptOf(...job), "--max-steps", "50", ...flags]);

test.each([
  ["the inbox job", INBOX, INBOX_JOB, INBOX_SORTED, 6],
  ["forty property edits", UNSEEN, PROPERTY_JOB, SEEN, 40],
])(
  "%s: one answer to under 30 lines applies every change, and undo takes it back",
  async (_, before, job, after, count) => {
    const notes = folderWith(before);
    const terminal = drafting(job, notes, "--ask", "draft");
    await terminal.shows("[y/n/S]");
    expect([terminal.screen().split("To review")[1].split("\n").length < 30, filesIn(notes)]).toEqual([true, before]);
    await terminal.answer(`Apply these ${count} changes? [y/n/S]`, "y");
    expect([await terminal.exit(), filesIn(notes)]).toEqual([0, after]);
    await holdfast(["undo", "--yes"]);
    expect(filesIn(notes)).toEqual(before);
  },
);

test("undo on a terminal shows each edit between its neighbours", async () => {
  const notes = folderWith({ "a.md": "Above.\nOld.\nBelow.\n" });
  const model = scriptOf({ tool: "edit_note", args: { name: "a.md", find: "Old", replace: "New" } });
  await holdfast(["run", "Edit.", "--notes", notes, "--model", model, "--allow", "edit_note"]);
  expect(await inTerminal(["undo"]).shows("[y/N]")).toMatch(/Above\.\n.*Old.*Below\./s);
});

test("the answer d drafts that call and the rest", async () => {
  const notes = folderWith(INBOX);
  const terminal = drafting(INBOX_JOB, notes, "--ask", "now");
  await terminal.answer("[y/N]", "d");
  await terminal.answer("[y/n/S]", "y");
  expect([await terminal.exit(), filesIn(notes)]).toEqual([0, INBOX_SORTED]);
});

test("a changed word stands out with no colour, a comment has the model revise, and a delete is its own question", async () => {
  const padding = "Much else is said here. ".repeat(20);
  const notes = folderWith({ "a.md": `${padding}We meet on Monday. ${padding}\n`, "b.md": "b" });
  const edit = (find, replace) => call("edit_note", { name: "a.md", find, replace });
  const job = [
    edit("Monday", "Sunday"),
    { answer: "Done." },
    edit("Sunday", "Friday"),
    call("delete_note", { id: "b.md" }),
  ];
  const terminal = drafting(job, notes, "--ask", "draft");
  expect(await terminal.answer("[y/n/S]", "c Make it Friday")).toContain("[-Monday-]{+Sunday+}");
  expect(await terminal.answer("Apply this? [y/n/S]", "y")).toContain("[-Monday-]{+Friday+}");
  await terminal.answer("Delete this note? [y/n/S]", "n");
  expect([await terminal.exit(), filesIn(notes)]).toEqual([
    3,
    { "a.md": expect.stringContaining("Friday"), "b.md": "b" },
  ]);
});

async function heldSend(act) {
  const server = puppet({ tools: [{ name: "post", effect: "send", act }] });
  const config = configWith({ mcpServers: { s: server.entry } });
  await holdfast(["trust", "--yes", "--config", config]);
  return { server, ...(await runScript([{ tool: "post" }], { config, ask: "later" })) };
}

test("Enter leaves a call held, and of two reviewers who say yes only one runs it", async () => {
  const { server, run } = await heldSend("reply");
  const undecided = inTerminal(["review", run]);
  await undecided.answer("[y/n/S]", "");
  expect([await undecided.exit(), server.calls()]).toEqual([3, []]);

  const both = [inTerminal(["review", run]), inTerminal(["review", run])];
  await Promise.all(both.map((terminal) => terminal.shows("[y/n/S]")));
  await Promise.all(both.map((terminal) => terminal.answer("[y/n/S]", "y")));
  expect(await Promise.all(both.map((terminal) => terminal.exit()))).toEqual([0, 0]);
  expect(server.calls()).toEqual(["post"]);
  expect(both.map((terminal) => terminal.screen()).join()).toContain("Another review has already decided");
});

test("a review that is killed in mid-call leaves the outcome unknown, and the call is not made again", async () => {
  const { server, run, trace } = await heldSend("hang");
  const first = inTerminal(["review", run]);
  await first.answer("[y/n/S]", "y");
  await vi.waitFor(() => expect(server.calls()).toEqual(["post"]), { timeout: 30_000 });
  process.kill(server.events().findLast(({ parent }) => parent).parent, "SIGKILL");
  await first.exit();

  const second = inTerminal(["review", run]);
  expect(await second.exit()).toBe(1);
  expect(second.screen("-J")).toContain("outcome unknown");
  expect([traceIn(trace).at(-1).outcome, server.calls()]).toEqual(["unknown", ["post"]]);
});
