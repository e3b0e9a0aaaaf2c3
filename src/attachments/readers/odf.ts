import {
  concatenate,
  joinCells,
  labelled,
  MAX_COLUMNS,
  type Rules,
  readCount,
  readFlow,
  tidy,
  toLine,
} from "./flow.js";
import { encrypted, NoText, type PageSource } from "./result.js";
import { type Element, findAll, ownText, parseXml } from "./xml.js";
import type { Archive } from "./zip.js";

/** A sheet often repeats a cell or a row up to its edge. Past this many, the count is given instead. */
const MAX_REPEATS = 100;

export function readOdf(archive: Archive): PageSource {
  const find = (part: string, ...names: string[]): Iterable<Element> =>
    archive.has(part) ? findAll(parseXml(archive.read(part)), ...names) : [];
  // An encrypted file has its manifest in the clear.
  const [cipher] = find("META-INF/manifest.xml", "manifest:encryption-data");
  if (cipher) throw encrypted();
  const [body] = find("content.xml", "office:text", "office:spreadsheet", "office:presentation", "office:drawing");
  if (!body) throw new NoText("it is not a text, a spreadsheet, a presentation or a drawing. Export it as a PDF.");
  if (body.name === "office:spreadsheet") return { unit: "sheet", pages: readPages(body, "table:table") };
  if (body.name !== "office:text") {
    return { unit: body.name === "office:drawing" ? "page" : "slide", pages: readPages(body, "drawing:page") };
  }
  const text = readBlocks(body);
  const margins = ["header", "footer"].flatMap((name) => ["", "-left", "-first"].map((end) => `style:${name}${end}`));
  const texts = Array.from(find("styles.xml", ...margins), (margin) =>
    labelled(margin.name.includes("header") ? "Header" : "Footer", readBlocks(margin)),
  );
  return { pages: [tidy(text + concatenate(new Set(texts), String))] };
}

function* readPages(body: Element, name: string): Generator<string> {
  for (const page of findAll(body, name)) {
    const title = name === "table:table" ? `Sheet: ${page.attributes.get("table:name") ?? ""}\n` : "";
    yield tidy(title + readBlocks(page));
  }
}

function readBlocks(element: Element): string {
  return readFlow(element, RULES);
}

/** Its notes and comments follow it, since they may stand in the middle of a word. */
function readParagraph(paragraph: Element): string {
  const asides: string[] = [];
  const setAside = (aside: Element): string => {
    asides.push(readAside(aside));
    return "";
  };
  const rules = { ...RULES, "text:note": setAside, "office:annotation": setAside };
  return `${readFlow(paragraph, rules, (text) => text.replace(/[ \t\n]+/g, " "))}${concatenate(asides, String)}\n`;
}

function readAside(aside: Element): string {
  return ` [${aside.name === "text:note" ? "Note" : "Comment"}: ${toLine(readBlocks(aside))}]`;
}

const RULES: Rules = {
  "text:p": readParagraph,
  "text:h": readParagraph,
  "text:s": (spaces) => " ".repeat(Math.min(readCount(spaces, "text:c"), MAX_REPEATS)),
  "text:tab": "\t",
  "text:line-break": "\n",
  "text:note-ref": (reference) => `[${ownText(reference)}]`,
  "office:annotation": (comment) => `${readAside(comment).trim()}\n`,
  "presentation:notes": (notes) => labelled("Notes", readBlocks(notes)),
  "text:number": (number) => `${ownText(number)} `,
  "drawing:frame": readShape,
  "drawing:custom-shape": readShape,
  "table:table-row": (row) => {
    const line = joinCells(readCells(row));
    const count = readCount(row, "table:number-rows-repeated");
    return line && concatenate(repeat(line, count, `[${count} such rows in all]\n`), String);
  },
  // Deleted text, reading aids, and what is not shown as text.
  "text:tracked-changes": "",
  "table:tracked-changes": "",
  "text:ruby-text": "",
  "text:page-number": "",
  "text:script": "",
  "office:binary-data": "",
  "svg-compatible:title": "",
  "svg-compatible:desc": "",
};

function readShape(shape: Element): string {
  const text = readBlocks(shape);
  return text.trim() && `\n${text}`;
}

function repeat(text: string, count: number, summary: string): string[] {
  return count > MAX_REPEATS ? [text, summary] : Array<string>(count).fill(text);
}

function* readCells(row: Element): Generator<[number, string]> {
  let column = 0;
  for (const cell of findAll(row, "table:table-cell", "table:covered-table-cell")) {
    const count = readCount(cell, "table:number-columns-repeated");
    const text = readBlocks(cell).trim() || readValue(cell);
    if (text) {
      const copies = repeat(text, count, `[${count} such cells in all]`);
      yield* copies.map((copy, index): [number, string] => [column + index, copy]);
    }
    column += Math.min(count, MAX_COLUMNS);
  }
}

/** For a cell whose writer stored the value, and not how it is shown. */
function readValue({ attributes }: Element): string {
  const names = ["string-value", "date-value", "time-value", "boolean-value", "value"];
  return names.map((name) => attributes.get(`office:${name}`)).find((value) => value !== undefined) ?? "";
}
