// Every way into a notes folder starts here, so that nobody is shown, or builds on, half of a change.
import { existsSync } from "node:fs";
import { HoldfastError } from "../system/error.js";
import { visible } from "../system/visible.js";
import { listNames } from "./files/change.js";
import { Folder } from "./files/folder.js";
import { History, type Notice } from "./files/history.js";
import { findMarkers, LOCK, withLock } from "./files/lock.js";
import { isUnfinished, type Recovered, recover } from "./files/recovery.js";
import { explainSystemError, listed, Refusal } from "./refusal.js";

interface Settlement {
  readonly recovered: readonly Recovered[];
  /** Why a change is still unfinished, if one is. */
  readonly problem?: string;
}

const UNFINISHED = "A change is unfinished in these notes, so links may be dead";

/** Finishes or takes back what a killed process left in the folder. */
export async function settleFolder(folder: Folder, history: History, readOnly = false): Promise<Settlement> {
  if (!isUnfinished(folder, history)) return { recovered: [] };
  if (readOnly) return { recovered: [], problem: `${UNFINISHED}. "holdfast undo --list" settles it.` };
  try {
    return await withLock(folder, () => {
      const recovered = recover(folder, history);
      if (findMarkers(folder.root, history).every(({ isOurs }) => isOurs)) return { recovered };
      const advice = `Run "holdfast undo --list" with that home, or check the links and remove ${LOCK}.`;
      return { recovered, problem: `${UNFINISHED}. A Holdfast with another home began it. ${advice}` };
    });
  } catch (error) {
    if (error instanceof HoldfastError) return { recovered: [], problem: `${UNFINISHED}. ${error.message}` };
    const reason = error instanceof Refusal ? error.reason : explainSystemError(error);
    if (!reason) throw error;
    return { recovered: [], problem: `${UNFINISHED}. It cannot be settled, because ${reason}.` };
  }
}

/** Settles every folder in which the user's history has an unfinished change. `notices` is all that is left. */
export async function settleAll(history = new History()): Promise<{ recovered: Recovered[]; notices: Notice[] }> {
  const recovered: Recovered[] = [];
  const unsettled: Notice[] = [];
  for (const [key, { id, run, folder, files }] of history.allPending()) {
    const notice = { run, folder, notes: listNames(files) };
    if (existsSync(folder)) {
      const settled = await settleFolder(new Folder({ folder }), history);
      recovered.push(...settled.recovered);
      if (settled.problem) unsettled.push({ ...notice, text: `${settled.problem} It concerns these notes` });
    } else {
      const text = `${UNFINISHED}. The folder is gone; if it moved, it is settled when Holdfast next reads it there. It concerns these notes`;
      history.addNotice(`${id}-gone`, { ...notice, text });
      history.park(key);
    }
  }
  return { recovered, notices: [...unsettled, ...history.notices().values()] };
}

/** What a model or an approving user must know of interrupted changes here. Excluded notes are not named. */
export function describeNotices(folder: Folder, history: History): string[] {
  return [...history.notices().values()]
    .filter((notice) => notice.folder === folder.root)
    .map(({ text, notes, moved = [] }) => {
      const shown = notes.filter((name) => !folder.hides(name));
      const lead = moved.some((name) => folder.hides(name)) ? "A change was interrupted. Check these notes" : text;
      return visible(`${lead}: ${listed(shown)}. "holdfast undo --list" lists them all, and dismisses this notice.`);
    });
}
