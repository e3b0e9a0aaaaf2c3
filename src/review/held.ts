// A draft on disk. Each call is the file held/RUN/DIGEST.json in the user's own folder. A reviewer claims one by
// renaming it to DIGEST.PID, which only one can do, and removes that once the outcome is in the trace.

import { readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Question } from "../approvals/question.js";
import { NOTES } from "../config/config.js";
import { removeIfEmpty, writePrivately } from "../system/durable.js";
import { errorCode, HoldfastError } from "../system/error.js";
import type { FilesScope } from "../system/files.js";
import { userFolder } from "../system/home.js";
import { digest } from "../system/json.js";
import type { NotesScope } from "../system/notes.js";
import { listFolder } from "../system/paths.js";
import { isRunning } from "../system/process.js";
import type { CallLine } from "../trace/lines.js";
import { type StoredPlan, storedPlan } from "../workspace/planner.js";
import type { ProtectedFiles } from "../workspace/protected.js";
import type { DraftedCall } from "../workspace/workspace.js";

const HELD_FORMAT = 2;
const FILE_NAME = /^[\da-f]+\.(json|\d+)$/;
/** A claim that is older counts as abandoned, since its process id may be in use again. */
const CLAIM_MS = 3_600_000;

export interface HeldCall {
  readonly format: number;
  readonly run: string;
  /** The id of its line in the trace. */
  readonly id: string;
  /** Its place among the run's held calls. */
  readonly order: number;
  readonly trace: string;
  readonly config?: string;
  readonly notes?: NotesScope;
  readonly files?: FilesScope;
  /** The folder that its plan's paths start from, if not the notes'. */
  readonly root?: string;
  /** Tells the notes folder again after it has been renamed. */
  readonly folderId?: string;
  /** The run's denials, which still hold. */
  readonly deny: readonly string[];
  /** Of the tool's definition and its server's launch. */
  readonly fingerprint: string;
  /** Set if only the program that gave its server to the library can make the call. */
  readonly inCode?: boolean;
  readonly question: Question;
  /** When the call was made, in milliseconds since 1970. */
  readonly time: number;
  /** The rule that covers it, if it only waits behind other calls. */
  readonly rule?: string;
  /** What it changes. Absent if it cannot be rehearsed, as a mail cannot. */
  readonly plan?: StoredPlan;
  /** With a plan: Holdfast's own files in its folder, as the run knew them. */
  readonly ownFiles?: ProtectedFiles;
}

export interface HeldFile {
  /** Changes when the call is claimed and put back. */
  file: string;
  readonly held: HeldCall;
  /** The length of its JSON. */
  readonly size: number;
  /** Set if a reviewer has claimed it. If that one has died, the call may or may not have run. */
  claim?: { readonly pid: number; readonly isLive: boolean };
}

/** Stores a call for review. */
export function hold(call: Omit<HeldCall, "format">, home: string | undefined): HeldFile {
  const file = join(userFolder("held", home), call.run, `${digest([call.id, call.order]).slice(0, 32)}.json`);
  const held = { format: HELD_FORMAT, ...call };
  const json = JSON.stringify(held);
  writePrivately(file, json);
  return { file, held, size: json.length };
}

/** The calls that wait, of one run or of all, oldest first. Those that are claimed are among them. */
export function listHeldCalls(run?: string, home?: string): HeldFile[] {
  const root = userFolder("held", home);
  const runs = listFolder(root).filter((name) => name === (run ?? name));
  return runs.flatMap((name) =>
    listFolder(join(root, name))
      .flatMap((entry) => (FILE_NAME.test(entry) && read(join(root, name, entry))) || [])
      .sort(byOrder),
  );
}

/** How many calls wait in each run that has any. It reads none of them. */
export function countHeldCalls(home?: string): Map<string, number> {
  const root = userFolder("held", home);
  const count = (run: string): number => listFolder(join(root, run)).filter((entry) => FILE_NAME.test(entry)).length;
  const counts = listFolder(root).map((run) => [run, count(run)] as const);
  return new Map(counts.filter(([, calls]) => calls > 0));
}

