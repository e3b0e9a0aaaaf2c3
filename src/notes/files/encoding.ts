// A note's bytes as text, and back. Throughout, `encoding` is the folder's: that of the notes that are not Unicode.

import { isUtf8 } from "node:buffer";
import type { Entry } from "../../changes/change.js";
import { MAX_FILE_BYTES, TOO_LARGE } from "../../changes/tree.js";
import { sha256 } from "../../system/data.js";
import { Refusal, refuse } from "../../system/refusal.js";
import { replaceText } from "../../system/replace-text.js";
import { chooseEncoding, DEFAULT_ENCODING, decode, STARTS_WITH_ZERO, startsWithZero } from "../../system/text-file.js";
import { listed, quoted, truncate, visible } from "../../system/visible.js";
import { mayHoldLinks } from "./folder.js";

/** The `version` that the tools give for a note's bytes. */
export function hashVersion(bytes: Buffer): string {
  return sha256(bytes).slice(0, 16);
}

/** A note's text in UTF-8; the very bytes if that is what they are. */
export function toUtf8(bytes: Buffer, encoding: string | undefined): Buffer {
  return bytes[0] && bytes[1] && bytes[0] !== 0xef && isUtf8(bytes) ? bytes : Buffer.from(decode(bytes, encoding));
}

/** The bytes of a note whose text is now `text`, saved as `before` was. A new note is UTF-8. */
export function encodeNote(
  name: string,
  text: string,
  before: Buffer | undefined,
  encoding: string | undefined,
  noun = "note",
): Buffer {
  const old = before ?? Buffer.alloc(0);
  if (/\p{Cs}/u.test(text) && !/\p{Cs}/u.test(decode(old, encoding)))
    throw refuse("The text holds half of a surrogate pair.", "Send whole characters.");
  const saved = replaceText(old, text, encoding);
  if (saved.kind === "damaged")
    throw refuse(`${name} has damaged bytes that this change would lose.`, "Ask the user to save it again as UTF-8.");
  if (saved.kind === "unencodable") {
    const problem = `${name} is saved as ${saved.encoding}, which cannot hold ${quoted(saved.character)}.`;
    const refusal = refuse(problem, `Leave it out, or ask the user to save the ${noun} as UTF-8.`);
    throw addNotice(refusal, isEncodingAssumed(old, encoding) ? [name] : []);
  }
  if (saved.bytes.length > MAX_FILE_BYTES)
    throw refuse(`${name} cannot grow so: ${TOO_LARGE}.`, `Start a new ${noun}.`);
  return saved.bytes;
}

/** Whether a note is read as Windows-1252 only because nobody has said what it is. */
export function isEncodingAssumed(bytes: Buffer, encoding: string | undefined): boolean {
  return !encoding && chooseEncoding(bytes) === DEFAULT_ENCODING;
}

const HOW_TO_SET =
  "If that is wrong, ask the user to set the encoding: --encoding NAME for holdfast notes, or notes.encoding in the config (such as shift_jis, gbk or windows-1251).";

/** The `notice` key of a result that touches these notes, whose encoding was assumed. Absent if there are none. */
export function encodingNotice(assumed: readonly string[]): { notice?: string } {
  const names = [...new Set(assumed)].sort().map((name) => visible(truncate(name, 200)));
  if (names.length === 0) return {};
  const subject = `${listed(names, 5)} ${names.length > 1 ? "are" : "is"}`;
  return { notice: `${subject} not Unicode, so ${DEFAULT_ENCODING} was assumed. ${HOW_TO_SET}` };
}

/** The same notice, for those of these files that are notes in no known encoding. */
export function describeAssumed(entries: readonly Entry[]): string | undefined {
  const isAssumed = ({ path, kind, content }: Entry): boolean =>
    kind === "file" && mayHoldLinks(path) && content !== undefined && isEncodingAssumed(content, undefined);
  return encodingNotice(entries.filter(isAssumed).map(({ path }) => path)).notice;
}

/** For a note that is read as UTF-8 although some of its bytes are not, or that is not text as it is read. */
export function damageNotice(name: string, bytes: Buffer, encoding: string | undefined): string | undefined {
  if (startsWithZero(bytes))
    return `${visible(name)} is misread: ${STARTS_WITH_ZERO}. Ask the user to save it as UTF-8.`;
  if (isUtf8(bytes) || chooseEncoding(bytes, encoding) !== "UTF-8") return undefined;
  return `${visible(name)} was read as UTF-8 with damaged bytes, which are shown as \ufffd. ${HOW_TO_SET}`;
}

/** A refusal with the notice added, since garbled text may be its cause. Any other error is returned as it is. */
export function addNotice(error: unknown, assumed: readonly string[]): unknown {
  const { notice } = encodingNotice(assumed);
  const isDue = notice && error instanceof Refusal && !error.message.endsWith(HOW_TO_SET);
  return isDue ? new Refusal(`${error.message} ${notice}`, error.reason) : error;
}
