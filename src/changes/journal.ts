// A change while it is being made. Its file holds the record's line, then a line of JSON that describes the rest, and
// then the older bytes of each file that is rewritten. Cut to its first line, it is the history's record.

import { readFileSync } from "node:fs";
import * as z from "zod/mini";
import { attempt, errorCode } from "../system/error.js";
import { type ChangeRecord, parseRecord } from "./record.js";

export interface Journal {
  readonly record: ChangeRecord;
  /** By the place of each file. A journal that was cut short, or is of format 1 or 2, has none. */
  readonly backups: readonly (Buffer | undefined)[];
  /** The folders on the way to the files, each with its inode, by which it is found after a rename. */
  readonly folders: readonly (readonly [path: string, inode: number])[];
}

const contents = z.object({ sizes: z.array(z.nullable(z.int())), folders: z.array(z.tuple([z.string(), z.number()])) });

export function serializeRecord(record: ChangeRecord): Buffer {
  return Buffer.from(`${JSON.stringify(record)}\n`);
}

/** All that follows the record's line. */
export function serializeBackups({ backups, folders }: Journal): Buffer {
  const sizes = backups.map((bytes) => bytes?.length ?? null);
  const head = Buffer.from(`${JSON.stringify({ sizes, folders })}\n`);
  return Buffer.concat([head, ...backups.filter((bytes) => bytes !== undefined)]);
}

/** Undefined if there is no such file, or its record is damaged or cut short. */
export function readJournal(path: string): Journal | undefined {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
  let at = 0;
  const take = (size: number): Buffer => {
    at += size;
    return bytes.subarray(at - size, at);
  };
  const takeJson = (): unknown =>
    attempt(() => JSON.parse(take((bytes.indexOf("\n", at) + 1 || bytes.length) - at).toString()));
  const record = parseRecord(takeJson(), path);
  const { sizes = [], folders = [] } = (at < bytes.length && contents.safeParse(takeJson()).data) || {};
  const backups = sizes.map((size) => (size === null ? undefined : take(size)));
  return record && { record, folders, backups: at === bytes.length ? backups : [] };
}
