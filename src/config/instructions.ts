// The user's standing instructions: a file that goes into the system prompt, and so speaks with their authority.
import { readFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { writeFileAtomic } from "../system/durable.js";
import { attempt, HoldfastError } from "../system/error.js";
import { Exclusions } from "../system/exclusions.js";
import { makePrivateFolder, userFolder } from "../system/home.js";
import { digest } from "../system/json.js";
import type { NotesScope } from "../system/notes.js";
import { realPath, slashed, tryStat } from "../system/paths.js";
import { readTextFile } from "../system/text-file.js";
import { pluralize } from "../system/visible.js";

const FILE_NAMES = ["AGENTS.md", "CLAUDE.md"];
/** They are sent with every request, and never dropped to make room. */
const MAX_CHARACTERS = 32_000;
const ANSWER_FORMAT = 1;

export interface Instructions {
  readonly file: string;
  readonly text: string;
  /** Set if the file was found in the notes folder, and not named by the user. */
  readonly found?: true;
}

/** Where a notes folder may keep instructions, in the order in which they are looked for. */
export function listInstructionFiles({ folder }: NotesScope): string[] {
  return FILE_NAMES.map((name) => join(folder, name));
}

/** Reads the file once. All that is shown, agreed to and sent is this text. */
export function readInstructions(file: string, notes?: NotesScope): Instructions {
  const refuse = (problem: string): never => {
    throw new HoldfastError(`Cannot use the instructions ${file}: ${problem}`);
  };
  const stats = tryStat(file);
  if (stats && !stats.isFile()) refuse("it is not a file. Name a text file.");
  const text = readTextFile(file, "instructions", 1, notes?.encoding).replace(/\r\n?/g, "\n").trim();
  if (text.includes("\0")) refuse("it is not text. Save it as plain text or Markdown.");
  if (text.length > MAX_CHARACTERS) refuse(`it has over ${pluralize(MAX_CHARACTERS, "character")}. Shorten it.`);
  return { file, text };
}

/** The first such file in the notes folder that says anything and is not excluded. It must not be used before the user has agreed. */
export function findInstructionsFile(notes: NotesScope): Instructions | undefined {
  const exclusions = new Exclusions(notes.folder, notes.exclude);
  const isExcluded = (file: string): boolean =>
    [basename(file), slashed(relative(realPath(notes.folder), realPath(file)))].some((name) => exclusions.hides(name));
  for (const file of listInstructionFiles(notes).filter((path) => tryStat(path)?.isFile() && !isExcluded(path))) {
    const instructions = readInstructions(file, notes);
    if (instructions.text) return { ...instructions, found: true };
  }
  return undefined;
}

/** What the user said to this very text. `changed` if they answered for another text in this file. */
export function recallAnswer({ file, text }: Instructions): "agreed" | "declined" | "changed" | "new" {
  const stored = attempt(() => JSON.parse(readFileSync(answerFile(file), "utf8")) as Record<string, unknown> | null);
  if (stored?.format !== ANSWER_FORMAT) return "new";
  if (stored.digest !== digest(text)) return "changed";
  return stored.agreed === true ? "agreed" : "declined";
}

export function storeAnswer({ file, text }: Instructions, agreed: boolean): void {
  makePrivateFolder(join(userFolder("state"), "instructions"));
  writeFileAtomic(
    answerFile(file),
    `${JSON.stringify({ format: ANSWER_FORMAT, digest: digest(text), agreed })}\n`,
    0o600,
  );
}

function answerFile(file: string): string {
  return join(userFolder("state"), "instructions", `${digest(realPath(file))}.json`);
}
