// Finds a program that has SQLite, and gives it a job, in the sandbox where there is one.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bareEnvironment, runConfined } from "./confined.js";
import { errorCode, errorMessage } from "./error.js";
import { explainSystemError } from "./refusal.js";
import { findSandbox, listHomes, type Mount } from "./sandbox.js";
import { type Job, MAX_BYTES, NODE_SCRIPT, PYTHON_SCRIPT } from "./sqlite-scripts.js";
import { quoted } from "./visible.js";

interface Reader {
  readonly command: string;
  readonly args: readonly string[];
}

/** What a job may see: the database's folder, and files that are put in its private working folder. */
interface Inputs {
  readonly folder?: Mount;
  readonly files?: Readonly<Record<string, Buffer>>;
}

/** A `reason` is about the database, and completes "because …". */
export type Outcome = { readonly output: Buffer } | { readonly reason: string };

const TIMEOUT_MS = 30_000;
const REASONS: readonly (readonly [RegExp, string])[] = [
  [/is locked/, "another program keeps the database locked"],
  [/malformed database schema/, "the database is damaged, or needs a newer SQLite than this machine has"],
  [/malformed|not a database/, "the database is damaged or encrypted"],
  [/too large/, `the database is larger than ${MAX_BYTES / 2 ** 20} MB`],
  [/no such file/i, "the database is missing, or is not a regular file"],
  [/permission denied|unable to open/i, "permission to open the database was denied"],
  [/readonly|read-only/i, "the database is read-only, or its page size cannot be changed"],
  [/disk is full|no space/i, "the disk is full"],
];

/** By `PATH`. */
const readers = new Map<string | undefined, Reader | undefined>();

export function findReader(): Reader | undefined {
  const { PATH } = process.env;
  if (!readers.has(PATH)) readers.set(PATH, probe());
  return readers.get(PATH);
}

export function runJob(job: Job, inputs: Inputs): Outcome {
  if (inputs.folder && listHomes().includes(inputs.folder.path) && findSandbox().kind === "ready")
    return { reason: "the database is directly in the home folder, which the sandbox never shows" };
  const reader = findReader();
  if (reader) return run(reader, job, inputs);
  return { reason: "a SQLite database needs Node 22.16 or later, or Python 3 on the PATH, and neither was found" };
}

function probe(): Reader | undefined {
  const node = { command: process.execPath, args: ["--no-warnings", "-e", NODE_SCRIPT] };
  const pythons = ["python3", "python"].map((command) => ({ command, args: ["-I", "-S", "-c", PYTHON_SCRIPT] }));
  for (const reader of [...(Number.parseInt(process.versions.node, 10) >= 22 ? [node] : []), ...pythons]) {
    const outcome = run(reader, { kind: "probe" }, {});
    // The program's own path spares the start of a version manager's shim each time.
    if ("output" in outcome && outcome.output.length > 0) return { ...reader, command: outcome.output.toString() };
  }
  return undefined;
}

function run(reader: Reader, job: Job, { folder, files }: Inputs): Outcome {
  let cwd: string | undefined;
  try {
    cwd = mkdtempSync(join(tmpdir(), "holdfast-sqlite-"));
    for (const [name, content] of Object.entries({ ...files, "job.json": JSON.stringify(job) }))
      writeFileSync(join(cwd, name), content);
    const mounts: Mount[] = [...(folder ? [folder] : []), { path: cwd, access: "write" }];
    const program = { ...reader, env: bareEnvironment(), cwd };
    const { status, stdout, stderr, error } = runConfined(program, mounts, TIMEOUT_MS);
    if (error) throw error;
    if (status === 0) return { output: stdout };
    const message = stderr.toString().trim();
    const [, reason] = REASONS.find(([pattern]) => pattern.test(message)) ?? [];
    return { reason: reason ?? `SQLite failed with ${quoted(message)}` };
  } catch (error) {
    if (errorCode(error) === "ETIMEDOUT") return { reason: `SQLite took more than ${TIMEOUT_MS / 1000} seconds` };
    return { reason: explainSystemError(error) ?? `SQLite could not be run (${errorMessage(error)})` };
  } finally {
    if (cwd) rmSync(cwd, { recursive: true, force: true });
  }
}
