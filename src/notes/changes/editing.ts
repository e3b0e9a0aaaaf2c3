import { measureSharedEnds } from "../../system/replace-text.js";
import { pluralize } from "../../system/visible.js";
import { hashVersion } from "../files/change.js";
import type { Folder } from "../files/folder.js";
import { localDay } from "../markdown/dates.js";
import { applySplices, convertLineEndings, detectLineEnding } from "../markdown/lines.js";
import { setProperties } from "../markdown/set-properties.js";
import { findTask, setTaskDone } from "../markdown/tasks.js";
import { listed, quoted, Refusal } from "../refusal.js";
import type { Args, Result } from "../tools/definitions.js";
import { openNote, type Plan, rewrite } from "./plan.js";

const MAX_PROPERTIES = 100;

export function planEdit(folder: Folder, args: Args<"edit_note">, now: Date): Plan<Result<"edit_note">> {
  const { find, replace, properties = {}, version } = args;
  const keys = Object.keys(properties);
  const note = openNote(folder, args.name, now);
  if ((find === undefined) !== (replace === undefined))
    throw new Refusal("Give find and replace together. An empty replace removes the text.");
  if (find === undefined && keys.length === 0) throw new Refusal("Give find and replace, or properties.");
  if (keys.length > MAX_PROPERTIES) throw new Refusal(`Set at most ${MAX_PROPERTIES} properties in one call.`);
  if (version && version !== hashVersion(note.bytes))
    throw new Refusal(`Conflict: ${note.name} has changed since that version. Call read_note, then edit it again.`);
  const text = setProperties(find === undefined ? note.text : replaced(note.text, find, replace ?? ""), properties);
  const named = (verb: string, names: string[]): string[] =>
    names.length > 0 ? [`${verb} ${listed(names.map(quoted), 5)}`] : [];
  const removed = keys.filter((key) => properties[key] === null);
  const set = keys.filter((key) => properties[key] !== null);
  const deeds = [
    ...(find === undefined ? [] : [`replaces ${pluralize(find.length, "character")}`]),
    ...named("sets", set),
    ...named("removes", removed),
  ];
  return rewrite(folder, note, text, `Edits ${note.name}: ${deeds.join(" and ")}.`);
}

/** `find` is matched as `read_note` shows the text: whatever the line endings, and in either Unicode form. */
function replaced(text: string, find: string, replacement: string): string {
  if (!find) throw new Refusal("find is empty. Give the text to replace, or call append_note to add text.");
  const shown = convertLineEndings(text, "\n");
  const asked = convertLineEndings(find, "\n");
  const sought = [asked, asked.normalize("NFC"), asked.normalize("NFD")].find((form) => shown.includes(form));
  if (sought === undefined)
    throw new Refusal(`The note does not hold ${quoted(find)}. Call read_note, and copy the text exactly.`);
  const first = shown.indexOf(sought);
  let count = 0;
  let at = first;
  for (; at >= 0 && count < 1000; at = shown.indexOf(sought, at + 1)) count++;
  if (count > 1)
    throw new Refusal(
      `find matches ${at < 0 ? "" : "over "}${count} times. Add the text around it, so that it matches once.`,
    );
  // What the two texts share at either end keeps its own line endings.
  const wanted = convertLineEndings(replacement, "\n");
  const [lead, tail] = measureSharedEnds(sought, wanted);
  const middle = convertLineEndings(wanted.slice(lead, wanted.length - tail), detectLineEnding(text));
  const [start, end] = [toSourceOffset(text, first + lead), toSourceOffset(text, first + sought.length - tail)];
  return applySplices(text, [{ start, end, text: middle }]);
}

/** The offset in the text of an offset in its shown form, where CRLF is one character. */
function toSourceOffset(text: string, shown: number): number {
  let offset = shown;
  for (let at = text.indexOf("\r\n"); at >= 0 && at < offset; at = text.indexOf("\r\n", at + 2)) offset++;
  return offset;
}

export function planTask(folder: Folder, args: Args<"set_task">, now: Date): Plan<Result<"set_task">> {
  const note = openNote(folder, args.name, now);
  const task = findTask(note.text, args.text, args.done, args.line);
  const { text, next } = setTaskDone(note.text, task, args.done, localDay(now));
  const summary = `${args.done ? "Ticks" : "Unticks"} ${quoted(task.text)} in ${note.name}`;
  const plan = rewrite(folder, note, text, `${summary}${next ? ", and adds its next occurrence" : ""}.`);
  return {
    ...plan,
    result: { ...plan.result, line: task.line + (next ? 1 : 0), done: args.done, next, trust: "untrusted" },
  };
}
