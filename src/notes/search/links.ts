// The links between the notes, from what the index knows of each.

import { decode } from "../../system/text-file.js";
import { linkKey, mayLinkTo } from "../markdown/links.js";
import type { Resolver } from "../markdown/resolve.js";
import type { Entry, Inventory } from "./inventory.js";
import { UNINDEXED } from "./inventory.js";

/** A link as written, and the file that it leads to. */
export interface Edge {
  readonly path: string;
  readonly isWiki: boolean;
  readonly target: string | undefined;
}

/** Up to this many keys are sought in the index's bytes. For more, it is sooner to parse it all. */
const FEW_KEYS = 20;

const resolved = new WeakMap<Entry, { resolver: Resolver; edges: Edge[] }>();

export function listEdges(inventory: Inventory, entry: Entry): Edge[] {
  const { resolver } = inventory;
  const known = resolved.get(entry);
  if (known?.resolver === resolver) return known.edges;
  const { wikilinks = [], paths = [] } = inventory.readMetadata(entry) ?? {};
  const edges = [...wikilinks, ...paths].map((path, index) => {
    const isWiki = index < wikilinks.length;
    return { path, isWiki, target: resolver.resolve(entry.name, { path, style: isWiki ? "wiki" : "plain" })?.name };
  });
  resolved.set(entry, { resolver, edges });
  return edges;
}

/** Every note that may link to a file of one of these names, in any folder. One that cannot be read is among them. */
export function findLinking(inventory: Inventory, names: readonly string[]): Entry[] {
  const keys = new Set(names.map(linkKey));
  const { index, folder } = inventory;
  const sought =
    index && keys.size <= FEW_KEYS
      ? [...keys].map((key) => index.findSlots(JSON.stringify(`/${key}/`).slice(1, -1)))
      : undefined;
  return inventory.newestFirst.filter((entry) => {
    if (entry.slot !== UNINDEXED && sought) return sought.some((slots) => slots.has(entry.slot));
    if (entry.slot === UNINDEXED && !entry.metadata) {
      const bytes = inventory.readBytes(entry);
      return !bytes || keys.size > FEW_KEYS || mayLinkTo(decode(bytes, folder.encoding), [...keys]);
    }
    return inventory
      .readMetadata(entry)
      ?.links.split("/")
      .some((key) => keys.has(key));
  });
}

/** The other notes that link to a file, sorted. */
export function findBacklinks(inventory: Inventory, name: string): string[] {
  const links = (entry: Entry): boolean =>
    entry.name !== name && listEdges(inventory, entry).some(({ target }) => target === name);
  return findLinking(inventory, [name])
    .filter(links)
    .map((entry) => entry.name)
    .sort();
}
