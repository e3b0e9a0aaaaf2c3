// Characters that a model types in the place of others.

const PLAIN_FORMS = [
  [/[‘’‚‛ʼ′‹›]/g, "'"],
  [/[“”„‟″«»]/g, '"'],
  [/[\u2010-\u2015\u2212]|--/g, "-"],
  [/…/g, "..."],
  [/\p{Zs}/gu, " "],
  [/[\u00ad\u200b\u200e\u200f\u2060\ufeff]|\ufe0e|\ufe0f/g, ""],
] as const;

export interface Folded {
  readonly text: string;
  /** Where an offset lies in the text as it was. Undefined within what was one character. */
  toSource(offset: number): number | undefined;
}

/** The text with plain quotes, dashes and spaces, with no invisible characters, and in one Unicode form. */
export function foldLookalikes(source: string): Folded {
  /** Where a character was folded to another length: its place in the result, and how far the source is ahead after it. */
  const shifts: { start: number; end: number; ahead: number }[] = [];
  const known = new Map<string, string>();
  let ahead = 0;
  const text = source.replace(/\P{M}\p{M}+|(?<!-)--(?!-)|[^\p{ASCII}]/gu, (found: string, index: number) => {
    const plain =
      known.get(found) ?? PLAIN_FORMS.reduce((one, [pattern, to]) => one.replace(pattern, to), found.normalize("NFD"));
    known.set(found, plain);
    const start = index - ahead;
    ahead += found.length - plain.length;
    if (plain.length !== 1 || found.length !== 1) shifts.push({ start, end: start + plain.length, ahead });
    return plain;
  });
  const toSource = (offset: number): number | undefined => {
    let [low, high] = [0, shifts.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((shifts[middle]?.start ?? 0) < offset) low = middle + 1;
      else high = middle;
    }
    const last = shifts[low - 1];
    return last && offset < last.end ? undefined : offset + (last?.ahead ?? 0);
  };
  return { text, toSource };
}
