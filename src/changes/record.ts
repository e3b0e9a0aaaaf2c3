// What the history keeps of one change. docs/reference/history-format.md describes the format.

import { randomBytes } from "node:crypto";
import * as z from "zod/mini";
import { HoldfastError } from "../system/error.js";
import { isObject } from "../system/json.js";
import { chooseEncoding } from "../system/text-file.js";
import { asText } from "./as-text.js";
import { contentOf, type Entry, type FileChange, isDelete, isRewrite } from "./change.js";
import { diffFile, formatDiff } from "./diff.js";
import { addAnchors } from "./merge.js";
import { findSplices, type Splice } from "./splices.js";
import { storedFile, storeFile } from "./stored.js";

export const HISTORY_FORMAT = 3;
/** Of a longer line, only the bytes that change are kept. */
const LONG_LINE = 16_384;

const recordedFile = z.extend(storedFile, {
  /** Only to be shown, also once the file has changed again. */
  diff: z.string(),
  /** The bytes of a deleted file, for when the trash has been emptied. */
  content: z.optional(z.string()),
  traded: z.optional(z.boolean()),
  /** For a rewrite: that of the bytes that it removed. */
  encoding: z.optional(z.string()),
});

const changeRecord = z.object({
  format: z.number(),
  id: z.string().check(z.regex(/^[\da-f]{12}$/)),
  /** Milliseconds since 1970. */
  time: z.number(),
  run: z.string(),
  call: z.optional(z.string()),
  tool: z.string(),
  /** For a review: its items, each with the number of the files that are its own. */
  parts: z.optional(z.array(z.object({ tool: z.string(), calls: z.array(z.string()), files: z.int() }))),
  /** The id of the record that this one takes back, and for each file its place in that record. */
  undoes: z.optional(z.string()),
  places: z.optional(z.array(z.int())),
  /** Set if a server made the change itself, and it was found by comparing the folder before and after the call. */
  observed: z.optional(z.boolean()),
  folder: z.string(),
  encoding: z.optional(z.string()),
  /** The folders that the change made, outermost first. */
  made: z.array(z.string()),
  /** The modes of the folders that it removed if they were left empty. */
  modes: z.optional(z.record(z.string(), z.number())),
  files: z.array(recordedFile),
});

export type RecordedFile = z.infer<typeof recordedFile>;
export type ChangeRecord = z.infer<typeof changeRecord>;

/** Who made a change. `encoding` is that of the files that are not Unicode. */
export type Provenance = Pick<
  ChangeRecord,
  "run" | "call" | "tool" | "parts" | "undoes" | "places" | "encoding" | "observed"
>;

/** One call, or one item of a review. */
export interface Part {
  readonly tool: string;
  readonly calls: readonly string[];
  readonly files: readonly RecordedFile[];
}

export function startRecord(folder: string, provenance: Provenance): Omit<ChangeRecord, "made" | "files"> {
  return { format: HISTORY_FORMAT, id: randomBytes(6).toString("hex"), time: Date.now(), ...provenance, folder };
}

export function recordFile(file: FileChange, encoding?: string): RecordedFile {
  const isText = asText(file).form === undefined;
  const lines = isText ? diffFile(file) : [];
  // Such splices have no anchors, so they are never merged with a later edit.
  const isLong = !isText || (isRewrite(file) && lines.some(holdsLongLine));
  const [before, after] = [contentOf(file.before), contentOf(file.after)];
  const splices = isLong ? findSplices(before, after) : isRewrite(file) ? addAnchors(lines, before, after) : lines;
  const longest = splices.reduce((sum, { removed, inserted }) => sum + removed.length + inserted.length, 2000);
  // A line goes whole, since part of a secret would not be masked when the diff is shown.
  const diff = formatDiff([file], encoding).replace(/.+/g, (line) =>
    line.length > longest ? `${line[0]}[a line of ${line.length - 1} characters]` : line,
  );
  const content = isDelete(file) ? before.toString("base64") : undefined;
  const own = isRewrite(file) ? chooseEncoding(before, encoding) : undefined;
  return { ...storeFile(file, splices), diff, content, traded: file.traded, encoding: own };
}

function holdsLongLine({ removed }: Splice): boolean {
  return removed.length > LONG_LINE && !removed.subarray(0, LONG_LINE).includes("\n");
}

export function listParts({ parts, tool, call, files }: ChangeRecord): Part[] {
  let taken = 0;
  return (parts ?? [{ tool, calls: call === undefined ? [] : [call], files: files.length }]).map((part) => {
    taken += part.files;
    return { ...part, files: files.slice(taken - part.files, taken) };
  });
}

/** Undefined if the record is damaged. `path` is for the message about a newer format. */
export function parseRecord(json: unknown, path: string): ChangeRecord | undefined {
  if (!isObject(json) || typeof json.format !== "number") return undefined;
  if (json.format > HISTORY_FORMAT)
    throw new HoldfastError(`The history file ${path} has format ${json.format}. Upgrade Holdfast to open it.`);
  const migrate = MIGRATIONS[json.format];
  const files = migrate && Array.isArray(json.files) ? json.files.map(migrate) : json.files;
  return changeRecord.safeParse({ ...json, files }).data;
}

const oldVersion = z.object({ name: z.string(), sha256: z.optional(z.string()), base64: z.optional(z.string()) });
const oldFile = z.looseObject({
  before: z.optional(oldVersion),
  after: z.optional(oldVersion),
  link: z.optional(z.boolean()),
  mode: z.optional(z.number()),
});

/** Format 1 holds both versions whole. Format 2 has splices with no anchors. Both keep the mode on the file. */
const MIGRATIONS: Readonly<Record<number, (file: unknown) => unknown>> = {
  1(json) {
    const { before, after, link, mode } = oldFile.safeParse(json).data ?? {};
    const toEntry = (side: typeof before): Entry | undefined =>
      side && {
        path: side.name,
        kind: link ? "link" : "file",
        mode,
        content: Buffer.from(side.base64 ?? "", "base64"),
      };
    return (before || after) && recordFile({ before: toEntry(before), after: toEntry(after) });
  },
  2(json) {
    const { before, after, mode, ...rest } = oldFile.safeParse(json).data ?? {};
    const toVersion = (side: typeof before): unknown =>
      side && { path: side.name, sha256: side.sha256, mode: before && after ? undefined : mode };
    return { ...rest, before: toVersion(before), after: toVersion(after) };
  },
};
