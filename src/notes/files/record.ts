// What the history keeps of one change, and its form on disk. docs/reference/history-format.md describes the format.

import { sha256 } from "../../system/data.js";
import { HoldfastError } from "../../system/error.js";
import { isObject } from "../../system/json.js";
import type { FileChange, FileState, Found } from "./change.js";
import { formatDiff } from "./diff.js";
import { applyByteSplices, findSplices, invertSplices, type Splice } from "./splices.js";

const FORMAT = 2;
/** The items of a review have this much of its id. */
export const SHARED_ID_LENGTH = 8;
/** A line of a stored diff may be this much longer than what changed in its file. */
const LONG_LINE = 2000;

/** Which call made a change. */
export interface Origin {
  readonly run: string;
  readonly call?: string;
  readonly tool: string;
  /** The id of the record that this change takes back. */
  readonly undoes?: string;
  /** For a review: its items, each with the number of the files that are its own. They are undone one by one. */
  readonly parts?: readonly { readonly tool: string; readonly calls: readonly string[]; readonly files: number }[];
}

export interface ChangeRecord extends Origin {
  readonly id: string;
  /** Milliseconds since 1970. */
  readonly time: number;
  readonly folder: string;
  readonly encoding?: string;
  readonly files: readonly RecordedFile[];
  /** The folders that the change made, outermost first. */
  readonly made: readonly string[];
  /** For an item of a review: all of its calls. `call` is the first. */
  readonly calls?: readonly string[];
}

export interface FileVersion {
  readonly name: string;
  readonly sha256: string;
}

/** A `FileChange` without the bytes that stayed. Either version is rebuilt from the other. */
export interface RecordedFile extends Pick<FileChange, "link" | "mode"> {
  readonly before?: FileVersion;
  readonly after?: FileVersion;
  readonly splices: readonly Splice[];
  /** Only to be shown, also once the file has changed again. */
  readonly diff: string;
}

const NO_BYTES: Buffer = Buffer.alloc(0);

export function recordFile(file: FileChange, encoding?: string): RecordedFile {
  const { before, after, link, mode } = file;
  const version = (state?: FileState): FileVersion | undefined =>
    state && { name: state.name, sha256: sha256(state.bytes) };
  const splices = findSplices(before?.bytes ?? NO_BYTES, after?.bytes ?? NO_BYTES);
  const longest = splices.reduce((sum, { removed, inserted }) => sum + removed.length + inserted.length, LONG_LINE);
  // A line goes whole, since part of a secret would not be masked when the diff is shown.
  const diff = formatDiff([file], encoding)
    .split("\n")
    .map((line) => (line.length > longest ? `${line[0]}[a line of ${line.length - 1} characters]` : line))
    .join("\n");
  return { before: version(before), after: version(after), link, mode, splices, diff };
}

export function isVersion(found: Found, version: FileVersion, link = false): found is Exclude<Found, string> {
  return typeof found === "object" && found.link === link && sha256(found.bytes) === version.sha256;
}

/** The whole change of a file, from its bytes on one side. A side on which it is absent needs none. */
export function rebuild(file: RecordedFile, side: "before" | "after", bytes = NO_BYTES): FileChange {
  const { before, after, link, mode, splices } = file;
  const old = side === "before" ? bytes : applyByteSplices(bytes, invertSplices(splices));
  const now = side === "after" ? bytes : applyByteSplices(bytes, splices);
  const [rebuilt, version] = side === "before" ? [now, after] : [old, before];
  if (version && sha256(rebuilt) !== version.sha256)
    throw new HoldfastError(`The history of ${version.name} is damaged, so that note was not touched.`);
  return {
    before: before && { name: before.name, bytes: old },
    after: after && { name: after.name, bytes: now },
    link,
    mode,
  };
}

/** A review is one record, so that it is made whole or not at all. This gives a record for each of its items. */
export function splitRecord({ parts, ...record }: ChangeRecord): ChangeRecord[] {
  if (!parts) return [record];
  const rest = [...record.files];
  const records = parts.map(({ tool, calls, files: count }, index) => {
    const files = rest.splice(0, count);
    const made = record.made.filter((folder) => files.some(({ after }) => after?.name.startsWith(`${folder}/`)));
    const id = record.id.slice(0, SHARED_ID_LENGTH) + index.toString(16).padStart(4, "0");
    return { ...record, id, tool, call: calls[0], calls, files, made };
  });
  return records.filter(({ files }) => files.length > 0);
}

export function serializeRecord(record: ChangeRecord): Buffer {
  const files = record.files.map((file) => ({
    ...file,
    splices: file.splices.map(({ at, removed, inserted }) => [
      at,
      removed.toString("base64"),
      inserted.toString("base64"),
    ]),
  }));
  return Buffer.from(`${JSON.stringify({ ...record, format: FORMAT, files })}\n`);
}

/** Undefined if the record is damaged. `path` is for the message about a newer format. */
export function parseRecord(json: unknown, path: string): ChangeRecord | undefined {
  if (!isObject(json)) return undefined;
  const { format, id, run, tool, folder, made } = json;
  if (typeof format === "number" && format > FORMAT)
    throw new HoldfastError(`The history file ${path} has format ${format}. Upgrade Holdfast to open it.`);
  if ((format !== 1 && format !== 2) || !Array.isArray(json.files) || !Array.isArray(made)) return undefined;
  if (!/^[\da-f]{12}$/.test(String(id)) || !areStrings([run, tool, folder, ...made])) return undefined;
  const files = json.files.map((file) => (isObject(file) ? (format === 1 ? migrateFile : parseFile)(file) : undefined));
  return files.every((file) => file !== undefined) ? { ...(json as unknown as ChangeRecord), files } : undefined;
}

function parseFile(file: Record<string, unknown>): RecordedFile | undefined {
  const isSplice = (value: unknown): value is [number, string, string] =>
    Array.isArray(value) && Number.isInteger(value[0]) && areStrings([value[1], value[2]]);
  if (!hasSides(file, "sha256") || typeof file.diff !== "string") return undefined;
  if (!Array.isArray(file.splices) || !file.splices.every(isSplice)) return undefined;
  const splices = file.splices.map(([at, removed, inserted]) => ({
    at,
    removed: Buffer.from(removed, "base64"),
    inserted: Buffer.from(inserted, "base64"),
  }));
  return { ...(file as unknown as RecordedFile), splices };
}

/** Format 1 holds both versions whole. */
function migrateFile(file: Record<string, unknown>): RecordedFile | undefined {
  if (!hasSides(file, "base64")) return undefined;
  const unpack = (side: unknown): FileState | undefined =>
    isObject(side) ? { name: String(side.name), bytes: Buffer.from(String(side.base64), "base64") } : undefined;
  return recordFile({ ...file, before: unpack(file.before), after: unpack(file.after) });
}

function hasSides({ before, after }: Record<string, unknown>, key: string): boolean {
  const sides = [before, after].filter(Boolean);
  return sides.length > 0 && sides.every((side) => isObject(side) && areStrings([side.name, side[key]]));
}

function areStrings(values: readonly unknown[]): boolean {
  return values.every((value) => typeof value === "string");
}
