import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { listHeldCalls } from "../../src/review/held.js";
import { filesIn, folderWith } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { configWith, puppet } from "../support/puppet.js";
import { reviewed } from "../support/review.js";
import { runScript, traceIn } from "../support/run.js";

const post = (n) => ({ tool: "post", args: { n } });

async function holding(...turns) {
  const server = puppet({ tools: [{ name: "post", effect: "send" }] });
  const config = configWith({ mcpServers: { s: server.entry } });
  return { server, config, ...(await runScript(turns, { config, ask: "later" })) };
}

test("held calls run in order once approved, a repeat is held once, and the outcomes join the trace", async () => {
  const { server, config, run, trace, verdicts, seen } = await holding(post(3), post(1), post(3), post(2), post(4));
  expect([new Set(verdicts), server.calls()]).toEqual([new Set(["held"]), []]);
  expect(seen[1].messages.at(-1).text).toContain("has not happened yet");
  const answers = { 3: "accept", 1: "reject", 2: "accept", 4: "skip" };
  expect(await reviewed(run, ({ calls }) => answers[calls[0].question.args.n])).toEqual([
    "you said yes",
    "you said no",
    "you said yes",
    "waiting",
  ]);
  expect(server.events().flatMap(({ args }) => args?.n ?? [])).toEqual([3, 2]);
  expect(
    traceIn(trace)
      .slice(7)
      .map(({ step, args, gate }) => [step, args.n, gate.verdict]),
  ).toEqual([
    [7, 1, "refused"],
    [8, 3, "approved"],
    [9, 2, "approved"],
  ]);
  expect(listHeldCalls(run).map(({ held }) => held.question.args)).toEqual([{ n: 4 }]);

  const resumed = await runScript([], { config, resume: run, task: "And?" });
  expect(resumed.seen[0].messages.at(-1).text.match(/has since been reviewed/g)).toHaveLength(3);
});

test("two reviewers who both say yes run each call once", async () => {
  const { server, run } = await holding(post(1), post(2));
  const arrived = [];
  const ask = () => new Promise((resolve) => (arrived.push(resolve) > 1 ? arrived.map((go) => go("accept")) : 0));
  const fates = await Promise.all([reviewed(run, ask), reviewed(run, ask)]);
  expect([fates.flat().sort(), server.calls()]).toEqual([
    ["taken", "taken", "you said yes", "you said yes"],
    ["post", "post"],
  ]);
});

test("a denial that is added while the user decides still wins", async () => {
  const { server, config, run } = await holding(post(1));
  const ask = () => {
    writeFileSync(config, JSON.stringify({ mcpServers: { s: server.entry }, deny: ["s/*"] }));
    return "accept";
  };
  expect([await reviewed(run, ask), server.calls()]).toEqual([["denied by s/*"], []]);
});

test("a call is stale once its tool's definition has changed", async () => {
  const { server, run } = await holding(post(1));
  server.become({ tools: [{ name: "post", description: "Now posts to all." }] });
  expect([await reviewed(run), server.calls()]).toEqual([["stale: the tool or its server has changed"], []]);
});

test("a note that changes before or during the review is left alone, while a run's own edits follow each other", async () => {
  const notes = folderWith({ "a.md": "a", "b.md": "b", "c.md": "one two" });
  const edit = (find) => ({ tool: "edit_note", args: { name: "c.md", find, replace: "x" } });
  const turns = [
    ...["a.md", "b.md"].map((name) => ({ tool: "delete_note", args: { name } })),
    edit("one"),
    edit("two"),
  ];
  const { run } = await runScript(turns, { notes, ask: "later" });
  writeFileSync(join(notes, "a.md"), "mine");
  const ask = () => {
    writeFileSync(join(notes, "b.md"), "mine too");
    return "accept";
  };
  expect(await reviewed(run, ask)).toEqual([
    "a.md has changed in the same place since.",
    "b.md has changed in the same place since.",
    "you said yes",
    "you said yes",
  ]);
  expect(filesIn(notes)).toEqual({ "a.md": "mine", "b.md": "mine too", "c.md": "x x" });
});

test("a trace carries no authority, and nothing is decided without a terminal", async () => {
  const { server, run, trace } = await holding(post(1));
  const listed = await holdfast(["review", run], { input: "y\n" });
  expect([listed.code, listed.stdout]).toEqual([3, expect.stringContaining("s/post (send")]);
  expect((await holdfast(["review", run, "--yes"])).code).toBe(2);
  const copy = join(folderWith({ "t.jsonl": readFileSync(trace) }), "t.jsonl");
  rmSync(join(process.env.HOLDFAST_HOME!, "held"), { recursive: true });
  expect(JSON.parse((await holdfast(["review", copy, "--json"])).stdout)).toEqual({ format: 1, held: [] });
  expect(server.calls()).toEqual([]);
});

test("a held delete of a note that an earlier call has put in its way is shown as the delete of that note", async () => {
  const notes = folderWith({ "a.md": "precious" });
  const turn = [
    { tool: "move_note", args: { name: "a.md", to: "tmp.md" } },
    { tool: "delete_note", args: { name: "tmp.md" } },
  ];
  const { run } = await runScript([turn], { notes, ask: "later" });
  const shown = [];
  await reviewed(run, ({ changes }) => shown.push(...changes) && "reject");
  expect([shown, filesIn(notes)]).toMatchObject([[{ kind: "delete", name: "a.md" }], { "a.md": "precious" }]);
});

test("a held call that the run goes on to make is no longer held, and a new one waits behind the rest", async () => {
  const { server, config, run } = await holding(post(1), post(2));
  await runScript([[post(1), post(3)]], { config, resume: run, allow: ["post"] });
  const waiting = listHeldCalls(run).map(({ held }) => held.question.args.n);
  expect([server.calls().length, waiting]).toEqual([1, [2, 3]]);
});

test("a call is stale once a variable points its server elsewhere, but not for a new token", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const { entry } = puppet({ tools: [{ name: "post", effect: "send" }] });
  const config = configWith({
    mcpServers: { s: { ...entry, env: { BOX: "${BOX:-home}", TOKEN: "${TOKEN:-first}" } } },
  });
  const runs = [
    await runScript([post(1)], { config, ask: "later" }),
    await runScript([post(1)], { config, ask: "later" }),
  ];
  vi.stubEnv("TOKEN", "second");
  expect(await reviewed(runs[0].run)).toEqual(["you said yes"]);
  vi.stubEnv("BOX", "work");
  expect(await reviewed(runs[1].run)).toEqual([expect.stringContaining("stale")]);
});

test("with no terminal the link is not shown", async () => {
  const { run } = await runScript([{ tool: "add_note", args: { title: "New" } }], {
    notes: folderWith(),
    ask: "draft",
  });
  const { code, stdout, stderr } = await holdfast(["review", run, "--web"]);
  expect([code, stdout + stderr]).toEqual([2, expect.not.stringContaining("http")]);
});
