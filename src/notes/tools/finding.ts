import { decode } from "../../system/text-file.js";
import { truncate } from "../../system/visible.js";
import { encodingNotice, toUtf8 } from "../files/encoding.js";
import type { Folder } from "../files/folder.js";
import { formatSkipped, noteNames, type Skipped } from "../files/walk.js";
import { parseDay } from "../markdown/dates.js";
import { readHeader } from "../markdown/metadata.js";
import { findInlineTags, makeTagFilter, tagKey } from "../markdown/tags.js";
import { parseTasks } from "../markdown/tasks.js";
import { listed, quoted, Refusal } from "../refusal.js";
import { filterNotes, makeFolderFilter } from "../search/filters.js";
import { type Entry, type Inventory, UNINDEXED } from "../search/inventory.js";
import { type Matches, match, sortByRelevance } from "../search/match.js";
import type { Term } from "../search/query.js";
import { makeSnippet } from "../search/snippet.js";
import type { Args, Result } from "./definitions.js";
import { paginate } from "./paging.js";

const trust = "untrusted";

export function listNotes(folder: Folder, args: Args<"list_notes">): Result<"list_notes"> {
  const isInside = makeFolderFilter(folder.prefix(args.folder));
  const skipped: Skipped = new Map();
  const names = noteNames(folder, skipped).filter(isInside).sort();
  const { entries, ...page } = paginate(names, args, 200, (name) => name);
  return { notes: entries, ...page, ...formatSkipped(skipped) };
}

export function countNotes(folder: Folder): Result<"count_notes"> {
  const skipped: Skipped = new Map();
  return { count: noteNames(folder, skipped).length, ...formatSkipped(skipped) };
}

export function searchNotes(
  folder: Folder,
  inventory: Inventory,
  terms: readonly Term[],
  args: Args<"search_notes">,
): Result<"search_notes"> {
  const prefix = folder.prefix(args.folder);
  const isRanked = args.sort === "relevance" && terms.length > 0;
  const matches = match(inventory, terms, isRanked);
  const kept = filterNotes(inventory, matches.entries, { ...args, prefix });
  const hit = (entry: Entry): Result<"search_notes">["notes"][number] | undefined => {
    const facts = inventory.readMetadata(entry);
    const bytes = inventory.readBytes(entry);
    if (!facts || !bytes) return undefined;
    const tags = facts.tags.slice(0, 20).map((tag) => truncate(tag, 200));
    return {
      name: entry.name,
      title: truncate(facts.title, 500),
      tags,
      snippet: makeSnippet(toUtf8(bytes, folder.encoding), terms),
    };
  };
  const { entries, ...page } = paginate(
    isRanked ? sortByRelevance(inventory, terms, matches, kept) : kept,
    args,
    10,
    hit,
  );
  const advice = kept.length === 0 && { advice: explainNoMatch(terms, matches) };
  const notice = noticeForPage(inventory, entries, args);
  return { notes: entries, ...page, ...advice, ...notice, ...formatSkipped(inventory.skipped), trust };
}

/**
 * Names the notes on a page whose encoding was assumed. Such a note may also be missing because it was misread, so an
 * empty page, or a request with letters beyond ASCII, names all of them.
 */
function noticeForPage(
  inventory: Inventory,
  page: readonly { name: string }[],
  args: { folder?: string },
): { notice?: string } {
  const assumed = inventory.newestFirst.filter(({ isAssumed }) => isAssumed).map(({ name }) => name);
  const shown = new Set(page.map(({ name }) => name));
  const mayMiss = page.length === 0 || /[^ -~]/.test(JSON.stringify(args));
  return encodingNotice(
    assumed.filter(mayMiss ? makeFolderFilter(inventory.folder.prefix(args.folder)) : (name) => shown.has(name)),
  );
}

function explainNoMatch(terms: readonly Term[], { entries, holders }: Matches): string {
  if (entries.length > 0) return "No note matches with these filters. Try a shorter query, or no tag, folder or where.";
  const absent = terms.filter((_, index) => holders[index] === 0).map(({ written }) => quoted(written));
  const cause = absent.length > 0 ? ` No note holds ${listed(absent, 10)}.` : "";
  return `No match.${cause} Try a shorter query, or no tag.`;
}

export function listTags(inventory: Inventory, args: Args<"list_tags">): Result<"list_tags"> {
  const counts = new Map<string, { tag: string; count: number }>();
  for (const entry of inventory.newestFirst) {
    for (const tag of inventory.readTags(entry)) {
      const known = counts.get(tagKey(tag)) ?? { tag, count: 0 };
      // Of several spellings, that of the newest note is shown.
      counts.set(tagKey(tag), { tag: known.tag, count: known.count + 1 });
    }
  }
  const tags = [...counts.values()].sort((a, b) => b.count - a.count || (a.tag < b.tag ? -1 : 1));
  const { entries, ...page } = paginate(tags, args, 200, ({ tag, count }) => ({ tag: truncate(tag, 200), count }));
  return { tags: entries, ...page, ...noticeForPage(inventory, [], {}), ...formatSkipped(inventory.skipped), trust };
}

export function listTasks(folder: Folder, inventory: Inventory, args: Args<"list_tasks">): Result<"list_tasks"> {
  const { status = "open", due_before: before, tag } = args;
  if (before && parseDay(before) === undefined)
    throw new Refusal(`due_before is ${quoted(before)}, which is not a date. Write it as YYYY-MM-DD.`);
  const hasTag = tag ? makeTagFilter(tag) : () => true;
  const notes = filterNotes(inventory, inventory.newestFirst, { prefix: folder.prefix(args.folder), tag });
  const mayHoldTasks = inventory.index?.findSlots('"mayHoldTasks":true');
  const tasks = notes.flatMap((entry) => {
    const bytes = entry.slot === UNINDEXED || mayHoldTasks?.has(entry.slot) ? inventory.readBytes(entry) : undefined;
    const text = bytes ? decode(bytes, folder.encoding) : "";
    const all = parseTasks(text);
    // A tag in the note's properties counts for all its tasks, and one in its body only for the task that bears it.
    const isAllTagged = all.length === 0 || !tag || hasTag(readHeader(entry.name, text).tags);
    return all
      .filter(({ done }) => status === "all" || done === (status === "done"))
      .filter(({ due }) => !before || (due !== undefined && due < before))
      .filter(({ prose }) => isAllTagged || hasTag(findInlineTags(prose)))
      .map(({ line, text, done, due }) => ({ name: entry.name, line, text: truncate(text, 500), done, due }));
  });
  const order = (a: string, b: string): number => Number(a > b) - Number(a < b);
  tasks.sort((a, b) => order(a.due ?? "~", b.due ?? "~") || order(a.name, b.name) || a.line - b.line);
  const { entries, ...page } = paginate(tasks, args, 50, (task) => task);
  return {
    tasks: entries,
    ...page,
    ...noticeForPage(inventory, entries, args),
    ...formatSkipped(inventory.skipped),
    trust,
  };
}
