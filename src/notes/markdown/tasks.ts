import { listed, quoted, Refusal } from "../refusal.js";
import { type Day, formatDay, parseDay } from "./dates.js";
import { applySplices, detectLineEnding, splitLines } from "./lines.js";
import { maskCode, maskComments } from "./prose.js";
import { findNextDay } from "./recurrence.js";

export interface Task {
  readonly line: number;
  /** All that follows the checkbox. */
  readonly text: string;
  /** Ticked, or cancelled with `[-]`. */
  readonly done: boolean;
  readonly due?: string;
  /** The same text with its code blotted out. */
  readonly prose: string;
  /** The offsets of its line, and of the mark between its brackets. */
  readonly start: number;
  readonly mark: number;
  readonly end: number;
}

const CHECKBOX = /^([ \t>]*(?:[-*+]|\d{1,9}[.)])[ \t]+\[)([^\]\0])\][ \t]+(?=\S)/;
/** True of every note that holds a task. */
export const MAY_HOLD_TASKS = /[-*+.)][ \t]+\[.\][ \t]/;

// The Tasks plugin writes a field with an emoji, or in Dataview's way: `[due:: 2026-01-15]`.
const date = (emoji: string, key: string): RegExp =>
  new RegExp(String.raw`((?:${emoji})\ufe0f? *|[[(]${key}:: *)(\d{4}-\d\d-\d\d)`, "u");
const DUE = date("📅|📆|🗓", "due");
/** In the order in which they serve as the day that a repeat counts from. */
const DATES = [DUE, date("⏳|⌛", "scheduled"), date("🛫", "start")];
const CREATED = date("➕", "created");
const REPEAT = /🔁\ufe0f?([^#^[\p{Extended_Pictographic}]*)|[[(]repeat::([^\])]*)/u;
const FINISHED = / ?(?:[✅❌]\ufe0f? *\d{4}-\d\d-\d\d|[[(](?:completion|cancelled):: *\d{4}-\d\d-\d\d[\])])/gu;
/** What names one occurrence, and must not be copied to the next. */
const IDENTITY = / \^[\w-]+$| ?(?:[🆔⛔]\ufe0f? *[\w,-]+|[[(](?:id|dependsOn)::[^[\]()]*[\])])/gu;

export function parseTasks(text: string): Task[] {
  if (!MAY_HOLD_TASKS.test(text)) return [];
  const tasks: Task[] = [];
  for (const line of splitLines(maskComments(maskCode(text)))) {
    const [lead, beforeMark = "", mark = ""] = CHECKBOX.exec(line.text) ?? [];
    if (!lead) continue;
    const end = line.start + line.text.trimEnd().length;
    const prose = line.text.slice(lead.length);
    tasks.push({
      line: line.number,
      text: text.slice(line.start + lead.length, end),
      done: /[xX-]/.test(mark),
      due: DUE.exec(prose)?.[2],
      prose,
      start: line.start,
      mark: line.start + beforeMark.length,
      end,
    });
  }
  return tasks;
}

/** The one task with this text or, failing that, with this in its text. */
export function findTask(text: string, wanted: string, done: boolean, line?: number): Task {
  const key = (words: string): string => words.normalize().replace(/\s+/g, " ").trim();
  const sought = key(wanted.replace(CHECKBOX, "").replace(/…$/, ""));
  const all = parseTasks(text);
  const alike = all.filter((task) => sought !== "" && key(task.text).includes(sought));
  const exact = alike.filter((task) => key(task.text) === sought);
  let found = line === undefined ? (exact.length > 0 ? exact : alike) : alike.filter((task) => task.line === line);
  // A repeating task leaves its past occurrences behind.
  if (done && found.every((task) => REPEAT.test(task.prose)) && found.some((task) => !task.done))
    found = found.filter((task) => !task.done);
  const lines = (tasks: Task[]): string => listed(tasks.map((task) => String(task.line)));
  if (found.length > 1)
    throw new Refusal(`${found.length} tasks match ${quoted(wanted)}, on lines ${lines(found)}. Give line as well.`);
  if (found[0]) return found[0];
  if (alike.length > 0) throw new Refusal(`That task is not on line ${line} but on line ${lines(alike)}. Try again.`);
  throw new Refusal(`The note has no task ${quoted(wanted)}. Call list_tasks to see its tasks.`);
}

/** Ticks or unticks a task. A repeating one gets its next occurrence on the line above, as the Tasks plugin does. */
export function setTaskDone(text: string, task: Task, done: boolean, today: Day): { text: string; next?: string } {
  if (done ? /[xX]/.test(text.charAt(task.mark)) : text[task.mark] === " ") return { text };
  const tail = text.slice(task.mark + 1, task.end);
  const mark = { start: task.mark, end: task.end, text: done ? `x${tail}` : ` ${tail.replace(FINISHED, "")}` };
  const repeat = done && !task.done ? REPEAT.exec(task.prose) : null;
  if (!repeat) return { text: applySplices(text, [mark]) };
  const next = nextOccurrence(task.text, (repeat[1] ?? repeat[2] ?? "").trim(), today);
  const line = `${text.slice(task.start, task.mark)} ] ${next}${detectLineEnding(text)}`;
  return { text: applySplices(text, [{ start: task.start, end: task.start, text: line }, mark]), next };
}

function nextOccurrence(text: string, rule: string, today: Day): string {
  const byHand = "Tick it and add the next one with edit_note.";
  const days = DATES.flatMap((pattern) => pattern.exec(text)?.[2] ?? []).map((written) => {
    const day = parseDay(written);
    if (day === undefined) throw new Refusal(`The task repeats, but ${written} is not a date. ${byHand}`);
    return day;
  });
  const [reference = today] = days;
  const plain = rule.replace(/\swhen done$/i, "");
  const next = findNextDay(plain, plain === rule ? reference : today);
  if (next === undefined) throw new Refusal(`The repeat rule ${quoted(rule)} is not one that is known. ${byHand}`);
  const shift = (_: string, lead: string, written: string): string =>
    lead + formatDay((parseDay(written) ?? reference) + next - reference);
  return DATES.reduce((result, pattern) => result.replace(pattern, shift), text)
    .replace(CREATED, (_, lead: string) => lead + formatDay(today))
    .replace(FINISHED, "")
    .replace(IDENTITY, "");
}
