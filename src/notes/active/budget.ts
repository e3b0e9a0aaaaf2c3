const MAX_PASSES = 20;
const MIN_CHARACTERS = 1_000_000;

export class TooIntricate extends Error {}

/** Bounds the reading of one note. To read on from each of its marks could otherwise take its length squared. */
export class Budget {
  #left: number;

  constructor(length: number) {
    this.#left = MIN_CHARACTERS + MAX_PASSES * length;
  }

  spend(characters: number): void {
    this.#left -= characters;
    if (this.#left < 0) throw new TooIntricate();
  }

  /** The text from `start` up to the first match of a global pattern, or else to its end. */
  readUntil(text: string, start: number, end: RegExp): string {
    end.lastIndex = start;
    const read = text.slice(start, end.exec(text)?.index);
    this.spend(read.length);
    return read;
  }
}

/** A text to search. Marks are sought in `live`, which has the code samples blotted out, and are read in `text`. */
export interface Source {
  readonly text: string;
  readonly live: string;
  readonly budget: Budget;
}

/** A text in which nothing is a sample. */
export function toSource(text: string, budget: Budget): Source {
  return { text, live: text, budget };
}
