import { EXIT } from "../exit.js";
import type { UndoFlags } from "./flags.js";
import { pruneHistory } from "./prune.js";
import { dismissNotices } from "./recover.js";
import { findTarget, narrowToStep } from "./target.js";
import { undo } from "./undo.js";
import { showChangingRuns } from "./view.js";

export { recoverFolders } from "./recover.js";

export async function main(reference: string | undefined, flags: UndoFlags): Promise<number> {
  if (flags.list) {
    await dismissNotices((notices) => showChangingRuns(flags.json, notices));
    return EXIT.done;
  }
  if (flags.prune !== undefined) return pruneHistory(flags.prune, flags.json);
  const target = findTarget(reference, flags);
  const { code } = await undo(flags.step === undefined ? target : narrowToStep(target, flags.step), flags);
  return code;
}
