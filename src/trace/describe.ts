// What came of a call, in words. They hold untrusted text.
import { isObject } from "../system/json.js";
import { pluralize } from "../system/visible.js";
import { formatOutcome } from "./format.js";
import { type CallLine, hasFailed, resultText, wasStopped } from "./lines.js";

type Fields = Readonly<Record<string, unknown>>;

/** A trace may come from anywhere, so no field is taken to be there. */
const NOTES_RESULTS = new Map<string, (result: Fields, args: Fields) => string>([
  ["list_notes", ({ total }, { attachments }) => count(total, attachments ? "file" : "note")],
  [
    "search_notes",
    ({ total, closest, attachments }) =>
      count(total, "note") +
      (Array.isArray(attachments) ? `, ${pluralize(attachments.length, "attachment")}` : "") +
      (Array.isArray(closest) ? `, ${closest.length} close` : ""),
  ],
  [
    "read_attachment",
    ({ text, page, pages, cursor }) =>
      (pages ? `page ${page} of ${pages}` : text ? measure(String(text)) : "an image") +
      (cursor ? ", more to come" : ""),
  ],
  [
    "read_note",
    ({ text, cursor }) => pluralize(countLines(String(text ?? "")), "line") + (cursor ? ", more to come" : ""),
  ],
  [
    "read_notes",
    ({ notes, errors, total, cursor }) => {
      const [read, failed] = [notes, errors].map((list) => (Array.isArray(list) ? list.length : 0));
      const amount =
        cursor || Number(total) > Number(read) ? `${read} of ${count(total, "note")}` : count(read, "note");
      return amount + (failed ? `, ${failed} failed` : "");
    },
  ],
  ["describe_notes", ({ notes }) => count(notes, "note")],
  ["count_notes", (result) => count(result.count, "note")],
  ["list_tags", ({ total }) => count(total, "tag")],
  ["list_tasks", ({ total }) => count(total, "task")],
  ["list_links", ({ total, links }) => count(total, links ? "link" : "note")],
  ["add_note", ({ id }) => (typeof id === "string" ? `added ${id}` : "added")],
  ["append_note", () => "appended"],
  ["restore_note", () => "restored"],
  ["edit_note", () => "edited"],
  ["edit_notes", ({ changed }) => `${count(changed, "note")} edited`],
  ["rename_in_notes", ({ changed }) => `${count(changed, "note")} changed`],
  ["set_task", ({ done }) => (done ? "ticked" : "unticked")],
  ["move_note", ({ relinked }) => (relinked ? `${count(relinked, "note")} relinked` : "moved")],
  ["move_section", ({ to }) => (typeof to === "string" ? `moved to ${to}` : "moved")],
  ["delete_note", ({ draft }) => (draft ? "to be deleted" : "deleted")],
]);

/** "7 notes". Undefined for a call that failed or did not run, and for most that are drafted. */
export function describeResult(line: CallLine): string | undefined {
  if (hasFailed(line)) return undefined;
  const { server, tool, args, result } = line;
  const describe = server === "notes" && NOTES_RESULTS.get(tool);
  if (describe && isObject(result)) return describe(result, isObject(args) ? args : {});
  if (line.draft) return undefined;
  const [list, ...others] = (isObject(result) ? Object.values(result) : [result]).filter(Array.isArray);
  return list && others.length === 0 ? pluralize(list.length, "item") : measure(resultText(line));
}

/** Why a call failed or did not run, in full. Undefined if all went well. */
export function describeProblem(line: CallLine): string | undefined {
  const { gate, outcome } = line;
  if (!outcome) return wasStopped(line) ? gate.reason : undefined;
  const reason = resultText(line).replace(/^Not run[.:] /, "");
  return gate.code === "would_fail" ? reason : `${formatOutcome(outcome)}: ${reason}`;
}

function count(amount: unknown, noun: string): string {
  return typeof amount === "number" ? pluralize(amount, noun) : `${noun}s`;
}

function countLines(text: string): number {
  return text ? text.trimEnd().split("\n").length : 0;
}

function measure(text: string): string {
  const lines = countLines(text);
  return lines > 1 ? pluralize(lines, "line") : text ? pluralize(text.length, "character") : "empty";
}
