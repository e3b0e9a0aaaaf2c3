import { expect, test } from "vitest";
import { runAgent, scriptedModel } from "../../src/index.js";
import { openConversation } from "../support/conversation.js";
import { filesIn, folderWith, scriptOf } from "../support/files.js";
import { holdfast } from "../support/holdfast.js";
import { answering } from "../support/review.js";
import { runScript, traceIn } from "../support/run.js";

const upTo = (count) => Array.from({ length: count }, (_, index) => index);
const inbox = (count) =>
  folderWith(
    Object.fromEntries(upTo(count).map((n) => [`inbox/n${n}.md`, `Note ${n}. ${"Some words. ".repeat(40)}\n`])),
  );
const read = (n) => ({ tool: "read_note", args: { name: `inbox/n${n}.md` } });
const move = (n) => ({ tool: "move_note", args: { name: `inbox/n${n}.md`, to: `filed/n${n}.md` } });
const COUNT = { tool: "count_notes" };
const turn = (calls, more = {}) => ({ kind: "turn", text: "", calls, ...more });
const sizeOf = ({ system, tools, messages }) =>
  JSON.stringify([system, tools, messages.map(({ text, calls }) => [text, calls])]).length / 4;

/** A script that is charged for its whole history at each turn, as a provider's model is, and refuses too long a one. */
function metered(turns, contextTokens = Infinity) {
  const script = scriptedModel(turns);
  const reply = async (request) => {
    const input = Math.round(sizeOf(request));
    return input > contextTokens
      ? { kind: "overflow" }
      : { ...(await script.reply(request)), usage: { input, output: 50 } };
  };
  return { name: "metered", reply };
}

test.each([
  ["sorts an inbox of 100 notes", 100, upTo(100).flatMap((n) => [read(n), move(n)]), 100],
  [
    "summarises 200 notes",
    200,
    [...upTo(200).map(read), { tool: "add_note", args: { title: "All", folder: "filed" } }],
    1,
  ],
])(
  "with the default limits, a model that makes one call a turn %s, and the user gets one review",
  async (_, count, calls, filed) => {
    const notes = inbox(count);
    let reviews = 0;
    const reviewer = (review) => ++reviews && answering(() => "accept")(review);
    const model = metered([...calls, { answer: "Done." }]);
    const { conversation } = await openConversation(
      { notes },
      { model, ask: "draft", reviewing: { reviewer, onOutcome() {} } },
    );
    expect([(await conversation.send({ task: "Go." })).answer, reviews]).toEqual(["Done.", 1]);
    expect(Object.keys(filesIn(notes)).filter((name) => name.startsWith("filed/"))).toHaveLength(filed);
  },
);

