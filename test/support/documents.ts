// Small files of each kind of attachment, with only the parts that a reader of text needs.
import { strToU8, zipSync } from "fflate";

export type Parts = Record<string, string | Uint8Array>;

const OOXML = "http://schemas.openxmlformats.org";
const NAMESPACES = Object.entries({
  w: `${OOXML}/wordprocessingml/2006/main`,
  p: `${OOXML}/presentationml/2006/main`,
  a: `${OOXML}/drawingml/2006/main`,
  m: `${OOXML}/officeDocument/2006/math`,
  r: `${OOXML}/officeDocument/2006/relationships`,
  mc: `${OOXML}/markup-compatibility/2006`,
  draw: "urn:oasis:names:tc:opendocument:xmlns:drawing:1.0",
  ...Object.fromEntries(
    ["office", "text", "table", "presentation", "style", "manifest"].map((name) => [
      name,
      `urn:oasis:names:tc:opendocument:xmlns:${name}:1.0`,
    ]),
  ),
})
  .map(([prefix, address]) => `xmlns:${prefix}="${address}"`)
  .join(" ");

const escapeXml = (text: string) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
const eachLine = (text: string, wrap: (line: string) => string) => text.split("\n").map(escapeXml).map(wrap).join("");

export function zip(parts: Parts, level: 0 | 1 = 1): Buffer {
  const files = Object.entries(parts).map(([name, part]) => [name, typeof part === "string" ? strToU8(part) : part]);
  return Buffer.from(zipSync(Object.fromEntries(files), { level, mtime: "2020-01-01" }));
}

/** A part with the usual prefixes. A name with none is a spreadsheet's. */
export function xml(root: string, content: string): string {
  return `<?xml version="1.0"?><${root} xmlns="${OOXML}/spreadsheetml/2006/main" ${NAMESPACES}>${content}</${root}>`;
}

/** A part's links, whose ids are `r0`, `r1` and so on. */
export function links(...targets: [type: string, target: string][]): string {
  const items = targets.map(
    ([type, target], index) =>
      `<Relationship Id="r${index}" Type="${OOXML}/officeDocument/2006/relationships/${type}" Target="${target}"/>`,
  );
  return `<Relationships xmlns="${OOXML}/package/2006/relationships">${items.join("")}</Relationships>`;
}

/** The parts of a package. Each of `linked` is in the main part's folder, as `0.xml`, `1.xml` and so on. */
export function officeParts(main: string, ...linked: [type: string, content: string][]): Record<string, string> {
  return {
    "_rels/.rels": links(["officeDocument", "doc/main.xml"]),
    "doc/main.xml": main,
    "doc/_rels/main.xml.rels": links(...linked.map(([type], index): [string, string] => [type, `${index}.xml`])),
    ...Object.fromEntries(linked.map(([, content], index) => [`doc/${index}.xml`, content])),
  };
}

export const wordText = (text: string) => eachLine(text, (line) => `<w:p><w:r><w:t>${line}</w:t></w:r></w:p>`);
export const shapeText = (text: string) => eachLine(text, (line) => `<a:p><a:r><a:t>${line}</a:t></a:r></a:p>`);

/** A paragraph for each line. */
export function docx(text: string): Buffer {
  return zip(officeParts(xml("w:document", `<w:body>${wordText(text)}</w:body>`)));
}

export function pptx(...slides: string[]): Buffer {
  const list = slides.map((_, index) => `<p:sldId r:id="r${index}"/>`).join("");
  const parts = slides.map((text): [string, string] => ["slide", xml("p:sld", shapeText(text))]);
  return zip(officeParts(xml("p:presentation", `<p:sldIdLst>${list}</p:sldIdLst>`), ...parts));
}

/** The rows of each sheet, by its name. */
export function xlsx(sheets: Record<string, (string | number)[][]>): Buffer {
  const cell = (value: string | number) =>
    typeof value === "number" ? `<c><v>${value}</v></c>` : `<c t="inlineStr"><is><t>${escapeXml(value)}</t></is></c>`;
  const list = Object.keys(sheets).map((name, index) => `<sheet name="${escapeXml(name)}" r:id="r${index}"/>`);
  const parts = Object.values(sheets).map((rows): [string, string] => [
    "worksheet",
    xml("worksheet", `<sheetData>${rows.map((row) => `<row>${row.map(cell).join("")}</row>`).join("")}</sheetData>`),
  ]);
  return zip(officeParts(xml("workbook", `<sheets>${list.join("")}</sheets>`), ...parts));
}

export function odfParts(kind: string, content: string): Record<string, string> {
  const body = `<office:body><office:${kind}>${content}</office:${kind}></office:body>`;
  return { "content.xml": xml("office:document-content", body) };
}

export function odt(text: string): Buffer {
  const paragraphs = eachLine(text, (line) => `<text:p>${line}</text:p>`);
  return zip(odfParts("text", paragraphs));
}

/** A PDF of these objects, numbered from 1. The first is the catalog. */
export function pdfOfObjects(objects: string[], trailer = ""): Buffer {
  let file = "%PDF-1.4\n";
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const end = `trailer\n<</Size ${objects.length + 1}/Root 1 0 R${trailer}>>\nstartxref\n${file.length}\n%%EOF\n`;
  return Buffer.from(file + table + end, "latin1");
}

/** The objects of `pdf`: the catalog, the list of pages, the font, and then each page and its content. */
export function pdfObjects(...pages: string[]): string[] {
  const show = (line: string) => `(${line.replace(/[\\()]/g, "\\$&")}) '`;
  return [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Count ${pages.length}/Kids[${pages.map((_, index) => `${4 + 2 * index} 0 R`).join(" ")}]>>`,
    "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ...pages.flatMap((text, index) => {
      const content = text && `BT /F 10 Tf 12 TL 40 760 Td ${text.split("\n").map(show).join(" ")} ET`;
      return [
        `<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>/Contents ${5 + 2 * index} 0 R>>`,
        `<</Length ${content.length}>>\nstream\n${content}\nendstream`,
      ];
    }),
  ];
}

/** A page for each text, in Latin-1. An empty one has no text, like a scan. */
export function pdf(...pages: string[]): Buffer {
  return pdfOfObjects(pdfObjects(...pages));
}
