import { type FileStats, findTickMs } from "../../changes/tree.js";

/** What tells that a file has changed without reading it. */
export interface Stamp {
  readonly size: number;
  readonly modified: number;
  /** NaN, which equals nothing, if the file changed so lately that it could change again within its clock's tick. */
  readonly changed: number;
  readonly inode: number;
}

export function makeStamp({ size, mtimeMs, ctimeMs, ino }: FileStats, now: number): Stamp {
  const tick = findTickMs(ctimeMs);
  return { size, modified: mtimeMs, changed: Math.abs(now - ctimeMs) < tick ? Number.NaN : ctimeMs, inode: ino };
}

export function isSameStamp(a: Stamp, b: Stamp): boolean {
  return a.changed === b.changed && a.modified === b.modified && a.size === b.size && a.inode === b.inode;
}

export function packStamp({ size, modified, changed, inode }: Stamp): number[] {
  return [size, modified, changed, inode];
}

export function unpackStamp(stamps: Float64Array, slot: number): Stamp {
  const at = (field: number): number => stamps[slot * 4 + field] ?? Number.NaN;
  return { size: at(0), modified: at(1), changed: at(2), inode: at(3) };
}
