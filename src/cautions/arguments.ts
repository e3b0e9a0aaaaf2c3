// The files that another server's call may aim at, as far as its arguments tell. Nothing tells what the server makes of them.

import { isAbsolute, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ServerSpec } from "../config/servers.js";
import { attempt } from "../system/error.js";
import { expandTilde } from "../system/home.js";
import { isObject, type Json } from "../system/json.js";

export const MAX_PATH = 4096;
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
