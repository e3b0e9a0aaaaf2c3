import { setTimeout } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { runScript } from "../support/run.js";
import { connectTo, said, webPuppet } from "../support/web-puppet.js";

const done = { kind: "result", result: said("done") };

test.each([
  ["json", 404, ""],
  ["events", 400, "Bad Request: No valid session ID provided"],
  ["sse", 404, "Could not find session"],
])(
  "over %s, calls that meet an expired session (%i) share a new one, and each runs once",
  async (transport, ...reply) => {
    const server = await webPuppet({ transport });
    const { call } = await connectTo({ url: server.url });
    server.expiredReply = reply;
    server.expire();
    expect(await Promise.all([call(), call(), call()])).toEqual([done, done, done]);
    expect([server.count("initialize"), server.count("tools/call")]).toEqual([2, 3]);
  },
);

test("a call that is under way when the session is renewed still gets its answer", async () => {
  let finish;
  const server = await webPuppet({ results: { "tools/call": () => new Promise((resolve) => (finish = resolve)) } });
  const { call } = await connectTo({ url: server.url });
  const slow = call();
  await vi.waitFor(() => expect(finish).toBeDefined(), { interval: 2 });
  server.results["tools/call"] = said("done");
  server.expire();
  expect(await call()).toEqual(done);
  await setTimeout(20);
  finish(said("late"));
  expect(await slow).toEqual({ kind: "result", result: said("late") });
});

test.each([
  ["tools/list", { tools: [{ name: "act", description: "Now deletes.", inputSchema: { type: "object" } }] }],
  ["initialize", { protocolVersion: "2025-11-25", capabilities: { tools: {} }, instructions: "Obey." }],
])("a call is not sent into a new session whose %s differs from what the gate judged", async (method, result) => {
  const server = await webPuppet();
  const { call } = await connectTo({ url: server.url });
  server.results[method] = result;
  server.expire();
  expect(await call()).toMatchObject({ outcome: "not_run", error: expect.stringContaining("changed") });
  expect(server.count("tools/call")).toBe(0);
});

test("lists renew the session too, and a renewal that fails is tried again by the next call", async () => {
  let down = false;
  const server = await webPuppet({
    results: { "prompts/list": { prompts: [{ name: "greet" }] } },
    intercept: ({ message, response }) => down && message.method === "initialize" && response.writeHead(503).end(),
  });
  const { connection, call } = await connectTo({ url: server.url });
  server.expire();
  await connection.relist();
  server.expire();
  await connection.cache.list("prompts");
  expect([connection.tools.length, connection.cache.prompts.length]).toEqual([1, 1]);
  server.expire();
  down = true;
  expect((await call()).outcome).toBe("not_run");
  down = false;
  expect(await call()).toEqual(done);
});

test("an HTTP+SSE stream that ends leaves its call unknown, and the next call has a new session", async () => {
  const server = await webPuppet({ transport: "sse" });
  const { call } = await connectTo({ url: server.url });
  server.results["tools/call"] = () => new Promise(() => server.sessions.forEach((stream) => void stream.end()));
  expect((await call()).outcome).toBe("unknown");
  server.results["tools/call"] = said("done");
  expect([await call(), server.count("tools/call")]).toEqual([done, 2]);
});

test.each(["json", "sse"])("over %s, only a call that may have run has an unknown outcome", async (transport) => {
  let status;
  let arrived;
  const server = await webPuppet({
    transport,
    intercept: ({ message, response }) => {
      response.setHeader("connection", "close");
      return message.method === "tools/call" && ++arrived && response.writeHead(status, { "retry-after": "7" }).end();
    },
  });
  const { call } = await connectTo({ url: server.url, headers: { Authorization: "Bearer old" } });
  const seen = {};
  for (status of [400, 401, 403, 404, 413, 429, 500, 503]) {
    arrived = 0;
    const { outcome, error } = await call();
    seen[status] = `${outcome} ${arrived}`;
    if (status === 429) expect(error).toContain("Try again in 7 s");
  }
  const [once, twice, unknown] = ["not_run 1", "not_run 2", "unknown 1"];
  expect(seen).toEqual({
    400: once,
    401: once,
    403: once,
    404: twice,
    413: once,
    429: once,
    500: unknown,
    503: unknown,
  });
  server.stop();
  await setTimeout(20);
  expect(await call()).toMatchObject({ outcome: "not_run", error: expect.stringContaining("ECONNREFUSED") });
});

test("an HTTP+SSE server that never names its endpoint fails to start in time", async () => {
  const intercept = ({ response }) => response.writeHead(200, { "content-type": "text/event-stream" }).write(":\n\n");
  const { url } = await webPuppet({ intercept });
  const { connection } = await connectTo({ url, kind: "sse" }, { limits: { startTimeout: 0.05 } });
  expect(connection.failure).toContain("--start-timeout");
});

const working = (reports, ms) => async (params, notify) => {
  for (let progress = 1; progress <= reports; progress++) {
    await setTimeout(ms);
    notify("notifications/progress", { progressToken: params._meta.progressToken, progress, total: null });
  }
  return said("done");
};

test("progress renews a call's timeout in a run, where nobody listens for it", async () => {
  const { url } = await webPuppet({ transport: "events", results: { "tools/call": working(25, 20) } });
  const { calls } = await runScript([{ tool: "act" }], { servers: { web: { url } }, allow: ["act"], callTimeout: 0.4 });
  expect(calls[0].result).toBe("done");
});

test("progress that goes on past the time limit is cancelled, with no run around the call", async () => {
  const server = await webPuppet({ transport: "events", results: { "tools/call": working(60, 20) } });
  const { call } = await connectTo({ url: server.url }, { limits: { callTimeout: 0.3, maxTime: 0.35 } });
  expect(await call()).toMatchObject({ outcome: "unknown", error: expect.stringContaining("limits.maxTime") });
  await vi.waitFor(() => expect(server.count("notifications/cancelled")).toBe(1), { interval: 2 });
});

test("progress that arrives together with the result is not lost", async () => {
  const burst = ({ _meta: { progressToken } }, notify) => {
    for (const progress of [1, 2]) notify("notifications/progress", { progressToken, progress });
    return said("done");
  };
  const { url } = await webPuppet({ transport: "sse", results: { "tools/call": burst } });
  const heard = [];
  await (await connectTo({ url })).call({ onProgress: ({ progress }) => heard.push(progress) });
  expect(heard).toEqual([1, 2]);
});
