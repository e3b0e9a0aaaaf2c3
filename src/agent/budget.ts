import { type Limits, limitFlag } from "../config/limits.js";
import type { Usage } from "../models/model.js";
import { canonicalJson } from "../system/json.js";
import { pluralize } from "../system/visible.js";
import { type CallLine, hasFailed, type StopLine, type Unnumbered } from "../trace/lines.js";

const OPTIONS = { steps: "maxSteps", tokens: "maxTokens", time: "maxTime", repeats: "maxRepeats" } as const;

/** A call that works may be repeated on purpose, as in polling. So such repeats are counted by their cost. */
const IDLE_TOKENS = 500_000;

/** A limit that a task has reached. `what` is a sentence that says so, without its full stop. */
export interface Limit {
  readonly limit: keyof typeof OPTIONS;
  readonly what: string;
}

/** Asks the user whether a task may go on past a limit. */
export type AskToGoOn = (what: string, signal: AbortSignal) => Promise<boolean>;

export function toStop({ limit, what }: Limit): Unnumbered<StopLine> {
  return { stopped: limit, message: `${what}. ${limitFlag(OPTIONS[limit])} raises that limit.` };
}

/** What one task has used of its steps, tokens and repeats. */
export class Budget {
  #steps = 0;
  #tokens = 0;
  /** How often each turn has failed since a call last worked. */
  readonly #failures = new Map<string, number>();
  #repeats = 0;
  /** The last turn with its results, and the tokens spent on making it again. */
  #idle = { turn: "", tokens: 0 };

  constructor(
    private readonly limits: Limits,
    private ask: AskToGoOn | undefined,
  ) {}

  /** How many of a turn's calls may run. The user is asked before a limit cuts the turn short. */
  async admit(calls: number, signal: AbortSignal): Promise<number> {
    const left = this.limits.maxSteps - this.#steps;
    if (calls <= left) return left;
    const what = `The model asks for ${pluralize(calls, "call")}, and the limit of ${this.#maxSteps} leaves ${left}`;
    if (!(await this.#renew(what, signal))) return left;
    this.#steps = -calls;
    return calls;
  }

  spend(lines: readonly CallLine[], usage: Usage | undefined): void {
    this.#steps += lines.length;
    const tokens = (usage?.input ?? 0) + (usage?.output ?? 0);
    this.#tokens += tokens;
    if (tokens > 0) {
      const turn = JSON.stringify(lines.map(({ server, tool, args, result }) => [server, tool, args, result]));
      this.#idle = { turn, tokens: turn === this.#idle.turn ? this.#idle.tokens + tokens : 0 };
    }
    if (lines.every(hasFailed)) {
      const turn = canonicalJson(lines.map(({ server, tool, args }) => [server, tool, args]));
      this.#repeats = (this.#failures.get(turn) ?? 0) + 1;
      this.#failures.set(turn, this.#repeats);
    } else this.#forgetFailures();
  }

  /** The limit that ends the task, if one is reached and the user does not lift it. */
  async check(signal: AbortSignal): Promise<Limit | undefined> {
    const limit = this.#findReached();
    return limit && (await this.#renew(limit.what, signal)) ? undefined : limit;
  }

  get #maxSteps(): string {
    return pluralize(this.limits.maxSteps, "step");
  }

  #findReached(): Limit | undefined {
    const { maxSteps, maxTokens, maxRepeats } = this.limits;
    if (this.#repeats >= maxRepeats)
      return { limit: "repeats", what: `The model made the same failing call ${pluralize(maxRepeats, "time")}` };
    if (this.#idle.tokens >= maxRepeats * IDLE_TOKENS)
      return { limit: "repeats", what: "The model keeps making the same call, with the same result" };
    if (this.#steps >= maxSteps) return { limit: "steps", what: `The run reached its limit of ${this.#maxSteps}` };
    if (this.#tokens < maxTokens) return undefined;
    return { limit: "tokens", what: `The run reached its limit of ${pluralize(maxTokens, "token")}` };
  }

  /** A yes starts every count anew. After a no, the user is not asked again. */
  async #renew(what: string, signal: AbortSignal): Promise<boolean> {
    if (!(await this.ask?.(what, signal))) {
      this.ask = undefined;
      return false;
    }
    this.#steps = this.#tokens = this.#idle.tokens = 0;
    this.#forgetFailures();
    return true;
  }

  #forgetFailures(): void {
    if (this.#repeats > 0) this.#failures.clear();
    this.#repeats = 0;
  }
}
