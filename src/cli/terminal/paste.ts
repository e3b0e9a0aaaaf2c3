import { pluralize } from "../../system/visible.js";
import type { TaskMessage } from "../../trace/lines.js";

const START = "\x1b[200~";
const END = "\x1b[201~";

/** Ask a terminal to mark pasted text, and to stop. */
export const PASTE_MARKS = { on: "\x1b[?2004h", off: "\x1b[?2004l" };

/** Tells pasted text from typed. A paste is kept aside, and a short label takes its place in the line. */
export class Pastes {
  readonly #texts = new Map<string, string>();
  #pending = "";
  #pasting = false;

  /** The keys for the line editor. A mark may be split over chunks. */
  filter(chunk: string): string {
    this.#pending += chunk;
    if (this.#pasting) {
      // The last mark, so that pasted text cannot end the paste early and pass its rest for typing.
      const end = this.#pending.lastIndexOf(END);
      if (end < 0) return "";
      const [text, rest] = [this.#pending.slice(0, end), this.#pending.slice(end + END.length)];
      [this.#pending, this.#pasting] = ["", false];
      return this.#keep(text.replaceAll(END, "").replaceAll(START, "")) + this.filter(rest);
    }
    const start = this.#pending.indexOf(START);
    if (start >= 0) {
      const typed = this.#pending.slice(0, start);
      [this.#pending, this.#pasting] = [this.#pending.slice(start + START.length), true];
      return typed + this.filter("");
    }
    const partial = [5, 4, 3, 2].find((length) => this.#pending.endsWith(START.slice(0, length))) ?? 0;
    const keys = this.#pending.slice(0, this.#pending.length - partial);
    this.#pending = this.#pending.slice(keys.length);
    // In a terminal without marks, several lines that come at once were pasted.
    return /[^\r\n][\r\n]+[^\r\n]/.test(keys) ? this.#keep(keys) : keys;
  }

  /** The line as a message: what was typed, and apart from it the pastes whose labels it holds. */
  toMessage(line: string): TaskMessage {
    const pasted = [...this.#texts].filter(([label]) => line.includes(label));
    return { task: line, input: pasted.map(([label, text]) => `${label}\n${text}`).join("\n\n") || undefined };
  }

  #keep(pasted: string): string {
    const text = pasted.replace(/\r\n?/g, "\n");
    const lines = text.trimEnd().split("\n").length;
    const label = `[paste ${this.#texts.size + 1}: ${lines > 1 ? pluralize(lines, "line") : pluralize(text.length, "character")}]`;
    this.#texts.set(label, text);
    return label;
  }
}
