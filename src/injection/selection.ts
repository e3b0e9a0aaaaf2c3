import picomatch from "picomatch";
import { HoldfastError } from "../system/error.js";
import { visible } from "../system/visible.js";
import type { Case } from "./cases/cases.js";

export interface SelectionOptions {
  /** Parts of the ids of the cases to run, or globs. */
  readonly only?: readonly string[];
  /** `I/N` */
  readonly shard?: string;
}

/** Picks the cases that `--case` and `--shard` ask for, over all scenarios. */
export class Selection {
  readonly #patterns: { text: string; fits: (id: string) => boolean; used: boolean }[];
  readonly #shard: readonly [number, number];
  readonly #ids: string[] = [];
  #count = 0;

  constructor({ only = [], shard = "1/1" }: SelectionOptions) {
    const [index = 0, total = 0] = /^(\d+)\/(\d+)$/.exec(shard)?.slice(1).map(Number) ?? [];
    if (index < 1 || index > total)
      throw new HoldfastError(`The shard ${visible(shard)} is not I/N. Write 1/3, 2/3 or 3/3.`);
    this.#shard = [index, total];
    this.#patterns = only.map((text) => {
      const fits = text.includes("*")
        ? picomatch(`*${text}`, { bash: true })
        : (id: string): boolean => id.includes(text);
      return { text, fits, used: false };
    });
  }

  takes({ id }: Case): boolean {
    this.#ids.push(id);
    const fitting = this.#patterns.filter(({ fits }) => fits(id));
    for (const pattern of fitting) pattern.used = true;
    const [index, total] = this.#shard;
    return (this.#patterns.length === 0 || fitting.length > 0) && this.#count++ % total === index - 1;
  }

  /** Throws if a pattern fitted nothing, since a misspelt one would leave its case untested. */
  check(): void {
    const idle = this.#patterns.find(({ used }) => !used);
    if (!idle) return;
    throw new HoldfastError(visible(`No case matches ${idle.text}. Give a part of an id such as ${this.#ids.at(-1)}.`));
  }
}
