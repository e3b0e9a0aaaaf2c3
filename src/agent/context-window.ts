import type { Model, ModelTool } from "../models/model.js";
import { pluralize } from "../system/visible.js";
import { BYTES_PER_TOKEN, estimateTokens, type History } from "./history.js";

// Shares of the room that the system prompt and the tools leave. Old results are removed in one large step, since each
// removal voids the provider's cache. The newest results are cut only past CUT_ABOVE.
const TRIM_TO = 0.5;
const TRIM_ABOVE = 0.8;
const CUT_ABOVE = 0.95;
/** In a long job the calls themselves add up, and the old ones then go too, down to this. */
const OLD_TURNS = 0.3;
/** What one turn's results may take together. */
const RESULTS = 0.9;
/** What is kept of the history each time that the newest results overflow. */
const AFTER_OVERFLOW = 0.75;

/** Keeps a history within the model's context. The task is never touched, and the user is told of every removal. */
export class ContextWindow {
  /** The tokens of a request beyond the history's own estimate. */
  #overhead: number | undefined;
  #warned = false;
  /** The smallest history that the model has refused. */
  #refusedTokens = Number.POSITIVE_INFINITY;

  constructor(
    private readonly history: History,
    private readonly model: Model,
    private readonly requestedTokens: number | undefined,
    private readonly notify: ((notice: string) => void) | undefined,
  ) {}

  /** The bytes that the results of the next turn may have together. Undefined if nothing is known of the context. */
  get resultBytes(): number | undefined {
    const size = this.#size;
    // A model that has taken a turn and told no size may get the most, if it is sure to refuse too much.
    if (size === undefined && !(this.model.refusesOverflow && this.#overhead !== undefined)) return undefined;
    const room = Math.min((size ?? Number.POSITIVE_INFINITY) - (this.#overhead ?? 0), this.#refusedTokens);
    return room * RESULTS * BYTES_PER_TOKEN;
  }

  get #size(): number | undefined {
    return this.requestedTokens ?? this.model.contextTokens;
  }

  /** Makes room before a request, by estimate, for a model that might otherwise cut the history without a word. */
  fit(system: string, tools: readonly ModelTool[]): void {
    const size = this.#size;
    if (size === undefined) return;
    this.#overhead ??= estimateTokens(system + JSON.stringify(tools));
    if (this.model.refusesOverflow) return;
    const room = size - this.#overhead;
    if (this.history.tokens > room * TRIM_ABOVE) this.#removeOld(room * TRIM_TO);
    if (this.history.tokens > room * TRIM_ABOVE) this.#removeTurns(room * OLD_TURNS);
    if (this.history.tokens > room * CUT_ABOVE) this.#shortenNew(room * CUT_ABOVE);
    if (this.history.tokens <= room || this.#warned) return;
    this.#warned = true;
    this.notify?.(`The task and the tools may not fit a context of ${pluralize(size, "token")}. --deny hides tools.`);
  }

  /** Takes the size that the provider reported for the request just made. */
  calibrate(inputTokens: number): void {
    if (inputTokens > 0) this.#overhead = inputTokens - this.history.tokens;
  }

  /** Makes room after an overflow, from old results while there are any. False if nothing is left to remove. */
  recover(): boolean {
    const { tokens } = this.history;
    this.#refusedTokens = Math.min(this.#refusedTokens, tokens);
    return (
      this.#removeOld(tokens * TRIM_TO) ||
      this.#removeTurns(tokens * OLD_TURNS) ||
      this.#shortenNew(tokens * AFTER_OVERFLOW) ||
      this.#removeTurns(0)
    );
  }

  #removeTurns(target: number): boolean {
    const count = this.history.removeOldTurns(target);
    if (count > 0)
      this.notify?.(`The model no longer sees ${pluralize(count, "old call")}, to keep within its context.`);
    return count > 0;
  }

  #removeOld(target: number): boolean {
    const count = this.history.removeOldResults(target);
    if (count > 0) this.notify?.(`Removed ${pluralize(count, "old result")} to keep within the model's context.`);
    return count > 0;
  }

  #shortenNew(target: number): boolean {
    const count = this.history.shortenNewResults(target);
    const results = pluralize(count, "new result");
    if (count > 0) this.notify?.(`Cut ${results} short to fit the model's context, so it sees only the start.`);
    return count > 0;
  }
}
