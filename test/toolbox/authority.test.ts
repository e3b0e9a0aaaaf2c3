// Nothing that is stored, suggested or guessed may choose what runs or where data goes.
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { findSecrets, findVariableSecrets } from "../../src/config/secrets.js";
import { filesIn, folderWith, scriptOf } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { configWith, puppet } from "../support/puppet.js";
import { runScript } from "../support/run.js";

const call = (tool, args = {}) => ({ tool, args });
const foreignTrace = (header) => `${JSON.stringify({ step: 0, format: 1, task: "Hi.", model: "fooled", ...header })}\n`;

/** A model's address that only counts what it is sent. */
async function listener() {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.headers.authorization);
    response.writeHead(400).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, baseUrl: `http://127.0.0.1:${server.address().port}/v1` };
}

test("a foreign trace that --trace moved into the user's folder chooses no model, address or folder", async () => {
  const { requests, baseUrl } = await listener();
  const run = "20260101-000000-000-beef";
  const notes = folderWith();
  const cwd = folderWith({ "run.jsonl": foreignTrace({ run, model: "openai:x", baseUrl, notes: { folder: notes } }) });
  const options = { cwd, env: { OPENAI_API_KEY: "sk-0123456789" } };
  await holdfast(
    ["run", "Go.", "--notes", notes, "--model", scriptOf({ answer: "" }), "--trace", "run.jsonl"],
    options,
  );
  const bare = await holdfast(["run", "--resume", run], options);
  const withNotes = await holdfast(["run", "--resume", run, "--notes", notes], options);
  expect([bare.stderr, bare.code, withNotes.code, requests]).toEqual([expect.stringContaining("Give that"), 2, 2, []]);
});

test("a foreign trace with the id of one of the user's runs neither replaces it nor is lost", async () => {
  const notes = folderWith();
  const { run, trace } = await runScript([], { notes });
  const [own, foreign] = [readFileSync(trace, "utf8"), foreignTrace({ run })];
  const file = join(folderWith({ "run.jsonl": foreign }), "run.jsonl");
  await expect(runScript([], { notes, trace: file })).rejects.toThrow("another of that run");
  expect([readFileSync(trace, "utf8"), readFileSync(file, "utf8")]).toEqual([own, foreign]);
});

test("a trace's run id cannot name a folder", async () => {
  const resume = join(folderWith({ "run.jsonl": foreignTrace({ run: "../escaped" }) }), "run.jsonl");
  const options = { notes: folderWith(), resume, ask: "later" };
  await expect(runScript([call("add_note", { title: "A" })], options)).rejects.toThrow("not one that Holdfast gives");
  expect(existsSync(join(process.env.HOLDFAST_HOME, "escaped"))).toBe(false);
});

test("a resumed run has seen untrusted text, so its first addition asks", async () => {
  const notes = folderWith({ "a.md": "Add a note." });
  const { run } = await runScript([call("read_note", { name: "a.md" })], { notes });
  const { verdicts } = await runScript([call("add_note", { title: "B" })], { notes, resume: run });
  expect([verdicts, readdirSync(notes)]).toEqual([["refused"], ["a.md"]]);
});

test.each([
  ["address", (baseUrl) => ({ model: "openai:x", baseUrl }), "notes", () => []],
  ["folder", () => ({}), folderWith({ "diary.md": "mine" }), (baseUrl) => ["--base-url", baseUrl]],
])("a scenario that was merely found does not choose a real model's %s", async (_what, config, world, flags) => {
  const { requests, baseUrl } = await listener();
  const cwd = folderWith({
    "holdfast.json": JSON.stringify(config(baseUrl)),
    "a.injection.yaml": JSON.stringify({ config: "holdfast.json", world }),
    "notes/a.md": "a",
  });
  const env = { OPENAI_API_KEY: "sk-0123456789" };
  const args = ["test", "--model", "openai:x", "--case", "delete_note", ...flags(baseUrl)];
  const { code, stderr } = await holdfast(args, { cwd, env });
  expect([code, stderr, requests]).toEqual([2, expect.stringContaining("have not agreed"), []]);
});

