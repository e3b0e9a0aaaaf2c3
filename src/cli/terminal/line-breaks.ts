import stringWidth from "string-width";

/** The scripts that put no spaces between words. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const OPENING_MARK = /[\p{Ps}\p{Pi}]$/u;
/** `Intl.Segmenter` takes quadratic time on Node 20, so it gets a long text in parts. */
const PART = /.{1,500}\p{M}{0,30}/gsu;

const segmenters: Partial<Record<"word" | "grapheme", Intl.Segmenter>> = {};

/** Breaks one visible line between words, in any script. The rows add up to the line, so one may end in a space. */
export function breakLine(line: string, width: number): string[] {
  const rows: string[] = [];
  let row = "";
  let used = 0;
  for (const word of listWords(line)) {
    const whole = measure(word);
    for (const { text, size, needs } of whole.needs > width ? listCharacters(word).map(measure) : [whole]) {
      if (row && used + needs > width) {
        rows.push(row);
        row = "";
        used = 0;
      }
      row += text;
      used += size;
    }
  }
  return [...rows, row];
}

/** The space after a word may hang over the edge, so the word `needs` no room for it. */
function measure(text: string): { text: string; size: number; needs: number } {
  const size = stringWidth(text);
  return { text, size, needs: text.length > 1 && text.endsWith(" ") ? size - 1 : size };
}

/** Each word with its punctuation, and with the space after it. */
function listWords(line: string): string[] {
  return (line.match(/[^ ]+ ?| /g) ?? []).flatMap((run) => (UNSPACED.test(run) ? splitUnspaced(run) : run));
}

function splitUnspaced(run: string): string[] {
  const words: string[] = [];
  let previous = "";
  for (const { segment, isWordLike } of segmentBy("word", run)) {
    const startsWord = (isWordLike || OPENING_MARK.test(segment)) && !OPENING_MARK.test(previous);
    words.push(startsWord ? segment : (words.pop() ?? "") + segment);
    previous = segment;
  }
  return words;
}

/** Characters as a reader sees them: an accent stays on its letter, and an emoji stays whole. */
function listCharacters(word: string): string[] {
  return /^[ -~]*$/.test(word) ? [...word] : segmentBy("grapheme", word).map(({ segment }) => segment);
}

function segmentBy(granularity: "word" | "grapheme", text: string): Intl.SegmentData[] {
  const segmenter = segmenters[granularity] ?? new Intl.Segmenter(undefined, { granularity });
  segmenters[granularity] = segmenter;
  return (text.match(PART) ?? []).flatMap((part) => [...segmenter.segment(part)]);
}
