// What drafts on any folder cost, beside a shadow git repository. It needs Linux, git and bubblewrap:
//   npm run bench:folders -- [FOLDER] [--small] [--disk] [--only sizes|large|drafts]
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  statfsSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { loadavg } from "node:os";
import { basename, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { answer, type Call, HOME, remove, run, scratch, snapshot, withFiles, withServer } from "./programs.js";
import { generateTree } from "./tree.js";

const { values, positionals } = parseArgs({
  options: { small: { type: "boolean" }, disk: { type: "boolean" }, only: { type: "string" } },
  allowPositionals: true,
});
const FILES = 11_000;
const LARGE_BYTES = 2 ** 31;
const DRAFT = { files: 1000, calls: [100, 1000] };
/** How many later calls of each kind, and later snapshots, a round times. */
const LATER = [1, 2, 3];
const WAYS = { mirror: "", exclude: ", one `exclude` pattern", "no sandbox": ", no sandbox" } as const;

/** The large tree goes in memory if it fits: on some disks, to remove its copies takes many minutes. */
const shared = existsSync("/dev/shm") && !values.disk ? statfsSync("/dev/shm") : undefined;
const roomy = shared && shared.bavail * shared.bsize > 2 ** 32 ? mkdtempSync("/dev/shm/holdfast-bench-") : scratch;

const median = (numbers: readonly number[]): number => numbers.toSorted((a, b) => a - b)[numbers.length >> 1] as number;
const count = (number: number): string => Math.round(number).toLocaleString("en");
const time = (ms: number): string => (ms < 1000 ? `${count(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
const megabytes = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(bytes < 10 * 2 ** 20 ? 1 : 0)} MB`;
const ratio = (ours: number, theirs: number): string => `${(ours / theirs).toFixed(ours < theirs ? 2 : 1)} ×`;
const printRow = (...cells: string[]): void => console.log(`| ${cells.join(" | ")} |`);

function printHead(first: string, ...others: string[]): void {
  console.log();
  printRow(first, ...others);
  printRow("---", ...others.map(() => "---:"));
}

const listFiles = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .flatMap((entry) => (entry.isFile() ? join(entry.parentPath, entry.name) : []))
    .sort();

let writes = 0;
const write = (server: string, path: string): Call => ({
  tool: `${server}/write_file`,
  args: { path, [server === "files" ? "text" : "content"]: `Version ${++writes}\n` },
});

/** One round's figures for a folder, by name. Each program finds all of it in the page cache. */
async function measureFolder(folder: string): Promise<Map<string, number>> {
  const figures = new Map<string, number>();
  const warm = (): void => {
    for (const path of listFiles(folder)) readFileSync(path);
  };
  const paths = LATER.map((number) => join(folder, `bench-${number}.txt`));
  for (const path of paths) writeFileSync(path, "Some text.\n");

  warm();
  const changes = [...paths, ...paths, ...paths].map((path) => () => writeFileSync(path, `Version ${++writes}\n`));
  const { first, later } = snapshot(folder, changes);
  figures.set("git first", first).set("git later", median(later));

  const starts = [];
  for (const path of paths) starts.push(await run(withFiles(folder), [write("files", basename(path))]));
  figures.set("files", median(starts.map(({ times }) => times[0] as number)));
  figures.set("files memory", median(starts.map(({ memory }) => memory)));

  const reads = paths.map((path) => ({ tool: "fs/read_text_file", args: { path } }));
  for (const way of ["plain", "mirror", "exclude", "no sandbox"] as const) {
    if (way !== "plain") warm();
    const calls = [reads[0] as Call, ...reads, ...paths.map((path) => write("fs", path))];
    const { times, ms, memory } = await run(withServer(folder, way), calls);
    const gaps = times.slice(1).map((at, index) => at - (times[index] as number));
    const own = {
      first: times[0] as number,
      read: median(gaps.slice(0, LATER.length)),
      write: median(gaps.slice(LATER.length)),
      exit: ms - (times.at(-1) as number),
    };
    for (const [part, ms] of Object.entries(own))
      figures.set(`${way} ${part}`, ms - (figures.get(`plain ${part}`) ?? 0));
    figures.set(`${way} memory`, memory);
  }
  return figures;
}

async function compareWithGit(): Promise<void> {
  const columns: { title: string; get: (name: string) => number }[] = [];
  const given = positionals[0] && resolve(process.env.INIT_CWD ?? ".", positionals[0]);
  for (const size of given ? [0] : values.small ? [FILES] : [FILES, 10 * FILES]) {
    const place = size > FILES ? roomy : scratch;
    const folder = join(place, `folder-${size}`);
    if (given) cpSync(given, folder, { recursive: true, filter: (path) => basename(path) !== ".git" });
    else generateTree(folder, size);
    execFileSync("sync", ["-f", folder]);
    const sizes = listFiles(folder).map((path) => statSync(path).size);
    const rounds: Map<string, number>[] = [];
    while (rounds.length < (sizes.length > 3 * FILES ? 1 : 3)) rounds.push(await measureFolder(folder));
    columns.push({
      title: `${count(sizes.length)} files, ${megabytes(sizes.reduce((sum, one) => sum + one, 0))}${place === scratch ? "" : ", on tmpfs"}`,
      get: (name) => median(rounds.map((figures) => figures.get(name) as number)),
    });
  }
  const print = (title: string, name: string, peer?: string): void =>
    printRow(title, ...columns.flatMap(({ get }) => [time(get(name)), peer ? ratio(get(name), get(peer)) : ""]));
  printHead("What", ...columns.flatMap(({ title }) => [title, "Of git's"]));
  print("**Git's first snapshot**", "git first");
  print("`--files`: from the start to the first drafted change", "files", "git first");
  for (const [way, words] of Object.entries(WAYS)) print(`The first mirror${words}`, `${way} first`, "git first");
  print("**Git's later snapshot**", "git later");
  for (const [way, words] of Object.entries(WAYS))
    for (const kind of ["read", "write"]) print(`A later ${kind}${words}`, `${way} ${kind}`, "git later");
  print("Removing the mirror at the end", "mirror exit");

  printHead("Peak memory", ...columns.map(({ title }) => title));
  const titles = Object.entries(WAYS).map(([way, words]) => [way, `A mirror${words}`]);
  for (const [name, title] of [["files", "`--files`"], ["plain", 'A server with no "folder"'], ...titles])
    printRow(title as string, ...columns.map(({ get }) => megabytes(get(`${name} memory`))));
}

/** An empty file shows what the commands read anyway: their own code, mostly. */
async function handleLargeFile(): Promise<void> {
  const folder = join(scratch, "large");
  const file = join(folder, "film.mkv");
  mkdirSync(folder);
  const measure = async (call: Call, size: number) => {
    remove(HOME);
    writeFileSync(file, "");
    truncateSync(file, size);
    const steps = [await run(withFiles(folder), [call]), await answer("review")];
    assert(!existsSync(file), "The review left the file where it was.");
    steps.push(await answer("undo"));
    assert.equal(statSync(file).size, size);
    return { times: steps.map(({ ms }) => time(ms)), read: steps.reduce((sum, { read }) => sum + read, 0) };
  };
  printHead(
    "A file of 2 GB, with `--files`",
    "Draft",
    "Review",
    "Undo",
    "Bytes read",
    "Beyond those for an empty file",
  );
  for (const [title, call] of Object.entries({
    Move: { tool: "move_file", args: { path: "film.mkv", to: "films/film.mkv" } },
    Delete: { tool: "delete_file", args: { path: "film.mkv" } },
  })) {
    const [empty, large] = [await measure(call, 0), await measure(call, LARGE_BYTES)];
    printRow(title, ...large.times, count(large.read), count(large.read - empty.read));
  }
}

/** Each call rewrites a file of its own. The time runs from the run's first line to its last call's. */
async function growDraft(): Promise<void> {
  const folder = join(scratch, "draft");
  mkdirSync(folder);
  const names = Array.from({ length: DRAFT.files }, (_, number) => `part ${number % 40}/file ${number}.txt`);
  for (const name of names) {
    mkdirSync(join(folder, name, ".."), { recursive: true });
    writeFileSync(join(folder, name), "Some text.\n");
  }
  printHead("A draft", ...DRAFT.calls.map((calls) => `${count(calls)} calls`), "Growth", "Peak memory", "Its review");
  for (const server of ["files", "fs"]) {
    for (const isOneTurn of [false, true]) {
      const runs = [];
      for (const length of DRAFT.calls) {
        remove(HOME);
        const calls = names.slice(0, length).map((name) => write(server, server === "fs" ? join(folder, name) : name));
        const setup = server === "fs" ? withServer(folder, "mirror") : withFiles(folder);
        const { started, times, memory } = await run(setup, isOneTurn ? [calls] : calls);
        runs.push({ ms: (times.at(-1) as number) - started, memory });
      }
      const [few, many] = runs as [(typeof runs)[0], (typeof runs)[0]];
      const title = `${server === "fs" ? "A mirror" : "`--files`"}, ${isOneTurn ? "all in one turn" : "one call a turn"}`;
      const review = time((await answer("review")).ms);
      printRow(title, time(few.ms), time(many.ms), ratio(many.ms, few.ms), megabytes(many.memory), review);
    }
  }
}

try {
  const load = loadavg()[0]?.toFixed(1);
  for (const [name, part] of Object.entries({ sizes: compareWithGit, large: handleLargeFile, drafts: growDraft }))
    if ((values.only ?? name) === name) await part();
  const git = execFileSync("git", ["--version"], { encoding: "utf8" }).trim();
  console.log(`\nWall times. Node ${process.versions.node}, ${git}. The load at the start was ${load}.`);
} finally {
  for (const place of new Set([scratch, roomy])) remove(place);
}
