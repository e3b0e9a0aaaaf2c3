import { attempt } from "../../system/error.js";
import { addNotice, encodingNotice, isEncodingAssumed } from "../files/encoding.js";
import type { Folder } from "../files/folder.js";
import { mayHoldLinks } from "../files/folder.js";
import { offerNearest } from "../files/nearest.js";
import type { Args, ChangingTool, Result } from "../tools/definitions.js";
import { planAdd, planAppend } from "./adding.js";
import { planBulkEdit, planEdit, planTask } from "./editing.js";
import { planDelete, planMove, planRestore } from "./moving.js";
import { planMoveSection } from "./moving-text.js";
import type { PlanContext } from "./plan.js";
import { openNote, type Plan } from "./plan.js";
import { planRename } from "./renaming.js";

const PLANNERS: { [T in ChangingTool]: (context: PlanContext, args: Args<T>) => Plan<Result<T>> } = {
  add_note: planAdd,
  append_note: planAppend,
  restore_note: planRestore,
  edit_note: planEdit,
  set_task: planTask,
  move_note: planMove,
  move_section: planMoveSection,
  delete_note: planDelete,
  edit_notes: planBulkEdit,
  rename_in_notes: planRename,
};

/**
 * Works out what a call would change, or throws its refusal. It only reads. Where a note's encoding was assumed, the
 * summary, the result and the refusal all say so.
 */
export function planCall<T extends ChangingTool>(context: PlanContext, tool: T, args: Args<T>): Plan<Result<T>> {
  const { folder, now } = context;
  let plan: Plan<Result<T>>;
  try {
    plan = PLANNERS[tool](context, args);
  } catch (error) {
    throw addNotice(
      offerNearest(error, folder),
      "name" in args && args.name ? findAssumed(folder, args.name, now) : [],
    );
  }
  const changed = plan.files.flatMap(({ before }) =>
    before?.content && before.kind === "file" && mayHoldLinks(before.path)
      ? { name: before.path, bytes: before.content }
      : [],
  );
  const assumed = [...changed, ...(plan.consulted ?? [])].filter(({ bytes }) =>
    isEncodingAssumed(bytes, folder.encoding),
  );
  const notice = [...(plan.notices ?? []), encodingNotice(assumed.map(({ name }) => name)).notice]
    .filter(Boolean)
    .join(" ");
  return notice ? { ...plan, summary: `${plan.summary} ${notice}`, result: { ...plan.result, notice } } : plan;
}

/** The note that a refused call names, if it opens and its encoding was assumed. */
function findAssumed(folder: Folder, asked: string, now: Date): string[] {
  const note = attempt(() => openNote(folder, asked, now));
  return note && isEncodingAssumed(note.bytes, folder.encoding) ? [note.name] : [];
}
