import { decode } from "../../system/text-file.js";
import type { FileChange } from "../files/change.js";
import { type Change, type FileState, hashVersion } from "../files/change.js";
import { encodeNote } from "../files/encoding.js";
import type { Folder } from "../files/folder.js";
import type { History } from "../files/history.js";
import { LIMITS } from "../limits.js";
import { resolveDayName } from "../obsidian/daily.js";
import { Refusal } from "../refusal.js";
import type { Inventory } from "../search/inventory.js";
import type { PlannedFile } from "./active.js";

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
  /** Set if nobody will see the result, so that no work goes into its notices. */
  readonly isPreview?: boolean;
}

/** What a call will do, worked out once: a preview shows it, and the server commits it. */
export interface Plan<Result> extends Change {
  /** One sentence for the person who approves, and then the result's `notice` if it has one. */
  readonly summary: string;
  readonly files: readonly PlannedFile[];
  readonly result: Result;
  /** Notes that stay as they are, but whose text the plan depends on. */
  readonly consulted?: readonly FileState[];
  /** How many of the last `files` change only because their links follow. */
  readonly relinked?: number;
  /** Set if all the files that move are those of one folder. Both names end in a slash. */
  readonly movedFolder?: { readonly from: string; readonly to: string };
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

/** Opens a note by its real name, or a day's. A title or an alias is too loose a way to name what will change. */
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

/** Changes many notes as one. A note that is reached by several names is changed once. */
export function rewriteAll(folder: Folder, names: Iterable<string>, edit: (note: OpenNote) => string): FileChange[] {
  const files = new Map<string, FileChange[]>();
  let size = 0;
  for (const name of [...names].sort()) {
    const note = openNote(folder, name, new Date());
    if (files.has(note.target)) continue;
    const text = edit(note);
    files.set(note.target, text === note.text ? [] : [...rewrite(folder, note, text, "").files]);
    size = checkSize(size + (text === note.text ? 0 : note.bytes.length));
  }
  return [...files.values()].flat();
}

export function checkSize(bytes: number): number {
  if (bytes <= LIMITS.changeBytes) return bytes;
  throw new Refusal(`That would change over ${LIMITS.changeBytes / 2 ** 20} MB of files at once. Do it in parts.`);
}

/** The result of a call that changes many files. */
export function countChanged(files: readonly FileChange[]): { changed: number; names: string[] } {
  return { changed: files.length, names: files.slice(0, 50).map(({ after }) => after?.name ?? "") };
}
