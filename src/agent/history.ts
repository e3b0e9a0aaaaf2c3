import { unwrapUntrusted, wrapUntrusted } from "../models/marking.js";
import type { Message, ModelCall } from "../models/model.js";
import { appendInTurn } from "../models/turn-order.js";
import { groupBy } from "../system/data.js";
import { type Image, MAX_IMAGES } from "../system/images.js";
import type { Json } from "../system/json.js";
import { pluralize, takeStart } from "../system/visible.js";
import {
  type CallLine,
  describeReview,
  hasFailed,
  isCall,
  resultText,
  type TaskLine,
  type TraceLine,
  type TurnMetadata,
  wasStopped,
} from "../trace/lines.js";
import { describeDate } from "./prompt.js";

const REMOVED = "[This result was removed to make room. Call the tool again if you still need it.]";
const SHORTENED = "\n[The rest of this result was removed to make room. Ask for less at a time.]";
const TURNS_REMOVED =
  "[From Holdfast: earlier calls and their results were removed here to make room. Those calls were made, so look at " +
  "how things stand before you repeat one.]";
const WORTH_REMOVING = 4 * REMOVED.length;
const MIN_KEPT = 200;
/** About what providers charge for a large picture. */
const IMAGE_TOKENS = 1600;
/** In base64. Gemini takes requests of up to 20 MB. */
const MAX_IMAGE_DATA = 16_000_000;

/** A guess that is cautious for English, and about right for JSON and for Chinese. */
export const BYTES_PER_TOKEN = 3;

export function estimateTokens(text: string): number {
  return Buffer.byteLength(text) / BYTES_PER_TOKEN;
}

/** One thing that happened. Words are never removed; a `result` or `calls` may have to make room. */
interface Entry {
  readonly kind: "words" | "calls" | "result";
  message: Message;
}

/** The conversation as the model sees it. It is built from trace lines alone, so a resumed run has the same one. */
export class History {
  /** The entries as turns that every provider takes. */
  readonly messages: Message[] = [];
  /** An estimate of the messages' size, without the system prompt and the tools. */
  tokens = 0;
  #entries: Entry[] = [];
  /** The ids of the calls whose results the model had while they were in a draft. */
  readonly #drafted = new Set<string | undefined>();
  /** What the model said at a limit. A run that just goes on does without it. */
  #lastWords: TurnMetadata | undefined;

  constructor(private readonly loadImages: (hashes: readonly string[]) => Image[]) {}

  /** Takes the lines of an earlier run. */
  restore(lines: readonly TraceLine[]): void {
    let turn: CallLine[] = [];
    const reviews: CallLine[] = [];
    const flush = (): void => {
      if (turn.length > 0) this.addTurn(turn);
      this.addReviews(reviews.splice(0));
      turn = [];
    };
    for (const line of lines) {
      if (isCall(line) && line.review !== undefined) {
        reviews.push(line);
        continue;
      }
      if (!isCall(line) || line.turn === undefined || line.turn !== turn[0]?.turn) flush();
      if (isCall(line)) turn.push(line);
      else if ("task" in line) this.addTask(line);
      else if ("answer" in line) this.addAnswer(line.answer, line.state);
      else this.addStop(line);
    }
    flush();
  }

  addTask({ task, input, date }: Pick<TaskLine, "task" | "input" | "date">): void {
    // The system prompt has the first day, and must stay as it is.
    const newDay = date && this.#entries.length > 0 && `[From Holdfast: ${describeDate(date)}]`;
    const text = [newDay, task, input && wrapUntrusted(input)].filter(Boolean).join("\n\n");
    this.#add("words", { role: "user", text });
  }

  addAnswer(text: string, state: Json | undefined): void {
    this.#add("words", { role: "assistant", text, calls: [], state });
  }

  addStop(turn: TurnMetadata): void {
    if (turn.said) this.#lastWords = turn;
  }

  addTurn(lines: readonly CallLine[]): void {
    if (lines[0]?.mention) {
      // The model did not make these calls, and some providers refuse a call that comes without its reasoning.
      for (const line of lines) this.#addToUser(mark(line, `The user mentioned this note:\n${resultText(line)}`), line);
      return;
    }
    const calls = lines.map(({ id, step, name, tool, args }) => ({
      id: id ?? `step_${step}`,
      name: name ?? tool,
      args,
    }));
    this.#add("calls", { role: "assistant", text: lines[0]?.said ?? "", calls, state: lines[0]?.state });
    for (const [index, line] of lines.entries()) {
      const { id, name } = calls[index] as ModelCall;
      if (line.draft) this.#drafted.add(line.id);
      const text = mark(line, resultText(line));
      this.#add("result", { role: "tool", id, name, text, isError: hasFailed(line) }, line);
    }
  }

  /** The calls that came to the same end are told together, since a draft may hold thousands. */
  addReviews(lines: readonly CallLine[]): void {
    if (lines.length === 0) return;
    const isAsDrafted = (line: CallLine): boolean =>
      this.#drafted.has(line.review) && !hasFailed(line) && !line.corrected;
    const asDrafted = lines.filter(isAsDrafted).length;
    if (asDrafted > 0)
      this.#addToUser(`The draft has since been reviewed, and ${pluralize(asDrafted, "call")} of it took effect.`);
    const others = lines.filter((line) => !isAsDrafted(line));
    for (const same of groupBy(others, (line) =>
      line.images ? line : describeReview([{ ...line, review: "" }]),
    ).values())
      this.#addToUser(mark(same[0] as CallLine, describeReview(same)), same[0]);
  }

