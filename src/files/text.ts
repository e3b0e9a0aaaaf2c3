// A file's bytes as text, and back.

import { isUtf8 } from "node:buffer";
import { encodeNote, isEncodingAssumed } from "../notes/files/encoding.js";
import { refuse } from "../system/refusal.js";
import { DEFAULT_ENCODING, decode, findUtf16 } from "../system/text-file.js";
import { quoted } from "../system/visible.js";
import type { FilesFolder, FoundPath } from "./folder.js";

export interface TextFile {
  readonly path: string;
  readonly bytes: Buffer;
  readonly text: string;
  /** Set if the text may not be what the file's author wrote. */
  readonly notice?: string;
}

const SAMPLE_BYTES = 8000;
/** Backspace to carriage return, the old end-of-file mark and escape all occur in text. */
const isControl = (byte: number): boolean => byte < 8 || (byte > 13 && byte < 32 && byte !== 26 && byte !== 27);

export function isBinary(bytes: Buffer): boolean {
  const start = bytes.subarray(0, SAMPLE_BYTES);
  if (findUtf16(start)) return decode(start).includes("\0");
  // A PDF can be all ASCII, and an edit would still break its offsets.
  if (bytes.includes(0) || start.toString("latin1", 0, 5) === "%PDF-") return true;
  return start.some(isControl) && !isUtf8(bytes);
}

/** Reads the text file that an item is, or links to. */
export function openText(folder: FilesFolder, item: FoundPath): TextFile {
  const { path, kind } = folder.follow(item);
  if (kind === "folder")
    throw refuse(`${quoted(item.path || ".")} is a folder.`, "Call list_files to see what it holds.");
  const { bytes } = folder.tree.read(path);
  if (isBinary(bytes)) {
    throw refuse(
      `${quoted(item.path)} is a binary file, or UTF-16 with no byte order mark, so it cannot be read or changed as text.`,
      "You can move or delete it.",
    );
  }
  const encoding = folder.findEncoding(path);
  const notice = isEncodingAssumed(bytes, encoding)
    ? `${quoted(path)} is not Unicode, so ${DEFAULT_ENCODING} was assumed.`
    : undefined;
  return { path, bytes, text: decode(bytes, encoding), notice };
}

/** The bytes of a file whose text is now `text`, saved as `before` was. A new file is UTF-8. */
export function encodeText(folder: FilesFolder, path: string, text: string, before?: Buffer): Buffer {
  if (text.includes("\0")) throw refuse("The text holds a NUL character, which no text file has.", "Leave it out.");
  return encodeNote(quoted(path), text, before, folder.findEncoding(path) ?? DEFAULT_ENCODING, "file");
}
