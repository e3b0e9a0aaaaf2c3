import { isAscii, isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import type Iconv from "iconv-lite";
import { errorCode, errorMessage, HoldfastError } from "./error.js";

export const DEFAULT_ENCODING = "Windows-1252";

let iconv: typeof Iconv | undefined;

/** Its tables are large and most text is UTF-8, so it is not bundled, and is loaded at its first use. */
function loadIconv(): typeof Iconv {
  iconv ??= createRequire(import.meta.url)("iconv-lite") as typeof Iconv;
  return iconv;
}

/** The text of the bytes in this encoding, with its byte order mark if it has one. */
export function decodeAs(bytes: Buffer, encoding: string): string {
  return encoding === "UTF-8" ? bytes.toString() : loadIconv().decode(bytes, encoding, { stripBOM: false });
}

/** A character that the encoding lacks becomes `?`. `replaceText` checks for that. */
export function encodeAs(text: string, encoding: string): Buffer {
  return encoding === "UTF-8" ? Buffer.from(text) : loadIconv().encode(text, encoding);
}

/** Whether files that are not Unicode can be read in this encoding: it is known, and leaves ASCII as it is. */
export function isLegacyEncoding(name: string): boolean {
  const sample = "# A+b-c\n";
  return loadIconv().encodingExists(name) && decodeAs(Buffer.from(sample), name) === sample;
}

/** What `head -c`, `tail -c` or a crash leaves of a UTF-8 letter, with each byte as one character. */
const CUT_LETTER =
  /^[\x80-\xbf]{1,3}|(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})(?![\x80-\xff])/g;

/** The encoding to read bytes in: Unicode if they are that, else `legacy`, by default Windows-1252. */
export function chooseEncoding(bytes: Buffer, legacy?: string): string {
  const [a, b, c, d] = bytes;
  // Without a byte order mark, UTF-16 shows by the zeros in its first two characters.
  const isEven = bytes.length >= 4 && bytes.length % 2 === 0;
  if ((a === 0xff && b === 0xfe) || (isEven && a && !b && c && !d)) return "UTF-16LE";
  if ((a === 0xfe && b === 0xff) || (isEven && !a && b && !c && d)) return "UTF-16BE";
  if ((a === 0xef && b === 0xbb && c === 0xbf) || isUtf8(bytes)) return "UTF-8";
  if (legacy) return legacy;
  const uncut = Buffer.from(bytes.toString("latin1").replace(CUT_LETTER, ""), "latin1");
  return isUtf8(uncut) && !isAscii(uncut) ? "UTF-8" : DEFAULT_ENCODING;
}

/** The text of a file or a pipe, with no byte order mark. `legacy` is the encoding of bytes that are not Unicode. */
export function decode(bytes: Buffer, legacy?: string): string {
  return decodeAs(bytes, chooseEncoding(bytes, legacy)).replace(/^\ufeff+/, "");
}

/** Reads a file that a person wrote, however their editor saved it. `what` names it in errors: "config". */
export function readTextFile(file: string, what: string, maxMegabytes = 16, legacy?: string): string {
  return decode(readBytes(file, what, maxMegabytes), legacy);
}

/** Like `readTextFile`, by lines. */
export function readLines(file: string, what: string, maxMegabytes: number): string[] {
  return readTextFile(file, what, maxMegabytes).split(/\r\n?|\n/);
}

function readBytes(file: string, what: string, maxMegabytes: number): Buffer {
  let problem = `it is larger than ${maxMegabytes} MB. Name a smaller file.`;
  try {
    if (statSync(file).size <= maxMegabytes * 2 ** 20) return readFileSync(file);
  } catch (error) {
    problem = PROBLEMS[errorCode(error) ?? ""] ?? errorMessage(error);
  }
  throw new HoldfastError(`Cannot read the ${what} ${file}: ${problem}`);
}

const PROBLEMS: Record<string, string> = {
  ENOENT: "there is no such file. Check the path.",
  EISDIR: "it is a folder. Name a file.",
  EACCES: "permission denied. Check the file's mode.",
};
