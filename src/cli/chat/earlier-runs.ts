// What a user who comes back needs: what waits, the earlier runs, and where one left off.

import type { Conversation } from "../../agent/conversation.js";
import { checkResumable, listDenials } from "../../resume.js";
import { countHeldCalls } from "../../review/held.js";
import { attempt, HoldfastError } from "../../system/error.js";
import { canonicalJson } from "../../system/json.js";
import { pluralize, truncate, visible } from "../../system/visible.js";
import type { Catalog } from "../../toolbox/catalog.js";
import { formatDate, UNFINISHED } from "../../trace/format.js";
import { readTrace, type Trace } from "../../trace/read.js";
import { findTrace, listRuns } from "../../trace/runs.js";
import type { Progress } from "../terminal/progress.js";
import type { Terminal } from "../terminal/terminal.js";
import { clip, shellWord } from "../terminal/text.js";

/** The part of a chat that this file needs. */
interface ChatState {
  readonly catalog: Catalog;
  readonly conversation: Conversation;
  readonly terminal: Terminal;
}

const MAX_CHOICES = 9;
/** How many of the latest traces are read to find those. */
const MAX_SEARCHED = 100;
const MAX_TASK = 400;
const MAX_ANSWER = 2000;

/** One line on the calls that wait for review, if any do. */
export function sayWhatWaits({ conversation, terminal }: ChatState): void {
  const all = [...countHeldCalls().values()].reduce((sum, count) => sum + count, 0);
  const { held } = conversation;
  const others = all - held;
  const wait = (count: number): string => `${count === 1 ? "waits" : "wait"} for review`;
  const sentences = [
    held > 0 && `${pluralize(held, "call")} of this run ${wait(held)}: /review.`,
    others > 0 && `${pluralize(others, "earlier call")} ${wait(others)}: holdfast review.`,
  ].filter(Boolean);
  if (sentences.length > 0) terminal.show([terminal.paint.yellow(sentences.join(" "))]);
}

/** The user's last message, and what came of it. */
export function showLastExchange({ header, steps }: Trace, terminal: Terminal, progress: Progress): void {
  const message = steps.filter((line) => "task" in line).at(-1) ?? header;
  const last = steps.findLast((line) => !("review" in line) && line.step > message.step);
  terminal.show([""]);
  terminal.say(`> ${oneLine(message.task, MAX_TASK)}`);
  const answer = last && ("answer" in last ? last.answer : "stopped" in last && last.said);
  if (answer) progress.recall(truncate(answer, MAX_ANSWER));
  if (!last || !("answer" in last))
    progress.warn(last && "stopped" in last ? `Stopped. ${last.message ?? last.stopped}` : UNFINISHED);
}

/** The run that the user names, or picks from the latest. Undefined if they pick none. */
export async function pickRun(chat: ChatState, reference: string, signal: AbortSignal): Promise<Trace | undefined> {
  if (reference) return readResumable(findTrace(reference), chat);
  const { terminal } = chat;
  const traces: Trace[] = [];
  for (const { file } of listRuns().slice(0, MAX_SEARCHED)) {
    const trace = attempt(() => readResumable(file, chat));
    if (trace && traces.push(trace) === MAX_CHOICES) break;
  }
  if (traces.length === 0)
    throw new HoldfastError('There is no earlier run with this folder and config. "holdfast trace --list" shows all.');
  const held = countHeldCalls();
  const rows = traces.map(({ header: { run, time, task } }, index) => {
    const waiting = held.has(run) ? `${held.get(run)} held  ` : "";
    const row = `${index + 1}  ${formatDate(time, "local")}  ${waiting}${oneLine(task, MAX_TASK)}`;
    return clip(row, terminal.columns - 1);
  });
  const reply = await terminal.ask(rows, "Which one? Enter stays here: ", signal);
  const picked = traces[Number(reply) - 1];
  if (reply && !picked) throw new HoldfastError(`That is none of 1 to ${traces.length}. Type /resume to pick again.`);
  // It may have grown while the user was choosing.
  return picked && readResumable(picked.file, chat);
}

/** A chat keeps its servers and rules, so it takes up only a run that had the same folders and no other denial. */
function readResumable(file: string, { conversation, catalog: { setup } }: ChatState): Trace {
  const trace = readTrace(file);
  checkResumable(trace, true);
  const { run, config, notes, files } = trace.header;
  if (run === conversation.trace?.run) throw new HoldfastError("That is the run that you are in.");
  const isSame =
    canonicalJson([config, notes, files]) === canonicalJson([setup.configFile, setup.notes, setup.files]) &&
    listDenials(trace).every((denial) => setup.deny.some(({ text }) => text === denial));
  if (isSame) return trace;
  throw new HoldfastError(
    `That run had other folders, another config or more denials. Leave, and run: holdfast chat --resume ${shellWord(run)}`,
  );
}

function oneLine(text: string, length: number): string {
  return visible(truncate(text, length).replace(/\s+/g, " "));
}
