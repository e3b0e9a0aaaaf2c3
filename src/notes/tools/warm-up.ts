// The first searches of a process take several times as long as later ones, since their code is not compiled yet.

import type { Inventory } from "../search/inventory.js";
import { choosePageSize } from "../serving/page-size.js";
import { parseArguments } from "./definitions.js";
import { parseSearch, searchNotes } from "./searching.js";

const SAMPLES = 8;

/** Searches for words of the newest notes, and drops the results. `whenIdle` runs one search once no client waits. */
export async function warmUpSearch(
  inventory: Inventory,
  whenIdle: (search: () => void) => Promise<void>,
): Promise<void> {
  await inventory.waitForIndex();
  for (const { name } of inventory.newestFirst.slice(0, SAMPLES)) {
    await whenIdle(() => {
      if (!inventory.unindexed.every((entry) => inventory.keepsFolded(entry))) return;
      const words = (inventory.readText(name) ?? "").slice(-200).split(/\s+/).slice(-8);
      // A word, one that no note is likely to hold, and a question.
      const [word, unlikely, question] = [words[1], words.slice(1, 3).join(""), words.join(" ")];
      for (const asked of [{ query: word }, { query: unlikely }, { query: question, match: "any" }]) {
        const args = parseArguments("search_notes", asked);
        searchNotes(inventory, parseSearch(args), args, choosePageSize(undefined));
      }
    });
  }
}
