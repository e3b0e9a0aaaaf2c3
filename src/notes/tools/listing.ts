import { once } from "../../system/data.js";
import { Refusal } from "../../system/refusal.js";
import { pluralize, quoted, truncate } from "../../system/visible.js";
import { encodingNotice } from "../files/encoding.js";
import type { Folder } from "../files/folder.js";
import { isNoteName, makeFolderFilter } from "../files/folder.js";
import { explainFolder } from "../files/nearest.js";
import { formatSkipped, noteNames, type Skipped, walk } from "../files/walk.js";
import { parseDay } from "../markdown/dates.js";
import { readHeader } from "../markdown/metadata.js";
import { findInlineTags, makeTagFilter, tagKey } from "../markdown/tags.js";
import { makeDayReader } from "../obsidian/daily.js";
import { readTaskSettings } from "../obsidian/settings.js";
import { explainFilters } from "../search/advice.js";
import { filterNotes } from "../search/filters.js";
import type { Inventory } from "../search/inventory.js";
import { makeTaskReader } from "../search/tasks.js";
import type { PageSize } from "../serving/page-size.js";
import { paginate } from "../serving/paging.js";
import type { Args, Result } from "./definitions.js";

const trust = "untrusted";

export function listNotes(folder: Folder, args: Args<"list_notes">, size: PageSize): Result<"list_notes"> {
  const prefix = folder.prefix(args.folder);
  const skipped: Skipped = new Map();
  const all: string[] = [];
  walk(folder, { skipped, file: (name) => all.push(name) });
  const isInside = makeFolderFilter(prefix);
  const names = all.filter((name) => isNoteName(name) === !args.attachments && isInside(name)).sort();
  const advice = names.length === 0 && explainFolder(prefix, all);
  return paginate(names, { ...args, usualLimit: 200, size }, String, ({ entries, ...page }) => ({
    notes: entries,
    ...page,
    ...(advice && { advice }),
    ...formatSkipped(skipped),
  }));
}

export function countNotes(folder: Folder): Result<"count_notes"> {
  const skipped: Skipped = new Map();
  return { count: noteNames(folder, skipped).length, ...formatSkipped(skipped) };
}

/** Names the notes on a page whose encoding was assumed, and those that it may have missed for that reason. */
export function noticeForPage(
  inventory: Inventory,
  page: readonly { name: string }[],
  args: { folder?: string },
): { notice?: string } {
  const shown = page.map(({ name }) => name).filter((name) => inventory.get(name)?.isAssumed);
  return encodingNotice([...shown, ...listMaybeMissed(inventory, page.length, args)]);
}

/** A search can miss a note that was misread. That is likely if it found none, or asks for letters beyond ASCII. */
export function listMaybeMissed(inventory: Inventory, found: number, args: { folder?: string }): string[] {
  if (found > 0 && !/[^ -~]/.test(JSON.stringify(args))) return [];
  const assumed = inventory.newestFirst.filter(({ isAssumed }) => isAssumed).map(({ name }) => name);
  return assumed.filter(makeFolderFilter(inventory.folder.prefix(args.folder)));
}

/** The most used first. Of several spellings, that of the newest note is given. */
export function countTags(inventory: Inventory): { tag: string; count: number }[] {
  const counts = new Map<string, { tag: string; count: number }>();
  for (const entry of inventory.newestFirst) {
    for (const tag of inventory.readTags(entry)) {
      const known = counts.get(tagKey(tag)) ?? { tag, count: 0 };
      counts.set(tagKey(tag), { tag: known.tag, count: known.count + 1 });
    }
  }
  return [...counts.values()].sort((a, b) => b.count - a.count || (a.tag < b.tag ? -1 : 1));
}

export function listTags(inventory: Inventory, args: Args<"list_tags">, size: PageSize): Result<"list_tags"> {
  const tags = countTags(inventory);
  const rest = { ...noticeForPage(inventory, [], {}), ...formatSkipped(inventory.skipped), trust } as const;
  return paginate(
    tags,
    { ...args, usualLimit: 200, size },
    ({ tag, count }) => ({ tag: truncate(tag, 200), count }),
    ({ entries, ...page }) => ({ tags: entries, ...page, ...rest }),
  );
}

export function listTasks(inventory: Inventory, args: Args<"list_tasks">, size: PageSize): Result<"list_tasks"> {
  const { folder } = inventory;
  const { due_before: before, done_after: after, status = after ? "done" : "open", tag } = args;
  for (const [key, day] of Object.entries({ due_before: before, done_after: after })) {
    if (day && parseDay(day) === undefined)
      throw new Refusal(`${key} is ${quoted(day)}, which is not a date. Write it as YYYY-MM-DD.`);
  }
  const readTasks = makeTaskReader(inventory, readTaskSettings(folder));
  const hasTag = tag ? makeTagFilter(tag) : () => true;
  const notes = filterNotes(inventory, inventory.newestFirst, args);
  const readDay = makeDayReader(folder);
  const found = notes.flatMap((entry) => {
    const all = readTasks(entry);
    if (all.length === 0) return [];
    // A tag in the note's properties counts for all its tasks, and one in its body only for the task that bears it.
    const isAllTagged = !tag || hasTag(readHeader(entry.name, inventory.readText(entry.name) ?? "").tags);
    const getDay = once(() => readDay(entry.name));
    return all
      .filter(({ done }) => status === "all" || done === (status === "done"))
      .filter(({ due }) => !before || (due !== undefined && due < before))
      .filter(({ prose }) => isAllTagged || hasTag(findInlineTags(prose)))
      .map(({ line, text, done, state, due, completed }) => ({
        name: entry.name,
        line,
        text: truncate(text, 500),
        done,
        state,
        due,
        completed: completed ?? (state === "done" ? getDay() : undefined),
      }));
  });
  const tasks = after ? found.filter(({ state, completed = "" }) => state === "done" && completed >= after) : found;
  const undated = after ? found.filter(({ state, completed }) => state === "done" && !completed).length : 0;
  const advice =
    undated > 0
      ? `Left out: ${pluralize(undated, "done task")} with no date of completion.`
      : tasks.length === 0 && explainFilters(inventory, args);
  const order = (a: string, b: string): number => Number(a > b) - Number(a < b);
  tasks.sort((a, b) => order(a.due ?? "~", b.due ?? "~") || order(a.name, b.name) || a.line - b.line);
  return paginate(
    tasks,
    { ...args, usualLimit: 50, size },
    (task) => task,
    ({ entries, ...page }) => ({
      tasks: entries,
      ...(advice && { advice }),
      ...page,
      ...noticeForPage(inventory, entries, args),
      ...formatSkipped(inventory.skipped),
      trust,
    }),
  );
}
