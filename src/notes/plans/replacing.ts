import { quoted, refuse } from "../../system/refusal.js";
import { measureSharedEnds } from "../../system/replace-text.js";
import { checkSize } from "../limits.js";
import { applySplices, convertLineEndings, detectLineEnding, type Splice } from "../markdown/lines.js";

/** `find` is matched as `read_note` shows the text: whatever the line endings, and in either Unicode form. */
function locate(text: string, find: string): { shown: string; sought: string | undefined } {
  const shown = convertLineEndings(text, "\n");
  const asked = convertLineEndings(find, "\n");
  return {
    shown,
    sought: [asked, asked.normalize("NFC"), asked.normalize("NFD")].find((form) => shown.includes(form)),
  };
}

export function replaceOnce(text: string, find: string, replacement: string, noun: "note" | "file" = "note"): string {
  const { shown, sought } = locate(text, find);
  if (sought === undefined)
    throw refuse(`The ${noun} does not hold ${quoted(find)}.`, `Call read_${noun}, and copy the text exactly.`);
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
