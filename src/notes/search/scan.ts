import { availableParallelism } from "node:os";
import type { Worker } from "node:worker_threads";
import { Disk, DRAFT_INODE } from "../../changes/tree.js";
import { attempt } from "../../system/error.js";
import { isEncodingAssumed, toUtf8 } from "../files/encoding.js";
import { countOccurrences } from "./fold.js";
import { startWorker } from "./indexer.js";
import type { Entry, Inventory } from "./inventory.js";
import { countTerms, parseTerm, type Term } from "./query.js";

/** The notes for a second thread to count in, from the last one down. */
export interface ScanJob {
  readonly root: string;
  readonly encoding: string | undefined;
  readonly notes: readonly Pick<Entry, "name" | "target" | "inode">[];
  readonly written: readonly string[];
  readonly most: number;
  /** Shared: for each note a cell that is 1 once it is counted, then a count for each term. */
  readonly cells: Uint8Array;
}

/** Below this many notes, the scan is over before a thread could help. */
const SHARED_SCAN = 2000;

/**
 * Counts the terms in notes by reading them. A helper works from the other end and nobody waits for it: whatever it
 * has not done by the time that this thread gets there, this thread does.
 */
export function scan(
  inventory: Inventory,
  entries: readonly Entry[],
  terms: readonly Term[],
  most: number,
): number[][] {
  const { root, encoding } = inventory.folder;
  const width = terms.length + 1;
  const helper = entries.length >= SHARED_SCAN ? startHelper() : undefined;
  const cells = helper && share(helper, { root, encoding, notes: entries, written: terms.map((t) => t.written), most });
  try {
    return entries.map((entry, at) => {
      if (cells && Atomics.load(cells, at * width)) return terms.map((_, term) => cells[at * width + 1 + term] ?? 0);
      const kept = inventory.keepsFolded(entry) && inventory.readFolded(entry);
      if (kept) return terms.map(({ folded }) => countOccurrences(kept.text, folded, most));
      const bytes = inventory.readBytes(entry);
      return bytes ? countTerms(entry.name, toUtf8(bytes, encoding), terms, most) : terms.map(() => 0);
    });
  } finally {
    void helper?.terminate();
  }
}

function startHelper(): Worker | undefined {
  return availableParallelism() > 1 ? attempt(() => startWorker().on("error", () => {})) : undefined;
}

function share(helper: Worker, job: Omit<ScanJob, "cells">): Uint8Array {
  const cells = new Uint8Array(new SharedArrayBuffer(job.notes.length * (job.written.length + 1)));
  // One string crosses to a thread far sooner than thousands of objects do.
  const notes = JSON.stringify(job.notes.map(({ name, target, inode }) => ({ name, target, inode })));
  helper.postMessage({ ...job, notes, cells });
  return cells;
}

/** The helper's side. */
export function helpScan({ root, encoding, notes, written, most, cells }: ScanJob): void {
  const terms = written.map(parseTerm);
  const disk = new Disk(root);
  for (const [at, { name, target, inode }] of [...notes.entries()].reverse()) {
    const bytes = inode !== DRAFT_INODE && attempt(() => disk.read(target).bytes);
    // The main thread has the draft. And it names a note that cannot be read.
    if (!bytes) continue;
    const whole = toUtf8(bytes, encoding);
    // Left to the main thread, which has to name it.
    if (whole !== bytes && isEncodingAssumed(bytes, encoding)) continue;
    const cell = at * (terms.length + 1);
    cells.set(countTerms(name, whole, terms, most), cell + 1);
    Atomics.store(cells, cell, 1);
  }
}
