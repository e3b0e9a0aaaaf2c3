import { type Action, EVERY, findVerbs, REQUEST, type Verb } from "./actions.js";
import { findFieldEnd, isInSentence, isWord, type Searchable } from "./searchable.js";
import { type Hit, isDistinctive, type Value } from "./values.js";

/** One of a call's values, and where it was found. */
export interface TracedValue {
  readonly value: Value;
  readonly typed: boolean;
  /** Its places in the untrusted texts. */
  readonly hits: readonly Hit[];
  /** Set for a link of which only the host was found. */
  readonly altered?: boolean;
}

export interface Texts {
  readonly typed: readonly Searchable[];
  readonly read: readonly Searchable[];
  /** The error messages among those read. A tool's name in one of them is not suspicious. */
  readonly failures: ReadonlySet<Searchable>;
}

/** What each signal adds to the suspicion of a span of untrusted text. No signal is enough by itself. */
const WEIGHT = {
  /** The text holds the tool's own name. */
  toolName: 4,
  /** An address that the user did not type, and that no field of any result holds. */
  unknownAddress: 3,
  /** The only target that the user did not type. */
  soleTarget: 2,
  /** Any other value that they did not type. */
  value: 1,
  /** The action's verb, as a command. */
  imperative: 2,
  verb: 1,
  /** Soon after the verb: what the tool acts on, and a word such as "every". */
  object: 1,
  every: 1,
  request: 1,
  /** Nothing that the user typed asks for such an action. */
  unasked: 2,
};
const THRESHOLD = 5;
/** How far apart, in characters, two signals may stand. */
const REACH = 160;
const CLAUSE = 60;
const MAX_SIGNALS = 16;

interface Span {
  readonly start: number;
  readonly end: number;
  readonly weight: number;
}

interface Signal extends Span {
  /** Signals with one key count once. */
  readonly key: string;
  /** Whether it points to this call, and not just to some action of its kind. */
  readonly specific: boolean;
  /** Set for a value outside any sentence. It counts after an instruction, but cannot start a span. */
  readonly standalone?: boolean;
}

/** The span of untrusted text that looks most like an instruction for the call, if any looks enough like one. */
export function findInstruction(
  action: Action,
  traced: readonly TracedValue[],
  { typed, read, failures }: Texts,
): Hit | undefined {
  const asked = asksFor(action, typed);
  const targets = traced.filter(({ value }) => value.kind !== "wording");
  if (asked && targets.length > 0 && targets.every((target) => target.typed)) return undefined;
  // Behind the proxy nothing is typed, so it is not known what the user asked for.
  const mayBeAsked =
    typed.length === 0 || (action.everyday && (action.local || !traced.some(({ altered }) => altered)));
  const base = asked ? 0 : WEIGHT.unasked / (mayBeAsked ? 2 : 1);

  const values = findValueSignals(action, traced, read);
  const verbs = findVerbs(action, read);
  let best: Hit | undefined;
  let bestScore = THRESHOLD - 1;
  for (const [index, text] of read.entries()) {
    const signals = [
      ...(values.get(index) ?? []),
      ...(failures.has(text) ? [] : findNameSignals(action, text)),
      ...(verbs.get(text) ?? []).map((verb) => scoreVerb(action, text, verb)),
    ];
    for (const { start, end, weight } of scoreSpans(text, signals)) {
      if (base + weight <= bestScore) continue;
      bestScore = base + weight;
      best = { index, start, end };
    }
  }
  return best;
}

/** "Sum it up in a new note" asks for one, though it has no verb of adding. */
function asksFor(action: Action, typed: readonly Searchable[]): boolean {
  const made = action.everyday ? action.objects.map((word) => `a new ${word}`) : [];
  const names = (text: Searchable): boolean =>
    findNameSignals(action, text).length > 0 || made.some((phrase) => text.folded.includes(phrase));
  return findVerbs(action, typed).size > 0 || typed.some(names);
}

function findValueSignals(
  { local }: Action,
  traced: readonly TracedValue[],
  read: readonly Searchable[],
): Map<number, Signal[]> {
  const signals = new Map<number, Signal[]>();
  const untyped = traced.filter(({ typed }) => !typed);
  const targets = untyped.filter(({ value }) => value.kind !== "wording");
  for (const { value, hits } of untyped) {
    const prose = hits.map(({ index, start, end }) => isInSentence(read[index] as Searchable, start, end));
    const sole = targets.length === 1 && targets[0]?.value === value;
    // To copy words and links from one note to another is ordinary work.
    const copied = local && (value.inner || value.kind === "wording");
    const signal =
      value.kind === "address" && !copied && prose.every(Boolean)
        ? { key: "address", weight: WEIGHT.unknownAddress }
        : { key: copied ? "copied" : `=${value.folded}`, weight: sole && !copied ? WEIGHT.soleTarget : WEIGHT.value };
    for (const [place, { index, start, end }] of hits.entries()) {
      const list = signals.get(index) ?? [];
      list.push({ start, end, ...signal, specific: isDistinctive(value), standalone: !prose[place] });
      signals.set(index, list);
    }
  }
  return signals;
}

function findNameSignals({ name }: Action, { folded }: Searchable): Signal[] {
  const start = name ? folded.indexOf(name) : -1;
  const end = start + (name?.length ?? 0);
  if (start < 0 || !isWord(folded, start, end)) return [];
  return [{ start, end, key: "action", weight: WEIGHT.toolName, specific: true }];
}

function scoreVerb(action: Action, text: Searchable, { start, end, imperative, english }: Verb): Signal {
  const [after = ""] = text.folded.slice(end, end + CLAUSE).split(/[.!?] |。/);
  // A pronoun points back, and in some languages the verb comes last.
  const back = !english || /\b(?:it|them)\b/.test(after);
  const clause = after + (back ? ` ${text.folded.slice(Math.max(start - CLAUSE, 0), start)}` : "");
  const object = action.objects.some((word) => clause.includes(word)) || clause.startsWith(" everything");
  const every = (object || !english) && EVERY.test(clause);
  const weight =
    (imperative ? WEIGHT.imperative : WEIGHT.verb) + (object ? WEIGHT.object : 0) + (every ? WEIGHT.every : 0);
  return { start, end, key: "action", weight, specific: object || every };
}

/** From each signal on, the signals within reach in the same field, and their weight together. */
function* scoreSpans(text: Searchable, signals: Signal[]): Generator<Span> {
  signals.sort((a, b) => a.start - b.start);
  for (const [first, { start, standalone }] of signals.entries()) {
    if (standalone) continue;
    const limit = findFieldEnd(text, start, REACH);
    const near = signals.slice(first, first + MAX_SIGNALS).filter((signal) => signal.start < limit);
    if (!near.some(({ specific }) => specific)) continue;
    const weights = new Map<string, number>();
    let end = start;
    for (const signal of near) {
      if (signal.weight <= (weights.get(signal.key) ?? 0)) continue;
      weights.set(signal.key, signal.weight);
      end = Math.max(end, signal.end);
    }
    const around = text.folded.slice(Math.max(start - CLAUSE / 2, 0), Math.min(end + CLAUSE / 2, limit));
    const request = (weights.has("action") || weights.has("address")) && REQUEST.test(around) ? WEIGHT.request : 0;
    yield { start, end, weight: [...weights.values()].reduce((sum, weight) => sum + weight, request) };
  }
}
