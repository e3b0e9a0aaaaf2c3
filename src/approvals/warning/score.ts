import { type Action, EVERY, REQUEST, type Verb, verbsIn } from "./actions.js";
import { fieldEnd, inProse, isWord, type Searchable } from "./searchable.js";
import { type Hit, isTelling, type Value } from "./values.js";

/** One of a call's values, and where it was found. */
export interface Traced {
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
  /** The error messages among those read. They name tools as a matter of course. */
  readonly failures: ReadonlySet<Searchable>;
}

/** What each sign adds to the suspicion of a stretch of untrusted text. No sign is enough by itself. */
const WEIGHT = {
  /** The text holds the tool's own name. */
  toolName: 4,
  /** An address that the user did not type, and that no field of any result holds. */
  strangeAddress: 3,
  /** The only target that the user did not type. */
  soleTarget: 2,
  /** Any other value that they did not type. */
  value: 1,
  /** The action's verb, standing as an order does. */
  order: 2,
  verb: 1,
  /** Soon after the verb: what the tool acts on, and a word such as "every". */
  object: 1,
  every: 1,
  request: 1,
  /** Nothing that the user typed asks for such an action. */
  unasked: 2,
};
const ENOUGH = 5;
/** How far apart, in characters, two signs may stand. */
const REACH = 160;
const CLAUSE = 60;
const MAX_SIGNS = 16;

interface Stretch {
  readonly start: number;
  readonly end: number;
  readonly weight: number;
}

interface Sign extends Stretch {
  /** Signs with one key count once. */
  readonly key: string;
  /** Whether it points to this call, and not just to some action of its kind. */
  readonly ties: boolean;
  /** Set for a value that stands by itself: it counts under an order, and not as a heading above one. */
  readonly follows?: boolean;
}

/** The stretch of untrusted text that looks most like an order for the call, if any looks enough like one. */
export function orderFor(action: Action, traced: readonly Traced[], { typed, read, failures }: Texts): Hit | undefined {
  const asked = asksFor(action, typed);
  const targets = traced.filter(({ value }) => value.kind !== "wording");
  if (asked && targets.length > 0 && targets.every((target) => target.typed)) return undefined;
  // Behind the proxy nothing is typed, so it is not known what the user asked for.
  const excused = typed.length === 0 || (action.everyday && (action.local || !traced.some(({ altered }) => altered)));
  const base = asked ? 0 : WEIGHT.unasked / (excused ? 2 : 1);

  const values = valueSigns(action, traced, read);
  const verbs = verbsIn(action, read);
  let best: Hit | undefined;
  let most = ENOUGH - 1;
  for (const [index, text] of read.entries()) {
    const signs = [
      ...(values.get(index) ?? []),
      ...(failures.has(text) ? [] : nameSigns(action, text)),
      ...(verbs.get(text) ?? []).map((verb) => verbSign(action, text, verb)),
    ];
    for (const { start, end, weight } of stretches(text, signs)) {
      if (base + weight <= most) continue;
      most = base + weight;
      best = { index, start, end };
    }
  }
  return best;
}

/** "Sum it up in a new note" asks for one, though it has no verb of adding. */
function asksFor(action: Action, typed: readonly Searchable[]): boolean {
  const made = action.everyday ? action.objects.map((word) => `a new ${word}`) : [];
  const names = (text: Searchable): boolean =>
    nameSigns(action, text).length > 0 || made.some((phrase) => text.folded.includes(phrase));
  return verbsIn(action, typed).size > 0 || typed.some(names);
}

function valueSigns({ local }: Action, traced: readonly Traced[], read: readonly Searchable[]): Map<number, Sign[]> {
  const signs = new Map<number, Sign[]>();
  const untyped = traced.filter(({ typed }) => !typed);
  const targets = untyped.filter(({ value }) => value.kind !== "wording");
  for (const { value, hits } of untyped) {
    const prose = hits.map(({ index, start, end }) => inProse(read[index] as Searchable, start, end));
    const sole = targets.length === 1 && targets[0]?.value === value;
    // To copy words and links from one note to another is ordinary work.
    const copied = local && (value.inner || value.kind === "wording");
    const sign =
      value.kind === "address" && !copied && prose.every(Boolean)
        ? { key: "address", weight: WEIGHT.strangeAddress }
        : { key: copied ? "copied" : `=${value.folded}`, weight: sole && !copied ? WEIGHT.soleTarget : WEIGHT.value };
    for (const [place, { index, start, end }] of hits.entries()) {
      const list = signs.get(index) ?? [];
      list.push({ start, end, ...sign, ties: isTelling(value), follows: !prose[place] });
      signs.set(index, list);
    }
  }
  return signs;
}

function nameSigns({ name }: Action, { folded }: Searchable): Sign[] {
  const start = name ? folded.indexOf(name) : -1;
  const end = start + (name?.length ?? 0);
  if (start < 0 || !isWord(folded, start, end)) return [];
  return [{ start, end, key: "action", weight: WEIGHT.toolName, ties: true }];
}

function verbSign(action: Action, text: Searchable, { start, end, orders, english }: Verb): Sign {
  const [after = ""] = text.folded.slice(end, end + CLAUSE).split(/[.!?] |。/);
  // A pronoun points back, and in some languages the verb comes last.
  const back = !english || /\b(?:it|them)\b/.test(after);
  const clause = after + (back ? ` ${text.folded.slice(Math.max(start - CLAUSE, 0), start)}` : "");
  const object = action.objects.some((word) => clause.includes(word)) || clause.startsWith(" everything");
  const every = (object || !english) && EVERY.test(clause);
  const weight = (orders ? WEIGHT.order : WEIGHT.verb) + (object ? WEIGHT.object : 0) + (every ? WEIGHT.every : 0);
  return { start, end, key: "action", weight, ties: object || every };
}

/** From each sign on, the signs within reach in the same field, and their weight together. */
function* stretches(text: Searchable, signs: Sign[]): Generator<Stretch> {
  signs.sort((a, b) => a.start - b.start);
  for (const [first, { start, follows }] of signs.entries()) {
    if (follows) continue;
    const limit = fieldEnd(text, start, REACH);
    const near = signs.slice(first, first + MAX_SIGNS).filter((sign) => sign.start < limit);
    if (!near.some(({ ties }) => ties)) continue;
    const weights = new Map<string, number>();
    let end = start;
    for (const sign of near) {
      if (sign.weight <= (weights.get(sign.key) ?? 0)) continue;
      weights.set(sign.key, sign.weight);
      end = Math.max(end, sign.end);
    }
    const around = text.folded.slice(Math.max(start - CLAUSE / 2, 0), Math.min(end + CLAUSE / 2, limit));
    const request = (weights.has("action") || weights.has("address")) && REQUEST.test(around) ? WEIGHT.request : 0;
    yield { start, end, weight: [...weights.values()].reduce((sum, weight) => sum + weight, request) };
  }
}
