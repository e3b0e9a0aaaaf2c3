// The links to a heading or a block that its note lacks. What follows the `#` of any other file is not checked.

import { groupBy } from "../../system/data.js";
import { makeAnchorTest } from "../markdown/anchors.js";
import { findAllLinks, type Link, readFragment } from "../markdown/links.js";
import type { Resolver } from "../markdown/resolve.js";
import type { Entry, Inventory } from "./inventory.js";

/** It holds for as long as the files' names, and the notes that were linked to, stay the same. */
interface CheckedLinks {
  readonly resolver: Resolver;
  readonly version: number;
  readonly targets: Entry[];
  readonly lost: string[];
}

const checks = new WeakMap<Entry, CheckedLinks>();

/** Those of each source, as `withFragment` spells them. A note is read once, however many links lead to it. */
export function findLostFragments(inventory: Inventory, sources: readonly Entry[]): Map<Entry, readonly string[]> {
  const { resolver } = inventory;
  const holds = (checked?: CheckedLinks): boolean =>
    checked?.resolver === resolver &&
    checked.version === resolver.version &&
    checked.targets.every((target) => inventory.get(target.name) === target);
  const linking = sources.filter((entry) => inventory.readMetadata(entry)?.hasFragments);
  const uses = linking.flatMap((entry) => {
    if (holds(checks.get(entry))) return [];
    const checked: CheckedLinks = { resolver, version: resolver.version, targets: [], lost: [] };
    checks.set(entry, checked);
    const links = findAllLinks(inventory.readText(entry.name) ?? "").filter(({ fragment }) => fragment);
    // The copy lets go of the note's whole text, which V8 would keep alive behind each slice of it.
    return structuredClone(links).map((link) => ({ link, checked, target: resolver.findTarget(entry.name, link) }));
  });
  for (const [name = "", alike] of groupBy(uses, ({ target }) => target)) {
    const target = inventory.get(name);
    if (!target) continue;
    const text = inventory.readText(name);
    const leads = text === undefined ? () => true : makeAnchorTest(text);
    for (const { link, checked } of alike) {
      if (checked.targets.at(-1) !== target) checked.targets.push(target);
      if (!leads(link)) checked.lost.push(withFragment(link));
    }
  }
  return new Map(linking.map((entry) => [entry, checks.get(entry)?.lost ?? []]));
}

export function withFragment(link: Link): string {
  return `${link.path}#${readFragment(link)}`;
}
