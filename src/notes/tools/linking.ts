import { posix } from "node:path";
import { exists } from "../../changes/tree.js";
import { groupBy } from "../../system/data.js";
import { Refusal } from "../../system/refusal.js";
import { truncate } from "../../system/visible.js";
import type { Folder } from "../files/folder.js";
import { formatSkipped } from "../files/walk.js";
import { findAllLinks, type Link, quoteLink } from "../markdown/links.js";
import { listCanvasTargets } from "../search/canvases.js";
import { filterNotes } from "../search/filters.js";
import { findLostFragments, withFragment } from "../search/fragments.js";
import type { Entry, Inventory } from "../search/inventory.js";
import type { Edge } from "../search/links.js";
import { findBacklinks, listEdges } from "../search/links.js";
import type { PageSize } from "../serving/page-size.js";
import { paginate } from "../serving/paging.js";
import type { Args, Result } from "./definitions.js";

type Request = Args<"list_links">;
type Pair = { from: string; to: string };

/** How many spellings of one broken link an entry gives. */
const MAX_WRITTEN = 5;

export function listLinks(
  inventory: Inventory,
  args: Request,
  name: string | undefined,
  size: PageSize,
): Result<"list_links"> {
  const unreadCanvases = new Map<string, string>();
  const canvases = listCanvasTargets(inventory, unreadCanvases);
  const getRest = () =>
    ({ ...formatSkipped(new Map([...inventory.skipped, ...unreadCanvases])), trust: "untrusted" }) as const;
  if (args.kind === "orphans") {
    const [orphans, rest] = [findOrphans(inventory, args, canvases.values()), getRest()];
    return paginate(orphans, { ...args, usualLimit: 200, size }, String, ({ entries, ...page }) => ({
      notes: entries,
      ...page,
      ...rest,
    }));
  }
  const links =
    args.kind === "broken" ? findBroken(inventory, args, name) : findLinked(inventory, args, name, canvases);
  const quote = args.kind === "broken" ? makeQuoter(inventory) : undefined;
  const rest = getRest();
  return paginate(
    links,
    { ...args, usualLimit: 100, size },
    (link) => ({ from: link.from, to: truncate(link.to, 300), ...(quote && { written: quote(link) }) }),
    ({ entries, ...page }) => ({ links: entries, ...page, ...rest }),
  );
}

function findLinked(
  inventory: Inventory,
  { kind }: Request,
  name: string | undefined,
  canvases: ReadonlyMap<string, Set<string>>,
): Pair[] {
  if (name === undefined) throw new Refusal(`Give name: the note whose links ${kind} you want.`);
  if (kind === "in") return findBacklinks(inventory, name).map((from) => ({ from, to: name }));
  const entry = inventory.get(name);
  const targets = entry ? listEdges(inventory, entry).map(({ path, target }) => target ?? path) : canvases.get(name);
  return [...new Set(targets)].map((to) => ({ from: name, to }));
}

/** The links to a file that is not there, and those to a heading or a block that its note lacks. */
function findBroken(inventory: Inventory, args: Request, name: string | undefined): Pair[] {
  const sources =
    name === undefined ? filterNotes(inventory, inventory.newestFirst, args) : [inventory.get(name) ?? []].flat();
  const lost = findLostFragments(inventory, sources);
  const links = sources.flatMap((entry) => {
    const edges = listEdges(inventory, entry).filter((edge) => isBroken(inventory.folder, entry, edge));
    return [...new Set([...edges.map(({ path }) => path), ...(lost.get(entry) ?? [])])].map((to) => ({
      from: entry.name,
      to,
    }));
  });
  return links.sort((a, b) => Number(a.from > b.from) - Number(a.from < b.from));
}

/** Gives the ways in which a note writes a broken link. A page lists a note's links together, so it reads each note once. */
function makeQuoter(inventory: Inventory): (link: Pair) => string[] {
  let last: { from: string; text: string; links: Map<string, Link[]> } | undefined;
  return ({ from, to }) => {
    if (last?.from !== from) {
      const text = inventory.readText(from) ?? "";
      const name = (link: Link): string => (inventory.resolver.findTarget(from, link) ? withFragment(link) : link.path);
      last = { from, text, links: groupBy(findAllLinks(text), name) };
    }
    const { text, links } = last;
    const spellings = new Set(links.get(to)?.map((link) => truncate(quoteLink(text, link), 500)));
    return [...spellings].slice(0, MAX_WRITTEN);
  };
}

const brokenEdges = new WeakMap<Edge, boolean>();

/** A Markdown link may also lead to a folder, or out of the notes. An excluded file counts as absent. */
function isBroken(folder: Folder, { name }: Entry, edge: Edge): boolean {
  if (edge.target || edge.isWiki) return !edge.target;
  if (!brokenEdges.has(edge)) {
    const path = posix.join(posix.dirname(name), edge.path).replace(/\/$/, "");
    const isThere = path === "." || (folder.isDirect(path) && !folder.hides(path) && exists(folder.store, path));
    brokenEdges.set(edge, !isThere && !path.startsWith(".."));
  }
  return brokenEdges.get(edge) === true;
}

/** The notes that no other note links to, and no canvas uses. */
function findOrphans(inventory: Inventory, args: Request, onCanvases: Iterable<Set<string>>): string[] {
  const linked = new Set<string | undefined>([...onCanvases].flatMap((used) => [...used]));
  for (const entry of inventory.newestFirst) {
    for (const { target } of listEdges(inventory, entry)) if (target !== entry.name) linked.add(target);
  }
  return filterNotes(inventory, inventory.newestFirst, args)
    .map(({ name }) => name)
    .filter((name) => !linked.has(name))
    .sort();
}
