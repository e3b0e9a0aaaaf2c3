import type { Completer } from "node:readline";
import { HoldfastError } from "../../system/error.js";
import { pluralize, visible } from "../../system/visible.js";
import { EXIT, interruptible } from "../exit.js";
import { resolveFlags, resumeFlags, startRun, toExitCode } from "../run/agent.js";
import type { RunFlags } from "../run/flags.js";
import type { Progress } from "../terminal/progress.js";
import { Terminal } from "../terminal/terminal.js";
import { shellWord, shortPath } from "../terminal/text.js";
import { Chat } from "./chat.js";
import { completeCommand, isCommand, runCommand } from "./commands.js";
import { sayWhatWaits, showLastExchange } from "./earlier-runs.js";
import { ChatLine } from "./input.js";
import { completeMention, listNoteNames } from "./mentions.js";

export async function main(flags: RunFlags): Promise<number> {
  const terminal = process.stdin.isTTY ? Terminal.open() : undefined;
  if (!terminal) throw new HoldfastError('A chat needs a terminal. For a pipe or a script, use "holdfast run TASK".');
  const settings = await resolveFlags(flags, true);
  const run = await interruptible(async (signal) => {
    const started = await startRun(settings, signal, "/undo");
    return signal.aborted ? started.close() : started;
  });
  if (!run) return EXIT.interrupted;
  const chat = new Chat(run, settings, terminal);
  try {
    if (!run.conversation.canStart) return toExitCode(await run.conversation.send({ task: "" }), run);
    greet(chat);
    if (settings.resume) showLastExchange(settings.resume, terminal, run.progress);
    sayWhatWaits(chat);
    return await converse(chat, run.progress);
  } finally {
    sayWhatIsLeft(chat);
    await run.close();
  }
}

async function converse(chat: Chat, progress: Progress): Promise<number> {
  const { catalog, terminal } = chat;
  const line = new ChatLine(terminal, (text) => catalog.redactor.text(text));
  const complete: Completer = (typed) =>
    completeMention(typed, () => listNoteNames(catalog.setup.notes)) ?? (typed ? completeCommand(typed) : [[], typed]);
  for (;;) {
    const code = await interruptible(async (signal) => {
      terminal.show([""]);
      const message = await line.read(complete, signal);
      if (signal.aborted) return EXIT.interrupted;
      if (!message || /^\/(?:exit|quit)\b/i.test(message.task)) return toLeavingCode(chat, progress);
      if (isCommand(message.task)) await runCommand(message.task, chat, signal);
      else if (message.task) await chat.send(message, signal);
      if (chat.conversation.trace?.failure) return EXIT.failed;
      // Ctrl-C ends only the turn.
      return signal.aborted && signal.reason !== "SIGINT" ? EXIT.interrupted : undefined;
    });
    if (code !== undefined) return code;
  }
}

function toLeavingCode({ conversation, waitingRuns }: Chat, { needsAttention }: Progress): number {
  if (conversation.failures.length > 0) return EXIT.failed;
  return needsAttention || waitingRuns.length > 0 ? EXIT.attention : EXIT.done;
}

function greet({ catalog, settings: { model, setup, instructions, ask }, terminal }: Chat): void {
  const folders = new Set([setup.notes, setup.files].flatMap((scope) => (scope ? shortPath(scope.folder) : [])));
  const where = folders.size > 0 ? ` on ${[...folders].join(" and ")}` : "";
  terminal.say(`${visible(model.name)} with ${pluralize(catalog.offered.length, "tool")}${where}.`);
  if (instructions) terminal.say(`Instructions: ${shortPath(instructions.file)}`);
  const draft = ask === "draft" ? "Changes wait for your review. " : "";
  terminal.say(`${draft}/help lists the commands${setup.files && !setup.notes ? "" : ", and @ mentions a note"}.`);
}

function sayWhatIsLeft({ settings, conversation: { trace }, waitingRuns, terminal }: Chat): void {
  const { paint } = terminal;
  terminal.show([
    ...waitingRuns.map((run) => paint.yellow(`Calls are held. Decide with: holdfast review ${shellWord(run)}`)),
    ...(trace ? [paint.dim(`Go on with: holdfast chat ${resumeFlags(settings, trace)}`)] : []),
  ]);
}
