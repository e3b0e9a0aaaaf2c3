import { type Limits, limitFlag } from "../config/limits.js";
import type { Usage } from "../models/model.js";
import { canonicalJson } from "../system/json.js";
import { type CallLine, hasFailed, type StopLine, type Unnumbered } from "../trace/lines.js";

/** What one task has used of its limits. */
export class Budget {
  #steps = 0;
  #tokens = 0;
  #repeats = 0;
  #lastFailure = "";

  constructor(private readonly limits: Limits) {}

  get stepsLeft(): number {
    return this.limits.maxSteps - this.#steps;
  }

  spend(lines: readonly CallLine[], usage: Usage | undefined): void {
    this.#steps += lines.length;
    this.#tokens += (usage?.input ?? 0) + (usage?.output ?? 0);
    const failure = lines.every(hasFailed)
      ? canonicalJson(lines.map(({ server, tool, args }) => [server, tool, args]))
      : "";
    this.#repeats = failure && failure === this.#lastFailure ? this.#repeats + 1 : Number(failure !== "");
    this.#lastFailure = failure;
  }

  /** The ending, if a limit has been reached. */
  reached(): Unnumbered<StopLine> | undefined {
    const { maxSteps, maxTokens, maxRepeats } = this.limits;
    if (this.#repeats >= maxRepeats) {
      return limitReached("repeats", `The model made the same failing call ${maxRepeats} times`, "maxRepeats");
    }
    if (this.stepsLeft <= 0) return limitReached("steps", `The run reached its limit of ${maxSteps} steps`, "maxSteps");
    if (this.#tokens < maxTokens) return undefined;
    return limitReached("tokens", `The run reached its limit of ${maxTokens} tokens`, "maxTokens");
  }
}

export function limitReached(stopped: StopLine["stopped"], what: string, limit: keyof Limits): Unnumbered<StopLine> {
  return { stopped, message: `${what}. ${limitFlag(limit)} raises that limit.` };
}
