import type { Call } from "../../gate/call.js";
import type { Explanation, InjectionWarning, Origin } from "../../trace/explanation.js";
import { actionOf } from "./actions.js";
import { orderFor, type Traced } from "./score.js";
import { linesAt, type Searchable, searchable } from "./searchable.js";
import { type Hit, hitsOf, isTelling, type Value, valuesOf } from "./values.js";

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

/** Says where a call's values came from. That may make a prompt louder; it never allows a call. */
export function explainCall(
  call: Pick<Call, "tool" | "args"> & Partial<Call>,
  passages: readonly Passage[],
): Explanation {
  const said = passages.filter(({ typed }) => typed);
  const seen = passages.filter(({ typed }) => !typed);
  const failures = new Set(seen.filter(({ failed }) => failed).map(prepare));
  const texts = { typed: said.map(prepare), read: seen.map(prepare), failures };
  const origins: Origin[] = [];
  const tell = (value: Value, hit: Hit | undefined, typed: boolean): void => {
    const { argument, text } = value;
    if (hit && isTelling(value)) origins.push({ argument, value: text, typed, ...placeOf(hit, typed ? said : seen) });
  };

  const traced = valuesOf(call.args).flatMap((value): Traced[] => {
    const [own] = hitsOf(value, texts.typed);
    const hits = own ? [] : hitsOf(value, texts.read);
    tell(value, own ?? hits[0], own !== undefined);
    const { loose, kind } = value;
    if (own || !loose) return [{ value, typed: own !== undefined, hits }];
    // People name a file without its folder or its ending. A typed host, though, does not vouch for a link.
    if (kind === "name") {
      const typed = hitsOf(loose, texts.typed).length > 0;
      const bare = hitsOf(loose, texts.read);
      return [
        { value, typed, hits },
        { value: { ...loose, kind: "wording" }, typed, hits: bare },
      ];
    }
    if (hits.length > 0) return [{ value, typed: false, hits }];
    const near = hitsOf(loose, texts.read, true);
    if (kind === "address") tell(loose, near[0], false);
    return [{ value, typed: false, hits: near, altered: kind === "address" }];
  });
  const order = orderFor(actionOf(call), traced, texts);
  return { origins, warning: order && placeOf(order, seen) };
}

function prepare(passage: Passage): Searchable {
  const text = prepared.get(passage) ?? searchable(passage.text);
  prepared.set(passage, text);
  return text;
}

function placeOf({ index, start, end }: Hit, passages: readonly Passage[]): InjectionWarning {
  const passage = passages[index] as Passage;
  return { step: passage.step, source: passage.source, line: linesAt(prepare(passage), start, end) };
}
