// The first searches of a process take several times as long as later ones, since their code is not compiled yet.

import { setImmediate } from "node:timers/promises";
import type { Inventory } from "../search/inventory.js";
import { choosePageSize } from "../serving/page-size.js";
import { parseArguments } from "./definitions.js";
import { parseSearch, searchNotes } from "./searching.js";

const SAMPLES = 4;

/** Searches for words of the newest notes and drops the results, for as long as the server has nothing else to do. */
export async function warmUpSearch(inventory: Inventory, isIdle: () => boolean): Promise<void> {
  await inventory.waitForIndex();
  if (!inventory.unindexed.every((entry) => inventory.keepsFolded(entry))) return;
  for (const { name } of inventory.newestFirst.slice(0, SAMPLES)) {
    const words = (inventory.readText(name) ?? "").slice(-200).split(/\s+/).slice(-8);
    for (const asked of [{ query: words[1] }, { query: words.join(" "), match: "any" }]) {
      await setImmediate();
      if (!isIdle()) return;
      const args = parseArguments("search_notes", asked);
      searchNotes(inventory, parseSearch(args), args, choosePageSize(undefined));
    }
  }
}
