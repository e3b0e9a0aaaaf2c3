import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "vitest";
import { filesIn, folderWith, jsonLines } from "../support/files.js";
import { holdfast, startHoldfast } from "../support/holdfast.js";
import { MOCK_KEY, type MockReply, mockModel } from "../support/mock-model.js";

const NOTES = { "a.md": "The review is on Sunday.", "long.md": "A long line of words.\n".repeat(300) };
const DONE = { text: "Sunday." };
const reading = (name) => ({ calls: [{ name: "read_note", args: { name } }] });

/** A notes folder, a home and a mock provider, with the command line that joins them. */
async function world(onTestFinished, provider, replies: MockReply[], env = {}) {
  const mock = await mockModel(provider, replies, onTestFinished);
  const notes = folderWith(NOTES);
  const home = folderWith();
  const options = { env: { ...mock.env, HOLDFAST_HOME: home, ...env } };
  const start = (...flags) => startHoldfast(["run", "When is it?", "--notes", notes, ...mock.args, ...flags], options);
  const traceFile = () => join(home, Object.keys(filesIn(home)).find((name) => name.endsWith(".jsonl"))!);
  const trace = () => {
    const lines = jsonLines(readFileSync(traceFile(), "utf8"));
    if (lines.some(({ step }, index) => step !== index)) throw new Error("The trace's steps are out of order.");
    return lines;
  };
  return { mock, notes, options, start, trace, traceFile };
}

describe.concurrent("a run with a provider", () => {
  test("outlasts 429, 500 and cut streams, and acts on no half of a turn", async ({ expect, onTestFinished }) => {
    const half = { text: "Deleting.", calls: [{ name: "delete_note", args: { name: "a.md" } }] };
    const cutOff = { calls: [{ name: "delete_note", args: '{"name": "a.md"' }], tooLong: true };
    const replies = [{ status: 429 }, { status: 500 }, cutOff, { ...half, fault: "cut" }, reading("a.md")];
    const { start, trace, notes } = await world(onTestFinished, "openai", [
      ...replies,
      { ...half, fault: "reset" },
      DONE,
    ]);
    const { code, stdout, stderr } = await start("--allow", "delete_note").ended;
    expect({ code, stdout }).toEqual({ code: 0, stdout: "Sunday.\n" });
    expect(stderr.match(/Asking again/g)).toHaveLength(4);
    expect(filesIn(notes)).toEqual(NOTES);
    expect(trace().slice(1)).toMatchObject([
      { tool: "delete_note", outcome: "invalid" },
      { tool: "read_note", usage: { input: 100, cached: 60, output: 7 } },
      { answer: "Sunday." },
    ]);
  });

  test.for([
    ["a lasting 500", { status: 500, message: `Bad key ${MOCK_KEY}` }, 1, "model", /500.*Tried 5 times/],
    ["silence", "hang", 1, "model", /HOLDFAST_MODEL_TIMEOUT/],
    ["a flood", "flood", 1, "model", /2,000,000 characters/],
    ["an abnormal ending", { text: "It is on", reason: "pause_turn" }, 1, "model", /pause_turn.*Tried 3 times/],
    ["an answer that is cut off", { text: "It is on", tooLong: true }, 1, "model", /output limit/],
    ["an overflow that no room mends", "overflow", 4, "context", /does not fit/],
  ])("stops in good order on %s", async ([, reply, code, stopped, message], { expect, onTestFinished }) => {
    const env = reply === "hang" ? { HOLDFAST_MODEL_TIMEOUT: "0.2" } : {};
    const { start, trace } = await world(onTestFinished, "anthropic", [reply], env);
    const ended = await start().ended;
    expect(ended).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(message) });
    expect(trace().at(-1)).toMatchObject({ stopped, message: expect.stringMatching(message) });
    expect(JSON.stringify([ended, trace()])).not.toContain(MOCK_KEY);
  });

  test("makes room after an overflow, and tells the model", async ({ expect, onTestFinished }) => {
    const replies = [reading("long.md"), reading("a.md"), "overflow", DONE];
    const { start, mock, trace } = await world(onTestFinished, "openai-compatible", replies);
    expect(await start().ended).toMatchObject({ code: 0, stdout: "Sunday.\n" });
    expect(mock.requests[3].text).toMatch(/removed to make room.*on Sunday/);
    expect(mock.requests[3].text).not.toContain("A long line");
    expect(trace()[1].result.text).toBe(NOTES["long.md"]);
  });

  test("keeps within the window that Ollama reports", async ({ expect, onTestFinished }) => {
    const replies = [reading("long.md"), DONE];
    const { start, mock, trace } = await world(onTestFinished, "ollama", replies, { OLLAMA_API_KEY: "ollama" });
    mock.ollama.maximum = 2048;
    expect(await start().ended).toMatchObject({ code: 0 });
    expect([mock.requests[1].text, mock.ollama.overflows]).toEqual([expect.stringContaining("cursor"), 0]);
    expect(trace()[0].model, "a placeholder key is no secret").toBe("ollama:mock");
  });

  test.skipIf(process.platform === "win32")(
    "Ctrl-C ends a hang, and the resumed run sends the very same request, signature and all",
    async ({ expect, onTestFinished }) => {
      const replies = [{ ...reading("a.md"), text: "Let me look.", signature: "c2ln+/==" }, "hang", DONE];
      const { start, mock, options, trace } = await world(onTestFinished, "google", replies);
      const { child, ended } = start();
      await expect.poll(() => mock.requests.length, { timeout: 30_000 }).toBe(2);
      child.kill("SIGINT");
      expect(await ended).toMatchObject({ code: 130 });

      expect(await holdfast(["run", "--resume", "last", ...mock.args], options)).toMatchObject({ code: 0 });
      const [, before, after] = mock.requests.map(({ text }) => text.replace(/Today is [^.]+/, ""));
      expect(after).toContain('"c2ln+/=="');
      expect(after).toBe(before);
      expect(trace().slice(2)).toMatchObject([{ stopped: "interrupted" }, { answer: "Sunday." }]);
    },
  );

  test("can be played again from its trace", async ({ expect, onTestFinished }) => {
    const both = {
      calls: [...reading("a.md").calls, { name: "delete_note", args: { name: "a.md" } }, { name: "nope" }],
    };
    const { start, trace, traceFile, notes, options } = await world(onTestFinished, "google", [both, DONE]);
    expect(await start().ended).toMatchObject({ code: 3 });
    const gist = (lines) =>
      lines.map(({ turn, tool, args, gate, answer }) => [turn, tool, args, gate?.verdict, answer]);
    const recorded = gist(trace());
    const replay = await holdfast(
      ["run", "Again.", "--notes", notes, "--model", `script:${traceFile()}`, "--json"],
      options,
    );
    expect(replay.code).toBe(3);
    expect(gist(jsonLines(replay.stdout))).toEqual(recorded);
  });
});
