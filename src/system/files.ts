import type { NotesScope } from "./notes.js";

/** A folder of any files, and what the files server may do there. */
export interface FilesScope {
  readonly folder: string;
  /** Neither list nor run the tools that change files. */
  readonly readOnly?: boolean;
  /** What no tool may see: patterns as in `.gitignore`, or paths. */
  readonly exclude?: readonly string[];
  /** The most bytes of JSON in one page of a file or a list, for a client that cuts longer results. */
  readonly pageBytes?: number;
}

/** What the files server works from. The notes' limits hold for it too. */
export interface FilesSetup {
  readonly files: FilesScope;
  readonly notes?: NotesScope;
  /** Stands in for `HOLDFAST_HOME`. */
  readonly home?: string;
}

type Alike = Readonly<Record<string, readonly string[]>>;

/** Tools of the files server, each with those of its own whose work it can do. To deny one of those denies it. */
export const ALIKE_IN_FILES: Alike = { write_file: ["edit_file"] };

const EDITING = ["append_note", "edit_note", "edit_notes", "move_section", "rename_in_notes", "set_task"];

/** The same for the notes' tools, where the two folders overlap. A move can bring a note in, or take one away. */
export const ALIKE_IN_NOTES: Alike = {
  list_files: ["list_notes"],
  search_files: ["search_notes", "read_attachment"],
  read_file: ["read_note", "read_notes", "read_attachment"],
  write_file: ["add_note", ...EDITING],
  edit_file: EDITING,
  move_file: ["add_note", "move_note", "delete_note"],
  delete_file: ["delete_note"],
};
