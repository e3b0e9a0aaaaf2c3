import { Refusal } from "../system/refusal.js";

/** The limits of the notes server, besides the size of a file. docs/reference/notes-tools.md lists them. */
export const LIMITS = {
  messageBytes: 128 * 2 ** 20,
  frontMatterLength: 64 * 2 ** 10,
  frontMatterDepth: 32,
  /** Counted after YAML aliases are expanded. */
  frontMatterValues: 20_000,
  queryLength: 1000,
  /** What one call may rewrite, and add. All of it is in memory until the change is made. */
  changeBytes: 1024 * 2 ** 20,
  growthBytes: 128 * 2 ** 20,
  /** The characters of a note in which active content is sought. A change to a longer one that may hold any asks. */
  checkedLength: 2_000_000,
  /** The characters in one page of a note or of a list, for a caller that names no size. */
  pageLength: 16_000,
  /** A page size past these counts as the nearer one. */
  minPageBytes: 500,
  maxPageBytes: 4 * 2 ** 20,
} as const;

/** Refuses a call that would rewrite, or add, more bytes than fit in memory. */
export function checkSize(rewritten: number, added = 0): void {
  const [verb, limit] = added > LIMITS.growthBytes ? ["add", LIMITS.growthBytes] : ["change", LIMITS.changeBytes];
  if (Math.max(rewritten, added) > limit)
    throw new Refusal(`That would ${verb} over ${limit / 2 ** 20} MB of text at once. Do it in parts.`);
}
