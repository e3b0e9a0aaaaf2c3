// A change that needs no review goes from its verdict straight to the folder.

import { type FileChange, listNames } from "../changes/change.js";
import { diffFile, withoutTrash } from "../changes/diff.js";
import type { Cautions } from "../gate/call.js";
import type { Permit } from "../gate/gate.js";
import { sha256 } from "../system/data.js";
import { errorMessage } from "../system/error.js";
import { explainSystemError, Refusal } from "../system/refusal.js";
import type { Plan, Reply } from "./planner.js";
import type { ProtectedFiles } from "./protected.js";
import type { Rehearsal, Workspace } from "./workspace.js";

export interface ApplyOptions {
  readonly permit: Permit;
  /** The id of the call, and of its run. */
  readonly call: string;
  readonly run: string;
  /** What the gate knew of the change when it gave the permit. */
  readonly judged: Cautions;
  /** Whether the user saw the rehearsal's diff. */
  readonly wasShown: boolean;
  readonly ownFiles: ProtectedFiles;
  readonly signal: AbortSignal;
}

const ASK_AGAIN = "Make the call again, so that the user is asked.";

/** Applies a rehearsed change. If it has to be planned again, it may do no more than was judged, or shown. */
export async function applyNow(workspace: Workspace, rehearsal: Rehearsal, options: ApplyOptions): Promise<Reply> {
  const { permit, call, run, judged, wasShown, ownFiles, signal } = options;
  const applyPlan = async (): Promise<Reply> => {
    const plan = await workspace.update(rehearsal, "disk");
    if (typeof plan === "string") return { error: plan };
    if (wasShown && !isWithin(rehearsal.plan, plan))
      throw Refusal.because("that would now change more, or other, than the user was shown", ASK_AGAIN);
    const unjudged = describeUnjudged(workspace.findCautions(plan, ownFiles), judged);
    if (unjudged) throw Refusal.because(`that would now ${unjudged}`, ASK_AGAIN);
    workspace.apply(plan, [permit], { run, call, tool: rehearsal.call.tool });
    return { result: plan.result, response: plan.response };
  };
  try {
    return await workspace.exclusively(applyPlan, signal);
  } catch (error) {
    const cause = explainSystemError(error);
    return { error: cause ? Refusal.because(cause).message : errorMessage(error) };
  }
}

/** Whether the second plan changes no file and no line that the first does not. */
function isWithin(shown: Plan | string, now: Plan): boolean {
  if (shown === now) return true;
  const edits = new Set(typeof shown === "string" ? [] : shown.files.map(identifyEdit));
  return typeof shown !== "string" && now.files.every((file) => edits.has(identifyEdit(file)));
}

function identifyEdit(file: FileChange): string {
  const lines = diffFile(withoutTrash(file)).map(({ removed, inserted }) => [sha256(removed), sha256(inserted)]);
  return JSON.stringify([listNames([file]), lines]);
}

/** Completes "That would now …", if the change needs a question that it did not get. */
function describeUnjudged(now: Cautions, judged: Cautions): string | undefined {
  if (now.ownFile && !judged.ownFile) return `touch Holdfast's own ${now.ownFile}`;
  if (now.hardLink && !judged.hardLink) return `change ${now.hardLink}, which has other names`;
  const known = new Set(judged.active);
  return now.active?.some((found) => !known.has(found)) ? "add something that an editor fetches or runs" : undefined;
}
