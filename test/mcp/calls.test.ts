import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { connectTo, said } from "../support/web-puppet.js";

const SERVER = fileURLToPath(new URL("calls-server.js", import.meta.url));
const DONE = { result: said("done") };

/** Gives a function that has the program do some steps: see calls-server.js. */
async function startProgram(limits = {}) {
  const { call } = await connectTo({ kind: "stdio", command: process.execPath, args: [SERVER] }, { limits });
  return (steps, options = {}) => call({ meta: { steps: JSON.stringify(steps) }, ...options });
}

const working = (reports) => Array.from({ length: reports }, (_, progress) => [20, { progress }]).flat();

test("a program's answers find their calls in any order, and with the id as text", async () => {
  const act = await startProgram();
  const responses = await Promise.all([act([30, { result: said("a") }]), act([{ result: said("b"), asText: true }])]);
  expect(responses.map(({ result }) => result)).toEqual([said("a"), said("b")]);
});

test("a program's error is a failure, and a message with no result or error is passed over", async () => {
  const act = await startProgram();
  const response = await act([{}, { error: { code: -32602, message: "No.", data: 7 } }]);
  expect(response).toMatchObject({ outcome: "failed", error: "No.", fault: { code: -32602, data: 7 } });
});

test("a program's result is checked, and cannot pass for a later revision's question", async () => {
  const act = await startProgram();
  const content = [{ type: "text", text: "done", stray: 1 }];
  expect(await act([{ result: { content, resultType: "input_required" } }])).toEqual({ kind: "result", ...DONE });
});

test("a program's progress arrives if it is valid, and renews the call's timeout", async () => {
  const act = await startProgram({ callTimeout: 0.4 });
  const heard = [];
  const onProgress = ({ progress }) => heard.push(progress);
  expect(await act([{ progress: "half" }, ...working(25), DONE], { onProgress })).toMatchObject(DONE);
  expect(heard).toEqual([...Array(25).keys()]);
});

test.each([
  ["is silent", [], "--call-timeout"],
  ["goes on past the time limit", working(60), "limits.maxTime"],
])("a call whose program %s is cancelled", async (_, steps, limit) => {
  const act = await startProgram({ callTimeout: 0.4, maxTime: 0.45 });
  expect(await act(steps)).toMatchObject({ outcome: "unknown", error: expect.stringContaining(limit) });
  expect((await act(["tell"])).result).toEqual(said("1 cancelled"));
});

test("an interrupt cancels the calls under way, and none that has ended", async () => {
  const act = await startProgram();
  const controller = new AbortController();
  const { signal } = controller;
  await act([DONE], { signal });
  await act([{ error: { code: 1, message: "No." } }], { signal });
  const response = await act([{ progress: 1 }], { signal, onProgress: () => controller.abort() });
  expect(response).toMatchObject({ outcome: "unknown", error: expect.stringContaining("interrupted") });
  expect((await act(["tell"])).result).toEqual(said("1 cancelled"));
});
