// What kind of character a code point is. A pattern over all of Unicode takes milliseconds to compile, so each is asked
// about a character only once, and never about ASCII.

/** Chinese, Japanese and Korean put no space between words, and nor do Thai and its like. */
export type Script = "cjk" | "thai" | "spaced" | "emoji";

const [KNOWN, ALPHANUMERIC, CJK, THAI_LIKE, EMOJI] = [1, 2, 4, 8, 16];
/** The pictographs below this are signs of ordinary text, such as © and ™. */
const FIRST_EMOJI = 0x2300;

/** By code point, a sum of those. Filled as text is met. */
const kinds = new Uint8Array(0x110000);
for (let point = 0; point < 0x80; point++)
  kinds[point] = KNOWN + (/[a-z\d]/i.test(String.fromCharCode(point)) ? ALPHANUMERIC : 0);

function getKind(point: number): number {
  if (kinds[point] === 0) {
    const character = String.fromCodePoint(point);
    kinds[point] =
      KNOWN +
      (/[\p{L}\p{M}\p{N}]/u.test(character) ? ALPHANUMERIC : 0) +
      (/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}ー]/u.test(character) ? CJK : 0) +
      (/[\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u.test(character) ? THAI_LIKE : 0) +
      (point >= FIRST_EMOJI && /\p{Extended_Pictographic}/u.test(character) ? EMOJI : 0);
  }
  return kinds[point] as number;
}

/** A letter, a mark or a number. */
export function isAlphanumeric(point: number): boolean {
  return (getKind(point) & ALPHANUMERIC) !== 0;
}

/** Whether it goes on a word in a script that has spaces. */
export function isSpacedLetter(point: number): boolean {
  return point <= 0xffff && getKind(point) === KNOWN + ALPHANUMERIC;
}

/** The stretches of one script each, without the spaces and signs between them. Each emoji stands alone. */
export function splitRuns(text: string): { written: string; script: Script }[] {
  const runs: { written: string; script: Script }[] = [];
  let open: (typeof runs)[number] | undefined;
  for (const character of text) {
    const kind = getKind(character.codePointAt(0) as number);
    const isVoicingMark = open?.script === "cjk" && (character === "\u3099" || character === "\u309a");
    const script = kind & CJK || isVoicingMark ? "cjk" : kind & THAI_LIKE ? "thai" : kind & ALPHANUMERIC && "spaced";
    if (!script && kind & EMOJI) runs.push({ written: character, script: "emoji" });
    if (!script) open = undefined;
    else if (open?.script === script) open.written += character;
    else {
      open = { written: character, script };
      runs.push(open);
    }
  }
  return runs;
}

/** The code point that starts at this offset of valid UTF-8. */
export function readPoint(bytes: Uint8Array, start: number): number {
  const first = bytes[start] as number;
  if (first < 0x80) return first;
  const length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
  let point = first & (0x7f >> length);
  for (let next = 1; next < length; next++) point = (point << 6) | ((bytes[start + next] as number) & 0x3f);
  return point;
}
