// The links to a heading or a block that its note lacks. What follows the `#` of any other file is not checked.

import { groupBy } from "../../system/data.js";
import { makeAnchorTest } from "../markdown/anchors.js";
import { decodeLinkText, findAllLinks, type Link } from "../markdown/links.js";
import type { Resolver } from "../markdown/resolve.js";
import type { Entry, Inventory } from "./inventory.js";

/** It holds for as long as the files' names, and the notes that were linked to, stay the same. */
interface Verdict {
  readonly resolver: Resolver;
  readonly version: number;
  readonly targets: Entry[];
  readonly lost: string[];
}

const verdicts = new WeakMap<Entry, Verdict>();

/** Those of each source, as `withFragment` spells them. A note is read once, however many links lead to it. */
export function findLostFragments(inventory: Inventory, sources: readonly Entry[]): Map<Entry, readonly string[]> {
  const { resolver } = inventory;
  const holds = (verdict?: Verdict): boolean =>
    verdict?.resolver === resolver &&
    verdict.version === resolver.version &&
    verdict.targets.every((target) => inventory.get(target.name) === target);
  const linking = sources.filter((entry) => inventory.readMetadata(entry)?.hasFragments);
  const uses = linking.flatMap((entry) => {
    if (holds(verdicts.get(entry))) return [];
    const verdict: Verdict = { resolver, version: resolver.version, targets: [], lost: [] };
    verdicts.set(entry, verdict);
    const links = findAllLinks(inventory.readText(entry.name) ?? "").filter(({ fragment }) => fragment);
    // The copy lets go of the note's whole text, which V8 would keep alive behind each slice of it.
    return structuredClone(links).map((link) => ({ link, verdict, target: findTarget(inventory, entry.name, link) }));
  });
  for (const [name = "", alike] of groupBy(uses, ({ target }) => target)) {
    const target = inventory.get(name);
    if (!target) continue;
    const text = inventory.readText(name);
    const leads = text === undefined ? () => true : makeAnchorTest(text);
    for (const { link, verdict } of alike) {
      if (verdict.targets.at(-1) !== target) verdict.targets.push(target);
      if (!leads(link)) verdict.lost.push(withFragment(link));
    }
  }
  return new Map(linking.map((entry) => [entry, verdicts.get(entry)?.lost ?? []]));
}

/** A link with no path leads to its own note. */
export function findTarget(inventory: Inventory, from: string, link: Link): string | undefined {
  return link.path ? inventory.resolver.resolve(from, link)?.name : from;
}

export function withFragment(link: Link): string {
  return `${link.path}#${decodeLinkText(link.fragment?.written ?? "", link)}`;
}
