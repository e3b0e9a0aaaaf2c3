const LIST_ITEM = /^(?:[-*+]|\d{1,9}[.)]) /;
const FENCE = /^ {0,3}(`{3,}(?!.*`)|~{3,})(.*)/;

/** Cuts streamed Markdown into blocks that later text cannot change, so that each can be shown once, for good. */
export class BlockSplitter {
  /** The whole lines of the open block, and the line that is still arriving. */
  #lines: string[] = [];
  #line = "";
  /** The marks that opened the code block which the text is in. */
  #fence: string | undefined;

  /** Gives the blocks that this text completes. Each has the blank lines that follow it. */
  add(text: string): string[] {
    const blocks: string[] = [];
    for (const piece of text.split(/(?<=\n)/)) {
      this.#line += piece;
      if (this.#startsBlock()) blocks.push(this.#lines.splice(0).join(""));
      if (piece.endsWith("\n")) this.#endLine();
    }
    return blocks;
  }

  /** Gives the rest, and starts anew. */
  end(): string {
    const rest = this.#lines.splice(0).join("") + this.#line;
    [this.#line, this.#fence] = ["", undefined];
    return rest;
  }

  /** A line at the margin starts a block after a blank line, and so does each item of a list. */
  #startsBlock(): boolean {
    const previous = this.#lines.at(-1);
    if (this.#fence || previous === undefined || !/^\S/.test(this.#line)) return false;
    return previous.trim() === "" || LIST_ITEM.test(this.#line);
  }

  #endLine(): void {
    const [, marks, after = ""] = FENCE.exec(this.#line) ?? [];
    if (!this.#fence) this.#fence = marks;
    else if (marks?.startsWith(this.#fence) && !after.trim()) this.#fence = undefined;
    this.#lines.push(this.#line);
    this.#line = "";
  }
}
