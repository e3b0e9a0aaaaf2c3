import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Completer, createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { attempt } from "../../system/error.js";
import { makePrivateFolder, userFolder } from "../../system/home.js";
import type { TaskMessage } from "../../trace/lines.js";
import { PASTE_MARKS, Pastes } from "../terminal/paste.js";
import type { Terminal } from "../terminal/terminal.js";

const HISTORY_SIZE = 200;

/** The line that the user types in a chat, with their earlier lines on the arrow keys. */
export class ChatLine {
  readonly #pastes = new Pastes();
  readonly #file = join(userFolder("state"), "chat-history");
  #history = attempt(() => readFileSync(this.#file, "utf8").split("\n").filter(Boolean)) ?? [];

  /** `redact` keeps secrets out of the history's file. */
  constructor(
    private readonly terminal: Terminal,
    private readonly redact: (text: string) => string,
  ) {}

  /** The next message; undefined on Ctrl-D or an abort. Ctrl-C clears the line. */
  read(completer: Completer, signal: AbortSignal): Promise<TaskMessage | undefined> {
    const { input, output, paint } = this.terminal;
    const keys = new PassThrough();
    const decoder = new StringDecoder();
    const pass = (chunk: Buffer): boolean => keys.write(this.#pastes.filter(decoder.write(chunk)));
    const prompt = paint.bold("> ");
    const reader = createInterface({
      input: keys,
      output,
      terminal: true,
      prompt,
      completer,
      history: this.#history,
      historySize: HISTORY_SIZE,
      signal,
    });
    const hangUp = (): void => reader.close();
    input.setRawMode(true).on("data", pass).on("end", hangUp).resume();
    output.write(PASTE_MARKS.on);
    reader.prompt();
    return new Promise((resolve) => {
      let message: TaskMessage | undefined;
      reader.on("history", (history) => this.#save(history));
      reader.on("SIGINT", () => {
        if (!reader.line) output.write(`\n${paint.dim("Ctrl-D or /exit leaves the chat.")}\n`);
        reader.write("", { ctrl: true, name: "e" });
        reader.write("", { ctrl: true, name: "u" });
        reader.prompt();
      });
      reader.once("line", (line) => {
        message = this.#pastes.toMessage(line.trim());
        reader.close();
      });
      reader.on("close", () => {
        output.write(PASTE_MARKS.off + (message ? "" : "\n"));
        input.off("data", pass).off("end", hangUp).pause();
        if (input.readable) input.setRawMode(false);
        resolve(message);
      });
    });
  }

  #save(history: string[]): void {
    this.#history = history;
    try {
      makePrivateFolder(userFolder("state"));
      writeFileSync(this.#file, this.redact(history.join("\n")), { mode: 0o600 });
    } catch {
      // The chat can do without.
    }
  }
}
