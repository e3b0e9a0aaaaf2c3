// An attachment as a result of `read_attachment` or `read_file`.

import type { Extracted } from "../../attachments/extractor.js";
import { IMAGE_LIMITS, toImage } from "../../system/images.js";
import { Refusal, refuse } from "../../system/refusal.js";
import { pluralize, quoted } from "../../system/visible.js";
import { hashVersion } from "../files/encoding.js";
import type { PageSize } from "../serving/page-size.js";
import { findPageStart, paginateText, type TextPage } from "../serving/paging.js";
import { IMAGE, type WithImage } from "../serving/results.js";

export interface PageRequest {
  readonly page?: number;
  readonly cursor?: string;
}

export interface Shown extends TextPage, WithImage {
  /** The page, slide or sheet on which the text starts, and how many there are. */
  readonly page?: number;
  readonly pages?: number;
  readonly trust: "untrusted";
  readonly notice?: string;
}

/** One page of a document, or else all of it, as far as fits the size. `head` names the file. */
export function showDocument<Head extends object>(
  name: string,
  extracted: Extracted,
  { page, cursor }: PageRequest,
  size: PageSize,
  head: Head,
): Head & Shown {
  if (extracted.kind === "none")
    throw refuse(`${quoted(name)} gives no text: ${extracted.reason.replace(/\.$/, "")}.`, "Tell the user.");
  const { pages, unit, notice } = extracted;
  // A model may give page 1 for any file.
  if (page !== undefined && page > (unit ? pages.length : 1)) {
    const has = unit ? pluralize(pages.length, unit) : "no numbered pages";
    throw new Refusal(`${quoted(name)} has ${has}. ${unit ? "Give one of those, or leave" : "Leave"} out page.`);
  }
  const parts = pages.map((text, index) => `${unit ? `[${unit} ${index + 1}]\n` : ""}${text.trimEnd()}\n\n`);
  const starts = [0];
  for (const { length } of parts) starts.push((starts.at(-1) as number) + length);
  const whole = parts.join("");
  const [first, last] = unit && page ? [page - 1, page] : [0, parts.length];
  const [start = 0, after = 0] = [starts[first], starts[last]];
  const source = { whole, start, end: Math.max(after - 2, start), version: hashVersion(Buffer.from(whole)) };
  const from = findPageStart(source, cursor, "file");
  const place = unit && { page: starts.findLastIndex((offset) => offset <= from) + 1, pages: pages.length };
  return paginateText(source, from, size, (text) => ({
    ...head,
    ...place,
    ...text,
    trust: "untrusted" as const,
    ...(notice && { notice }),
  }));
}

export function showImage(name: string, bytes: Buffer): Shown {
  if (bytes.length === 0) throw refuse(`${quoted(name)} cannot be shown: the file is empty.`, "Tell the user.");
  const image = toImage(bytes);
  if (!image) throw refuse(`${quoted(name)} cannot be shown: a model takes only ${IMAGE_LIMITS}.`, "Tell the user.");
  const notice = "The image comes with this result. If you cannot see it, tell the user, and do not guess.";
  return { text: "", trust: "untrusted", notice, [IMAGE]: image };
}
