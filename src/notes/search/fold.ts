// Folding makes text comparable whatever its case, accents, Unicode form and spacing. It works on UTF-8 bytes with
// a table, because a first search folds every note, and `normalize()` on all of them is several times slower.

// Latin, Greek and Cyrillic accents, Hebrew and Arabic vowel marks, tatweel, and what is drawn as nothing. The vowel
// signs of Indic scripts and Thai are letters in all but name, and stay.
const DROPPED =
  /(?=\p{M})(?:[\0-\u08ff]|[\u1ab0-\u1aff]|[\u1dc0-\u20ff]|[\ufe20-\ufe2f])|\u0640|\p{Default_Ignorable_Code_Point}/gu;
const SAME: Record<string, string> = {
  ...{ ς: "σ", ø: "o", ł: "l", đ: "d", ħ: "h", æ: "ae", œ: "oe", ß: "ss" },
  ...{ ٱ: "ا", ی: "ي", ى: "ي", ک: "ك", "‘": "'", "’": "'", "“": '"', "”": '"', "‐": "-" },
};
/** Hangul vowels and finals, and Japanese voicing marks, which join the letter before them. */
const JOINS = /^[\u1161-\u1175\u11a8-\u11c2\u3099\u309a]$/;

const SPACE = 32;
/** By code point: up to three folded bytes under their count, or for ASCII just the byte. Filled as text is met. */
const table = new Int32Array(0x110000);
for (let byte = 0; byte < 0x80; byte++) table[byte] = byte >= 65 && byte <= 90 ? byte | 32 : Math.max(byte, SPACE);
const others = new Map<number, { bytes: Buffer; joins: boolean }>();
let scratch = Buffer.allocUnsafeSlow(2 ** 18);

export function fold(text: string): Buffer {
  return Buffer.from(foldBytes(Buffer.from(text)).folded);
}

/**
 * Folds valid UTF-8. Each run of white space becomes one space. `folded` is valid only until the next call.
 * With `stopAt`, it stops once the result is that long, and `read` tells where in the source that was.
 */
export function foldBytes(source: Buffer, stopAt = 0x3fffffff): { folded: Buffer; read: number } {
  let out = source.length * 2 + 8 > scratch.length ? Buffer.allocUnsafeSlow(source.length * 2 + 8) : scratch;
  const at: Cursor = { read: 0, length: 0 };
  for (let point = foldKnown(source, out, at, stopAt); point >= 0; point = foldKnown(source, out, at, stopAt)) {
    if (at.length + (source.length - at.read) * 2 + 64 > out.length) out = Buffer.concat([out], out.length * 2 + 64);
    at.length = foldOne(point, out, at.length);
  }
  if (out.length <= 2 ** 22) scratch = out;
  return { folded: out.subarray(0, at.length), read: at.read };
}

interface Cursor {
  read: number;
  length: number;
}

/** The hot loop. It returns the first code point that the table does not hold, or -1 at the end. */
function foldKnown(source: Buffer, out: Buffer, at: Cursor, stopAt: number): number {
  const known = table;
  const size = source.length;
  let { read, length } = at;
  let last = length > 0 ? (out[length - 1] as number) : 0;
  let unknown = -1;
  while (read < size && length < stopAt) {
    const first = source[read++] as number;
    if (first < 0x80) {
      // With no branch on spaces, which come too irregularly to be predicted.
      const byte = known[first] as number;
      out[length] = byte;
      length += -((byte ^ SPACE) | (last ^ SPACE)) >>> 31;
      last = byte;
      continue;
    }
    let point = ((first & 0x1f) << 6) | ((source[read++] as number) & 0x3f);
    if (first >= 0xe0) point = (point << 6) | ((source[read++] as number) & 0x3f);
    if (first >= 0xf0) point = ((point & 0x7fff) << 6) | ((source[read++] as number) & 0x3f);
    const entry = known[point] as number;
    if (entry === 0) {
      unknown = point;
      break;
    }
    out[length] = entry;
    out[length + 1] = entry >> 8;
    out[length + 2] = entry >> 16;
    length += entry >> 24;
    last = 0;
  }
  at.read = read;
  at.length = length;
  return unknown;
}

function foldLetter(point: number): string {
  // The common ideographs, of which a folder may hold thousands, have nothing to fold.
  if (point >= 0x4e00 && point <= 0x9fff) return String.fromCodePoint(point);
  const bare = String.fromCodePoint(point).normalize("NFKD").replace(DROPPED, "");
  const letters = [...bare.toUpperCase().toLowerCase()].map((letter) => SAME[letter] ?? letter).join("");
  // Hangul and kana are put together again; other scripts stay apart, which is one form too.
  const joined = /[\u1100-\u11ff\u3099\u309a]/.test(letters) ? letters.normalize() : letters;
  return joined.replace(/[\s\p{Cc}]/gu, " ");
}

/** Folds one code point onto the end of `out`, and puts it in the table if it fits there. */
function foldOne(point: number, out: Buffer, start: number): number {
  let known = others.get(point);
  if (!known) {
    const letter = foldLetter(point);
    known = { bytes: Buffer.from(letter), joins: JOINS.test(letter) };
    const { length } = known.bytes;
    if (length === 0 || length > 3 || known.joins || letter.includes(" ")) others.set(point, known);
    else table[point] = (length << 24) | known.bytes.readUIntLE(0, length);
  }
  if (known.joins && start >= 3) {
    const joined = (out.toString("utf8", start - 3, start) + known.bytes.toString()).normalize();
    if (joined.length === 1) return start - 3 + out.write(joined, start - 3);
  }
  let length = start;
  for (const byte of known.bytes) if (byte !== SPACE || length === 0 || out[length - 1] !== SPACE) out[length++] = byte;
  return length;
}

/** How often a term occurs in folded text, up to `most`. */
export function countOccurrences(folded: Buffer, term: Buffer, most: number): number {
  let count = 0;
  for (let at = folded.indexOf(term); at >= 0 && ++count < most; ) at = folded.indexOf(term, at + term.length);
  return count;
}
