import type { Call } from "../gate/call.js";
import type { Answer } from "../gate/gate.js";
import type { Preview } from "../notes/draft/draft.js";
import { isCall, resultText, type TraceLine } from "../trace/lines.js";
import { explainCall, type InjectionWarning, type Origin, type Passage } from "./warning/explain.js";
import { extractPassages } from "./warning/passages.js";

/** All that the user is shown of a call that needs their approval. */
export interface Question extends Call {
  /** Why it asks. Completes "It asks because …". */
  readonly reason: string;
  /** For a change to a note. */
  readonly preview?: Preview;
  readonly origins: readonly Origin[];
  readonly warning?: InjectionWarning;
}

/** Puts one turn's questions to the user, and gives an answer for each. */
export type Approver = (questions: readonly Question[], signal: AbortSignal) => Promise<readonly Answer[]>;

const MAX_REMEMBERED_CHARACTERS = 4_000_000;
const LINE_OVERHEAD = 1000;

/** What a run has seen lately, which tells where a call's values came from. */
export class RecentLines {
  readonly #said: TraceLine[] = [];
  #results: { line: TraceLine; size: number }[] = [];
  readonly #passages = new WeakMap<TraceLine, Passage[]>();
  #size = 0;

  remember(line: TraceLine): void {
    if (!isCall(line)) {
      if ("task" in line) this.#said.push(line);
      return;
    }
    const size = resultText(line).length + JSON.stringify(line.args).length + LINE_OVERHEAD;
    this.#results.push({ line, size });
    this.#size += size;
    while (this.#size > MAX_REMEMBERED_CHARACTERS && this.#results.length > 1)
      this.#size -= this.#results.shift()?.size ?? 0;
  }

  /** What the model has seen. Each passage stays the same object, so it is made searchable only once. */
  listPassages(): Passage[] {
    const lines = [...this.#said, ...this.#results.map(({ line }) => line)].sort((a, b) => a.step - b.step);
    return lines.flatMap((line) => {
      if (!this.#passages.has(line)) this.#passages.set(line, extractPassages(line));
      return this.#passages.get(line) as Passage[];
    });
  }
}

export function buildQuestion(call: Call, reason: string, passages: readonly Passage[], preview?: Preview): Question {
  return { ...call, reason, preview, ...explainCall(call, passages) };
}
