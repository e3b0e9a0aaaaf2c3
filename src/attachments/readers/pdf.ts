import { checkLength, type Limits } from "./limits.js";
import { listPages } from "./page-list.js";
import { normalise } from "./pdf-text.js";
import { copyIn, copyOut, loadPdfium, type Pdfium } from "./pdfium.js";
import { damaged, encrypted, type PageSource } from "./result.js";

// From PDFium's headers.
const ERROR = { password: 4, security: 5 };
const FORM = { none: 0, onlyXfa: 2 };
const ANNOTATION = { link: 2, popup: 16, widget: 20 };
const FIELD = { button: 1, checkbox: 2, radio: 3 };
const HIDDEN_FLAG = 2;
/** FPDF_FORMFILLINFO in its version 1, with no callbacks. */
const FORM_INFO = Uint8Array.from({ length: 256 }, (_, index) => (index === 0 ? 1 : 0));

/** How many characters of a page are asked whether their font says what they mean. */
const SAMPLES = 50;

export async function readPdf(bytes: Buffer, limits: Limits): Promise<PageSource> {
  const pdfium = await loadPdfium(limits.pdfMb);
  const notices: string[] = [];
  return { unit: "page", pages: readPages(pdfium, bytes, notices), notices };
}

function* readPages(pdfium: Pdfium, bytes: Buffer, notices: string[]): Generator<string> {
  const [file, formInfo] = [copyIn(pdfium, bytes), copyIn(pdfium, FORM_INFO)];
  const document = pdfium.FPDF_LoadMemDocument(file, bytes.length, 0);
  const [broken, unmapped]: [number[], number[]] = [[], []];
  let form = 0;
  try {
    if (!document) {
      const error = pdfium.FPDF_GetLastError();
      throw error === ERROR.password || error === ERROR.security ? encrypted() : damaged("it does not open as a PDF");
    }
    const formType = pdfium.FPDF_GetFormType(document);
    if (formType === FORM.onlyXfa) notices.push("Its XFA form was not read: print that to a new PDF.");
    if (formType !== FORM.none) form = pdfium.FPDFDOC_InitFormFillEnvironment(document, formInfo);
    const count = pdfium.FPDF_GetPageCount(document);
    for (let number = 1; number <= count; number++) {
      const page = pdfium.FPDF_LoadPage(document, number - 1);
      if (!page) {
        broken.push(number);
        yield "";
        continue;
      }
      const { text, isUnmapped } = readText(pdfium, page);
      const lines = [text, ...readAnnotations(pdfium, page, form)];
      pdfium.FPDF_ClosePage(page);
      if (isUnmapped) unmapped.push(number);
      yield normalise(lines.join("\n"));
    }
    if (broken.length === count) throw damaged("none of its pages opens");
  } finally {
    if (form) pdfium.FPDFDOC_ExitFormFillEnvironment(form);
    if (document) pdfium.FPDF_CloseDocument(document);
    pdfium.free(file);
    pdfium.free(formInfo);
    if (broken.length > 0) notices.push(`The file is damaged at ${listPages("page", broken)}.`);
    if (unmapped.length > 0) {
      notices.push(`The text of ${listPages("page", unmapped)} may be garbled: the fonts do not name their letters.`);
    }
  }
}

function readText(pdfium: Pdfium, page: number): { text: string; isUnmapped: boolean } {
  const handle = pdfium.FPDFText_LoadPage(page);
  const count = pdfium.FPDFText_CountChars(handle);
  const text = copyOut(pdfium, (pointer) => 2 * pdfium.FPDFText_GetText(handle, 0, count, pointer), 2 * count + 2);
  let unmapped = 0;
  for (let sample = 0; sample < SAMPLES; sample++) {
    if (pdfium.FPDFText_HasUnicodeMapError(handle, Math.floor((sample * count) / SAMPLES)) === 1) unmapped++;
  }
  pdfium.FPDFText_ClosePage(handle);
  return { text, isUnmapped: unmapped > SAMPLES / 4 };
}

/** A line for each comment and each form field that is filled in. */
function readAnnotations(pdfium: Pdfium, page: number, form: number): Set<string> {
  const lines = new Set<string>();
  let length = 0;
  const key = copyIn(pdfium, Buffer.from("Contents\0"));
  for (let index = 0, count = pdfium.FPDFPage_GetAnnotCount(page); index < count; index++) {
    const annotation = pdfium.FPDFPage_GetAnnot(page, index);
    const type = pdfium.FPDFAnnot_GetSubtype(annotation);
    const isHidden = pdfium.FPDFAnnot_GetFlags(annotation) & HIDDEN_FLAG;
    if (!isHidden && type !== ANNOTATION.link && type !== ANNOTATION.popup) {
      const [label, value] =
        type === ANNOTATION.widget
          ? readField(pdfium, form, annotation)
          : ["Comment", copyOut(pdfium, (...room) => pdfium.FPDFAnnot_GetStringValue(annotation, key, ...room))];
      length += label.length + value.length;
      checkLength(length);
      if (value.trim()) lines.add(`${label}: ${value}`);
    }
    pdfium.FPDFPage_CloseAnnot(annotation);
  }
  pdfium.free(key);
  return lines;
}

function readField(pdfium: Pdfium, form: number, widget: number): [label: string, value: string] {
  const get = (part: "Name" | "AlternateName" | "Value"): string =>
    copyOut(pdfium, (...room) => pdfium[`FPDFAnnot_GetFormField${part}`](form, widget, ...room));
  const type = pdfium.FPDFAnnot_GetFormFieldType(form, widget);
  const isUnticked = (type === FIELD.checkbox || type === FIELD.radio) && !pdfium.FPDFAnnot_IsChecked(form, widget);
  return [get("AlternateName") || get("Name"), type === FIELD.button || isUnticked ? "" : get("Value")];
}
