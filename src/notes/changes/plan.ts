import { decode } from "../../system/text-file.js";
import { type Change, type FileState, hashVersion } from "../files/change.js";
import { resolveDayName } from "../files/daily.js";
import { encodeNote } from "../files/encoding.js";
import type { Folder } from "../files/folder.js";

/** What a call will do, worked out once: a preview shows it, and the server commits it. */
export interface Plan<Result> extends Change {
  /** One sentence for the person who approves, and then the result's `notice` if it has one. */
  readonly summary: string;
  readonly result: Result;
  /** Notes that stay as they are, but whose text the plan depends on. */
  readonly consulted?: readonly FileState[];
}

export interface OpenNote {
  readonly name: string;
  /** The name of the file that holds the bytes. */
  readonly target: string;
  /** Absent for a note that is yet to be made. */
  readonly bytes?: Buffer;
  readonly text: string;
}

/** Opens a note by its real name, or `today`. A title or an alias is too loose a way to name what will change. */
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
  const before = note.bytes && { name: note.target, bytes: note.bytes };
  return { files: [{ before, after: { name: note.target, bytes } }], summary, result };
}
