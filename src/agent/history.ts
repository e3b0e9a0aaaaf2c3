import { wrapUntrusted } from "../models/marking.js";
import type { Message, ModelCall } from "../models/model.js";
import type { Json } from "../system/json.js";
import { type CallLine, hasFailed, isCall, resultText, type Said, type TraceLine, wasStopped } from "../trace/lines.js";

const MADE_WAY = "[This result was removed to make room. Call the tool again if you still need it.]";
const SHORTENED = "\n[The rest of this result was removed to make room. Ask for less at a time.]";
const WORTH_REMOVING = 4 * MADE_WAY.length;
// Cautious for English, about right for JSON. Reported usage replaces the guess turn by turn.
const CHARACTERS_A_TOKEN = 3;

/** The conversation as the model sees it. It is built from trace lines alone, so a resumed run has the same one. */
export class History {
  readonly messages: Message[] = [];
  /** An estimate of the next request's size. */
  tokens = 0;

  /** Takes the lines of an earlier run. */
  restore(lines: readonly TraceLine[]): void {
    let turn: CallLine[] = [];
    const reviews: CallLine[] = [];
    const flush = (): void => {
      if (turn.length > 0) this.addTurn(turn);
      for (const line of reviews.splice(0)) this.#addReview(line);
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

  addTask({ task, input }: Said): void {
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
      // The gate's words, and the user's word in a refusal, are not data from a tool.
      const text = wasStopped(line) ? resultText(line) : wrapUntrusted(resultText(line));
      this.#push({ role: "tool", id, name, text, isError: hasFailed(line) });
    }
  }

  /** Removes results, the oldest first, to get down to a size. Gives the number that it removed or shortened. */
  makeRoom(target: number): number {
    const latest = this.messages.findLastIndex(({ role }) => role === "assistant");
    let changed = 0;
    for (const [index, message] of this.messages.entries()) {
      if (this.tokens <= target) break;
      if (message.role !== "tool" || message.text.length < WORTH_REMOVING) continue;
      // The model has not yet seen the latest results, so they keep what fits.
      const fits = message.text.length - (this.tokens - target) * CHARACTERS_A_TOKEN;
      const kept = message.text
        .slice(0, Math.max(fits, message.text.length / 4) - SHORTENED.length)
        .replace(/[\ud800-\udbff]$/, "");
      const text = index < latest ? MADE_WAY : wrapUntrusted(kept.replace(/^<untrusted_data>\n/, "")) + SHORTENED;
      this.messages[index] = { ...message, text };
      this.tokens -= (message.text.length - text.length) / CHARACTERS_A_TOKEN;
      changed++;
    }
    return changed;
  }

  #addReview(line: CallLine): void {
    const news = `The held call ${line.review} (${line.tool}) has since been reviewed, and was ${line.gate.verdict}.`;
    this.#push({ role: "user", text: wrapUntrusted(`${news}\n${resultText(line)}`) });
  }

  #push(message: Message): void {
    this.messages.push(message);
    const calls = message.role === "assistant" ? JSON.stringify(message.calls).length : 0;
    this.tokens += (message.text.length + calls) / CHARACTERS_A_TOKEN;
  }
}
