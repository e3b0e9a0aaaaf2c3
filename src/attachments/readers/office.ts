import { readDocx } from "./docx.js";
import type { Limits } from "./limits.js";
import { readOdf } from "./odf.js";
import { Part } from "./parts.js";
import { readPptx } from "./pptx.js";
import { encrypted, NoText, type PageSource } from "./result.js";
import { readXlsx } from "./xlsx.js";
import type { Element } from "./xml.js";
import { Archive } from "./zip.js";

/** The container of Office 97 to 2003, which later versions use for an encrypted file. */
const COMPOUND_FILE = "d0cf11e0a1b11ae1";
const RESAVE = "Open it in its own program and save it as DOCX, XLSX, PPTX or PDF.";

const READERS: Record<string, (part: Part, root: Element) => PageSource> = {
  "w:document": readDocx,
  "p:presentation": readPptx,
  "x:workbook": readXlsx,
};

/** Any office document, by what it holds, since an extension may be wrong. */
export function readOffice(bytes: Buffer, limits: Limits): PageSource {
  if (bytes.toString("hex", 0, 8) === COMPOUND_FILE) {
    if (bytes.includes(Buffer.from("EncryptedPackage", "utf16le"))) throw encrypted();
    throw new NoText(`it is in the legacy format of Office 97-2003. ${RESAVE}`);
  }
  const archive = new Archive(bytes, limits.unpackedMb);
  const [main] = new Part(archive).list("officeDocument");
  if (!main && (archive.has("content.xml") || archive.has("META-INF/manifest.xml"))) return readOdf(archive);
  const root = main?.path.endsWith(".bin") ? undefined : main?.parse();
  const read = READERS[root?.name ?? ""];
  if (!main || !root || !read) throw new NoText(`it holds no document of a kind that can be read. ${RESAVE}`);
  return read(main, root);
}
