import { refuse } from "../../system/refusal.js";
import { measureSharedEnds } from "../../system/replace-text.js";
import { quoted } from "../../system/visible.js";
import { checkSize } from "../limits.js";
import { applySplices, convertLineEndings, detectLineEnding, type Range, type Splice } from "./lines.js";
import { foldLookalikes } from "./lookalikes.js";

/** `find` is matched as `read_note` shows the text: whatever the line endings, and in either Unicode form. */
function locate(text: string, find: string): { shown: string; sought: string | undefined } {
  const shown = convertLineEndings(text, "\n");
  const asked = convertLineEndings(find, "\n");
  return {
    shown,
    sought: [asked, asked.normalize("NFC"), asked.normalize("NFD")].find((form) => shown.includes(form)),
  };
}

/** In prose, a passage that differs from `find` only in characters that look alike will do, if it is the only one. */
export function replaceInNote(
  note: string,
  find: string,
  replacement: string,
  part?: Range,
): { text: string; notice?: string } {
  const { start, end } = part ?? { start: 0, end: note.length };
  const text = note.slice(start, end);
  const { shown, sought } = locate(text, find);
  const asked = convertLineEndings(find, "\n");
  const [alike, other] = sought === undefined ? findLookalikes(shown, asked) : [];
  const wanted = convertLineEndings(replacement, "\n");
  const isAlike = alike !== undefined && other === undefined;
  const edited = isAlike
    ? replaceOnce(text, alike, keepSpelling(alike, asked, wanted))
    : replaceOnce(text, find, replacement, part ? "section" : "note");
  return {
    text:
      note.slice(0, start) +
      (/[\r\n]/.test(text) ? edited : convertLineEndings(edited, detectLineEnding(note))) +
      note.slice(end),
    notice: isAlike ? describeDifference(alike, asked, "The note") : undefined,
  };
}

/** The first two passages that look like `find`. */
function findLookalikes(text: string, find: string): string[] {
  const [folded, sought] = [foldLookalikes(text), foldLookalikes(find).text];
  const found: string[] = [];
  for (
    let at = sought ? folded.text.indexOf(sought) : -1;
    at >= 0 && found.length < 2;
    at = folded.text.indexOf(sought, at + 1)
  ) {
    const [start, end] = [folded.toSource(at), folded.toSource(at + sought.length)];
    if (start !== undefined && end !== undefined) found.push(text.slice(start, end));
  }
  return found;
}

/** The replacement, with the passage's own characters where it only repeats the start or the end of `find`. */
function keepSpelling(passage: string, find: string, replacement: string): string {
  const [lead, tail] = measureSharedEnds(find, replacement);
  const { text, toSource } = foldLookalikes(passage);
  const [head, foot] = [find.slice(0, lead), find.slice(find.length - tail)].map((one) => foldLookalikes(one).text) as [
    string,
    string,
  ];
  const [start, end] = [toSource(head.length), toSource(text.length - foot.length)];
  if (start === undefined || end === undefined || start > end || !text.startsWith(head) || !text.endsWith(foot))
    return replacement;
  return passage.slice(0, start) + replacement.slice(lead, replacement.length - tail) + passage.slice(end);
}

/** How a passage that only looks like `find` differs from it, if the text has one. `holder` starts the sentence. */
export function describeLookalike(text: string, find: string, holder: string): string | undefined {
  const asked = convertLineEndings(find, "\n");
  const [alike] = findLookalikes(convertLineEndings(text, "\n"), asked);
  return alike && describeDifference(alike, asked, holder);
}

function describeDifference(passage: string, find: string, holder: string): string {
  const [lead] = measureSharedEnds(passage, find);
  const [own, given] = [passage, find].map((text) => {
    const code = text.codePointAt(lead);
    return code === undefined
      ? "nothing"
      : `${quoted(String.fromCodePoint(code))} (U+${code.toString(16).toUpperCase().padStart(4, "0")})`;
  });
  return `${holder} has ${own} where find has ${given}.`;
}

export function replaceOnce(
  text: string,
  find: string,
  replacement: string,
  noun: "note" | "section" | "file" = "note",
): string {
  const { shown, sought } = locate(text, find);
  if (sought === undefined) {
    const problem = [`The ${noun} does not hold ${quoted(find)}.`, describeLookalike(text, find, "A passage like it")];
    throw refuse(
      problem.filter(Boolean).join(" "),
      `Call read_${noun === "file" ? noun : "note"}, and copy the text exactly.`,
    );
  }
  let [count, at] = [0, shown.indexOf(sought)];
  for (; at >= 0 && count < 1000; at = shown.indexOf(sought, at + 1)) count++;
  if (count > 1)
    throw refuse(
      `find matches ${at < 0 ? "" : "over "}${count} times.`,
      "Add the text around it, so that it matches once.",
    );
  return applySplices(text, listReplacements(text, find, replacement));
}

export function listReplacements(text: string, find: string, replacement: string): Splice[] {
  const { shown, sought } = locate(text, find);
  if (sought === undefined) return [];
  // What the two texts share at either end keeps its own line endings.
  const wanted = convertLineEndings(replacement, "\n");
  const [lead, tail] = measureSharedEnds(sought, wanted);
  const middle = convertLineEndings(wanted.slice(lead, wanted.length - tail), detectLineEnding(text));
  // In the shown text a CRLF is one character. The offsets come in rising order.
  let [passed, next] = [0, text.indexOf("\r\n")];
  const toSource = (offset: number): number => {
    for (; next >= 0 && next < offset + passed; next = text.indexOf("\r\n", next + 2)) passed++;
    return offset + passed;
  };
  const splices: Splice[] = [];
  for (let at = shown.indexOf(sought); at >= 0; at = shown.indexOf(sought, at + sought.length)) {
    splices.push({ start: toSource(at + lead), end: toSource(at + sought.length - tail), text: middle });
    checkSize(0, splices.length * middle.length);
  }
  return splices;
}
