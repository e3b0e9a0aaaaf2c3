import type { Call } from "../gate/call.js";
import type { Answer } from "../gate/gate.js";
import { isCall, resultText, type TraceLine } from "../trace/lines.js";
import { explainCall, type InjectionWarning, type Origin, type Passage } from "./origins/explain.js";
import { extractPassages } from "./origins/passages.js";

/** What a call would do to a folder. Its texts hold the files' words, which are untrusted. */
export interface Preview {
  /** One sentence. */
  readonly summary: string;
  /** Left out for a held call, whose review shows the draft as a whole. */
  readonly diff?: string;
  /** Set if it removes a file. */
  readonly deletes?: boolean;
}

/** All that the user is shown of a call that needs their approval. */
export interface Question extends Call {
  /** Why it asks. Completes "It asks because …". */
  readonly reason: string;
  readonly preview?: Preview;
  readonly origins: readonly Origin[];
  readonly warning?: InjectionWarning;
  /** Set if no rule would cover such a call in this run, since a server did not start. */
  readonly suspendsRules?: boolean;
}

/** Puts one turn's questions to the user, and gives an answer for each. */
export type Approver = (questions: readonly Question[], signal: AbortSignal) => Promise<readonly Answer[]>;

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

export function buildQuestion(call: Call, reason: string, passages: readonly Passage[], preview?: Preview): Question {
  return { ...call, reason, preview, ...explainCall(call, passages) };
}

export const MOVE_ON = "Do not try it again or another way. Go on without it, and tell the user.";

/** What the model is told of a call that the user has refused. */
export function describeNo(comment: string | undefined): string {
  return `Not run: the user refused this call. ${comment ? `They say: ${comment}` : MOVE_ON}`;
}
