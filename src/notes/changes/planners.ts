import { attempt } from "../../system/error.js";
import { addNotice, encodingNotice, isEncodingAssumed } from "../files/encoding.js";
import type { Folder } from "../files/folder.js";
import type { Args, ChangingTool, Result } from "../tools/definitions.js";
import { planAdd, planAppend } from "./adding.js";
import { planEdit, planTask } from "./editing.js";
import { planDelete, planMove, planRestore } from "./moving.js";
import { openNote, type Plan } from "./plan.js";

const PLANNERS: { [T in ChangingTool]: (folder: Folder, args: Args<T>, now: Date) => Plan<Result<T>> } = {
  add_note: planAdd,
  append_note: planAppend,
  restore_note: planRestore,
  edit_note: planEdit,
  set_task: planTask,
  move_note: planMove,
  delete_note: planDelete,
};

/**
 * Works out what a call would change, or throws its refusal. It only reads. Where a note's encoding was assumed, the
 * summary, the result and the refusal all say so.
 */
export function planCall<T extends ChangingTool>(
  folder: Folder,
  tool: T,
  args: Args<T>,
  now = new Date(),
): Plan<Result<T>> {
  let plan: Plan<Result<T>>;
  try {
    plan = PLANNERS[tool](folder, args, now);
  } catch (error) {
    throw addNotice(error, "name" in args && args.name ? findAssumed(folder, args.name, now) : []);
  }
  const changed = plan.files.flatMap(({ before, link }) => (before && !link ? before : []));
  const assumed = [...changed, ...(plan.consulted ?? [])].filter(({ bytes }) =>
    isEncodingAssumed(bytes, folder.encoding),
  );
  const { notice } = encodingNotice(assumed.map(({ name }) => name));
  return notice ? { ...plan, summary: `${plan.summary} ${notice}`, result: { ...plan.result, notice } } : plan;
}

/** The note that a refused call names, if it opens and its encoding was assumed. */
function findAssumed(folder: Folder, asked: string, now: Date): string[] {
  const note = attempt(() => openNote(folder, asked, now));
  return note && isEncodingAssumed(note.bytes, folder.encoding) ? [note.name] : [];
}
