import { concatenate, joinCells, labelled, type Rules, readCount, readFlow } from "./flow.js";
import type { Part } from "./parts.js";
import { type Element, findAll, listChildren, ownText } from "./xml.js";

/** The text of Word's markup, and of the shapes and equations that all of Office shares. */
export function readMarkup(element: Element): string {
  return readFlow(element, RULES);
}

/** The text of the SmartArt and the chart titles that a part shows, which are parts of their own. */
export function readGraphics(part: Part): string {
  const read = (label: string, type: string): string =>
    concatenate(part.list(type), (graphic) => labelled(label, readMarkup(graphic.parse())));
  return read("Diagram", "diagramData") + read("Chart", "chart");
}

/** The mark of a footnote or an endnote, or of a reference to one. */
export function markNote({ name, attributes }: Element): string {
  return `[^${name.startsWith("w:endnote") ? "e" : ""}${attributes.get("w:id") ?? ""}]`;
}

const paragraph = (element: Element): string => `${readMarkup(element)}\n`;
/** An equation's argument, in brackets if it would run into its neighbours. */
const group = (element: Element): string => readMarkup(element).replace(/^.{2,}$/s, "($&)");

// Field codes and deleted text stand in elements of their own, and so are left out by having no rule.
const RULES: Rules = {
  "w:t": ownText,
  "a:t": ownText,
  "m:t": ownText,
  "w:p": paragraph,
  "a:p": paragraph,
  "w:tr": (row) => joinCells(readCells(row)),
  "a:tr": (row) => joinCells(readCells(row)),
  "w:tab": "\t",
  "w:ptab": "\t",
  "w:br": "\n",
  "w:cr": "\n",
  "a:br": "\n",
  "w:noBreakHyphen": "-",
  "w:footnoteReference": markNote,
  "w:endnoteReference": markNote,
  "w:txbxContent": (box) => `\n${readMarkup(box)}`,
  "m:num": group,
  "m:den": (element) => `/${group(element)}`,
  "m:sup": (element) => group(element).replace(/^(?=.)/s, "^"),
  "m:sub": (element) => group(element).replace(/^(?=.)/s, "_"),
  // Tab stops, tracked deletions, and the reading aids above a word, which would split it.
  "w:pPr": "",
  "w:del": "",
  "w:moveFrom": "",
  "w:rt": "",
  "a:fld": (field) => (field.attributes.get("type") === "slidenum" ? "" : readMarkup(field)),
  // The same content, for newer and for older programs.
  "mc:AlternateContent": (alternatives) => {
    for (const alternative of listChildren(alternatives)) {
      const text = readMarkup(alternative);
      if (text.trim()) return text;
    }
    return "";
  },
};

function* readCells(row: Element): Generator<[number, string]> {
  let column = 0;
  for (const cell of findAll(row, "w:tc", "a:tc", "w:gridBefore")) {
    let span = readCount(cell, "w:val");
    const readSpan = (properties: Element): string => {
      for (const child of listChildren(properties)) if (child.name === "w:gridSpan") span = readCount(child, "w:val");
      return "";
    };
    yield [column, readFlow(cell, { ...RULES, "w:tcPr": readSpan })];
    column += span;
  }
}
