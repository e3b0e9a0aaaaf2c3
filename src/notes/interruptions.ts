// What a model is told of the changes to its notes that were interrupted.

import type { History } from "../changes/history.js";
import { listed, visible } from "../system/visible.js";
import type { Folder } from "./files/folder.js";

/** Each notice goes with one result. Excluded notes are not named. */
export class Interruptions {
  readonly #told = new Set<string>();

  constructor(
    private readonly folder: Folder,
    private readonly history: History,
  ) {}

  listUntold(): string[] {
    const { folder, history } = this;
    return [...history.notices.list().values()]
      .filter((notice) => notice.folder === folder.root)
      .map(({ text, notes, moved = [] }) => {
        const shown = notes.filter((name) => !folder.hides(name));
        const lead = moved.some((name) => folder.hides(name)) ? "A change was interrupted. Check these notes" : text;
        return visible(`${lead}: ${listed(shown)}. "holdfast undo --list" lists them all, and dismisses this notice.`);
      })
      .filter((notice) => !this.#told.has(notice));
  }

  /** The result with those notices before its own, and before them `problem`, which is that of a failed recovery. */
  addTo<R extends { notice?: string }>(result: R, problem?: string, untold = this.listUntold()): R {
    for (const notice of untold) this.#told.add(notice);
    const notice = [problem, ...untold, result.notice].filter(Boolean).join(" ");
    return notice ? { ...result, notice } : result;
  }
}
