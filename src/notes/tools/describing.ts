import { listParents } from "../../changes/change.js";
import { groupBy } from "../../system/data.js";
import { truncate } from "../../system/visible.js";
import { getStem } from "../files/folder.js";
import { formatSkipped } from "../files/walk.js";
import { pathKey } from "../markdown/links.js";
import type { DailySettings } from "../obsidian/daily.js";
import { readDailySettings } from "../obsidian/daily.js";
import { readLayout } from "../obsidian/settings.js";
import { listTemplates } from "../obsidian/templates.js";
import type { Inventory } from "../search/inventory.js";
import type { PageSize } from "../serving/page-size.js";
import type { Result } from "./definitions.js";
import { countTags } from "./listing.js";

/** The tokens that each list may take, and all of them together. With the keys and settings, the whole stays under 1,500. */
const BUDGETS = { folders: 380, tags: 200, properties: 400, templates: 700, ignored: 60, skipped: 120 };
const ALL_LISTS = 1260;
const SETTING = 40;
const MAX_ITEMS = 500;
/** The most bytes that a description with those budgets takes. A smaller page gets a share of each. */
const FULL_BYTES = 3600;

export function describeNotes(inventory: Inventory, size: PageSize): Result<"describe_notes"> {
  const share = Math.min(size.bytes / FULL_BYTES, 1);
  const { folder, newestFirst } = inventory;
  const names = newestFirst.map(({ name }) => name);
  const layout = readLayout(folder);
  const [daily] = readDailySettings(folder) as [DailySettings];
  // Obsidian's settings may name what the user has excluded from these tools.
  const show = (name: string): string | undefined =>
    name && !folder.hides(name) && !folder.hides(`${name}/.md`) && overestimateTokens(name) <= SETTING * share
      ? name
      : undefined;
  const [templateFolder = ""] = layout.templateFolders;
  const lists = {
    folders: countFolders(names),
    tags: countTags(inventory).map(({ tag, count }) => [tag, count] as const),
    properties: describeProperties(inventory, listTemplates(folder, names)),
    templates: listTemplates(folder, names).map(getStem),
    ignored: layout.ignored
      .filter(({ matches }) => names.some(matches) || [...inventory.attachments].some(matches))
      .map(({ filter }) => filter),
    skipped: formatSkipped(inventory.skipped).skipped ?? [],
  };
  const budgets = shareOut(lists, share);
  const shown = {
    folders: fit(lists.folders, budgets.folders).sort(([a], [b]) => (a < b ? -1 : 1)),
    tags: fit(lists.tags, budgets.tags),
    properties: fit(lists.properties, budgets.properties),
    templates: fit(lists.templates, budgets.templates),
    ignored: fit(lists.ignored, budgets.ignored),
    skipped: fit(lists.skipped, budgets.skipped),
  };
  const more = (Object.keys(lists) as (keyof typeof lists)[]).flatMap((key) =>
    lists[key].length > shown[key].length ? `${lists[key].length - shown[key].length} ${key}` : [],
  );
  const dailyName = [daily.folder, `${daily.format}.md`].filter(Boolean).join("/");
  return {
    notes: names.length,
    attachments: inventory.attachments.size,
    folders: Object.fromEntries(shown.folders),
    tags: Object.fromEntries(shown.tags),
    properties: Object.fromEntries(shown.properties),
    templates: shown.templates,
    template_folder: show(templateFolder),
    new_note_folder: show(layout.newNoteFolder),
    daily_notes: show(dailyName),
    ...(shown.ignored.length > 0 && { ignored: shown.ignored }),
    ...(shown.skipped.length > 0 && { skipped: shown.skipped }),
    ...(more.length > 0 && { advice: `Left out: ${more.join(", ")}.` }),
    trust: "untrusted",
  };
}

/** Each folder with the notes in and under it: the outer ones first, and of those the largest. */
function countFolders(names: readonly string[]): (readonly [string, number])[] {
  const counts = new Map<string, number>();
  for (const parent of names.flatMap(listParents)) counts.set(parent, (counts.get(parent) ?? 0) + 1);
  const folders = [...counts].map(([name, count]) => ({ name, count, depth: name.split("/").length }));
  folders.sort((a, b) => a.depth - b.depth || b.count - a.count || (a.name < b.name ? -1 : 1));
  return folders.map(({ name, count }) => [name, count]);
}

/** The commonest first, each with its number of notes and its commonest value. A template's values are no examples. */
function describeProperties(inventory: Inventory, templates: readonly string[]): (readonly [string, string])[] {
  const isTemplate = new Set(templates);
  const all = inventory.newestFirst.flatMap((entry) =>
    (inventory.readMetadata(entry)?.properties ?? []).map(([key, values]) => ({
      key,
      values: isTemplate.has(entry.name) ? [] : values,
    })),
  );
  const groups = [...groupBy(all, ({ key }) => pathKey(key))].filter(
    ([key]) => !/^(?:tags?|alias(?:es)?|cssclass(?:es)?)$/.test(key),
  );
  const countFilled = (uses: typeof all): number => uses.filter(({ values }) => values.length > 0).length;
  return groups
    .map(([, uses]) => ({
      key: uses[0]?.key ?? "",
      count: countFilled(uses),
      values: uses.flatMap(({ values }) => values),
    }))
    .sort((a, b) => b.count - a.count || (a.key < b.key ? -1 : 1))
    .map(({ key, count, values }) => {
      const [commonest] = [...groupBy(values, String)].sort(
        ([a, as], [b, bs]) => bs.length - as.length || (a < b ? -1 : 1),
      );
      return [key, commonest ? `${count}, e.g. ${truncate(commonest[0], 24)}` : "0"];
    });
}

type ListName = keyof typeof BUDGETS;

/** Each list's budget, for a page with this share of the full size. If the templates need more room, the samples give way. */
function shareOut(lists: Record<ListName, readonly unknown[]>, share: number): Record<ListName, number> {
  const getNeed = (part: ListName): number =>
    Math.min(
      BUDGETS[part] * share,
      lists[part].slice(0, MAX_ITEMS).reduce<number>((sum, item) => sum + measure(item), 1),
    );
  const [templates, ignored, skipped] = [getNeed("templates"), getNeed("ignored"), getNeed("skipped")];
  const [folders, tags, properties] = [getNeed("folders"), getNeed("tags"), getNeed("properties")];
  const scale = Math.min(1, (ALL_LISTS * share - templates - ignored - skipped) / (folders + tags + properties));
  return { templates, ignored, skipped, folders: folders * scale, tags: tags * scale, properties: properties * scale };
}

function measure(item: unknown): number {
  return overestimateTokens([item].flat().join(" ")) + 2;
}

/** The first items that fit a budget of tokens. One that is too long alone is passed over. */
function fit<Item>(items: readonly Item[], budget: number): Item[] {
  let left = budget;
  return items.slice(0, MAX_ITEMS).filter((item) => {
    const cost = measure(item);
    const fits = cost <= left;
    if (fits || cost < budget / 4) left -= cost;
    return fits;
  });
}

/** Errs on the high side for any script, also for names that are no words. */
function overestimateTokens(text: string): number {
  const letters = text.match(/[a-z ]/g)?.length ?? 0;
  return letters / 2 + (Buffer.byteLength(JSON.stringify(text)) - 2 - letters) * 0.9;
}
