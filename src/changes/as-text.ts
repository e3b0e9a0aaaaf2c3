// What stands for a file that is not text when it is shown: a database's rows, or a line about its bytes.

import { isUtf8 } from "node:buffer";
import { isDatabase, listRows } from "../system/sqlite.js";
import { findUtf16 } from "../system/text-file.js";
import { pluralize } from "../system/visible.js";
import { contentOf, type Entry, type FileChange } from "./change.js";
import { findSplices } from "./splices.js";
import { hashContent } from "./stored.js";

export interface TextVersion extends FileChange {
  /** Set if its content only stands for the file's. */
  readonly form?: "rows" | "binary";
}

const texts = new WeakMap<Buffer, Partial<Record<"rows" | "binary", Buffer>>>();

/** The very change if it is one of text. It is only to be shown. */
export function asText(file: FileChange): TextVersion {
  const sides = [contentOf(file.before), contentOf(file.after)].filter(({ length }) => length > 0);
  if (sides.length === 0 || sides[0]?.equals(sides[1] ?? Buffer.alloc(0))) return file;
  const hasRows = sides.every(isDatabase) && sides.every((image) => listRows(image) !== undefined);
  if (!hasRows && !(sides.every(isShownAsBinary) && changesBinary(file))) return file;
  const form = hasRows ? "rows" : "binary";
  const [before, after] = [file.before, file.after].map((side) => side && describe(side, form));
  return { before, after, form };
}

/** A zero byte alone is not enough, or a model could hide an edit by adding one. */
export function isShownAsBinary(bytes: Buffer): boolean {
  return bytes.includes(0) && !isUtf8(bytes) && !findUtf16(bytes);
}

/** Whether more changes than lines of text. */
function changesBinary({ before, after }: FileChange): boolean {
  const splices = findSplices(contentOf(before), contentOf(after));
  return splices.some(({ removed, inserted }) => [removed, inserted].some((part) => part.includes(0) || !isUtf8(part)));
}

function describe(entry: Entry, form: "rows" | "binary"): Entry {
  const bytes = contentOf(entry);
  if (bytes.length === 0) return entry;
  const known = texts.get(bytes) ?? {};
  texts.set(bytes, known);
  known[form] ??= Buffer.from(
    form === "rows"
      ? (listRows(bytes) ?? "")
      : `Binary data, ${pluralize(bytes.length, "byte")}, SHA-256 ${hashContent(bytes).slice(0, 12)}\n`,
  );
  return { ...entry, content: known[form] };
}
