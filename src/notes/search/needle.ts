/** Folded bytes to look for, perhaps only at the start or the end of a word. */
export interface Needle {
  readonly bytes: Buffer;
  readonly startsWord: boolean;
  readonly endsWord: boolean;
}

export const CJK = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}ー`;
/** The other scripts that put no space between words. */
export const THAI_LIKE = String.raw`\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const SPACED_LETTER = new RegExp(String.raw`(?![${CJK}${THAI_LIKE}])[\p{L}\p{M}\p{N}]`, "u");

/** By code point: 1 if it goes on a word, 2 if it ends one. Filled as text is met. */
const kinds = new Uint8Array(0x10000);

/** The first place from `from` on where the needle stands, or -1. */
export function findNeedle(folded: Buffer, needle: Needle, from: number): number {
  for (let at = folded.indexOf(needle.bytes, from); at >= 0; at = folded.indexOf(needle.bytes, at + 1)) {
    if (hasEdges(folded, needle, at)) return at;
  }
  return -1;
}

/** Finds many needles in one pass over a text, by a table of their first two bytes. */
export class NeedleSet {
  /** For each pair of bytes, one more than the place in `#groups` of the needles that start so, or 0. */
  readonly #starts = new Uint16Array(0x10000);
  readonly #groups: number[][] = [];

  constructor(private readonly needles: readonly Needle[]) {
    for (const [index, { bytes }] of needles.entries()) {
      const [first = 0, second] = bytes;
      for (let next = second ?? 0; next <= (second ?? 0xff); next++) {
        const pair = (first << 8) | next;
        this.#starts[pair] ||= this.#groups.push([]);
        this.#groups[(this.#starts[pair] as number) - 1]?.push(index);
      }
    }
  }

  /** Visits what `findNeedle` would find of each needle, from the start of the text to its end. */
  scan(folded: Buffer, visit: (needle: number, at: number) => void): void {
    const ends = new Uint32Array(this.needles.length);
    for (let at = 0; at < folded.length; at++) {
      const group = this.#starts[((folded[at] as number) << 8) | (folded[at + 1] ?? 0)] as number;
      if (group === 0) continue;
      for (const index of this.#groups[group - 1] as number[]) {
        const needle = this.needles[index] as Needle;
        const { bytes } = needle;
        let length = 1;
        while (length < bytes.length && folded[at + length] === bytes[length]) length++;
        if (length < bytes.length || at < (ends[index] as number) || !hasEdges(folded, needle, at)) continue;
        ends[index] = at + length;
        visit(index, at);
      }
    }
  }
}

function hasEdges(folded: Buffer, { bytes, startsWord, endsWord }: Needle, at: number): boolean {
  return !(startsWord && isLetter(folded, at - 1)) && !(endsWord && isLetter(folded, at + bytes.length));
}

/** Whether the character that has a byte at this offset is part of a spaced word. */
export function isLetter(folded: Uint8Array, offset: number): boolean {
  if (offset < 0 || offset >= folded.length) return false;
  let start = offset;
  while (((folded[start] as number) & 0xc0) === 0x80) start--;
  let point = folded[start] as number;
  if (point >= 0xf0) return false;
  const length = point >= 0xe0 ? 3 : point >= 0x80 ? 2 : 1;
  if (length > 1) point &= 0x1f;
  for (let next = 1; next < length; next++) point = (point << 6) | ((folded[start + next] as number) & 0x3f);
  kinds[point] ||= SPACED_LETTER.test(String.fromCharCode(point)) ? 1 : 2;
  return kinds[point] === 1;
}
