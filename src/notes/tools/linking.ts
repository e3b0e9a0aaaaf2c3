import { posix } from "node:path";
import { exists } from "../../changes/tree.js";
import { Refusal } from "../../system/refusal.js";
import { truncate } from "../../system/visible.js";
import type { Folder } from "../files/folder.js";
import { formatSkipped } from "../files/walk.js";
import { filterNotes } from "../search/filters.js";
import type { Entry, Inventory } from "../search/inventory.js";
import type { Edge } from "../search/links.js";
import { findBacklinks, listEdges } from "../search/links.js";
import type { Args, Result } from "./definitions.js";
import type { PageSize } from "./page-size.js";
import { paginate } from "./paging.js";

type Request = Args<"list_links">;

export function listLinks(
  inventory: Inventory,
  args: Request,
  name: string | undefined,
  size: PageSize,
): Result<"list_links"> {
  const rest = { ...formatSkipped(inventory.skipped), trust: "untrusted" } as const;
  if (args.kind === "orphans") {
    const request = { ...args, usualLimit: 200, size };
    return paginate(findOrphans(inventory, args), request, String, ({ entries, ...page }) => ({
      notes: entries,
      ...page,
      ...rest,
    }));
  }
  return paginate(
    collectLinks(inventory, args, name),
    { ...args, usualLimit: 100, size },
    ({ from, to }) => ({ from, to: truncate(to, 300) }),
    ({ entries, ...page }) => ({ links: entries, ...page, ...rest }),
  );
}

function collectLinks(inventory: Inventory, args: Request, name: string | undefined): { from: string; to: string }[] {
  if (name === undefined && args.kind !== "broken")
    throw new Refusal(`Give name: the note whose links ${args.kind} you want.`);
  if (name !== undefined && args.kind === "in")
    return findBacklinks(inventory, name).map((from) => ({ from, to: name }));
  const sources =
    name === undefined ? filterNotes(inventory, inventory.newestFirst, args) : [inventory.get(name) ?? []].flat();
  const links = sources.flatMap((entry) => {
    const edges = listEdges(inventory, entry).filter(
      (edge) => args.kind === "out" || isBroken(inventory.folder, entry, edge),
    );
    return edges.length > 0
      ? [...new Set(edges.map(({ path, target }) => target ?? path))].map((to) => ({ from: entry.name, to }))
      : [];
  });
  return links.sort((a, b) => Number(a.from > b.from) - Number(a.from < b.from));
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

/** The notes that no other note links to. */
function findOrphans(inventory: Inventory, args: Request): string[] {
  const linked = new Set<string | undefined>();
  for (const entry of inventory.newestFirst) {
    for (const { target } of listEdges(inventory, entry)) if (target !== entry.name) linked.add(target);
  }
  return filterNotes(inventory, inventory.newestFirst, args)
    .map(({ name }) => name)
    .filter((name) => !linked.has(name))
    .sort();
}
