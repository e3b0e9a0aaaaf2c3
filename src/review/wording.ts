// The headings and words of a review, which the terminal and the page share. They hold untrusted text.

import { posix } from "node:path";
import { type Origin, selectOrigins } from "../approvals/origins/explain.js";
import { foldPath } from "../changes/change.js";
import { namesBuiltIn } from "../config/setup.js";
import { formatTool } from "../gate/syntax.js";
import { groupBy } from "../system/data.js";
import { listed, pluralize, truncate } from "../system/visible.js";
import type { FileView } from "./describe.js";
import type { Edit } from "./diff-rows.js";
import type { HeldCall } from "./held.js";
import type { Item } from "./items.js";

const NOUNS = {
  add: "the new",
  edit: "the edit of",
  move: "the move to",
  delete: "the delete of",
  restore: "the restore of",
};
const PARTICIPLES = { add: "added", edit: "edited", move: "moved", delete: "deleted", restore: "restored" };

export const TITLES = {
  changes: "Changes",
  deletes: "Deletes",
  warning: "Text that was read names this tool",
  active: "Adds something that would be fetched or run",
  own_file: "Aims at Holdfast's own files",
  hard_link: "Changes a file that has other names",
  call: "A call to another server",
  conflict: "Cannot be applied",
  again: "Not applied yet: look at these once more",
  by_rule: "Runs by your rules, once the rest is accepted",
};
export const VERBS = { add: "new", edit: "edit", move: "move", delete: "delete", restore: "restore" };
const MAX_TARGETS = 5;
const MAX_ARGUMENTS = 300;
const HAS_CHANGED = "This has changed since you saw it.";
export const NO_NET_CHANGE = "Its calls cancel each other out.";
export const HARD_LINK = "This file has other names (hard links), which change with it.";

/** One heading of a review, and the files that it stands for. */
export interface FileGroup {
  readonly kind: FileView["kind"];
  /** What follows the verb. A move has `from` before it. */
  readonly label: string;
  readonly from?: string;
  readonly remark?: string;
  readonly files: readonly FileView[];
  /** The diff that is shown at once, which is that of all the files. */
  readonly edits?: readonly Edit[];
  /** The files that the label does not name. */
  readonly names?: readonly string[];
}

/** Names every file. Several share a group only if nothing differs between their changes, or no diff is shown at once. */
export function groupFiles(changes: readonly FileView[]): FileGroup[] {
  return [...groupBy(changes, identifyGroup).values()].map((files): FileGroup => {
    const first = files[0] as FileView;
    const { kind, from, name } = first;
    const [names, count] = [files.map((change) => change.name), files.length];
    if (first.follows) return { kind, label: `links follow in ${pluralize(count, "note")}`, names, files };
    if (count === 1) {
      const edits = kind === "delete" && first.movedOut.length === 0 ? undefined : first.listEdits();
      return { kind, label: name, from, remark: remarkOn(first), files, edits };
    }
    if (kind === "edit") {
      const headings = first.listHeadings();
      const edits = first.hunks.map((hunk, index) => ({ ...hunk, heading: headings[index] }));
      return { kind, label: `${countFiles(files)}: the same edit`, remark: first.remark, edits, names, files };
    }
    const [old, now] = findMovedFolder(from ?? "", name);
    const inner = names.map((path) => path.slice(now.length));
    return { kind, from: old || "./", label: now || "./", remark: pluralize(count, "file"), names: inner, files };
  });
}

/** The items, with those that make the same edit to one file each put together. */
export function groupSameEdits(items: readonly Item[]): Item[][] {
  const getKey = ({ changes = [], hasChanged, leftOut, conflict, digest }: Item): unknown =>
    changes[0]?.kind === "edit" && changes.length === 1 && !hasChanged && !leftOut && !conflict
      ? identifyGroup(changes[0])
      : digest;
  return [...groupBy(items, getKey).values()];
}

function identifyGroup(change: FileView): unknown {
  const { kind, name, from = "", hunks, movedOut, movedIn, breaks } = change;
  if (change.follows) return breaks.length > 0 ? change : "follows";
  if (change.removesMost || change.active || change.hardLink) return change;
  if (movedOut.length + movedIn.length + breaks.length > 0) return change;
  if (kind === "edit")
    return JSON.stringify([hunks.map(({ removed, added }) => [removed, added]), change.listHeadings(), change.remark]);
  const folders = kind === "move" && hunks.length === 0 && !change.remark ? findMovedFolder(from, name) : [];
  return folders.every((folder) => /\/$|^$/.test(folder)) && folders.length > 0 ? JSON.stringify({ folders }) : change;
}

/** The two paths without the parts at their end that they share. */
function findMovedFolder(from: string, to: string): [string, string] {
  const [old, now] = [from.split(/(?<=\/)/), to.split(/(?<=\/)/)];
  while (old.length > 0 && old.at(-1) === now.at(-1)) for (const parts of [old, now]) parts.pop();
  return [old.join(""), now.join("")];
}

function remarkOn({ kind, noun, hunks, removesMost, isWhole, remark }: FileView): string | undefined {
  const lines = hunks.reduce((sum, { removed }) => sum + removed.length, 0);
  if (kind === "delete") return noun === "folder" ? "an empty folder" : (remark ?? pluralize(lines, "line"));
  const most = removesMost && (isWhole && !remark ? "it is overwritten" : "most of it is removed");
  return [remark, most].filter(Boolean).join(", ") || undefined;
}

