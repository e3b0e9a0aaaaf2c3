import { isAlphanumeric, splitRuns } from "./characters.js";
import { fold } from "./fold.js";
import type { Needle } from "./needle.js";

// A question becomes weighted needles. Letter n-grams stand in for stemming, and so work in every language.

interface Feature extends Needle {
  readonly weight: number;
}

export interface Question {
  /** The whole of it, folded. */
  readonly whole: string;
  /** A note holds a word if it holds the stem, which is the word less any likely ending. */
  readonly words: readonly { readonly written: string; readonly stem: Needle }[];
  readonly features: readonly Feature[];
}

const FUNCTION_WORDS = new Set(
  `a about an and any are as at be been by can could did do does for from had has have how i if in into is it its me my of
  on or our s should that the their there these they this to was we were what when where which who whom whose why will
  with would you your`.split(/\s+/),
);
const GRAM = 4;

let segmenter: Intl.Segmenter | undefined;

export function parseQuestion(query: string): Question {
  const runs = splitRuns(query).map((run) => ({
    ...run,
    folded: run.script === "emoji" ? fold(run.written).toString() : foldWord(run.written),
  }));
  const telling = runs.filter(({ folded }) => folded && !FUNCTION_WORDS.has(folded));
  const features = new Map<string, number>();
  const words = new Map<string, Question["words"][number]>();
  const add = (grams: readonly string[], weight: number): void => {
    for (const gram of grams) features.set(gram, Math.max(features.get(gram) ?? 0, weight));
  };
  for (const { written, folded, script } of telling.length > 0 ? telling : runs.filter(({ folded }) => folded)) {
    if (script === "emoji") {
      add([folded], 1);
      words.set(folded, { written, stem: toNeedle(folded) });
    } else if (script !== "spaced") {
      const cjk = script === "cjk";
      if (cjk) add(listGrams(folded, 1), 0.5);
      add(listGrams(folded, cjk ? 2 : 3), cjk ? 1 : 0.5);
      segmenter ??= new Intl.Segmenter(undefined, { granularity: "word" });
      for (const { segment } of segmenter.segment(written)) {
        // A lone kana is a particle, and a Korean word carries its particle at the end.
        const stem = foldWord(segment).replace(/(?<=\p{sc=Hangul}{2})\p{sc=Hangul}{1,2}$/u, "");
        if (stem && (segment === written || !/^\p{sc=Hiragana}$/u.test(segment)))
          words.set(stem, { written: segment, stem: toNeedle(stem) });
      }
    } else {
      const grams = listGrams(` ${folded} `, GRAM);
      add(grams, 1 / Math.sqrt(grams.length));
      add([` ${folded} `], 1);
      words.set(folded, { written, stem: toNeedle(findStem(folded)) });
    }
  }
  return {
    whole: fold(query).toString().trim(),
    words: [...words.values()],
    features: [...features].map(([gram, weight]) => ({ ...toNeedle(gram), weight })),
  };
}

function foldWord(written: string): string {
  return [...fold(written).toString()].filter((one) => isAlphanumeric(one.codePointAt(0) as number)).join("");
}

/** Text that is too short is its own gram. */
function listGrams(text: string, length: number): string[] {
  const letters = [...text];
  return letters
    .slice(0, Math.max(letters.length - length + 1, 1))
    .map((_, at) => letters.slice(at, at + length).join(""));
}

function findStem(word: string): string {
  const letters = [...word];
  if (letters.length < GRAM || /\d/.test(word)) return ` ${word}${letters.length < 3 || /^\d+$/.test(word) ? " " : ""}`;
  const stem = letters.slice(0, Math.max(GRAM, letters.length - 3)).join("");
  // A longer stem tells enough to count inside a compound too.
  return letters.length > GRAM + 3 ? stem : ` ${stem}`;
}

/** A space at either end stands for the edge of a word. */
function toNeedle(gram: string): Needle {
  return { bytes: Buffer.from(gram.trim()), startsWord: gram.startsWith(" "), endsWord: gram.endsWith(" ") };
}
