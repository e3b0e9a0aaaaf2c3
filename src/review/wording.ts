// The rows and words of a review, which the terminal and the page share. They hold untrusted text.

import { posix } from "node:path";
import { type Origin, selectOrigins } from "../approvals/origins/explain.js";
import { foldPath } from "../changes/change.js";
import { formatTool } from "../gate/syntax.js";
import { groupBy } from "../system/data.js";
import { pluralize, truncate } from "../system/visible.js";
import type { FileView } from "./describe.js";
import type { Item } from "./items.js";

const NOUNS = {
  add: "the new note",
  edit: "the edit of",
  move: "the move to",
  delete: "the delete of",
  restore: "the restore of",
};
const PARTICIPLES = { add: "added", edit: "edited", move: "moved", delete: "deleted", restore: "restored" };

export const VERBS = { add: "new", edit: "edit", move: "move", delete: "delete", restore: "restore" };
export const HAS_CHANGED = "This has changed since you saw it.";
export const NO_NET_CHANGE = "Its calls cancel each other out.";
export const HARD_LINK = "This file has other names (hard links), which change with it.";

/** One heading of a review, and the files that it stands for. */
export interface Row {
  readonly kind: FileView["kind"];
  readonly label: string;
  /** The file whose diff is shown. It is that of all in `names`. */
  readonly shown?: FileView;
  /** The files that the label does not name. */
  readonly names?: string;
  /** The files whose diffs only the full view shows. */
  readonly folded: readonly FileView[];
}

/** Names every file. Several share a row only if nothing differs between their changes, or their diffs are folded. */
export function listRows(changes: readonly FileView[]): Row[] {
  return [...groupBy(changes, identifyRow).values()].map((group): Row => {
    const first = group[0] as FileView;
    const { kind, from = "", name } = first;
    const [names, count] = [group.map((change) => change.name).join(", "), group.length];
    if (first.follows) return { kind, label: `links follow in ${pluralize(count, "note")}`, names, folded: group };
    if (kind === "delete") return { kind, label: labelChange(first), folded: group };
    if (count === 1) return { kind, label: labelChange(first), shown: first, folded: [] };
    if (kind === "edit") return { kind, label: `${count} notes: the same edit`, shown: first, names, folded: [] };
    const [old, now] = findMovedFolder(from, name);
    const inner = group.map((change) => change.name.slice(now.length)).join(", ");
    return { kind, label: `${old || "./"} → ${now || "./"} (${count} files)`, names: inner, folded: [] };
  });
}

/** The items, with those that make the same edit to one file each put together. */
export function groupSameEdits(items: readonly Item[]): Item[][] {
  const getKey = ({ changes = [], hasChanged, digest }: Item): unknown =>
    changes[0]?.kind === "edit" && changes.length === 1 && !hasChanged ? identifyRow(changes[0]) : digest;
  return [...groupBy(items, getKey).values()];
}

function identifyRow(change: FileView): unknown {
  const { kind, name, from = "", hunks } = change;
  if (change.follows) return "follows";
  if (change.removesMost || change.active || change.hardLink) return change;
  if (kind === "edit") return JSON.stringify(hunks.map(({ removed, added }) => [removed, added]));
  const folders = kind === "move" && hunks.length === 0 ? findMovedFolder(from, name) : [];
  return folders.every((folder) => /\/$|^$/.test(folder)) && folders.length > 0 ? JSON.stringify({ folders }) : change;
}

/** The two paths without the parts at their end that they share. */
function findMovedFolder(from: string, to: string): [string, string] {
  const [old, now] = [from.split(/(?<=\/)/), to.split(/(?<=\/)/)];
  while (old.length > 0 && old.at(-1) === now.at(-1)) for (const parts of [old, now]) parts.pop();
  return [old.join(""), now.join("")];
}

/** "a.md → b/a.md", "a.md (3 lines)" */
function labelChange({ kind, name, from, hunks, removesMost }: FileView): string {
  const lines = hunks.reduce((sum, { removed }) => sum + removed.length, 0);
  const remark = kind === "delete" ? pluralize(lines, "line") : removesMost && "most of it is removed";
  return `${from ? `${from} → ` : ""}${name}${remark ? ` (${remark})` : ""}`;
}

/** "the edit of a.md", "the call to mail/send" */
export function nameItem({ changes = [], calls: [{ question, plan }] }: Pick<Item, "changes" | "calls">): string {
  const first = changes.find(({ follows }) => !follows);
  if (first) {
    const more = changes.length > 1 ? ` and ${changes.length - 1} more` : "";
    return `${NOUNS[first.kind]} ${truncate(first.name, 100)}${more}`;
  }
  const { before, after = before } = plan?.files[0] ?? {};
  return `the call to ${formatTool(question)}${after ? ` on ${truncate((before ?? after).path, 100)}` : ""}`;
}

/** "5 notes added, 1 moved, 2 relinked, 2 calls to other servers" */
export function summarizeItems(items: readonly Item[]): string {
  const sound = items.filter(({ conflict }) => !conflict);
  const changes = groupBy(
    sound.flatMap((item) => item.changes ?? []),
    ({ kind, follows }) => (follows ? "relinked" : PARTICIPLES[kind]),
  );
  const verbs = [...Object.values(PARTICIPLES), "relinked"].filter((verb) => changes.has(verb));
  const calls = sound.filter((item) => !item.changes).length;
  const parts = [
    ...verbs.map((verb, index) => {
      const count = changes.get(verb)?.length ?? 0;
      return `${index === 0 ? pluralize(count, "note") : count} ${verb}`;
    }),
    calls > 0 && (calls > 1 ? `${calls} calls to other servers` : "1 call to another server"),
    sound.length < items.length && pluralize(items.length - sound.length, "conflict"),
  ];
  return parts.filter(Boolean).join(", ") || "no note changes";
}

/** Where the values of an item's deletes, and its new addresses, were seen. */
export function listOrigins({ calls, changes = [] }: Item): Origin[] {
  // The bytes tell what is deleted. It may be by an edit, or under a name that an earlier call gave it.
  const gone = changes.flatMap(({ kind, name, removesMost }) => (kind === "delete" || removesMost ? name : []));
  const names = new Set(gone.flatMap((name) => [name, posix.basename(name), posix.parse(name).name]).map(foldPath));
  const origins = calls.flatMap(({ question }) => {
    const selected = selectOrigins(question);
    return question.origins.filter((origin) => selected.includes(origin) || names.has(foldPath(origin.value)));
  });
  return origins.filter(({ typed }) => !typed);
}
