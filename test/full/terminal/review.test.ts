import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { filesIn, folderWith } from "../../support/files.js";
import { holdfast } from "../../support/holdfast.js";
import { configWith, puppet } from "../../support/puppet.js";
import { runScript, traceIn } from "../../support/run.js";
import { inTerminal } from "../../support/terminal.js";

const edit = (name) => ({ tool: "edit_note", args: { name, find: "old", replace: "new" } });

test("forty edits are one review, a stale one says so, and undo takes the rest back", async () => {
  const files = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`n${index}.md`, "old\n"]));
  const notes = folderWith(files);
  const { run, trace } = await runScript(Object.keys(files).map(edit), { notes, ask: "later", maxSteps: 50 });
  expect(filesIn(notes)).toEqual(files);
  writeFileSync(join(notes, "n7.md"), "old, and mine\n");

  const terminal = inTerminal(["review", run]);
  expect(await terminal.answer("1 of 39? [y/n/S]", "all")).toMatch(
    /stale: the note has[\s\S]*39 calls need your approval/,
  );
  await terminal.answer("[y/N]", "y");
  expect(await terminal.exit()).toBe(3);
  expect(Object.entries(filesIn(notes)).filter(([, text]) => text !== "new\n")).toEqual([["n7.md", "old, and mine\n"]]);
  expect(traceIn(trace).filter(({ review, gate }) => review && gate.verdict === "approved")).toHaveLength(39);
  await holdfast(["undo", run, "--yes"]);
  expect(filesIn(notes)).toEqual({ ...files, "n7.md": "old, and mine\n" });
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
