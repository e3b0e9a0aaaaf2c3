// What the user must check after an interrupted change that could be neither finished nor taken back everywhere.

import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { remove, removeIfEmpty, writePrivately } from "../system/durable.js";
import { attempt } from "../system/error.js";
import { listFolder, tryReadText, tryStat } from "../system/paths.js";
import { contentOf, type FileChange } from "./change.js";

const notice = z.object({
  run: z.string(),
  folder: z.string(),
  /** What happened, and what to check. It holds files' names, which are untrusted text. */
  text: z.string(),
  notes: z.array(z.string()),
  /** The names that stand in the text. */
  moved: z.optional(z.array(z.string())),
  /** The folder that holds those files as they were `before` the change, and as they would be `after` it. */
  kept: z.optional(z.string()),
});

export type Notice = z.infer<typeof notice>;

export class Notices {
  readonly #folder: string;
  readonly #kept: string;

  constructor(history: string) {
    this.#folder = join(history, "notices");
    this.#kept = join(history, "kept");
  }

  /** The versions outlive the notice, until they are pruned. */
  add(id: string, added: Notice, versions: readonly FileChange[] = []): void {
    const kept = versions.length > 0 ? join(this.#kept, id) : undefined;
    for (const side of ["before", "after"] as const) {
      for (const { [side]: entry } of versions)
        if (entry) writePrivately(join(this.#kept, id, side, entry.path), contentOf(entry));
    }
    writePrivately(join(this.#folder, `${id}.json`), JSON.stringify({ format: 1, ...added, kept }));
  }

  /** Those that the user has yet to dismiss, by the id of their change. */
  list(): Map<string, Notice> {
    const entries = listFolder(this.#folder).flatMap((name) => {
      const found =
        name.endsWith(".json") && attempt(() => notice.parse(JSON.parse(tryReadText(join(this.#folder, name)))));
      return found ? [[name.slice(0, -5), found] as const] : [];
    });
    return new Map(entries);
  }

  dismiss(id: string): void {
    remove(join(this.#folder, `${id}.json`));
    removeIfEmpty(this.#folder);
  }

  /** Removes the versions that were kept before a time, unless their notice has yet to be seen. */
  prune(before: number): void {
    const unseen = this.list();
    for (const id of listFolder(this.#kept)) {
      const path = join(this.#kept, id);
      if (!unseen.has(id) && (tryStat(path)?.mtimeMs ?? 0) < before) rmSync(path, { recursive: true });
    }
    removeIfEmpty(this.#kept);
  }
}
