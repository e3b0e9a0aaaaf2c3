import type { Command } from "commander";
import { repeated, withExamples, withPageFlag } from "../flags.js";

export interface NotesFlags {
  readOnly?: boolean;
  exclude?: readonly string[];
  attachments?: boolean;
  searchAttachments?: boolean;
  encoding?: string;
  pageBytes?: number;
  /** False with `--no-config`. */
  config: boolean;
}

export function notesUsage(program: Command): Command {
  const command = program
    .command("notes")
    .description("serve a folder of Markdown notes over MCP, on stdio")
    .argument("[folder]", "the notes folder", "~/notes")
    .option("--read-only", "neither list nor run the tools that change notes")
    .option("--exclude <glob>", "hide matching notes from every tool (repeatable)", repeated)
    .option("--no-attachments", "keep every tool to the Markdown files")
    .option("--no-search-attachments", "keep search_notes to the Markdown files")
    .option("--no-config", "do not add what your own config excludes from this folder")
    .option("--encoding <name>", "the encoding of notes that are not Unicode (default: windows-1252)");
  return withExamples(withPageFlag(command), "holdfast notes ~/vault --read-only --exclude 'journal/**'");
}
