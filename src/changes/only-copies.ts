// An undo that cannot put text back where it came from must not take it away from where it went.
// Nor may one that cannot take back a move take away the links that followed it.

import { posix } from "node:path";
import { unescape as decodePercents } from "node:querystring";
import { chooseEncoding, decode, decodeAs } from "../system/text-file.js";
import { contentOf, type FileChange, NO_CONTENT } from "./change.js";
import { listHunks } from "./diff.js";
import type { RecordedFile } from "./record.js";
import { readSplices } from "./stored.js";

/** Text counts as the same if it shares this many words in a row, or all of them if it has fewer. */
const PHRASE_WORDS = 3;

/** A file whose change is not taken back, with the bytes that it will hold. */
export interface LeftFile {
  readonly name: string;
  readonly file: RecordedFile;
  readonly content: Buffer;
  readonly encoding?: string;
}

/** The phrases that the changes took out of these files and that are not in them now, each with its file's name. */
export function listLostPhrases(left: readonly LeftFile[]): Map<string, string> {
  const lost = left.flatMap(({ name, file, content, encoding: legacy }) => {
    const deleted = file.content === undefined ? undefined : Buffer.from(file.content, "base64");
    const encoding = file.encoding ?? chooseEncoding(deleted ?? content, legacy);
    const splices = deleted ? [{ removed: deleted, inserted: NO_CONTENT }] : readSplices(file);
    const present = joinWords(decode(content, legacy));
    const phrases = splices.flatMap(({ removed, inserted }) =>
      listRemovedLines(decodeAs(removed, encoding), decodeAs(inserted, encoding)).flatMap((words) =>
        listPhrases(words, Math.min(words.length, PHRASE_WORDS)),
      ),
    );
    return phrases.filter((phrase) => !present.includes(` ${phrase} `)).map((phrase) => [phrase, name] as const);
  });
  return new Map(lost);
}

/** The name of a file whose lost text this change would remove the last copy of. */
export function findOnlyCopy(
  change: FileChange,
  lost: ReadonlyMap<string, string>,
  legacy?: string,
): string | undefined {
  const going = listHunks(change, legacy).flatMap(({ removed }) => removed);
  const words = splitWords(going.join("\n"));
  const found = [1, 2, PHRASE_WORDS].flatMap((size) => listPhrases(words, size)).filter((phrase) => lost.has(phrase));
  const after = contentOf(change.after);
  const staying = found.length > 0 ? joinWords(decode(after, legacy)) : "";
  return lost.get(found.find((phrase) => !staying.includes(` ${phrase} `)) ?? "");
}

/** The first of the paths that a line which this change would remove could link to: it has the words of its name. */
export function findNamedPath(change: FileChange, paths: readonly string[], legacy?: string): string | undefined {
  if (paths.length === 0) return undefined;
  const going = listHunks(change, legacy)
    .flatMap(({ removed }) => removed)
    .join("\n");
  const words = new Set(splitWords(`${going} ${decodePercents(going)}`.normalize()));
  return paths.find((path) => splitWords(posix.parse(path).name.normalize()).every((word) => words.has(word)));
}

/** The words of each line, without those that the text still starts and ends with. */
function listRemovedLines(removed: string, inserted: string): string[][] {
  const kept = splitWords(inserted);
  const lines = removed
    .split("\n")
    .map(splitWords)
    .filter((words) => words.length > 0);
  const [first = [], last = []] = [lines[0], lines.at(-1)];
  while (first.length > 0 && first[0] === kept.shift()) first.shift();
  while (last.length > 0 && last.at(-1) === kept.pop()) last.pop();
  return lines.filter((words) => words.length > 0);
}

function splitWords(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}

function joinWords(text: string): string {
  return ` ${splitWords(text).join(" ")} `;
}

function listPhrases(words: readonly string[], size: number): string[] {
  return words.slice(size - 1).map((_, index) => words.slice(index, index + size).join(" "));
}
