import { decode } from "../../system/text-file.js";
import { findLinks, linkKey, mayLinkTo } from "../markdown/links.js";
import { Resolver } from "../markdown/resolve.js";
import { type Entry, type Inventory, UNINDEXED } from "./inventory.js";

/** The other notes that link to one, sorted. */
export function findBacklinks(inventory: Inventory, name: string): string[] {
  const key = linkKey(name);
  const namesakes = inventory.newestFirst.map((entry) => entry.name).filter((other) => linkKey(other) === key);
  const resolver = new Resolver(namesakes);
  const mentions = inventory.index?.findSlots(JSON.stringify(`/${key}/`).slice(1, -1));
  const mayLink = (entry: Entry): boolean =>
    entry.slot === UNINDEXED
      ? (entry.metadata?.links.includes(`/${key}/`) ?? true)
      : (mentions?.has(entry.slot) ?? true);
  const links = (entry: Entry): boolean => {
    const bytes = inventory.readBytes(entry);
    const text = bytes ? decode(bytes, inventory.folder.encoding) : "";
    return mayLinkTo(text, [key]) && findLinks(text).some((link) => resolver.resolve(entry.name, link)?.name === name);
  };
  const sources = inventory.newestFirst.filter((entry) => entry.name !== name && mayLink(entry) && links(entry));
  return sources.map((entry) => entry.name).sort();
}
