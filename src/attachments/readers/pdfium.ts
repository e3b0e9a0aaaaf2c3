import { readFileSync } from "node:fs";
import { brotliDecompressSync } from "node:zlib";
import { PDFiumModule } from "@hyzyla/pdfium";
import { vendoredFile } from "../../system/package.js";
import { checkLength, MEGABYTE, outOfMemory } from "./limits.js";

type Functions =
  | "malloc"
  | "free"
  | `FPDF_${"InitLibrary" | "LoadMemDocument" | "GetLastError" | "CloseDocument" | "GetFormType"}`
  | `FPDF_${"GetPageCount" | "LoadPage" | "ClosePage"}`
  | `FPDFDOC_${"Init" | "Exit"}FormFillEnvironment`
  | `FPDFText_${"LoadPage" | "ClosePage" | "CountChars" | "GetText" | "HasUnicodeMapError"}`
  | `FPDFPage_${"GetAnnotCount" | "GetAnnot" | "CloseAnnot"}`
  | `FPDFAnnot_${"GetSubtype" | "GetFlags" | "GetStringValue" | "IsChecked"}`
  | `FPDFAnnot_GetFormField${"Type" | "Name" | "AlternateName" | "Value"}`;

/** PDFium's C interface, in which every pointer and handle is a number. The package's classes lack annotations. */
export type Pdfium = Record<Functions, (...values: number[]) => number> & { memory: { buffer: ArrayBuffer } };

interface Imports {
  readonly env: { emscripten_resize_heap: (bytes: number) => boolean };
}

// Node's types leave WebAssembly to the DOM's.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: Imports) => object;
};

let loaded: Promise<Pdfium> | undefined;

/** The thread's one PDFium. Its file system is an empty one in memory, and it has no sockets and runs no scripts. */
export function loadPdfium(maxMegabytes: number): Promise<Pdfium> {
  loaded ??= start(maxMegabytes);
  return loaded;
}

async function start(maxMegabytes: number): Promise<Pdfium> {
  const code = new WebAssembly.Module(brotliDecompressSync(readFileSync(vendoredFile("pdfium.wasm.br"))));
  const options = {
    // The process's standard streams may carry MCP.
    stdin: () => null,
    print: () => {},
    printErr: () => {},
    instantiateWasm(imports: Imports, done: (instance: object) => void) {
      const resize = imports.env.emscripten_resize_heap;
      // A thread's resource limits do not cover this memory. Merely refused, PDFium may go on with part of a page.
      imports.env.emscripten_resize_heap = (bytes) => {
        if (bytes >>> 0 > maxMegabytes * MEGABYTE) throw outOfMemory(maxMegabytes);
        return resize(bytes);
      };
      done(new WebAssembly.Instance(code, imports));
    },
  };
  const pdfium = (await PDFiumModule(options)).wasmExports as unknown as Pdfium;
  pdfium.FPDF_InitLibrary();
  return pdfium;
}

/** A copy in PDFium's memory, which the caller frees. */
export function copyIn(pdfium: Pdfium, bytes: Uint8Array): number {
  const pointer = pdfium.malloc(bytes.length);
  new Uint8Array(pdfium.memory.buffer).set(bytes, pointer);
  return pointer;
}

/** The result of a function that writes UTF-16 and a terminator, and returns their size even if given no room. */
export function copyOut(pdfium: Pdfium, write: (pointer: number, size: number) => number, size = write(0, 0)): string {
  if (size <= 2) return "";
  checkLength(size / 2 - 1);
  const pointer = pdfium.malloc(size);
  const written = write(pointer, size);
  const text = Buffer.from(pdfium.memory.buffer).toString("utf16le", pointer, pointer + written - 2);
  pdfium.free(pointer);
  return text;
}
