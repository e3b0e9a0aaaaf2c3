import { takeStart } from "../../system/visible.js";
import type { Kind } from "../kinds.js";
import { type Limits, MAX_CHARACTERS, MAX_PAGES } from "./limits.js";
import { readBase, readCanvas } from "./obsidian.js";
import { readOffice } from "./office.js";
import { listPages } from "./page-list.js";
import { readPdf } from "./pdf.js";
import { type Extracted, NoText, type PageSource } from "./result.js";

const READERS: Record<Kind, (bytes: Buffer, limits: Limits) => PageSource | Promise<PageSource>> = {
  pdf: readPdf,
  docx: readOffice,
  pptx: readOffice,
  xlsx: readOffice,
  odf: readOffice,
  canvas: readCanvas,
  base: readBase,
};

const SCAN_ADVICE = "Run text recognition (OCR) on it, or save the page as an image.";

/** A file's text, cut at the limits. Throws `NoText` or `OverLimit`. It blocks, so it belongs in the worker. */
export async function extractText(kind: Kind, bytes: Uint8Array, limits: Limits): Promise<Extracted> {
  if (bytes.length === 0) throw new NoText("it is empty. If it is kept in the cloud, download it first.");
  const source = await READERS[kind](Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), limits);
  const { unit } = source;
  const { pages, cut } = takePages(source);
  const notices = [...(source.notices ?? []), ...(cut ? [`${cut} Split the file to read the rest.`] : [])];
  const blank = pages.flatMap((page, index) => (/\S/.test(page) ? [] : index + 1));
  if (blank.length === pages.length) {
    const cause =
      kind === "pdf"
        ? `its pages are scanned, drawn or blank. ${SCAN_ADVICE}`
        : "it is blank, or holds only pictures or embedded files. Save those as files of their own.";
    throw new NoText([cause, ...notices].join(" "));
  }
  if (unit && blank.length > 0) notices.unshift(`No text on ${listPages(unit, blank)}: a scan, a picture or blank.`);
  return { kind: "text", pages, ...(unit && { unit }), ...(notices.length > 0 && { notice: notices.join(" ") }) };
}

function takePages({ pages: source, unit }: PageSource): { pages: string[]; cut?: string } {
  const pages: string[] = [];
  let room = MAX_CHARACTERS;
  for (const page of source) {
    if (pages.length === MAX_PAGES) return { pages, cut: `Only the first ${MAX_PAGES} ${unit}s were read.` };
    if (page.length > room) {
      pages.push(takeStart(page, room));
      const place = unit ? `, in ${unit} ${pages.length}` : "";
      return { pages, cut: `The text is cut at ${MAX_CHARACTERS} characters${place}.` };
    }
    pages.push(page);
    room -= page.length;
  }
  return { pages };
}
