// A Bloom filter for each block of the index's vocabulary, which tells a search the few blocks that it must look in.

import { isLetter, type Needle } from "./needle.js";

export const BLOCK_BYTES = 1024;
/** Half are for trigrams in ASCII, so that the many trigrams of other scripts never pass for those. */
const HASHES = 8192;
const EDGE = 0x20;

/** For each trigram's hash, a bit for each block of `words`: set if a word that starts there holds the trigram. */
export function buildSignatures(words: Uint8Array, wordStarts: Uint32Array): Uint32Array {
  const width = Math.ceil(words.length / BLOCK_BYTES / 32);
  const signatures = new Uint32Array(HASHES * width);
  let block = 0;
  const mark = (hash: number): void => {
    (signatures[hash * width + (block >>> 5)] as number) |= 1 << (block & 31);
  };
  for (let word = 0; word + 1 < wordStarts.length; word++) {
    const start = wordStarts[word] as number;
    block = Math.floor(start / BLOCK_BYTES);
    forEachTrigram(words, start, (wordStarts[word + 1] as number) - 1, WHOLE_WORD, mark);
  }
  return signatures;
}

/** A bit for each block that may hold the needle. */
export function findBlocks(signatures: Uint32Array, needle: Needle): Int32Array {
  const width = signatures.length / HASHES;
  const blocks = new Int32Array(width).fill(-1);
  forEachTrigram(needle.bytes, 0, needle.bytes.length, needle, (hash) => {
    for (let cell = 0; cell < width; cell++) (blocks[cell] as number) &= signatures[hash * width + cell] as number;
  });
  return blocks;
}

const WHOLE_WORD = { startsWord: true, endsWord: true };

/**
 * The edge of a word counts as a byte, so that even a word of one letter has a trigram. The first byte of a Greek,
 * Cyrillic, Arabic or Indic letter does not, since it tells little more than the script.
 */
function forEachTrigram(
  bytes: Uint8Array,
  start: number,
  end: number,
  { startsWord, endsWord }: Omit<Needle, "bytes">,
  visit: (hash: number) => void,
): void {
  let trigram = 0;
  let wasLetter = !startsWord && isLetter(bytes, start);
  for (let at = start; at < end; at++) {
    const byte = bytes[at] as number;
    if ((byte & 0xc0) !== 0x80 && isLetter(bytes, at) !== wasLetter) {
      wasLetter = !wasLetter;
      trigram = shift(trigram, EDGE, visit);
    }
    if (byte < 0xc0 || byte > 0xe0) trigram = shift(trigram, byte, visit);
  }
  if (endsWord && wasLetter) shift(trigram, EDGE, visit);
}

/** Takes in one more byte, and visits the last three once there are as many. */
function shift(old: number, byte: number, visit: (hash: number) => void): number {
  const trigram = ((old << 8) | byte) & 0xffffff;
  if (trigram > 0xffff) visit((Math.imul(trigram, 0x9e3779b1) >>> 20) + (trigram & 0x808080 ? HASHES / 2 : 0));
  return trigram;
}
