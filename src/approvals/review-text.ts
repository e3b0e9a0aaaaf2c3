import { formatTool } from "../gate/syntax.js";
import type { NoteChange } from "../notes/draft/describe.js";
import { groupBy } from "../system/data.js";
import { pluralize, truncate } from "../system/visible.js";
import type { Question } from "./question.js";

// The words of a review, which the terminal and the page share. They hold untrusted text.

const NOUNS = {
  add: "the new note",
  edit: "the edit of",
  move: "the move to",
  delete: "the delete of",
  restore: "the restore of",
};
const VERBS = { add: "added", edit: "edited", move: "moved", delete: "deleted", restore: "restored" };

/** "the edit of a.md", "the call to mail/send" */
export function nameItem(changes: readonly NoteChange[] | undefined, question: Question): string {
  const [first, ...others] = changes ?? [];
  if (first)
    return `${NOUNS[first.kind]} ${truncate(first.name, 100)}${others.length > 0 ? ` and ${others.length} more` : ""}`;
  const [name] = Object.keys(question.preview?.versions ?? {});
  return `the call to ${formatTool(question)}${name ? ` on ${truncate(name, 100)}` : ""}`;
}

/** "5 notes added, 1 moved, 2 calls to other servers" */
export function summarizeItems(items: readonly { changes?: readonly NoteChange[]; conflict?: string }[]): string {
  const sound = items.filter(({ conflict }) => !conflict);
  const changes = sound.flatMap((item) => item.changes ?? []);
  const counts = Object.entries(VERBS)
    .map(([kind, verb]) => ({
      verb,
      count: changes.reduce((sum, change) => sum + (change.kind === kind ? (change.files ?? 1) : 0), 0),
    }))
    .filter(({ count }) => count > 0);
  const calls = sound.filter((item) => !item.changes).length;
  const parts = [
    ...counts.map(({ verb, count }, index) => `${index === 0 ? pluralize(count, "note") : count} ${verb}`),
    calls > 0 && (calls > 1 ? `${calls} calls to other servers` : "1 call to another server"),
    sound.length < items.length && pluralize(items.length - sound.length, "conflict"),
  ];
  return parts.filter(Boolean).join(", ") || "no note changes";
}

/** "a.md → b/a.md (3 notes relinked)" */
export function labelChange({ kind, name, from, files, relinked, hunks, removesMost }: NoteChange): string {
  const lines = hunks.flatMap(({ segments }) => segments).reduce((sum, { text }) => sum + text.split("\n").length, 0);
  const remarks = [
    kind === "delete" && pluralize(lines, "line"),
    files && pluralize(files, "file"),
    relinked && `${pluralize(relinked, "note")} relinked`,
    removesMost && "most of it is removed",
    kind === "edit" && hunks.length === 0 && "only its last line break",
  ].filter(Boolean);
  return `${from ? `${from} → ` : ""}${name}${remarks.length > 0 ? ` (${remarks.join(", ")})` : ""}`;
}

/** What the same edit does to the properties of many notes: `status: "done", due removed`. */
export function describeProperties({ properties = [] }: NoteChange): string {
  return properties
    .map(({ key, value }) => (value === null ? `${key} removed` : `${key}: ${JSON.stringify(value)}`))
    .join(", ");
}

/** The names of notes with the same edit, by what their properties were. */
export function listByOldValues(changes: readonly NoteChange[]): string {
  const describeOld = ({ properties = [] }: NoteChange): string => {
    const had = properties.filter(({ old }) => old !== undefined);
    const values = had.map(({ key, old }) => `${properties.length > 1 ? `${key}: ` : ""}${old || "empty"}`);
    return had.length > 0 ? ` (was ${values.join("; ")})` : "";
  };
  const groups = [...groupBy(changes, describeOld)].sort(([a], [b]) => Number(a === "") - Number(b === ""));
  return groups.map(([old, same]) => same.map(({ name }) => name).join(", ") + old).join("; ");
}

export const HAS_CHANGED = "This has changed since you saw it.";
export const NO_NET_CHANGE = "Its calls cancel each other out.";
