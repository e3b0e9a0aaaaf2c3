import { existsSync, lstatSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { userFolder } from "../system/home.js";
import { listFolder } from "../system/paths.js";
import { removeImages } from "./images.js";
import { findOwnerProcess } from "./in-flight.js";
import { readRunId } from "./runs.js";

export interface Pruned {
  readonly removed: readonly string[];
  /** The old runs that stay. */
  readonly kept: readonly { readonly run: string; readonly why: "open" | "held" }[];
}

/**
 * Removes the runs last written to before a time, from the user's traces folder only.
 * Of a trace that `--trace` put elsewhere, just the pointer goes.
 */
export function prune(before: number, held: ReadonlySet<string>, home?: string): Pruned {
  const folder = userFolder("traces", home);
  const runs = new Map<string, string[]>();
  for (const name of listFolder(folder)) {
    const [, run] = /^([\w-]+)\.(?:jsonl|path|open|moved)$/.exec(name) ?? [];
    const file = join(folder, name);
    if (!run || !lstatSync(file, { throwIfNoEntry: false })?.isFile()) continue;
    // Some other file that the user keeps here is not Holdfast's to remove.
    if (!/^\d{8}-\d{6}-/.test(run) && readRunId(join(folder, `${run}.jsonl`)) !== run) continue;
    runs.set(run, [...(runs.get(run) ?? []), file]);
  }
  const removed: string[] = [];
  const kept: Pruned["kept"][number][] = [];
  for (const [run, files] of runs) {
    if (files.some((file) => readLastWriteTime(file) >= before)) continue;
    if (findOwnerProcess(join(folder, `${run}.open`))) kept.push({ run, why: "open" });
    else if (held.has(run)) kept.push({ run, why: "held" });
    else {
      for (const file of files) rmSync(file, { force: true });
      removeImages(run, home);
      removed.push(run);
    }
  }
  return { removed, kept };
}

function readLastWriteTime(file: string): number {
  const files = file.endsWith(".path") ? [file, readFileSync(file, "utf8")] : [file];
  return Math.max(...files.map((path) => (existsSync(path) ? statSync(path).mtimeMs : 0)));
}
