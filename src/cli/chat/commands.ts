import { formatTool } from "../../gate/syntax.js";
import { HoldfastError } from "../../system/error.js";
import { didYouMean } from "../../system/nearest.js";
import { truncate, visible, visibleProse } from "../../system/visible.js";
import { shortPath, wrap } from "../terminal/text.js";
import { findTreatment } from "../treatment.js";
import type { Chat } from "./chat.js";
import { pickRun, sayWhatWaits } from "./earlier-runs.js";

interface Command {
  /** What may follow its name. */
  readonly takes?: string;
  readonly help: string;
  run(chat: Chat, argument: string, signal: AbortSignal): Promise<void> | void;
}

const COMMANDS = new Map<string, Command>([
  ["/review", { help: "decide the changes that wait for review", run: review }],
  ["/undo", { help: "take back the last turn that changed notes", run: undo }],
  ["/clear", { help: "start a new conversation; a draft stays for /review", run: clear }],
  ["/resume", { takes: "[RUN]", help: "pick an earlier run, and go on with it", run: resume }],
  ["/model", { takes: "[SPEC]", help: "show the model, or switch to one such as ollama:qwen3", run: model }],
  ["/tools", { help: "list the tools, their effects and rules", run: showTools }],
  ["/trace", { help: "show where this run's trace is", run: showTrace }],
  ["/help", { help: "show this list", run: showHelp }],
]);

const NAMES = [...COMMANDS.keys(), "/exit"];

const OTHER_HELP = [
  ["/exit", "leave; so does Ctrl-D"],
  ["@note", 'give the model a note to read; with spaces: @"My note"'],
  ["Tab", "complete a command or a note's name; twice lists the choices"],
  ["Up, Down", "bring back earlier lines"],
  ["Ctrl-C", "stop the turn, or clear the line"],
] as const;

/** Whether a line is meant as a command. A path such as /etc/hosts is not. */
export function isCommand(line: string): boolean {
  return /^\/\w*(?:\s|$)/.test(line);
}

export function completeCommand(line: string): [string[], string] {
  return [NAMES.filter((name) => name.startsWith(line)), line];
}

/** Runs a command. A mistake in it is told to the user, and the chat goes on. */
export async function runCommand(line: string, chat: Chat, signal: AbortSignal): Promise<void> {
  const [name = "", ...words] = line.split(/\s+/);
  const command = COMMANDS.get(name === "/" ? "/help" : name.toLowerCase());
  try {
    if (!command) {
      throw new HoldfastError(`There is no command ${truncate(name, 40)}.${didYouMean(name, NAMES)} /help lists them.`);
    }
    if (words.length > 0 && !command.takes) throw new HoldfastError(`${name} takes nothing after it. Type it alone.`);
    await command.run(chat, words.join(" "), signal);
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    for (const sentence of visibleProse(error.message).split("\n")) chat.terminal.say(sentence);
  }
}

async function review(chat: Chat, _: string, signal: AbortSignal): Promise<void> {
  if (chat.waitingRuns.length > 0) await chat.review(signal);
  else chat.terminal.say('Nothing from this chat waits for review. For other runs, use "holdfast review".');
}

async function undo(chat: Chat): Promise<void> {
  if (await chat.undo()) return;
  const held = chat.conversation.held > 0 ? " To drop what is held, answer n in /review." : "";
  chat.terminal.say(`This conversation has no change to your notes to take back.${held}`);
}

function clear(chat: Chat): void {
  chat.clear();
  const held = chat.waitingRuns.length > 0 ? " What is held stays for /review." : "";
  chat.terminal.say(`This is a new conversation.${held}`);
}

async function resume(chat: Chat, reference: string, signal: AbortSignal): Promise<void> {
  const trace = await pickRun(chat, reference, signal);
  if (!trace) return;
  chat.resume(trace);
  const { name, remote } = chat.settings.model;
  if (remote && name !== trace.header.model)
    chat.terminal.say(visible(`Your next message sends this conversation to ${name}, which is not on this machine.`));
  sayWhatWaits(chat);
}

async function model(chat: Chat, spec: string): Promise<void> {
  if (spec) await chat.switchModel(spec);
  const { name, remote } = chat.settings.model;
  const where = remote ? ", which is not on this machine" : "";
  const history = chat.conversation.trace ? " Your next message sends it the conversation so far." : "";
  chat.terminal.say(visible(spec ? `Switched to ${name}${where}.${history}` : `The model is ${name}${where}.`));
}

function showTools({ catalog: { entries, allow }, terminal }: Chat): void {
  const width = Math.max(...entries.map((entry) => formatTool(entry).length));
  const rows = entries.map((entry) => {
    const { gate, rules } = findTreatment(entry, allow);
    const treatment = gate === "asks" && rules.length > 0 ? `asks, except: ${rules.join("; ")}` : gate;
    return `${formatTool(entry).padEnd(width)}  ${entry.effect.padEnd(7)}  ${terminal.paint.dim(visible(treatment))}`;
  });
  terminal.show(rows);
}

function showTrace({ conversation: { trace }, terminal }: Chat): void {
  terminal.show([trace ? shortPath(trace.file) : "Nothing has been said yet."]);
}

function showHelp({ terminal }: Chat): void {
  const commands = [...COMMANDS].map(([name, { takes = "", help }]) => [`${name} ${takes}`, help] as const);
  const rows = [...commands, ...OTHER_HELP].flatMap(([keys, help]) =>
    wrap(help, terminal.columns - 16).map((row, index) => terminal.paint.bold((index ? "" : keys).padEnd(15)) + row),
  );
  terminal.show(rows);
  terminal.say("What you paste, and the notes that you mention, count as untrusted text.");
}
