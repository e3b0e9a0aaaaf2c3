import { EXIT } from "../exit.js";
import type { UndoFlags } from "./flags.js";
import { dismissNotices } from "./settle.js";
import { findTarget, narrowToStep } from "./target.js";
import { undo } from "./undo.js";
import { showChangingRuns } from "./view.js";

export { settleNotes } from "./settle.js";

export async function main(reference: string | undefined, flags: UndoFlags): Promise<number> {
  if (flags.list) {
    await dismissNotices((notices) => showChangingRuns(flags.json, notices));
    return EXIT.done;
  }
  const target = findTarget(reference);
  const { code } = await undo(flags.step === undefined ? target : narrowToStep(target, flags.step), flags);
  return code;
}
