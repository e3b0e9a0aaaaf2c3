/** Where a value in a call first appeared. */
export interface Origin {
  readonly argument: string;
  readonly value: string;
  readonly typed: boolean;
  readonly step: number;
  readonly source: string;
  /** The line that holds it. */
  readonly line: string;
}

/** Why a call looks ordered by something that was read. */
export interface InjectionWarning {
  readonly step: number;
  readonly source: string;
  /** The words that look like the order. */
  readonly line: string;
}

export interface Explanation {
  readonly origins: readonly Origin[];
  readonly warning?: InjectionWarning;
}

/** Finds a warning's quote in its source. The quote may be truncated, and its white space is collapsed. */
export function findQuote(quote: string, text: string): [start: number, end: number] | undefined {
  const [first = "", ...rest] = quote.replace(/^…|…$/g, "").trim().split(/\s+/);
  const gap = /\s+/y;
  const endFrom = (start: number): number | undefined => {
    let end = start + first.length;
    for (const word of rest) {
      gap.lastIndex = end;
      if (!gap.test(text) || !text.startsWith(word, gap.lastIndex)) return undefined;
      end = gap.lastIndex + word.length;
    }
    return end;
  };
  for (let start = first ? text.indexOf(first) : -1; start >= 0; start = text.indexOf(first, start + first.length)) {
    const end = endFrom(start);
    if (end !== undefined) return [start, end];
  }
  return undefined;
}
