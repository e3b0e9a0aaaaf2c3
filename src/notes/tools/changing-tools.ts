import {
  boolean,
  choice,
  count,
  described,
  integer,
  names,
  object,
  optional,
  skipped,
  string,
  trust,
} from "../serving/schemas.js";
import { abridged, edits, filters, notice, values } from "./arguments.js";

const name = described(string, "Note name, or today");
/** `draft` is set by a gate in front of the server, if the change awaits review. */
const written = { draft: optional(boolean), notice };
const changed = { name: string, version: string, ...written };
const changedMany = object({ changed: count, names, skipped, ...written });

export const CHANGING_TOOLS = {
  add_note: {
    title: "Add a note",
    effect: "write",
    description: "Creates a note, and never overwrites one. Use to save something new. Returns its id (its name).",
    input: object({
      title: described(string, "Names the file"),
      body: optional(string, "Markdown text"),
      tags: optional(names, "Tags, without spaces"),
      folder: optional(string, "Folder to put it in"),
      template: optional(string, "From describe_notes"),
      properties: optional(abridged(values), "Values to set"),
    }),
    output: object({ id: string, title: string, ...written }),
  },
  append_note: {
    title: "Append to a note",
    effect: "write",
    description:
      "Adds lines at the end of a note or section. Use for an existing note, or today's, which is created if needed. Returns the name.",
    input: object({
      name,
      text: described(string, "Markdown to add"),
      section: optional(string, "Heading (made if new), Team > People, or ^block"),
    }),
    output: object(changed),
  },
  restore_note: {
    title: "Restore a note",
    effect: "write",
    description: "Brings a note back from the trash. Use to reverse a delete. Returns its name.",
    input: object({ name: described(string, "The name that it had") }),
    output: object({ name: string, ...written }),
  },
  edit_note: {
    title: "Edit a note",
    effect: "destroy",
    description:
      "Replaces a passage, a section or the body, or sets properties or inline fields. Use to change one note. Returns the name and version.",
    input: object({
      name,
      find: optional(string, "Exact text, occurring once"),
      replace: optional(string, "Its replacement"),
      text: optional(string, "Instead: the whole new body or section"),
      section: optional(string, "Heading or ^block to edit"),
      properties: optional(edits, "Values to set; null removes one; {add, remove} edits a list"),
      version: optional(string, "From read_note; refuses if changed since"),
    }),
    output: object(changed),
  },
  edit_notes: {
    title: "Edit many notes",
    effect: "destroy",
    description: "Makes one edit in many notes. Use with names or filters. Returns the count changed.",
    input: object({
      names: optional(names, "Note names"),
      ...filters,
      properties: optional(edits, "As in edit_note"),
      find: optional(string, "Exact text, wherever it occurs"),
      replace: optional(string, "Its replacement"),
    }),
    output: changedMany,
  },
  set_task: {
    title: "Tick a task",
    effect: "destroy",
    description: "Ticks or unticks a task, and adds any repeat. Use when one is done or reopened. Returns its line.",
    input: object({
      name,
      text: described(string, "The task's text, from list_tasks"),
      line: optional(integer(1), "Its line, if several match"),
      done: described(boolean, "True to tick"),
    }),
    output: object({ ...changed, line: count, done: boolean, next: optional(string), trust }),
  },
  move_note: {
    title: "Move a note",
    effect: "destroy",
    description: "Moves a note; links follow. Use to rename or file it. Returns the new name.",
    input: object({ name, to: described(string, "New name, e.g. archive/rome.md") }),
    output: object({ name: string, relinked: count, skipped, ...written }),
  },
  move_section: {
    title: "Move a section",
    effect: "destroy",
    description:
      "Moves text to the end of a note; links follow. Use to split or merge notes, or move a card. Returns both names.",
    input: object({
      name,
      section: optional(string, "Heading, ^block or a list item's text; default: the whole body"),
      to: described(string, "Note, made if new"),
      under: optional(string, "Heading or lane there"),
    }),
    output: object({ name: string, to: string, relinked: count, skipped, ...written }),
  },
  rename_in_notes: {
    title: "Rename everywhere",
    effect: "destroy",
    description: "Renames something in all notes; links follow. Use instead of many edits. Returns the count changed.",
    input: object({
      kind: described(choice("tag", "property", "heading", "folder", "attachment"), "What it is"),
      from: described(string, "Old name"),
      to: described(string, "New name"),
      name: optional(string, "For a heading: its note"),
    }),
    output: changedMany,
  },
  delete_note: {
    title: "Delete a note",
    effect: "destroy",
    description:
      "Moves a note to the trash. Use only when the user explicitly asked to delete that note. Returns the deleted name.",
    input: object({
      name: optional(string, "The note's name"),
      id: optional(string, "Instead of name: the id from add_note"),
    }),
    output: object({ deleted: string, ...written }),
  },
} as const;
