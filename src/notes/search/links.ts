// The links between the notes, from what the index knows of each.

import { findLinks, linkKey, mayLinkTo } from "../markdown/links.js";
import type { Metadata } from "../markdown/metadata.js";
import type { Resolver } from "../markdown/resolve.js";
import { listCanvasTargets } from "./canvases.js";
import type { Entry, Inventory } from "./inventory.js";
import { compareAges, UNINDEXED } from "./inventory.js";

/** A link as written, and the file that it leads to. */
export interface Edge {
  readonly path: string;
  readonly isWiki: boolean;
  readonly target: string | undefined;
}

/** Up to this many keys are sought in the index's bytes. For more, it is sooner to parse it all. */
const FEW_KEYS = 20;

const resolved = new WeakMap<Entry, { resolver: Resolver; version: number; edges: Edge[] }>();

export function listEdges(inventory: Inventory, entry: Entry): Edge[] {
  const { resolver } = inventory;
  const known = resolved.get(entry);
  if (known?.resolver === resolver && known.version === resolver.version) return known.edges;
  const { wikilinks = [], paths = [] } = inventory.readMetadata(entry) ?? {};
  const edges = [...wikilinks, ...paths].map((path, index) => {
    const isWiki = index < wikilinks.length;
    return { path, isWiki, target: resolver.resolve(entry.name, { path, style: isWiki ? "wiki" : "plain" })?.name };
  });
  resolved.set(entry, { resolver, version: resolver.version, edges });
  return edges;
}

/** Every note that may link to a file of one of these names, in any folder. One that cannot be read is among them. */
export function findLinking(inventory: Inventory, names: readonly string[]): Entry[] {
  const keys = new Set(names.map(linkKey));
  const found = new Set([...findIndexed(inventory, keys), ...findUnindexed(inventory, keys)]);
  return [...found].sort(compareAges);
}

function findIndexed(inventory: Inventory, keys: ReadonlySet<string>): Entry[] {
  const { index } = inventory;
  if (!index) return [];
  if (keys.size > FEW_KEYS)
    return inventory.newestFirst.filter(
      (entry) => entry.slot !== UNINDEXED && hasKey(inventory.readMetadata(entry), keys),
    );
  return [...keys]
    .flatMap((key) => [...index.findSlots(JSON.stringify(`/${key}/`).slice(1, -1))])
    .flatMap((slot) => {
      const entry = inventory.get(index.names[slot] ?? "");
      return entry?.slot === slot ? entry : [];
    });
}

function findUnindexed(inventory: Inventory, keys: ReadonlySet<string>): Entry[] {
  const sought = [...keys];
  const found = inventory.linkTable.find(sought, {
    mayLink(name) {
      const entry = inventory.get(name);
      if (!entry || entry.metadata) return hasKey(entry?.metadata, keys);
      const text = inventory.readText(name);
      return text === undefined || keys.size > FEW_KEYS || mayLinkTo(text, sought);
    },
    listKeys(name) {
      const entry = inventory.get(name);
      if (!entry || entry.metadata) return entry?.metadata?.links.split("/") ?? [];
      const text = inventory.readText(name);
      // The copy lets go of the note's whole text, which V8 would keep alive behind each slice of it.
      return text === undefined ? undefined : structuredClone(findLinks(text).map(({ path }) => linkKey(path)));
    },
  });
  return found.flatMap((name) => inventory.get(name) ?? []);
}

function hasKey(metadata: Metadata | undefined, keys: ReadonlySet<string>): boolean {
  return metadata?.links.split("/").some((key) => keys.has(key)) ?? false;
}

/** The other notes and the canvases that link to a file, sorted. */
export function findBacklinks(inventory: Inventory, name: string): string[] {
  const links = (entry: Entry): boolean =>
    entry.name !== name && listEdges(inventory, entry).some(({ target }) => target === name);
  const notes = findLinking(inventory, [name]).filter(links);
  const canvases = [...listCanvasTargets(inventory)].filter(([canvas, used]) => canvas !== name && used.has(name));
  return [...notes.map((entry) => entry.name), ...canvases.map(([canvas]) => canvas)].sort();
}
