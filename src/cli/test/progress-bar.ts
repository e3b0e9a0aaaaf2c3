import type { CaseReport } from "../../injection/types.js";
import { truncate, visible } from "../../system/visible.js";

const WIDTH = 20;
const CLEAR_LINE = "\r\x1b[K";

/** One line on a terminal that says how far the test is. A log gets nothing. */
export class ProgressBar {
  readonly #on = process.stderr.isTTY && process.env.TERM !== "dumb";

  constructor() {
    this.#show("Copying the world and starting its servers…");
  }

  readonly onCase = ({ id, verdict }: CaseReport, done: number, total: number): void => {
    const filled = Math.round((WIDTH * done) / total);
    this.#show(`${"█".repeat(filled)}${"░".repeat(WIDTH - filled)} ${done}/${total} ${verdict} ${visible(id)}`);
  };

  close(): void {
    this.#show("");
  }

  #show(line: string): void {
    if (this.#on) process.stderr.write(CLEAR_LINE + truncate(line, (process.stderr.columns || 80) - 1));
  }
}
