import { openSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import { ReadStream, WriteStream } from "node:tty";
import { createPaint, type Paint } from "./style.js";
import { wrap } from "./text.js";

const QUIET_MS = 60;

/** The user's own terminal, also where stdin is a pipe. Piped text can never answer a question. */
export class Terminal {
  readonly paint: Paint;

  private constructor(
    readonly input: ReadStream,
    readonly output: WriteStream,
  ) {
    this.paint = createPaint(output);
  }

  /** Undefined if there is none. With stderr redirected, it looks for one only if `insist` is set. */
  static open(insist = false): Terminal | undefined {
    const windows = process.platform === "win32";
    if (!process.stderr.isTTY && !insist) return undefined;
    try {
      return new Terminal(
        process.stdin.isTTY ? process.stdin : new ReadStream(openSync(windows ? "\\\\.\\CONIN$" : "/dev/tty", "r+")),
        process.stderr.isTTY
          ? process.stderr
          : new WriteStream(openSync(windows ? "\\\\.\\CONOUT$" : "/dev/tty", "r+")),
      );
    } catch {
      return undefined;
    }
  }

  get columns(): number {
    return Math.min(Math.max(this.output.columns || 80, 30), 120);
  }

  /** Writes lines that are already visible. */
  show(lines: readonly string[]): void {
    this.output.write(lines.map((line) => `${line}\n`).join(""));
  }

  /** Writes a visible sentence, broken to the terminal's width. */
  say(sentence: string): void {
    this.show(wrap(sentence, this.columns - 1));
  }

  /**
   * Shows the lines and reads one in reply; undefined on Ctrl-C, Ctrl-D or an abort.
   * Whatever was typed before the lines appeared is thrown away.
   */
  async ask(lines: readonly string[], prompt: string, signal?: AbortSignal): Promise<string | undefined> {
    if (!(await this.#discardTypeAhead(signal))) return undefined;
    this.show(lines);
    const reader = createInterface({ input: this.input, output: this.output, terminal: true, historySize: 0, signal });
    return new Promise((resolve) => {
      let reply: string | undefined;
      reader.on("SIGINT", () => {
        process.emit("SIGINT");
        reader.close();
      });
      reader.on("close", () => {
        if (reply === undefined) this.show([""]);
        resolve(reply);
      });
      reader.question(prompt, (line) => {
        reply = line.trim();
        reader.close();
      });
    });
  }

  /** A question that only an explicit yes answers with true. */
  async confirm(lines: readonly string[], question: string, signal?: AbortSignal): Promise<boolean> {
    return /^y(?:es)?$/i.test((await this.ask(lines, `${question} [y/N] `, signal)) ?? "");
  }

  close(): void {
    if (this.input !== process.stdin) this.input.destroy();
  }

  /** Reads until the keyboard is quiet. False if the user interrupted meanwhile. */
  async #discardTypeAhead(signal: AbortSignal | undefined): Promise<boolean> {
    let busy = true;
    let interrupted = false;
    const discard = (keys: Buffer | string): void => {
      busy = true;
      interrupted ||= keys.includes("\x03");
    };
    // Raw mode also releases a line that has no Enter yet.
    this.input.setRawMode(true).on("data", discard).resume();
    while (busy && !interrupted && !signal?.aborted) {
      busy = false;
      await pause(QUIET_MS);
      // After a stall the timer can fire before the waiting keys are read.
      await new Promise(setImmediate);
    }
    this.input.off("data", discard);
    if (!interrupted && !signal?.aborted) return true;
    this.input.setRawMode(false).pause();
    if (interrupted) process.emit("SIGINT");
    return false;
  }
}
