import { isCall, resultText, type TraceLine } from "../../trace/lines.js";
import type { Passage } from "./explain.js";
import { extractPassages } from "./passages.js";

// Results are forgotten many at once, since those that are kept must be indexed again.
const MAX_CHARACTERS = 8_000_000;
const KEPT_CHARACTERS = 2_000_000;
const LINE_OVERHEAD = 200;

/** What a run has seen lately, which tells where a call's values came from. The user's messages are never forgotten. */
export class RecentLines {
  #lines: { line: TraceLine; size: number }[] = [];
  #header: TraceLine | undefined;
  #size = 0;
  #passages: Passage[] = [];
  /** How many of the lines are among the passages. A run that only reads never pays for that. */
  #listed = 0;

  remember(line: TraceLine): void {
    if ("format" in line) this.#header = line;
    if (!isCall(line) && !("task" in line)) return;
    const size = isCall(line) ? resultText(line).length + JSON.stringify(line.args).length + LINE_OVERHEAD : 0;
    this.#lines.push({ line, size });
    this.#size += size;
    if (this.#size > MAX_CHARACTERS) this.#forgetOldest();
  }

  /**
   * What the model has seen. The list grows only here, so the calls of one turn do not see each other's results. It
   * stays the same list, so `explainCall` indexes only what is new.
   */
  listPassages(): readonly Passage[] {
    for (const { line } of this.#lines.slice(this.#listed)) this.#passages.push(...extractPassages(line, this.#header));
    this.#listed = this.#lines.length;
    return this.#passages;
  }

  #forgetOldest(): void {
    const first = this.#lines.findIndex(({ size }) => {
      if (this.#size - size < KEPT_CHARACTERS) return true;
      this.#size -= size;
      return false;
    });
    this.#lines = this.#lines.filter(({ size }, place) => size === 0 || place >= first);
    this.#passages = [];
    this.#listed = 0;
  }
}