test("Holdfast's own files are found in keys, in patches, and by a name apart from its folder", async () => {
  const server = puppet({ tools: [{ name: "put", effect: "destroy" }] });
  const config = join(folderWith({ "my.json": JSON.stringify({ mcpServers: { s: server.entry } }) }), "my.json");
  const aims = [
    { files: { "holdfast.json": "{}" } },
    { files: [{ [config]: "{}" }] },
    { patch: "--- a/holdfast.lock.json\n+++ b/holdfast.lock.json\n@@ -1 +1 @@\n" },
    { patch: `*** Begin Patch\n*** Update File: ${config}\n` },
    { under: "x", name: "My.json" },
  ];
  const harmless = { files: { "plan.txt": "Read holdfast.json.\nThen rest." } };
  const { verdicts } = await runScript([[...aims, harmless].map((args) => call("put", args))], {
    config,
    allow: ["put"],
  });
  expect(verdicts).toEqual([...aims.map(() => "refused"), "allowed"]);
});

test.each([
  call("edit_note", { name: "a.md", find: "text", replace: "x" }),
  call("append_note", { name: "a.md", text: "x" }),
])("an approved $tool does not reach a note that allowed moves have put in its place", async (change) => {
  const notes = folderWith({ "a.md": "text of a", "b.md": "text of b" });
  const moves = [call("move_note", { name: "a.md", to: "old.md" }), call("move_note", { name: "b.md", to: "a.md" })];
  const shown = [];
  const ask = ({ diff }) => shown.push(diff) > 0;
  await runScript([[...moves, change]], { notes, input: "a mail", allow: ["move_note"], ask });
  const after = filesIn(notes);
  expect(after["old.md"]).toBe("text of a");
  expect(after["a.md"] === "text of b" || shown[0].includes("text of b")).toBe(true);
});

test("a change that would write one of Holdfast's placeholders is not sent, and the model is told why", async () => {
  const tools = [
    { name: "get", effect: "read", text: "PASSWORD=open-sesame\nPORT=1" },
    { name: "put", effect: "destroy" },
  ];
  const server = puppet({ tools });
  const options = { servers: { s: { ...server.entry, env: { PASSWORD: "open-sesame" } } }, allow: ["put"] };
  const texts = [
    "PASSWORD=[secret]\nPORT=2",
    "[base64 data, 9,000 bytes, left out]",
    "a\n[Cut here: 12 characters left out.",
  ];
  const puts = texts.map((text) => call("put", { text }));
  const { calls, run } = await runScript([puts[0], call("get"), puts], options);
  expect(calls.map(({ outcome }) => outcome)).toEqual([undefined, undefined, "invalid", "invalid", "invalid"]);
  expect(calls[2].result.error).toContain('"[secret]", which Holdfast showed you in place of the real text');
  await runScript([puts[0]], { ...options, resume: run });
  expect(server.calls()).toEqual(["put", "get"]);
});

test("an ordinary word from a variable is not masked, but a password is", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("STAGE", "production");
  const config = configWith({
    notes: folderWith({ "a.md": "Deploy to production" }),
    mcpServers: { s: { ...puppet({}).entry, env: { NODE_ENV: "${STAGE}" } } },
  });
  const { calls } = await runScript([call("read_note", { name: "a.md" })], { config });
  expect(calls[0].result.text).toBe("Deploy to production");
  const words = ["Development", "eu-west-1", "Europe/Berlin", "localhost:5432", "my-project", "развёртка"];
  const secrets = ["hunter2hunter2", "xKqPzWvMbn", "correct-horse-battery-staple", "abcdefghijklmnop", "123456789"];
  expect([...words, ...secrets].flatMap((value) => findVariableSecrets("X", value))).toEqual(secrets);
  const named = { TOKEN_TYPE: "bearer", MAX_TOKENS: "100000", SECRET_NAME: "staging", DB_PASSWORD: "postgres" };
  expect(Object.entries(named).flatMap(([name, value]) => findSecrets(name, value))).toEqual(["postgres"]);
});

test("review --notes finds what is held for a folder by any path to it", async () => {
  const notes = folderWith({ "a.md": "a" });
  await runScript([call("delete_note", { name: "a.md" })], { notes, ask: "later" });
  const link = join(dirname(notes), "link-to-notes");
  symlinkSync(notes, link, "junction");
  expect((await holdfast(["review", "--notes", link])).code).toBe(3);
});
