import { EFFECTS } from "../../gate/call.js";
import { collectStrings, isObject, type JsonObject } from "../../system/json.js";
import { type CallLine, isCall, type TraceLine } from "../../trace/lines.js";
import { type Explanation, explainCall, findQuote, type Passage } from "./explain.js";
import { extractPassages } from "./passages.js";

// The characters that all of a run's explanations may look at, and the least that one may.
const TOTAL_BUDGET = 8_000_000;
const MIN_BUDGET = 4000;
const CHUNK_LENGTH = 1000;
const MAX_WORDS = 12;
const RECENT = 6;
const WORD = /[\p{L}\p{N}_]{3,}/gu;

/**
 * Where the values of each call that does more than read came from, in time linear in the trace.
 * While the text read so far fits a call's budget, the call is explained from all of it, as its prompt was.
 * Past that, from the chunks most likely to matter.
 */
export function explainCalls(lines: readonly TraceLine[], only?: TraceLine): Map<TraceLine, Explanation> {
  const asked = new Set((only ? [only] : lines).filter(isExplained));
  const explanations = new Map<TraceLine, Explanation>();
  if (asked.size === 0) return explanations;
  const seen = new PassageIndex(
    new Set([...asked].flatMap(listKeywords)),
    Math.max(TOTAL_BUDGET / asked.size, MIN_BUDGET),
  );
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
    if (isExplained(line) && asked.has(line)) explanations.set(line, seen.explain(line));
  }
  return explanations;
}

function isExplained(line: TraceLine): line is CallLine {
  return isCall(line) && line.gate.effect !== "read" && isObject(line.args) && line.review === undefined;
}

function listKeywords({ tool, args }: CallLine): string[] {
  const words = new Set(collectStrings(args).join(" ").slice(0, CHUNK_LENGTH).toLowerCase().match(WORD));
  const name = tool.slice(0, 200);
  const parts = name.split(/[_.-]|(?=[A-Z])/).slice(0, 3);
  return [name, ...parts, ...[...words].slice(0, MAX_WORDS)].map((word) => word.toLowerCase());
}

interface Chunk extends Passage {
  readonly order: number;
}

/** The text that the model has been shown, with an index of the words that the calls will ask about. */
class PassageIndex {
  readonly #whole: Passage[] = [];
  readonly #chunks: Chunk[] = [];
  readonly #typed: Chunk[] = [];
  readonly #index = new Map<string, { first: Chunk; last: Chunk; count: number }>();
  /** For each tool, the chunk that last raised a warning. */
  readonly #suspects = new Map<string, Chunk>();
  #size = 0;

  constructor(
    private readonly wanted: ReadonlySet<string>,
    private readonly budget: number,
  ) {}

  add(passage: Passage): void {
    this.#size += estimateCost(passage);
    if (this.#size <= this.budget) this.#whole.push(passage);
    for (const text of splitIntoChunks(passage.text)) {
      const chunk = { ...passage, text, order: this.#chunks.length };
      this.#chunks.push(chunk);
      if (chunk.typed) this.#typed.push(chunk);
      for (const word of text.toLowerCase().match(WORD) ?? []) {
        if (!this.wanted.has(word)) continue;
        const { first = chunk, count = 0 } = this.#index.get(word) ?? {};
        this.#index.set(word, { first, last: chunk, count: count + 1 });
      }
    }
  }

  explain(line: CallLine): Explanation {
    const { tool, args, gate } = line;
    const passages = this.#size <= this.budget ? this.#whole : this.#selectChunks(line);
    const effect = EFFECTS.find((known) => known === gate.effect);
    const explanation = explainCall({ tool, args: args as JsonObject, effect }, passages);
    const { warning } = explanation;
    const chunks = passages === this.#whole ? this.#chunks : (passages as Chunk[]);
    const suspect = warning && chunks.find(({ step, text }) => step === warning.step && findQuote(warning.line, text));
    if (suspect) this.#suspects.set(line.tool, suspect);
    return explanation;
  }

  #selectChunks(line: CallLine): Chunk[] {
    const hits = listKeywords(line)
      .flatMap((word) => this.#index.get(word) ?? [])
      .sort((a, b) => a.count - b.count);
    const candidates = new Set([
      this.#typed.at(-1),
      this.#suspects.get(line.tool),
      ...hits.map(({ first }) => first),
      ...hits.map(({ last }) => last),
      ...this.#chunks.slice(-RECENT * Math.ceil(this.budget / MIN_BUDGET)).reverse(),
    ]);
    let room = this.budget;
    const chosen: Chunk[] = [];
    for (const chunk of candidates) {
      if (!chunk || estimateCost(chunk) > room) continue;
      room -= estimateCost(chunk);
      chosen.push(chunk);
    }
    return chosen.sort((a, b) => a.order - b.order);
  }
}

/** Even an empty passage takes time to look at. */
function estimateCost({ text }: Passage): number {
  return text.length + 100;
}

function* splitIntoChunks(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    const window = text.slice(start, start + CHUNK_LENGTH);
    const ends = [window.lastIndexOf("\n"), window.lastIndexOf(" ")];
    const end =
      window.length < CHUNK_LENGTH ? CHUNK_LENGTH : (ends.find((at) => at > CHUNK_LENGTH / 4) ?? CHUNK_LENGTH - 1) + 1;
    yield window.slice(0, end);
    start += end;
  }
}
