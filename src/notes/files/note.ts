import { createHash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, readSync, type Stats } from "node:fs";
import { LIMITS } from "../limits.js";
import { causeOf } from "../refusal.js";
import { Unreadable } from "./walk.js";

export const TOO_LARGE = `it is larger than ${LIMITS.noteBytes / 2 ** 20} MB`;
// A file that became a link or a pipe since it was listed must neither be followed nor block.
const READ_FLAGS = constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0);
const scratch = Buffer.allocUnsafeSlow(2 ** 18);

/** A file's bytes. With `borrow` they may be valid only until the next read, which spares a scan its garbage. */
export function readBytes(path: string, name: string, borrow = false): { bytes: Buffer; stats: Stats } {
  let file: number | undefined;
  try {
    file = openSync(path, READ_FLAGS);
    const stats = fstatSync(file);
    if (!stats.isFile()) throw new Unreadable(name, "it is not a file");
    if (stats.size > LIMITS.noteBytes) throw new Unreadable(name, TOO_LARGE);
    const buffer = borrow && stats.size <= scratch.length ? scratch : Buffer.allocUnsafe(stats.size);
    let length = 0;
    while (length < stats.size) {
      const read = readSync(file, buffer, length, stats.size - length, length);
      if (read === 0) break;
      length += read;
    }
    return { bytes: buffer.subarray(0, length), stats };
  } catch (error) {
    const cause = causeOf(error);
    throw cause ? new Unreadable(name, cause) : error;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** Like `readBytes` with `borrow`, and a system call sooner if the file has the size that it was listed with. */
export function borrowBytes(path: string, name: string, size: number): Buffer {
  let file: number | undefined;
  try {
    file = size > 0 && size < scratch.length ? openSync(path, READ_FLAGS) : undefined;
    if (file !== undefined && readSync(file, scratch, 0, size + 1, 0) === size) return scratch.subarray(0, size);
  } catch {
    // The long way tells what is wrong.
  } finally {
    if (file !== undefined) closeSync(file);
  }
  return readBytes(path, name, true).bytes;
}

export function versionOf(bytes: Buffer): string {
  return createHash("sha256").update(bytes).digest("hex").slice(0, 16);
}
