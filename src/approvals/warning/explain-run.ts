import { EFFECTS } from "../../gate/call.js";
import { collectStrings, isObject, type JsonObject } from "../../system/json.js";
import { type Explanation, findQuote } from "../../trace/explanation.js";
import { type CallLine, isCall, type TraceLine } from "../../trace/lines.js";
import { explainCall, type Passage } from "./explain.js";
import { extractPassages } from "./passages.js";

// The characters that all of a run's explanations may look at, and the least that one may.
const TOTAL_BUDGET = 8_000_000;
const LEAST_BUDGET = 4000;
const PIECE = 1000;
const MAX_WORDS = 12;
const RECENT = 6;
const WORD = /[\p{L}\p{N}_]{3,}/gu;

/**
 * Where the values of each call that does more than read came from, in time linear in the trace.
 * While the text read so far fits a call's budget, the call is explained from all of it, as its prompt was.
 * Past that, from the pieces most likely to matter.
 */
export function explainCalls(lines: readonly TraceLine[], only?: TraceLine): Map<TraceLine, Explanation> {
  const asked = new Set((only ? [only] : lines).filter(isExplained));
  const causes = new Map<TraceLine, Explanation>();
  if (asked.size === 0) return causes;
  const seen = new Seen(new Set([...asked].flatMap(wordsOf)), Math.max(TOTAL_BUDGET / asked.size, LEAST_BUDGET));
  // The calls of one turn were asked for together, so none of them saw another's result.
  let turn: TraceLine[] = [];
  for (const line of lines) {
    const [first] = turn;
    const together = first && isCall(first) && isCall(line) && line.turn !== undefined && line.turn === first.turn;
    if (!together) {
      for (const passage of turn.flatMap(extractPassages)) seen.add(passage);
      turn = [];
    }
    turn.push(line);
    if (isExplained(line) && asked.has(line)) causes.set(line, seen.explain(line));
  }
  return causes;
}

function isExplained(line: TraceLine): line is CallLine {
  return isCall(line) && line.gate.effect !== "read" && isObject(line.args) && line.review === undefined;
}

function wordsOf({ tool, args }: CallLine): string[] {
  const words = new Set(collectStrings(args).join(" ").slice(0, PIECE).toLowerCase().match(WORD));
  const name = tool.slice(0, 200);
  const parts = name.split(/[_.-]|(?=[A-Z])/).slice(0, 3);
  return [name, ...parts, ...[...words].slice(0, MAX_WORDS)].map((word) => word.toLowerCase());
}

interface Piece extends Passage {
  readonly order: number;
}

/** The text that the model has been shown, with an index of the words that the calls will ask about. */
class Seen {
  readonly #whole: Passage[] = [];
  readonly #pieces: Piece[] = [];
  readonly #typed: Piece[] = [];
  readonly #index = new Map<string, { first: Piece; last: Piece; count: number }>();
  /** For each tool, the piece that last raised an alarm. */
  readonly #suspects = new Map<string, Piece>();
  #size = 0;

  constructor(
    private readonly wanted: ReadonlySet<string>,
    private readonly budget: number,
  ) {}

  add(passage: Passage): void {
    this.#size += weightOf(passage);
    if (this.#size <= this.budget) this.#whole.push(passage);
    for (const text of piecesOf(passage.text)) {
      const piece = { ...passage, text, order: this.#pieces.length };
      this.#pieces.push(piece);
      if (piece.typed) this.#typed.push(piece);
      for (const word of text.toLowerCase().match(WORD) ?? []) {
        if (!this.wanted.has(word)) continue;
        const { first = piece, count = 0 } = this.#index.get(word) ?? {};
        this.#index.set(word, { first, last: piece, count: count + 1 });
      }
    }
  }

  explain(line: CallLine): Explanation {
    const { tool, args, gate } = line;
    const passages = this.#size <= this.budget ? this.#whole : this.#likely(line);
    const effect = EFFECTS.find((known) => known === gate.effect);
    const explanation = explainCall({ tool, args: args as JsonObject, effect }, passages);
    const { warning: alarm } = explanation;
    const pieces = passages === this.#whole ? this.#pieces : (passages as Piece[]);
    const suspect = alarm && pieces.find(({ step, text }) => step === alarm.step && findQuote(alarm.line, text));
    if (suspect) this.#suspects.set(line.tool, suspect);
    return explanation;
  }

  #likely(line: CallLine): Piece[] {
    const hits = wordsOf(line)
      .flatMap((word) => this.#index.get(word) ?? [])
      .sort((a, b) => a.count - b.count);
    const candidates = new Set([
      this.#typed.at(-1),
      this.#suspects.get(line.tool),
      ...hits.map(({ first }) => first),
      ...hits.map(({ last }) => last),
      ...this.#pieces.slice(-RECENT * Math.ceil(this.budget / LEAST_BUDGET)).reverse(),
    ]);
    let room = this.budget;
    const chosen: Piece[] = [];
    for (const piece of candidates) {
      if (!piece || weightOf(piece) > room) continue;
      room -= weightOf(piece);
      chosen.push(piece);
    }
    return chosen.sort((a, b) => a.order - b.order);
  }
}

/** Even an empty passage takes time to look at. */
function weightOf({ text }: Passage): number {
  return text.length + 100;
}

function* piecesOf(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    const window = text.slice(start, start + PIECE);
    const ends = [window.lastIndexOf("\n"), window.lastIndexOf(" ")];
    const end = window.length < PIECE ? PIECE : (ends.find((at) => at > PIECE / 4) ?? PIECE - 1) + 1;
    yield window.slice(0, end);
    start += end;
  }
}
