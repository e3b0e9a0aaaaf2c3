// `move_note`, and the moves to the trash and back.

import { isRespelling } from "../../changes/tree.js";
import { Refusal } from "../../system/refusal.js";
import { withSuffix } from "../files/file-names.js";
import type { Folder } from "../files/folder.js";
import { trashedCopy, trashName } from "../files/trash.js";
import { resolveDayName } from "../obsidian/daily.js";
import type { Args, Result } from "../tools/definitions.js";
import { describeLostSettings } from "./configured.js";
import { findCaseTwin, nameTaken } from "./destinations.js";
import { type Plan, type PlanContext, toMove } from "./plan.js";
import { describeRelinked, listOldNames, planMoves } from "./relinking.js";
import { describeCapturedLinks, describeStaleBases } from "./side-effects.js";

export function planDelete({ folder, now }: PlanContext, args: Args<"delete_note">): Plan<Result<"delete_note">> {
  const asked = args.name ?? args.id;
  if (asked === undefined || (args.name !== undefined && args.id !== undefined))
    throw new Refusal("Give either name or id, not both: each is the note's name, such as meeting.md.");
  const { name } = folder.find(resolveDayName(folder, asked, now));
  const files = [toMove(folder, name, trashName(folder, name))];
  return {
    files,
    overwrites: true,
    summary: `Moves ${name} to the trash.`,
    result: { deleted: name },
    notices: [describeLostSettings(folder, name)],
  };
}

export function planRestore(context: PlanContext, args: Args<"restore_note">): Plan<Result<"restore_note">> {
  const { folder, history, now } = context;
  const old = folder.resolve(resolveDayName(folder, args.name, now)).name;
  const copy = trashedCopy(folder, history, old);
  let name = old;
  for (let number = 2; findCaseTwin(folder, name); number++) name = withSuffix(old, ` ${number}`);
  if (folder.hides(name)) throw nameTaken(folder, old, "Move that note, and try again.");
  const summary = `Restores ${old} from the trash${name === old ? "" : `, as ${name}`}.`;
  return {
    files: [toMove(folder, copy, name)],
    summary,
    result: { name },
    notices: [describeCapturedLinks(context, name)],
  };
}

export function planMove(context: PlanContext, args: Args<"move_note">): Plan<Result<"move_note">> {
  const { folder, now } = context;
  const from = folder.find(resolveDayName(folder, args.name, now)).name;
  const to = destination(folder, from, args.to);
  const { skipped, ...change } = planMoves(context, new Map([[from, to]]));
  return {
    ...change,
    summary: `Moves ${from} to ${to}${describeRelinked(change.relinked)}.`,
    result: { name: to, relinked: change.relinked, ...skipped },
    notices: [describeStaleBases(context, listOldNames(from, to)), describeLostSettings(folder, from)],
  };
}

function destination(folder: Folder, from: string, asked: string): string {
  const own = from.slice(from.lastIndexOf("/") + 1);
  const wanted = asked.endsWith("/") ? folder.prefix(asked) + own : asked;
  const place = folder.locate(wanted);
  // On a disk that ignores case, the new spelling leads to the note itself.
  const respelt = from.slice(0, -own.length) + wanted.slice(wanted.lastIndexOf("/") + 1);
  if (place.name === from && isRespelling(folder.store, respelt, from)) return respelt;
  if (place.name === from) throw new Refusal(`${from} has that name already. Give another.`);
  const taken = place.exists ? place.name : findCaseTwin(folder, place.name);
  if (taken && taken !== from) throw nameTaken(folder, taken, "Choose another name.");
  return place.name;
}
