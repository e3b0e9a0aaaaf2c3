import type { Entry, FileChange } from "../../changes/change.js";
import type { History } from "../../changes/history.js";
import { findEntry } from "../../changes/tree.js";
import { decode } from "../../system/text-file.js";
import type { Plan as WorkspacePlan } from "../../workspace/planner.js";
import { encodeNote, hashVersion } from "../files/encoding.js";
import type { Folder, NoteFile } from "../files/folder.js";
import { checkSize } from "../limits.js";
import { resolveDayName } from "../obsidian/daily.js";
import type { Inventory } from "../search/inventory.js";

/** What a call is planned in. */
export interface PlanContext {
  readonly folder: Folder;
  readonly history: History;
  /** When the call was made. */
  readonly now: Date;
  /** The notes as they are now. The first use walks the folder. */
  inventory(): Inventory;
  /** For a held call that changes many notes: those that it found when it was made. It takes no others. */
  readonly only?: ReadonlySet<string>;
}

export interface Plan<Result> extends Omit<WorkspacePlan, "result"> {
  readonly result: Result;
  /** Notes that stay as they are, but whose text the plan depends on. */
  readonly consulted?: readonly NoteFile[];
  /** What the model and the user must know besides. */
  readonly notices?: readonly (string | undefined)[];
}

export interface OpenNote {
  readonly name: string;
  /** The name of the file that holds the bytes. */
  readonly target: string;
  /** Absent for a note that is yet to be made. */
  readonly bytes?: Buffer;
  readonly text: string;
}

/** Opens a note by its real name, or a day's. Any other was resolved before the call was judged. */
export function openNote(folder: Folder, asked: string, now: Date): OpenNote & { bytes: Buffer } {
  const { name, target } = folder.find(resolveDayName(folder, asked, now));
  const { bytes } = folder.store.read(target);
  return { name, target, bytes, text: decode(bytes, folder.encoding) };
}

export function rewrite(
  folder: Folder,
  note: OpenNote,
  text: string,
  summary: string,
): Plan<{ name: string; version: string }> {
  const bytes = encodeNote(note.name, text, note.bytes, folder.encoding);
  const result = { name: note.name, version: hashVersion(bytes) };
  if (note.bytes?.equals(bytes))
    return { files: [], summary: `Leaves ${note.name} as it is.`, result, consulted: [{ name: note.name, bytes }] };
  const before = note.bytes && toEntry(note.target, note.bytes);
  return { files: [{ before, after: toEntry(note.target, bytes) }], summary, result };
}

export function toEntry(path: string, content?: Buffer): Entry {
  return { path, kind: "file", content };
}

/** Changes many notes as one. A note that is reached by several names is changed once. */
export function rewriteAll(folder: Folder, names: Iterable<string>, edit: (note: OpenNote) => string): FileChange[] {
  const edited = new Map<string, { note: OpenNote; text: string }>();
  let [size, growth] = [0, 0];
  for (const name of [...names].sort()) {
    const note = openNote(folder, name, new Date());
    const text = edited.has(note.target) ? note.text : edit(note);
    if (text === note.text) continue;
    edited.set(note.target, { note, text });
    [size, growth] = [size + note.bytes.length, growth + Math.max(text.length - note.text.length, 0)];
    checkSize(size, growth);
  }
  // Encoding costs most, so it comes once the size is known to be within bounds.
  return [...edited.values()].flatMap(({ note, text }) => rewrite(folder, note, text, "").files);
}

/** The result of a call that changes many files. */
export function countChanged(files: readonly FileChange[]): { changed: number; names: string[] } {
  return { changed: files.length, names: files.slice(0, 50).map(({ after }) => after?.path ?? "") };
}

/** A file or a symbolic link under a new name, with the bytes that it has. */
export function toMove(folder: Folder, from: string, to: string): FileChange {
  const found = findEntry(folder.store, from);
  // Reading it again gives the reason why it could not be read.
  const before: Entry = typeof found === "object" ? found : toEntry(from, folder.store.read(from).bytes);
  return { before, after: { ...before, path: to } };
}
