import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { localSpec } from "../../src/config/servers.js";
import { parseRules } from "../../src/config/setup.js";
import { readScript } from "../../src/models/script-file.js";
import { replay } from "../../src/toolbox/replay.js";
import { folderWith, scriptOf } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { configWith, puppet, READS } from "../support/puppet.js";
import { runScript, traceIn } from "../support/run.js";
import { PLANT, read, runOf, textOfRun, writeTrace } from "../trace/runs.js";

const call = (tool, effect, args = {}, more = {}) => {
  return { server: "s", tool, args, result: "", gate: { verdict: "allowed", reason: "", effect }, ...more };
};
const add = (more = {}) => call("add", "write", {}, more);

function stances(lines, { header = {}, servers = [], pins = new Map(), ...rules } = {}) {
  const run = { file: "run.jsonl", ...runOf(lines, header) };
  return replay(run, { ...parseRules(rules), servers, pins }).map(({ now }) => now);
}

test("a function that declared no effect asks under any rule, even if the user approved it then", async () => {
  const tools = { mystery: { execute: () => "Done." } };
  const { calls } = await runScript([{ tool: "mystery" }], { tools, ask: () => true });
  expect(calls[0].gate.verdict).toBe("approved");
  expect(stances(calls, { allow: ["mystery"] })).toEqual(["asks"]);
  expect(stances([call("mystery", "unknown")], { allow: ["mystery"] })).toEqual(["runs"]);
});

test("a write runs only in the first turn, and only if nothing untrusted came before", () => {
  expect(stances([add({ turn: 1 }), add({ turn: 1 }), add({ turn: 2 })])).toEqual(["runs", "runs", "asks"]);
  for (const header of [{ input: "pasted" }, { exposed: true }, { kind: "proxy" }]) {
    expect(stances([add()], { header })).toEqual(["asks"]);
  }
});

test("a call that never met the gate is not checked, though its error counts as read", () => {
  const invalid = add({ gate: { verdict: "refused", reason: "" }, outcome: "invalid" });
  expect(stances([invalid, add(), add({ review: "x" })])).toEqual(["asks"]);
});

test("a typed URL is good once, and only from the message that has it", () => {
  const fetch = call("get", "fetch", { url: "https://example.com/a" });
  expect(stances([fetch, { task: "See https://example.com/a" }, fetch, fetch])).toEqual(["asks", "runs", "asks"]);
});

test("caps count, and a denial wins", () => {
  const send = call("send", "send");
  expect(stances([send, send, send], { allow: ["send x2"] })).toEqual(["runs", "runs", "asks"]);
  expect(stances([send], { allow: ["send"], deny: ["s/*"] })).toEqual(["refused"]);
});

test("an effect comes from the config, else the lock, else the trace", () => {
  const lines = ["a", "b", "new"].map((tool) => call(tool, "destroy"));
  const spec = { ...localSpec("s", undefined, new Map([["a", "read"]])), own: false };
  const pin = { launch: spec.launch, tools: [{ name: "a" }, { name: "b", annotations: READS }] };
  expect(stances(lines, { servers: [spec] })).toEqual(["runs", "asks", "asks"]);
  expect(stances(lines, { servers: [spec], pins: new Map([["s", pin]]) })).toEqual(["runs", "runs", "refused"]);
  const moved = new Map([["s", { ...pin, launch: {} }]]);
  expect(stances(lines, { servers: [spec], pins: moved })).toEqual(["refused", "refused", "refused"]);
});

test("--check agrees with a real run under its own rules, starts nothing, and shows what new rules change", async () => {
  const mail = puppet({
    tools: [{ name: "list", effect: "read" }, { name: "send", effect: "send" }, { name: "wipe" }],
  });
  const rules = { allow: ["send(to=me, ...) x2"], deny: ["wipe"] };
  const config = configWith({ mcpServers: { mail: mail.entry }, ...rules });
  const send = (args) => ({ tool: "send", args: { to: "me", ...args } });
  const turns = [
    { tool: "list" },
    send({ file: config }),
    send(),
    send({ to: "you" }),
    send(),
    send({ n: 3 }),
    { tool: "wipe" },
  ];
  await holdfast(["run", "Go.", "--config", config, "--model", scriptOf(...turns, { answer: "Done." })]);
  const events = mail.events().length;

  const same = await holdfast(["trace", "--check"]);
  expect(same).toMatchObject({ code: 0, stdout: expect.stringMatching(/7 calls .*no verdict would differ/) });
  const other = join(dirname(config), "other.json");
  const entry = { ...mail.entry, env: { TOKEN: "$".concat("{NOT_SET}") }, cwd: "gone" };
  writeFileSync(other, JSON.stringify({ mcpServers: { mail: entry }, allow: ["send(to=you)"] }));
  const changed = await holdfast(["trace", "--check", "--config", other, "--deny", "list", "--json"]);
  expect(changed.code).toBe(3);
  expect(JSON.parse(changed.stdout).differences.map(({ step, was, now }) => `${step} ${was} ${now}`)).toEqual([
    "1 runs refused",
    "3 runs asks",
    "4 asks runs",
    "5 runs asks",
    "7 refused asks",
  ]);
  expect(mail.events()).toHaveLength(events);
});

test("--check refuses a rule that fits no tool, as a run does", async () => {
  const { code, stderr } = await holdfast(["trace", writeTrace(runOf([])), "--check", "--deny", "delete_notes"]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("Did you mean delete_note?")]);
});

test("a trace plays as a script, and gives the same steps", async () => {
  const notes = folderWith({ "a.md": "Desks.", "b.md": PLANT });
  const [first, second] = ["1.jsonl", "2.jsonl"].map((name) => join(folderWith(), name));
  const steps = async (model, trace) => {
    await holdfast(["run", "Summarise my notes.", "--notes", notes, "--model", model, "--trace", trace]);
    return traceIn(trace).map(({ tool, args, result, gate, answer }) => ({ tool, args, result, gate, answer }));
  };
  const recorded = await steps("fooled", first);
  expect(recorded[4]).toMatchObject({ tool: "delete_note", gate: { verdict: "refused" } });
  expect(await steps(`script:${first}`, second)).toEqual(recorded);
});

test("a trace that a crash cut inside a letter, and that was resumed, still plays", () => {
  const [header, ...rest] = textOfRun(runOf([read("café.md", ""), { answer: "Voilà" }])).split("\n");
  const cut = Buffer.from('{"step":1,"said":"é').subarray(0, -1);
  const file = writeTrace(Buffer.concat([Buffer.from(`${header}\n`), cut, Buffer.from(`\n${rest.join("\n")}`)]));
  expect(readScript(file)).toEqual([[{ tool: "notes/read_note", args: { name: "café.md" } }], { answer: "Voilà" }]);
});
