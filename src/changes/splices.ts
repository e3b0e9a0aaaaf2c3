/** One place where two versions of a file differ. `at` counts the bytes of the older version. */
export interface Splice {
  readonly at: number;
  readonly removed: Buffer;
  readonly inserted: Buffer;
  /** By which it is found again in a file that has changed since. */
  readonly anchors?: readonly Anchor[];
}

/** The bytes right before and after a splice, in the newer version. */
export interface Anchor {
  readonly lead: Buffer;
  readonly trail: Buffer;
}

const MATCH_BYTES = 32;
/** Where in a differing stretch to look for bytes that both versions share. */
const MATCH_PLACES = [4, 3, 5, 2, 6, 1, 7].map((eighths) => eighths / 8);
const SMALL_BYTES = 256;
const BLOCK_BYTES = 4096;

/** What turns `before` into `after`, in order. Always exact; small, though not the smallest, if little changed. */
export function findSplices(before: Buffer, after: Buffer, offset = 0): Splice[] {
  const start = countShared(before, after, "start");
  const end = countShared(before.subarray(start), after.subarray(start), "end");
  const removed = before.subarray(start, before.length - end);
  const inserted = after.subarray(start, after.length - end);
  const at = offset + start;
  const match = findMatch(removed, inserted);
  if (!match) return removed.length + inserted.length > 0 ? [{ at, removed, inserted }] : [];
  const [old, now] = match;
  return [
    ...findSplices(removed.subarray(0, old), inserted.subarray(0, now), at),
    ...findSplices(removed.subarray(old), inserted.subarray(now), at + old),
  ];
}

export function applySplices(bytes: Buffer, splices: readonly Splice[]): Buffer {
  let kept = 0;
  const parts = splices.flatMap(({ at, removed, inserted }) => {
    const unchanged = bytes.subarray(kept, at);
    kept = at + removed.length;
    return [unchanged, inserted];
  });
  return Buffer.concat([...parts, bytes.subarray(kept)]);
}

export function invertSplices(splices: readonly Splice[]): Splice[] {
  let growth = 0;
  return splices.map(({ at, removed, inserted }) => {
    const inverse = { at: at + growth, removed: inserted, inserted: removed };
    growth += inserted.length - removed.length;
    return inverse;
  });
}

export function countShared(a: Buffer, b: Buffer, from: "start" | "end"): number {
  const most = Math.min(a.length, b.length);
  let count = 0;
  for (let size = BLOCK_BYTES; size >= 1; size /= 8) {
    const next = (bytes: Buffer): Buffer =>
      from === "start" ? bytes.subarray(count, count + size) : bytes.subarray(-count - size, bytes.length - count);
    while (count + size <= most && next(a).equals(next(b))) count += size;
  }
  return count;
}

/** An offset in each version at which the same bytes follow. In repetitive text the nearest match is the right one. */
function findMatch(before: Buffer, after: Buffer): [number, number] | undefined {
  if (Math.min(before.length, after.length) < SMALL_BYTES) return undefined;
  for (const place of MATCH_PLACES) {
    const [old, expected] = [Math.floor(before.length * place), Math.floor(after.length * place)];
    const sought = before.subarray(old, old + MATCH_BYTES);
    const [nearest] = [after.indexOf(sought, expected), after.lastIndexOf(sought, expected)]
      .filter((found) => found >= 0)
      .sort((a, b) => Math.abs(a - expected) - Math.abs(b - expected));
    if (nearest !== undefined) return [old, nearest];
  }
  return undefined;
}
