import { isSpacedLetter, readPoint } from "./characters.js";

/** Folded bytes to look for, perhaps only at the start or the end of a word. */
export interface Needle {
  readonly bytes: Buffer;
  readonly startsWord: boolean;
  readonly endsWord: boolean;
}

/** The first place from `from` on where the needle stands, or -1. */
export function findNeedle(folded: Buffer, needle: Needle, from: number): number {
  for (let at = folded.indexOf(needle.bytes, from); at >= 0; at = folded.indexOf(needle.bytes, at + 1)) {
    if (hasEdges(folded, needle, at)) return at;
  }
  return -1;
}

/** Whether the needle stands at this offset. */
export function isNeedleAt(folded: Buffer, needle: Needle, at: number): boolean {
  const { bytes } = needle;
  for (let length = 0; length < bytes.length; length++) if (folded[at + length] !== bytes[length]) return false;
  return hasEdges(folded, needle, at);
}

/** Finds many needles in one pass over a text, as Aho and Corasick do. A state is the start of a needle. */
export class NeedleSet {
  /** By `256 * state + byte`: the next state. */
  readonly #next: Int32Array;
  /** For each state, the needles that end there. */
  readonly #ending: (number[] | undefined)[] = [undefined];

  constructor(private readonly needles: readonly Needle[]) {
    const children = [new Map<number, number>()];
    for (const [index, { bytes }] of needles.entries()) {
      let state = 0;
      for (const byte of bytes) {
        const known = children[state] as Map<number, number>;
        if (!known.has(byte)) {
          known.set(byte, children.push(new Map()) - 1);
          this.#ending.push(undefined);
        }
        state = known.get(byte) as number;
      }
      this.#ending[state] = [...(this.#ending[state] ?? []), index];
    }
    this.#next = new Int32Array(256 * children.length);
    // Breadth first. A state does what the longest state at its end does, except where it has a child.
    const queue = [{ state: 0, suffix: 0 }];
    for (const { state, suffix } of queue) {
      this.#next.copyWithin(256 * state, 256 * suffix, 256 * suffix + 256);
      const inherited = this.#ending[suffix];
      if (inherited) this.#ending[state] = [...(this.#ending[state] ?? []), ...inherited];
      children[state]?.forEach((child, byte) => {
        queue.push({ state: child, suffix: this.#next[256 * state + byte] as number });
        this.#next[256 * state + byte] = child;
      });
    }
  }

  /** Visits what `findNeedle` would find of each needle, in the order in which they end. */
  scan(folded: Buffer, visit: (needle: number, at: number) => void): void {
    const next = this.#next;
    const ending = this.#ending;
    const ends = new Uint32Array(this.needles.length);
    for (let end = 0, state = 0; end < folded.length; ) {
      state = next[(state << 8) | (folded[end++] as number)] as number;
      const found = ending[state];
      if (found === undefined) continue;
      for (const index of found) {
        const needle = this.needles[index] as Needle;
        const at = end - needle.bytes.length;
        if (at < (ends[index] as number) || !hasEdges(folded, needle, at)) continue;
        ends[index] = end;
        visit(index, at);
      }
    }
  }
}

function hasEdges(folded: Buffer, { bytes, startsWord, endsWord }: Needle, at: number): boolean {
  return !(startsWord && isLetterAt(folded, at - 1)) && !(endsWord && isLetterAt(folded, at + bytes.length));
}

/** Whether the character that has a byte at this offset is part of a spaced word. */
function isLetterAt(folded: Uint8Array, offset: number): boolean {
  if (offset < 0 || offset >= folded.length) return false;
  let start = offset;
  while (((folded[start] as number) & 0xc0) === 0x80) start--;
  return isSpacedLetter(readPoint(folded, start));
}
