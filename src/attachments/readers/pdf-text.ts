const IDEOGRAPH = "[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}]";
const WIDE_SET = new RegExp(`${IDEOGRAPH}(?: ${IDEOGRAPH}){3,1000}`, "gu");

const COMBINING: Record<string, string> = {
  "¨": "\u0308",
  "´": "\u0301",
  ˆ: "\u0302",
  "˜": "\u0303",
  ˇ: "\u030c",
  "˘": "\u0306",
  "˚": "\u030a",
  "¸": "\u0327",
};

function addAccent(_match: string, accent: string, letter: string): string {
  return `${letter === "ı" ? "i" : letter}${COMBINING[accent]}`;
}

/** The text that PDFium gives for a page, with its words as a person would type them. */
export function normalise(text: string): string {
  return (
    text
      .replace(/\r\n?/g, "\n")
      // PDFium joins a hyphenated line to the next with U+FFFE. Before a capital or a digit, the hyphen is a real one.
      .replace(/(?<=\p{Ll})\ufffe(?=[\p{Lu}\d])|(?<=\d)\ufffe/gu, "-")
      .replace(/\u00ad\n?|\ufffe|[^\P{Cc}\n\t]/gu, "")
      // TeX sets an accent as a character of its own, before its letter. Before a consonant, ´ is an apostrophe.
      .replace(/([¨ˆ˜ˇ˘˚¸]|´(?=[aeiouyı]))([a-zı])/gi, addAccent)
      // Chinese and Japanese that is set wide comes with a space after each character.
      .replace(WIDE_SET, (run) => run.replaceAll(" ", ""))
      // NFKC would turn 10⁶ into 106, and 1½ into 11⁄2, and it´s into two words.
      .replace(/[^\p{No}´]{1,10000}/gu, (run) => run.normalize("NFKC"))
      .trim()
  );
}
