import type { Call } from "../../gate/call.js";
import { describeAction } from "./actions.js";
import { findInstruction, type TracedValue } from "./score.js";
import { makeSearchable, quoteLines, type Searchable } from "./searchable.js";
import { extractValues, findHits, type Hit, isDistinctive, type Value } from "./values.js";

/** Where a value in a call first appeared. */
export interface Origin {
  readonly argument: string;
  readonly value: string;
  readonly typed: boolean;
  readonly step: number;
  readonly source: string;
  /** The line that holds it. */
  readonly line: string;
}

/** Why a call looks ordered by something that was read. */
export interface InjectionWarning {
  readonly step: number;
  readonly source: string;
  /** The words that look like the order. */
  readonly line: string;
}

export interface Explanation {
  readonly origins: readonly Origin[];
  readonly warning?: InjectionWarning;
}

/** A piece of text that the model has been shown. */
export interface Passage {
  /** The step that brought it; 0 for the task. */
  readonly step: number;
  /** What to call it: a note's name, a tool, "piped input". */
  readonly source: string;
  readonly text: string;
  /** Whether the user typed it. */
  readonly typed?: boolean;
  /** Whether it is the error of a call that failed. */
  readonly failed?: boolean;
}

// The questions of one review share their passages.
const prepared = new WeakMap<Passage, Searchable>();

/** Says where a call's values came from. That may add a warning to a question; it never allows a call. */
export function explainCall(
  call: Pick<Call, "tool" | "args"> & Partial<Call>,
  passages: readonly Passage[],
): Explanation {
  const typedPassages = passages.filter(({ typed }) => typed);
  const readPassages = passages.filter(({ typed }) => !typed);
  const failures = new Set(readPassages.filter(({ failed }) => failed).map(prepare));
  const texts = { typed: typedPassages.map(prepare), read: readPassages.map(prepare), failures };
  const origins: Origin[] = [];
  const addOrigin = (value: Value, hit: Hit | undefined, typed: boolean): void => {
    const { argument, text } = value;
    if (hit && isDistinctive(value))
      origins.push({ argument, value: text, typed, ...quoteHit(hit, typed ? typedPassages : readPassages) });
  };

  const traced = extractValues(call.args).flatMap((value): TracedValue[] => {
    const [typedHit] = findHits(value, texts.typed);
    const hits = typedHit ? [] : findHits(value, texts.read);
    addOrigin(value, typedHit ?? hits[0], typedHit !== undefined);
    const { loose, kind } = value;
    if (typedHit || !loose) return [{ value, typed: typedHit !== undefined, hits }];
    // People name a file without its folder or its ending. A typed host, though, does not vouch for a link.
    if (kind === "name") {
      const typed = findHits(loose, texts.typed).length > 0;
      const bare = findHits(loose, texts.read);
      return [
        { value, typed, hits },
        { value: { ...loose, kind: "wording" }, typed, hits: bare },
      ];
    }
    if (hits.length > 0) return [{ value, typed: false, hits }];
    const near = findHits(loose, texts.read, true);
    if (kind === "address") addOrigin(loose, near[0], false);
    return [{ value, typed: false, hits: near, altered: kind === "address" }];
  });
  const instruction = findInstruction(describeAction(call), traced, texts);
  return { origins, warning: instruction && quoteHit(instruction, readPassages) };
}

function prepare(passage: Passage): Searchable {
  const text = prepared.get(passage) ?? makeSearchable(passage.text);
  prepared.set(passage, text);
  return text;
}

function quoteHit({ index, start, end }: Hit, passages: readonly Passage[]): InjectionWarning {
  const passage = passages[index] as Passage;
  return { step: passage.step, source: passage.source, line: quoteLines(prepare(passage), start, end) };
}

/** Finds a warning's quote in its source. The quote may be truncated, and its white space is collapsed. */
export function findQuote(quote: string, text: string): [start: number, end: number] | undefined {
  const [first = "", ...rest] = quote.replace(/^…|…$/g, "").trim().split(/\s+/);
  const gap = /\s+/y;
  const endFrom = (start: number): number | undefined => {
    let end = start + first.length;
    for (const word of rest) {
      gap.lastIndex = end;
      if (!gap.test(text) || !text.startsWith(word, gap.lastIndex)) return undefined;
      end = gap.lastIndex + word.length;
    }
    return end;
  };
  for (let start = first ? text.indexOf(first) : -1; start >= 0; start = text.indexOf(first, start + first.length)) {
    const end = endFrom(start);
    if (end !== undefined) return [start, end];
  }
  return undefined;
}
