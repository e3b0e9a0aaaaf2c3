import { expect, test } from "vitest";
import { puppet } from "../support/puppet.js";
import { connectTo } from "../support/web-puppet.js";

const error = (code, message) => ({ error: { code, message } });

async function start(spec, options = {}) {
  const server = puppet({ tools: [{ name: "act", text: "done" }], ...spec });
  const { connection, call } = await connectTo({ kind: "stdio", env: {}, ...server.entry }, options);
  return { call, failure: connection.failure, starts: server.events().filter(({ pid }) => pid).length, server };
}

test.each([
  error(-32601, "Method not found"),
  { error: "nein" },
  { id: null, ...error(-32600, "_meta is missing") },
  { result: { protocolVersion: "2026-07-28", capabilities: {} } },
  "exit",
])("a program of revision 2026-07-28 alone starts, though it meets the older handshake with %j", async (refusal) => {
  const { call, failure } = await start({ refusal });
  expect([failure, (await call()).result.content]).toEqual([undefined, [{ type: "text", text: "done" }]]);
});

test("an older program is started once, and never probed", async () => {
  expect(await start({ discover: "exit" })).toMatchObject({ failure: undefined, starts: 1 });
});

test.each([
  [error(-32601, "Method not found"), ""],
  [error(1, "no licence"), ""],
  [error(1, "the disk is full"), "\nAsked in revision 2026-07-28, it failed: the disk is full"],
  ["exit", "\nAsked in revision 2026-07-28, it exited with code 3."],
])("a broken program's own refusal is told, and the probe's only if that says more: %j", async (discover, more) => {
  const { failure, server } = await start({ refusal: error(1, "no licence"), discover });
  expect([failure, server.survivors()]).toEqual([`The server web did not start: it failed: no licence.${more}`, []]);
});

test("a broken program that ignores the probe is not given the whole time for a start again", async () => {
  const before = performance.now();
  const { failure } = await start({ refusal: "exit", discover: "hang" }, { limits: { startTimeout: 5 } });
  expect(failure).toMatch(/did not start: it exited with code 3\.\n.* did not answer in time/);
  expect(performance.now() - before).toBeLessThan(5000);
});
