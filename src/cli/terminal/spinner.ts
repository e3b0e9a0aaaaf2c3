import type { WriteStream } from "node:tty";
import stringWidth from "string-width";
import { visible } from "../../system/visible.js";
import { createPaint } from "./style.js";
import { clip } from "./text.js";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;
const ERASE_LINE = "\r\x1b[K";

/** One line that shows that work goes on, and for how long. It is redrawn in place, and leaves nothing behind. */
export class Spinner {
  #timer: NodeJS.Timeout | undefined;
  #isDrawn = false;

  /** `describe` gives a verb, and any text whose end is to be shown beside it. */
  constructor(
    private readonly output: WriteStream,
    private readonly describe: () => { verb: string; detail: string },
  ) {}

  start(): void {
    this.stop();
    const start = performance.now();
    this.#timer = setInterval(() => this.#draw(performance.now() - start), FRAME_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.erase();
  }

  /** Makes way for other output. If the spinner is running, it comes back below that. */
  erase(): void {
    if (this.#isDrawn) this.output.write(ERASE_LINE);
    this.#isDrawn = false;
  }

  #draw(elapsed: number): void {
    const { verb, detail } = this.describe();
    const width = (this.output.columns || 80) - 1;
    const head = `${FRAMES[Math.floor(elapsed / FRAME_MS) % FRAMES.length]} ${verb} ${Math.floor(elapsed / 1000)} s`;
    const tail = keepEnd(visible(detail.replace(/\s+/g, " ").trim()), width - head.length - 3);
    // A line that wraps could not be erased.
    this.output.write(ERASE_LINE + createPaint(this.output).dim(clip(tail ? `${head} · ${tail}` : head, width)));
    this.#isDrawn = true;
  }
}

function keepEnd(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  const characters = [...text].slice(-Math.max(width, 1));
  while (characters.length > 0 && stringWidth(characters.join("")) >= width) characters.shift();
  return `…${characters.join("")}`;
}
