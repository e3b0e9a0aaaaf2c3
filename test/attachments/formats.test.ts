import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { findKind, type Kind } from "../../src/attachments/kinds.js";
import { LIMITS, MAX_CHARACTERS, MAX_PAGES } from "../../src/attachments/readers/limits.js";
import { parseNumberFormat } from "../../src/attachments/readers/number-format.js";
import { normalise } from "../../src/attachments/readers/pdf-text.js";
import { extractText } from "../../src/attachments/readers/read.js";
import {
  docx,
  links,
  odfParts,
  officeParts,
  type Parts,
  pdf,
  pdfObjects,
  pdfOfObjects,
  shapeText,
  wordText,
  xml,
  zip,
} from "../support/documents.js";

async function read(kind: Kind, file: Buffer | Parts, limits = LIMITS) {
  const result = await extractText(kind, Buffer.isBuffer(file) ? file : zip(file), limits);
  if (result.kind === "none") throw new Error(result.reason);
  return result;
}

const readText = async (kind: Kind, file: Buffer | Parts) => (await read(kind, file)).pages.join("\f");
const word = (body: string, ...linked: [string, string][]) => officeParts(xml("w:document", body), ...linked);
const run = (text: string) => `<w:r><w:t>${text}</w:t></w:r>`;

test("a file's kind is that of its last extension, in any case", () => {
  const names = ["a/B.PDF", "a.docm", "a.Ods", "a.pdf.md", "pdf", "a.pdf/b", "a.doc", "a.constructor"];
  expect(names.map(findKind)).toEqual(["pdf", "docx", "odf", ...Array(5).fill(undefined)]);
});

describe("a PDF", () => {
  test("keeps its page numbers, and names the pages with no text", async () => {
    expect(await read("pdf", pdf("one", "", "", "four", ""))).toEqual({
      kind: "text",
      unit: "page",
      pages: ["one", "", "", "four", ""],
      notice: "No text on pages 2-3, 5: a scan, a picture or blank.",
    });
  });

  test("joins hyphenated words and normalises letters, but changes no number", async () => {
    const text = await readText("pdf", pdf("won-\nderful Anglo-\nSaxon 5 µm, 10² and 1½"));
    expect(text).toBe("wonderful Anglo-Saxon 5 \u03bcm, 10² and 1½");
  });

  test("gives whole words where accents and ideographs are set apart", () => {
    expect(normalise("na¨ıve caf´e, it´s \ufb01ne, 全 世 界 人, 山田 太郎")).toBe(
      "naïve café, it´s fine, 全世界人, 山田 太郎",
    );
  });

  test("gives its comments and filled-in fields, and no empty tick box", async () => {
    const objects = pdfObjects("Claim");
    const widget = "/Subtype/Widget/Rect[0 0 9 9]";
    objects[0] = "<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[6 0 R 7 0 R]>>>>";
    objects[3] = objects[3]!.replace("/Contents", "/Annots[6 0 R 7 0 R 8 0 R]/Contents");
    objects.push(`<<${widget}/FT/Tx/T(Policy)/V(A-17)>>`, `<<${widget}/FT/Btn/T(Smoker)/V/Off>>`);
    objects.push("<</Subtype/Text/Rect[0 0 9 9]/Contents(Ask Ann)>>");
    expect(await readText("pdf", pdfOfObjects(objects))).toBe("Claim\nPolicy: A-17\nComment: Ask Ann");
  });

  /** Revision 2 of the standard security handler, with the user's password empty. */
  function lock(text: string, isOpen: boolean): Buffer {
    const md5 = (...parts: Buffer[]) => createHash("md5").update(Buffer.concat(parts)).digest();
    const rc4 = (key: Buffer, data: Buffer) => {
      const box = Array.from({ length: 256 }, (_, index) => index);
      let j = 0;
      const swap = (i: number, step: number) => {
        j = (j + box[i]! + step) % 256;
        [box[i], box[j]] = [box[j]!, box[i]!];
        return box[(box[i]! + box[j]!) % 256]!;
      };
      for (let i = 0; i < 256; i++) swap(i, key[i % key.length]!);
      j = 0;
      return Buffer.from(data.map((byte, index) => byte ^ swap((index + 1) % 256, 0)));
    };
    const padding = Buffer.from("28bf4e5e4e758a4164004e56fffa01082e2e00b6d0683e802f0ca9fe6453697a", "hex");
    const key = md5(padding, padding, Buffer.alloc(4, 255), Buffer.from("id")).subarray(0, 5);
    const streamKey = md5(key, Buffer.from([5, 0, 0, 0, 0])).subarray(0, 10);
    const objects = pdfObjects(text);
    objects[4] = objects[4]!.replace(/BT.*ET/, (content) => rc4(streamKey, Buffer.from(content)).toString("latin1"));
    const [owner, user] = [padding, isOpen ? rc4(key, padding) : padding].map((bytes) => bytes.toString("hex"));
    return pdfOfObjects(objects, `/ID[(id)(id)]/Encrypt<</Filter/Standard/V 1/R 2/P -1/O<${owner}>/U<${user}>>>`);
  }

  test("that is encrypted reads only if it needs no password", async () => {
    expect(await readText("pdf", lock("Statement", true))).toBe("Statement");
    await expect(read("pdf", lock("Statement", false))).rejects.toThrow("it is encrypted");
  });
});