/** "3 notes", or "3 files" if they are not all of one kind. */
export function countFiles(files: readonly FileView[], count = files.length): string {
  return pluralize(count, findNoun(files));
}

export function findNoun([first, ...others]: readonly FileView[]): FileView["noun"] {
  return first && others.every(({ noun }) => noun === first.noun) ? first.noun : "file";
}

/** Lines that end up in no file, under a sentence that says so. */
export interface Loss {
  readonly text: string;
  readonly lines: readonly string[];
}

/** First the losses of files whose other text moves, since those are the likeliest slips. */
export function listLosses(items: readonly Item[]): Loss[] {
  const files = items.flatMap(({ changes = [] }) => changes).filter(({ lost }) => lost.length > 0);
  const listTargets = ({ movedOut }: FileView): string[] => [...new Set(movedOut.flatMap(({ name }) => name ?? []))];
  const groups = groupBy(files, (file) => (listTargets(file).length > 0 ? file : JSON.stringify(file.lost)));
  const losses = [...groups.values()].map((group) => {
    const [{ name, lost: lines }, targets] = [group[0] as FileView, listTargets(group[0] as FileView)];
    const count = `${pluralize(lines.length, "line")} ${lines.length > 1 ? "are" : "is"}`;
    const from = group.length > 1 ? `each of ${countFiles(group)}` : name;
    const text =
      targets.length > 0
        ? `Text of ${name} moves to ${listed(targets, MAX_TARGETS)}. ${count} in none of them:`
        : `${count} removed from ${from}, and put nowhere else:`;
    return { text, lines, rank: targets.length > 0 ? 0 : group.length };
  });
  return losses.sort((a, b) => a.rank - b.rank);
}

/** What a review says of an item apart from its files' diffs and its reminders. */
export function listRemarks({ hasChanged, kept = [], leftOut, changedSince }: Item): string[] {
  const left = leftOut?.length ? ` You have left out ${listed(leftOut, MAX_TARGETS)}.` : "";
  const saved = kept.map(({ name, path }) => `Your text for ${name} is not in this version. It is kept in ${path}`);
  const since = changedSince && `Changed since this call was held, which it may overwrite: ${listed(changedSince, 20)}`;
  return [
    ...(since ? [since] : []),
    ...(hasChanged ? [HAS_CHANGED] : []),
    ...saved,
    ...(leftOut ? [`This has your corrections.${left}`] : []),
  ];
}

/** What an earlier round has accepted, if anything. */
export function describeAccepted(items: readonly Item[]): string | undefined {
  if (items.length === 0) return undefined;
  return `Accepted, and applied once you have answered this: ${listed(items.map(nameItem), MAX_TARGETS)}.`;
}

/** A call whose change cannot be shown. Only its arguments tell what another party's server was to do. */
export function describeCall(held: HeldCall): string {
  const { question } = held;
  const { preview, server, args } = question;
  if (preview && namesBuiltIn(held, server)) return preview.summary;
  return `${formatTool(question)} ${truncate(JSON.stringify(args), MAX_ARGUMENTS)}. ${preview?.summary ?? ""}`.trim();
}

/** "the edit of a.md", "the call to mail/send" */
export function nameItem({ changes = [], calls: [{ question, plan }] }: Pick<Item, "changes" | "calls">): string {
  const first = changes.find(({ follows }) => !follows);
  if (first) {
    const more = changes.length > 1 ? ` and ${changes.length - 1} more` : "";
    return `${NOUNS[first.kind]}${first.kind === "add" ? ` ${first.noun}` : ""} ${truncate(first.name, 100)}${more}`;
  }
  const { before, after = before } = plan?.files[0] ?? {};
  return `the call to ${formatTool(question)}${after ? ` on ${truncate((before ?? after).path, 100)}` : ""}`;
}

/** "5 notes added, 1 moved, 2 relinked, 2 calls to other servers" */
export function summarizeItems(items: readonly Item[]): string {
  const sound = items.filter(({ conflict }) => !conflict);
  const all = sound.flatMap((item) => item.changes ?? []);
  const [files, folders] = [all.filter(({ noun }) => noun !== "folder"), all.filter(({ noun }) => noun === "folder")];
  const changes = groupBy(files, ({ kind, follows }) => (follows ? "relinked" : PARTICIPLES[kind]));
  const verbs = [...Object.values(PARTICIPLES), "relinked"].filter((verb) => changes.has(verb));
  const calls = sound.filter((item) => !item.changes).length;
  const parts = [
    ...verbs.map((verb, index) => {
      const count = changes.get(verb)?.length ?? 0;
      return `${index === 0 ? countFiles(files, count) : count} ${verb}`;
    }),
    ...[...groupBy(folders, ({ kind }) => kind)].map(([kind, same]) => `${countFiles(same)} ${PARTICIPLES[kind]}`),
    calls > 0 && (calls > 1 ? `${calls} calls to other servers` : "1 call to another server"),
    sound.length < items.length && pluralize(items.length - sound.length, "conflict"),
  ];
  return parts.filter(Boolean).join(", ") || "no file changes";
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
