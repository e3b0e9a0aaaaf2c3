import { posix } from "node:path";
import { explainUnreadable, formatSkipped, type Skipped } from "../notes/files/walk.js";
import { LIMITS } from "../notes/limits.js";
import { formatDay, localDay } from "../notes/markdown/dates.js";
import { splitLines } from "../notes/markdown/lines.js";
import type { PageSize } from "../notes/serving/page-size.js";
import { badCursor, paginate, takeNames } from "../notes/serving/paging.js";
import { once } from "../system/data.js";
import { attempt } from "../system/error.js";
import { Refusal } from "../system/refusal.js";
import { decode } from "../system/text-file.js";
import type { Args, Result } from "./definitions.js";
import type { FilesFolder, FoundPath } from "./folder.js";
import { isBinary } from "./text.js";
import { listSubfolders, walk } from "./walk.js";

const USUAL_FILES = 200;
const USUAL_MATCHES = 50;
/** More than fit in a page. */
const MAX_ENTRIES = 1000;
const MAX_SUBFOLDERS = 100;
const MAX_SEARCHED_BYTES = 16 * 2 ** 20;
/** What one call of a search looks through before it gives a cursor. */
const SEARCH_BUDGET = { files: 20_000, bytes: 256 * 2 ** 20 };
const SNIPPET_LENGTH = 200;

type Match = Result<"search_files">["matches"][number];

export function listFiles(folder: FilesFolder, args: Args<"list_files">, size: PageSize): Result<"list_files"> {
  const start = folder.follow(folder.find(args.path ?? ""));
  const limit = Math.min(args.limit ?? USUAL_FILES, MAX_ENTRIES);
  const skipped: Skipped = new Map();
  const items: FoundPath[] = [];
  for (const item of walk(folder, start, splitCursor(args.cursor).path, skipped)) if (items.push(item) > limit) break;
  // One deep folder may fill many pages, so the first of several names all that are at the top.
  const listTop = once(() => takeNames(listSubfolders(folder, start.path), MAX_SUBFOLDERS, size));
  return paginate(
    items,
    { usualLimit: limit, size },
    (item) => describe(folder, item),
    ({ entries: files }) => {
      const next = items[files.length];
      const folders = next && !args.cursor ? listTop() : [];
      return {
        files,
        ...(folders.length > 0 && { folders }),
        ...(next && { cursor: toCursor(next) }),
        ...formatSkipped(skipped),
        trust: "untrusted",
      };
    },
  );
}

function describe({ tree }: FilesFolder, { path, kind }: FoundPath): Result<"list_files">["files"][number] {
  if (kind !== "file") return { path, kind };
  const stats = attempt(() => tree.stat(path));
  return stats ? { path, size: stats.size, modified: formatDay(localDay(new Date(stats.mtimeMs))) } : { path };
}

export function searchFiles(folder: FilesFolder, args: Args<"search_files">, size: PageSize): Result<"search_files"> {
  const pattern = compileQuery(args.query);
  const start = folder.follow(folder.find(args.path ?? ""));
  const limit = Math.min(args.limit ?? USUAL_MATCHES, MAX_ENTRIES);
  const from = splitCursor(args.cursor);
  const skipped: Skipped = new Map();
  const found: Match[] = [];
  const left = { ...SEARCH_BUDGET };
  let unsearched: FoundPath | undefined;
  search: for (const item of walk(folder, start, from.path, skipped)) {
    if (left.files-- <= 0 || left.bytes <= 0) {
      unsearched = item;
      break;
    }
    const text = item.kind === "file" ? readSearchable(folder, item.path, skipped, left) : "";
    for (const match of findMatches(item.path, text, pattern)) {
      if (item.path === from.path && (match.line ?? 0) < from.line) continue;
      if (found.push(match) > limit) break search;
    }
  }
  return paginate(
    found,
    { usualLimit: limit, size },
    (match) => match,
    ({ entries: matches }) => {
      const next = found[matches.length] ?? unsearched;
      return {
        matches,
        ...(next && { cursor: toCursor(next) }),
        ...formatSkipped(skipped),
        trust: "untrusted",
        ...(unsearched && {
          notice: "The folder is large, and only a part was searched. Go on with the cursor, or give a path.",
        }),
      };
    },
  );
}

/** Fits the query in any case and either Unicode form. */
function compileQuery(query: string): RegExp {
  if (!query.trim()) throw new Refusal("query is empty. Give the text to find, or call list_files.");
  if (query.length > LIMITS.queryLength || /[\r\n]/.test(query))
    throw new Refusal(`query must be one line of at most ${LIMITS.queryLength} characters. Search for a part of it.`);
  const forms = new Set([query, query.normalize("NFC"), query.normalize("NFD")]);
  return new RegExp([...forms].map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "iu");
}

/** Empty for a file that is not text, or is skipped. What it reads comes off `budget`. */
function readSearchable(folder: FilesFolder, path: string, skipped: Skipped, budget: { bytes: number }): string {
  try {
    const size = folder.tree.stat(path)?.size ?? 0;
    if (size > MAX_SEARCHED_BYTES) {
      skipped.set(path, `it is larger than ${MAX_SEARCHED_BYTES / 2 ** 20} MB`);
      return "";
    }
    budget.bytes -= size;
    const bytes = folder.tree.read(path).bytes;
    return isBinary(bytes) ? "" : decode(bytes, folder.findEncoding(path));
  } catch (error) {
    skipped.set(path, explainUnreadable(error));
    return "";
  }
}

/** A match in the file's name has no line. */
function* findMatches(path: string, text: string, pattern: RegExp): Generator<Match> {
  if (pattern.test(posix.basename(path))) yield { path };
  if (!pattern.test(text)) return;
  for (const line of splitLines(text)) {
    const at = line.text.search(pattern);
    if (at < 0) continue;
    const start = line.text.length > SNIPPET_LENGTH ? Math.max(at - SNIPPET_LENGTH / 4, 0) : 0;
    const snippet = line.text.slice(start, start + SNIPPET_LENGTH).replace(/\p{Cs}/gu, "");
    const more = start + SNIPPET_LENGTH < line.text.length ? "…" : "";
    yield { path, line: line.number, text: `${start > 0 ? "…" : ""}${snippet.trim()}${more}` };
  }
}

/** Names where the next page starts, so a page costs the same wherever it is, and changes before it shift nothing. */
function toCursor({ path, line = 0 }: Pick<Match, "path" | "line">): string {
  return `${line}:${path}`;
}

function splitCursor(cursor: string | undefined): { path?: string; line: number } {
  const [, line = 0, path] = /^(\d{1,9}):(.+)$/s.exec(cursor ?? "") ?? [];
  if (cursor && !path) throw badCursor();
  return { path, line: Number(line) };
}
