import { HoldfastError } from "../../system/error.js";
import type { NotesScope } from "../../system/notes.js";
import { commit } from "../files/commit.js";
import { Folder } from "../files/folder.js";
import { History } from "../files/history.js";
import { withLock } from "../files/lock.js";
import { recover } from "../files/recovery.js";
import { Refusal } from "../refusal.js";
import { settleFolder } from "../settle.js";
import { explainError } from "../tools/results.js";
import { type HeldNoteCall, type NotesItem, planItems } from "./items.js";

export interface ApplyOptions {
  readonly scope: NotesScope;
  /** All the calls that the items were planned from. */
  readonly calls: readonly HeldNoteCall[];
  readonly run: string;
  readonly home?: string;
  readonly signal: AbortSignal;
}

export type Applied = { readonly kind: "applied" | "changed" } | { readonly kind: "failed"; readonly error: string };

/** Commits the items, all or none. If any is no longer what was shown, byte for byte, none is. */
export async function applyItems(items: readonly NotesItem[], options: ApplyOptions): Promise<Applied> {
  const { scope, calls, run, home, signal } = options;
  const [folder, history] = [new Folder(scope), new History(home)];
  const parts = items.map((item) => ({
    tool: [...new Set(item.calls.map(({ tool }) => tool))].join(", "),
    calls: item.calls.map(({ id }) => id),
    files: item.files.length,
  }));
  const apply = (): Applied => {
    recover(folder, history);
    const current = new Set(planItems(scope, calls, home).map((item) => item.digest));
    if (!items.every((item) => current.has(item.digest))) return { kind: "changed" };
    commit(
      folder,
      history,
      { files: items.flatMap(({ files }) => files), prune: items.flatMap(({ prune }) => prune) },
      { run, tool: "review", parts },
    );
    return { kind: "applied" };
  };
  try {
    return await withLock(folder, apply, signal);
  } catch (error) {
    return {
      kind: "failed",
      error: error instanceof Refusal ? `Nothing was changed, because ${error.reason}.` : explainError(error),
    };
  }
}

/** The ids of a run's calls that have changed notes, once any interrupted change is settled. */
export async function listAppliedCalls(scope: NotesScope, run: string, home?: string): Promise<Set<string>> {
  const history = new History(home);
  const { problem } = await settleFolder(new Folder(scope), history);
  if (problem) throw new HoldfastError(problem);
  return new Set(history.of(run).flatMap(({ call, calls }) => calls ?? call ?? []));
}