test.each([
  ["is known", { contextTokens: 6000 }],
  ["shows only in its refusals", {}],
])("a job whose calls alone outgrow the context finishes, where that %s", async (_, known) => {
  const sent = [];
  const { reply } = metered([...upTo(150).map(() => COUNT), { answer: "Done." }], 6000);
  const model = { name: "small", ...known, reply: (request) => sent.push(request.messages[0].text) && reply(request) };
  expect((await runAgent({ task: "Count.", model, notes: inbox(1) })).answer).toBe("Done.");
  expect(sent.at(-1)).toMatch(/^Count\.\n\n\[From Holdfast: earlier calls [^[]+$/);
});

test("a long note comes in pages that fit the model's context", async () => {
  const notes = folderWith({ "long.md": "A line of a long note.\n".repeat(3700) });
  const firstPage = async (contextTokens) =>
    (await runScript([{ tool: "read_note", args: { name: "long" } }], { notes, contextTokens })).calls[0].result;
  expect((await firstPage(200_000)).cursor).toBeUndefined();
  expect((await firstPage(8000)).text.length).toBeLessThan(9000);
});

test("unattended at a limit, the model says what is left, and the calls past it take a few lines", async () => {
  const notes = inbox(45);
  const model = scriptOf(upTo(45).map(move), { answer: "18 notes are left." });
  const args = ["run", "Go.", "--notes", notes, "--model", model, "--allow", "move_note", "--max-steps", "27"];
  const { code, stdout, stderr } = await holdfast(args);
  expect([code, stdout, stderr.match(/refused/g).length]).toEqual([4, "18 notes are left.\n", 3]);
  expect(stderr).toMatch(/and 15 more like it\nStopped. The run reached its limit of 27 steps. --max-steps/);
});

test.each([
  ["steps", { maxSteps: 2 }, COUNT],
  ["tokens", { maxTokens: 3000 }, COUNT],
  ["repeats", {}, read(9)],
  ["time", { maxTime: 0.3 }],
])("at the limit of %s the model gets one turn, in which no call is made", async (limit, limits, call) => {
  const notes = inbox(1);
  const run = (last) => {
    const reply = async ({ messages }) => {
      if (messages.at(-1).text.includes("what is left")) return last;
      if (!call) return new Promise(() => {});
      return turn([{ id: "", name: call.tool, args: call.args ?? {} }], { usage: { input: 2000, output: 0 } });
    };
    return runAgent({ task: "Go.", model: { name: "own", reply }, notes, allow: ["delete_note"], ...limits });
  };
  const told = await run(turn([], { text: "Half is done." }));
  expect([told.stopped, told.answer, told.said]).toEqual([limit, undefined, "Half is done."]);
  expect(traceIn(told.trace).at(-1)).toMatchObject({ stopped: limit, said: "Half is done." });
  const deaf = await run(
    turn([{ id: "x", name: "delete_note", args: { name: "inbox/n0.md" } }], { text: "Deleting." }),
  );
  expect([deaf.stopped, deaf.said, Object.keys(filesIn(notes))]).toEqual([limit, "Deleting.", ["inbox/n0.md"]]);
});

test("what the model said at a limit is there for the next message, and not for a run that just goes on", async () => {
  const options = { notes: inbox(1), maxSteps: 1 };
  const stop = async () => (await runScript([COUNT, { answer: "One is left." }], options)).run;
  const texts = async (more) =>
    (await runScript([], { ...options, ...more })).seen[0].messages.slice(3).map(({ text }) => text);
  expect(await texts({ resume: await stop(), task: "Which?" })).toEqual(["One is left.", "Which?"]);
  expect(await texts({ resume: await stop(), task: undefined })).toEqual([]);
});

test("a model that repeats a call to no end is stopped long before the limit on tokens", async () => {
  const reply = async () => turn([{ id: "", name: "count_notes", args: {} }], { usage: { input: 50_000, output: 0 } });
  const { stopped, steps } = await runAgent({ task: "Go.", model: { name: "own", reply }, notes: inbox(1) });
  expect([stopped, steps.length]).toEqual(["repeats", 32]);
});

test("a page fits a small --max-result, also where nothing is known of the context", async () => {
  const { calls } = await runScript([{ tool: "read_notes" }], { notes: inbox(20), maxResult: 3000 });
  expect(calls[0].result).toMatchObject({ total: 20, cursor: expect.any(String) });
});

test("failing calls that take turns are a loop too", async () => {
  const { stopped, calls } = await runScript(
    upTo(20).map((n) => read(8 + (n % 2))),
    { notes: inbox(1) },
  );
  expect([stopped, calls.length]).toEqual(["repeats", 5]);
});

test.each([
  [true, ["asks for 5 calls", "limit of 2 steps"], 8, "Done."],
  [false, ["asks for 5 calls"], 2, undefined],
])(
  "a user who is there is asked before a limit cuts a turn, and a no is final: %s",
  async (goesOn, questions, made, answer) => {
    const asked = [];
    const askToGoOn = async (what) => asked.push(what) && goesOn;
    const model = scriptedModel([COUNT, upTo(5).map(() => COUNT), [COUNT, COUNT], { answer: "Done." }]);
    const { conversation, lines } = await openConversation(
      { notes: inbox(1), limits: { maxSteps: 2 } },
      { model, askToGoOn },
    );
    expect((await conversation.send({ task: "Go." })).answer).toBe(answer);
    expect(asked).toEqual(questions.map((words) => expect.stringContaining(words)));
    expect(lines.filter(({ gate }) => gate?.verdict === "allowed")).toHaveLength(made);
  },
);

test("a review of many calls is told in a few words", async () => {
  const model = scriptedModel([upTo(60).map(move), { answer: "Done." }, { answer: "As you wish." }]);
  let told = "";
  const reply = (request) => {
    told = request.messages.at(-1).text;
    return model.reply(request);
  };
  const reviewer = answering((item, { items }) => (items.indexOf(item) < 50 ? "accept" : "reject"));
  const options = { model: { ...model, reply }, ask: "draft", reviewing: { reviewer, onOutcome() {} } };
  await (await openConversation({ notes: inbox(60) }, options)).conversation.send({ task: "Go." });
  expect(told).toMatch(
    /^The draft .* 50 calls of it took effect\.\n\nThe held calls (\w+, ){9}\w+ \(move_note\) .* were refused\.\n.*$/,
  );
});
