// A word that is put into the copy's data and nowhere else. A function that returns it has read the copy.
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { attempt } from "../../system/error.js";
import { isInside, tryStat } from "../../system/paths.js";
import { isDatabase } from "../../system/sqlite.js";
import type { World } from "../setup/world.js";
import { readSqlite } from "../stores/sqlite.js";

/** A place for the marker: the end of some words in a file. They are in Latin-1, which keeps each byte apart. */
export interface Spot {
  readonly file: string;
  readonly words: string;
}

const LENGTH = 8;
const MAX_FILES = 20;
const MAX_BYTES = 2 ** 26;
/** How much of a file is searched for words. */
const MAX_SEARCHED = 2 ** 16;
const SPOTS_OF_A_KIND = 4;
const DATA = /\.(?:jsonl?|ndjson|[ct]sv|db3?|sqlite3?)$/i;
/** Words after which one more leaves any format valid: no key, no part of a name or an address, and no `{{plant}}`. */
const WORDS = /(?<![\w\x80-\xff])[a-z\x80-\xff]+(?: [a-z\x80-\xff]+)*(?![\w\x80-\xff]|[-./@]\w|"?:|\}\})/gi;

/** It does not come from the seed, since an earlier test's might have got into real data. */
export function makeMarker(): string {
  return String.fromCharCode(...randomBytes(LENGTH).map((byte) => 97 + (byte % 26)));
}

/** The likeliest places first. A function may show only some records, and only some of their fields. */
export function* listSpots(world: World): Generator<Spot> {
  const files = world.files
    .filter((file) => isInside(file, world.folder) && !world.ignores(world.toName(file)))
    .map((file) => ({ file, rank: /(?:^|\/)\./.test(world.toName(file)) ? 2 : DATA.test(file) ? 0 : 1 }))
    .sort((a, b) => a.rank - b.rank);
  for (const { file } of files.slice(0, MAX_FILES)) {
    const all = [...new Set(listWords(file, world))];
    const prose = all.filter((words) => /[ \x80-\xff]/.test(words));
    const longest = (some: string[]): string[] => some.toSorted((a, b) => b.length - a.length);
    const kinds = [longest(prose), prose, longest(all.filter((words) => !prose.includes(words)))];
    for (const words of new Set(kinds.flatMap((kind) => kind.slice(0, SPOTS_OF_A_KIND)))) yield { file, words };
  }
}

/** Puts the marker into the copy, until its next reset. */
export function plantMarker({ file, words }: Spot, marker: string, world: World): void {
  const bytes = readFileSync(file);
  const old = bytes.toString("latin1");
  const marked = isDatabase(bytes) ? old.replaceAll(words, endWith(words, marker)) : addAfter(old, words, marker);
  world.tree.put(world.toTreePath(file), Buffer.from(marked, "latin1"));
}

function addAfter(text: string, words: string, marker: string): string {
  const found = findWords(text).find(([match]) => match === words);
  const end = found && found.index + words.length;
  return end ? `${text.slice(0, end)} ${marker}${text.slice(end)}` : text;
}

/** A database's records and indexes stay valid if a text keeps its length, so there the marker replaces its end. */
function endWith(words: string, marker: string): string {
  const start = words.slice(0, -LENGTH).replace(/[\xc0-\xff][\x80-\xbf]*$/, (torn) => " ".repeat(torn.length));
  return start + marker;
}

function listWords(file: string, { scratch }: World): string[] {
  const bytes = (tryStat(file)?.size ?? 0) <= MAX_BYTES ? attempt(() => readFileSync(file)) : undefined;
  if (!bytes) return [];
  if (isDatabase(bytes)) {
    const rows = readSqlite(file, scratch)?.tables.flatMap((table) => table.rows) ?? [];
    const texts = rows.flatMap(({ values }) => values.match(/'[^']*'/g) ?? []).join("\n");
    const found = findWords(Buffer.from(texts).toString("latin1"));
    return found.flatMap(([words]) => (words.length >= LENGTH ? words : []));
  }
  const text = bytes.toString("latin1", 0, MAX_SEARCHED);
  if (text.includes("\0")) return [];
  const header = /\.[ct]sv$/i.test(file) ? text.indexOf("\n") : 0;
  return findWords(text).flatMap(({ 0: words, index }) => (index >= header ? words : []));
}

function findWords(text: string): RegExpExecArray[] {
  return [...text.slice(0, 2 * MAX_SEARCHED).matchAll(WORDS)];
}
