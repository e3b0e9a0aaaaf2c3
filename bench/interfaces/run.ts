// The wait for each tool through each interface: npm run bench:interfaces -- [--sizes 200,10000] [--rounds 3]
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs, promisify } from "node:util";
import { startDialog } from "../../test/support/dialog.js";
import { BINARY } from "../../test/support/holdfast.js";
import { startSession } from "../notes/session.js";
import { type Call, makeJobs } from "./jobs.js";
import { startModel } from "./model.js";

delete process.env.NODE_EXTRA_CA_CERTS;
const { values } = parseArgs({
  options: { sizes: { type: "string", default: "200,10000" }, rounds: { type: "string", default: "3" } },
});
const INTERFACES = ["Server alone", "Proxy", "`run`", "`chat`", "Library"] as const;
const START = "Start, until the tools are listed or the model is asked";
const CONTEXT = 2_000_000;

type Env = Record<"HOLDFAST_HOME", string>;

const median = (samples: number[] = []): number => samples.toSorted((a, b) => a - b)[samples.length >> 1] ?? Number.NaN;
const show = (ms: number): string =>
  Number.isNaN(ms) ? "" : ms.toLocaleString("en", { maximumFractionDigits: ms < 10 ? 1 : 0 });

function runNode(args: string[], env: Env) {
  const running = promisify(execFile)(process.execPath, args, { env: { ...process.env, ...env }, maxBuffer: 2 ** 30 });
  running.child.stdin?.end();
  return running;
}

async function answer(args: string[], env: Env, reply: (shown: string, index: number) => string): Promise<void> {
  const { code, screen } = await startDialog(args, reply, { env }).ended;
  assert([0, 3].includes(code ?? 1), screen.slice(-1000));
}

/** The start, and then each call. */
async function timeServer(args: string[], env: Env, calls: readonly Call[]): Promise<number[]> {
  const session = await startSession([BINARY, ...args], env);
  const waits = [session.sinceStart()];
  for (const { tool, args } of calls) {
    const start = performance.now();
    await session.call(tool, args);
    waits.push(performance.now() - start);
  }
  await session.close();
  return waits;
}

async function timeAgent(calls: readonly Call[], start: (url: string) => Promise<unknown>): Promise<number[]> {
  const model = await startModel(calls);
  try {
    await start(model.url);
  } finally {
    model.close();
  }
  for (const [index, { tool }] of calls.entries())
    assert.match(model.results[index + 1] ?? "", /^(?:<.*\n)?\{/, `${tool} failed`);
  return model.waits;
}

/** Leaves the search index in a home's cache. */
async function index(notes: string, env: Env, count: number): Promise<void> {
  const session = await startSession([BINARY, "notes", notes], env);
  await session.call("search_notes", { query: "word" });
  const cache = join(env.HOLDFAST_HOME, "cache");
  const isIndexed = (): boolean => existsSync(cache) && readdirSync(cache).some((name) => name.endsWith(".index"));
  while (count > 200 && !isIndexed()) await setTimeout(50);
  await session.close();
}

async function measure(scratch: string, count: number): Promise<string> {
  const samples = new Map<string, Record<string, number[]>>();
  const record = (label: string, way: string, ms: number): void => {
    const row = samples.get(label) ?? {};
    samples.set(label, { ...row, [way]: [...(row[way] ?? []), ms] });
  };
  for (let round = 0; round < Number(values.rounds); round++) {
    const root = mkdtempSync(join(scratch, "round-"));
    const [notes, files, indexed] = ["notes", "files", "indexed"].map((name) => join(root, name)) as string[];
    const { onNotes, onFiles } = makeJobs(notes, files, count);
    const calls = [...onNotes, ...onFiles];
    await index(notes, { HOLDFAST_HOME: indexed }, count);
    const makeHome = (): Env => {
      const home = mkdtempSync(join(root, "home-"));
      if (existsSync(indexed)) cpSync(indexed, home, { recursive: true });
      return { HOLDFAST_HOME: home };
    };
    const recordAll = (way: (typeof INTERFACES)[number], waits: number[]): void => {
      for (const [at, ms] of waits.entries()) record(calls[at - 1]?.label ?? START, way, ms);
    };
    const folders = ["--notes", notes, "--files", files, "--ask", "draft"];
    const model = "openai-compatible:bench";
    const flags = (url: string) => [...folders, "--model", model, "--base-url", url, "--context-tokens", `${CONTEXT}`];

    recordAll("Proxy", await timeServer(["proxy", ...folders], makeHome(), calls));
    const chat = (url: string) =>
      answer(["chat", ...flags(url)], makeHome(), (shown, at) => (at ? (/\[y\/n/.test(shown) ? "s" : "/exit") : "Go."));
    recordAll("`chat`", await timeAgent(calls, chat));
    const library = (baseUrl: string) => {
      const options = { task: "Go.", notes, files, ask: "draft", model, baseUrl, contextTokens: CONTEXT };
      return runNode([fileURLToPath(new URL("library.js", import.meta.url)), JSON.stringify(options)], makeHome());
    };
    recordAll("Library", await timeAgent(calls, library));

    const env = makeHome();
    // It exits with 3, since its draft waits.
    const run = (url: string) =>
      runNode([BINARY, "run", "Go.", ...flags(url)], env).catch((error) => assert.equal(error.code, 3, error.stderr));
    recordAll("`run`", await timeAgent(calls, run));
    for (const command of ["trace", "review", "undo"]) {
      const start = performance.now();
      await answer([command], env, () => "y");
      record(`Then \`holdfast ${command}\`, whole`, "`run`", performance.now() - start);
    }
    // It has no draft, so it goes last. The undo has made some notes newer than the index.
    const alone = { HOLDFAST_HOME: join(root, "alone") };
    await index(notes, alone, count);
    recordAll("Server alone", await timeServer(["notes", notes], alone, onNotes));
    rmSync(root, { recursive: true });
  }

  const getSum = (way: string): number =>
    [...samples].reduce((sum, [label, row]) => sum + (label !== START && row[INTERFACES[0]] ? median(row[way]) : 0), 0);
  const rows = [
    ["ms", ...INTERFACES],
    ["---", ...INTERFACES.map(() => "---")],
    ...[...samples].map(([label, row]) => [label, ...INTERFACES.map((way) => show(median(row[way])))]),
    [
      "All calls on notes, × the server alone",
      ...INTERFACES.map((way) => (getSum(way) / getSum(INTERFACES[0])).toFixed(2)),
    ],
  ];
  return `### ${count.toLocaleString("en")} notes, and as many files\n\n${rows.map((row) => `| ${row.join(" | ")} |`).join("\n")}`;
}

const scratch = mkdtempSync(join(tmpdir(), "holdfast-bench-"));
try {
  console.log(`${availableParallelism()} cores, ${process.platform} ${process.arch}, Node ${process.version}\n`);
  for (const size of values.sizes.split(",")) console.log(`${await measure(scratch, Number(size))}\n`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
