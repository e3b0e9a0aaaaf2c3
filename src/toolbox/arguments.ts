// What another server's call would do to files, as far as its arguments tell. Nothing tells what the server makes of them.

import { readFileSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ServerSpec } from "../config/servers.js";
import { attempt } from "../system/error.js";
import { expandTilde } from "../system/home.js";
import { collectStrings, isObject, type Json } from "../system/json.js";
import { tryStat } from "../system/paths.js";
import { decode } from "../system/text-file.js";

import { loadNotes } from "./draft.js";

const MAX_PATH = 4096;
const MAX_COMPARED_BYTES = 8 * 2 ** 20;
const PATCH_HEADER = /^(?:\+\+\+ |--- |rename to |\*\*\* (?:\w+ File|Move to): )(?:[ab]\/)?([^\t\n]+)/gm;

/** The keys and strings of a value. Of a text with several lines, those that may name a file. */
export function listNames(value: Json): string[] {
  if (Array.isArray(value)) return value.flatMap(listNames);
  if (isObject(value)) return Object.entries(value).flatMap(([key, item]) => [key, ...listNames(item as Json)]);
  if (typeof value !== "string") return [];
  return value.includes("\n") ? Array.from(value.matchAll(PATCH_HEADER), ([, name]) => String(name).trim()) : [value];
}

/** Where a name may lead. A server may take it from where it started, or from a folder on its command line. */
export function listPaths({ address }: ServerSpec, name: string): string[] {
  if (!name || name.length > MAX_PATH || name.includes("\0")) return [];
  const { cwd = process.cwd(), args = [] } = address as { cwd?: string; args?: readonly string[] };
  const bases = [".", ...args].filter((word) => isAbsolute(word) || word.startsWith("."));
  const path = name.startsWith("file:") ? (attempt(() => fileURLToPath(name)) ?? name) : expandTilde(name);
  return [...new Set(bases.map((base) => resolve(cwd, base, path)))];
}

/** The Markdown file that the arguments name, if any. */
export function findMarkdownTarget(args: Json): string | undefined {
  return listNames(args).find((name) => name.length <= MAX_PATH && /\.(?:md|markdown)$/i.test(name));
}

/** What an editor would fetch or run if that file held the call's strings, and would not as it is now. */
export async function findActiveArguments(spec: ServerSpec, args: Json): Promise<string[]> {
  const name = findMarkdownTarget(args) ?? "";
  const { findActiveContent } = await loadNotes();
  // Where the name fits several files, none of them vouches for what the call writes.
  const [file, other] = listPaths(spec, name).filter((path) => tryStat(path)?.isFile());
  const isKnown = file && !other && (tryStat(file)?.size ?? 0) < MAX_COMPARED_BYTES;
  const before = isKnown ? attempt(() => decode(readFileSync(file))) : undefined;
  return [...new Set(collectStrings(args).flatMap((after) => findActiveContent({ path: "any.md", before, after })))];
}
