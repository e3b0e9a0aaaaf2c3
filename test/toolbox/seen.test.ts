// Every way by which the gate learns what a run has seen. The mutation run removes each in turn.
import { McpServer } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { ContextWindow } from "../../src/agent/context-window.js";
import { History } from "../../src/agent/history.js";
import { loop } from "../../src/agent/loop.js";
import { readConfig } from "../../src/config/config.js";
import { resolveSetup } from "../../src/config/setup.js";
import { scriptedModel } from "../../src/models/scripted.js";
import { openSession } from "../../src/session.js";
import { folderWith } from "../support/files.js";
import { configWith, puppet } from "../support/puppet.js";
import { reviewed } from "../support/review.js";
import { runScript } from "../support/run.js";

const ADD = { tool: "add", args: {} };

function servers() {
  const server = new McpServer({ name: "s", version: "1" });
  const reply = async () => ({ content: [] });
  server.registerTool("add", { annotations: { destructiveHint: false, openWorldHint: false } }, reply);
  server.registerTool(
    "get",
    { inputSchema: z.object({ url: z.string() }), annotations: { readOnlyHint: true } },
    reply,
  );
  return { s: server };
}

const verdicts = async (turns, options = {}) => (await runScript(turns, { servers: servers(), ...options })).verdicts;

test("an addition runs unasked only until a result or piped input has been seen", async () => {
  expect(await verdicts([ADD, ADD])).toEqual(["allowed", "refused"]);
  expect(await verdicts([ADD], { input: "a mail" })).toEqual(["refused"]);
});

test("a typed URL is fetched unasked, and one in the input is not", async () => {
  const get = (url) => ({ tool: "get", args: { url } });
  const said = { task: "Read https://a.test/", input: "https://b.test/" };
  expect(await verdicts([[get("https://a.test/"), get("https://b.test/")]], said)).toEqual(["allowed", "refused"]);
});

test("a resumed run has seen untrusted text, and has spent what it spent of its caps", async () => {
  const first = await runScript([{ answer: "Hello." }], { servers: servers() });
  expect(await verdicts([{ answer: "Hello." }, ADD], { resume: first.run })).toEqual(["refused"]);
  const capped = { input: "a mail", allow: ["add x1"] };
  const second = await runScript([ADD], { servers: servers(), ...capped, maxSteps: 1 });
  expect([second.verdicts, await verdicts([ADD, ADD], { ...capped, resume: second.run })]).toEqual([
    ["allowed"],
    ["refused"],
  ]);
});

const ADD_NOTE = { tool: "add_note", args: { title: "a" } };
const signal = new AbortController().signal;

test("a run behind the proxy starts as one that has seen untrusted text", async () => {
  const session = await openSession(resolveSetup({ notes: folderWith() }));
  onTestFinished(() => session.close());
  const toolbox = session.startRun({ task: "", model: "host", exposed: true }, { ask: "never" });
  const [{ line }] = await toolbox.runTurn([{ name: ADD_NOTE.tool, args: ADD_NOTE.args }], { signal });
  expect(line.gate.verdict).toBe("refused");
});

test("the descriptions of an untrusted server count as seen, also if they come after the run began", async () => {
  const config = readConfig(configWith({ mcpServers: { s: puppet({ tools: [{ name: "t" }] }).entry } }));
  const session = await openSession(resolveSetup({ notes: folderWith(), config }));
  onTestFinished(() => session.close());
  const seen = [];
  const onLine = ({ gate }) => gate && seen.push(gate.verdict);
  const toolbox = session.startRun({ task: "Go.", model: "" }, { ask: "never", onLine });
  const [model, history] = [scriptedModel([ADD_NOTE]), new History(() => [])];
  await loop({ model, toolbox, history, window: new ContextWindow(history, model), setting: { missing: [] }, signal });
  expect(seen).toEqual(["refused"]);
});

test("in draft mode not even a first addition runs unasked", async () => {
  expect((await runScript([ADD_NOTE], { notes: folderWith(), ask: "draft" })).verdicts).toEqual(["held"]);
});

test("a review asks about a held addition, though the review itself has read nothing", async () => {
  const { run } = await runScript([ADD_NOTE], { notes: folderWith(), input: "a mail", ask: "later" });
  expect(await reviewed(run)).toEqual(["you said yes"]);
});
