import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { Client } from "@modelcontextprotocol/client";
import { getDefaultEnvironment, StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const NOTES = 100;
const WARM_UP_ROUNDS = 10;
const ROUNDS = 30;
const MEMORY_CALLS = 100_000;
const IN_FLIGHT = 100;
const ERAS = ["2025", "2026"] as const;

const toTreePath = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));
const BINARY = toTreePath("../../dist/holdfast.cjs");
const EVERYTHING = toTreePath("../../node_modules/@modelcontextprotocol/server-everything/dist/index.js");

const { only } = parseArgs({ options: { only: { type: "string" } } }).values;
const folder = mkdtempSync(join(tmpdir(), "holdfast-bench-"));
const env = { ...getDefaultEnvironment(), HOLDFAST_HOME: join(folder, "home") };
const notes = join(folder, "notes");

interface Workload {
  readonly title: string;
  readonly direct: readonly string[];
  readonly proxied: readonly string[];
  /** The eras in which a host can also call the server directly. */
  readonly eras: readonly Era[];
  readonly callsARound: number;
  /** Makes the call with this number, and checks that the answer is its own. */
  call(client: Client, number: number): Promise<void>;
}

type Era = (typeof ERAS)[number];

const readNote: Workload = {
  title: "`read_note`, 2 kB",
  direct: [BINARY, "notes", notes],
  proxied: [BINARY, "proxy", "--notes", notes],
  eras: ERAS,
  callsARound: 100,
  async call(client, number) {
    const result = await client.callTool({ name: "read_note", arguments: { name: `${number % NOTES}.md` } });
    assert((result.structuredContent as { text: string }).text.startsWith(`# Note ${number % NOTES}\n`));
  },
};

/** The two ways to a server, which is trusted as a user would trust it. */
function trust(script: string): Pick<Workload, "direct" | "proxied"> {
  const config = join(mkdtempSync(join(folder, "config-")), "holdfast.json");
  writeFileSync(config, JSON.stringify({ mcpServers: { bench: { command: process.execPath, args: [script] } } }));
  execFileSync(process.execPath, [BINARY, "trust", "--yes", "--config", config], { env });
  return { direct: [script], proxied: [BINARY, "proxy", "--config", config] };
}

function echoOf(title: string, script: string, eras: readonly Era[]): Workload {
  return {
    ...trust(script),
    title,
    eras,
    callsARound: 100,
    async call(client, number) {
      const { content } = await client.callTool({ name: "echo", arguments: { message: String(number) } });
      assert(content[0]?.type === "text" && content[0].text === `Echo: ${number}`);
    },
  };
}

function largeOf(title: string, name: "text" | "records", kilobytes: number): Workload {
  return {
    ...trust(toTreePath("large.js")),
    title,
    eras: ["2025"],
    callsARound: Math.ceil(1000 / kilobytes),
    async call(client, number) {
      const { content } = await client.callTool({ name, arguments: { kilobytes, number } });
      assert(content[0]?.type === "text" && content[0].text.slice(0, 50).includes(`Result ${number}.`));
    },
  };
}

async function connect(args: readonly string[], era: Era): Promise<{ client: Client; pid: number; log: Readable }> {
  const transport = new StdioClientTransport({ command: process.execPath, args: [...args], env, stderr: "pipe" });
  const versionNegotiation = era === "2026" ? { mode: { pin: "2026-07-28" } } : undefined;
  const client = new Client({ name: "bench", version: "1" }, { versionNegotiation });
  await client.connect(transport);
  await client.listTools();
  return { client, pid: transport.pid as number, log: transport.stderr as Readable };
}

function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] as number;
}

async function timed(workload: Workload, client: Client, calls: number): Promise<number[]> {
  const times: number[] = [];
  for (let number = 0; number < calls; number++) {
    const start = performance.now();
    await workload.call(client, number);
    times.push(performance.now() - start);
  }
  return times;
}

/** The three ways take turns, so that whatever else the machine does slows each alike. */
async function latencyRow(workload: Workload, era: Era): Promise<string> {
  const ways = await Promise.all([
    connect(workload.direct, era),
    connect([toTreePath("forwarder.js"), ...workload.direct], era),
    connect(workload.proxied, era),
  ]);
  for (const { client } of ways) await timed(workload, client, WARM_UP_ROUNDS * workload.callsARound);
  const times = ways.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, { client }] of ways.entries())
      times[index]?.push(...(await timed(workload, client, workload.callsARound)));
  }
  await Promise.all(ways.map(({ client }) => client.close()));
  const [direct, bare, proxied] = times.map(median) as [number, number, number];
  const cells = [direct, bare, proxied].map((ms) => `${ms.toFixed(3)} ms`);
  return `| ${[workload.title, era, ...cells, (proxied / bare).toFixed(2)].join(" | ")} |`;
}

async function memoryRow(echo: Workload, era: Era): Promise<string> {
  const probe = ["--expose-gc", "--require", toTreePath("memory-probe.cjs")];
  const { client, pid, log } = await connect([...probe, ...echo.proxied], era);
  const lines = createInterface({ input: log })[Symbol.asyncIterator]();
  const samples: NodeJS.MemoryUsage[] = [];
  for (let calls = IN_FLIGHT; calls <= MEMORY_CALLS; calls += IN_FLIGHT) {
    await Promise.all(Array.from({ length: IN_FLIGHT }, (_, number) => echo.call(client, calls + number)));
    if (calls % (MEMORY_CALLS / 5) !== 0) continue;
    process.kill(pid, "SIGUSR2");
    samples.push(JSON.parse(String((await lines.next()).value).replace("memory ", "")) as NodeJS.MemoryUsage);
  }
  await client.close();
  const heaps = samples.map(({ heapUsed }) => heapUsed / 2 ** 20);
  const cells = samples.map(({ rss }, index) => `${heaps[index]?.toFixed(1)} (${Math.round(rss / 2 ** 20)})`);
  return `| ${era} | ${cells.join(" | ")} |`;
}

try {
  mkdirSync(notes);
  const body = "A line of an ordinary note, with a few words on it.\n".repeat(40);
  for (let number = 0; number < NOTES; number++)
    writeFileSync(join(notes, `${number}.md`), `# Note ${number}\n${body}`);
  const echo = echoOf("`echo` of a one-tool server", toTreePath("echo.js"), ERAS);
  const workloads = [
    readNote,
    echo,
    echoOf("`echo` of `everything`", EVERYTHING, ["2025"]),
    largeOf("Text, 20 kB", "text", 20),
    largeOf("Text, 1 MB", "text", 1000),
    largeOf("Records, 20 kB", "records", 20),
    largeOf("Records, 1 MB", "records", 1000),
  ];

  if (only !== "memory") {
    console.log(
      "| Read | Client's era | Direct | A bare forwarder | `holdfast proxy` | × forwarder |\n| --- | --- | --- | --- | --- | --- |",
    );
    for (const workload of workloads) for (const era of workload.eras) console.log(await latencyRow(workload, era));
  }
  if (only !== "latency") {
    console.log(
      "\n| Client's era | 20,000 calls | 40,000 | 60,000 | 80,000 | 100,000 |\n| --- | --- | --- | --- | --- | --- |",
    );
    for (const era of ERAS) console.log(await memoryRow(echo, era));
    console.log(`\nMB of heap (resident). The calls ran ${IN_FLIGHT} at a time, and each got its own answer.`);
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
