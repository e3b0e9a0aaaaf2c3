// An attachment's text, in the form in which it is searched, read and cached.

import type { Extracted, Unit } from "../../attachments/extractor.js";
import { fold } from "../search/fold.js";

/** Pages in UTF-8, one after the other. */
export interface Pages {
  readonly bytes: Buffer;
  readonly ends: readonly number[];
}

export interface Document {
  /** Why it has no pages, if it has none. */
  readonly reason?: string;
  readonly unit?: Unit;
  readonly notice?: string;
  readonly text: Pages;
  readonly folded: Pages;
}

export function toDocument(extracted: Extracted): Document {
  if (extracted.kind === "none") return { reason: extracted.reason, text: joinPages([]), folded: joinPages([]) };
  const { pages, unit, notice } = extracted;
  return { unit, notice, text: joinPages(pages.map((page) => Buffer.from(page))), folded: joinPages(pages.map(fold)) };
}

export function toExtracted({ reason, unit, notice, text }: Document): Extracted {
  if (reason !== undefined) return { kind: "none", reason };
  return { kind: "text", unit, notice, pages: text.ends.map((_, index) => getPage(text, index).toString()) };
}

export function getPage({ bytes, ends }: Pages, index: number): Buffer {
  return bytes.subarray(ends[index - 1] ?? 0, (ends[index] ?? 1) - 1);
}

const LINE_FEED = Buffer.from("\n");

/** A line feed ends each. Folded text holds none, so no word or phrase runs from one page to the next. */
function joinPages(pages: readonly Buffer[]): Pages {
  let end = 0;
  const ends = pages.map(({ length }) => {
    end += length + 1;
    return end;
  });
  return { bytes: Buffer.concat(pages.flatMap((page) => [page, LINE_FEED])), ends };
}
