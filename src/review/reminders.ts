// Where one item depends on another that has not been applied.

import { pluralize } from "../system/visible.js";
import type { FileView } from "./describe.js";
import { withoutEnding } from "./diff-rows.js";
import type { HeldCall } from "./held.js";
import type { Item } from "./items.js";
import { nameItem } from "./wording.js";

/** Something that has not been applied, and that other items may count on. */
export interface Blocker {
  readonly id: string;
  /** Names it and says what became of it: "the delete of a.md, which you rejected". */
  readonly label: string;
  /** What a link to the files that it would have made says. */
  readonly creates: readonly string[];
  precedes(call: HeldCall): boolean;
}

export interface Reminder {
  /** The blocker's. */
  readonly id: string;
  readonly text: string;
  /** The item's lines that would be in no file. */
  readonly lines?: readonly string[];
}

/** An item depends on one that it links to or shares text with. A delete or a call may depend on any before it. */
export function listReminders(item: Item, blockers: readonly Blocker[]): Reminder[] {
  if (blockers.length === 0) return [];
  const { changes = [], calls } = item;
  const links = new Set(changes.flatMap((change) => change.listLinks()));
  const movedOut = changes.flatMap((change) => change.movedOut);
  const takers = new Set(movedOut.map((line) => line.item));
  const givers = new Set(changes.flatMap(({ movedIn }) => movedIn.map((line) => line.item)));
  // Nobody has read what a rule lets through, so there a single lost line counts as a delete.
  const losesByRule = calls.every(({ rule }) => rule) && changes.some(({ lost }) => lost.length > 0);
  const isFinal = isHardToTakeBack(item) || losesByRule;
  return blockers.flatMap(({ id, label, creates, precedes }): Reminder | [] => {
    if (id === calls[0].id) return [];
    if (takers.has(id)) {
      const lines = movedOut.filter((line) => line.item === id).map(({ own }) => own);
      return { id, lines, text: `${pluralize(lines.length, "line")} would be in no file without ${label}.` };
    }
    if (creates.some((name) => links.has(name))) return { id, text: `It links to ${label}.` };
    if (givers.has(id)) return { id, text: `It holds text from ${label}.` };
    return isFinal && calls.some(precedes) ? { id, text: `It comes after ${label}.` } : [];
  });
}

/** For each item, the others whose files it links to or shares text with, and what to say if one of those is rejected. */
export function listDependencies(items: readonly Item[]): Map<Item, { digest: string; reminder: Reminder }[]> {
  const byId = new Map(items.map((item) => [item.calls[0].id, item]));
  const byLink = new Map(
    items.flatMap((item) => item.changes?.flatMap(({ creates }) => (creates ? [[creates, item] as const] : [])) ?? []),
  );
  const listOthers = ({ movedOut, movedIn, listLinks }: FileView): (Item | undefined)[] => [
    ...[...movedOut, ...movedIn].map((line) => byId.get(line.item)),
    ...(byLink.size > 0 && items.length > 1 ? listLinks().map((name) => byLink.get(name)) : []),
  ];
  return new Map(
    items.map((item) => {
      const others = [...new Set(item.changes?.flatMap(listOthers))].filter((other) => other !== undefined);
      const found = listReminders(
        item,
        others.map((other) => toBlocker(other, "reject")),
      );
      return [item, found.map((reminder) => ({ digest: byId.get(reminder.id)?.digest ?? "", reminder }))];
    }),
  );
}

/** Whether it deletes, or is a call to another server. */
export function isHardToTakeBack({ changes }: Item): boolean {
  return !changes || changes.some(isLoss);
}

/** Whether it deletes a file, or most of one. An empty folder holds nothing to lose. */
export function isLoss({ kind, noun, removesMost }: FileView): boolean {
  return (kind === "delete" && noun !== "folder") || removesMost === true;
}

const OUTCOMES = {
  reject: "which you rejected",
  comment: "which you sent back",
  skip: "which is still held",
  conflict: "which has a conflict",
  failed: "which failed",
  unavailable: "which cannot run",
  taken: "which another review has decided",
};

export type BlockerOutcome = keyof typeof OUTCOMES;

export function toBlocker(item: Item, outcome: BlockerOutcome): Blocker {
  const [{ id, order }] = item.calls;
  const creates = item.changes?.flatMap((change) => change.creates ?? []) ?? [];
  return {
    id,
    label: `${nameItem(item)}, ${OUTCOMES[outcome]}`,
    creates,
    precedes: (call) => call.order > order,
  };
}

/** Whether the item now drops a line that was to move when it was `shown`, to an item that the user was not `told` of. */
export function dropsMovedText(item: Item, shown: Item, told: ReadonlySet<string>): boolean {
  const listMoved = ({ changes = [] }: Item): FileView["movedOut"] => changes.flatMap(({ movedOut }) => movedOut);
  const dropped = new Set(listMoved(shown).flatMap((line) => (told.has(line.item) ? [] : line.own)));
  for (const { own } of listMoved(item)) dropped.delete(own);
  const listGone = ({ kind, hunks, lost }: FileView): readonly string[] =>
    kind === "delete" ? hunks.flatMap(({ removed }) => removed.map(withoutEnding)) : lost;
  return dropped.size > 0 && (item.changes ?? []).flatMap(listGone).some((line) => dropped.has(line));
}

/** Whether a correction has brought out active content that the item did not have when it was `shown`. */
export function addsUnseenActive(item: Item, shown: Item): boolean {
  const [now = [], then] = [item, shown].map(({ changes = [] }) => changes.flatMap(({ active = [] }) => active));
  const known = new Set(then);
  return now.some((found) => !known.has(found));
}

/** Whether something breaks because files were left out of the item after it was `shown`. */
export function breaksUnseen(item: Item, shown: Item): boolean {
  if (!item.leftOut?.length || shown.leftOut) return false;
  const [now = [], then] = [item, shown].map(({ changes = [] }) => changes.flatMap(({ breaks }) => breaks));
  const known = new Set(then);
  return now.some((text) => !known.has(text));
}
