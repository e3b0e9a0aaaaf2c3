// The thread of extractor.ts, built as dist/extract-worker.cjs. No other bundle holds the readers.
import { parentPort } from "node:worker_threads";
import { errorMessage } from "../system/error.js";
import type { Kind } from "./kinds.js";
import { type Limits, OverLimit } from "./readers/limits.js";
import { loadPdfium } from "./readers/pdfium.js";
import { extractText } from "./readers/read.js";
import { damaged, type Extracted, NoText } from "./readers/result.js";

export interface Request {
  readonly kind: Kind;
  readonly bytes: Uint8Array;
  readonly limits: Limits;
}

export interface Reply {
  readonly result: Extracted;
  /** The worker must get no more files: a reader was stopped midway, and PDFium's memory may be in any state. */
  readonly isSpent: boolean;
}

parentPort?.on("message", async ({ kind, bytes, limits }: Request) => {
  // A failure to load is no fault of the file's, so it is left to end the thread.
  if (kind === "pdf") await loadPdfium(limits.pdfMb);
  let reply: Reply;
  try {
    reply = { result: await extractText(kind, bytes, limits), isSpent: false };
  } catch (error) {
    const isNamed = error instanceof NoText || error instanceof OverLimit;
    const { message } = isNamed ? error : damaged(`the reader stopped: ${errorMessage(error)}`);
    reply = { result: { kind: "none", reason: message }, isSpent: !(error instanceof NoText) };
  }
  parentPort?.postMessage(reply);
});
