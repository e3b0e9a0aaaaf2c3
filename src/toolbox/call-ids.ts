const OWN_ID = /^hf_\d+$/;
const MAX_ID = 200;

/** The ids of one run's calls. Only those that a model gave are remembered, so a proxy's memory stays flat. */
export class CallIds {
  readonly #taken = new Set<string>();
  #serial = 0;

  /** Takes up a line from an earlier part of the run. */
  recall(step: number, id: string | undefined): void {
    this.#serial = Math.max(this.#serial, step);
    if (id) this.#taken.add(id);
  }

  /** The model's own id where that is usable, since its provider may want it back. */
  assign(wished: string | undefined): string {
    if (!wished || wished.length > MAX_ID || OWN_ID.test(wished) || this.#taken.has(wished)) {
      while (this.#taken.has(`hf_${++this.#serial}`));
      return `hf_${this.#serial}`;
    }
    this.#taken.add(wished);
    return wished;
  }
}
