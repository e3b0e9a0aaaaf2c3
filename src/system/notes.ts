import { userFolder } from "./home.js";
import { listFolder } from "./paths.js";

/** A notes folder, and what the notes server may do there. */
export interface NotesScope {
  readonly folder: string;
  /** Neither list nor run the tools that change notes. */
  readonly readOnly?: boolean;
  /** What no tool may see: patterns as in `.gitignore`, or paths. */
  readonly exclude?: readonly string[];
  /** False keeps the model to Markdown: no tool reads, lists or searches any other file in the folder. */
  readonly attachments?: boolean;
  /** False keeps `search_notes` to the notes. To deny `read_attachment` sets it so. */
  readonly searchAttachments?: boolean;
  /** The encoding of the notes that are not Unicode, such as `shift_jis`. The default is Windows-1252. */
  readonly encoding?: string;
  /** The most bytes of JSON in one page of a note or a list, for a client that cuts longer results. */
  readonly pageBytes?: number;
}

/** Whether it keeps any file from the model. */
export function hidesAny({ exclude = [], attachments }: NotesScope): boolean {
  return exclude.length > 0 || attachments === false;
}

/** Whether the history has an unfinished change, or a notice of one. Only then is the code that recovers it loaded. */
export function mayNeedRecovery(): boolean {
  return listFolder(userFolder("history")).some((name) => name.startsWith("pending-") || name === "notices");
}

/** The tools that reach many notes in one call, or other files, each with the tools whose work it can do. To deny one of those denies it. */
export const BULK_TOOLS: Readonly<Record<string, readonly string[]>> = {
  read_notes: ["read_note", "search_notes", "list_notes"],
  read_attachment: ["read_note"],
  edit_notes: ["edit_note", "move_note"],
  rename_in_notes: ["edit_note", "move_note"],
  move_section: ["edit_note", "move_note", "add_note", "append_note", "set_task"],
};
