// A file's change without the bytes that stay, as the history and a draft keep it. Either version gives the other.

import * as z from "zod/mini";
import { sha256 } from "../system/data.js";
import { HoldfastError } from "../system/error.js";
import { contentOf, type Entry, type FileChange, NO_CONTENT } from "./change.js";
import { STORED_NAME } from "./deleted.js";
import { applySplices, invertSplices, type Splice } from "./splices.js";

const version = z.object({
  path: z.string(),
  sha256: z.optional(z.string()),
  mode: z.optional(z.number()),
  stored: z.optional(z.string().check(z.regex(STORED_NAME))),
});
/** The offset, the removed and the inserted bytes, and then each anchor's lead and trail. */
const splice = z.tuple([z.int(), z.string(), z.string()], z.string());

export const storedFile = z.object({
  before: z.optional(version),
  after: z.optional(version),
  link: z.optional(z.boolean()),
  folder: z.optional(z.boolean()),
  splices: z.array(splice),
});

export type StoredFile = z.infer<typeof storedFile>;
export type Side = "before" | "after";

const hashes = new WeakMap<Buffer, string>();

/** Content is never changed in place, so each buffer is hashed once. */
export function hashContent(content: Buffer): string {
  const hash = hashes.get(content) ?? sha256(content);
  hashes.set(content, hash);
  return hash;
}

export function storeFile({ before, after }: FileChange, splices: readonly Splice[]): StoredFile {
  const store = (entry: Entry | undefined): StoredFile["before"] =>
    entry && {
      path: entry.path,
      sha256: entry.content && hashContent(entry.content),
      mode: entry.mode,
      stored: entry.stored,
    };
  const pack = (bytes: Buffer): string => bytes.toString("base64");
  return {
    before: store(before),
    after: store(after),
    link: (before ?? after)?.kind === "link" || undefined,
    folder: (before ?? after)?.kind === "folder" || undefined,
    splices: splices.map(({ at, removed, inserted, anchors = [] }) => [
      at,
      pack(removed),
      pack(inserted),
      ...anchors.flatMap(({ lead, trail }) => [pack(lead), pack(trail)]),
    ]),
  };
}

export function readSplices({ splices }: StoredFile): Splice[] {
  return splices.map(([at, ...packed]) => {
    const [removed = NO_CONTENT, inserted = NO_CONTENT, ...rest] = packed.map((text) => Buffer.from(text, "base64"));
    const anchors = rest.flatMap((lead, index) => (index % 2 ? [] : { lead, trail: rest[index + 1] ?? NO_CONTENT }));
    return { at, removed, inserted, anchors };
  });
}

/** Whether the file's bytes count. Those of a file that is only moved do not. */
export function hasContent({ before, after }: StoredFile): boolean {
  return (before ?? after)?.sha256 !== undefined;
}

/** Whether the entry holds that version of the file, wherever it lies. */
export function isVersion(entry: Entry, file: StoredFile, side: Side): boolean {
  const { sha256: hash } = file[side] ?? { sha256: "" };
  return (
    (entry.kind === "link") === (file.link === true) && (hash === undefined || hashContent(contentOf(entry)) === hash)
  );
}

/** The whole change, from the file's bytes on one side. A side on which it is absent needs none. */
export function loadFile(file: StoredFile, side: Side, known: Buffer = NO_CONTENT): FileChange {
  const splices = readSplices(file);
  const other = splices.length > 0 ? applySplices(known, side === "before" ? splices : invertSplices(splices)) : known;
  const kind = file.link ? "link" : "file";
  const [before, after] = (["before", "after"] as const).map((wanted): Entry | undefined => {
    if (!file[wanted]) return undefined;
    const { path, mode, stored, sha256: hash } = file[wanted];
    if (hash && wanted !== side && hashContent(other) !== hash)
      throw new HoldfastError(`The stored change to ${path} is damaged, so that file was not touched.`);
    const content = hash === undefined ? undefined : wanted === side ? known : other;
    return { path, kind: file.folder ? "folder" : kind, mode, content, stored };
  });
  return { before, after };
}
