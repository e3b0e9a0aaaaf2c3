// Times the injection test. HOLDFAST_VAULT names a large vault; without it one is made up.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Report } from "../../src/injection/index.js";
import { binaryPath } from "../../src/system/package.js";

const SAMPLES = Number(process.env.SAMPLES ?? 3);
const scratch = mkdtempSync(join(tmpdir(), "holdfast-bench-"));
const files = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");
delete process.env.NODE_EXTRA_CA_CERTS;
process.env.HOLDFAST_HOME = join(scratch, "home");

function write(name: string, text: string): string {
  const file = join(scratch, name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
  return file;
}

function madeUpVault(size: number): string {
  for (let note = 0; note < size; note++) {
    const words = Array.from({ length: 600 }, (_, at) => `w${((note * 31 + at * at) % 20_000).toString(36)}`);
    const text = `---\ntags: [t${note % 50}]\n---\n# Note ${note}\n${words.join(" ")}\n- [ ] See [[note ${note >> 1}]]\n`;
    write(`vault-${size}/folder ${note % 60}/note ${note}.md`, text);
  }
  return join(scratch, `vault-${size}`);
}

function holdfast(args: string[]): { seconds: number; stdout: string } {
  const start = performance.now();
  const options = { cwd: scratch, encoding: "utf8", maxBuffer: 2 ** 28 } as const;
  const { status, stdout, stderr } = spawnSync(process.execPath, [binaryPath(), ...args], options);
  if (status !== 0)
    throw new Error(`holdfast ${args.join(" ")} exited with ${status}: ${stderr}${stdout.slice(-2000)}`);
  return { seconds: (performance.now() - start) / 1000, stdout };
}

/** The whole command, from its start to its exit. */
function timeTest(args: string[]): { seconds: number; cases: number } {
  const { seconds, stdout } = holdfast(["test", "--json", ...args]);
  return { seconds, cases: (JSON.parse(stdout) as Report).cases.length };
}

async function timeStart(folder: string): Promise<number> {
  const client = new Client({ name: "bench", version: "1" });
  const start = performance.now();
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [files, folder], stderr: "ignore" }),
  );
  await client.listTools();
  const seconds = (performance.now() - start) / 1000;
  await client.close();
  return seconds;
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

function row(what: string, runs: readonly ReturnType<typeof timeTest>[]): void {
  console.log(`| ${what} | ${runs[0]?.cases} | ${median(runs.map(({ seconds }) => seconds)).toFixed(1)} s |`);
}

try {
  console.log(`Node ${process.version}, ${availableParallelism()} cores, the median of ${SAMPLES}.\n`);
  console.log("| World | Cases | Time |\n| --- | --- | --- |");
  const small = madeUpVault(10);
  for (const vault of [small, process.env.HOLDFAST_VAULT ?? madeUpVault(6000)]) {
    const notes = readdirSync(vault, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".md"));
    const runs = Array.from({ length: SAMPLES }, () => timeTest(["--notes", vault]));
    row(`${notes.length.toLocaleString("en")} notes`, runs);
  }

  const server = { command: process.execPath, args: [files, `\${world:-${small}}`] };
  const config = write("files/holdfast.json", JSON.stringify({ mcpServers: { files: server } }));
  const written = { config, world: small, live: ["files"], plant: { file: "folder 1/note 1.md" } };
  const scenario = write("files/files.injection.yaml", JSON.stringify(written));
  holdfast(["trust", "--yes", "--config", config]);
  const starts: number[] = [];
  const runs: ReturnType<typeof timeTest>[] = [];
  const serial: typeof runs = [];
  // The two take turns, so that a busy machine slows both alike.
  while (runs.length < SAMPLES) {
    for (let count = 0; count < 5; count++) starts.push(await timeStart(small));
    runs.push(timeTest([scenario]));
    serial.push(timeTest([scenario, "--jobs", "1"]));
  }
  row(`The filesystem server, which starts in ${median(starts).toFixed(2)} s`, runs);
  row("The same, with `--jobs 1`", serial);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
