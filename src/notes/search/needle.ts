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
export function findNeedle(folded: Buffer, { bytes, startsWord, endsWord }: Needle, from: number): number {
  for (let at = folded.indexOf(bytes, from); at >= 0; at = folded.indexOf(bytes, at + 1)) {
    if (!(startsWord && isLetter(folded, at - 1)) && !(endsWord && isLetter(folded, at + bytes.length))) return at;
  }
  return -1;
}

export function countNeedle(folded: Buffer, needle: Needle, most: number): number {
  let count = 0;
  for (let at = findNeedle(folded, needle, 0); at >= 0 && ++count < most; )
    at = findNeedle(folded, needle, at + needle.bytes.length);
  return count;
}

/** Whether the character that has a byte at this offset is part of a spaced word. */
function isLetter(folded: Buffer, offset: number): boolean {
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
