// What attachments cost a search.

import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { pdf } from "../../test/support/documents.js";

const RUNS = 9;
const LETTERS = "abcdefghijklmnopqrstuvwxyz";
const scratch = mkdtempSync(join(tmpdir(), "holdfast-bench-"));
let state = 1;
/** The word of this rank, of 20,000. */
const spell = (rank: number) =>
  [
    ...createHash("md5")
      .update(String(rank))
      .digest()
      .subarray(0, 3 + (rank % 6)),
  ]
    .map((byte) => LETTERS[byte % 26])
    .join("");
const WORDS = Array.from({ length: 20_000 }, (_, rank) => spell(rank));
const ask = (...ranks: number[]) => ranks.map(spell).join(" ");

/** By Zipf's law. */
function word() {
  state = (state * 48_271) % 2_147_483_647;
  return WORDS[Math.floor(WORDS.length ** (state / 2_147_483_647))];
}

const prose = (lines: number) =>
  Array.from({ length: lines }, () => Array.from({ length: 14 }, word).join(" ")).join("\n");
const median = (values: number[]) => Math.round(values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0);

function makeVault(name: string, pdfs: number, pages: number, journal = 0) {
  const write = (path: string, content: string | Buffer) => {
    mkdirSync(dirname(join(scratch, name, path)), { recursive: true });
    writeFileSync(join(scratch, name, path), content);
  };
  for (let n = 0; n < 1000; n++) write(`notes/${n % 20}/${n}.md`, prose(10));
  for (let n = 0; n < journal; n++) write(`journal/${n}.md`, `${prose(10)}\n![[${n}.png]]`);
  for (let n = 0; n < pdfs; n++) write(`files/${n}.pdf`, pdf(...Array.from({ length: pages }, () => prose(40))));
  return join(scratch, name);
}

async function open(folder: string, home: string) {
  const args = [
    resolve("dist/holdfast.cjs"),
    "notes",
    folder,
    ...(folder.endsWith("journal") ? ["--exclude=journal"] : []),
  ];
  const transport = new StdioClientTransport({ command: process.execPath, args, env: { HOLDFAST_HOME: home } });
  const [client, begun] = [new Client({ name: "bench", version: "0" }), performance.now()];
  await client.connect(transport);
  const start = performance.now() - begun;
  const search = async (args: Record<string, unknown> = { query: ask(213) }) => {
    const before = performance.now();
    const { structuredContent } = await client.callTool({ name: "search_notes", arguments: args });
    return { ms: performance.now() - before, pending: (structuredContent as { pending?: number }).pending ?? 0 };
  };
  const measureMemory = () =>
    Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${transport.pid}/status`, "utf8"))?.[1]) / 1024;
  return { start, search, measureMemory, close: () => client.close() };
}

const printRow = (...cells: unknown[]) => console.log(`| ${cells.join(" | ")} |`);
const [none, few] = [makeVault("none", 0, 0), makeVault("few", 5, 10)];
const [short, long, journal] = [
  makeVault("short", 500, 2),
  makeVault("long", 500, 20),
  makeVault("journal", 5, 10, 2000),
];
const settings: [string, string, string?][] = [
  ["No attachments", none],
  ["5 PDFs of 10 pages", few],
  ["500 PDFs of 20 pages", long],
  ["The same, cached", long, `${long}-home`],
];

printRow("Once all is read", "Reading took, in one run", "Search for two words", "Ranked search, five words", "Memory");
printRow(...Array(5).fill("---"));
for (const [name, folder] of Object.entries({
  "No attachments": none,
  "500 PDFs of 2 pages": short,
  "500 PDFs of 20 pages": long,
  "5 PDFs, and 2,000 excluded notes with links": journal,
})) {
  const server = await open(folder, `${folder}-home`);
  const begun = performance.now();
  while ((await server.search()).pending > 0) await sleep(250);
  const read = folder === none ? "" : `${((performance.now() - begun) / 1000).toFixed(1)} s`;
  await sleep(1000);
  const time = async (args: Record<string, unknown>) => {
    const times = [];
    for (let run = 0; run < RUNS; run++) times.push((await server.search(args)).ms);
    return median(times);
  };
  const [words, question] = [
    await time({ query: ask(213, 344) }),
    await time({ query: ask(213, 344, 13_007, 82, 10_367), match: "any" }),
  ];
  printRow(name, read, `${words} ms`, `${question} ms`, `${Math.round(server.measureMemory())} MB`);
  await server.close();
}

const samples = settings.map(() => [] as Record<"start" | "ms" | "pending" | "memory", number>[]);
for (let run = 0; run < RUNS; run++) {
  for (const [index, [, folder, home]] of settings.entries()) {
    const server = await open(folder, home ?? join(scratch, `home-${run}-${index}`));
    samples[index]?.push({ start: server.start, ...(await server.search()), memory: server.measureMemory() });
    await server.close();
  }
}
console.log();
printRow("A new server, with", "Start", "First search", "Files still to come", "Memory");
printRow(...Array(5).fill("---"));
for (const [index, [name]] of settings.entries()) {
  const of = (key: "start" | "ms" | "pending" | "memory") => median(samples[index]?.map((sample) => sample[key]) ?? []);
  printRow(name, `${of("start")} ms`, `${of("ms")} ms`, of("pending"), `${of("memory")} MB`);
}
rmSync(scratch, { recursive: true });
