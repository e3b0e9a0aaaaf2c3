/** What one file may cost. */
export const LIMITS = {
  seconds: 30,
  inputMb: 100,
  /** All the parts of an archive that are read, together. */
  unpackedMb: 100,
  heapMb: 512,
  /** PDFium's WebAssembly memory, which holds the file too. */
  pdfMb: 512,
};

export type Limits = Readonly<typeof LIMITS>;

/** Past these a file's text is cut, with a notice. */
export const MAX_CHARACTERS = 5_000_000;
export const MAX_PAGES = 5_000;

export const MEGABYTE = 2 ** 20;

/** A file would cost too much. The message is the `reason`, and the worker that met it is replaced. */
export class OverLimit extends Error {
  constructor(problem: string) {
    super(`${problem}. Split it, or save the part that you need as a file of its own.`);
  }
}

export function outOfMemory(megabytes: number): OverLimit {
  return new OverLimit(`it is too large to read in ${megabytes} MB of memory`);
}

/**
 * Bounds what goes into one string or list. A thread that nears its heap limit is only ended, but one huge allocation
 * past it aborts the whole process, and nothing interrupts JSON.parse.
 */
export function checkCount(size: number, max: number, what: string): void {
  if (size > max) throw new OverLimit(`it is too large, with over ${max} ${what}`);
}

export function checkLength(characters: number): void {
  checkCount(characters, MAX_CHARACTERS, "characters in one piece");
}
