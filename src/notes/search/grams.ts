// An n-gram index of the vocabulary, which tells a search the few places where it must look.

import { isSpacedLetter, readPoint } from "./characters.js";
import type { Needle } from "./needle.js";

/** For each gram's hash, the offsets in the vocabulary at which such a gram ends, in order; and where each run starts. */
export interface Grams {
  readonly gramEnds: Uint32Array;
  readonly gramStarts: Uint32Array;
}

const HASH_BITS = 16;
const EDGE = 0x20;
const WHOLE_WORDS = { startsWord: true, endsWord: true };

/** `words` has a line feed after each word. */
export function buildGrams(words: Uint8Array): Grams {
  const gramStarts = new Uint32Array(2 ** HASH_BITS + 1);
  forEachGram(words, WHOLE_WORDS, (hash) => (gramStarts[hash + 1] as number)++);
  const next = accumulate(gramStarts).slice();
  const gramEnds = new Uint32Array(gramStarts.at(-1) as number);
  forEachGram(words, WHOLE_WORDS, (hash, end) => {
    gramEnds[(next[hash] as number)++] = end;
  });
  return { gramEnds, gramStarts };
}

/** Turns the lengths of runs into their ends. */
export function accumulate(lengths: Uint32Array): Uint32Array {
  for (let at = 1; at < lengths.length; at++) (lengths[at] as number) += lengths[at - 1] as number;
  return lengths;
}

/**
 * Wherever the needle stands in the vocabulary, it starts `back` bytes before one of these `ends`, which are those of
 * its rarest gram. Undefined if it is too short to have a gram.
 */
export function findCandidates(
  { gramEnds, gramStarts }: Grams,
  needle: Needle,
): { ends: Uint32Array; back: number } | undefined {
  let rarest: { ends: Uint32Array; back: number } | undefined;
  forEachGram(needle.bytes, needle, (hash, back) => {
    const ends = gramEnds.subarray(gramStarts[hash], gramStarts[hash + 1]);
    if (!rarest || ends.length < rarest.ends.length) rarest = { ends, back };
  });
  return rarest;
}

/**
 * A gram is three characters, two of an Indic script or Thai, or one ideograph: the more a character tells, the shorter
 * the words that are sought. The edge of a word counts as a character, so that even a word of one letter has a gram.
 */
function forEachGram(
  bytes: Uint8Array,
  { startsWord, endsWord }: Omit<Needle, "bytes">,
  visit: (hash: number, end: number) => void,
): void {
  let [first, second] = [0, 0];
  const shift = (point: number, end: number): void => {
    if (point >= 0x2e80) visit(hashGram(0, 0, point), end);
    else if (point >= 0x800 ? second : first) visit(hashGram(point >= 0x800 ? 0 : first, second, point), end);
    first = second;
    second = point;
  };
  let wasLetter = !startsWord && bytes.length > 0 && isSpacedLetter(readPoint(bytes, 0));
  for (let at = 0; at < bytes.length; ) {
    const point = readPoint(bytes, at);
    if (isSpacedLetter(point) !== wasLetter) {
      wasLetter = !wasLetter;
      shift(EDGE, at);
    }
    at += point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    if (point === 0x0a) first = second = 0;
    else shift(point, at);
  }
  if (endsWord && wasLetter) shift(EDGE, bytes.length);
}

function hashGram(first: number, second: number, third: number): number {
  return Math.imul((first << 22) ^ (second << 11) ^ third, 0x9e3779b1) >>> (32 - HASH_BITS);
}
