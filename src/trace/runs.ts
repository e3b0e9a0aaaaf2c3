import { randomBytes } from "node:crypto";
import { closeSync, existsSync, openSync, readFileSync, readSync } from "node:fs";
import { join, resolve } from "node:path";
import { attempt, HoldfastError } from "../system/error.js";
import { expandTilde, userFolder } from "../system/home.js";
import { listFolder, tryStat } from "../system/paths.js";
import { visible } from "../system/visible.js";

// The traces folder holds RUN.jsonl; or RUN.path, naming a trace that --trace put elsewhere; and while the run
// is under way RUN.open. RUN.moved marks a RUN.jsonl that was moved in from elsewhere, where anyone may have written it.
// The folder RUN.images has the images of its results.

export interface RunFile {
  readonly run: string;
  readonly file: string;
}

/** Ids sort by their time, which is UTC: `20260316-091502-042-c3f9`. */
export function newRunId(): string {
  const [date, time = ""] = new Date().toISOString().replace(/[-:Z]/g, "").split("T");
  return `${date}-${time.replace(".", "-")}-${randomBytes(2).toString("hex")}`;
}

/** One of a run's files in the traces folder. The id may come from anyone's trace, so it is kept from naming a path. */
export function runFile(run: string, ending: "jsonl" | "path" | "open" | "moved" | "images", home?: string): string {
  return join(userFolder("traces", home), `${run.replace(/[^\w-]/g, "_").slice(0, 100)}.${ending}`);
}

/** Whether the trace has only ever been in the user's own folder. No other may choose a model, a config or a folder. */
export function isOwnTrace({ run, file }: RunFile, home?: string): boolean {
  return file === runFile(run, "jsonl", home) && !existsSync(runFile(run, "moved", home));
}

/** The file that holds a run's trace, if it still exists. */
export function traceFile(run: string, home?: string): string | undefined {
  const [own, pointer] = [runFile(run, "jsonl", home), runFile(run, "path", home)];
  if (readModifiedTime(own) !== undefined) return own;
  const file = readModifiedTime(pointer) === undefined ? undefined : readFileSync(pointer, "utf8");
  // The file that a pointer names may by now hold another run.
  return file && readModifiedTime(file) !== undefined && (readRunId(file) ?? run) === run ? file : undefined;
}

/** The user's runs whose traces still exist, the last one written to first. */
export function listRuns(home?: string): RunFile[] {
  const runs = new Set(
    listFolder(userFolder("traces", home)).flatMap((name) => /^(.+)\.(?:jsonl|path)$/.exec(name)?.[1] ?? []),
  );
  return [...runs]
    .flatMap((run) => {
      const file = traceFile(run, home);
      return file ? [{ run, file, time: readModifiedTime(file) ?? 0 }] : [];
    })
    .sort((a, b) => b.time - a.time || (a.run < b.run ? 1 : -1))
    .map(({ run, file }) => ({ run, file }));
}

/** The trace file that the user means by `last`, an id, the start or end of an id, or a path. */
export function findTrace(reference = "last", home?: string): string {
  const path = resolve(expandTilde(reference));
  if (reference !== "last" && readModifiedTime(path) !== undefined) return path;
  const runs = listRuns(home);
  const fitting = reference === "last" ? runs.slice(0, 1) : runs.filter(({ run }) => matchesReference(run, reference));
  if (fitting[0] && fitting.length === 1) return fitting[0].file;
  if (reference === "last") throw new HoldfastError('There are no runs yet. Start one with "holdfast run TASK".');
  const problem = fitting.length > 1 ? "Several runs fit" : "There is no run or trace file";
  throw new HoldfastError(`${problem} ${visible(reference)}. "holdfast trace --list" shows the runs.`);
}

/** Whether the reference is the run's id, its start or its end. */
export function matchesReference(run: string, reference: string): boolean {
  return reference !== "" && (run.startsWith(reference) || run.endsWith(reference));
}

/** The run that a file holds, if it starts as Holdfast writes a trace. */
export function readRunId(file: string): string | undefined {
  const start = Buffer.alloc(200);
  const descriptor = attempt(() => openSync(file, "r"));
  if (descriptor === undefined) return undefined;
  attempt(() => readSync(descriptor, start));
  closeSync(descriptor);
  return /^\{"step":0,"format":\d+,"run":"([^"]+)"/.exec(start.toString())?.[1];
}

/** Undefined for anything but a file that can be reached. */
function readModifiedTime(file: string): number | undefined {
  const stats = tryStat(file);
  return stats?.isFile() ? stats.mtimeMs : undefined;
}