export function byOrder(a: HeldFile, b: HeldFile): number {
  return a.held.order - b.held.order;
}

/** The folder that the call's plan changes. Undefined if it has none. */
export function findRoot({ plan, root, notes }: HeldCall): string | undefined {
  return plan && (root ?? notes?.folder);
}

export function describeInCode({ run }: HeldCall): string {
  return `Only the program that gave its tool can make it: call review on openGate({resume: "${run}"}), with the same tools.`;
}

export function callDigest({ server, tool, args }: Pick<CallLine, "server" | "tool" | "args">): string {
  return digest([server, tool, args]);
}

/** The id under which a held call runs, in the trace and in the history. */
export function toReviewId({ id }: HeldCall): string {
  return `${id}_review`;
}

/** Takes a held call for this process. False if another was first. */
export function claim(held: HeldFile): boolean {
  try {
    setExtension(held, String(process.pid));
    return true;
  } catch (error) {
    if (errorCode(error) === "ENOENT") return false;
    throw error;
  }
}

/** Leaves a claimed call held, as it has not run. */
export function putBack(held: HeldFile): void {
  setExtension(held, "json");
  held.claim = undefined;
}

/** Lets go of claimed calls for good. */
export function release(files: readonly HeldFile[]): void {
  for (const { file } of files) rmSync(file, { force: true });
  if (files[0]) removeIfEmpty(dirname(files[0].file));
}

function setExtension(held: HeldFile, extension: string): void {
  const file = held.file.replace(/\w+$/, extension);
  renameSync(held.file, file);
  held.file = file;
}

function read(file: string): HeldFile | undefined {
  let stored: HeldCall;
  let [age, size] = [0, 0];
  const pid = Number(/\d+$/.exec(file)?.[0]);
  try {
    const json = readFileSync(file, "utf8");
    [stored, size] = [JSON.parse(json), json.length];
    if (pid) age = Math.abs(Date.now() - statSync(file).ctimeMs);
    if (stored.format === HELD_FORMAT && stored.plan) storedPlan.parse(stored.plan);
    if (stored.format === 1) stored = migrate(stored, statSync(file).mtimeMs);
  } catch (error) {
    if (errorCode(error) === "ENOENT") return undefined;
    throw new HoldfastError(`The held call ${file} is damaged. Delete that file; the call has not run.`);
  }
  if (stored.format !== HELD_FORMAT) throw new HoldfastError(`${file} was held by a newer Holdfast. Upgrade this one.`);
  return { file, held: stored, size, claim: pid ? { pid, isLive: age < CLAIM_MS && isRunning(pid) } : undefined };
}

type OldQuestion = Question & { alarm?: Question["warning"]; preview?: { versions?: Record<string, string> } };

/**
 * Format 1 stored no bytes: only the start of each file's hash, and a diff. So its plan has no basis, and keeps just
 * what is needed to plan it again. At first it had no time either, and the warning under another key.
 */
function migrate(held: HeldCall, modified: number): HeldCall {
  const { alarm, ...question } = held.question as OldQuestion;
  const { summary = "", diff = "", versions = {} } = question.preview ?? {};
  const removed = Buffer.from(diff.match(/(?<=^-).*\n/gm)?.join("") ?? "").toString("base64");
  const files = Object.entries(versions).map(([path, sha256]): StoredPlan["files"][number] =>
    sha256 === "absent" ? { after: { path }, splices: [] } : { before: { path, sha256 }, splices: [[0, removed, ""]] },
  );
  const plan = held.notes && question.server === NOTES ? { files, summary, result: {} } : undefined;
  return { ...held, format: HELD_FORMAT, time: held.time ?? modified, question: { warning: alarm, ...question }, plan };
}

/** The calls that have a plan, as a workspace takes them. */
export function listDrafted(files: readonly HeldFile[]): DraftedCall[] {
  return files.flatMap(({ held: { id, time, plan, question } }) =>
    plan ? { id, time, plan, server: question.server, tool: question.tool, args: question.args } : [],
  );
}
