import { unwrapUntrusted, wrapUntrusted } from "../models/marking.js";
import type { Message, ModelCall } from "../models/model.js";
import type { Json } from "../system/json.js";
import {
  type CallLine,
  describeReview,
  hasFailed,
  isCall,
  resultText,
  type TaskMessage,
  type TraceLine,
  wasStopped,
} from "../trace/lines.js";

const REMOVED = "[This result was removed to make room. Call the tool again if you still need it.]";
const SHORTENED = "\n[The rest of this result was removed to make room. Ask for less at a time.]";
const WORTH_REMOVING = 4 * REMOVED.length;
const MIN_KEPT = 200;

/** A guess that is cautious for English, and about right for JSON and for Chinese. */
export function estimateTokens(text: string): number {
  return Buffer.byteLength(text) / 3;
}

/** The conversation as the model sees it. It is built from trace lines alone, so a resumed run has the same one. */
export class History {
  readonly messages: Message[] = [];
  /** An estimate of the messages' size, without the system prompt and the tools. */
  tokens = 0;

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
    }
    flush();
  }

  addTask({ task, input }: TaskMessage): void {
    this.#push({ role: "user", text: input ? `${task}\n\n${wrapUntrusted(input)}` : task });
  }

  addAnswer(text: string, state: Json | undefined): void {
    this.#push({ role: "assistant", text, calls: [], state });
  }

  addTurn(lines: readonly CallLine[]): void {
    const calls = lines.map(({ id, step, name, tool, args }) => ({
      id: id ?? `step_${step}`,
      name: name ?? tool,
      args,
    }));
    this.#push({ role: "assistant", text: lines[0]?.said ?? "", calls, state: lines[0]?.state });
    for (const [index, line] of lines.entries()) {
      const { id, name } = calls[index] as ModelCall;
      // A refusal comes from the gate or the user, so it is not marked as a tool's data.
      const text = wasStopped(line) ? resultText(line) : wrapUntrusted(resultText(line));
      this.#push({ role: "tool", id, name, text, isError: hasFailed(line) });
    }
  }

  addReviews(lines: readonly CallLine[]): void {
    for (const line of lines) {
      // A refusal or a comment comes from the user, so it is not marked as a tool's data.
      this.#push({ role: "user", text: wasStopped(line) ? describeReview(line) : wrapUntrusted(describeReview(line)) });
    }
  }

  /** Removes results that the model has seen, the oldest first, to get down to a size. Gives their number. */
  removeOldResults(target: number): number {
    let removed = 0;
    for (const [index, { role, text }] of this.messages.slice(0, this.#lastTurn + 1).entries()) {
      if (this.tokens <= target) break;
      if (role !== "tool" || text.length < WORTH_REMOVING) continue;
      this.#replaceText(index, REMOVED);
      removed++;
    }
    return removed;
  }

  /** Cuts the results that the model has yet to see, the longest first, to get down to a size. Gives their number. */
  shortenNewResults(target: number): number {
    const first = this.#lastTurn + 1;
    const results = this.messages
      .slice(first)
      .flatMap(({ role, text }, offset) =>
        role === "tool" ? { index: first + offset, text, size: estimateTokens(text) } : [],
      )
      .sort((a, b) => a.size - b.size);
    // Each gets an equal share of the room, and what a short one leaves goes to the longer ones.
    let room = results.reduce((sum, { size }) => sum + size, target - this.tokens);
    let shortened = 0;
    for (const [position, { index, text, size }] of results.entries()) {
      const share = Math.min(size, room / (results.length - position));
      room -= share;
      if (share === size) continue;
      const content = unwrapUntrusted(text.endsWith(SHORTENED) ? text.slice(0, -SHORTENED.length) : text);
      const length = Math.max((text.length * share) / size - wrapUntrusted(SHORTENED).length, MIN_KEPT);
      const cut = wrapUntrusted(content.slice(0, length).replace(/[\ud800-\udbff]$/, "")) + SHORTENED;
      if (cut.length >= text.length) continue;
      this.#replaceText(index, cut);
      shortened++;
    }
    return shortened;
  }

  get #lastTurn(): number {
    return this.messages.findLastIndex(({ role }) => role === "assistant");
  }

  #replaceText(index: number, text: string): void {
    const message = this.messages[index] as Message;
    this.messages[index] = { ...message, text };
    this.tokens += estimateTokens(text) - estimateTokens(message.text);
  }

  #push(message: Message): void {
    this.messages.push(message);
    const calls = message.role === "assistant" ? JSON.stringify(message.calls) : "";
    this.tokens += estimateTokens(message.text) + estimateTokens(calls);
  }
}