  /** The messages for one request that also carries a notice. */
  withNotice(text: string): Message[] {
    const messages = [...this.messages];
    appendInTurn(messages, { role: "user", text });
    return messages;
  }

  /** Removes results that the model has seen, the oldest first, to get down to a size. Gives their number. */
  removeOldResults(target: number): number {
    let removed = 0;
    for (const entry of this.#entries.slice(0, this.#lastTurn + 1)) {
      if (this.tokens <= target) break;
      if (entry.kind !== "result" || (entry.message.text.length < WORTH_REMOVING && !hasImages(entry))) continue;
      this.#replace(entry, { text: REMOVED, images: undefined });
      removed++;
    }
    return this.#rebuildIf(removed);
  }

  /** Removes whole turns of calls, the oldest first, until all before the latest is down to a size. Gives the calls' number. */
  removeOldTurns(target: number): number {
    const old = this.#entries.slice(0, Math.max(this.#lastTurn, 0));
    let excess = old.reduce((sum, { message }) => sum + measure(message), -target);
    let removed = 0;
    let isRemoving = false;
    const kept: Entry[] = [];
    for (const entry of old) {
      const { kind, message } = entry;
      // A result goes with the calls before it.
      if (kind !== "result") isRemoving = kind === "calls" && excess > 0;
      if (!isRemoving) kept.push(entry);
      else {
        excess -= measure(message);
        if (message.role === "tool") removed++;
        if (kept.at(-1) !== GAP) kept.push(GAP);
      }
    }
    this.#entries = [...kept, ...this.#entries.slice(old.length)];
    return this.#rebuildIf(removed);
  }

  /** Cuts the results that the model has yet to see, the longest first, to get down to a size. Gives their number. */
  shortenNewResults(target: number): number {
    const results = this.#entries
      .slice(this.#lastTurn + 1)
      .flatMap((entry) => (entry.kind === "result" ? { entry, size: measure(entry.message) } : []))
      .sort((a, b) => a.size - b.size);
    // Each gets an equal share of the room, and what a short one leaves goes to the longer ones.
    let room = results.reduce((sum, { size }) => sum + size, target - this.tokens);
    let shortened = 0;
    for (const [position, { entry, size }] of results.entries()) {
      const share = Math.min(size, room / (results.length - position));
      room -= share;
      if (share === size) continue;
      const text = shorten(entry.message.text, share);
      if (text === entry.message.text && !hasImages(entry)) continue;
      this.#replace(entry, { text, images: undefined });
      shortened++;
    }
    return this.#rebuildIf(shortened);
  }

  get #lastTurn(): number {
    return this.#entries.findLastIndex(({ message }) => message.role === "assistant");
  }

  #addToUser(text: string, line?: CallLine): void {
    this.#add("result", { role: "user", text }, line);
  }

  #add(kind: Entry["kind"], plain: Message, line?: CallLine): void {
    const { said, state } = this.#lastWords ?? {};
    this.#lastWords = undefined;
    if (said && plain.role === "user") this.addAnswer(said, state);
    const images = line?.images && this.loadImages(line.images);
    const message = images?.length ? { ...plain, images } : plain;
    this.#entries.push({ kind, message });
    this.tokens += measure(message);
    appendInTurn(this.messages, message);
    if (images) this.#limitImages();
  }

  /** Keeps the newest images that one request can carry. The text of an older result says that its image is left out. */
  #limitImages(): void {
    let [count, size, removed] = [0, 0, 0];
    for (const entry of this.#entries.filter(hasImages).reverse()) {
      const all = listImages(entry.message);
      const images = all.filter(({ data }) => {
        size += data.length;
        return ++count <= MAX_IMAGES && size <= MAX_IMAGE_DATA;
      });
      removed += all.length - images.length;
      if (images.length < all.length) this.#replace(entry, { images: images.length > 0 ? images : undefined });
    }
    this.#rebuildIf(removed);
  }

  #replace(entry: Entry, parts: { text?: string; images: Image[] | undefined }): void {
    const message = { ...entry.message, ...parts };
    this.tokens += measure(message) - measure(entry.message);
    entry.message = message;
  }

  /** Makes the messages anew if any entries have changed. Gives their number back. */
  #rebuildIf(changed: number): number {
    if (changed === 0) return 0;
    this.messages.length = this.tokens = 0;
    for (const { message } of this.#entries) {
      appendInTurn(this.messages, message);
      this.tokens += measure(message);
    }
    return changed;
  }
}

const GAP: Entry = { kind: "words", message: { role: "user", text: TURNS_REMOVED } };

/** A refusal or a comment comes from the gate or the user, so only any other text is marked as a tool's data. */
function mark(line: CallLine, text: string): string {
  return wasStopped(line) ? text : wrapUntrusted(text);
}

function listImages(message: Message): readonly Image[] {
  return (message.role !== "assistant" && message.images) || [];
}

function hasImages({ message }: Entry): boolean {
  return listImages(message).length > 0;
}

function measure(message: Message): number {
  const calls = message.role === "assistant" ? estimateTokens(JSON.stringify(message.calls)) : 0;
  return estimateTokens(message.text) + calls + listImages(message).length * IMAGE_TOKENS;
}

/** The start of a result, still marked, in about so many tokens. The text itself if that is no longer. */
function shorten(text: string, tokens: number): string {
  const content = unwrapUntrusted(text.endsWith(SHORTENED) ? text.slice(0, -SHORTENED.length) : text);
  const length = Math.max((text.length * tokens) / estimateTokens(text) - wrapUntrusted(SHORTENED).length, MIN_KEPT);
  const cut = wrapUntrusted(takeStart(content, length)) + SHORTENED;
  return cut.length < text.length ? cut : text;
}
