// An MCP server on stdio that does what a JSON file says, however badly. It is written by hand, since the SDK
// would not misbehave. It logs its start and each call beside that file.
import { spawn } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const file = process.argv[2];
const spec = () => JSON.parse(readFileSync(file, "utf8"));
const log = (event) => appendFileSync(`${file}.log`, `${JSON.stringify(event)}\n`);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const said = (text) => ({ content: [{ type: "text", text }] });
const { start, refusal, discover, noisy, stubborn, instructions, pageSize = 1000 } = spec();
let { tools = [] } = spec();
const waiting = [];

log({ pid: process.pid, parent: process.ppid, env: process.env, cwd: process.cwd(), argv: process.argv.slice(3) });
if (stubborn) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
  log({ pid: spawn("sleep", ["600"], { stdio: "inherit" }).pid });
}
if (start) console.error("the database is locked");
if (start === "exit") process.exit(7);

const acts = {
  reply: (tool, args) => tool.result ?? said(tool.text ?? `${tool.name} ${JSON.stringify(args)}`),
  crash: () => process.exit(9),
  hang: () => new Promise(() => {}),
  flood: async () => {
    for (;;) await new Promise((resolve) => process.stdout.write("x".repeat(2 ** 20), resolve));
  },
  reject: () => Promise.reject(new Error("no such record")),
  // Answers only when as many calls wait as the tool says.
  meet: (tool) =>
    new Promise((resolve) => {
      if (waiting.push(resolve) === tool.party) for (const go of waiting.splice(0).reverse()) go(said("met"));
    }),
  slow: () => new Promise((resolve) => setTimeout(resolve, 30, said("done"))),
  change: (tool) => {
    tools = tool.to;
    send({ method: "notifications/tools/list_changed" });
    return said("changed");
  },
};

const methods = {
  "server/discover": () => ({ supportedVersions: ["2026-07-28"], capabilities: { tools: {} } }),
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    instructions,
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: "puppet", version: "1" },
  }),
  "tools/list": ({ cursor = 0 } = {}) => ({
    tools: tools
      .slice(Number(cursor), Number(cursor) + pageSize)
      .map(({ name, description, annotations, inputSchema = { type: "object" } }) => ({
        name,
        description,
        annotations,
        inputSchema,
      })),
    nextCursor: Number(cursor) + pageSize < tools.length ? String(Number(cursor) + pageSize) : undefined,
  }),
  "tools/call": async ({ name, arguments: args }) => {
    const tool = tools.find((candidate) => candidate.name === name);
    log({ call: name, args });
    const result = await acts[tool.act ?? "reply"](tool, args);
    log({ done: name });
    return result;
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined || start === "hang") continue;
  // Each of these is "exit", "hang", or the members of the reply.
  const instead = { initialize: refusal, "server/discover": discover }[method];
  if (instead === "exit") process.exit(3);
  if (instead) {
    if (instead !== "hang") send({ id, ...instead });
    continue;
  }
  if (noisy) process.stdout.write('starting up\n{"level":"info"}\n{broken\nno line break: ');
  Promise.resolve()
    .then(() => methods[method](params))
    .then(
      (result) => send({ id, result: refusal ? { resultType: "complete", ...result } : result }),
      ({ message }) => send({ id, error: { code: -32603, message } }),
    );
}
