import { basename } from "node:path";
import { findInstructionsFile, type Instructions, recallAnswer, storeAnswer } from "../../config/instructions.js";
import { HoldfastError } from "../../system/error.js";
import type { NotesScope } from "../../system/notes.js";
import { pluralize, visible } from "../../system/visible.js";
import { interruptible } from "../exit.js";
import type { Terminal } from "../terminal/terminal.js";
import { shortPath, wrap, wrapSentence } from "../terminal/text.js";

/** The notes folder's AGENTS.md or CLAUDE.md, if the user has agreed to what it says now, or does so when asked. */
export async function offerInstructions(
  notes: NotesScope,
  terminal: Terminal | undefined,
): Promise<Instructions | undefined> {
  let instructions: Instructions | undefined;
  try {
    instructions = findInstructionsFile(notes);
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    notify(`${error.message} It is left out.`);
  }
  if (!instructions) return undefined;

  const answer = recallAnswer(instructions);
  if (answer === "agreed") return instructions;
  if (answer === "declined") return undefined;
  if (terminal) return (await ask(instructions, answer === "changed", terminal)) ? instructions : undefined;
  const why = answer === "changed" ? "it has changed since you read it" : "you have not agreed to it";
  notify(
    `${shortPath(instructions.file)} is left out: ${why}. Run "holdfast chat" on these notes to read it and agree.`,
  );
  return undefined;
}

async function ask(instructions: Instructions, hasChanged: boolean, terminal: Terminal): Promise<boolean> {
  const { paint, columns } = terminal;
  const { file, text } = instructions;
  const lines = text.split("\n");
  const screen = [
    ...wrapSentence(`${shortPath(file)} ${hasChanged ? "has changed. It now says" : "says"}:`, 0, terminal),
    ...lines.flatMap((line) => wrap(visible(line), columns - 5)).map((row) => `  ${paint.dim("│")} ${row}`),
    ...wrapSentence(
      `The model would take ${lines.length > 1 ? `these ${pluralize(lines.length, "line")}` : "this"} as your own instructions, in every run. "never" stops this question until the file changes.`,
      0,
      terminal,
    ).map(paint.dim),
  ];
  const reply = await interruptible(async (signal) => {
    const typed = await terminal.ask(screen, paint.bold(`Use ${basename(file)}? [y/N/never] `), signal);
    if (signal.aborted) throw new DOMException("Interrupted.", "AbortError");
    return typed?.toLowerCase();
  });
  const agreed = reply === "y" || reply === "yes";
  if (agreed || reply === "never") storeAnswer(instructions, agreed);
  return agreed;
}

function notify(notice: string): void {
  const text = visible(`holdfast: ${notice}`);
  console.error(process.stderr.isTTY ? wrap(text, (process.stderr.columns || 80) - 1).join("\n") : text);
}
