// The CPU time of drafting, reviewing and applying: npm run bench:drafts -- [--small] [--rounds N]
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { dialog } from "../../test/support/dialog.js";
import { BINARY } from "../../test/support/holdfast.js";
import { generateVault, randomFrom } from "../notes/vault.js";

const { values } = parseArgs({
  options: { small: { type: "boolean" }, rounds: { type: "string", default: "3" } },
});
const ROUNDS = Number(values.rounds);
const { BULK_NOTES, SIZES } = values.small
  ? { BULK_NOTES: 200, SIZES: [10, 50] }
  : { BULK_NOTES: 6000, SIZES: [100, 1000, 10_000] };
const NOTES = 300;
const LISTS = 20;

const folder = mkdtempSync(join(tmpdir(), "holdfast-bench-"));
const inFolder = (...names: string[]): string => join(folder, ...names);
const env = { ...process.env, HOLDFAST_HOME: inFolder("home"), NODE_EXTRA_CA_CERTS: undefined };
// The shell's `times` counts every process that was waited for, and so the notes server too.
const TIMED = ["sh", "-c", '"$@"; code=$?; times > times; exit $code', "sh", process.execPath];

interface Call {
  readonly tool: string;
  readonly args: object;
}

interface Job {
  readonly title: string;
  readonly vault: string;
  readonly calls: readonly Call[];
}

/** Seconds of CPU. */
interface Sample {
  readonly draft: number;
  readonly review: number;
}

/** Of 100 calls, 25 add a note, 40 append to a list, 30 edit a note, and 5 move one that others link to. */
function mixedJob(count: number): Job {
  const random = randomFrom(2);
  const below = (limit: number): number => Math.floor(random() * limit);
  const vault = inFolder(`mixed-${count}`);
  generateVault(vault, NOTES);
  const notes = listFiles(vault);
  const lists = Array.from({ length: LISTS }, (_, index) => `list ${index}.md`);
  for (const name of lists) writeFileSync(join(vault, name), "- The first entry\n");
  const calls = Array.from({ length: count }, (_, step): Call => {
    const [kind, at] = [below(100), below(NOTES)];
    const name = notes[at];
    if (kind < 25) {
      lists.push(`inbox/idea ${step}.md`);
      const body = `An idea that came of [[list ${step % LISTS}]], with a few words on it.\n\n- The first entry\n`;
      return { tool: "add_note", args: { title: `idea ${step}`, folder: "inbox", body } };
    }
    if (kind < 65) {
      // A few lists, like a daily note, get most of the entries.
      const list = lists[Math.floor(lists.length ** random()) - 1];
      return { tool: "append_note", args: { name: list, text: `- Entry ${step}, with a few words on it` } };
    }
    if (kind < 95) return { tool: "edit_note", args: { name, find: "- [ ] ", replace: `- [ ] step ${step}: ` } };
    notes[at] = `archive/moved ${step}.md`;
    return { tool: "move_note", args: { name, to: notes[at] } };
  });
  return { title: `${count.toLocaleString("en")} calls`, vault, calls };
}

function bulkJob(count: number): Job {
  const vault = inFolder("bulk");
  generateVault(join(vault, "all"), count);
  const calls = [{ tool: "edit_notes", args: { folder: "all", properties: { status: "checked" } } }];
  return { title: `One property on ${count.toLocaleString("en")} notes`, vault, calls };
}

function listFiles(root: string): string[] {
  const names = readdirSync(root, { recursive: true }) as string[];
  return names.filter((name) => statSync(join(root, name)).isFile()).sort();
}

function digestOf(root: string): string {
  const hash = createHash("sha256");
  for (const name of listFiles(root)) hash.update(`\0${name}\0`).update(readFileSync(join(root, name)));
  return hash.digest("hex");
}

/** The last line of `times` has the children's user and system time. */
function readSeconds(): number {
  const times = [...readFileSync(inFolder("times"), "utf8").matchAll(/(\d+)m([\d.,]+)s/g)].slice(-2);
  return times.reduce(
    (sum, [, minutes, seconds]) => sum + Number(minutes) * 60 + Number(seconds?.replace(",", ".")),
    0,
  );
}

async function measure({ vault, calls }: Job): Promise<Sample> {
  const notes = inFolder("notes");
  for (const path of [notes, env.HOLDFAST_HOME]) rmSync(path, { recursive: true, force: true });
  mkdirSync(env.HOLDFAST_HOME);
  cpSync(vault, notes, { recursive: true });
  writeFileSync(
    inFolder("script.jsonl"),
    [...calls, { answer: "Done." }].map((turn) => JSON.stringify(turn)).join("\n"),
  );

  const limits = ["--max-steps", String(calls.length + 1), "--max-time", "36000", "--call-timeout", "3600"];
  const flags = ["--notes", notes, "--model", "script:script.jsonl", "--ask", "draft", "--json", ...limits];
  const { stdout, stderr } = spawnSync("sh", [...TIMED.slice(1), BINARY, "run", "Tidy my notes.", ...flags], {
    env,
    cwd: folder,
    encoding: "utf8",
    maxBuffer: 2 ** 30,
  });
  const draft = readSeconds();
  const lines = stdout.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
  const made = lines.filter((line) => line.tool);
  const failed = made.find((line) => !line.draft || line.outcome);
  if (failed) throw new Error(`Step ${failed.step} was not drafted: ${JSON.stringify(failed.result)}`);
  assert.equal(made.length, calls.length, stderr.slice(-500));

  const { code, screen } = await dialog(["review"], () => "y", { env, cwd: folder, node: TIMED });
  assert.equal(code, 0, screen.slice(-500));
  assert.notEqual(digestOf(notes), digestOf(vault), "The review changed nothing.");
  return { draft, review: readSeconds() };
}

const PARTS = {
  Drafting: ({ draft }: Sample) => draft,
  "Review and apply": ({ review }: Sample) => review,
  Both: ({ draft, review }: Sample) => draft + review,
};

const median = (numbers: readonly number[]): number => numbers.toSorted((a, b) => a - b)[numbers.length >> 1] as number;

async function printRow(job: Job): Promise<void> {
  const samples: Sample[] = [];
  while (samples.length < (job.calls.length > 1000 ? 1 : ROUNDS)) samples.push(await measure(job));
  const seconds = Object.values(PARTS).map((pick) => median(samples.map(pick)));
  const each = job.calls.length > 1 ? `${(((seconds.at(-1) as number) * 1000) / job.calls.length).toFixed(1)} ms` : "";
  console.log(`| ${[job.title, ...seconds.map((part) => `${part.toFixed(2)} s`), each].join(" | ")} |`);
}

try {
  console.log(`| Job | ${Object.keys(PARTS).join(" | ")} | A call |\n| --- | ---: | ---: | ---: | ---: |`);
  for (const count of SIZES) await printRow(mixedJob(count));
  await printRow(bulkJob(BULK_NOTES));
} finally {
  rmSync(folder, { recursive: true, force: true });
}
