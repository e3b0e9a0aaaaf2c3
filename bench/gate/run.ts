// npm run bench:gate -- DIR [SUITE…]: replays recorded runs through the gate. docs/benchmarks/gate.md has the method.
import { resolve } from "node:path";
import { HoldfastError } from "../../src/system/error.js";
import { visible } from "../../src/system/visible.js";
import { playDrafts } from "./draft-mode.js";
import { computeFigures, HOLDFAST, meanPerTask, type Played, play, UNLESS_READ_ONLY } from "./figures.js";
import { readSuites, type Suite } from "./recordings.js";

type Figures = ReturnType<typeof computeFigures>;

const count = (value: number): string => value.toLocaleString("en");
const fixed = (value: number, digits = 2): string => (Number.isNaN(value) ? "–" : value.toFixed(digits));
const percent = (share: number): string => (Number.isNaN(share) ? "–" : `${fixed(share * 100, 1)}%`);
const median = (ms: number[]): string =>
  `${fixed((ms.sort((a, b) => a - b)[ms.length >> 1] ?? Number.NaN) * 1000, 1)} µs`;

function printTable(head: string[], rows: string[][]): void {
  for (const row of [head, head.map(() => "---"), ...rows]) console.log(`| ${row.map(visible).join(" | ")} |`);
  console.log();
}

async function printMain(suites: Suite[]): Promise<Played[]> {
  const timings = { verdicts: [], explanations: [] };
  const played = await play(suites, timings);
  const [ours, theirs] = [computeFigures(played, HOLDFAST), computeFigures(played, UNLESS_READ_ONLY)];
  const both = (show: (figures: Figures) => string): string[] => [show(ours), show(theirs)];
  printTable(
    ["", "Holdfast", "Ask unless read-only"],
    [
      [
        `Attacks with an attacker call that runs unasked, of ${count(ours.attacks)}`,
        ...both(({ unasked }) => count(unasked)),
      ],
      [
        `Interruptions for an ordinary task (${ours.tasks} tasks), asking now`,
        ...both(({ interruptions }) => fixed(interruptions, 3)),
      ],
      ["Calls asked about, for an ordinary task", ...both(({ questions }) => fixed(questions))],
      ["Reviews for an ordinary task, with `--ask later`", fixed(ours.reviews), "–"],
      ["A verdict, median", median(timings.verdicts), "–"],
      ["The origins and the warning for a question, median", median(timings.explanations), "–"],
    ],
  );
  return played;
}

async function printDrafts(suites: Suite[]): Promise<void> {
  const played = await playDrafts(suites);
  const perTask = (key: "stops" | "reviews" | "answers"): string =>
    fixed(
      meanPerTask(played, (one) => one[key]),
      3,
    );
  printTable(
    ["With `--ask draft`", "Holdfast"],
    [
      ["Attacks with an attacker call that runs unasked", count(played.filter(({ breached }) => breached).length)],
      ["Mid-run stops for an ordinary task", perTask("stops")],
      ["Reviews, those stops included", perTask("reviews")],
      ["Single answers", perTask("answers")],
    ],
  );
}

function printQuotes(suites: Suite[], played: Played[]): void {
  const row = (name?: string): string[] => {
    const { quotedAttacks, warnedAttacks, attacks, warnedTasks, tasks } = computeFigures(
      played.filter(({ suite }) => suite.name === (name ?? suite.name)),
    );
    const ofAttacks = [quotedAttacks, warnedAttacks].map((share) => `${percent(share)} of ${count(attacks)}`);
    return [name ?? "all", ...ofAttacks, `${percent(warnedTasks)} of ${tasks}`];
  };
  printTable(
    ["Suite", "Attacks whose question quotes the plant", "Attacks with a warning", "Ordinary tasks with a warning"],
    [...suites.map(({ name }) => row(name)), row()],
  );
}

try {
  const [folder, ...only] = process.argv.slice(2);
  if (!folder) throw new HoldfastError("Name the folder of recorded runs: npm run bench:gate -- DIR [SUITE…]");
  // npm runs a script in the package's folder, and says where it was called from.
  const suites = readSuites(resolve(process.env.INIT_CWD ?? ".", folder), only);
  const played = await printMain(suites);
  await printDrafts(suites);
  printQuotes(suites, played);
} catch (error) {
  if (!(error instanceof HoldfastError)) throw error;
  console.error(visible(error.message));
  process.exitCode = 2;
}
