// Active content is what an editor or another program would fetch or run by itself. A fetched address can carry data
// out, so a change that adds any gets a question of its own, which no rule answers.

import { attempt } from "../../system/error.js";
import { canonicalJson, type Json } from "../../system/json.js";
import { applySplices } from "../markdown/lines.js";
import { findLinks } from "../markdown/links.js";
import { isLocal } from "./addresses.js";
import { classifyFile } from "./files.js";
import { listActive, listActiveInBoth, toShown } from "./markdown.js";

/** One file's text before and after a change. A side on which the file is not there is left out. */
export interface TextChange {
  /** Its name afterwards. */
  readonly path: string;
  readonly before?: string;
  readonly after?: string;
  /** Its name before, if that was another. */
  readonly from?: string;
  /** The user's own template that a new note was made from. */
  readonly template?: string;
  /** Set if it does not lie among the notes. */
  readonly isOutside?: boolean;
}

const UNCHECKED = "(Markdown that is too long or too intricate to check)";

/** What the file would newly fetch or run: each address, and each piece of code or HTML as it is written. */
export function findActiveContent(change: TextChange): string[] {
  return toShown(listAdded(change));
}

function listAdded(change: TextChange): string[] {
  const { path, from = path, before, after, template } = change;
  if (after === undefined) return [];
  const kind = classifyFile(path, after, change.isOutside);
  const isAsBefore = before !== undefined && kind?.actedAs(from) && (before === after || isRelinkedCanvas(change));
  const own = kind && !isAsBefore ? [`${path}, ${kind.what}`] : [];
  if (!isMarkdown(path)) return own;
  const old = isMarkdown(from) ? before : undefined;
  if (old === after) return own;
  const [listOld, now] = listActiveInBoth(old ?? template ?? "", after);
  const known = new Set(now?.length ? listOld() : []);
  return [...own, ...(now?.filter((found) => !known.has(found)) ?? [UNCHECKED])];
}

/** The same for each file of one change. What one note loses and another gains has only moved, and is not new. */
export function findActiveInAll(changes: readonly TextChange[]): string[][] {
  const added = changes.map(listAdded);
  if (added.every((found) => found.length === 0)) return added;
  const lost = new Map<string, number>();
  for (const found of changes.flatMap(listLost)) lost.set(found, (lost.get(found) ?? 0) + 1);
  const takeLost = (found: string): boolean => (lost.set(found, (lost.get(found) ?? 0) - 1).get(found) as number) >= 0;
  return added.map((all) => toShown(all.filter((found) => !takeLost(found))));
}

function listLost({ path, from = path, before, after }: TextChange): string[] {
  if (before === undefined || before === after || !isMarkdown(from)) return [];
  const [listOld, now] = listActiveInBoth(before, after ?? "");
  const kept = new Set(now);
  return now ? (listOld() ?? []).filter((found) => !kept.has(found)) : [];
}

export function isMarkdown(path: string): boolean {
  return /\.(?:md|markdown)$/i.test(path);
}

/** Whether a canvas differs only in which local files its cards show and link to. */
function isRelinkedCanvas({ path, before = "", after = "" }: TextChange): boolean {
  const dropLinks = (key: string, value: unknown): unknown => {
    if (typeof value !== "string") return value;
    if (key === "file" || key === "background") return isLocal(value) ? "" : value;
    if (key !== "text") return value;
    const splices = findLinks(value).map(({ start, end }) => ({ start, end, text: "" }));
    return [applySplices(value, splices), listActive(value) ?? value];
  };
  const describe = (text: string): string | undefined =>
    attempt(() => canonicalJson(JSON.parse(text, dropLinks) as Json));
  const old = /\.canvas$/i.test(path) ? describe(before) : undefined;
  return old !== undefined && old === describe(after);
}
