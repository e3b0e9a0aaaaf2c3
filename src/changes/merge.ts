// Takes an edit back out of a file that has changed since. A line merge would need the whole file as the edit left it,
// and would refuse whenever the next line has changed. So each splice keeps just enough around it to be found again.

import { encodeAs, findUtf16 } from "../system/text-file.js";
import { NO_CONTENT } from "./change.js";
import { measureSharedMark } from "./diff.js";
import { type Anchor, applySplices, invertSplices, type Splice } from "./splices.js";

// They stand for the start and the end of a file, which are part of a splice's surroundings too.
const START = Buffer.from([0xff, 0x00, 0xfe, 0x01, 0x0a]);
const END = Buffer.from([0xff, 0x00, 0xfe, 0x02]);
const LINE_BREAK = 0x0a;
const LINE_ENDING = /(?:\0\r)?\0\n$|(?:\r\0)?\n\0$|\r?\n$/;
const MAX_ANCHOR_BYTES = 512;
/** Each splice is sought in the whole file. Past this many bytes of search, an edit is only taken back exactly. */
const MAX_SEARCHED_BYTES = 2 ** 28;

/** Where a splice's inserted lines lie in `now`, the newer version between START and END. */
interface Span {
  readonly now: Buffer;
  readonly start: number;
  readonly end: number;
}

type AnchorSize = Readonly<Record<keyof Anchor, number>>;

/** The splices, each with the anchors by which `mergeBack` finds it. */
export function addAnchors(splices: readonly Splice[], before: Buffer, after: Buffer): readonly Splice[] {
  if (splices.length * after.length > MAX_SEARCHED_BYTES) return splices;
  const now = frame(after);
  const olds = listOldForms(before, after).map(frame);
  const isUnique = (text: Buffer): boolean =>
    findOnly(now, text) !== undefined && !olds.some((old) => old.includes(text));
  const breakBytes = encodeEnding("\n", after).length;
  return invertSplices(splices).map(({ at, removed: lines }, index) => {
    const place = { now, start: START.length + at, end: START.length + at + lines.length };
    const least = measureLeastAnchor(place, breakBytes);
    const above = growAnchor(place, least, "lead", isUnique);
    const below = above?.lead.length === least.lead ? undefined : growAnchor(place, least, "trail", isUnique);
    return { ...(splices[index] as Splice), anchors: [above, below].filter((anchor) => anchor !== undefined) };
  });
}

/**
 * The older version, also as it would read once a line is typed above its first or below its last. An anchor that
 * fits any of these could take an old line for its inserted twin.
 */
function listOldForms(before: Buffer, after: Buffer): Buffer[] {
  const forms = [before];
  const mark = measureSharedMark(before, after);
  // Without a byte order mark, START already puts a line break before the first line.
  if (mark > 0) forms.push(Buffer.concat([encodeEnding("\n", after), before.subarray(mark)]));
  if (findLineEnding(before)) return forms;
  return forms.flatMap((form) => ["", "\n", "\r\n"].map((end) => Buffer.concat([form, encodeEnding(end, after)])));
}

/** Text needs only enough to show that its lines are whole. Blank lines, or none, need both neighbouring lines. */
function measureLeastAnchor({ now, start, end }: Span, breakBytes: number): AnchorSize {
  const lines = now.subarray(start, end);
  const isBlank = lines.length < MAX_ANCHOR_BYTES && !/[^\s\0]/.test(lines.toString("latin1"));
  if (!isBlank) return { lead: breakBytes, trail: findLineEnding(lines) ? 0 : END.length };
  const breakAbove = now.lastIndexOf(LINE_BREAK, start - 3);
  const endBelow = now.indexOf(LINE_BREAK, end + 1) + 1 || now.length;
  return { lead: start - breakAbove, trail: endBelow - end };
}

/** Widens one side of the least anchor until the text that it spans is unique. */
function growAnchor(
  { now, start, end }: Span,
  least: AnchorSize,
  side: keyof Anchor,
  isUnique: (text: Buffer) => boolean,
): Anchor | undefined {
  for (let more = 0; more <= MAX_ANCHOR_BYTES; more = 2 * more || 8) {
    const size = { ...least, [side]: least[side] + more };
    const from = Math.max(start - Math.min(size.lead, MAX_ANCHOR_BYTES), 0);
    const to = end + Math.min(size.trail, MAX_ANCHOR_BYTES);
    if (isUnique(now.subarray(from, to))) return { lead: now.subarray(from, start), trail: now.subarray(end, to) };
  }
  return undefined;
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

/** A line ending as this file would hold it. Only UTF-16 differs from ASCII. */
function encodeEnding(ending: string, content: Buffer): Buffer {
  return encodeAs(ending, findUtf16(content) ?? "UTF-8");
}
