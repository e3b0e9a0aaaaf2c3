import { MAX_CHARACTERS } from "./limits.js";
import type { Element } from "./xml.js";

/** What an element stands for, by its name. One with no rule stands for its children. */
export type Rules = Readonly<Record<string, string | ((element: Element) => string)>>;

/** As in Excel. */
export const MAX_COLUMNS = 16_384;

/** The text of an element's children. Text that stands between them counts only if `readText` is given. */
export function readFlow(parent: Element, rules: Rules, readText?: (text: string) => string): string {
  return concatenate(parent.content(), (child) => {
    if (typeof child === "string") return readText?.(child) ?? "";
    const rule = rules[child.name] ?? readFlow(child, rules, readText);
    return typeof rule === "string" ? rule : rule(child);
  });
}

/** Joins the items' texts, and stops once that is sure to be cut. So a small file cannot make a huge text. */
export function concatenate<Item>(items: Iterable<Item>, read: (item: Item) => string): string {
  let text = "";
  for (const item of items) {
    text += read(item);
    if (text.length > 2 * MAX_CHARACTERS) return text.slice(0, 2 * MAX_CHARACTERS);
  }
  return text;
}

/** A row as one line, with a tab before each column but the first. An empty row gives nothing. */
export function joinCells(cells: Iterable<[column: number, text: string]>): string {
  let last = 0;
  const line = concatenate(cells, ([column, text]) => {
    const flat = toLine(text);
    if (!flat) return "";
    const gap = Math.max(Math.min(column - last, MAX_COLUMNS), column === 0 && last === 0 ? 0 : 1);
    last = column;
    return "\t".repeat(gap) + flat;
  });
  return line && `${line}\n`;
}

export function toLine(text: string): string {
  return text.trim().replace(/[\t\r\n]+/g, " ");
}

/** A count from an attribute: a whole number, and at least 1. */
export function readCount(element: Element, attribute: string): number {
  const count = Number(element.attributes.get(attribute));
  return Number.isSafeInteger(count) && count > 1 ? count : 1;
}

/** Text that stands apart from the body, under a label, with a blank line before it. Nothing, if it is blank. */
export function labelled(label: string, text: string): string {
  return text.trim() && `\n${label}: ${text.trim()}\n`;
}

/** Without blank lines at its ends, or several in a row. A first row keeps its empty cells. */
export function tidy(text: string): string {
  return text
    .replace(/\n{3,}/g, "\n\n")
    .replace(/^\n+/, "")
    .trimEnd();
}
