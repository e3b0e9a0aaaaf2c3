import { concatenate, labelled, tidy } from "./flow.js";
import { markNote, readGraphics, readMarkup } from "./ooxml-text.js";
import type { Part } from "./parts.js";
import type { PageSource } from "./result.js";
import { type Element, findAll } from "./xml.js";

/** The body, and then all that stands beside it. A Word file does not record its pages. */
export function readDocx(document: Part, root: Element): PageSource {
  const readMargins = (type: string, label: string): string =>
    [...new Set(document.list(type).map((part) => labelled(label, readMarkup(part.parse()))))].join("");
  const readNotes = (type: string, label: (note: Element) => string): string =>
    concatenate(document.list(`${type}s`), (part) =>
      concatenate(findAll(part.parse(), `w:${type}`), (note) => labelled(label(note), readMarkup(note))),
    );
  const text = [
    readMarkup(root),
    readGraphics(document),
    readNotes("footnote", markNote),
    readNotes("endnote", markNote),
    readNotes("comment", ({ attributes }) => `Comment by ${attributes.get("w:author") || "someone"}`),
    readMargins("header", "Header"),
    readMargins("footer", "Footer"),
  ];
  const hasImports = document.list("aFChunk").length > 0;
  return {
    pages: [tidy(text.join(""))],
    notices: hasImports ? ["Content that it imports from another format was not read: save it again in Word."] : [],
  };
}
