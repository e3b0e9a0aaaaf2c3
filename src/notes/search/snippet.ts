import { foldBytes } from "./fold.js";
import { findBodyStart, type Term } from "./query.js";

const SNIPPET_LENGTH = 200;
const LEAD_LENGTH = 60;

/** The note's own words around a term in its body, or else its opening. `whole` is the note in UTF-8. */
export function makeSnippet(whole: Buffer, terms: readonly Term[]): string {
  const body = whole.subarray(findBodyStart(whole));
  return cutSnippet(body, findHit(body, terms), SNIPPET_LENGTH);
}

/** At most `length` characters on one line, from a little before the offset. */
export function cutSnippet(body: Buffer, at: number, length: number): string {
  const [start, end] = [at - 3 * LEAD_LENGTH, at + 3 * length];
  const before = sliceLine(body, start, at).trimStart();
  const tail = before.slice(-LEAD_LENGTH).replace(/^\S{0,15} |^[\udc00-\udfff]/, "");
  const lead = start > 0 || before.length > LEAD_LENGTH ? `…${tail}` : before;
  const after = sliceLine(body, at, end).trimEnd();
  const room = length - lead.length;
  const isCut = after.length > room || end < body.length;
  return (lead + (isCut ? `${after.slice(0, room).replace(/ \S{0,15}$|[\ud800-\udbff]$/, "")}…` : after)).trim();
}

/** The whole characters between two offsets, on one line. */
function sliceLine(body: Buffer, start: number, end: number): string {
  const whole = (offset: number): number => (((body[offset] ?? 0) & 0xc0) === 0x80 ? whole(offset - 1) : offset);
  return body.toString("utf8", whole(Math.max(0, start)), whole(end)).replace(/\s\s+|[^\S ]/g, " ");
}

/** Where in the body a term stands, or 0. It is mostly spelt in a plain way, and then nothing need be folded. */
function findHit(body: Buffer, terms: readonly Term[]): number {
  if (terms.length === 0) return 0;
  for (const spelling of terms.flatMap(({ spellings }) => spellings)) {
    const at = body.indexOf(spelling);
    if (at >= 0) return at;
  }
  const { folded } = foldBytes(body);
  const hit = terms.map((term) => folded.indexOf(term.folded)).find((at) => at >= 0);
  return hit ? foldBytes(body, hit).read : 0;
}
