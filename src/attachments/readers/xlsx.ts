import { concatenate, joinCells, labelled, type Rules, readFlow, tidy } from "./flow.js";
import { checkCount } from "./limits.js";
import { type NumberFormat, parseNumberFormat } from "./number-format.js";
import { readGraphics, readMarkup } from "./ooxml-text.js";
import type { Part } from "./parts.js";
import { damaged, type PageSource } from "./result.js";
import { type Element, findAll, listChildren, ownText } from "./xml.js";

interface Workbook {
  readonly strings: readonly string[];
  /** By the index of a cell's style. */
  readonly formats: readonly NumberFormat[];
  readonly isFrom1904: boolean;
}

/** Excel itself stops at about 65,000. */
const MAX_STYLES = 200_000;
const GENERAL = parseNumberFormat(0);

/** Rich text, without its phonetic readings. */
const STRING: Rules = { "x:t": (element) => unescapeText(ownText(element)), "x:rPh": "" };

export function readXlsx(part: Part, root: Element): PageSource {
  return { unit: "sheet", pages: readSheets(part, root) };
}

function* readSheets(part: Part, root: Element): Generator<string> {
  const [[shared], [styles]] = [part.list("sharedStrings"), part.list("styles")];
  const strings = shared ? Array.from(findAll(shared.parse(), "x:si"), (item) => readFlow(item, STRING)) : [];
  const formats = styles ? readFormats(styles.parse()) : [];
  let isFrom1904 = false;
  for (const element of findAll(root, "x:workbookPr", "x:sheet")) {
    const { name, attributes } = element;
    if (name === "x:workbookPr") isFrom1904 = isTrue(attributes.get("date1904"));
    else {
      // A macro's module is listed as a sheet with no part.
      const text = attributes.get("r:id") ? readSheet(part.follow(element), { strings, formats, isFrom1904 }) : "";
      yield tidy(`Sheet: ${unescapeText(attributes.get("name") ?? "")}\n${text}`);
    }
  }
}

function readFormats(styles: Element): NumberFormat[] {
  const custom = new Map<number, NumberFormat>();
  const ids: number[] = [];
  for (const list of findAll(styles, "x:numFmts", "x:cellXfs")) {
    for (const { name, attributes } of findAll(list, "x:numFmt", "x:xf")) {
      const id = Number(attributes.get("numFmtId") ?? 0);
      checkCount(ids.length + custom.size, MAX_STYLES, "styles");
      if (name === "x:xf") ids.push(id);
      else custom.set(id, parseNumberFormat(attributes.get("formatCode") ?? id));
    }
  }
  return ids.map((id) => custom.get(id) ?? parseNumberFormat(id));
}

function readSheet(sheet: Part, workbook: Workbook): string {
  const rows = concatenate(findAll(sheet.parse(), "x:row"), (row) => joinCells(readCells(row, workbook)));
  const comments = concatenate(sheet.list("comments"), (part) =>
    concatenate(findAll(part.parse(), "x:comment"), (comment) =>
      labelled(`Comment on ${comment.attributes.get("ref") ?? "a cell"}`, readFlow(comment, STRING)),
    ),
  );
  const drawings = concatenate(
    sheet.list("drawing"),
    (part) => labelled("Text box", readMarkup(part.parse())) + readGraphics(part),
  );
  return rows + comments + drawings;
}

function* readCells(row: Element, workbook: Workbook): Generator<[number, string]> {
  let column = -1;
  for (const cell of findAll(row, "x:c")) {
    const letters = /^[A-Z]{1,3}/.exec(cell.attributes.get("r") ?? "")?.[0];
    column = letters ? [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0) - 1 : column + 1;
    yield [column, readCell(cell, workbook)];
  }
}

function readCell(cell: Element, { strings, formats, isFrom1904 }: Workbook): string {
  const type = cell.attributes.get("t") ?? "n";
  let [value, formula] = ["", ""];
  for (const child of listChildren(cell)) {
    if (child.name === "x:is") return readFlow(child, STRING);
    if (child.name === "x:v") value = ownText(child).trim();
    if (child.name === "x:f") formula = ownText(child);
  }
  // Only a spreadsheet program stores a formula's result, which may be an empty string.
  if (!value) return formula && type !== "str" ? `=${formula}` : "";
  if (type === "b") return isTrue(value) ? "TRUE" : "FALSE";
  if (type === "s") {
    const text = strings[Number(value)];
    if (text === undefined) throw damaged("a cell's text is missing");
    return text;
  }
  if (type !== "n" || !Number.isFinite(Number(value))) return unescapeText(value);
  return (formats[Number(cell.attributes.get("s") ?? 0)] ?? GENERAL)(value, isFrom1904);
}

function isTrue(value: string | undefined): boolean {
  return value === "1" || value === "true";
}

/** Excel writes a character that XML cannot hold as `_x000D_`. */
function unescapeText(text: string): string {
  return text.replace(/_x([\da-fA-F]{4})_/g, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
}