describe("a Word document", () => {
  test("gives what a reader sees: no deleted text, field code or tab stop, and a text box once", async () => {
    const box = `<w:txbxContent>${wordText("Box")}</w:txbxContent>`;
    const body = `<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr>${run("Ca")}<w:ins>${run("m")}</w:ins>
      <w:del><w:r><w:tab/><w:delText>x</w:delText></w:r></w:del><w:moveFrom>${run("x")}</w:moveFrom>${run("belt")}
      <w:r><w:tab/><w:instrText>PAGE</w:instrText><w:t>7</w:t><w:br/></w:r>
      <m:f><m:num><m:t>a+b</m:t></m:num><m:den><m:t>2</m:t></m:den></m:f>
      <mc:AlternateContent><mc:Choice>${box}</mc:Choice><mc:Fallback>${box}</mc:Fallback></mc:AlternateContent></w:p>`;
    expect(await readText("docx", word(body))).toBe("Cambelt\t7\n(a+b)/2\nBox");
  });

  test("keeps each cell of a table in its column", async () => {
    const cell = (text: string, span = 1) =>
      `<w:tc><w:tcPr><w:gridSpan w:val="${span}"/></w:tcPr>${wordText(text)}</w:tc>`;
    const rows = `<w:tr>${cell("")}${cell("a\nb")}${cell("c")}</w:tr><w:tr>${cell("d", 2)}${cell("e")}</w:tr>`;
    expect(await readText("docx", word(`<w:tbl>${rows}</w:tbl>`))).toBe("\ta b\tc\nd\t\te");
  });

  test("is followed by its notes, comments, headers and footers", async () => {
    const note = (type: string): [string, string] => [
      `${type}s`,
      xml(`w:${type}s`, `<w:${type} w:id="0"/><w:${type} w:id="2" w:author="Ann">${wordText(type)}</w:${type}>`),
    ];
    const margin = (type: string): [string, string] => [type, xml("w:hdr", wordText("Acme"))];
    const body = `<w:p>${run("Body")}<w:footnoteReference w:id="2"/></w:p>`;
    const parts = word(
      body,
      ...["header", "header", "footer"].map(margin),
      ...["footnote", "endnote", "comment"].map(note),
    );
    expect(await readText("docx", parts)).toBe(
      "Body[^2]\n\n[^2]: footnote\n\n[^e2]: endnote\n\nComment by Ann: comment\n\nHeader: Acme\n\nFooter: Acme",
    );
  });

  const plain = xml("w:document", `<w:p>${run("é &amp;lt; &#x1F600;&#33;<![CDATA[<&amp;>]]><!-- <w:t> -->.")}</w:p>`);
  test.each<[string, string | Buffer]>([
    ["entities, CDATA and comments", plain],
    ["another prefix", plain.replace(/(?<=<|<\/)w:/g, "q:").replace("xmlns:w", "xmlns:q")],
    ["no prefix", plain.replace(/(?<=<|<\/)w:| xmlns="[^"]*"/g, "").replace("xmlns:w", "xmlns")],
    ["a prefix that changes its meaning", plain.replace("<w:p>", "<w:t xmlns:w=\"urn:x\" a='>'>no</w:t><w:p>")],
    ["strict OOXML", plain.replaceAll("schemas.openxmlformats.org", "purl.oclc.org/ooxml").replaceAll("/2006", "")],
    ["UTF-16", Buffer.from(`\ufeff${plain}`, "utf16le")],
    ["UTF-16BE with no mark", Buffer.from(plain, "utf16le").swap16()],
    ["Latin-1", Buffer.from(plain.replace("?>", ' encoding="ISO-8859-1"?>'), "latin1")],
  ])("reads the same with %s", async (_, main) => {
    expect(await readText("docx", { ...word(""), "doc/main.xml": main })).toBe("é &lt; 😀!<&amp;>.");
  });
});

test("slides come in the order of the presentation, with their notes", async () => {
  const list = xml("p:presentation", '<p:sldId r:id="r1"/><p:sldId r:id="r0"/>');
  const parts = {
    ...officeParts(list, ["slide", xml("p:sld", shapeText("Last"))], ["slide", xml("p:sld", shapeText("First"))]),
    "doc/_rels/1.xml.rels": links(["notesSlide", "../My%20Notes.xml"]),
    "my notes.xml": xml("p:notes", `${shapeText("Smile")}<a:p><a:fld type="slidenum"><a:t>1</a:t></a:fld></a:p>`),
  };
  expect(await read("pptx", parts)).toMatchObject({ unit: "slide", pages: ["First\n\nNotes: Smile", "Last"] });
});

describe("a workbook", () => {
  const workbook = (rows: string, properties = "") =>
    officeParts(
      xml("workbook", `<workbookPr ${properties}/><sheet name="R&amp;D" r:id="r1"/><sheet name="Old" r:id="r0"/>`),
      ["worksheet", xml("worksheet", "")],
      ["worksheet", xml("worksheet", rows)],
      ["sharedStrings", xml("sst", "<si><r><t>Oil</t></r><r><t>_x000A_can</t></r><rPh><t>x</t></rPh></si>")],
      ["styles", xml("styleSheet", '<cellStyleXfs><xf/></cellStyleXfs><cellXfs><xf/><xf numFmtId="14"/></cellXfs>')],
    );

  test("gives its sheets in order and by name, with each kind of value in its column", async () => {
    const rows = `<row><c t="s"><v>0</v></c><c r="C1" s="1"><v>45292</v></c><c t="b"><v>1</v></c></row><row/>
      <row><c r="B3"><f>A1*3</f><v>0.30000000000000004</v></c><c><f>B3+1</f></c><c t="e"><v>#N/A</v></c>
      <c t="str"><f>A1</f><v>007</v></c></row>`;
    expect((await read("xlsx", workbook(rows))).pages).toEqual([
      "Sheet: R&D\nOil can\t\t2024-01-01\tTRUE\n\t0.3\t=B3+1\t#N/A\t007",
      "Sheet: Old",
    ]);
  });

  test("that counts days from 1904 shows the same dates", async () => {
    const parts = workbook('<row><c s="1"><v>43830</v></c></row>', 'date1904="1"');
    expect(await readText("xlsx", parts)).toContain("2024-01-01");
  });

  test("shows a number as what its format says it is", () => {
    const cases: [string | number, number, string][] = [
      ["[$-409]d\\-mmm\\-yy;@", 45292, "2024-01-01"],
      [22, 45292.75, "2024-01-01 18:00"],
      ["h:mm AM/PM", 0.5, "12:00"],
      ["[h]:mm", 1.5, "36:00:00"],
      [14, 1, "1900-01-01"],
      [14, 0, "0"],
      [14, -1, "-1"],
      [14, 1e9, "1000000000"],
      ['0.0 "days";[Red]0', 3, "3"],
      ["0.00E+00", 3, "3"],
      ["General", 3, "3"],
      [9, 0.07, "7%"],
      ["00000", 501, "00501"],
    ];
    expect(cases.map(([code, value]) => [code, value, parseNumberFormat(code)(String(value), false)])).toEqual(cases);
  });
});

describe("an OpenDocument file", () => {
  const p = (text: string) => `<text:p>${text}</text:p>`;
  const cell = (text: string, count = 1) =>
    `<table:table-cell table:number-columns-repeated="${count}">${text}</table:table-cell>`;
  const row = (cells: string, count = 1) =>
    `<table:table-row table:number-rows-repeated="${count}">${cells}</table:table-row>`;

  test("gives its text and notes, and nothing that was deleted", async () => {
    const body = `<text:tracked-changes>${p("gone")}</text:tracked-changes>
      ${p(`a<text:s text:c="2"/><text:span>b</text:span>\n c<text:tab/>d<text:note><text:note-citation>1</text:note-citation>${p("e")}</text:note>f`)}`;
    expect(await readText("odf", odfParts("text", body))).toBe("a  b c\tdf [Note: e]");
  });

  test("gives its slides with their notes", async () => {
    const body = `<draw:page>${p("a")}<presentation:notes>${p("b")}</presentation:notes></draw:page><draw:page/>`;
    expect(await read("odf", odfParts("presentation", body))).toMatchObject({ pages: ["a\n\nNotes: b", ""] });
  });

  test("repeats a few cells and rows, and counts many", async () => {
    const rows = row(cell("", 2) + cell(p("a"), 2) + cell("", 1e9), 2) + row(cell(""), 1e9) + row(cell(p("b")), 1e9);
    const parts = odfParts("spreadsheet", `<table:table table:name="S">${rows}</table:table>`);
    expect(await readText("odf", parts)).toBe("Sheet: S\n\t\ta\ta\n\t\ta\ta\nb\n[1000000000 such rows in all]");
  });

  test("whose repeats multiply is cut, with a notice", async () => {
    const nested = Array.from({ length: 3 }).reduce<string>((inner) => row(cell(inner, 100), 100), p("word"));
    const { pages, notice } = await read("odf", odfParts("text", nested));
    expect([pages[0]!.length, notice]).toEqual([MAX_CHARACTERS, expect.stringContaining("is cut at")]);
  });

  test("with too many pages is cut, with a notice", async () => {
    const { pages, notice } = await read("odf", odfParts("drawing", `<draw:page>${p("a")}</draw:page>`.repeat(5001)));
    expect([pages.length, notice]).toEqual([MAX_PAGES, expect.stringContaining("Only the first 5000 pages")]);
  });
});

test("a canvas reads from the top, by groups, and then gives its connections", async () => {
  const at = (x: number, y: number, size = 10) => ({ x, y, width: size, height: size });
  const nodes = [
    { id: "b", type: "file", file: "Car.md", subpath: "#Belt", ...at(5, 50) },
    { id: "a", type: "text", text: "Call Sam\nby Friday", ...at(5, 5) },
    { id: "g", type: "group", label: "Garage", ...at(0, 0, 100) },
    { id: "c", type: "link", url: "https://example.com", ...at(0, 200) },
  ];
  const edges = [
    { fromNode: "a", toNode: "b", label: "about" },
    { fromNode: "g", toNode: "gone", fromEnd: "arrow", toEnd: "none" },
  ];
  expect(await readText("canvas", Buffer.from(`\ufeff${JSON.stringify({ nodes, edges })}`))).toBe(
    "https://example.com\n\nGroup: Garage\n\nCall Sam\nby Friday\n\n[[Car.md#Belt]]\n\n" +
      "Connections:\nCall Sam -> [[Car.md#Belt]]: about\nGarage <- (missing)",
  );
});

test("a base is its YAML, as it is", async () => {
  const text = "# é\nviews:\n  - type: table\n";
  expect(await readText("base", Buffer.from(`\ufeff${text}`, "utf16le"))).toBe(text);
});

const compound = (stream: string) =>
  Buffer.concat([Buffer.from("d0cf11e0a1b11ae1", "hex"), Buffer.from(stream, "utf16le")]);
const flipped = Buffer.from(
  zip(word(wordText("100")), 0)
    .toString("latin1")
    .replace(">100<", ">900<"),
  "latin1",
);
const lockedOdf = { "META-INF/manifest.xml": xml("manifest:manifest", "<manifest:encryption-data/>") };

test.each<[string, Kind, Buffer | Parts, string]>([
  ["an empty file", "pdf", Buffer.alloc(0), "it is empty"],
  ["a scan", "pdf", pdf("", ""), "scanned"],
  ["a web page named as a PDF", "pdf", Buffer.from("<html>"), "damaged"],
  ["a blank document", "docx", docx(""), "it is blank"],
  ["half an archive", "docx", docx("a").subarray(0, 300), "not a whole ZIP"],
  ["a changed byte", "docx", flipped, "checksum"],
  ["half a part", "docx", officeParts(xml("w:document", wordText("a")).slice(0, -13)), "not well-formed"],
  ["an unknown entity", "docx", word(run("&nbsp;")), "not well-formed"],
  ["its own entities", "docx", officeParts('<!DOCTYPE a [<!ENTITY b "c">]><a/>'), "defines XML entities"],
  ["endless nesting", "docx", word("<w:p>".repeat(20_000)), "nested over"],
  ["one huge text", "docx", word(run("a".repeat(MAX_CHARACTERS + 1))), "characters in one piece"],
  ["a huge tag", "docx", word(`<w:p${' a=""'.repeat(2_000)}/>`), "attributes in one tag"],
  ["a huge canvas", "canvas", Buffer.alloc(5_000_001, " "), "over 5000000 bytes"],
  ["an encrypted Office file", "xlsx", compound("EncryptedPackage"), "it is encrypted"],
  ["a legacy Office file", "docx", compound("WordDocument"), "legacy format"],
  ["an encrypted OpenDocument file", "odf", lockedOdf, "it is encrypted"],
  ["some other archive", "pptx", { "a.txt": "a" }, "no document"],
  ["half a canvas", "canvas", Buffer.from('{"nodes":['), "damaged"],
])("%s is refused by name", (_, kind, file, reason) => expect(read(kind, file)).rejects.toThrow(reason));

describe("the unpacked size", () => {
  const limits = { ...LIMITS, unpackedMb: 1 };

  test("is bounded while a part inflates, whatever its header says", async () => {
    const file = zip(word(" ".repeat(2 ** 21)));
    const record = file.lastIndexOf("doc/main.xml") - 46;
    file.writeUInt32LE(10, record + 24);
    // Without its last bytes, a part that was inflated to its end would count as damaged.
    file.writeUInt32LE(file.readUInt32LE(record + 20) - 4, record + 20);
    await expect(read("docx", file, limits)).rejects.toThrow("over 1 MB unpacked");
  });

  test("counts a part each time that it is read", async () => {
    const list = xml("p:presentation", '<p:sldId r:id="r0"/>'.repeat(20));
    const parts = officeParts(list, ["slide", xml("p:sld", " ".repeat(2 ** 17))]);
    await expect(read("pptx", parts, limits)).rejects.toThrow("over 1 MB unpacked");
  });
});
