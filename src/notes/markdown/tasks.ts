import { Refusal } from "../../system/refusal.js";
import { listed, quoted } from "../../system/visible.js";
import { type Day, formatDay, parseDay } from "./dates.js";
import { findBracketed } from "./inline-fields.js";
import { applySplices, detectLineEnding, splitLines } from "./lines.js";
import { maskNonBlocks } from "./prose.js";
import { findNextDay } from "./recurrence.js";

export type TaskState = "todo" | "in_progress" | "done" | "cancelled";

/** How the Tasks plugin is set up. */
export interface TaskSettings {
  /** The state of each mark that the user has defined. `null` is for one that makes no task. */
  readonly states: ReadonlyMap<string, TaskState | null>;
  /** The plugin leaves alone the tasks that lack this text. */
  readonly globalFilter: string;
  readonly usesDataview: boolean;
  readonly setDoneDate: boolean;
  readonly setCreatedDate: boolean;
  readonly recurrenceOnNextLine: boolean;
  readonly removeScheduledDateOnRecurrence: boolean;
}

export interface Task {
  readonly line: number;
  /** All that follows the checkbox. */
  readonly text: string;
  /** Ticked, or cancelled with `[-]`. */
  readonly done: boolean;
  readonly state: TaskState;
  readonly due?: string;
  /** The day on which it was done or cancelled. */
  readonly completed?: string;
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
const SCHEDULED = date("⏳|⌛", "scheduled");
const START = date("🛫", "start");
/** In the order in which they serve as the day that a repeat counts from. */
const DATES = [DUE, SCHEDULED, START];
const CREATED = date("➕", "created");
const COMPLETED = date("✅|❌", "(?:completion|cancelled)");
const DELETED_WHEN_DONE = /🏁\ufe0f? *delete|[[(]onCompletion:: *delete/iu;
const STATES: Readonly<Record<string, TaskState>> = { x: "done", X: "done", "-": "cancelled", "/": "in_progress" };
const REPEAT = /🔁\ufe0f?([^#^[\p{Extended_Pictographic}]*)|[[(]repeat::([^\])]*)/u;
const FINISHED = / {0,2}(?:[✅❌]\ufe0f? *\d{4}-\d\d-\d\d|[[(](?:completion|cancelled):: *\d{4}-\d\d-\d\d[\])])/gu;
/** What names one occurrence, and must not be copied to the next. */
const IDENTITY = / \^[\w-]+$| {0,2}(?:[🆔⛔]\ufe0f? *[\w-]+(?: *, *[\w-]+)*|[[(](?:id|dependsOn)::[^[\]()]*[\])])/gu;

export function parseTasks(text: string, plugin?: TaskSettings): Task[] {
  if (!MAY_HOLD_TASKS.test(text)) return [];
  const tasks: Task[] = [];
  for (const line of splitLines(maskNonBlocks(text))) {
    const [lead, beforeMark = "", mark = ""] = CHECKBOX.exec(line.text) ?? [];
    const state = plugin?.states.has(mark) ? plugin.states.get(mark) : (STATES[mark] ?? "todo");
    if (!lead || !state) continue;
    const end = line.start + line.text.trimEnd().length;
    const prose = line.text.slice(lead.length);
    const done = state === "done" || state === "cancelled";
    tasks.push({
      line: line.number,
      text: text.slice(line.start + lead.length, end),
      done,
      state,
      completed: COMPLETED.exec(prose)?.[2] ?? (done ? findFieldDay(prose, /^complet(?:ion|ed)$/i) : undefined),
      due: DUE.exec(prose)?.[2] ?? findFieldDay(prose, /^due$/i),
      prose,
      start: line.start,
      mark: line.start + beforeMark.length,
      end,
    });
  }
  return tasks;
}

/** Dataview reads more spellings than the Tasks plugin writes, such as `[Due :: [[2026-01-15]]]`. */
function findFieldDay(prose: string, name: RegExp): string | undefined {
  const fields = prose.includes("::") ? findBracketed(prose) : [];
  const field = fields.find(({ key }) => name.test(prose.slice(key.start, key.end)));
  return field && /^(?:\[\[)?(\d{4}-\d\d-\d\d)/.exec(prose.slice(field.value.start, field.value.end))?.[1];
}

/** The one task with this text or, failing that, with this in its text. */
export function findTask(all: readonly Task[], wanted: string, done: boolean, line?: number): Task {
  const key = (words: string): string => words.normalize().replace(/\s+/g, " ").trim();
  const sought = key(wanted.replace(CHECKBOX, "").replace(/…$/, ""));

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

/** A note after one of its tasks was ticked or unticked. */
export interface TaskChange {
  readonly text: string;
  /** Where the task is now. */
  readonly line: number;
  /** The text of its next occurrence. */
  readonly next?: string;
  readonly isRemoved?: boolean;
}

/** Ticks or unticks a task as the Tasks plugin does. Its dates are added only if that plugin is on. */
export function setTaskDone(text: string, task: Task, done: boolean, today: Day, plugin?: TaskSettings): TaskChange {
  const { line } = task;
  if (done ? task.state === "done" : !task.done) return { text, line };
  const isManaged = done && task.text.includes(plugin?.globalFilter ?? "");
  const bare = text.slice(task.mark + 1, task.end).replace(FINISHED, "");
  const dated =
    isManaged && plugin?.setDoneDate ? addField(bare, formatField("✅", "completion", today, plugin)) : bare;
  const lead = text.slice(task.start, task.mark);
  const repeat = isManaged ? REPEAT.exec(task.prose) : null;
  const next = repeat ? nextOccurrence(task.text, (repeat[1] ?? repeat[2] ?? "").trim(), today, plugin) : undefined;
  const isRemoved = isManaged && DELETED_WHEN_DONE.test(task.prose);
  const lines = [...(next ? [`${lead} ] ${next}`] : []), ...(isRemoved ? [] : [`${lead}${done ? "x" : " "}${dated}`])];
  if (plugin?.recurrenceOnNextLine) lines.reverse();
  const rest = lines.length > 0 ? "" : (/^[ \t]*(?:\r\n?|\n)?/.exec(text.slice(task.end))?.[0] ?? "");
  const splice = { start: task.start, end: task.end + rest.length, text: lines.join(detectLineEnding(text)) };
  const isBelow = lines.length > 1 && !plugin?.recurrenceOnNextLine;
  return { text: applySplices(text, [splice]), line: line + Number(isBelow), next, isRemoved };
}

function formatField(emoji: string, key: string, day: Day, { usesDataview }: TaskSettings): string {
  return usesDataview ? `  [${key}:: ${formatDay(day)}]` : ` ${emoji} ${formatDay(day)}`;
}

/** Puts a field before the first match of `before`, by default at the end. A block's id stays last. */
function addField(text: string, field: string, before = / \^[\w-]+$|$/): string {
  const at = text.search(before);
  return text.slice(0, at) + field + text.slice(at);
}

const FIRST_DATE = / {1,2}(?:🛫|⏳|⌛|📅|📆|🗓|[[(](?:start|scheduled|due)::)|$/u;

function removeField(text: string, { source }: RegExp): string {
  return text.replace(new RegExp(` {0,2}${source}[\\])]?`, "u"), "");
}

function nextOccurrence(task: string, rule: string, today: Day, plugin?: TaskSettings): string {
  const byHand = "Tick it and add the next one with edit_note.";
  const dropsScheduled = plugin?.removeScheduledDateOnRecurrence && (DUE.test(task) || START.test(task));
  const text = dropsScheduled ? removeField(task, SCHEDULED) : task;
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
  const shifted = DATES.reduce((result, pattern) => result.replace(pattern, shift), text)
    .replace(FINISHED, "")
    .replace(IDENTITY, "");
  if (!plugin) return shifted.replace(CREATED, (_, lead: string) => lead + formatDay(today));
  const undated = removeField(shifted, CREATED);
  return plugin.setCreatedDate ? addField(undated, formatField("➕", "created", today, plugin), FIRST_DATE) : undated;
}
