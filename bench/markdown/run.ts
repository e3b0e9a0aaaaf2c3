// Times each Markdown reader on ordinary and awkward notes, at one size and at ten times it, and fails if the time of
// any grows more than 15 times. An argument runs only the cases whose names hold it.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Refusal } from "../../src/system/refusal.js";
import { NOTES, OTHERS, READERS, type Work } from "./cases.js";

const LENGTH = 20_000;
/**
 * A diff mostly copies, and V8 maps fresh pages for each string of over 128 KB. Both of its sizes lie above that step,
 * which would otherwise pass for growth.
 */
const DIFF_LENGTH = 600_000;
const MAX_GROWTH = 15;
const SAMPLE_MS = 5;
const [MIN_ROUNDS, MAX_ROUNDS] = [2, 12];

interface Growth {
  readonly small: number;
  readonly large: number;
  readonly ratio: number;
}

/** CPU milliseconds for one run, which a busy machine disturbs less than the clock. */
async function sample(work: Work, batch: number): Promise<number> {
  const start = process.cpuUsage();
  for (let runs = batch; ; runs += batch) {
    for (let run = 0; run < batch; run++) {
      try {
        await work();
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
      }
    }
    const { user, system } = process.cpuUsage(start);
    if (user + system >= SAMPLE_MS * 1000) return (user + system) / 1000 / runs;
  }
}

/** The best time at each size. Noise only adds time, so a case that is over the bound gets more rounds. */
async function measure(smallWork: Work, largeWork: Work): Promise<Growth> {
  let [small, large] = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
  const isOpen = (round: number): boolean => round < MAX_ROUNDS && large / small > MAX_GROWTH && large < 1000;
  for (let round = 0; round < MIN_ROUNDS || isOpen(round); round++) {
    // Ten small runs make as much garbage as a large one, so both pay for collecting it.
    small = Math.min(small, await sample(smallWork, 10));
    large = Math.min(large, await sample(largeWork, 1));
  }
  return { small, large, ratio: large / small };
}

const isWanted = (name: string): boolean => name.includes(process.argv[2] ?? "");
const failures: string[] = [];
const times = ({ ratio }: Growth): string => `${ratio.toFixed(1)}×`;
const ms = (time: number): string => `${time.toFixed(time < 10 ? 1 : 0)} ms`;

function check(name: string, growth: Growth): void {
  if (growth.ratio > MAX_GROWTH)
    failures.push(`${name}: ${ms(growth.small)}, then ${ms(growth.large)}, ${times(growth)}`);
}

console.log("| Reader | Ordinary note | Growth | Worst growth | On |\n| --- | ---: | ---: | ---: | --- |");
for (const [reader, read] of Object.entries(READERS)) {
  const rows: (Growth & { note: string })[] = [];
  for (const [note, make] of Object.entries(NOTES)) {
    if (!isWanted(`${reader}, ${note}`)) continue;
    const length = reader.startsWith("Diffing") ? DIFF_LENGTH : LENGTH;
    const [small, large] = [make(length), make(10 * length)];
    const growth = await measure(
      () => read(small),
      () => read(large),
    );
    check(`${reader}, ${note}`, growth);
    rows.push({ ...growth, note });
  }
  const ordinary = rows.find(({ note }) => note === "ordinary");
  const [worst] = rows.sort((a, b) => b.ratio - a.ratio);
  const usual = ordinary ? `${ms(ordinary.large)} | ${times(ordinary)}` : " | ";
  if (worst) console.log(`| ${reader} | ${usual} | ${times(worst)} | ${worst.note} |`);
}

console.log("\n| Case | A tenth | In full | Growth |\n| --- | ---: | ---: | ---: |");
const scratch = mkdtempSync(join(tmpdir(), "holdfast-bench-"));
try {
  for (const [name, prepare] of Object.entries(OTHERS).filter(([name]) => isWanted(name))) {
    const growth = await measure(await prepare(1, scratch), await prepare(10, scratch));
    check(name, growth);
    console.log(`| ${name} | ${ms(growth.small)} | ${ms(growth.large)} | ${times(growth)} |`);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}

if (failures.length > 0) console.error(`\nOver ${MAX_GROWTH} times as long:\n${failures.join("\n")}`);
process.exitCode = failures.length > 0 ? 1 : 0;
