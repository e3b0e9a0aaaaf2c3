// Follows each line that a draft removes: to where it is added, or to nowhere.

import { posix } from "node:path";
import type { Hunk } from "../changes/diff.js";
import { groupBy } from "../system/data.js";
import { withoutEnding } from "./diff-rows.js";
import { listWords } from "./word-diff.js";

/** What is known of a file's change here. */
export interface Changed {
  readonly name: string;
  readonly hunks: readonly Hunk[];
  /** Whether the hunk's lines can move. A property that changes in place is not text on its way somewhere. */
  mayMove(hunk: Hunk): boolean;
  /** All of its lines afterwards. */
  readLines(): readonly string[];
}

/** A removed or an added line that has words. */
export interface Line<File extends Changed = Changed> {
  readonly file: File;
  readonly hunk: Hunk;
  readonly index: number;
  readonly text: string;
  readonly words: readonly string[];
  /** The line that it becomes, or was. */
  other?: Line<File>;
}

export interface Flow<File extends Changed> {
  /** By file: the lines that leave their hunk for another, and those that arrive from one. */
  readonly leaving: ReadonlyMap<File, readonly Line<File>[]>;
  readonly arriving: ReadonlyMap<File, readonly Line<File>[]>;
  /** The lines that are removed, and are then in none of the files. */
  readonly lost: ReadonlyMap<File, readonly Line<File>[]>;
}

/** The share of their words that two lines have in common, if one is the other reworded. */
const SIMILAR = { inPlace: 0.5, elsewhere: 0.6, rewrapped: 0.8 };
/** A line of no more words than this is never taken for rewrapped. */
const LEAST_WORDS = 3;
/** A word that more lines have than this says little about any of them. It bounds the search. */
const COMMON = 30;
/** A list's or a quote's mark, a task's box and a heading's level may change on the way. */
const MARKS = /^(?:\s*(?:[-*+>]|\d{1,9}[.)]|\[.\])(?=\s)){0,9}/;

export function followLines<File extends Changed>(files: readonly File[]): Flow<File> {
  const removed = listLines(files, "removed");
  const added = removed.length > 0 ? listLines(files, "added") : [];
  const inHunks = groupBy(added, ({ hunk }) => hunk);
  const removedInHunks = groupBy(removed, ({ hunk }) => hunk);
  const pairInPlace = (pair: (from: Line[], to: Line[]) => void): void => {
    for (const [hunk, lines] of removedInHunks) if (inHunks.has(hunk)) pair(lines, inHunks.get(hunk) ?? []);
  };
  pairInPlace(pairSame);
  pairSame(removed, added);
  pairInPlace((from, to) => pairSimilar(from, to, SIMILAR.inPlace, 1));
  pairSimilar(removed, added, SIMILAR.elsewhere, 2);

  const groupMoving = (lines: readonly Line<File>[]): Map<File, Line<File>[]> =>
    groupBy(
      lines.filter(({ hunk, other }) => other && other.hunk !== hunk),
      ({ file }) => file,
    );
  const leaving = groupMoving(removed);
  // Where no text leaves a file, as many lines in the place of others are those lines rewritten.
  const isRewritten = ({ file, hunk }: Line<File>): boolean =>
    !leaving.has(file) && (inHunks.get(hunk)?.length ?? 0) >= (removedInHunks.get(hunk)?.length ?? 0);
  const unplaced = removed.filter((line) => !line.other && !isRewritten(line));
  return { leaving, arriving: groupMoving(added), lost: groupBy(dropKept(unplaced, added, files), ({ file }) => file) };
}

function listLines<File extends Changed>(files: readonly File[], side: "removed" | "added"): Line<File>[] {
  return files.flatMap((file) =>
    file.hunks
      .filter((hunk) => hunk[side].length > 0 && file.mayMove(hunk))
      .flatMap((hunk) =>
        hunk[side].flatMap((line, index) => {
          const words = splitLine(line);
          return words.length > 0 ? { file, hunk, index, text: withoutEnding(line), words } : [];
        }),
      ),
  );
}

function splitLine(line: string): string[] {
  return listWords(line.replace(MARKS, ""));
}

/** Pairs lines that have the same words, in their order. Several may become one. */
function pairSame(removed: readonly Line[], added: readonly Line[]): void {
  const byWords = groupBy(added.filter(({ other }) => !other).reverse(), ({ words }) => words.join(" "));
  for (const line of removed) {
    const same = line.other ? undefined : byWords.get(line.words.join(" "));
    if (!same) continue;
    line.other = (same.length > 1 ? same.pop() : same[0]) as Line;
    line.other.other ??= line;
  }
}

/** Pairs each line that is left with the one that shares most of its words, if that is enough. */
function pairSimilar(removed: readonly Line[], added: readonly Line[], least: number, leastWords: number): void {
  const isOpen = ({ other, words }: Line): boolean => !other && words.length >= leastWords;
  const open = removed.filter(isOpen);
  const postings = open.length > 0 ? added.filter(isOpen).flatMap(listPostings) : [];
  const byWord = groupBy(postings, ([word]) => word);
  for (const line of open) {
    const own = new Set(line.words);
    const votes = new Map<Line, number>();
    for (const word of own) {
      const holders = byWord.get(word) ?? [];
      if (holders.length > COMMON) continue;
      for (const [, other] of holders) if (!other.other) votes.set(other, (votes.get(other) ?? 0) + 1);
    }
    const [best] = [...votes].sort((a, b) => b[1] - a[1])[0] ?? [];
    const theirs = new Set(best?.words);
    const shared = [...own].filter((word) => theirs.has(word)).length;
    if (best && 2 * shared >= least * (own.size + theirs.size)) [line.other, best.other] = [best, line];
  }
}

function listPostings(line: Line): [word: string, line: Line][] {
  return [...new Set(line.words)].map((word) => [word, line]);
}

/** Leaves out a line that a file still has, that has become a file's name, or whose words were wrapped anew. */
function dropKept<Own extends Line>(lines: Own[], added: readonly Line[], files: readonly Changed[]): Own[] {
  if (lines.length === 0) return lines;
  const kept = new Set(
    files.flatMap((file) =>
      [posix.parse(file.name).name, ...file.readLines()].map((line) => splitLine(line).join(" ")),
    ),
  );
  const fresh = new Set(
    added.flatMap(({ words, other }) => (other?.words.length === words.length ? [] : listPairs(words))),
  );
  return lines.filter(({ words }) => {
    const pairs = words.length > LEAST_WORDS ? listPairs(words) : [];
    const isRewrapped = pairs.filter((pair) => fresh.has(pair)).length > SIMILAR.rewrapped * pairs.length;
    return !isRewrapped && !kept.has(words.join(" "));
  });
}

function listPairs(words: readonly string[]): string[] {
  return words.slice(1).map((word, index) => `${words[index]} ${word}`);
}
