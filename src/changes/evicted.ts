// The names of a run's files outlive the records that were removed to make room, so that an undo can say what it cannot
// reach.
import { join } from "node:path";
import * as z from "zod/mini";
import { remove, writePrivately } from "../system/durable.js";
import { attempt } from "../system/error.js";
import { listFolder, tryReadText, tryStat } from "../system/paths.js";

const MOST_RUNS = 1000;

const evicted = z.object({ notes: z.array(z.object({ folder: z.string(), name: z.string() })) });

export type FileInFolder = z.infer<typeof evicted>["notes"][number];

export class EvictedNames {
  constructor(private readonly folder: string) {}

  add(runKey: string, files: readonly FileInFolder[]): void {
    const all = [...this.list(runKey), ...files];
    const notes = [...new Map(all.map((file) => [`${file.folder}/${file.name}`, file])).values()];
    writePrivately(join(this.folder, `${runKey}.json`), JSON.stringify({ format: 1, notes }));
  }

  list(runKey: string): FileInFolder[] {
    const text = tryReadText(join(this.folder, `${runKey}.json`));
    return attempt(() => evicted.parse(JSON.parse(text)).notes) ?? [];
  }

  /** Keeps the number of runs in its bound. */
  dropOldest(): void {
    for (const { path } of this.#listRuns().slice(MOST_RUNS)) remove(path);
  }

  /** Forgets the runs that were last evicted from before a time. */
  prune(before: number): void {
    for (const { path, time } of this.#listRuns()) if (time < before) remove(path);
  }

  /** Newest first. */
  #listRuns(): { path: string; time: number }[] {
    const paths = listFolder(this.folder).map((name) => join(this.folder, name));
    return paths.map((path) => ({ path, time: tryStat(path)?.mtimeMs ?? 0 })).sort((a, b) => b.time - a.time);
  }
}
