// Takes an edit back out of a file that has changed since. A line merge would need the whole file as the edit left it,
// and would refuse whenever the next line has changed. So each splice keeps just enough around it to be found again.

import { NO_CONTENT } from "./change.js";
import { type Anchor, applySplices, invertSplices, type Splice } from "./splices.js";

// They stand for the start and the end of a file, which are part of a splice's surroundings too.
const START = Buffer.from([0xff, 0x00, 0xfe, 0x01, 0x0a]);
const END = Buffer.from([0xff, 0x00, 0xfe, 0x02]);
const LINE_BREAK = 0x0a;
const LINE_ENDING = /(?:\0\r)?\0\n$|(?:\r\0)?\n\0$|\r?\n$/;
const MAX_ANCHOR_BYTES = 512;
/** Each splice is sought in the whole file. Past this many bytes of search, an edit is only taken back exactly. */
const MAX_SEARCHED_BYTES = 2 ** 28;

/**
 * The splices, each with its anchors: the least text before it, or after it, with which its lines occur once in `after`
 * and nowhere in `before`. Lines that are only removed need both their neighbours.
 */
export function addAnchors(splices: readonly Splice[], before: Buffer, after: Buffer): readonly Splice[] {
  if (splices.length * after.length > MAX_SEARCHED_BYTES) return splices;
  const [old, now] = [frame(before), frame(after)];
  return invertSplices(splices).map(({ at, removed: own }, index) => {
    const [start, end] = [START.length + at, START.length + at + own.length];
    const isBlank = own.length < MAX_ANCHOR_BYTES && !/[^\s\0]/.test(own.toString("latin1"));
    const least = isBlank
      ? [start - now.lastIndexOf(LINE_BREAK, start - 3), (now.indexOf(LINE_BREAK, end + 1) + 1 || now.length) - end]
      : [1, findLineEnding(own) ? 0 : END.length];
    const grow = (side: 0 | 1): Anchor | undefined => {
      for (let more = 0; more <= MAX_ANCHOR_BYTES; more = 2 * more || 8) {
        const [lead = 0, trail = 0] = least.map((size, place) =>
          Math.min(size + (place === side ? more : 0), MAX_ANCHOR_BYTES),
        );
        const from = Math.max(start - lead, 0);
        const sought = now.subarray(from, end + trail);
        if (findOnly(now, sought) !== undefined && !old.includes(sought))
          return { lead: now.subarray(from, start), trail: now.subarray(end, end + trail) };
      }
      return undefined;
    };
    const first = grow(0);
    const anchors = [first, first && first.lead.length === least[0] ? undefined : grow(1)];
    return { ...(splices[index] as Splice), anchors: anchors.filter((anchor) => anchor !== undefined) };
  });
}

/** The content without the splices. Undefined if any of them is no longer there as it was made. */
export function mergeBack(content: Buffer, splices: readonly Splice[]): Buffer | undefined {
  const now = frame(content);
  const inverse: Splice[] = [];
  for (const { removed, inserted, anchors = [] } of splices) {
    const places = anchors.map(({ lead, trail }) => {
      const at = findOnly(now, Buffer.concat([lead, inserted, trail]));
      return at === undefined ? undefined : at + lead.length - START.length;
    });
    const [at, other] = new Set(places.filter((place) => place !== undefined));
    if (at === undefined || other !== undefined) return undefined;
    // What was the last line, with no ending, must not run into lines that have come after it.
    const needsEnding = removed.length > 0 && !findLineEnding(removed) && at + inserted.length < content.length;
    const ending = (needsEnding && findLineEnding(inserted)) || NO_CONTENT;
    inverse.push({ at, removed: inserted, inserted: Buffer.concat([removed, ending]) });
  }
  inverse.sort((a, b) => a.at - b.at);
  const overlaps = inverse.some(({ at, removed }, index) => at + removed.length > (inverse[index + 1]?.at ?? Infinity));
  return overlaps ? undefined : applySplices(content, inverse);
}

function frame(content: Buffer): Buffer {
  return Buffer.concat([START, content, END]);
}

function findOnly(bytes: Buffer, sought: Buffer): number | undefined {
  const at = bytes.indexOf(sought);
  return at >= 0 && !bytes.includes(sought, at + 1) ? at : undefined;
}

function findLineEnding(lines: Buffer): Buffer | undefined {
  const ending = LINE_ENDING.exec(lines.subarray(-4).toString("latin1"))?.[0];
  return ending === undefined ? undefined : Buffer.from(ending, "latin1");
}
