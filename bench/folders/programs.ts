// The two sides of the benchmark: the built command, and a shadow git repository.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { dialog } from "../../test/support/dialog.js";
import { BINARY, ROOT } from "../../test/support/holdfast.js";

export const scratch = realpathSync(mkdtempSync(join(tmpdir(), "holdfast-bench-")));
export const HOME = join(scratch, "home");
const ENV = { ...process.env, HOLDFAST_HOME: HOME, NODE_EXTRA_CA_CERTS: undefined };
const PROBE = ["--require", fileURLToPath(new URL("probe.cjs", import.meta.url))];
const SERVER = realpathSync(join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"));

export interface Call {
  readonly tool: string;
  readonly args: object;
}

export interface Setup {
  readonly config?: object;
  readonly flags?: readonly string[];
  readonly env: object;
  /** Whether its writes must end in the draft. */
  readonly drafts: boolean;
}

/** Milliseconds from the command's start, and bytes. */
export interface Usage {
  readonly ms: number;
  readonly read: number;
  readonly memory: number;
}

export interface Run extends Usage {
  /** When the run's first line, and then each call's, was printed. */
  readonly started: number;
  readonly times: readonly number[];
}

/** Holdfast's state goes beside the folder, so that both are on one disk. */
const homeBeside = (folder: string): object => ({ HOLDFAST_HOME: join(dirname(folder), "home") });

export function withFiles(folder: string): Setup {
  return { flags: ["--files", folder], env: homeBeside(folder), drafts: true };
}

/** The official filesystem server: as it is, or with "folder" in the ways that can run. */
export function withServer(path: string, way: "plain" | "mirror" | "exclude" | "no sandbox"): Setup {
  const effects = { read_text_file: "read", write_file: "destroy" };
  const fs = { command: process.execPath, args: [SERVER, path], effects, folder: way === "plain" ? undefined : path };
  const files = way === "exclude" ? { folder: path, exclude: ["private"] } : undefined;
  const drafts = way === "mirror" || way === "exclude";
  return {
    config: { mcpServers: { fs }, files },
    flags: drafts ? [] : ["--allow", "fs/write_file"],
    // Holdfast looks for bubblewrap on the PATH.
    env: { ...homeBeside(path), ...(way === "no sandbox" && { PATH: scratch }) },
    drafts,
  };
}

const readUsage = (start: number): Usage => ({
  ms: performance.now() - start,
  ...JSON.parse(readFileSync(join(scratch, "usage.json"), "utf8")),
});

/** Has a scripted model make these calls. A list is one turn. */
export async function run(setup: Setup, turns: readonly (Call | readonly Call[])[]): Promise<Run> {
  const { config = {}, flags = [], env, drafts } = setup;
  const calls = turns.flat();
  const script = [...turns, { answer: "Done." }].map((turn) => JSON.stringify(turn));
  writeFileSync(join(scratch, "script.jsonl"), script.join("\n"));
  writeFileSync(join(scratch, "config.json"), JSON.stringify(config));
  const args = ["run", "Go.", "--config", "config.json", "--model", "script:script.jsonl", "--json", ...flags];
  args.push("--ask", drafts ? "draft" : "never", "--max-steps", String(calls.length + 1));

  const start = performance.now();
  const child = spawn(process.execPath, [...PROBE, BINARY, ...args], {
    cwd: scratch,
    env: { ...ENV, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const lines: { at: number; text: string }[] = [];
  let errors = "";
  createInterface(child.stdout).on("line", (text) => lines.push({ at: performance.now() - start, text }));
  child.stderr.on("data", (text) => (errors += text));
  await once(child, "close");

  const made = lines.map(({ at, text }) => ({ ...JSON.parse(text), at })).filter((line) => line.tool);
  assert.equal(made.length, calls.length, errors.slice(-500));
  assert.equal(errors.includes("no draft"), "PATH" in env, `It needs a working bubblewrap. ${errors}`);
  for (const line of made) {
    const isDone = !line.outcome && (line.gate.effect === "read" || Boolean(line.draft) === drafts);
    assert(isDone, `A call went wrong: ${JSON.stringify(line).slice(0, 1000)}`);
  }
  return { ...readUsage(start), started: lines[0]?.at as number, times: made.map(({ at }) => at) };
}

/** Runs `review` or `undo` on a terminal, with a `y` to every question. */
export async function answer(command: "review" | "undo"): Promise<Usage> {
  const start = performance.now();
  const node = [process.execPath, ...PROBE];
  const { code, screen } = await dialog([command], () => "y", { binary: BINARY, env: ENV, cwd: scratch, node });
  assert.equal(code, 0, screen.slice(-500));
  return readUsage(start);
}

/** The milliseconds for a new repository's first snapshot of the folder, and for one after each of the changes. */
export function snapshot(folder: string, changes: readonly (() => void)[]): { first: number; later: number[] } {
  const repository = mkdtempSync(join(dirname(folder), "shadow-"));
  const env = { ...ENV, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args: string[]): unknown =>
    execFileSync("git", [`--git-dir=${repository}`, `--work-tree=${folder}`, ...args], { cwd: folder, env });
  const take = (change?: () => void): number => {
    change?.();
    const start = performance.now();
    git("add", "-A");
    git("write-tree");
    return performance.now() - start;
  };
  git("init", "--quiet");
  const times = { first: take(), later: changes.map(take) };
  remove(repository);
  return times;
}

/** Many files at once, since a disk that is mounted with `discard` can take milliseconds for each. */
export function remove(folder: string): void {
  // Holdfast may still be removing a mirror, which must not run beside the next measurement either.
  const mirrors = join(HOME, "state", "mirrors");
  while (existsSync(mirrors) && readdirSync(mirrors).length > 0) execFileSync("sleep", ["0.1"]);
  if (existsSync(folder))
    execFileSync("sh", ["-c", 'find "$0" -type f -print0 | xargs -0 -r -P 32 -n 200 rm -f', folder]);
  rmSync(folder, { recursive: true, force: true });
}
