import type { Layout } from "../style.js";
import { BlockSplitter } from "./blocks.js";
import { renderMarkdown } from "./render.js";

/** Renders Markdown while it arrives. The rows are the same however the text is cut up. */
export class MarkdownStream {
  readonly #blocks = new BlockSplitter();
  #hasBegun = false;
  #isAfterBlankLine = false;

  /** `redact` gets whole blocks, so a secret that came in pieces is still found. */
  constructor(
    private readonly getLayout: () => Layout,
    private readonly redact: (text: string) => string,
  ) {}

  /** Gives the rows that this text completes. */
  add(text: string): string[] {
    return this.#blocks.add(text).flatMap((block) => this.#render(block));
  }

  /** Gives the remaining rows, and starts anew. */
  end(): string[] {
    const rows = this.#render(this.#blocks.end());
    this.#hasBegun = false;
    return rows;
  }

  #render(block: string): string[] {
    if (!block.trim()) return [];
    const gap = this.#hasBegun && this.#isAfterBlankLine ? [""] : [];
    this.#hasBegun = true;
    this.#isAfterBlankLine = block.slice(block.trimEnd().length).split("\n").length > 2;
    return [...gap, ...renderMarkdown(this.redact(block), this.getLayout())];
  }
}
