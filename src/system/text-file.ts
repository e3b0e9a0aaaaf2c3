import { isUtf8 } from "node:buffer";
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

/** The encoding to read bytes in: that of their byte order mark, else UTF-8 if they are that, else `legacy`. */
export function chooseEncoding(bytes: Buffer, legacy = DEFAULT_ENCODING): string {
  const hasMark = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf;
  return findUtf16(bytes) ?? (hasMark || isUtf8(bytes) ? "UTF-8" : legacy);
}

/** The kind of UTF-16 that the byte order mark names, if the bytes start with one. */
export function findUtf16(bytes: Buffer): "UTF-16LE" | "UTF-16BE" | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "UTF-16LE";
  return bytes[0] === 0xfe && bytes[1] === 0xff ? "UTF-16BE" : undefined;
}

/** Whether a file starts as UTF-16 with no byte order mark does. `decode` misreads that, and an editor may not. */
export function startsWithZero(bytes: Buffer): boolean {
  return bytes[0] === 0 || bytes[1] === 0;
}

export const STARTS_WITH_ZERO = "it is not text, or is UTF-16 with no byte order mark";

/** The text of a file or a pipe, with no byte order mark. `legacy` is the encoding of bytes that are not Unicode. */
export function decode(bytes: Buffer, legacy?: string): string {
  return decodeAs(bytes, chooseEncoding(bytes, legacy)).replace(/^\ufeff+/, "");
}

/** Reads a file that a person wrote, however their editor saved it. `what` names it in errors: "config". */
export function readTextFile(file: string, what: string, maxMegabytes = 16, legacy?: string): string {
  return decode(readBytes(file, what, maxMegabytes), legacy);
}

/** Like `readTextFile`, by lines. A letter that a crash cut short spoils only its own line. */
export function readLines(file: string, what: string, maxMegabytes: number): string[] {
  const bytes = readBytes(file, what, maxMegabytes);
  const split = (text: string): string[] => text.split(/\r\n?|\n/);
  if (chooseEncoding(bytes) !== DEFAULT_ENCODING) return split(decode(bytes));
  return split(bytes.toString("latin1")).map((line) => decode(Buffer.from(line, "latin1")));
}

function readBytes(file: string, what: string, maxMegabytes: number): Buffer {
  let problem = `it is larger than ${maxMegabytes} MB. Name a smaller file.`;
  try {
    if (statSync(file).size <= maxMegabytes * 2 ** 20) {
      const bytes = readFileSync(file);
      if (!startsWithZero(bytes)) return bytes;
      problem = `${STARTS_WITH_ZERO}. Save it as UTF-8.`;
    }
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
