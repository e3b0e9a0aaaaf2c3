// npm run bench:search -- DIR
// DIR has a folder for each data set, with notes.jsonl.gz ({name, text}) and questions.jsonl ({query, also?, relevant}).
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { gunzipSync } from "node:zlib";
import MiniSearch from "minisearch";
import { HOLDFAST, MCPVAULT } from "./programs.js";
import { startSession } from "./session.js";

interface Question {
  query: string;
  also?: string;
  relevant: string[];
}

const DEPTH = 10;
const source = resolve(process.env.INIT_CWD ?? ".", process.argv[2] ?? ".");
const sets = readdirSync(source).filter((name) => existsSync(join(source, name, "questions.jsonl")));
if (sets.length === 0) throw new Error("Give a folder of data sets: npm run bench:search -- DIR");

const parseLines = (bytes: Buffer) =>
  bytes
    .toString()
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

function ndcg(found: string[], relevant: string[]): number {
  const gain = (names: string[]): number =>
    names.slice(0, DEPTH).reduce((sum, name, rank) => sum + (relevant.includes(name) ? 1 / Math.log2(rank + 2) : 0), 0);
  return gain(found) / gain(relevant);
}

/** For each searcher, its mean nDCG and its share of empty answers, both out of 100. */
async function measure(set: string, scratch: string): Promise<Record<string, [number, number]>> {
  const notes = parseLines(gunzipSync(readFileSync(join(source, set, "notes.jsonl.gz"))));
  const questions: Question[] = parseLines(readFileSync(join(source, set, "questions.jsonl")));
  const folder = join(scratch, set);
  for (const { name, text } of notes) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  const holdfast = await startSession([...HOLDFAST, folder], { HOLDFAST_HOME: join(scratch, "home") });
  const mcpvault = await startSession([...MCPVAULT, folder]);
  const miniSearch = new MiniSearch({ idField: "name", fields: ["name", "text"] });
  miniSearch.addAll(notes);
  const ask = async (args: object): Promise<string[]> => {
    const { notes, closest = [] } = (await holdfast.call("search_notes", args)).structuredContent;
    return [...notes, ...closest].map(({ name }) => name);
  };
  const searchers: Record<string, (query: string, also?: string) => Promise<string[]>> = {
    ...(questions[0]?.also && { "Holdfast, with `also`": (query, also) => ask({ query, also }) }),
    'Holdfast, `match: "any"`': (query) => ask({ query, match: "any" }),
    "Holdfast, no `match`": (query) => ask({ query }),
    MiniSearch: async (query) => miniSearch.search(query).map(({ id }) => id),
    mcpvault: async (query) => {
      const { content } = await mcpvault.call("search_notes", { query, limit: DEPTH });
      return JSON.parse(content[0].text).map(({ p }: { p: string }) => p);
    },
  };
  const scores: Record<string, [number, number]> = {};
  for (const [name, search] of Object.entries(searchers)) {
    const answers: string[][] = [];
    for (const { query, also } of questions) answers.push(await search(query, also));
    scores[name] = [
      100 * mean(answers.map((found, index) => ndcg(found, questions[index]!.relevant))),
      100 * mean(answers.map((found) => Number(found.length === 0))),
    ];
  }
  await Promise.all([holdfast.close(), mcpvault.close()]);
  return scores;
}

const scratch = mkdtempSync(join(tmpdir(), "holdfast-bench-"));
try {
  const rows = new Map<string, Record<string, [number, number]>>();
  for (const set of sets) rows.set(set, await measure(set, scratch));
  const searchers = Object.keys(rows.get(sets[0]!)!);
  const print = (label: string, among: string[]): void => {
    const cells = searchers.map((name) => {
      const [score, empty] = [0, 1].map((part) => mean(among.map((set) => rows.get(set)![name]![part]!)).toFixed(1));
      return `${score} (${empty}%)`;
    });
    console.log(`| ${label} | ${cells.join(" | ")} |`);
  };
  console.log(
    `| nDCG@${DEPTH} (empty answers) | ${searchers.join(" | ")} |\n|${" --- |".repeat(searchers.length + 1)}`,
  );
  for (const set of sets) print(set, [set]);
  // Sets whose names start alike, such as one corpus in several languages, also get their mean.
  for (const family of new Set(sets.map((set) => set.split("-")[0]))) {
    const members = sets.filter((set) => set.startsWith(`${family}-`));
    if (members.length > 1) print(`${family}, mean`, members);
  }
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
